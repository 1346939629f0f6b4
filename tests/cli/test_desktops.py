"""What Windows and macOS do differently, imitated on any system."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import matplotlib
import numpy as np

import rcsub
from rcsub._base.paths import command_line
from rcsub._execute.pool import LocalPool
from rcsub._model.code import _tree_digest
from toys import Toy, environment, python, quick, toy_recording

LITTER = (".DS_Store", "desktop.ini", "@eaDir/SYNOINDEX_MEDIA_INFO", "._lab.csv")


def strew(root):
    for folder in [Path(root), *(path for path in Path(root).rglob("*") if path.is_dir())]:
        for file in (folder / name for name in LITTER):
            file.parent.mkdir(exist_ok=True)
            file.write_bytes(b"\0\1")


def test_wildcards_are_left_for_the_command(cli, monkeypatch):
    asked = {}
    monkeypatch.setattr("rcsub._cli.app", lambda *_, **given: sys.exit(asked.update(given)))
    cli("import")
    assert asked["windows_expand_args"] is False


def test_suggested_commands_are_quoted_for_the_system(cli, monkeypatch):
    table = np.random.default_rng(0).normal(size=(200, 3))
    np.savetxt("my lab.csv", table, delimiter=",", header="input,V1,V2", comments="")
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert 'rcsub import "my lab.csv"' in cli("inspect", "my lab.csv").out
    assert command_line([r"C:\lab\a.csv", "V*"]) == r'C:\lab\a.csv "V*"'


def test_a_drive_letter_is_no_substrate(cli):
    assert "must be a zarr folder or a zip archive" in cli("compare", r"Z:\r.zip").err


def test_a_pipe_of_few_characters():
    command = [sys.executable, "-m", "rcsub", "describe", "memory"]
    narrow = environment() | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run(command, env=narrow, capture_output=True)
    assert printed.returncode == 0 and rb"\u03a3" in printed.stdout


def test_a_worker_ends_with_a_parent_whose_id_it_keeps():
    script = """
import os, subprocess, sys, time
from rcsub._execute.worker import serve
parent = subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE)
os.getppid = lambda: parent.pid
serve(parent.pid)
parent.kill(), parent.wait(), time.sleep(60), print("outlived")
"""
    ended = python("-c", script)
    assert (ended.returncode, ended.stderr) == (1, "")


def test_line_ends_do_not_change_the_hash_of_code(tmp_path):
    def digest(content):
        (tmp_path / "a.py").write_bytes(content)
        return _tree_digest(tmp_path, [tmp_path / "a.py"])

    assert digest(b"a = 1\n") == digest(b"a = 1\r\n") != digest(b"a = 2\n")


def test_a_store_whose_line_ends_git_changed(tmp_path):
    shown = str(quick(Toy(size=3), out=tmp_path))
    for document in tmp_path.rglob("zarr.json"):
        document.write_bytes(document.read_bytes().replace(b"\n", b"\r\n"))
    assert rcsub.verify(tmp_path, show_progress=False).ok and str(rcsub.load(tmp_path)) == shown
    assert quick(Toy(size=3), out=tmp_path).computed == 0


def test_apples_blas_is_held_to_one_thread(cli, monkeypatch):
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    pool = LocalPool([], 1)
    try:
        pool.submit(0, os.getenv, "VECLIB_MAXIMUM_THREADS")
        while not (done := pool.wait()):
            pass
    finally:
        pool.close()
    cli("--version")
    assert done == [(0, "1")] and os.environ["VECLIB_MAXIMUM_THREADS"] == "1"


def test_litter_is_neither_data_nor_damage(cli):
    for folder in ("store", "saved", "lab"):
        Path(folder).mkdir()
        strew(folder)
    for _ in range(2):
        reused = quick(Toy(size=3), out="store").reused
        rcsub.save_states(toy_recording(), "saved")
        strew("store"), strew("saved")
    assert reused == 6 and cli("verify", "store").code == cli("verify", "saved").code == 0
    table = np.random.default_rng(0).normal(size=(200, 2))
    np.savetxt("lab/lab.csv", table, delimiter=",", header="u,x", comments="")
    assert rcsub.import_recording("lab", input="u", states="x").sizes["time"] == 200


def test_a_store_zipped_from_outside_its_folder(cli):
    quick(Toy(size=3), out="outer/study.zarr")
    Path("outer/__MACOSX/study.zarr").mkdir(parents=True)
    shutil.make_archive("finder", "zip", "outer")
    assert cli("show", "finder.zip").out == cli("show", "outer/study.zarr").out
    assert cli("verify", "finder.zip").code == 0


def test_the_zarr_that_warns_is_ruled_out():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    assert any(each.startswith("zarr>=3.1.1") for each in project["project"]["dependencies"])


def test_a_report_needs_no_tex(cli):
    quick(Toy(size=3), out="store")
    with matplotlib.rc_context({"text.usetex": True}):
        assert cli("report", "store", "--assets", "paper").code == 0
