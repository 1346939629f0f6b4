"""Taking a readout to the lab: saving it, applying it and exporting its weights."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import rcsub

RNG = np.random.default_rng
IMPORT = "import", "day.csv", "--input", "u", "--states", "V*", "--target", "y"


def day(seed=0, steps=500):
    u = RNG(seed).uniform(2, 3, steps)
    table = {"t": np.arange(steps) / 100, "u": u, "y": np.roll(u, 1) * u}
    return pd.DataFrame(table | {"V1 [V]": 7 + np.sin(u), "V2 [V]": np.roll(u, 1) ** 2})


def by_hand(table, readings):
    """What a microcontroller would do with the table of weights, for the latest row."""
    scaling = (
        table.set_index("term")
        .reindex(columns=["centre", "spread"])
        .fillna({"centre": 0, "spread": 1})
    )
    total = 0
    for row in table.to_dict("records"):
        term = 1
        for factor in row["term"].split("*") if row["term"] != "1" else ():
            name, age = re.fullmatch(r"(.*?)(?:\[t-(\d+)\])?", factor).groups()
            centre, spread = scaling.loc[name]
            term *= (readings[name].iloc[-1 - int(age or 0)] - centre) / spread
        total += row["weight y"] * (term - row["mean"])
    return total


@pytest.mark.parametrize(
    "options",
    [(), ("--lags", 2), ("--include-input",), ("--lags", 1, "--degree", 2, "--include-input")],
)
def test_a_saved_readout_and_its_table_give_what_was_scored(options, cli):
    day().to_csv("day.csv", index=False)
    cli(*IMPORT)
    fitted = cli("fit", "recording.zarr", *options, "--weights", "w.csv")
    assert (
        cli("predict", "readout.zarr", "recording.zarr").code
        == cli("verify", "readout.zarr").code
        == 0
    )
    output, target = pd.read_csv("prediction.csv")["prediction"], day()["y"]
    error = np.square(output - target)[350:].mean() / target[350:].var(ddof=0)
    assert float(fitted.out.split()[-1]) == pytest.approx(error, rel=1e-3)
    later = day(1).drop(columns="y").iloc[:, ::-1]
    later.to_csv("later.csv", index=False, sep=";", decimal=",")
    assert cli("predict", "readout.zarr", "later.csv").code == 0
    expected = by_hand(pd.read_csv("w.csv"), later)
    assert pd.read_csv("prediction.csv")["prediction"].iloc[-1] == pytest.approx(expected)


def test_weights_mean_one_thing_in_python_in_a_run_and_in_a_saved_readout(tmp_path):
    recording = rcsub.import_recording(day(), input="u", states="V*", target="y")
    readout = rcsub.evaluate(recording, "target").readout
    run = rcsub.compare(recording, "target", jobs=1, show_progress=False).run("recording", "target")
    saved = xr.open_zarr(rcsub.save_readout(readout, tmp_path / "r"))
    expected = (recording["states"].values - readout.mean) @ readout.weights + readout.intercept
    np.testing.assert_allclose(readout.predict(recording), expected)
    np.testing.assert_array_equal(run["weights"], readout.weights)
    np.testing.assert_array_equal(saved["weights"], readout.weights)


def test_a_plain_fit_survives_saving(tmp_path):
    x = RNG(0).normal(size=(50, 3))
    readout = rcsub.fit(x, x[:, 0] * x[:, 1], degree=2)
    opened = rcsub.open_readout(
        rcsub.pack(rcsub.save_readout(readout, tmp_path / "r"), tmp_path / "r.zip")
    )
    xr.testing.assert_identical(opened.predict(x), readout.predict(x))


def test_a_file_in_other_units_is_converted_and_one_that_lacks_a_node_is_refused(cli):
    day().to_csv("day.csv", index=False)
    cli(*IMPORT)
    cli("fit", "recording.zarr")
    expected = rcsub.predict("readout.zarr", "day.csv")
    day().assign(**{"V1 [V]": 1000 * day()["V1 [V]"]}).rename(columns={"V1 [V]": "V1 [mV]"}).to_csv(
        "mV.csv"
    )
    pd.testing.assert_frame_equal(rcsub.predict("readout.zarr", "mV.csv"), expected)
    day().rename(columns={"V1 [V]": "V1 [A]"}).to_csv("A.csv")
    day().drop(columns="V2 [V]").to_csv("less.csv")
    day().rename(columns={"V2 [V]": "V3 [V]"}).to_csv("day.csv")
    cli(*IMPORT, "-o", "other.zarr")
    for name, message in [
        ("A.csv", "must be V"),
        ("less.csv", "'V2 [V]' must be there"),
        ("other.zarr", "without V2 [V]"),
    ]:
        refused = cli("predict", "readout.zarr", name)
        assert refused.code == 2 and message in refused.err
    assert "must be a saved readout" in cli("predict", "recording.zarr", "mV.csv").err
    assert "your own" in cli("predict", "readout.zarr", "mV.csv", "-o", "mV.csv").err


def test_a_trace_is_folded_as_in_training(cli):
    u = RNG(0).uniform(-1, 1, 300)
    np.savetxt("u.txt", u)
    pd.DataFrame({"CH1": np.c_[u, u**2, np.roll(u, 1), np.roll(u, 2)].ravel()}).to_csv(
        "s.csv", index=False
    )
    cli("import", "s.csv", "--states", "CH1", "--input", "u.txt", "--fold", 4)
    cli("fit", "recording.zarr", "--task", "memory:max_delay=2")
    table = rcsub.predict("readout.zarr", "s.csv")
    np.testing.assert_allclose(table["prediction 2"], np.roll(u, 2), atol=1e-9)


def test_one_readout_is_fitted_on_many_trials(cli):
    day(steps=900).assign(run=np.arange(900) // 150).to_csv("day.csv", index=False)
    cli(*IMPORT, "--trials", "run")
    assert "fitted on 4 trials, and tested on 2 more" in cli("fit", "recording.zarr").err
    assert rcsub.predict("readout.zarr", "day.csv")["trial"].nunique() == 6
    day().to_csv("one.csv")
    assert cli("predict", "readout.zarr", "one.csv", "--trials", "none").code == 0


def test_labels_stay_text_and_one_example_is_enough(cli):
    names = ["007", "=1+1", "-1", "1e3", "<b>é, $x$"]
    kinds = np.repeat(np.tile(range(5), 9), 3)
    x = pd.DataFrame(np.eye(5)[kinds] + 0.05 * RNG(0).normal(size=(135, 5))).add_prefix("x")
    x.assign(kind=np.array(names)[kinds], run=np.arange(135) // 3).to_csv("day.csv", index=False)
    cli("import", "day.csv", "--states", "x*", "--classes", "kind", "--trials", "run")
    assert cli("fit", "recording.zarr", "--weights", "w.csv").out == "error rate on the test: 0\n"
    assert list(rcsub.predict("readout.zarr", "day.csv")["class"]) == names * 9
    cli("predict", "readout.zarr", "recording.zarr")
    written = pd.read_csv("prediction.csv", dtype=str)
    assert list(written["class"][:5]) == ["007", "'=1+1", "-1", "1e3", "<b>é, $x$"]
    assert "weight =1+1" in Path("w.csv").read_text(encoding="utf-8")
    x[6:7].to_csv("one.csv", index=False)
    assert list(rcsub.predict("readout.zarr", "one.csv", trials="none")["class"]) == ["-1"]
    cli("compare", "recording.zarr", "--jobs", 1)
    assert cli("report", "--assets", "paper").code == 0 and list(
        Path("paper").glob("*confusion.png")
    )


@pytest.mark.parametrize(
    "options", [{"rows": "3:", "fold": 4}, {"rows": "7::4"}, {"rows": "10:", "trials": "run"}]
)
def test_the_training_file_gives_what_its_recording_does(options, tmp_path):
    table = day(steps=600).assign(run=np.arange(600) // 300)
    table = table.loc[np.r_[0, 0, 0, np.repeat(range(599), 4)]] if "fold" in options else table
    table.assign(**{"V1 [V]": RNG(0).normal(size=len(table))}).drop(columns="t").to_csv(
        tmp_path / "a.csv", index=False
    )
    recording = rcsub.import_recording(
        tmp_path / "a.csv", input="u", states="V*", target="y", **options
    )
    readout = rcsub.evaluate(recording, "target", lags=1).readout
    own, read = (
        rcsub.predict(readout, each)["prediction"] for each in (recording, tmp_path / "a.csv")
    )
    np.testing.assert_allclose(read[-50:], own[-50:])
    assert len(read) - len(own) == (options["rows"] == "7::4")


def test_inputs_go_by_name_and_unit_and_a_number_is_never_an_index(tmp_path):
    a, b, x = RNG(0).normal(size=(3, 300))
    table = pd.DataFrame(
        {"t (s)": np.arange(300), "in1 (V)": a, "in2 (V)": b, "3": x, "y": a - 2 * b + x}
    )
    table.to_csv(file := tmp_path / "a.csv", index=False)
    recording = rcsub.import_recording(file, input="in*", states="3", target="y", time="t")
    readout = rcsub.evaluate(recording, "target", include_input=True).readout
    other = (
        table.iloc[:, ::-1].assign(**{"in1 (V)": 1000 * a}).rename(columns={"in1 (V)": "in1 (mV)"})
    )
    other.to_csv(file, index=False)
    for states in (file, table, recording.isel(channel=[1, 0])):
        np.testing.assert_allclose(
            rcsub.predict(readout, states)["prediction"], table["y"], atol=1e-9
        )
    for wrong, message in [
        (table.drop(columns="3"), "'3' must be there"),
        (table.assign(**{"t (s)": 10 * np.arange(300)}), "must be 1 s, as in training"),
    ]:
        wrong.to_csv(file, index=False)
        with pytest.raises(rcsub.UsageError, match=message):
            rcsub.predict(readout, file)
