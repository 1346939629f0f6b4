"""What is judged: a noise floor, a second start, a device's own noise, mismatch and drift."""

from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub._devices.substrate import mismatched
from rcsub._readout.measurement import full_scales
from rcsub._report.methods import methods
from toys import Toy, quick, toy_recording

CORE = ["esn", "mass-spring", "photonic", "quantum", "spin-torque"]
LONG = (10, 20_000, 20_000)


@dataclass(frozen=True, kw_only=True, eq=False)
class Wire(rcsub.Device):
    gains: np.ndarray
    noise: float

    def initial_state(self, rng):
        return rng.normal(size=1)

    def run(self, state, inputs, rng):
        return inputs[-1, :1], inputs * self.gains + self.noise * rng.normal(size=inputs.shape)


class Amplifier(rcsub.Substrate):
    """Reads gain times the input, so that every error has a closed form."""

    name = "amplifier"
    n_readings = property(lambda self: 1)
    gain: float = rcsub.param(1.0, "Gain.", search=rcsub.Range(0.01, 2))
    span: float | None = rcsub.param(2.0, "Full scale.")
    noise: float = rcsub.param(0.0, "Noise.", unit="V")

    def own_noise(self):
        return {"noise": 0.1}

    def build(self, n_inputs, rng):
        return Wire(
            labels=["x"], full_scale=self.span, gains=np.array([self.gain]), noise=self.noise
        )


class Copy(rcsub.Task):
    name = "copy"

    def drive(self, rng):
        return rcsub.Drive(rng.uniform(-1, 1, self.split.rows))

    def targets(self, input):
        return input


def error(signal, noise):
    """The NMSE of the best linear estimate of a uniform input."""
    return noise**2 / (signal**2 / 3 + noise**2)


def row(contender, **settings):
    return quick(contender, Copy, seeds=1, split=LONG, **settings).to_dict()["rows"][0]


@pytest.mark.parametrize(
    ("gain", "span", "floor", "noise"),
    [
        (1, 2, None, 2e-3),
        (1e-3, 2, None, 2e-3),  # a faint signal is not free
        (1, 2, 20, 0.2),
        (0.1, None, None, 1e-4),  # without a declared scale, the largest reading
        (50, 2, None, 0.05),  # and overrunning the scale gains nothing
    ],
)
def test_the_floor_follows_the_full_scale(gain, span, floor, noise):
    found = row(Amplifier(gain=gain, span=span), floor=floor)
    assert found["median"] == pytest.approx(error(gain, noise), rel=0.05)
    assert found["median_ideal"] < 1e-20 and "median_40db" not in found


def test_snr_follows_the_reading_and_ideal_is_exact():
    assert row(Amplifier(gain=1e-3), snr=20)["median"] == pytest.approx(1 / 101, rel=0.05)
    xr.testing.assert_equal(quick(Toy(), snr="ideal").scores, quick(Toy(), bits=6).scores_ideal)


def test_readings_of_one_unit_share_an_instrument():
    training = np.array([[1, -4, 0.1, 0.2, 3], [0, 1, 0, 0, 0]])
    scales = full_scales(training, ["V", "V", "m", "1", "1"], [None, None, None, 1.0, 2.0])
    assert scales.tolist() == [4, 4, 0.1, 1, 3]


def test_a_vanishing_input_loses():
    rows = quick(["esn:input_scale=1e-5", "esn:input_scale=0.2"], "narma10", features=30).rows
    assert rows[0].record.contender.endswith("0.2") and rows[1].median > 0.9


@pytest.mark.parametrize("name", CORE)
def test_single_precision_changes_no_judged_score(name):
    states = rcsub.simulate(rcsub.substrate(name).sized(100), task="narma10")
    rounded = states.assign(states=states["states"].astype("f4").astype("f8"))
    for task in ("narma10", "memory"):
        assert rcsub.evaluate(rounded, task) == pytest.approx(
            rcsub.evaluate(states, task), rel=0.01
        )


def test_stored_states_of_a_simulation_are_judged_as_the_simulation_is(tmp_path):
    result = quick("esn:size=20", split=(300, 300, 150), keep_states=True)
    path = rcsub.save_states(result.states("esn:size=20", "narma2"), tmp_path / "kept.zarr")
    again = rcsub.evaluate(path, "narma2", split=(300, 300, 150))
    assert again == pytest.approx(result.rows[0].scores[0, 0], rel=1e-6)
    assert again > 1.01 * rcsub.evaluate(path, "narma2", split=(300, 300, 150), snr="ideal")


def test_a_recording_gets_noise_only_on_request():
    lab = toy_recording()
    result = quick({"lab": lab, "model": Toy()}, floor=20, split=None)
    found = result.to_dict()["rows"][0]
    assert found["contender"] == "lab" and "lab: judged as measured" in str(result)
    assert found["median"] == found["median_ideal"] == found["median_own_noise"]
    assert rcsub.evaluate(lab, "narma2", snr=20) > 1.2 * found["median"]
    for settings, message in [
        ({"floor": 20}, "Add noise with --snr"),
        ({"mismatch": 0.1}, "second copy"),
    ]:
        with pytest.raises(rcsub.UsageError, match=message):
            quick(lab, **settings)


def test_yardsticks_read_exactly():
    rough = quick(Toy(), snr=5, bits=3, drift=0.2, mismatch=0.2).scores
    xr.testing.assert_equal(rough[1:], quick(Toy(), snr="ideal").scores[1:])


def test_own_noise_stands_beside_the_judged_score_or_takes_its_place():
    beside, judged = row(Amplifier()), row(Amplifier(), own_noise=True)
    assert beside["median_own_noise"] == pytest.approx(error(1, np.hypot(0.1, 2e-3)), rel=0.05)
    assert judged["median"] == judged["median_own_noise"] == beside["median_own_noise"]
    assert judged["median_ideal"] == beside["median_ideal"]
    own = row(Amplifier(noise=0.3))
    assert own["own_noise_conditions"] == "noise=0.3 V" and own["median"] == own["median_own_noise"]


def test_own_noise_tunes_too_and_is_named_everywhere():
    contenders = {"amplifier": Amplifier(gain=0.5, span=None), "toy": Toy(size=1)}
    result = quick(contenders, Copy, own_noise=True)
    assert np.isnan(result.scores_own_noise.sel(contender="toy")).all()
    for text in (str(result), " ".join(methods(result.study, result.tables))):
        assert "amplifier with noise=0.1 V" in text and "modelled in toy" in text
    losses = [quick(Amplifier(), Copy, tune=1, own_noise=on).trials["loss"] for on in (False, True)]
    assert (losses[1] > losses[0] + 2).all()


def test_mismatch_scores_a_copy():
    assert row(Amplifier(), mismatch=0.1)["median"] == pytest.approx(0.1**2, rel=0.02)


def test_mismatch_respects_bounds_and_reaches_parts():
    esn = rcsub.substrate("delayed", inner="esn:leak=1")
    for seed in range(4):
        copy = mismatched(esn, 0.02, np.random.default_rng(seed)).inner
        assert copy.leak == 0.98 and abs(copy.bias / esn.inner.bias - 1) == pytest.approx(0.02)


def test_drift_grows_over_the_test():
    # The gain's error is d p u and the offset's 2 d p, where p rises evenly from 0 to 1.
    expected = 0.05**2 / 3 * (1 / 3 + 4) * 3
    assert row(Amplifier(), drift=0.05)["median"] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("effect", ["mismatch", "drift"])
def test_they_act_inside_a_closed_loop(effect):
    esn = "esn:size=40,input_scale=0.5,leak=0.5,spectral_radius=0.7"
    task = "mackey-glass-free:steps=10,starts=4,washout=100,train=1000,test=400"
    plain, changed = (
        quick(esn, task, split=None, **{effect: share}).rows[0] for share in (0, 0.02)
    )
    assert changed.median > 2 * plain.median


class Latch(rcsub.Device):
    """Keeps the sign of its start for ever, and multiplies the input by it."""

    def initial_state(self, rng):
        return rng.choice([-1.0, 1.0], 1)

    def run(self, state, inputs, rng):
        return state, state * inputs


class Bistable(Amplifier):
    def build(self, n_inputs, rng):
        return Latch(labels=["x"])

    def own_noise(self):
        return {}


def test_a_readout_must_survive_a_restart():
    result = quick(Bistable(), Copy, seeds=12, tune=1)
    flipped = result.rows[0].scores[0] > 3.5
    assert 0 < flipped.sum() < 12 and (result.rows[0].scores[0, ~flipped] < 1e-4).all()
    assert result.rows[0].no_echo == 5 * flipped.sum() and result.rows[0].needed_washout is None
    assert result.trials["loss"].max() > -3  # validation rows come from a second start too


def test_multistable_oscillators_fail():
    spec = (
        "spin-torque:current=1.503,microwave=250,microwave_ratio=3.16,input_phase=0.0995,hold=3.7"
    )
    found = quick(spec, "narma10", snr=40, split=None, seeds=3).rows[0]
    assert found.median > 1 and found.no_echo


@pytest.mark.parametrize("radius", [0.99, 0.998])
def test_slow_forgetting_asks_for_the_washout_that_it_needs(radius):
    ring = f"esn:size=5,topology=ring,activation=identity,spectral_radius={radius}"
    result = quick(ring, split=(100, 4000, 300))
    found = result.rows[0]
    assert not found.no_echo and "needs a washout of about" in str(result)
    assert 4 < found.needed_washout * -np.log(radius) < 14
    longer = quick(ring, split=(round(1.3 * found.needed_washout), 4000, 300)).rows[0]
    assert longer.needed_washout is None and not longer.no_echo


@pytest.mark.parametrize("radius", [1.003, 1.02])
def test_an_unstable_linear_network_has_no_echo_states(radius):
    result = quick(f"esn:activation=identity,spectral_radius={radius}", features=20, split=None)
    assert "(2 no echo)" in str(result)


def test_every_measurement_reruns(tmp_path):
    settings = {"floor": 50, "own_noise": True, "mismatch": 0.02, "drift": 0.01, "features": 10}
    quick("photonic", "mackey-glass", out=tmp_path, seeds=1, **settings)
    assert list(rcsub.verify(tmp_path, rerun=True).differences.values()) == [0] * 4


def test_floors_are_a_dimension_of_the_scores(tmp_path):
    result = quick({"a": Toy()}, floor=[60, 20])
    assert result.scores.dims == ("contender", "task", "seed", "floor")
    assert (result.scores.sel(contender="a").diff("floor") > 0).all()
    assert (
        result.best(floor=20) and "against floor" in result.report(tmp_path / "r.html").read_text()
    )


def test_an_input_far_outside_the_range_is_refused():
    u = np.random.default_rng(0).uniform(0, 10, 600)
    with pytest.raises(rcsub.UsageError, match="input_range"):
        rcsub.simulate("esn", u)
    rcsub.simulate("esn", u, input_range=(-1, 1))  # on purpose
    rcsub.simulate("esn", np.random.default_rng(0).normal(size=50_000))

    class Loud(Copy):
        def drive(self, rng):
            return rcsub.Drive(100 * super().drive(rng).input)

    lab = rcsub.recording(np.roll(u, 1), u, input_range=(0, 1))
    for attempt in (
        lambda: quick("esn", Loud),
        lambda: rcsub.simulate("esn", task=Loud),
        lambda: quick([lab, "esn"], "forecast", split=None),
    ):
        with pytest.raises(rcsub.UsageError, match="input_range"):
            attempt()


def test_a_device_whose_copy_would_be_exact_is_refused_a_mismatch():
    with pytest.raises(rcsub.UsageError, match="parameter that --mismatch can vary"):
        quick("nvar", mismatch=0.1)
    result = quick({"amplifier": Amplifier()}, Copy, mismatch=0.1)
    assert "lower: gain in amplifier." in " ".join(methods(result.study, result.tables))


def test_simulated_states_without_a_full_scale_take_that_of_their_model():
    states = rcsub.simulate("esn:size=20,input_scale=1e-3,bias=0", task="narma2")
    bare = states.drop_vars("full_scale")
    assert rcsub.evaluate(bare, "narma2") == rcsub.evaluate(states, "narma2")
    bare.attrs["substrate"] = bare.attrs["substrate"] | {"name": "uninstalled"}
    assert "no full scale is known" in str(quick(bare))


def test_the_best_contender_has_the_own_noise_that_it_was_judged_with(tmp_path):
    settings = {"features": 10, "seeds": 1, "out": tmp_path / "store"}
    assert quick("quantum", **settings).best().shots is None
    assert quick("quantum", own_noise=True, **settings).best().shots == 10_000
    assert rcsub.load(tmp_path / "store").best().shots == 10_000


def test_a_table_of_measurements_claims_no_added_noise():
    assert "no added noise" in str(quick(toy_recording(500), split=None)).splitlines()[0]


def test_few_seeds_give_no_95_percent_interval_however_many_searches():
    result = quick(Toy(), tune=2, seeds=2)
    assert "too few for a 95 % interval" in " ".join(str(result).split())
    assert (result.rows[0].low, result.rows[0].high) == pytest.approx(
        (result.rows[0].scores.min(), result.rows[0].scores.max())
    )


class SortedNoise(rcsub.Task):
    """Noise with meaningless classes, which come one after another."""

    name = "sorted-noise"
    lengths = (0, 400, 40)
    metric = rcsub.ERROR_RATE
    lead_in: int = rcsub.param(100, "Steps of rest.")

    def drive(self, rng):
        classes = np.r_[np.repeat(np.arange(4), self.split.train // 4), np.arange(40) % 4]
        trial = np.repeat(np.arange(self.split.rows), 10)
        target = np.eye(4)[np.r_[np.zeros(self.split.washout, int), classes]][trial]
        noise = rng.uniform(-1, 1, len(trial))
        return rcsub.Drive(noise, target=target, trial=trial, lead_in=self.lead_in)

    def task_kind(self):
        return rcsub.Classification()


@pytest.mark.parametrize("effect", [{}, {"mismatch": 0.05}, {"drift": 0.02}])
def test_what_happens_to_validation_trials_does_not_tell_their_class(effect):
    settings = {"features": 20, "seeds": 1, "tune": 1, "searches": 1, "split": None}
    errors = 10 ** quick("esn", SortedNoise, **settings, **effect).trials["loss"]
    assert (errors > 0.99 * np.eye(4).var()).all()


def test_a_classification_needs_a_lead_in_whatever_its_washout():
    short, long = (
        quick("esn:size=20", SortedNoise(lead_in=2), split=(washout, 40, 40), seeds=1)
        for washout in (0, 100)
    )
    assert "needs a lead-in" in str(short)
    assert long.rows[0].needed_washout == pytest.approx(short.rows[0].needed_washout, rel=0.5)


def test_a_delay_line_needs_a_washout_of_its_length():
    nvar = rcsub.substrate("nvar", taps=6)
    assert quick(nvar, split=(1, 300, 100), seeds=1).rows[0].needed_washout in (5, 6)
