"""Binary formats, written by their own libraries."""

import datetime
import pickle
from pathlib import Path

import h5py
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse
import xarray as xr

import rcsub
from rcsub._io.binary.extra import extra
from rcsub._io.reader import Reader
from toys import toy_recording

matio, netCDF4 = extra("matio"), extra("netCDF4")

RNG = np.random.default_rng(0)
U, X = RNG.uniform(size=40), RNG.normal(size=(40, 4))


def fields(path, **options):
    return {field.name: field for field in Reader(**options).read(path).fields}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_netcdf_is_decoded_as_its_own_library_does(tmp_path, version):
    packed = {
        "unsigned": ("i2", [1, -2, -30000, 4], {"_Unsigned": "true", "scale_factor": 0.5}),
        "unwritten": ("f4", [1, 2], {}),
        "unwritten_whole": ("i2", [1, 2, 3], {"add_offset": 10.0}),
        "ranged": ("f8", [1, -5, 7, 2], {"valid_range": [0, 5]}),
        "capped": ("i2", [1, 900, 3, 4], {"valid_max": np.int16(100), "scale_factor": 0.1}),
        "missing": ("f8", [1, -999, 3, 4], {"missing_value": -999.0}),
    }
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=version) as file:
        file.createDimension("time", 4)
        for name, (kind, values, attributes) in packed.items():
            variable = file.createVariable(name, kind, "time")
            variable[: len(values)] = values
            variable.setncatts(attributes)
    ours = fields(tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc") as file:
        for name in packed:
            theirs = file[name][:].astype(float).filled(np.nan)
            np.testing.assert_allclose(ours[name].values[:, 0], theirs, err_msg=name)
    assert ours["unsigned"].values[1] == 32767 and np.isnan(ours["unwritten"].values[2])


def test_hdf5_fill_values_are_holes_but_zero_is_a_reading(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["u"] = U
        for name, fill in (("x", -1), ("zeros", 0)):
            file.create_dataset(name, (40,), "f8", fillvalue=fill)[:30] = X[:30, 0]
    with pytest.raises(rcsub.UsageError, match="at row 30"):
        rcsub.import_recording(tmp_path / "a.h5", input="u", states="x")
    notes = rcsub.import_recording(tmp_path / "a.h5", input="u", states="zeros").notes
    assert "the last 10 rows are 0" in notes[0]


def test_hdf5_links_members_and_user_blocks(tmp_path):
    (tmp_path / "lab").mkdir()
    for name in ("lab/beside.h5", "private.h5"):
        with h5py.File(tmp_path / name, "w") as file:
            file["x"] = X
    records = np.zeros(40, [("u", "f8"), ("probe", [("x", "f8", (2, 2))])])
    records["u"], records["probe"]["x"] = U, X.reshape(40, 2, 2)
    with h5py.File(tmp_path / "lab/run.dat", "w", userblock_size=2048) as file:
        file["raw/table"], file["raw/x"], file.attrs["sample_rate"] = records, X, 50
        file["hard"], file["soft"], file["raw/up"] = (
            file["raw/x"],
            h5py.SoftLink("/raw/x"),
            file["/"],
        )
        file["near"], file["far"] = (
            h5py.ExternalLink(f, "x") for f in ("beside.h5", "../private.h5")
        )
        file["broken"] = h5py.SoftLink("/nothing")
    for states in ("hard", "soft", "near", "raw/x", "probe/x"):
        recording = rcsub.import_recording(tmp_path / "lab/run.dat", input="u", states=states)
        np.testing.assert_array_equal(recording["states"], X)
    assert recording["time"][1] == 0.02 and set(recording.files) == {"run.dat", "beside.h5"}
    assert "far" not in fields(tmp_path / "lab/run.dat") and "left out far" in recording.notes[1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["table", "fixed"])
def test_deeplabcut_keeps_its_names_without_being_unpickled(tmp_path, monkeypatch, form):
    columns = pd.MultiIndex.from_product([["net"], ["base", "tip"], ["x", "y"]])
    pd.DataFrame(X, columns=columns).to_hdf(tmp_path / "a.h5", key="df_with_missing", format=form)
    for name in ("loads", "load", "Unpickler"):
        monkeypatch.delattr(pickle, name)
    recording = rcsub.import_recording(tmp_path / "a.h5", input="base/x", states="base*,tip*")
    assert list(recording["node"].values) == ["base/y", "tip/x", "tip/y"]
    np.testing.assert_array_equal(np.c_[recording["input"], recording["states"]], X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("form", ["table", "fixed"])
def test_a_stored_frame_has_its_columns_and_its_index(cli, form):
    frame = pd.DataFrame({"time": np.arange(40) / 4, "u": U, "x (mV)": X[:, 0]})
    frame["since"] = pd.to_timedelta(frame["time"], unit="s")
    frame.to_hdf("plain.h5", key="df", format=form)
    assert "--time time --input u --states '*' --out" in cli("inspect", "plain.h5").out
    frame.index = pd.Index(250.0 * np.arange(40), name="t (ms)")
    frame.to_hdf("a.h5", key="df", format=form)
    for time in ("time", "since", "t"):
        recording = rcsub.import_recording("a.h5", input="u", states="*", time=time)
        np.testing.assert_array_equal(recording["states"], X[:, :1])
        np.testing.assert_allclose(recording["time"], frame["time"])
    assert recording["units"].item() == "mV"
    frame["u"].to_hdf("a.h5", key="drive", format=form)
    assert {"df/u", "drive/u", "drive/t (ms)"} < fields(Path("a.h5")).keys()


@pytest.mark.parametrize("key", ["dt_unit", "Time_Units"])
def test_hdf5_units_and_the_order_of_names(tmp_path, key):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["x10"], file["x9"] = U, U
        file["table"] = np.rec.fromarrays([U, U], names=["a (V)", "b (mV)"])
        file["x9"].attrs["Units"], file.attrs["dt"], file.attrs[key] = "ms", 5, "ms"
    found = fields(tmp_path / "a.h5")
    assert [field.unit for field in found.values()] == ["V", "mV", "ms", ""]
    assert found["x10"].interval == 5e-3


@pytest.mark.filterwarnings("ignore:numpy.ndarray size")
@pytest.mark.parametrize("engine", ["scipy", "netcdf4"])
@pytest.mark.parametrize("time", ["t", "time"])
def test_netcdf_puts_trials_and_then_time_first(tmp_path, engine, time):
    u, x = U.reshape(2, 20), X.reshape(2, 20, 4)
    data = {"u": (("trial", time), u), "x": (("trial", "node", time), x.transpose(0, 2, 1))}
    xr.Dataset(data, attrs={"sample_rate": 50}).to_netcdf(tmp_path / "a.nc", engine=engine)
    recording = rcsub.import_recording(tmp_path / "a.nc", input="u", states="x", trials="axis:0")
    np.testing.assert_array_equal(np.c_[recording["input"], recording["states"]], np.c_[U, X])
    assert (recording["time"][1], recording["trial"].max()) == (0.02, 1)


def cell(*items):
    array = np.empty((1, len(items)), object)
    for i, item in enumerate(items):
        array[0, i] = item
    return array


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("version", ["v7", "v7.3"])
def test_matlab(tmp_path, version):
    runs = np.empty((1, 2), [("u", object), ("x", object)])
    runs["u"], runs["x"] = cell(U[:25, None], U[25:, None]), cell(X[:25], X[25:])
    stamps = np.datetime64("2024-03-03T10:00", "ms") + np.arange(40) * np.timedelta64(250, "ms")
    variables = {
        "runs": runs,
        "cells": cell(X[:25], X[25:]),
        "sparse": scipy.sparse.csc_array(X * (X > 0)),
        "field": X[:, :2] + 1j * X[:, 2:],
        "when": stamps[:, None],
        "table": pd.DataFrame({"drive": U, "out": X[:, 0]}),
    }
    matio.save_to_mat(file := tmp_path / "a.mat", variables, version=version)
    for states, expected in {
        "sparse": X * (X > 0),
        "field": X[:, [0, 2, 1, 3]],
        "field[:,1]": X[:, [1, 3]],
        "table.out": X[:, :1],
    }.items():
        recording = rcsub.import_recording(file, input="drive", states=states, time="when")
        np.testing.assert_array_equal(recording["states"], expected)
        np.testing.assert_allclose(recording["time"], np.arange(40) / 4)
    for states in ("runs/*/x", "cells/*"):
        recording = rcsub.import_recording(file, input="runs/*/u", states=states, each="trial")
        np.testing.assert_array_equal(np.c_[recording["input"], recording["states"]], np.c_[U, X])


@pytest.mark.filterwarnings("ignore")
def test_a_matlab_object_that_cannot_be_read_is_no_series(tmp_path, monkeypatch):
    variables = {"u": U[:, None], "table": pd.DataFrame({"out": U})}
    matio.save_to_mat(tmp_path / "a.mat", variables, version="v7")
    monkeypatch.delattr(matio, "load_from_mat")
    assert sorted(f.kind for f in fields(tmp_path / "a.mat").values()) == [
        "a MATLAB object",
        "number",
    ]


def test_tdms(tmp_path):
    stated = {"unit_string": "Volts", "wf_increment": 2e-3}
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        for rows in (slice(25), slice(25, None)):
            pairs = ("drive", U[rows]), ("out", X[rows, 0].copy())
            writer.write_segment([nptdms.ChannelObject("Run", *pair, stated) for pair in pairs])
    recording = rcsub.import_recording(tmp_path / "a.tdms", input="drive", states="*")
    np.testing.assert_array_equal(np.c_[recording["input"], recording["states"]], np.c_[U, X[:, 0]])
    assert (recording["time"][1], recording["units"].item()) == (2e-3, "V")


def test_parquet_with_an_index_and_lists(tmp_path):
    index = pd.date_range("2024-03-03", periods=40, freq="2ms", tz="Asia/Tokyo", name="stamp")
    pd.DataFrame({"u": U, "x": list(X)}, index).to_parquet(tmp_path / "a.parquet")
    recording = rcsub.import_recording(tmp_path / "a.parquet", time="stamp", input="u", states="x")
    np.testing.assert_array_equal(recording["states"], X)
    assert recording["time"][1] == 2e-3


def workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize(
    "stamps",
    [
        [datetime.time(23, 59, 59), datetime.time(0, 0, 0, 500_000), datetime.time(0, 0, 2)],
        [datetime.timedelta(days=1, seconds=s) for s in (-1, 0.5, 2)],
        [datetime.datetime(2024, 3, 3) + datetime.timedelta(seconds=s) for s in (-1, 0.5, 2)],
    ],
)
def test_excels_times(tmp_path, stamps):
    workbook(tmp_path / "a.xlsx", [["t", "u", "x"], *zip(stamps, U, X[:, 0], strict=False)])
    recording = rcsub.import_recording(tmp_path / "a.xlsx", time="t", input="u", states="x")
    np.testing.assert_allclose(recording["time"], [0, 1.5, 3], atol=1e-3)


def test_a_far_cell_in_a_workbook(tmp_path):
    book = workbook(file := tmp_path / "a.xlsx", [["u", "x"], *zip(U, X[:, 0], strict=True)])
    book.active["XFD1048576"].fill = openpyxl.styles.PatternFill("solid", "FFFF00")
    book.save(file)
    assert [field.shape for field in fields(file).values()] == [(40,), (40,)]
    book.active["XFD1048576"] = 1
    book.save(file)
    with pytest.raises(rcsub.UsageError, match="limit of 2 GB"):
        fields(file)


def test_many_large_arrays_are_listed_but_not_loaded(cli):
    with h5py.File("a.h5", "w") as file:
        for number in range(40):
            file.create_dataset(f"x{number}", (2 * 10**8,), "f8", chunks=True)
        file.create_dataset("wide", (2, 10**8), "f8", chunks=True)
    assert len(cli("inspect", "a.h5", "--json").json["entries"]) == 41
    assert "limit of 2 GB" in cli("import", "a.h5", "--input", "x0", "--states", "x*").err
    assert "count of channels" in cli("import", "a.h5", "--input", "x0", "--states", "wide").err


def test_a_sparse_matrix_as_weights(tmp_path):
    ring = scipy.sparse.csr_matrix(0.9 * np.eye(20, k=-1))
    scipy.sparse.save_npz(tmp_path / "ring.npz", ring)
    dense = rcsub.substrate("esn", size=20, weights=ring.toarray())
    for weights in (ring, scipy.sparse.coo_array(ring), tmp_path / "ring.npz"):
        assert rcsub.substrate("esn", size=20, weights=weights).record() == dense.record()


@pytest.mark.filterwarnings("ignore:numpy.ndarray size")
@pytest.mark.parametrize("engine", ["scipy", "h5netcdf", "netcdf4"])
def test_a_state_dataset_goes_through_netcdf(cli, engine):
    made = [
        rcsub.simulate("esn:size=12", task="narma2", out=out) for out in (None, "streamed.zarr")
    ]
    for states in (*made, toy_recording(), toy_recording().isel(time=slice(600))):
        states.to_netcdf("states.nc", engine=engine)
        opened = rcsub.open_states("states.nc")
        xr.testing.assert_identical(opened, states)
        assert rcsub.evaluate("states.nc", "narma2") == rcsub.evaluate(states, "narma2")
        rcsub.save_states(opened, "again.zarr", replace=True)
    assert cli("compare", "states.nc", "-t", "narma2", "--jobs", 1).code == 0
    assert "--input input --states states" in cli("inspect", "states.nc").out
