import numpy as np
import pytest
from scipy.signal import lfilter

import rcsub
from mock_bench import Reservoir

SPLIT = {"split": (100, 2300, 600)}
SHARED = np.array([1.0, 0.8, -0.5])


def made(u, seed=0, **options):
    """Three known responses, with a slow noise that they share and a faint one of their own."""
    rng, s = np.random.default_rng(seed), (u - 2) / 1.0
    x = np.column_stack([s, np.roll(s, 1) + s * np.roll(s, 2), np.roll(s, 3) - s**3])
    shared = lfilter([0.1], [1, -0.9], rng.normal(size=len(u)))
    return rcsub.recording(
        x + np.outer(shared, SHARED) + 0.01 * rng.normal(size=x.shape), u, **options
    ), x


def uniform(rows=3000, seed=1):
    return np.random.default_rng(seed).uniform(1, 3, rows)


@pytest.fixture(scope="module")
def fitted():
    return rcsub.twin(made(uniform(), rate=10)[0])


def test_it_has_the_response_and_the_noise_across_readings_and_in_time(fitted):
    u = uniform(20_000, seed=2)
    states = rcsub.simulate(fitted.substrate, u, input_range=(1, 3))
    noise = (states["states"].values - made(u)[1])[50:]
    assert np.cov(noise.T) == pytest.approx(np.outer(SHARED, SHARED) * 0.01 / 0.19, rel=0.25)
    assert np.corrcoef(noise[1:, 0], noise[:-1, 0])[0, 1] == pytest.approx(0.9, abs=0.03)
    assert states["time"][1] == pytest.approx(0.1) and not fitted.unpredicted
    assert all(own == pytest.approx(true, rel=0.15) for true, own in fitted.scores.values())


def test_the_decay_of_its_noise_is_not_given_as_the_devices_exponent(fitted):
    found = rcsub.diagnose(fitted.substrate, only="echo,lyapunov,memory")
    assert found.to_dict()["lyapunov"] is found.to_dict()["echo_state"] is None
    assert "not measurable" in str(found)


def test_pieces_equal_the_whole(fitted):
    device, u = fitted.substrate.device(), uniform(40)[:, None] - 2
    start, (a, b) = (
        device.initial_state(np.random.default_rng(0)),
        map(np.random.default_rng, (1, 1)),
    )
    middle, first = device.run(start, u[:7], a)
    assert np.r_[first, device.run(middle, u[7:], a)[1]] == pytest.approx(
        device.run(start, u, b)[1]
    )


def test_it_is_marked_gets_no_more_noise_and_is_not_told_from_its_recording(cli):
    rcsub.save_states(made(uniform())[0], "recording.zarr")
    assert "held-out NMSE" in cli("twin", "recording.zarr").out
    result = rcsub.compare(
        ["recording.zarr", "twin.zarr"], ["narma2", "memory"], jobs=1, out="s.zarr"
    )
    assert [table.rows[0].versus_next for table in result.tables] == ["not separated"] * 2
    alone = rcsub.compare("twin.zarr", "narma2", seeds=2, jobs=1, out="s.zarr")
    assert "twin.zarr (twin)" in str(alone) and "no added noise" in str(alone)
    found = rcsub.verify("s.zarr", rerun=True)
    assert found.ok and found.differences and cli("report", "s.zarr").code == 0
    states = rcsub.simulate("twin.zarr", task="narma2")
    assert rcsub.evaluate(states, "narma2") == rcsub.evaluate(states, "narma2", snr="ideal")


def test_a_drive_unlike_the_recordings_is_refused(fitted):
    with pytest.raises(
        rcsub.UsageError, match=r"stay from 1 to 3, as recorded, but it is from 1 to 3.4"
    ):
        rcsub.simulate(fitted.substrate, [-1, 0, 1.4])
    for other, cause in (
        (made(1.2 * uniform(), rate=10), "input range"),
        (made(uniform(), rate=20), "time between the rows"),
    ):
        with pytest.raises(rcsub.UsageError, match=cause):
            rcsub.compare([other[0], fitted.substrate], "narma2")
    for u, cause in (
        (2 + np.sin(np.arange(3000) / 9), "change by"),
        (1 + 2.0 * (uniform() > 2), "2 levels"),
    ):
        with pytest.raises(rcsub.UsageError, match=cause):
            rcsub.compare(rcsub.twin(made(u)[0]).substrate, "narma2")


def test_the_twin_of_one_sine_answers_for_no_other():
    steps = np.arange(2000)
    u = 1.5 + np.sin(0.6 * steps)
    model = rcsub.twin(rcsub.recording(np.array(Reservoir()(u)), u)).substrate
    with pytest.raises(rcsub.UsageError, match="patterns that its recording holds"):
        rcsub.simulate(model, np.sin(0.2 * steps))
    again = rcsub.simulate(model, u[7:], input_range=(u.min(), u.max()))["states"].values
    assert again[100:] == pytest.approx(np.array(Reservoir()(u))[107:], abs=0.01)
    assert np.abs(again).max() < 10


def test_what_it_cannot_predict_is_named_and_what_it_cannot_model_is_refused():
    u, noise = uniform(), np.random.default_rng(3).normal(size=(3000, 3))
    states = rcsub.recording(np.c_[made(u)[1], noise[:, 0], np.ones(3000)], u)
    found = rcsub.twin(states)
    assert found.unpredicted == [str(states["node"].values[3])]
    for readings, cause in (
        (noise, "does not explain"),
        (
            np.c_[u, np.sin(40 * np.roll(u, 1)), np.roll(u, 1) + 5 * np.sin(40 * np.roll(u, 1))],
            "do not model",
        ),
        (np.random.default_rng(0).normal(size=(3000, 500)), "at most 360"),
    ):
        with pytest.raises(rcsub.UsageError, match=cause):
            rcsub.twin(rcsub.recording(readings, u))
    with pytest.raises(rcsub.UsageError, match="100 training rows"):
        rcsub.twin(made(uniform(100))[0])


def test_the_twin_of_a_nanowire_network(data):
    [file] = data.glob("nanowire/074*")
    real = rcsub.import_recording(
        file, time="Time[s]", input="8_V[V]", states="*_V[V]", exclude="17_V[V]"
    )
    model, u = rcsub.twin(real, **SPLIT).substrate, real["input"].values
    draws = [
        rcsub.simulate(model, u, input_range=(u.min(), u.max()), seed=seed) for seed in range(9)
    ]
    for task, true, within in (
        ("memory:max_delay=30,threshold=0", 3.155, 0.2),
        ("narma2", 0.15, 0.015),
    ):
        own = [rcsub.evaluate(states, task, ridge=1e-3, **SPLIT) for states in draws]
        assert np.median(own) == pytest.approx(true, abs=within)
        outputs = [score.readout(real["states"].values[2400:]) for score in own]
        on_real = np.median([own[0].metric.by_target(y, own[0].target).sum() for y in outputs])
        assert on_real <= 0.17 if task == "narma2" else on_real >= 2.9


def test_a_stray_held_out_input_does_not_spare_a_twin_its_check():
    u = uniform()
    u[2900] = 3.4
    assert rcsub.twin(made(u)[0]).scores.keys() == {"memory", "narma2"}
    rough = np.sin(40 * np.roll(u, 1))
    with pytest.raises(rcsub.UsageError, match="do not model"):
        rcsub.twin(rcsub.recording(np.c_[u, rough, np.roll(u, 1) + 5 * rough], u))
