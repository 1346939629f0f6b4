"""rcsub replaces only what it wrote itself and nobody has edited since."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub._store import staging
from toys import Toy, quick, toy_recording

REPORT = "report", "--assets", "paper"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return quick(Toy(size=3), out=tmp_path_factory.mktemp("lost") / "store").store.path


def contents(folder):
    return {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def test_a_report_replaces_only_its_own_untouched_files(store, cli):
    assert cli(*REPORT, store).code == cli(*REPORT, store).code == 0
    written = [file for file in contents(".") if not file.name.startswith(".")]
    by_type = {file.suffix: file for file in written}
    assert {".html", ".txt", ".csv", ".tex"} <= by_type.keys()
    for file in (by_type[suffix] for suffix in (".html", ".txt", ".csv", ".tex")):
        own = file.read_bytes()
        file.write_bytes(own + b"my remark")
        before, refused = contents("."), cli(*REPORT, store)
        assert refused.code == 2 and file.name in refused.err and contents(".") == before
        file.write_bytes(own)


def test_a_failed_write_leaves_the_earlier_report(store, cli, monkeypatch):
    assert cli(*REPORT, store).code == 0
    before, write = contents("."), Path.write_bytes

    def half(path, content):
        write(path, content[:9])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", half)
    assert cli(*REPORT, store).code == 1 and contents(".") == before


def test_a_second_study_takes_away_the_figures_of_the_first_and_no_others(store, cli):
    assert cli(*REPORT, store).code == 0
    (mine := next(Path().glob("*/*narma2*.png")).with_name("mine-narma2.png")).write_text("mine")
    quick(Toy(size=3), "narma5", out="other")
    assert cli(*REPORT, "other").code == 0
    assert list(Path().rglob("*narma2*")) == [mine]


def test_put_keeps_a_dataset_that_was_edited_or_annotated(tmp_path):
    store, dataset = rcsub.Store(tmp_path, write=True), xr.Dataset({"x": ("k", [1.0])})
    for group in ("noted", "edited"):
        store.put(group, dataset)
    (tmp_path / "noted/notes.txt").write_text("mine")
    (dataset + 1).to_zarr(tmp_path / "edited", mode="r+", consolidated=False)
    before = contents(tmp_path)
    for group in ("noted", "edited"):
        with pytest.raises(rcsub.UsageError, match="as rcsub wrote it"):
            store.put(group, dataset)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["a\\b", "a/b", ".a", "desktop.ini", ""])
def test_put_refuses_a_variable_that_it_would_lose(tmp_path, name):
    with pytest.raises(rcsub.UsageError, match="Rename it"):
        rcsub.Store(tmp_path, write=True).put("a", xr.Dataset({name: 1.0}))


@pytest.mark.parametrize("simulated", [False, True])
def test_saved_states_go_only_when_the_user_gives_them_up(tmp_path, simulated):
    whole = rcsub.simulate(Toy(), np.zeros(600)) if simulated else toy_recording(600)
    for _ in range(2):
        rcsub.save_states(whole, tmp_path / "a")
    with pytest.raises(rcsub.UsageError, match="new or empty folder"):
        rcsub.save_states(whole.head(time=50), tmp_path / "a")
    with pytest.raises(rcsub.UsageError, match="new or empty folder"):
        rcsub.simulate(Toy(), np.zeros(5), out=tmp_path / "a")
    assert rcsub.open_states(tmp_path / "a").sizes["time"] == 600
    rcsub.save_states(whole.head(time=50), tmp_path / "a", replace=True)
    assert rcsub.open_states(tmp_path / "a").sizes["time"] == 50


def test_an_import_replaces_no_other_reading_of_the_same_file(cli):
    table = np.random.default_rng(0).normal(size=(200, 3))
    np.savetxt("lab.csv", table, delimiter=",", header="u,a,b", comments="")
    command = ["import", "lab.csv", "--input", "u", "--out", "lab.zarr", "--states"]
    assert [cli(*command, states).code for states in "aab"] == [0, 0, 2]
    cleaned = rcsub.open_states("lab.zarr").isel(time=slice(10, None))
    rcsub.save_states(cleaned, "lab.zarr", replace=True)
    assert cli(*command, "a").code == 2 and rcsub.open_states("lab.zarr").sizes["time"] == 190


def test_of_two_saves_at_once_the_slower_is_refused(tmp_path, monkeypatch):
    def overtaken(parent):
        monkeypatch.undo()
        rcsub.save_states(toy_recording(100), tmp_path / "a")

    monkeypatch.setattr(staging, "sweep", overtaken)  # which follows the first look at the folder
    with pytest.raises(rcsub.UsageError, match="new or empty folder"):
        rcsub.save_states(toy_recording(200), tmp_path / "a")
    assert rcsub.open_states(tmp_path / "a").sizes["time"] == 100


def test_the_staging_folder_of_another_pid_namespace_is_not_swept(tmp_path, monkeypatch):
    monkeypatch.setattr("psutil.pid_exists", lambda _: False)
    with staging.staging(tmp_path) as live:
        with monkeypatch.context() as patch:
            patch.setattr(staging, "_NAMESPACE", Path(os.devnull))
            staging.sweep(tmp_path)
        assert live.exists()


def test_a_dataset_whose_staging_folder_was_swept_is_not_published(tmp_path):
    target = tmp_path / "a"
    with pytest.raises(rcsub.StoreError), staging.publishing(target, tmp_path) as folder:
        shutil.rmtree(folder.parent)
        (folder / "input").mkdir(parents=True)
    assert not target.exists()
