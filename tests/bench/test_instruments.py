"""A function as an instrument: its scores, its knobs, its logbook and its closed loops."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from mock_bench import BEST_BIAS, LIMITS, NOISE, REST, Reservoir, advanced
from toys import ramps

SHORT = {"split": (50, 300, 150), "jobs": 1, "show_progress": False}


def bench(device, **options):
    usual = {"limits": LIMITS, "rest": REST, "name": "bench", "readings": 12}
    return rcsub.instrument(device, **usual | options)


def is_safe(log):
    return log[-1] == REST and all(LIMITS[0] <= v <= LIMITS[1] or v == REST for v in log)


def measurements(out):
    store = rcsub.Store(out)
    campaigns = (f"measurements/{name}" for name in store.names("measurements"))
    return [f"{c}/{name}" for c in campaigns for name in store.names(c) if name != "finished"]


@dataclass(frozen=True, kw_only=True, eq=False)
class SameDevice(rcsub.Device):
    def initial_state(self, rng):
        return rng.uniform(-1, 1, 12)

    def run(self, state, inputs, rng):
        readings = np.array([state := advanced(state, u) for u in inputs[:, 0]])
        return state, readings + NOISE * rng.normal(size=readings.shape)


class Same(rcsub.Substrate):
    name = "same"
    n_readings = property(lambda self: 12)

    def build(self, n_inputs, rng):
        return SameDevice(labels=[f"x{i}" for i in range(12)])


def test_it_scores_as_its_model_does_and_is_not_told_from_it(tmp_path):
    device, out = Reservoir(), tmp_path / "s.zarr"
    options = SHORT | {"split": (100, 700, 400), "snr": "ideal", "out": out}
    result = rcsub.compare([bench(device), Same()], ["narma2", "memory"], **options)
    for table in result.tables:
        live, model = (
            next(r for r in table.rows if r.record.contender == n) for n in ("bench", "same")
        )
        assert model.low <= live.median <= model.high
        assert table.rows[0].versus_next == "not separated"
    assert is_safe(device.log) and "bench (instrument)" in str(result)
    assert rcsub.verify(out, rerun=True, show_progress=False).ok
    page = rcsub.write_report(out, tmp_path / "r.html").read_text("utf-8")
    assert "one real device met every series" in page


def test_a_stored_measurement_is_a_recording_that_gives_the_same_score(tmp_path):
    device, out = Reservoir(), tmp_path / "s.zarr"
    live = bench(device, interval=0.01, units="V")
    result = rcsub.compare(live, "narma2", seeds=1, out=out, **SHORT)
    [group] = measurements(out)
    states = rcsub.open_states(out / group)
    assert states["input"].values[:, 0].tolist() == device.log[:-1]
    assert states.attrs["started"] < states.attrs["ended"] and states["time"][1] == 0.01
    assert rcsub.evaluate(states, "narma2", split=SHORT["split"]) == pytest.approx(
        result.rows[0].median
    )


def test_a_device_that_ignores_its_input_is_never_better():
    rng = np.random.default_rng(0)
    deaf = bench(lambda block: rng.normal(size=(len(block), 12)))
    row = rcsub.compare(deaf, "narma2", **SHORT).rows[0]
    assert row.median > 0.95 and row.versus["linear"] == "worse"


def test_tuning_finds_the_best_knob_within_its_limits_and_leaves_a_fixed_one():
    device = Reservoir()
    live = bench(device, knobs={"bias": rcsub.Knob(device.turn, (0, 2))})
    row = rcsub.compare(live, "narma2", seeds=1, tune=14, searches=1, **SHORT).rows[0]
    assert row.record.chosen[0]["bias"] == pytest.approx(BEST_BIAS, abs=0.06)
    assert 0 <= min(device.biases) < max(device.biases) <= 2 and is_safe(device.log)
    device.biases.clear()
    rcsub.compare(live.replace(bias=0.2), "narma2", seeds=1, tune=3, **SHORT)
    assert device.biases == [0.2]
    with pytest.raises(rcsub.UsageError, match="bias must lie from 0 to 2"):
        live.replace(bias=3)


def test_it_stays_in_this_process_while_simulations_use_workers():
    device, processes = Reservoir(), set()

    def measure(block):
        processes.add(os.getpid())
        return device(block)

    result = rcsub.compare([bench(measure), "esn"], "narma2", seeds=2, **SHORT | {"jobs": 2})
    assert processes == {os.getpid()} and result.computed == 8 and not result.study.lost


@pytest.mark.parametrize("error", [RuntimeError, KeyboardInterrupt, rcsub.UsageError])
def test_a_fault_ends_at_rest_and_the_same_study_resumes(tmp_path, error):
    device, out = Reservoir(fail_at=1200, error=error), tmp_path / "s.zarr"

    def run(**options):
        before = len(device.log)
        rcsub.compare(bench(device), "narma2", seeds=4, out=out, **SHORT | options)
        return (len(device.log) - before) // 500

    with pytest.raises(rcsub.InstrumentError if error is rcsub.UsageError else error):
        run()
    assert is_safe(device.log) and len(device.log) == 1201 and len(measurements(out)) == 2
    assert run() == 2
    assert run() == 4
    assert run(reuse_measurements=True, lags=1) == 0


def test_a_fault_in_tuning_is_not_taken_for_a_poor_setting():
    device = Reservoir(fail_at=400, error=rcsub.DivergenceError)
    live = bench(device, knobs={"bias": rcsub.Knob(device.turn, (0, 2))})
    with pytest.raises(rcsub.InstrumentError, match="tripped"):
        rcsub.compare(live, "narma2", tune=3, **SHORT)
    assert len(device.log) == 401


def test_a_drive_beyond_the_limits_is_refused_before_any_write_and_the_remedy_works():
    device = Reservoir()
    signal = np.r_[np.sin(np.arange(499)), 1.5, 0]
    tasks = ["narma2", rcsub.task("forecast", series=signal)]
    with pytest.raises(rcsub.UsageError, match=r"none of it was sent.*0.89.* to 2.1"):
        rcsub.compare(bench(device), tasks, seeds=1, **SHORT)
    assert device.log == []
    rcsub.compare(bench(device, span=(0.9, 2.1)), tasks, seeds=1, **SHORT)
    assert is_safe(device.log)


@given(st.floats(-1e3, 1e3), st.floats(1e-3, 1e3), st.floats(1e-9, 1))
def test_the_ends_of_a_range_are_the_limits_and_nothing_beyond_is_clipped(low, width, excess):
    live = rcsub.instrument(print, limits=(low, low + width), rest=0)
    assert live.checked(np.array([[-1.0], [1.0]])).ravel() == pytest.approx([low, low + width])
    assert live.admits(np.array([1 + 2e-16])) and not live.admits(np.array([np.nan]))
    assert not live.admits(np.array([-1 - 1e-6 - excess]))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_cannot_cut_the_ramp_short(number):
    log, before = [], signal.getsignal(number)

    def measure(block):
        for volts in block:
            log.append(volts)
            if len(log) >= 100:
                signal.raise_signal(number)
        return np.ones((len(block), 12))

    with pytest.raises((KeyboardInterrupt, SystemExit)):
        rcsub.compare(bench(measure, ramp=0.1), "narma2", **SHORT)
    assert log[-1] == REST and len(log) >= 105 and np.abs(np.diff(log[100:])).max() <= 0.1 + 1e-12
    assert signal.getsignal(number) == before


def test_it_says_so_if_it_cannot_rest_and_keeps_the_measurement(tmp_path):
    def measure(block):
        if block[-1] == REST:
            raise OSError("unplugged")
        return Reservoir()(block)

    with pytest.raises(rcsub.InstrumentError, match="MAY NOT BE AT REST"):
        rcsub.compare(bench(measure), "narma2", out=tmp_path / "s.zarr", **SHORT)
    assert len(measurements(tmp_path / "s.zarr")) == 1


def test_another_thread_is_refused_since_no_signal_reaches_it():
    device = Reservoir()
    with ThreadPoolExecutor() as pool, pytest.raises(rcsub.UsageError, match="main one"):
        pool.submit(rcsub.compare, bench(device), "narma2", **SHORT).result()
    assert device.log == []


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x[:-1], r"\(499, 12\)"),
        (lambda x: x.T, r"\(12, 500\)"),
        (lambda x: np.ma.masked_equal(x, x[7, 0]), "at step 7"),
        (lambda x: None, "NoneType"),
        (lambda x: x * 1j, "real numbers"),
        (lambda x: np.where(np.arange(len(x))[:, None] == 7, np.nan, x), "at step 7"),
    ],
)
def test_readings_that_do_not_fit_are_never_scored(spoil, cause, tmp_path):
    device, out = Reservoir(), tmp_path / "s.zarr"
    with pytest.raises(rcsub.InstrumentError, match=cause):
        rcsub.compare(bench(lambda b: spoil(np.array(device(b)))), "narma2", out=out, **SHORT)
    assert is_safe(device.log) and rcsub.verify(out, show_progress=False).ok
    assert all("faulty" in group for group in measurements(out))


@pytest.mark.parametrize(
    "options",
    [
        {"limits": (2, 1)},
        {"limits": (0, np.inf)},
        {"limits": 3},
        {"limits": ([0, 1], [2, 3])},
        {"rest": np.nan},
        {"rest": [0, 0]},
        {"span": (0, 2)},
        {"ramp": 0},
        {"readings": ["a", "a"]},
        {"readings": 0},
        {"readings": 12.0},
        {"interval": -1},
        {"name": 3},
        {"name": ""},
        {"knobs": [rcsub.Knob(print, (0, 1))]},
        {"knobs": {"gain": rcsub.Knob(print, (0, 1), "high")}},
        {"knobs": {"gain": (0, 1)}},
        {"knobs": {"gain": rcsub.Knob(print, (0, 1), 2)}},
        {"knobs": {"gain": rcsub.Knob(print, (0, 1), log=True)}},
    ],
    ids=str,
)
def test_an_unsound_description_is_refused(options):
    with pytest.raises(rcsub.UsageError, match="must"):
        bench(print, **options)


def test_numbers_from_a_settings_file_as_text_still_end_at_rest():
    device = Reservoir()
    rcsub.compare(bench(device, ramp="0.1", interval="0.01"), "narma2", seeds=1, **SHORT)
    assert device.log[-1] == REST


def test_two_instruments_of_one_name_could_swap_their_measurements():
    with pytest.raises(rcsub.UsageError, match="instrument 'bench' must appear once"):
        rcsub.compare({"a": bench(Reservoir()), "b": bench(Reservoir())}, "narma2", **SHORT)


def test_a_dry_run_counts_the_steps_of_the_study_and_touches_nothing():
    device = Reservoir()
    knobs = {"bias": rcsub.Knob(device.turn, (0, 2))}
    live = bench(device, readings=None, interval=0.5, knobs=knobs)
    options = {"split": SHORT["split"], "seeds": 2, "tune": 3, "searches": 1}
    found = rcsub.estimate_comparison(live, "narma2", **options)
    assert device.log == device.biases == []
    rcsub.compare(live, "narma2", **options | SHORT)
    assert found.instrument_steps == sum(volts != REST for volts in device.log)
    assert found.instrument_seconds == found.instrument_steps / 2 and "35 minutes" in str(found)


def test_a_dry_run_counts_a_slow_ramp():
    live = bench(device := Reservoir(), ramp=0.001)
    found = rcsub.estimate_comparison(live, "narma2", seeds=2, split=SHORT["split"])
    rcsub.compare(live, "narma2", seeds=2, **SHORT)
    assert 3000 < len(device.log) <= found.instrument_steps <= 6000


def test_each_example_of_a_classification_starts_from_the_lead_in():
    sequences, labels = ramps(24, 0)
    channels, blocks = np.shape(sequences[0])[1:] or (1,), []

    def measure(block):
        blocks.append(len(block))
        return np.cumsum(block, axis=0) % 1e6

    live = rcsub.instrument(
        measure, limits=(np.full(channels, -9), np.full(channels, 9)), span=(-1, 1), rest=0
    )
    task = rcsub.task("classify", sequences=sequences, labels=labels)
    rcsub.compare(live, task, seeds=1, jobs=1, show_progress=False)
    assert max(blocks) == sum(500 + len(sequence) for sequence in sequences)


def test_a_stored_classification_keeps_each_example_with_its_class(tmp_path):
    (sequences, labels), out = ramps(24, 0), tmp_path / "s.zarr"
    live = bench(lambda u: np.c_[u, u**2], limits=(-9, 9), span=(-1, 1), readings=2)
    task = rcsub.task("classify", sequences=sequences, labels=labels)
    score = rcsub.compare(live, task, seeds=1, jobs=1, out=out).rows[0].median
    [states] = (rcsub.open_states(out / group) for group in measurements(out))
    assert states["states"].values[:, 0].tolist() == states["input"].values[:, 0].tolist()
    assert {*states["label"].values} == {*labels}
    assert rcsub.compare(states, "classify", seeds=1, jobs=1).rows[0].median == pytest.approx(
        score, abs=0.15
    )


def test_a_drift_cannot_tell_the_class_of_sorted_examples():
    rng = np.random.default_rng(0)
    sequences, labels = list(rng.normal(size=(60, 10, 1))), np.repeat(list("abc"), 20)

    def drifting(block):
        waves = np.cos(np.linspace(0, np.pi, len(block))[:, None] * np.arange(1, 13))
        return waves + rng.normal(0, 0.01, waves.shape)

    live = bench(drifting, limits=(-9, 9), span=(-1, 1))
    task = rcsub.task("classify", sequences=sequences, labels=labels)
    assert rcsub.compare(live, task, seeds=3, folds=5, jobs=1).rows[0].median > 0.55


def test_diagnose_measures_the_noise_and_claims_nothing_about_the_state(tmp_path):
    device = Reservoir()
    found = rcsub.diagnose(bench(device), steps=2000, out=tmp_path / "s.zarr")
    data = found.to_dict()
    assert data["noise"] == pytest.approx(NOISE, rel=0.05) and 0.999 < data["consistency"] < 1
    assert data["echo_state"] is data["lyapunov"] is None and data["memory_capacity"] > 5
    assert str(found).count("not measurable") == 4 and is_safe(device.log)
    assert len(measurements(tmp_path / "s.zarr")) == 6 and len(found.plot().axes) == 4


def test_an_interrupted_diagnosis_is_measured_anew(tmp_path):
    device, options = Reservoir(fail_at=3000), {"only": "consistency", "out": tmp_path / "s.zarr"}
    with pytest.raises(RuntimeError):
        rcsub.diagnose(bench(device), **options)
    found = rcsub.diagnose(bench(lambda block: np.array(device(block)) + 1), **options)
    assert found.to_dict()["noise"] == pytest.approx(NOISE, rel=0.05)


@pytest.mark.parametrize(("signal", "expected"), [(0, 0), (1, 0.5), (3, 0.9)])
def test_consistency_is_the_share_of_the_signal(signal, expected):
    rng = np.random.default_rng(0)
    live = bench(lambda u: signal * 3**0.5 * u[:, None] + rng.normal(size=(len(u), 12)))
    assert rcsub.diagnose(live, only="consistency").to_dict()["consistency"] == pytest.approx(
        expected, abs=0.03
    )


def test_a_device_that_only_warms_up_has_no_consistency():
    rng = np.random.default_rng(0)
    live = bench(lambda u: np.linspace(0, 1, len(u))[:, None] + rng.normal(0, 0.01, (len(u), 12)))
    assert rcsub.diagnose(live, only="consistency").to_dict()["consistency"] < 0.05


def test_consistency_tells_a_chaotic_model_from_one_that_forgets():
    calm, wild = (rcsub.diagnose(f"esn:spectral_radius={r}", only="consistency") for r in (0.5, 4))
    assert wild.to_dict()["consistency"] < 0.3 and calm.to_dict()["consistency"] == pytest.approx(1)


WAVE = np.sin(np.arange(1000) * 0.6)


def test_a_closed_loop_runs_a_step_at_a_time_and_generates_its_teacher():
    device = Reservoir()
    run = rcsub.free_run(bench(device, span=(0.8, 2.2)), WAVE[:800], 60, noise=0.02, ridge=1e-3)
    assert run.escaped is None and np.abs(run.output[:, 0] - WAVE[800:860]).max() < 0.1
    assert is_safe(device.log)
    with pytest.raises(rcsub.UsageError, match="real device"):
        run.generator.run(10, push_at=5)
    with pytest.raises(rcsub.UsageError, match="real device"):
        rcsub.echo_state(run.generator.loop, np.zeros(100))


def test_a_closed_loop_stops_before_it_leaves_the_limits():
    device = Reservoir()
    taught = rcsub.teach(bench(device, span=(0.8, 2.2)), WAVE, ridge=1e-3)
    rising = iter(np.arange(0, 9, 0.1))
    loop = rcsub.close_loop(taught.loop.inner, lambda _: np.array([next(rising)]))
    rng = np.random.default_rng(0)
    _, readings = loop.run(loop.initial_state(rng), np.empty((30, 0)), rng)
    assert np.isfinite(readings[:, 0]).sum() == 16 and is_safe(device.log)


def test_a_generation_task_scores_as_on_the_model_and_is_logged(tmp_path):
    device, out = Reservoir(), tmp_path / "s.zarr"
    task = rcsub.task("generate", signal=WAVE, horizon=40, starts=2, climate=0, noise=0.02)
    result = rcsub.compare(
        bench(device, span=(0.7, 2.3)), task, seeds=1, ridge=1e-3, out=out, jobs=1
    )
    assert result.rows[0].median == 40 and is_safe(device.log)
    stored = sum(rcsub.open_states(out / g).sizes["time"] for g in measurements(out))
    assert stored == sum(volts != REST for volts in device.log)


def test_what_needs_a_model_refuses_without_a_write():
    device = Reservoir()
    live = bench(device, readings=None)
    for call in (
        lambda: rcsub.simulate(live, task="narma2"),
        lambda: rcsub.force(live, WAVE),
        lambda: rcsub.sweep(live, "bias=0:1:3"),
    ):
        with pytest.raises(rcsub.UsageError, match="real device"):
            call()
    assert device.log == []


def test_named_limits_hold_for_each_channel():
    live = bench(print, limits={"low": [0, 1], "high": [2, 3]})
    assert live.checked(np.array([[-1.0, -1], [1, 1]])).tolist() == [[0, 1], [2, 3]]
