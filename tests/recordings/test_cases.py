"""Made-up files in the layouts of real instruments and papers, each with its right result."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import rcsub

CASES = Path(__file__).parent / "cases"


@pytest.fixture
def case(cli):
    """Run commands beside the files of one case."""

    def run(name, command):
        shutil.copytree(CASES / name, ".", dirs_exist_ok=True)
        return cli(*shlex.split(command))

    return run


@pytest.fixture
def imported(case):
    def run(name, options):
        shutil.rmtree("recording.zarr", ignore_errors=True)
        printed = case(name, f"import {options}")
        assert printed.code == 0, printed.err
        return rcsub.open_states("recording.zarr")

    return run


def columns(found):
    return [(entry["name"], entry["unit"], *entry["shape"]) for entry in found.json["entries"]]


def trials(recording):
    return np.bincount(recording["trial"].values).tolist()


@pytest.mark.parametrize(
    ("name", "file", "rows", "expected"),
    [
        ("keysight-channel-row", "scope.csv", 40, {"x-axis": "s", "2": "V", "3": "V", "4": "V"}),
        ("rigol-units-row", "scope.csv", 40, {"X": "s", "CH1": "V", "CH2": "V"}),
        ("rigol-start-increment", "scope.csv", 40, {"X": "Sequence", "CH1": "V", "CH2": "V"}),
        ("labview-lvm", "no_x.lvm", 40, {"X_Value": "", "drive": "V", "out": "V"}),
        ("ltspice-step", "run.txt", 80, {"time": "", "V(in)": "V", "V(out)": "V"}),
        (
            "mumax-empty-unit",
            "table.txt",
            40,
            {"t (s)": "s", "mx ()": "", "my ()": "", "B_extx (T)": "T"},
        ),
        *(
            (
                "comsol-header",
                file,
                40,
                {"Time (ms)": "ms", "Drive (V)": "V", "Displacement (mm), Point 1": "mm"},
            )
            for file in ("probe.txt", "probe.csv")
        ),
        (
            "oommf-columns",
            "run.odt",
            40,
            {"Oxs_UZeeman::B": "mT", "Oxs_TimeDriver::mx": "", "Oxs_TimeDriver::my": ""}
            | {"Oxs_TimeDriver::Simulation time": "s"},
        ),
        (
            "vicon-header-as-data",
            "devices.csv",
            40,
            {"Frame": "", "Sub Frame": ""} | {f"Rig - Voltage/{i}": "V" for i in (1, 2, 3)},
        ),
        (
            "two-level-header",
            "track.csv",
            40,
            {"coords": ""}
            | {f"{p}/{c}": "" for p in ("base", "tip") for c in ("x", "y", "likelihood")},
        ),
    ],
)
def test_names_and_units(case, name, file, rows, expected):
    found = columns(case(name, f"inspect {file} --json"))
    assert found == [(*pair, rows) for pair in expected.items()]


@pytest.mark.parametrize(
    ("name", "options", "skipped", "columns", "step"),
    [
        ("keysight-channel-row", "scope.csv --time 0 --input 2 --states 3", 2, (1, 2), 1e-3),
        ("rigol-units-row", "scope.csv --time X --input CH1 --states CH2", 2, (1, 2), 1e-3),
        ("rigol-start-increment", "scope.csv --input CH1 --states CH2", 2, (1, 2), 1e-5),
        ("rigol-start-increment", "scope.csv --time X --input CH1 --states '*'", 2, (1, 2), 1e-5),
        ("labview-lvm", "no_x.lvm --input drive --states '*'", 18, (0, 1), 1e-3),
        (
            "mumax-empty-unit",
            "table.txt --time t --input B_extx --states mx,my",
            1,
            (3, 1, 2),
            1e-11,
        ),
        (
            "comsol-header",
            "probe.txt --time time --input drive --states displacement",
            4,
            (1, 2),
            1e-3,
        ),
        (
            "oommf-columns",
            "run.odt --time 'simulation time' --input B --states mx,my",
            5,
            (0, 1, 2),
            1e-12,
        ),
        ("vicon-header-as-data", "devices.csv --input 2 --states 3:5", 5, (2, 3, 4), 2e-3),
        (
            "vicon-header-as-data",
            "devices.csv --time Frame --input 2 --states '*'",
            5,
            (2, 3, 4),
            2e-3,
        ),
        ("two-level-header", "track.csv --input 1 --states 'tip*'", 3, (1, 4, 5, 6), 1),
        ("clock-with-ties", "scope.csv --time time --input drive --states '*'", 1, (1, 2), 2.5e-5),
        ("clock-with-ties", "scope.csv --input drive --states '*'", 1, (1, 2), 1),
    ],
)
def test_values(imported, name, options, skipped, columns, step):
    recording = imported(name, options)
    lines = Path(options.split()[0]).read_text().replace(",", " ").splitlines()[skipped:]
    found = np.c_[recording["input"], recording["states"]]
    np.testing.assert_array_equal(found, np.loadtxt(lines, usecols=columns))
    np.testing.assert_allclose(np.diff(recording["time"]), step, rtol=1e-3)


FILES = sorted(f"{file.parent.name}/{file.name}" for file in CASES.glob("*/*"))
GUESSED = {
    *("binary-formats/run.parquet", "clock-with-ties/scope.csv", "held-input/run.csv"),
    *("comsol-header/probe.csv", "comsol-header/probe.txt", "complex-states/field.npz"),
    *("labview-lvm/no_x.lvm", "ltspice-step/run.txt", "narma2-advises-narma2/run.csv"),
    *("mat-cell-trials/equal.mat", "mat-cell-trials/runs.mat"),
}


@pytest.mark.parametrize("file", [file for file in FILES if not file.endswith(".tdms")])
def test_a_suggested_command_runs_and_nothing_else_is_guessed(case, cli, file):
    Path("recording.zarr").mkdir()
    Path("recording.zarr/mine").touch()
    name, file_name = file.split("/")
    found = case(name, f"inspect {file_name} --json").json
    assert (found["command"] is None) == (file not in GUESSED) == bool(found["advice"])
    if found["command"]:
        assert cli(*shlex.split(found["command"])[1:]).code == 0


@pytest.mark.parametrize(
    ("name", "file", "advice"),
    [
        ("classes", "features.npz", "cannot be told"),
        ("spike-list", "spikes.csv", "--time time --states channel --bin"),
        ("tektronix-side-header", "F0000CH1.CSV", "--time 3 --states 4"),
        ("pulse-table", "table.csv", "a lookup table"),
        ("one-frame-gap", "markers.csv", "--fill 1"),
        ("drive-in-file-name", ".", "--input-from-name"),
        ("trial-axis", "trials.npz", "--trials axis:N"),
    ],
)
def test_advice(case, name, file, advice):
    assert advice in case(name, f"inspect {file} --json").json["advice"]


def test_parquet_and_a_damaged_tdms(case, imported):
    recording = imported("binary-formats", "run.parquet --input u --states a")
    np.testing.assert_array_equal(recording["states"], pd.read_parquet("run.parquet")[["a"]])
    refused = case("binary-formats", "inspect run.tdms")
    assert refused.code == 2 and "UTF-8" not in refused.err


def test_complex_readings_are_two_nodes(imported):
    recording = imported("complex-states", "field.npz --input u --states field")
    assert list(recording["node"].values) == ["field.real", "field.imag"]
    np.testing.assert_array_equal(
        recording["states"].values @ [[1], [1j]], np.load("field.npz")["field"]
    )


def test_an_array_within_a_record(case):
    assert ("df/table/values_block_0", "", 40, 3) in columns(
        case("hdf5-table", "inspect track.h5 --json")
    )


def test_tektronix(imported):
    np.save("u.npy", np.sin(np.arange(40)))
    recording = imported(
        "tektronix-side-header", "F0000CH1.CSV --time 3 --states '*' --input u.npy"
    )
    assert recording["states"].shape == (40, 1) and recording["units"].item() == "V"
    assert (recording["states"][0].item(), recording["time"][1]) == (0.1545, 0.001)


def test_the_drive_from_file_names(case, imported):
    options = "'scan_*' --each step --states X --labels Field"
    assert "--input-from-name" in case("drive-in-file-name", f"import {options} --input Field").err
    recording = imported("drive-in-file-name", options + " --input-from-name '_{}mA'")
    assert recording["input"].values.ravel().tolist() == [0.5, -1.25, 2.0, 0.75]
    assert (recording["input_units"].item(), recording.recipe["input_from_name"]) == ("mA", "_{}mA")


def test_units_that_differ_between_files(imported):
    roles = "'cap_*.csv' --input 'Channel A' --states 'Channel B'"
    steps = imported("units-differ-between-files", f"{roles} --each step")
    np.testing.assert_allclose(steps["states"][1], [0.2, 0.4, 0.6])
    joined = imported("units-differ-between-files", f"{roles} --each trial")
    np.testing.assert_allclose(joined["states"][3:6, 0], [0.2, 0.4, 0.6])
    assert set(steps["units"].values) == {"V"} and "converted mV to V" in joined.notes[0]


def test_stepped_runs_are_trials(imported):
    recording = imported("ltspice-step", "run.txt --time 0 --input 1 --states 2")
    assert trials(recording) == [40, 40]
    assert trials(imported("ltspice-step", "run.txt --input 1 --states 2")) == [40, 40]


def test_marker_rows_part_trials(imported):
    recording = imported("marker-rows", "speech.txt --input 0 --states '*'")
    table = np.loadtxt("speech.txt")
    np.testing.assert_array_equal(recording["states"], table[(table != 1).any(axis=1), 1:])
    assert (len(trials(recording)), recording.sizes["time"]) == (10, 101)
    kept = imported("marker-rows", "speech.txt --input 0 --states '*' --trials none")
    assert kept.sizes["time"] == 111


@pytest.mark.parametrize("each", ["--each trial", "--trials cells", ""])
def test_cells_of_runs(imported, each):
    roles = f"{each} --input 'runs/*/u' --states 'runs/*/x'"
    assert trials(imported("mat-cell-trials", f"equal.mat {roles}")) == [60, 60]
    recording = imported("mat-cell-trials", f"runs.mat {roles}")
    runs = scipy.io.loadmat("runs.mat", simplify_cells=True)["runs"]
    np.testing.assert_array_equal(recording["states"], np.vstack([run["x"] for run in runs]))
    assert trials(recording) == [60, 60, 70] and recording.sizes["channel"] == 1


def test_an_axis_of_trials(imported):
    roles = "--each trial --input 'data[:,:,0]' --states 'data[:,:,1:]'"
    recording = imported("trial-axis", f"trials.npz {roles}")
    found = np.c_[recording["input"], recording["states"]]
    np.testing.assert_array_equal(found, np.load("trials.npz")["data"].reshape(300, 3))
    assert trials(recording) == [50] * 6


def capacity(cli, *options):
    task = "--task", "memory:max_delay=1", "--jobs", 1, "--json"
    return cli("compare", "recording.zarr", *task, *options).json["rows"][0]["median"]


def test_uneven_stamps_are_not_folded(case, imported, cli):
    name, roles = "ltspice-uneven-fold", "--states 'V(out)' --input drive.txt --fold 4"
    for time in ("--time time", ""):
        refused = case(name, f"import run.txt {time} {roles}")
        assert "uneven" in refused.err and "--resample 0.00025" in refused.err
    even = imported(name, f"even.txt --time time {roles}")
    mended = imported(name, f"run.txt --time time {roles} --resample 0.00025 --input-offset 0")
    np.testing.assert_array_equal(mended["states"], even["states"][:89])
    assert capacity(cli, "--split", "15,44,30") == pytest.approx(1, abs=2e-3)


def test_a_held_input_points_to_fold(imported, cli):
    imported("held-input", "run.csv --input drive --states out")
    assert "--fold 5." in cli("compare", "recording.zarr", "-t", "memory").err
    imported("held-input", "run.csv --input drive --states out --fold 5")
    assert capacity(cli, "--split", "15,45,30") == pytest.approx(1, abs=5e-3)


def test_an_idle_input_channel_is_dropped(imported):
    recording = imported("idle-input-channel", "run.csv --input p1,p2 --states x,y")
    assert recording.notes == ["dropped 1 constant input channel: p2"]
    assert np.isfinite(rcsub.evaluate(recording, "forecast").value)


def test_an_input_that_outgrows_its_training_rows(imported):
    roles = "run.csv --input drive --states out"
    with pytest.raises(rcsub.UsageError, match=r"leaves the range of its training.*--input-range"):
        rcsub.evaluate(recording := imported("narma2-advises-narma2", roles), "narma2")
    whole = f"--input-range 0,{recording['input'].max().item()}"
    assert rcsub.evaluate(imported("narma2-advises-narma2", f"{roles} {whole}"), "narma2") > 0


def test_a_lost_frame_is_filled_on_request(imported):
    roles = "markers.csv --time t --input drive --states 'm*' --fill 1"
    held = imported("one-frame-gap", roles)
    np.testing.assert_array_equal(held["states"][17], held["states"][16])
    assert held.notes == ["filled 2 holes, in 2 gaps, with the last value before"]
    line = imported("one-frame-gap", f"{roles} --interpolate")
    np.testing.assert_allclose(line["states"][17], line["states"][[16, 18]].mean("time"))
    assert "a row may know of a later one" in line.notes[0]


def test_a_lookup_table_is_no_series(case):
    refused = case("pulse-table", "import table.csv --input pulse --states '*'")
    assert refused.code == 2 and "lookup table" in refused.err


def test_spikes_are_counted_by_electrode(imported):
    spikes = pd.read_csv(CASES / "spike-list/spikes.csv")
    bins = (100 * spikes["time"]).round().astype(int) // 10
    np.save("u.npy", np.sin(np.arange(bins.max() + 2)))
    recording = imported(
        "spike-list", "spikes.csv --time time --states channel --bin 0.1 --input u.npy"
    )
    counts = pd.crosstab(bins, spikes["channel"]).reindex(range(bins.max() + 2), fill_value=0)
    np.testing.assert_array_equal(recording["states"], counts)
    assert list(recording["node"].values) == ["e0", "e1", "e2", "e3"]
    assert "counted 60 spikes of 4 electrodes" in recording.notes[0]


def test_separated_classes_are_told_apart_without_an_input(imported):
    recording = imported("classes", "features.npz --states X --classes y")
    assert "input" not in recording
    assert rcsub.evaluate(recording, "classify") == rcsub.evaluate(recording, "target") == 0
