import hashlib
import pickle
import shlex

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr

import rcsub
from rcsub._io.field import SIZE_LIMIT

RNG = np.random.default_rng(0)
U, X = RNG.uniform(size=40), RNG.normal(size=(40, 2, 3))
FLAT = X.reshape(40, 6)
TABLE = pd.DataFrame(np.c_[U, FLAT], columns=["u", *(f"x{i}" for i in range(6))])


def hdf5(path):
    with h5py.File(path, "w") as file:
        file["run/u"], file["run/x"], file["note"] = U, X, "text"


def matlab_73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in {"run/u": U[None], "run/x": X}.items():
            file[name] = array.T
            file[name].attrs["MATLAB_class"] = b"double"


def netcdf3(path):
    xr.Dataset({"u": ("time", U), "x": (("a", "b", "time"), np.moveaxis(X, 0, -1))}).to_netcdf(
        path, engine="scipy"
    )


def excel(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["me"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2)


@pytest.mark.parametrize(
    ("name", "write", "options"),
    [
        ("a.npy", lambda p: np.save(p, TABLE), {"input": 0, "states": "1:"}),
        ("a.npy", lambda p: np.save(p, TABLE.T), {"input": "0", "states": ":", "transpose": True}),
        ("a.npz", lambda p: np.savez(p, u=U, x=X), {}),
        ("a.mat", lambda p: scipy.io.savemat(p, {"run": {"u": U, "x": X}}), {"input": "run.u"}),
        ("a.mat", matlab_73, {"states": "run.x"}),
        ("a.h5", hdf5, {"input": "/run/u"}),
        ("a.nc", netcdf3, {}),
        ("a.xlsx", excel, {"states": "x*", "sheet": "data"}),
        ("a.xlsx", excel, {"states": "x*"}),
    ],
)
def test_formats(tmp_path, name, write, options):
    write(tmp_path / name)
    recording = rcsub.import_recording(tmp_path / name, **{"input": "u", "states": "x"} | options)
    np.testing.assert_allclose(np.c_[recording["input"], recording["states"]], TABLE, rtol=1e-15)


def test_netcdf4_packing_and_fill_values(tmp_path):
    with h5py.File(tmp_path / "a.nc", "w") as file:
        file["u"], file["x"], file["holed"] = [0.0, 1, 0], np.int16([1, 2, 4]), [1, -999, 2]
        file["x"].attrs.update(scale_factor=0.5, add_offset=10, units="mV")
        file["holed"].attrs["_FillValue"] = -999
    recording = rcsub.import_recording(tmp_path / "a.nc", input="u", states="x")
    assert recording["states"].values.ravel().tolist() == [10.5, 11, 12]
    assert recording["units"].item() == "mV"
    with pytest.raises(rcsub.UsageError, match=r"holed .* at row 1"):
        rcsub.import_recording(tmp_path / "a.nc", input="u", states="holed")


def test_arrays_and_data_frames():
    recording = rcsub.recording(TABLE.drop(columns="u"), TABLE["u"], rate=4)
    assert (
        list(recording["node"].values) == list(TABLE.columns[1:]) and recording["time"][1] == 0.25
    )
    for other in (rcsub.recording(X, U), rcsub.import_recording(TABLE, input="u", states="*")):
        np.testing.assert_array_equal(other["states"], recording["states"])
    with pytest.raises(rcsub.UsageError, match="must have 40 rows"):
        rcsub.recording(X, U[:-1])


@pytest.mark.parametrize(
    ("states", "exclude", "expected"),
    [
        ("*", (), ["a[V]", "aV", "b*", "b2"]),
        ("*[V]", (), ["a[V]"]),
        ("b*", (), ["b*"]),
        ("B?", "b*", ["b2"]),
        ("-1,1:3", "av", ["b2", "a[V]"]),
        (["b2", 1], (), ["b2", "a[V]"]),
    ],
)
def test_selectors(states, exclude, expected):
    table = pd.DataFrame(np.c_[U, FLAT[:, :4]], columns=["u[V]", "a[V]", "aV", "b*", "b2"])
    recording = rcsub.import_recording(table, input="u[V]", states=states, exclude=exclude)
    assert list(recording["node"].values) == expected


def test_parts_of_an_array():
    recording = rcsub.import_recording(
        {"u": U, "x": X}, input="u", states="x[:,:,1:]", exclude="x[1,2]"
    )
    assert list(recording["node"].values) == ["x[0,1]", "x[0,2]", "x[1,1]"]
    np.testing.assert_array_equal(recording["states"].sel(node="x[1,1]"), X[:, 1, 1])


def test_dead_channels_are_dropped_and_copies_flagged():
    table = TABLE.assign(gone=np.nan, stuck=3.0, echo=1 - 2 * U, row=np.arange(40))
    recording = rcsub.import_recording(table, input="u", states="*")
    assert recording.sizes["node"] == 8
    notes = " ".join(recording.attrs["notes"])
    for text in (
        "empty channel: gone",
        "constant channel: stuck",
        "echo: a copy of the input",
        "row: only",
    ):
        assert text in notes


def test_another_file_with_an_offset(tmp_path):
    TABLE.to_csv(tmp_path / "a.csv", index=False)
    np.savez(tmp_path / "b.npz", drive=np.arange(100.0) ** 2, other=U)
    outside = f"{tmp_path / 'b.npz'}::drive"
    with pytest.raises(rcsub.UsageError, match=r"40 rows, but it is 100 rows.*--input-offset"):
        rcsub.import_recording(tmp_path / "a.csv", input=outside, states="x*")
    recording = rcsub.import_recording(
        tmp_path / "a.csv", input=outside, input_offset=5, target="u", target_offset=-2, states="x*"
    )
    assert (recording["input"][0], recording["target"][0]) == (49, U[0])
    np.testing.assert_array_equal(recording["states"], FLAT[2:])
    assert set(recording.attrs["files"]) == {"a.csv", "b.npz"}


def test_another_file_keeps_in_step_with_rows_and_trials(tmp_path):
    np.save(tmp_path / "u.npy", U)
    TABLE.to_csv(tmp_path / "all.csv", index=False)
    options = {"input": tmp_path / "u.npy", "states": "x*"}
    cut = rcsub.import_recording(tmp_path / "all.csv", rows="10::2", **options)
    np.testing.assert_array_equal(np.c_[cut["input"], cut["states"]], TABLE[10::2])
    for name, rows in (("t1.csv", slice(25)), ("t2.csv", slice(25, None))):
        TABLE[rows].to_csv(tmp_path / name, index=False)
    trials = rcsub.import_recording(tmp_path / "t?.csv", each="trial", **options)
    np.testing.assert_array_equal(np.c_[trials["input"], trials["states"]], TABLE)
    np.save(tmp_path / "u.npy", np.r_[U, U])
    with pytest.raises(rcsub.UsageError, match="all trials together"):
        rcsub.import_recording(tmp_path / "t?.csv", each="trial", input_offset=0, **options)


def test_what_pandas_writes_for_an_array(tmp_path):
    pd.DataFrame(TABLE.values).to_csv(tmp_path / "a.csv")
    recording = rcsub.import_recording(tmp_path / "a.csv", input="0", states="2:")
    np.testing.assert_array_equal(np.c_[recording["input"], recording["states"]], TABLE)


def write_steps(folder, count=12):
    for step in range(count):
        frame = pd.DataFrame({"field": U[step], "f": np.arange(6) / 2, "s": FLAT[step]})
        frame.to_csv(folder / f"scan_{step + 1}_{99 - step}mT.txt", index=False)


def test_one_file_a_step(tmp_path):
    write_steps(tmp_path)
    options = {"each": "step", "input": "field", "states": "s", "labels": "f", "rows": "::2"}
    recording = rcsub.import_recording(tmp_path, **options)
    np.testing.assert_array_equal(recording["states"], FLAT[:12, ::2])
    np.testing.assert_array_equal(recording["input"][:, 0], U[:12])
    assert list(recording["node"].values) == ["s[0]", "s[1]", "s[2]"]

    copy = (tmp_path / "scan_7_93mT.txt").rename(tmp_path / "scan_5_95mT - Copy.txt")
    with pytest.raises(rcsub.UsageError, match="5 more than once"):
        rcsub.import_recording(tmp_path, **options)
    copy.unlink()
    with pytest.raises(rcsub.UsageError, match="7 missing"):
        rcsub.import_recording(tmp_path, **options)
    assert "7 missing" in rcsub.import_recording(tmp_path, allow_gaps=True, **options).notes[0]
    (tmp_path / "background.txt").write_text((tmp_path / "scan_1_99mT.txt").read_text())
    with pytest.raises(rcsub.UsageError, match=r"background\.txt"):
        rcsub.import_recording(tmp_path, **options)
    with pytest.raises(rcsub.UsageError, match="--each"):
        rcsub.import_recording(tmp_path / "scan_*", input="field", states="s")


def test_one_file_a_node(tmp_path):
    for node, number in enumerate([8, 9, 11]):
        pd.DataFrame({"u": U, "v": FLAT[:, node]}).to_csv(tmp_path / f"n{number}.csv", index=False)
    recording = rcsub.import_recording(tmp_path, each="node", input="u", states="v")
    np.testing.assert_array_equal(recording["states"], FLAT[:, :3])
    assert (
        list(recording["node"].values) == ["n8", "n9", "n11"] and "10 missing" in recording.notes[0]
    )
    for table, message in (({"u": U[1:], "v": U[1:]}, "39 rows"), ({"u": -U, "v": U}, "different")):
        pd.DataFrame(table).to_csv(tmp_path / "n10.csv", index=False)
        with pytest.raises(rcsub.UsageError, match=message):
            rcsub.import_recording(tmp_path, each="node", input="u", states="v")


def test_one_file_a_trial_whatever_the_order_of_its_columns(tmp_path):
    TABLE[:25].assign(t=np.arange(25)).to_csv(tmp_path / "2.csv", index=False)
    TABLE[25:].assign(t=np.arange(15)).iloc[:, ::-1].to_csv(tmp_path / "10.csv", index=False)
    recording = rcsub.import_recording(tmp_path, each="trial", input="u", states="*", time="t")
    np.testing.assert_array_equal(recording["states"], FLAT)
    assert recording["trial"].values.tolist() == [0] * 25 + [1] * 15
    np.testing.assert_array_equal(recording["time"], np.arange(40))


def test_a_trace_folds_into_virtual_nodes():
    trace = {"x": np.r_[9, 9, FLAT.repeat(2), 9], "u": np.r_[9, 9, U.repeat(12), 9]}
    options = {"input": "u", "states": "x", "fold": 12, "fold_nodes": 6}
    recording = rcsub.import_recording(trace, fold_offset=2, rate=1200, **options)
    np.testing.assert_array_equal(np.c_[recording["input"], recording["states"]], TABLE)
    assert recording["time"][1] == 0.01 and "last 1 samples" in recording.notes[0]
    with pytest.raises(rcsub.UsageError, match="--fold-offset"):
        rcsub.import_recording(trace, fold_offset=8, **options)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


def test_no_pickle_is_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([Trap()]))
    np.savez(tmp_path / "a.npz", x=np.array([Trap()]))
    for name in ("a.pkl", "b.npy"):
        (tmp_path / name).write_bytes(pickle.dumps(Trap()))
    for file in tmp_path.iterdir():
        with pytest.raises(rcsub.UsageError, match="pickle"):
            rcsub.import_recording(file, input=0, states=1)


def test_the_size_limit_holds_for_files_and_for_what_they_unpack_to(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(SIZE_LIMIT + 1)
    with h5py.File(tmp_path / "bomb.h5", "w") as file:
        file.create_dataset("u", (10**11,), "f8", chunks=True)
        file.create_dataset("x", (10**11,), "f8", chunks=True)
    for name in ("big.csv", "bomb.h5"):
        with pytest.raises(rcsub.UsageError, match="limit of 2 GB"):
            rcsub.import_recording(tmp_path / name, input="u", states="x")


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat", "a.h5", "a.xlsx"])
def test_a_broken_file_gets_a_message(tmp_path, name):
    (tmp_path / name).write_bytes(b"PK\x03\x04 not really")
    with pytest.raises(rcsub.UsageError, match=name):
        rcsub.import_recording(tmp_path / name, input=0, states=1)


def test_the_suggested_command_works_and_keeps_the_provenance(cli, tmp_path):
    file = tmp_path / "my $(run) 1.csv"
    TABLE.assign(**{"Time [ms]": np.arange(40), "dead": np.nan}).to_csv(file, index=False)
    shown = cli("inspect", file).out
    assert "empty" in shown
    imported = cli(*shlex.split(shown.splitlines()[-1])[1:], "--citation", "Us", "--licence", "CC0")
    assert imported.code == 0 and "dead" in imported.err
    recording = xr.open_zarr("recording.zarr")
    np.testing.assert_array_equal(recording["states"], FLAT)
    assert recording.attrs["files"] == {file.name: hashlib.sha256(file.read_bytes()).hexdigest()}
    assert (recording.recipe["input"], recording.citation, recording.licence) == ("u", "Us", "CC0")
    assert cli("verify", "recording.zarr").code == 0


@pytest.mark.parametrize("code", [9.9e37, -9.9e37, 9.91e37])
def test_an_instruments_overload_is_a_hole(code):
    table = TABLE.copy()
    table.loc[7, "x2"] = code
    with pytest.raises(rcsub.UsageError, match=r"x2 must .* code for overload, at row 7"):
        rcsub.import_recording(table, input="u", states="x*")


def test_lost_rows_are_flagged_and_jitter_is_not():
    time = np.arange(40) + U / 10
    assert rcsub.recording(FLAT, U, time=time).notes == []
    time[25:] += 5
    flagged = rcsub.recording(FLAT, U, time=time).notes
    assert flagged == ["the time jumps by 6 steps at row 25, so rows may be missing"]


def test_thinning_the_rows_slows_the_rate():
    thinned = rcsub.import_recording(TABLE, input="u", states="x*", rows="::4", rate=1000)
    np.testing.assert_allclose(thinned["time"], np.arange(0, 40, 4) / 1000)


def test_an_offset_needs_its_target():
    with pytest.raises(rcsub.UsageError, match="--target must be given with --target-offset"):
        rcsub.import_recording(TABLE, input="u", states="x*", target_offset=1)
