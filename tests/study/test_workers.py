"""Local workers and a real dask cluster on loopback: the same scores, and deaths contained."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import xarray as xr
from distributed import Client, Event

import rcsub
from toys import PLUGIN, Killer, Toy, environment, install, quick

pytestmark = pytest.mark.xdist_group("cluster")


@contextmanager
def dask_process(module, *arguments, site=()):
    command = [sys.executable, "-m", f"distributed.cli.{module}", "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *map(str, arguments)]
    process = subprocess.Popen(command, env=environment(*site), stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers. Their folder `site` is empty at first."""
    folder = tmp_path_factory.mktemp("cluster")
    file, site = folder / "scheduler.json", folder / "site"
    site.mkdir()
    with ExitStack() as stack:
        stack.enter_context(dask_process("dask_scheduler", "--port", 0, "--scheduler-file", file))
        options = "--scheduler-file", file, "--nworkers", 2, "--nthreads", 1, "--memory-limit", 0
        stack.enter_context(
            dask_process("dask_worker", *options, "--local-directory", folder, site=[site])
        )
        client = stack.enter_context(
            Client(scheduler_file=str(file), timeout=120, set_as_default=False)
        )
        client.wait_for_workers(2, timeout=120)
        yield client, json.loads(file.read_text())["address"], site


def test_every_executor_gives_the_same_scores(cluster):
    client, address, _ = cluster
    study = {
        "contenders": ["esn:size=60", Toy(noise=0.01)],
        "tasks": ["narma10", "memory"],
        "tune": 2,
    }
    here = quick(**study)
    for executor in ({"jobs": 2}, {"jobs": None, "scheduler": address}):
        there = quick(**study, **executor)
        xr.testing.assert_allclose(here.scores, there.scores, rtol=1e-9, atol=0)
        assert there.computed == here.computed
    assert quick(Toy(size=3), jobs=None, scheduler=client).computed == 6
    assert client.status == "running"


@pytest.mark.parametrize("where", ["local", "dask"])
@pytest.mark.parametrize("lives", [1, 2])
def test_a_death_costs_one_run_which_is_retried_once(request, tmp_path, where, lives):
    executor = {"jobs": 2}
    if where == "dask":
        client, address, _ = request.getfixturevalue("cluster")
        client.wait_for_workers(2, timeout=120)
        executor = {"jobs": None, "scheduler": address}
    (log := tmp_path / "deaths").write_text("")
    killer = Killer(size=4, log=str(log), lives=lives)
    result = quick(killer, seeds=3, out=tmp_path / "s", **executor)
    assert len(log.read_text()) == lives
    assert (result.rows[0].failed, result.computed) == (lives - 1, 10 - lives)
    assert ("died" in str(result)) == (lives == 2)
    assert quick(killer, seeds=3, out=tmp_path / "s").computed == lives - 1


def test_a_worker_without_the_plugin_or_with_another_is_named(cluster, site, tmp_path):
    client, address, their_site = cluster
    client.wait_for_workers(2, timeout=120)
    install(site, "rare", PLUGIN.format(name="mine", gain=0.5))
    for fault in ("lacks the plugin rare", "has another version of the plugin rare"):
        with pytest.raises(rcsub.UsageError, match=rf"worker tcp://127\.0\.0\.1:\d+ .* {fault}"):
            quick("mine", jobs=None, scheduler=address, out=tmp_path / "s")
        install(their_site, "rare", PLUGIN.format(name="mine", gain=0.6))
    assert not (tmp_path / "s").exists()


def test_a_named_file_reaches_workers_that_cannot_see_it(cluster, tmp_path, monkeypatch):
    client, address, _ = cluster
    client.wait_for_workers(2, timeout=120)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "far_away.py").write_text(PLUGIN.format(name="mine", gain=0.5))
    spec = f"delayed:inner={tmp_path / 'far_away.py'}:Mine,inner.size=4"
    xr.testing.assert_allclose(quick(spec, jobs=None, scheduler=address).scores, quick(spec).scores)


def test_a_thread_that_an_earlier_study_left_busy_is_not_waited_for(cluster):
    client = cluster[0]
    release, began = Event("release", client), Event("began", client)
    address = next(iter(client.nthreads()))
    hung = client.submit(lambda a, b: (a.set(), b.wait()), began, release, workers=[address])
    try:
        began.wait(60)
        hung.cancel()
        result = quick(Toy(), seeds=4, jobs=None, scheduler=client)
    finally:
        release.set()
    xr.testing.assert_identical(result.scores, quick(Toy(), seeds=4).scores)


class Stalling(Toy):
    """Seed 1 waits until the file `go` appears."""

    go: Path = rcsub.param(..., "The file to wait for.", identity=False)

    def build(self, n_inputs, rng):
        stalls = rng.bit_generator.state == rcsub.stream(1, "device", 0).bit_generator.state
        while stalls and not self.go.exists():
            time.sleep(0.05)
        return super().build(n_inputs, rng)


def test_a_run_that_takes_far_longer_than_its_peers_is_named(tmp_path, monkeypatch):
    said = []

    def release(news, **_):
        said.append(news)
        if "seed 1" in news:
            (tmp_path / "go").touch()

    monkeypatch.setattr("rcsub._execute.executor.PATIENCE_S", 0)
    monkeypatch.setattr("rcsub._execute.executor._PATIENCE_FACTOR", 1.2)
    monkeypatch.setattr("rcsub._execute.executor.print", release, raising=False)
    assert not quick(Stalling(go=tmp_path / "go"), seeds=3, jobs=2).rows[0].failed
    assert any("seed 1" in news and "far longer" in news for news in said)
