"""Runs in batches: few files, exact values, and nothing lost to a kill."""

import time

import numpy as np
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from kills import kill_and_resume
from rcsub._store import writer
from rcsub._store.batches import Entry, encode_batch
from rcsub._store.store import open_store
from toys import Toy, quick


def a_run(size, label="x"):
    values = np.random.default_rng(size).normal(size=(size, 2))
    variables = {"weights": (("node", "output"), values), "empty": ("none", np.empty(0))}
    return xr.Dataset(variables, {"part": np.array([label], object)}, {"size": size})


@given(st.lists(st.integers(0, 100_000), min_size=1, max_size=4), st.text(max_size=5))
def test_a_batch_gives_back_each_run_exactly(sizes, label):
    store, runs = open_store(None), [a_run(size, label) for size in sizes]
    name, files = encode_batch("runs", [Entry.of(str(i), run) for i, run in enumerate(runs)])
    store.add_batch(name, files)
    for index, run in enumerate(runs):
        xr.testing.assert_identical(store.get(f"runs/{index}"), run)
    plain = xr.open_zarr(store.path / "batches" / name)["values"].values
    np.testing.assert_array_equal(
        plain, np.concatenate([r["weights"].values.ravel() for r in runs])
    )


def test_the_number_of_files_does_not_grow_with_the_runs(tmp_path):
    for seeds in (2, 40):
        quick(Toy(size=3), seeds=seeds, out=tmp_path / str(seeds))
    assert len(list((tmp_path / "2").rglob("*"))) == len(list((tmp_path / "40").rglob("*")))


def test_slow_runs_are_stored_as_they_finish_and_merged_under_a_reader(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "FLUSH_S", 0.005)
    writing, reader = writer.Writer(rcsub.Store(tmp_path, write=True)), rcsub.Store(tmp_path)
    for size in range(40):
        writing.append({f"runs/{size}": a_run(size)})
        while str(size) not in reader.names("runs"):
            time.sleep(0.002)
        xr.testing.assert_identical(reader.get("runs/0"), a_run(0))
        assert len(reader.names("batches")) <= 17
    writing.close()
    assert len(reader.names("batches")) == 1 and reader.attributes("runs/39") == {"size": 39}


def test_kills_at_random_moments_lose_no_committed_run(tmp_path):
    assert kill_and_resume(tmp_path, kills=3) == 3
