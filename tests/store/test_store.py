import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
import xarray as xr

import rcsub
from toys import Toy, environment, python, quick, toy_recording

COMPARE = "-m", "rcsub", "compare", "esn:size=20", "-t", "narma2", "--split", "20,200,100", "--json"


def test_put_and_get_are_exact(tmp_path):
    dataset = xr.Dataset(
        {"x": ("k", [np.nan, np.inf, 0.0]), "n": ("k", [2**60 + 1, 0, 0]), "on": True},
        coords={"k": ["a", "é", "a longer one"]},
        attrs={"nested": {"value": np.float32(0.5), "list": np.arange(2)}},
    )
    store = rcsub.Store(tmp_path, write=True)
    store.put("a/b", dataset.assign(x=dataset["x"] + 1))
    store.put("a/b", dataset)
    for found in (store.get("a/b"), xr.open_zarr(tmp_path / "a/b").load()):
        xr.testing.assert_equal(found.drop_vars("k"), dataset.drop_vars("k"))
        assert found["n"].values[0] == 2**60 + 1 and list(found["k"].values)[1] == "é"
        assert found.attrs == {"nested": {"value": 0.5, "list": [0, 1]}}


@pytest.mark.parametrize("group", ["../x", "/x", "runs/x", "a", "a/b/c", "", "a/checksums"])
def test_put_stays_in_its_place(tmp_path, group):
    store = rcsub.Store(tmp_path, write=True)
    store.put("a/b", xr.Dataset())
    with pytest.raises(rcsub.UsageError):
        store.put(group, xr.Dataset())


def test_attributes_are_strict_json(tmp_path):
    with pytest.raises(rcsub.UsageError, match="strict JSON"):
        rcsub.Store(tmp_path, write=True).put("a", xr.Dataset(attrs={"x": np.nan}))


def test_plain_xarray_opens_everything_without_rcsub_or_warnings(tmp_path):
    quick([Toy(size=4), Toy(pole=1e9)], keep_states=True, tune=1, out=tmp_path)
    script = f"""
import sys, pathlib, xarray
sys.modules["rcsub"] = None
root = pathlib.Path({str(tmp_path)!r})
for group in root.glob("*/*/checksums"):
    xarray.open_zarr(group.parent).load()
xarray.open_datatree(root, engine="zarr", consolidated=False)
summary = xarray.open_zarr(root / "summary")
print(summary.sizes["run"], int(summary["score"].isnull().sum()))
"""
    opened = python("-W", "error", "-c", script)
    assert (opened.stdout, opened.stderr) == ("8 2\n", "")


def test_a_foreign_folder_is_never_touched(tmp_path):
    (tmp_path / "thesis.tex").write_text("years")
    xr.Dataset({"x": 1}).to_zarr(tmp_path / "theirs.zarr", consolidated=False)
    before = sorted(tmp_path.rglob("*"))
    for out in (tmp_path, tmp_path / "theirs.zarr", tmp_path / "thesis.tex"):
        with pytest.raises(rcsub.UsageError):
            quick(Toy(), out=out)
        with pytest.raises(rcsub.UsageError, match="new or empty folder"):
            rcsub.save_states(toy_recording(), out)
    assert sorted(tmp_path.rglob("*")) == before


def test_states_that_a_user_edited_with_xarray_still_open(tmp_path):
    rcsub.save_states(toy_recording(), tmp_path / "a")
    xr.open_zarr(tmp_path / "a").isel(node=[0, 1]).load().drop_encoding().to_zarr(
        tmp_path / "b", consolidated=False
    )
    assert rcsub.open_states(tmp_path / "b").sizes["node"] == 2


@pytest.mark.parametrize(
    "spec", ["photonic:nonlinearity=sine", "photonic:preset=paquot2012", "weights"]
)
def test_a_saved_substrate_is_the_same_contender(tmp_path, spec):
    weights = np.random.default_rng(0).normal(size=(6, 6)) / 4
    substrate = (
        rcsub.substrate("esn", weights=weights) if spec == "weights" else rcsub.substrate(spec)
    )
    rcsub.save_substrate(substrate, tmp_path / "saved.zarr")
    again = rcsub.open_substrate(tmp_path / "saved.zarr")
    assert again == substrate and again.given.keys() == substrate.given.keys()
    assert (
        quick(tmp_path / "saved.zarr", seeds=1).rows[0].median
        == quick(substrate, seeds=1).rows[0].median
    )


def test_a_full_disk_leaves_the_store_whole(tmp_path, monkeypatch):
    assert quick(Toy(size=4), seeds=2, out=tmp_path).computed == 6
    write, room = Path.write_bytes, iter(range(7))

    def write_until_full(path, content):
        if next(room, None) is None:
            write(path, content[:3])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch, pytest.raises(rcsub.StoreError, match="No space left"):
        patch.setattr(Path, "write_bytes", write_until_full)
        quick(Toy(size=4), seeds=4, out=tmp_path)
    assert rcsub.verify(tmp_path, show_progress=False).ok and not list(tmp_path.glob(".*"))
    assert quick(Toy(size=4), seeds=4, out=tmp_path).reused == 6


def start(folder, *arguments):
    command = [sys.executable, *COMPARE, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell's background job ignores Ctrl-C, and its children inherit that. A handler is not
    # inherited, so under one the command starts as it would in a terminal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(
            command, cwd=folder, env=environment(), start_new_session=True, **pipes
        )
    finally:
        signal.signal(signal.SIGINT, before)


def count_runs(store):
    return len(rcsub.Store(store).names("runs")) if (store / "batches").exists() else 0


@pytest.mark.parametrize("how", ["kill -9", "Ctrl-C"])
def test_an_interrupted_study_holds_whole_runs_and_continues(tmp_path, cli, how):
    with start(tmp_path, "--seeds", 2000, "--jobs", 2) as process:
        while count_runs(tmp_path / "study.zarr") < 4:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        workers = psutil.Process(process.pid).children()
        process.kill() if how == "kill -9" else os.killpg(process.pid, signal.SIGINT)
        _, err = process.communicate(timeout=60)
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    if how == "Ctrl-C":
        assert process.returncode == 130 and "continues" in err and "Traceback" not in err
    assert cli("verify").code == 0
    assert "finish it" in cli("show").err
    resumed = cli(*COMPARE[2:], "--seeds", 6, "--jobs", 1).json
    assert resumed["reused"] >= 4 and resumed["computed"] + resumed["reused"] == 18
    assert not list(tmp_path.glob("study.zarr/.*"))


def test_two_processes_write_one_store(tmp_path):
    with (
        start(tmp_path, "--seeds", 15, "--jobs", 1) as a,
        start(tmp_path, "--seeds", 20, "--jobs", 1) as b,
    ):
        first, second = (json.loads(process.communicate(timeout=200)[0]) for process in (a, b))
    assert first["rows"][0]["scores"] == second["rows"][0]["scores"][:15]
    assert rcsub.verify(tmp_path / "study.zarr", show_progress=False).ok
    assert xr.open_zarr(tmp_path / "study.zarr/summary").sizes["run"] == 60
