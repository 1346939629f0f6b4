import numpy as np
import pytest
import xarray as xr

import rcsub
from toys import SHORT, Toy, quick, toy_recording, write_sweeps

RNG = np.random.default_rng


def register(u, length):
    return np.column_stack([np.roll(u, delay) for delay in range(length)])


def test_noise_has_no_memory_and_a_register_has_its_length():
    u = RNG(0).uniform(-1, 1, 6500)
    for width in (10, 200):
        assert (
            rcsub.evaluate(rcsub.recording(RNG(1).normal(size=(6500, width)), u), "memory") < 0.05
        )
    score = rcsub.evaluate(rcsub.recording(register(u, 80), u), "memory")
    assert score == pytest.approx(79, abs=0.01)
    assert len(score.by_target) == 160


def test_memory_that_outlasts_the_delays_is_said_to():
    u = RNG(0).uniform(-1, 1, 2000)
    score = rcsub.evaluate(rcsub.recording(register(u, 30), u), "memory:max_delay=10")
    assert score == pytest.approx(10) and "raise max_delay" in score.notes[0]


def test_delays_beyond_the_washout_never_train_on_an_unknown_past():
    u = RNG(0).uniform(1, 2, 1000)
    score = rcsub.evaluate(rcsub.recording(np.roll(u, 90), u), "memory", split=(10, 600, 300))
    assert score.split == (100, 510, 300)
    assert score.by_target[89] == pytest.approx(1, abs=1e-12)


def test_memory_is_refused_on_a_drive_that_gives_away_its_past():
    chaotic = [0.3]
    for _ in range(1999):  # uncorrelated, yet each value follows from the last
        chaotic.append(1 - 2 * chaotic[-1] ** 2)
    for u in (np.sin(np.arange(2000) / 3), np.array(chaotic)):
        with pytest.raises(rcsub.UsageError, match="independent from step to step"):
            rcsub.evaluate(rcsub.simulate(Toy(), u), "memory")


def test_a_looped_drive_is_refused_or_flagged():
    looped = rcsub.simulate(Toy(), np.resize(RNG(0).uniform(-1, 1, 511), 2000))
    for task in ("memory", "narma10"):
        with pytest.raises(rcsub.UsageError, match="repeat, but it does after 511 steps"):
            rcsub.evaluate(looped, task)
        assert not rcsub.evaluate(looped, task, split=(50, 300, 160)).notes[2:]
    assert "repeats" in rcsub.evaluate(looped, "forecast").notes[1]


def test_an_input_of_another_law_is_flagged():
    smooth = np.convolve(RNG(0).normal(size=1000), np.ones(9), "valid")
    for task in ("narma2", "volterra"):
        centred, offset = (
            rcsub.recording(np.c_[smooth, np.roll(smooth, 1)], smooth + b) for b in (0, 25)
        )
        score = rcsub.evaluate(centred, task)
        assert "stands in" in score.notes[-1]
        assert rcsub.evaluate(offset, task) == pytest.approx(score)
    assert not rcsub.evaluate(toy_recording(), "narma2").notes
    bits = RNG(0).integers(2, size=900)
    with pytest.raises(rcsub.UsageError, match="whole periods"):
        rcsub.evaluate(rcsub.recording(smooth[:900], bits, target=bits), "sine-square")


def test_rows_beyond_the_protocol_are_left_alone():
    u = np.r_[RNG(0).uniform(0, 0.5, 6500), np.full(500, 0.5)]  # NARMA10 diverges on that end
    score = rcsub.evaluate(rcsub.simulate(Toy(), u), "narma10")
    assert score.notes[-1] == "narma10 uses the first 6500 of its 7000 rows; --split changes that"


def test_nmse_of_a_useless_device_is_one():
    states = rcsub.recording(RNG(1).normal(size=(6500, 3)), RNG(0).uniform(0, 0.5, 6500))
    assert rcsub.evaluate(states, "narma10") == pytest.approx(1, abs=0.03)


def test_the_target_is_the_same_in_whatever_unit_the_input_came():
    u = RNG(0).uniform(0, 0.5, 2000)
    expected = rcsub.task("narma10").targets(u[:, None])[-600:]
    for raw, tolerance in ((u, 0), (4 * u - 1, 1e-12), (7 + 3 * u, 0.01)):  # by extremes
        score = rcsub.evaluate(rcsub.simulate(Toy(), raw, input_range=(-1, 1)), "narma10")
        np.testing.assert_allclose(score.target[:, 0], expected, atol=tolerance, rtol=0)


@pytest.mark.parametrize(
    "task", ["narma10", "memory", "parity", "channel", "sine-square", "mackey-glass", "volterra"]
)
def test_evaluate_agrees_with_compare(task):
    protocol = rcsub.task(task, **dict(zip(("washout", "train", "test"), SHORT, strict=True)))
    alone = rcsub.evaluate(rcsub.simulate(Toy(), task=protocol, seed=3), protocol, snr=30)
    assert alone == quick(Toy(size=12), task, seeds=[3], snr=30).rows[0].median


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        ("lorenz", "close a loop"),
        ("channel", "input of its own"),
        ("mackey-glass", "new drive"),
        ("parity", "two levels"),
        ("target", "--target"),
        ("narma2:washout=900", "must fit in the 900 rows"),
        (rcsub.task("forecast", series=np.arange(900.0)), "new drive"),
    ],
)
def test_what_a_recording_cannot_answer(task, reason):
    with pytest.raises(rcsub.UsageError, match=reason):
        rcsub.evaluate(toy_recording(), task)


def test_a_drawn_target_answers_only_the_task_that_drew_it():
    states = rcsub.simulate(Toy(), task="channel:snr=12,test=500")
    assert 0 < rcsub.evaluate(states, "channel:snr=12") < 0.5
    for other in ("channel", "sine-square"):
        with pytest.raises(rcsub.UsageError, match="input of its own"):
            rcsub.evaluate(states, other)


class Narrow(rcsub.Task):
    name = "narrow"
    input_range = (-1, 1)

    def drive(self, rng):
        return rcsub.Drive(rng.uniform(0, 0.1, self.split.rows))

    def targets(self, input):
        return input


def test_a_task_gets_its_own_drive_unscaled():
    assert 0 < quick({"a": Toy()}, Narrow).run("a", "narrow")["target"].min() < 0.01


def test_a_dataset_built_by_hand(tmp_path):
    lab = toy_recording()
    plain = xr.Dataset(
        {
            "states": (("node", "time"), lab["states"].values.T),
            "input": ("time", lab["input"].values[:, 0]),
        }
    )
    plain.to_zarr(tmp_path / "mine.zarr", consolidated=False)
    for states in (plain, tmp_path / "mine.zarr"):
        assert rcsub.evaluate(states, "narma2") == pytest.approx(rcsub.evaluate(lab, "narma2"))
    assert plain["input"].dims == ("time",) and not plain.attrs
    with pytest.raises(rcsub.UsageError, match="input must be there"):
        rcsub.evaluate(plain.drop_vars("input"), "memory")


def test_forecast_goes_by_the_file_contents(tmp_path):
    series = np.sin(np.arange(400) / 5)
    for name in ("a.txt", "b.txt"):
        np.savetxt(tmp_path / name, series)

    def run(name):
        task = f"forecast:path={tmp_path / name},horizon=3"
        return quick(Toy(size=5), task, split=None, out=tmp_path / "s")

    first = run("a.txt")
    assert first.rows[-1].median < 1e-20  # two taps continue a sine exactly
    assert run("b.txt").computed == 0
    np.savetxt(tmp_path / "a.txt", series**3)
    assert run("a.txt").reused == 0


def test_own_arrays_with_several_channels():
    u = RNG(0).normal(size=(500, 2)) * [1, 1000]
    task = rcsub.task("custom", input=u, target=np.roll(u[:, 0], 2) + u[:, 1] / 1000)
    baseline = quick(Toy(size=12), task, split=None).rows[-1]
    assert baseline.median < 1e-20 and baseline.details["taps"] >= 3


@pytest.fixture
def tones(tmp_path):
    return write_sweeps(tmp_path)


def test_spoken_digits_are_split_by_trial_and_start_from_rest(tones):
    task = rcsub.task(f"spoken-digits:path={tones},pool=last")
    assert task.split == (0, 50, 10)
    states = rcsub.simulate(Toy(), task=task)
    assert len(set(states["trial"].values)) == 60
    assert rcsub.evaluate(states, task) == 0

    drive = task.drive(RNG(0))
    last = drive.trial == 59
    alone = Toy().simulate(rcsub.Drive(drive.input[last], drive.low, drive.high, lead_in=500))
    np.testing.assert_array_equal(states["states"][last], alone["states"])

    result = quick(Toy(size=12), task, split=None, tune=2, seeds=1)
    assert "stretches" in result.rows[-1].details
    with pytest.raises(rcsub.UsageError, match="be its own: 50 training"):
        quick(Toy(), task)


def test_a_cut_wav_file_is_named(tones):
    file = tones / "1_a_7.wav"
    file.write_bytes(file.read_bytes()[:900])
    with pytest.raises(rcsub.UsageError, match=r"1_a_7\.wav must be a whole WAV"):
        rcsub.task("spoken-digits", path=tones)


def test_baselines_reach_their_known_levels(data):
    santa_fe = f"forecast:path={data / 'santa-fe' / 'santafe_laser.npy'}"
    linear = quick(Toy(size=20), santa_fe, split=(20, 3980, 1000), seeds=1).rows[-1]
    assert linear.median == pytest.approx(0.169, abs=0.01)
    linear = quick(Toy(size=20), "channel", split=None, seeds=1).rows[-1]
    assert linear.median == pytest.approx(0.0025, rel=0.35)


def test_chaos_is_not_called_a_loop():
    series = rcsub.task("mackey-glass").drive(np.random.default_rng(0)).input[:, 0]
    pieces = [
        series[first : first + 350 * stride : stride]
        for stride in (1, 2, 4)
        for first in range(0, 5000, 100)
    ]
    sine = np.sin(np.arange(350) / 5)
    notes = [
        rcsub.evaluate(rcsub.recording(np.roll(u, 1) ** 2, u), "forecast").notes
        for u in (*pieces, np.tile(series[:120], 3), sine)
    ]
    assert not any("input repeats" in note for each in notes[:-2] for note in each)
    assert "input repeats after about 120" in notes[-2][0] and "repeats" in notes[-1][0]


def test_a_wide_capacity_gets_more_rows_as_far_as_there_are_any():
    memory = rcsub.task("memory")
    assert memory.resolved(100).split == (500, 4000, 2000)
    assert memory.resolved(400).split == (2000, 16_000, 2000)
    assert memory.resolved(400, rows=11_000).split == (1000, 8000, 2000)
    assert memory.replace(train=900).resolved(400).split == (2000, 900, 2000)


@pytest.mark.parametrize(("size", "radius"), [(400, 0.99), (1000, 0.996)])
def test_a_wide_ring_comes_close_to_its_exact_capacity(size, radius):
    ring = f"esn:size={size},topology=ring,activation=identity,spectral_radius={radius}"
    states = rcsub.simulate(ring, task="memory")
    assert rcsub.evaluate(states, "memory", snr="ideal") == pytest.approx(size - 1, rel=0.05)
