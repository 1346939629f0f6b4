"""Clocks, trials within a file, and the repairs that are made on request."""

import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rcsub

RNG = np.random.default_rng(0)
U, X = RNG.uniform(size=(4, 30)), RNG.normal(size=(4, 30, 3))
TABLE = pd.DataFrame({"u": U.ravel(), "x": X[..., 0].ravel()})


@pytest.fixture
def load(tmp_path):
    def run(table, **options):
        text = table if isinstance(table, str) else table.to_csv(index=False)
        (tmp_path / "a.csv").write_text(text, "utf-8")
        return rcsub.import_recording(tmp_path / "a.csv", **{"input": "u", "states": "*"} | options)

    return run


def lengths(recording):
    return np.bincount(recording["trial"].values).tolist()


@pytest.mark.parametrize(
    ("name", "seconds"),
    {
        **dict.fromkeys(["Time/µs", "t (μs)", "time_us", "Time [microseconds]"], 1e-6),
        **dict.fromkeys(["t [msec]", "Time in ms", "timeMs", "TIME (MS)", "ms"], 1e-3),
        **dict.fromkeys(["time", "Time (Seconds)", "t/s", "time_stamp", "run/time"], 1),
        **dict.fromkeys(["time.ms", "Time-ms", "millis", "timems", "Tms", "time_ms_rel"], 1e-3),
        **dict.fromkeys(["Time (ms) - Plot 0", "Time..ms.", "ElapsedMilliseconds"], 1e-3),
        **dict.fromkeys(["micros", "TimeUS", "Time[µs]_1"], 1e-6),
        **dict.fromkeys(["items", "status time", "TimeStamps", "ms/time"], 1),
        **{"t (fs)": 1e-15, "time, min": 60, "t [hrs]": 3600},
    }.items(),
)
def test_units_of_time(load, name, seconds):
    recording = load(TABLE.assign(**{name: np.arange(120)}), time=name)
    np.testing.assert_allclose(recording["time"], seconds * np.arange(120))


@pytest.mark.parametrize(
    "name", ["Time/ｵs", "t (ticks)", "Time/jiffies", "time_au", "t [10^-3 s]", "t (V)", "time_10ms"]
)
def test_a_unit_that_is_not_understood_is_never_seconds(load, name):
    with pytest.raises(rcsub.UsageError, match="unit of time"):
        load(TABLE.assign(**{name: np.arange(120)}), time=name)


@pytest.mark.parametrize(("per_second", "step"), [(10**3, 2), (10**6, 3), (10**9, 7)])
def test_counts_since_1970(load, per_second, step):
    table = TABLE.assign(t=1_709_460_000 * per_second + step * np.arange(120))
    for recording in (
        load(table, time="t"),
        rcsub.recording(table["x"], table["u"], time=table["t"]),
    ):
        np.testing.assert_allclose(recording["time"], step * np.arange(120) / per_second)
        assert "since 1970" in recording.notes[0]


@pytest.mark.parametrize(
    "form",
    [
        "%H:%M:%S.%f",
        "%I:%M:%S.%f %p",
        "%d.%m.%Y %H:%M:%S.%f",
        "%m/%d/%Y %H:%M:%S.%f",
        "%Y/%m/%d %H:%M:%S.%f",
    ],
)
def test_dates_and_times_of_day(load, form):
    stamps = pd.date_range("2024-03-13 23:59:30", periods=120, freq="500ms").strftime(form)
    np.testing.assert_allclose(load(TABLE.assign(t=stamps), time="t")["time"], np.arange(120) / 2)


def test_durations_and_other_marks_before_the_fraction(load):
    stamps = pd.date_range("2024-03-13 23:59:30", periods=120, freq="500ms")
    for written in (
        stamps - stamps[0].normalize(),  # "0 days 23:59:30"
        stamps.strftime("%m/%d/%Y %H:%M:%S:%f").str[:-3],
        stamps.strftime("%d.%m.%Y %H:%M:%S,%f"),
    ):
        recording = load(TABLE.assign(t=written), time="t")
        np.testing.assert_allclose(recording["time"], np.arange(120) / 2)


def test_a_date_that_could_be_two_is_refused(load):
    stamps = pd.date_range("2024-03-03 23:59:30", periods=120, freq="s").strftime(
        "%d/%m/%Y %H:%M:%S"
    )
    with pytest.raises(rcsub.UsageError, match="t must hold numbers"):
        load(TABLE.assign(t=stamps), time="t")


@pytest.mark.parametrize("form", ["{:.2E}", "{:.4f}", "{:.6f}"])
def test_rounded_stamps_fold_but_a_lost_sample_does_not(load, form):
    stamps = [form.format(t) for t in 0.02 + np.arange(480) / 30_000]
    trace = pd.DataFrame({"t": stamps, "u": U.ravel().repeat(4), "x": RNG.normal(size=480)})
    np.testing.assert_allclose(
        np.diff(load(trace, time="t", fold=4)["time"]), 4 / 30_000, rtol=0.01
    )
    with pytest.raises(rcsub.UsageError, match="uneven"):
        load(trace.drop(range(200, 201 if form == "{:.6f}" else 208)), time="t", fold=4)


def test_short_and_long_steps_are_flagged():
    time = np.arange(120.0)
    assert (
        "jumps by 2 steps at row 50"
        in rcsub.recording(X.reshape(120, 3), U.ravel(), time=time + (time >= 50)).notes[0]
    )
    time[50:] -= 0.9
    assert "uneven" in rcsub.recording(X.reshape(120, 3), U.ravel(), time=time).notes[0]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ({"u": U, "x": X}, {"each": "trial"}),
        ({"u": U.T, "x": X.transpose(1, 2, 0)}, {"trials": "axis:2"}),
        ({"u": U.T, "x": X.transpose(1, 0, 2)}, {"trials": "axis:1"}),
        ({"u": U, "x": X.transpose(0, 2, 1)}, {"trials": "axis:0", "transpose": True}),
        ({"u": dict(enumerate(U)), "x": dict(enumerate(X))}, {"input": "u/*", "states": "x/*"}),
        (
            {f"{key}_run{i + 9}": v[i] for key, v in {"u": U, "x": X}.items() for i in range(4)},
            {"input": "u_run*", "states": "x_run*", "trials": "cells"},
        ),
        (
            {"u": U.ravel(), "x": X.reshape(120, 3), "k": np.repeat([7, 3, 7, 1], 30)},
            {"trials": "k", "states": "*"},
        ),
        (
            {
                "u": U.T.ravel(),
                "x": X.transpose(1, 0, 2).reshape(120, 3),
                "k": np.tile(list("abcd"), 30),
            },
            {"trials": "k"},
        ),
        (
            {"u": U.ravel(), "x": X.reshape(120, 3), "t": np.tile(np.arange(30), 4)},
            {"trials": "clock", "time": "t"},
        ),
    ],
)
def test_trials_in_one_file(data, options):
    recording = rcsub.import_recording(data, **{"input": "u", "states": "x"} | options)
    np.testing.assert_array_equal(recording["states"], X.reshape(120, 3))
    np.testing.assert_array_equal(recording["input"][:, 0], U.ravel())
    assert lengths(recording) == [30] * 4 and "found 4 trials" in recording.notes[0]


def test_a_drive_for_all_trials_for_each_or_in_another_file(tmp_path):
    np.save(tmp_path / "u.npy", U)
    np.savetxt(tmp_path / "u.txt", U)
    drives = {"one": np.tile(U[0], 4), "level": U[:, 0].repeat(30)}
    for drive, expected in (drives | dict.fromkeys(tmp_path.iterdir(), U.ravel())).items():
        data = {"x": X, "one": U[0], "level": U[:, 0]}
        recording = rcsub.import_recording(data, input=drive, states="x", trials="axis:0")
        np.testing.assert_array_equal(recording["input"][:, 0], expected)


def test_each_trial_is_never_ignored(load, tmp_path):
    with pytest.raises(rcsub.UsageError, match="place of the trials"):
        load(TABLE, each="trial")
    with pytest.raises(rcsub.UsageError, match="place of the trials"):
        rcsub.import_recording({"u": U[:, 0], "x": X}, input="u", states="x", each="trial")
    alone = rcsub.import_recording(tmp_path / "*.csv", input="u", states="x", each="trial")
    assert alone.sizes["time"] == 120


@pytest.mark.parametrize("between", ["u,x\n", "Trial 2\n", "Trial,\n", "-----\n"])
def test_a_separator_without_a_clock_is_ambiguous(load, between):
    text = TABLE[:50].to_csv(index=False) + between + TABLE[50:].to_csv(index=False, header=False)
    with pytest.raises(rcsub.UsageError, match=r"line 52.*--trials separators"):
        load(text)
    assert lengths(load(text, trials="separators")) == [50, 70]
    np.testing.assert_array_equal(load(text, trials="none")["states"], TABLE[["x"]])


def test_blank_rows_part_trials_on_request_or_with_the_clock(load):
    parts = [TABLE[:50].assign(t=range(50)), TABLE[50:].assign(t=range(70))]
    text = "\n".join(part.to_csv(index=False, header=not i) for i, part in enumerate(parts))
    assert lengths(load(text)) == [50, 70]
    assert "trial" not in load(text.replace(",t\n", ",y\n")).coords
    assert lengths(load(text.replace(",t\n", ",y\n"), each="trial")) == [50, 70]


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_rows_are_no_markers(load, seed):
    rng = np.random.default_rng(seed)
    u = rng.integers(0, [2, 3, 10, 60][seed % 4], 60) / 2
    for x in (u**2, np.maximum(0, rng.normal(size=60)) * u, rng.poisson(0.7, 60)):
        assert load(pd.DataFrame({"u": u, "x": x, "y": 2 * x})).sizes["time"] == 60


@given(st.integers(0, 1000), st.integers(20, 100))
def test_no_repair_lets_a_later_row_into_an_earlier_one(seed, cut):
    rng = np.random.default_rng(seed)
    table = TABLE.assign(t=np.cumsum(rng.uniform(0.2, 2, 120)))
    table.loc[rng.choice(range(1, 120, 3), 15), "x"] = np.nan
    later = table.assign(**{key: table[key] + (table.index >= cut) for key in "ux"})
    options = {"input": "u", "states": "x", "time": "t", "fill": 1, "resample": 0.7}
    one, other = (
        rcsub.import_recording(t, **options).sel(time=slice(table["t"][cut] - 1e-3))
        for t in (table, later)
    )
    for role in ("states", "input"):
        np.testing.assert_array_equal(one[role], other[role])


def test_resampling_along_lines_says_that_it_looks_ahead():
    time = np.cumsum(RNG.uniform(0.2, 2, 120))
    table = TABLE.assign(t=time, x=3 * time)
    options = {"input": "u", "states": "x", "time": "t", "resample": 0.5, "start": 2}
    recording = rcsub.import_recording(table, interpolate=True, **options)
    np.testing.assert_allclose(
        recording["states"][:, 0], 6 + 1.5 * np.arange(recording.sizes["time"])
    )
    assert np.isin(recording["input"], U).all() and recording.recipe["resample"] == 0.5
    assert "resampled 120 rows" in recording.notes[0] and "later one" in recording.notes[0]


@pytest.mark.parametrize(("holes", "row"), [([0], 0), ([5, 20, 21, 22], 20)])
def test_long_and_leading_gaps_stay_holes(load, holes, row):
    with pytest.raises(rcsub.UsageError, match=f"at row {row} .*--fill 2"):
        load(TABLE.assign(x=TABLE["x"].drop(holes)), fill=2)


def test_units_in_names_are_converted_or_refused(tmp_path):
    for name, scale, file in (
        ("x (V)", 1, "1.csv"),
        ("x (mV)", 1000, "2.csv"),
        ("x (A)", 1, "a.csv"),
    ):
        pd.DataFrame({"u": U[0], name: scale * X[0, :, 0]}).to_csv(tmp_path / file, index=False)
    options = {"input": "u", "states": "x", "each": "trial"}
    recording = rcsub.import_recording([tmp_path / "1.csv", tmp_path / "2.csv"], **options)
    np.testing.assert_allclose(recording["states"][:, 0], np.tile(X[0, :, 0], 2))
    with pytest.raises(rcsub.UsageError, match=r"must be V as in .*but it is A"):
        rcsub.import_recording(tmp_path, **options)
    nodes = rcsub.import_recording(tmp_path, **options | {"each": "node"})
    np.testing.assert_allclose(nodes["states"], np.tile(X[0, :, :1], 3))
    assert nodes["units"].values.tolist() == ["V", "V", "A"]


def test_dated_steps_keep_their_distance(tmp_path):
    for step in range(3):
        rows = "".join(f"2024-03-03 10:0{step}:0{i},{step},{X[0, step, i]}\n" for i in range(3))
        (tmp_path / f"{step}.csv").write_text("t,u,x\n" + rows)
    recording = rcsub.import_recording(tmp_path, input="u", states="x", time="t", each="step")
    assert recording["time"].values.tolist() == [0, 60, 120]


def test_files_are_never_ordered_by_their_drive(tmp_path):
    for level in (1, 2, 3):
        np.savetxt(tmp_path / f"scan_{level}mA.txt", X[0, level])
    with pytest.raises(rcsub.UsageError, match="order of the steps"):
        rcsub.import_recording(tmp_path, input_from_name="_{}mA", states=0, each="step")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resample": 1}, "--time must be given with --resample"),
        ({"interpolate": True}, "--resample or --fill must"),
        ({"fill": 1, "each": "step"}, "--fill cannot go with --each step"),
        ({"input": None}, "The input must be given"),
        ({"time": "t", "resample": 1e-12}, "limit of 2 GB"),
        ({"time": "t", "resample": 0}, "above 0"),
        ({"time": "t", "bin": 1, "states": "x"}, "in another file"),
        ({"trials": "x"}, "different in every row"),
    ],
)
def test_refusals(load, options, message):
    with pytest.raises(rcsub.UsageError, match=message):
        load(TABLE.assign(t=range(120)), **options)


def suggested(cli, file):
    """The recording that the command of `inspect` makes."""
    command = cli("inspect", file, "--json").json["command"]
    assert cli(*shlex.split(command)[1:]).code == 0
    return rcsub.open_states("recording.zarr")


@pytest.mark.parametrize("name", ["trial_{k}/{role}", "Run {k}/{role}", "{role}/{k}"])
def test_numbered_runs_are_trials_and_not_one_wide_reservoir(cli, name):
    roles = {"u": U, "x": X, "t": np.tile(np.arange(30) / 4, (4, 1))}
    data = {name.format(k=k + 8, role=r): v[k] for r, v in roles.items() for k in range(4)}
    np.savez("a.npz", **data)
    plain = {"input": name.format(k="*", role="u"), "states": name.format(k="*", role="x")}
    for recording in (rcsub.import_recording("a.npz", **plain), suggested(cli, "a.npz")):
        np.testing.assert_array_equal(recording["states"], X.reshape(120, 3))
        assert lengths(recording) == [30] * 4
    assert recording["time"][1] == 0.25


def test_a_swept_parameter_names_the_trials(cli):
    swept = {"V0": np.repeat([1, 2, 3, 4], 30), "gain": np.repeat([5, 3, 5, 3], 30)}
    TABLE.assign(**swept, time=np.tile(range(30), 4)).to_csv("a.csv", index=False)
    recording = suggested(cli, "a.csv")
    assert (lengths(recording), recording["node"].item()) == ([30] * 4, "x")


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        ({"u": U[0], "x": X[0].T}, "Add --transpose"),
        ({"u": U, "x": X[..., 0]}, "--trials axis:N"),
        ({"chip1/u": U[0], "chip1/x": X[0], "chip2/u": U[1], "chip2/x": X[1]}, "--trials cells"),
        ({"t": np.arange(30), "a": U[0], "b": U[1], "unit": np.full(30, "V")}, "No name says"),
    ],
)
def test_inspect_does_not_guess_where_the_shape_is_in_doubt(cli, data, advice):
    np.savez("a.npz", **data)
    assert advice in cli("inspect", "a.npz", "--json").json["advice"]


def test_a_hole_at_the_start_is_not_sent_to_fill(load):
    with pytest.raises(rcsub.UsageError, match=r"at row 0 .*later row with --rows"):
        load(TABLE.assign(x=TABLE["x"].drop(0)))


def test_frame_numbers_tell_of_lost_frames(load):
    frames = np.arange(120) + 5 * (np.arange(120) > 30)
    text = "Frame rate,100\n" + TABLE.assign(Frame=frames + 1).to_csv(index=False)
    recording = load(text, time="Frame")
    np.testing.assert_allclose(recording["time"], frames / 100)
    assert "jumps by 6 steps at row 31" in recording.notes[-1]


@pytest.mark.parametrize(
    "head", ["# time unit: ms\ntime,u,x", "Time Units,msec\nt,u,x", "Time,u,x\nms,lux,ppm"]
)
def test_a_unit_of_time_elsewhere_in_the_header(load, head):
    recording = load(f"{head}\n{TABLE.to_csv(header=False)}", time=0)
    np.testing.assert_allclose(recording["time"], np.arange(120) / 1000)


def test_minutes_and_seconds_run_on_across_the_hour(load):
    stamps = pd.date_range("2024-03-13 10:59:30", periods=120, freq="500ms").strftime("%M:%S.%f")
    np.testing.assert_allclose(load(TABLE.assign(t=stamps), time="t")["time"], np.arange(120) / 2)


def test_an_input_at_another_rate_is_not_paired_row_by_row(cli):
    u = np.random.default_rng(0).normal(size=50)
    pd.DataFrame({"t (ms)": np.arange(50), "x": u**2}).to_csv("x.csv", index=False)
    for step in (1, 2):
        pd.DataFrame({"t (s)": step * np.arange(50) / 1000, "u": u}).to_csv(
            f"{step}.csv", index=False
        )
    assert rcsub.import_recording("x.csv", states="x", input="1.csv::u").sizes["time"] == 50
    with pytest.raises(rcsub.UsageError, match="that of the states, 1 ms, but it is 2 ms"):
        rcsub.import_recording("x.csv", states="x", input="2.csv::u")


@pytest.mark.parametrize(
    ("head", "stamps", "step", "note"),
    [
        ("Sample Rate,1000000\ntime (s)", np.arange(50) / 1000, 1e-3, "as its header does"),
        ("Frame rate,100\nFrame", np.r_[:20, 25:55], 1e-2, "rows may be missing"),
    ],
)
def test_the_files_own_clock_is_heeded_beside_its_header(head, stamps, step, note, tmp_path):
    rows = np.c_[stamps, np.random.default_rng(0).normal(size=(50, 2))]
    np.savetxt(tmp_path / "a.csv", rows, "%.6g", ",", header=f"{head},u,x", comments="")
    recording = rcsub.import_recording(tmp_path / "a.csv", input="u", states="*")
    assert recording["time"][1] == pytest.approx(step) and note in " ".join(recording.notes)


def test_a_pattern_passes_over_scalars_trial_numbers_and_a_clock_that_starts_again():
    u, rows = np.random.default_rng(0).normal(size=60), np.arange(60)
    arrays = {"fs": 100.0, "trial": rows // 20, "t": rows % 20, "u": u, "x": u**2}
    assert list(rcsub.import_recording(arrays, input="u", states="*")["node"].values) == ["x"]
