"""Classifying the user's own sequences and recordings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import rcsub
from rcsub._readout.fitting import PENALTIES, solve_by_folds
from rcsub._readout.validation import folds_of
from rcsub._sources.segments import SegmentMeans
from toys import Toy, quick, ramps, ts_text, write_sweeps

SEQUENCES, LABELS = ramps(channels=2)


def classify(**given):
    return rcsub.task("classify", **{"sequences": SEQUENCES, "labels": LABELS} | given)


def study(contenders, task, **settings):
    return quick(contenders, {"t": task}, **{"split": None} | settings)


def write_folders(folder, groups=None):
    for index, (each, label) in enumerate(zip(SEQUENCES, LABELS, strict=True)):
        place = folder / label / (groups[index] if groups else "")
        place.mkdir(parents=True, exist_ok=True)
        table = pd.DataFrame({"t": np.arange(len(each)), "a [V]": each[:, 0], "b [V]": each[:, 1]})
        if index % 7 == 3:
            table = pd.DataFrame({"b [mV]": 1000 * each[:, 1], "a [V]": each[:, 0]})
        table.to_csv(place / f"take{index}.csv", index=False)
    (folder / "README.txt").write_text("Ramps.")
    (folder / "up" / ".DS_Store").write_bytes(b"\0")
    return folder


def test_files_folders_and_lists_give_the_same_examples(tmp_path):
    (tmp_path / "a.ts").write_text(ts_text(SEQUENCES, LABELS))
    (tmp_path / "b.ts").write_text(ts_text(SEQUENCES, LABELS), "utf-8-sig", newline="\r\n")
    frames = [pd.DataFrame(each, columns=["a", "b"]) for each in SEQUENCES]
    expected = classify()
    assert expected.split == (0, 40, 20) and expected.classes == ("arch", "down", "up")
    assert classify(sequences=[*frames[:-1], frames[-1][["b", "a"]]]) == expected
    for path in (tmp_path / "a.ts", tmp_path / "b.ts", write_folders(tmp_path / "ramps")):
        task = rcsub.task(f"classify:path={path}")
        np.testing.assert_allclose(task.frames, expected.frames, rtol=1e-12)
        np.testing.assert_array_equal(task.examples, expected.examples)


def test_arrays_in_a_file_and_labels_that_are_numbers(tmp_path):
    values = np.random.default_rng(0).normal(size=(45, 7, 2))
    labels = np.tile([10.0, 2.0, -1.0], 15)
    np.savez(tmp_path / "d.npz", X=values, y=labels)
    task = rcsub.task(f"classify:sequences={tmp_path}/d.npz::X,labels={tmp_path}/d.npz::y")
    assert task == rcsub.task("classify", sequences=values, labels=labels)
    assert set(task.classes) == {"-1", "2", "10"} and task.frames.shape == (315, 2)
    assert rcsub.task("classify", sequences=values[..., 0], labels=labels).frames.shape == (315, 1)


def test_folders_of_sound_go_through_the_front_end_of_the_digits(tmp_path):
    digits = rcsub.task("spoken-digits", path=write_sweeps(tmp_path))
    for file in list(tmp_path.glob("*.wav")):
        (tmp_path / file.name[0]).mkdir(exist_ok=True)
        file.rename(tmp_path / file.name[0] / file.name)
    task = rcsub.task("classify", path=tmp_path)
    np.testing.assert_array_equal(np.sort(task.frames, axis=0), np.sort(digits.frames, axis=0))


@pytest.mark.parametrize("pool", ["mean", "last"])
def test_the_score_is_that_of_an_independent_pipeline(pool):
    noisy, labels = ramps(90, noise=1.5)
    task = classify(
        sequences=noisy[::2],
        labels=labels[::2],
        test_sequences=noisy[1::2],
        test_labels=labels[1::2],
        pool=pool,
    )
    states = rcsub.simulate(Toy(), task=task)
    by_trial = states["states"].to_pandas().groupby(states["trial"].values)
    values = getattr(by_trial, pool)().to_numpy()
    values = (values - values[:45].mean(axis=0)) / values[:45].std(axis=0)
    model = Ridge(alpha=3).fit(values[:45], pd.get_dummies(labels[::2]).astype(float))
    named = np.array(task.classes)[model.predict(values[45:]).argmax(axis=1)]
    result = study({"toy": Toy(size=12)}, task, ridge=3, snr="ideal", seeds=1)
    assert 0 < result.rows[0].median == pytest.approx(np.mean(named != labels[1::2]))
    confusion = result.run("toy", "t")["confusion"]
    np.testing.assert_array_equal(confusion, pd.crosstab(labels[1::2], named))
    assert list(confusion["class"].values) == ["arch", "down", "up"]


@pytest.mark.parametrize("width", [5, 60])
def test_the_penalty_is_that_of_scikit_learns_cross_validation(width):
    rng = np.random.default_rng(0)
    targets = np.eye(3)[np.arange(42) // 14]
    values = targets @ rng.normal(size=(3, width)) + 2 * rng.normal(size=(42, width))
    folds, scaled = folds_of(targets, None, 5), (values - values.mean(0)) / values.std(0)
    outputs = (
        cross_val_predict(Ridge(p), scaled, targets, cv=PredefinedSplit(folds))
        for p in PENALTIES[:12]
    )
    errors = [np.square(output - targets).mean() for output in outputs]
    readout = solve_by_folds(values, targets, folds)
    assert set(readout.penalty) == {PENALTIES[np.argmin(errors)]}
    assert readout.validation_error == pytest.approx(min(errors))


@given(st.lists(st.integers(0, 4), min_size=12, max_size=60), st.integers(2, 6))
def test_folds_are_even_in_size_and_in_every_class(classes, count):
    classes = np.array(classes)
    folds = folds_of(np.eye(5)[classes], None, count)
    for own in (folds, *(folds[classes == c] for c in range(5))):
        assert np.ptp(np.bincount(own, minlength=count)) <= 1
    assert all((np.diff(folds[classes == c]) >= 0).all() for c in range(5))


@given(st.integers(1, 30))
def test_the_means_over_stretches_are_exact_at_any_length(steps):
    example, model = np.random.default_rng(steps).normal(size=(steps, 2)), SegmentMeans(width=14)
    expected = [
        np.repeat(example, n, axis=0).reshape(n, steps, 2).mean(axis=1) for n in model.counts(2)
    ]
    np.testing.assert_allclose(model.readings(example)[-1], np.vstack(expected).ravel(), atol=1e-12)


def test_the_baseline_sees_time_and_no_errors_are_not_a_certainty():
    baseline = study(Toy(), classify()).rows[-1]
    assert baseline.median == 0 and baseline.details["stretches"] > 1
    assert baseline.high == pytest.approx(stats.binomtest(0, 20).proportion_ci().high)


def test_nothing_of_the_test_examples_reaches_the_readout_or_the_tuning():
    def fitted(tests, labels):
        result = study(
            Toy(), classify(test_sequences=tests, test_labels=labels), tune=3, searches=1
        )
        return result.trials["loss"].values.tolist(), result.run("toy", "t")[
            "weights"
        ].values.tolist()

    others, labels = ramps(12, seed=1, channels=2)
    assert fitted(others, labels) == fitted([9 * each for each in others], labels[::-1])


def test_held_out_groups_expose_what_only_knows_the_speaker(tmp_path):
    """Each speaker says one word, in a voice of his own, and the words sound alike."""
    rng, speakers = np.random.default_rng(0), np.repeat(np.arange(24), 6)
    sounds = rng.normal(size=(24, 1, 30))[speakers] + 0.1 * rng.normal(size=(144, 5, 30))
    given = {"sequences": sounds, "labels": speakers % 2}
    mixed = classify(
        sequences=sounds[::2],
        labels=speakers[::2] % 2,
        test_sequences=sounds[1::2],
        test_labels=speakers[1::2] % 2,
    )
    assert study(Toy(size=30), mixed).rows[-1].median == 0
    apart = study(Toy(size=30), classify(**given, groups=speakers))
    assert apart.rows[-1].median > 0.2 and apart.study.tasks["t"].blocks == 8
    assert study(Toy(size=30), classify(**given, groups=speakers), folds=4).rows[-1].median > 0.2
    named = rcsub.task("classify", path=write_folders(tmp_path, [*"abc"] * 20), test_groups="b")
    assert named.split == (0, 40, 20) and set(named.examples[40:, 2]) == {1}


def test_a_stored_study_runs_again_without_its_files(tmp_path):
    (file := tmp_path / "a.ts").write_text(ts_text(SEQUENCES, LABELS))
    study("esn:size=8", f"classify:path={file}", out=tmp_path / "s", seeds=1, folds=2)
    file.unlink()
    found = rcsub.verify(tmp_path / "s", rerun=True, show_progress=False)
    assert found.ok and len(found.differences) == 6 and not found.skipped


def changed(index, value):
    return [value if i == index else each for i, each in enumerate(SEQUENCES)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"test_sequences": SEQUENCES[:12], "test_labels": ["Up"] * 12},
            "'Up' .* missing from the training",
        ),
        ({"labels": [*LABELS[:-1], "odd"]}, "'odd' .* a class of 1 example\\."),
        ({"labels": ["up"] * 60}, "number of classes must be from 2"),
        ({"labels": LABELS[1:]}, "number of labels must be that of the sequences, 60"),
        ({"labels": [*LABELS[:-1], None]}, r"labels\[59\] must be a label"),
        ({"sequences": changed(7, np.ones((9, 3)))}, r"channels in sequences\[7\] must be 2"),
        (
            {"sequences": changed(7, [[0, 1], [np.nan, 2]])},
            r"sequences\[7\] must be finite.* NaN at row 1",
        ),
        ({"sequences": changed(7, np.ones((0, 2)))}, r"sequences\[7\] must .* hold some values"),
        ({"sequences": SEQUENCES[::4], "labels": LABELS[::4]}, "at least 14 for training"),
        ({"test_labels": LABELS}, "Either test_path, or test_sequences with test_labels"),
        ({"test_groups": "anna"}, "groups must be given with test_groups"),
        ({"groups": [*"ab"] * 30, "test_groups": "c"}, "no group 'c'"),
    ],
)
def test_bad_examples(given, message):
    with pytest.raises(rcsub.UsageError, match=message):
        classify(**given)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("@data\n", "@data\n1,?,3:1,2,3:up\n", "line 5 must be finite, but it is NaN"),
        ("@data\n", "@data\n1,2:1,2,3:up\n", "Line 5 .* of unequal lengths"),
        ("@data\n", "@data\n1,2:1,2\n", "label in line 5 must be one of"),
        ("@data\n", "@data\n1,2:up\n", "channels in a.ts, line 6 must be 1"),
        ("@data\n", "", "without a line @data"),
        ("@classLabel true", "@targetLabel true", "with class labels"),
        ("@data", "@timeStamps true\n@data", "time stamps"),
    ],
)
def test_bad_files(old, new, message, cli):
    Path("a.ts").write_text(ts_text(SEQUENCES, LABELS).replace(old, new))
    with pytest.raises(rcsub.UsageError, match=message):
        rcsub.task("classify:path=a.ts")


def write_trials(name="run.csv", labels=LABELS):
    task = rcsub.Drive(
        np.vstack(SEQUENCES)[:, 0],
        -2,
        2,
        trial=np.repeat(range(60), list(map(len, SEQUENCES))),
        lead_in=50,
    )
    table = Toy().simulate(task)["states"].to_pandas()
    table.assign(u=task.input, trial=task.trial, kind=labels[task.trial]).to_csv(name, index=False)


def test_a_recording_is_classified_by_trial_with_or_without_its_input(cli):
    write_trials()
    common = "import", "run.csv", "--states", "x*", "--trials", "trial", "--classes", "kind"
    assert cli(*common, "-o", "bare").code == cli(*common, "--input", "u", "-o", "driven").code == 0
    own, chance = cli("compare", "bare", "--jobs", 1, "--json").json["rows"]
    assert own["task"] == "classify" and own["median"] <= 0.1 and own["versus_baseline"] == "better"
    assert chance["contender"] == "chance" and chance["median"] == pytest.approx(2 / 3, abs=0.05)
    assert "each trial is an example" in own["notes"]
    rows = cli("compare", "driven", "esn", "--seeds", 2, "--jobs", 1, "--json").json["rows"]
    medians = {row["contender"]: row["median"] for row in rows}
    assert medians["driven"] == own["median"] and medians["esn"] < 0.3 and medians["linear"] == 0
    for arguments, message in [
        (("bare", "esn"), "input of bare must be there for esn"),
        (("bare", "-t", "memory"), "only its classes were imported"),
        (("bare", "--split", "0,30,30"), "split of classify must be its own"),
    ]:
        assert message in cli("compare", *arguments).err
    assert "must be there" in cli("diagnose", "bare").out
    assert cli("verify", "bare").code == cli("report").code == 0
    rcsub.open_states("bare").to_netcdf("bare.nc")
    assert rcsub.evaluate("bare.nc", "classify") == own["median"]


def test_rows_of_one_series_are_examples_and_rivals_get_the_whole_series():
    u = np.random.default_rng(0).uniform(-1, 1, 600)
    classes = np.where(np.roll(u, 2) > 0, "was high", "was low")
    recording = rcsub.recording(np.c_[u, u**2], u, classes=classes)
    rows = {r.record.contender: r for r in quick([recording, "esn:size=20"], None, split=None).rows}
    assert rows["recording"].median > 0.35
    assert rows["esn:size=20"].median < 0.05 and rows["linear"].median < 0.05
    with pytest.raises(rcsub.UsageError, match="label must hold throughout a trial"):
        rcsub.evaluate(recording, "classify:pool=mean")


def test_one_label_for_each_trial_may_come_from_another_array(cli):
    values = np.random.default_rng(0).normal(size=(45, 6, 3)) + np.arange(45)[:, None, None] % 3 * 3
    np.savez("d.npz", X=values, y=np.array([*"abc"] * 15))
    np.save("y.npy", np.arange(45) % 3)
    for classes, names in (("y", "abc"), ("y.npy", "012")):
        recording = rcsub.import_recording("d.npz", states="X", classes=classes, trials="axis:0")
        assert "".join(recording["label"].values[::6]) == names * 15
    assert rcsub.evaluate(recording, "classify").split == (0, 30, 15)


def test_japanese_vowels_in_file_order(data):
    stem = data / "sequences" / "JapaneseVowels"
    task = f"classify:path={stem}_TRAIN.ts,test_path={stem}_TEST.ts"
    esn, _, linear = study("esn", task, snr="ideal", seeds=3).rows
    assert esn.median <= 0.025 and esn.details["accuracy"] == pytest.approx(1 - esn.median)
    assert linear.median == pytest.approx(1 - 0.984, abs=0.001)


def test_patients_with_one_class_each():
    rng, patients = np.random.default_rng(0), np.repeat(np.arange(18), 4)
    x = np.eye(3)[patients // 6] + 0.1 * rng.normal(size=(72, 3))
    score = rcsub.evaluate(rcsub.recording(x, classes=patients // 6, groups=patients), "classify")
    assert score == 0 and score.target.sum(axis=0).tolist() == [8, 8, 8]
    noise = rcsub.recording(rng.normal(size=(72, 3)), classes=patients % 2, groups=patients)
    own, chance = quick(noise, None, split=None, folds=18).rows
    assert chance.median == 0.5 and own.versus_baseline != "better" and own.low >= 0


def test_groups_hold_in_folds_although_a_given_test_shares_them():
    rng, speakers = np.random.default_rng(0), np.tile(np.arange(24), 4)
    sounds = rng.normal(size=(24, 1, 30))[speakers] + 0.1 * rng.normal(size=(96, 3, 30))
    halves = {"sequences": sounds[:48], "test_sequences": sounds[48:], "groups": speakers}
    task = classify(**halves, labels=speakers[:48] % 2, test_labels=speakers[48:] % 2)
    assert "shares groups" in str(study(Toy(size=30), task, seeds=1))
    assert study(Toy(size=30), task, folds=3, seeds=1).rows[-1].median > 0.2


def test_drift_does_not_pass_for_a_class_that_is_held_for_many_rows():
    def verdict(seed):
        walks = np.random.default_rng(seed).normal(size=(600, 5)).cumsum(axis=0)
        recording = rcsub.recording(walks, classes=np.repeat([0, 1, 2] * 2, 100))
        return quick(recording, None, split=None).rows[0].versus_baseline

    assert "better" not in map(verdict, range(10))


def test_copies_of_training_examples_are_named_and_pulses_rest_low():
    copied = study(Toy(), classify(test_sequences=SEQUENCES[:9], test_labels=LABELS[:9]), seeds=1)
    assert "9 of its 9 test examples read as training" in str(copied) and copied.rows[-1].low == 0
    pulses = classify(sequences=[each > -0.9 for each in SEQUENCES])
    assert (pulses.drive(np.random.default_rng(0)).resting() == -1).all()
