"""Cross-validation, and tests on other trials or on another day."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rcsub
from toys import Toy, quick, ramps

RNG = np.random.default_rng
MODEL = make_pipeline(StandardScaler(), Ridge(alpha=0.1))


def day(seed=0, steps=600, gain=1.0, u=None, trials=1, **keywords):
    """A device that holds its last two inputs, with their product as its target."""
    u = RNG(seed).uniform(-1, 1, steps) if u is None else u
    x = np.c_[u, np.roll(u, 1), u * np.roll(u, 1)] + 0.1 * RNG(seed + 99).normal(size=(len(u), 3))
    trial = np.arange(len(u)) * trials // len(u)
    return rcsub.recording(gain * x, u, target=u * np.roll(u, 1), trial=trial, **keywords)


def test_folds_of_a_series_are_scikit_learns_and_so_is_their_corrected_interval():
    recording = day()
    x, y = recording["states"].values[60:], recording["target"].values[60:]
    errors = 1 - cross_val_score(MODEL, x, y, cv=KFold(7))
    result = quick(recording, "target", split=None, folds=7, ridge=0.1)
    np.testing.assert_allclose(
        result.scores.sel(contender="recording").squeeze().dropna("seed").squeeze(), errors
    )
    row = result.rows[0]
    half = stats.t.ppf(0.975, 6) * errors.std(ddof=1) * (1 / 7 + 1 / 6) ** 0.5
    assert row.median == pytest.approx(errors.mean())
    assert np.log(row.high / row.median) == pytest.approx(half / errors.mean(), rel=0.05)
    assert result.scores.sizes["fold"] == 7 and "7 folds" in str(result)


def test_a_simulation_is_restarted_for_each_folds_test_alone():
    def scores(**settings):
        return quick(Toy(), "narma2", folds=3, seeds=1, snr="ideal", **settings)

    plain, other = scores(), scores(mismatch=0.3)
    assert (other.rows[0].scores > 1.05 * plain.rows[0].scores).all()
    for fold in range(3):
        a, b = (each.run("toy", "narma2", search=fold)["weights"] for each in (plain, other))
        np.testing.assert_array_equal(a, b)


def test_each_fold_is_tuned_without_its_own_test():
    u = RNG(0).uniform(-1, 1, 500)

    def losses(target):
        task = rcsub.task("custom", input=u, target=target)
        trials = quick(Toy(), task, split=None, folds=3, tune=2, seeds=1).trials
        return trials["loss"].values.reshape(3, 2)

    target = np.roll(u, 1) ** 2
    changed = np.where((np.arange(500) >= 200) & (np.arange(500) < 350), u, target)
    assert (losses(target) == losses(changed)).all(axis=1).tolist() == [False, True, False]


def test_capacities_and_neighbours_in_folds():
    ceiling = quick(Toy(size=5), "memory", folds=3, seeds=1).rows[-1]
    np.testing.assert_allclose(ceiling.scores, 5, atol=0.3)

    class Noise(type(rcsub.task("mackey-glass"))):
        name = "noise"

        def drive(self, rng):
            return rcsub.Drive(rng.uniform(-1, 1, self.split.rows + self.horizon))

    rows = quick(Toy(size=5), Noise(horizon=3), folds=3, seeds=1).rows
    assert rows[1].record.contender == "nearest-neighbour" and rows[1].scores.min() > 0.95


def test_every_example_is_tested_once(tmp_path):
    sequences, labels = ramps(noise=1.2)
    task = rcsub.task("classify", sequences=sequences, labels=labels)
    result = quick(Toy(), {"t": task}, split=None, folds=12, seeds=2)
    counts = sum(result.run("toy", "t", search=fold)["confusion"].values for fold in range(12))
    assert counts.sum(axis=1).tolist() == [20, 20, 20]
    assert result.scores[0, 0, 0].mean() == pytest.approx(1 - counts.trace() / 60)
    assert "Nadeau" in result.report(tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_second_day_is_scored_by_the_first_days_readout():
    first, second = day(), day(1, steps=700, gain=1.3)
    model = MODEL.fit(first["states"].values[60:], first["target"].values[60:])
    expected = 1 - model.score(second["states"].values[60:], second["target"].values[60:])
    swapped = second.isel(node=[2, 0, 1])
    assert rcsub.evaluate(first, "target", test_on=swapped, ridge=0.1) == pytest.approx(expected)
    assert expected > 1.5 * rcsub.evaluate(second, "target")


def test_each_trial_has_its_own_target_and_rivals_get_every_trial():
    recording = day(steps=1200, trials=4)
    score = rcsub.evaluate(recording, "forecast:horizon=2", test_on=[1, -1])
    u = recording["input"].values
    np.testing.assert_array_equal(score.target, np.r_[u[331:600], u[931:]])
    rows = quick([recording, "esn:size=12"], "memory:max_delay=3", split=None, test_on=[0]).rows
    assert rows[0].median > 2 and [round(row.median) for row in rows[1:]] == [1, 3]
    assert "fitted on 3 trials, and tested on 1 more" in rows[1].notes


@pytest.mark.parametrize(("lag", "noise"), [(0, 0), (1, 0), (40, 0.04)])
def test_a_drive_that_both_days_share_cannot_be_learnt_by_heart(lag, noise):
    """Wide readings that repeat from day to day, and say nothing about the target."""
    u, x, y = RNG(0).normal(size=300), RNG(1).normal(size=(300, 150)), RNG(2).normal(size=300)
    first, second = (
        rcsub.recording(
            (x + 0.01 * RNG(seed).normal(size=x.shape))[start:],
            (u + noise * RNG(seed).normal(size=300))[start:],
            target=y[start:],
        )
        for seed, start in ((3, 0), (4, lag))
    )
    score = rcsub.evaluate(first, "target", test_on=second, ridge=1e-3)
    assert score > 1 and any("by heart" in note for note in score.notes)


def test_a_short_test_with_the_same_drive_costs_only_its_own_stretch():
    first = day(steps=3000)
    second = day(1, u=first["input"].values[:300, 0])
    assert rcsub.evaluate(first, "target", test_on=second).split == (30, 2880, 90)
    custom = rcsub.task("custom", input=first["input"].values, target=first["target"].values)
    assert rcsub.evaluate(first, custom, test_on=day(1, u=first["input"].values[:, 0])) < 0.2


def test_neighbours_never_come_from_a_training_trials_unused_rows():
    first, second = (
        rcsub.simulate(Toy(), task="mackey-glass:washout=50,train=900,test=400") for _ in "ab"
    )
    second = second.assign(states=second["states"] + 1e-6)
    rows = quick(first, "mackey-glass", split=None, test_on=second, seeds=1).rows
    assert rows[1].record.contender == "nearest-neighbour" and rows[1].median > 1e-3


def test_classes_of_another_day_go_by_name():
    def session(names, seed):
        labels = np.repeat(names, 15)
        x = np.equal.outer(labels, [*"abc"]) + 0.1 * RNG(seed).normal(size=(len(labels), 3))
        return rcsub.recording(x, classes=labels)

    score = rcsub.evaluate(session([*"abc"], 0), "classify", test_on=session([*"cb"], 1))
    assert score == 0 and score.split == (0, 45, 30)
    with pytest.raises(rcsub.UsageError, match=r"'c' .* missing from the training set"):
        rcsub.evaluate(session([*"ab"], 0), "classify", test_on=session([*"cb"], 1))


def test_by_flag_and_in_a_study_file(cli):
    rcsub.save_states(day(trials=3), "a.zarr")
    rcsub.save_states(day(1), "b.zarr")
    Path("s.toml").write_text('contenders = ["a.zarr"]\ntasks = ["target"]\ntest_on = "b.zarr"\n')
    flags = "compare", "a.zarr", "-t", "target", "--jobs", 1, "--json", "--test-on"
    other = cli(*flags, "b.zarr").json["rows"][0]["median"]
    assert other == cli("run", "s.toml", "--jobs", 1, "--json").json["rows"][0]["median"]
    assert other == rcsub.evaluate("a.zarr", "target", test_on="b.zarr")
    own = cli(*flags, "0,2").json["rows"][0]["median"]
    assert own == rcsub.evaluate("a.zarr", "target", test_on=[0, 2]) != other


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"test_on": day(1).isel(node=[0, 1])}, "all 3 nodes .* without 2"),
        ({"test_on": day()}, "be another recording"),
        ({"test_on": day(1).drop_dims("output")}, "target of .* missing"),
        ({"test_on": day(1, rate=20)}, "between the rows must be 0.1 s"),
        ({"test_on": day(1).assign_coords(units=("node", ["mV"] * 3))}, "unit of 0 must be V"),
        ({"test_on": [0]}, "several trials"),
        ({"test_on": "esn"}, "be a recording"),
        ({"test_on": day(1), "split": [10, 100, 100]}, "follow from --test-on"),
        ({"test_on": day(1), "folds": 3}, "Either folds or test_on"),
        ({"folds": 100}, "at most 54"),
        ({"folds": 3, "tune": 2, "searches": 5}, "searches must be left out with folds"),
    ],
)
def test_refusals(settings, message):
    recording = day(rate=10).assign_coords(units=("node", ["V"] * 3))
    with pytest.raises(rcsub.UsageError, match=message):
        quick(recording, "target", **{"split": None} | settings)
