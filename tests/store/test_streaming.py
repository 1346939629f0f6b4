import json
import shutil
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from rcsub._devices.response import Pass, respond
from toys import Toy

U = np.random.default_rng(0).uniform(-1, 1, (230, 2))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("rcsub._store.streaming.BLOCK_BYTES", 8 * 12 * 50)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=6), st.integers(1, 40), st.booleans())
def test_blocks_equal_the_whole_however_they_cut_the_trials(lengths, rows, rests):
    trial = np.repeat(np.arange(len(lengths)), lengths)
    drive = rcsub.Drive(U[: len(trial)], trial=trial, lead_in=5 * rests)
    device = Toy(noise=0.1).device(2)
    run, ends = Pass(device, drive, 3), range(rows, len(trial), rows)
    blocks = [run.until(end) for end in (*ends, len(trial))]
    assert {len(block) for block in blocks[:-1]} <= {rows}
    np.testing.assert_allclose(np.concatenate(blocks), respond(device, drive, 3), atol=1e-14)


@pytest.mark.parametrize("source", [{"inputs": U}, {"task": "channel:washout=9,train=99,test=99"}])
def test_streamed_states_equal_those_made_in_memory(source, tmp_path, small_blocks):
    out = tmp_path / "new" / "states.zarr"
    whole = rcsub.simulate(Toy(noise=0.1), seed=2, **source)
    streamed = rcsub.simulate(Toy(noise=0.1), seed=2, out=out, **source)
    archive = rcsub.pack(out, tmp_path / "states.zip")
    for opened in (streamed, xr.open_zarr(out), rcsub.open_states(out), rcsub.open_states(archive)):
        xr.testing.assert_allclose(*(xr.Dataset(s.data_vars) for s in (opened, whole)), atol=1e-14)
        assert opened.attrs | {"streamed": True} == whole.attrs | {"streamed": True}
    assert rcsub.verify(out).ok


def test_memory_does_not_hold_the_readings_while_they_are_made_verified_or_packed(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("rcsub._store.streaming.BLOCK_BYTES", 500_000)
    rcsub.simulate("esn:size=200", np.zeros(3), out=tmp_path / "warm-up")
    tracemalloc.start()
    states = rcsub.simulate("esn:size=200", np.resize(U, 12_000), out=tmp_path / "long")
    assert rcsub.verify(tmp_path / "long").ok
    rcsub.pack(tmp_path / "long", tmp_path / "long.zip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < states.nbytes / 3


def test_a_late_divergence_names_its_step_and_leaves_the_earlier_dataset(tmp_path, small_blocks):
    earlier = rcsub.simulate(Toy(), U, out=tmp_path / "s").load()
    with pytest.raises(rcsub.DivergenceError) as whole:
        rcsub.simulate(Toy(pole=100), U)
    with pytest.raises(rcsub.DivergenceError, match=r"at step 1\d\d") as streamed:
        rcsub.simulate(Toy(pole=100), U, out=tmp_path / "s")
    assert str(streamed.value) == str(whole.value)
    assert [entry.name for entry in tmp_path.iterdir()] == ["s"]
    xr.testing.assert_equal(rcsub.open_states(tmp_path / "s"), earlier)


def test_a_lost_block_is_an_error_when_it_is_read(tmp_path, small_blocks):
    states = rcsub.simulate(Toy(), U, out=tmp_path / "s")
    (tmp_path / "s/states/c/2/0").unlink()
    assert np.isfinite(states["states"][:100]).all()
    with pytest.raises(rcsub.StoreError, match="states/c/2/0 is missing"):
        states["states"].load()


def test_a_changed_name_among_the_checksums_is_damage_and_never_a_fill_value(tmp_path):
    rcsub.simulate(Toy(), U, out=tmp_path / "s")
    seal = tmp_path / "s/checksums/zarr.json"
    original = seal.read_text()
    for name in json.loads(original)["attributes"]:
        seal.write_text(original.replace(f'"{name}"', f'"{name[:-1]}{chr(ord(name[-1]) ^ 1)}"'))
        with pytest.raises(rcsub.StoreError, match="damaged"):
            rcsub.open_states(tmp_path / "s")


def test_a_dataset_that_was_replaced_is_not_called_damaged(tmp_path):
    first, _ = (rcsub.simulate(Toy(), U, seed=seed, out=tmp_path / "s") for seed in (0, 1))
    with pytest.raises(rcsub.StoreError, match="replaced after it was opened"):
        first.load()


def test_files_that_arrive_meanwhile_and_the_new_states_are_both_kept(tmp_path):
    class Intruded(Toy):
        def build(self, n_inputs, rng):
            (tmp_path / "s").mkdir()
            (tmp_path / "s/notes.txt").touch()
            return super().build(n_inputs, rng)

    with pytest.raises(rcsub.UsageError, match=r"the new states are in .*/s-"):
        rcsub.simulate(Intruded(), U, out=tmp_path / "s")
    assert (tmp_path / "s/notes.txt").exists()
    assert rcsub.open_states(*tmp_path.glob("s-*")).sizes["time"] == len(U)


def test_refusals_come_before_any_work(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    with pytest.raises(rcsub.UsageError, match="new or empty folder"):
        rcsub.simulate(Toy(pole=1e30), U, out=tmp_path / "mine")
    lazy = rcsub.simulate(Toy(), U, out=tmp_path / "s")
    monkeypatch.setattr("rcsub._base.resources.memory_limit", lambda: 20_000)
    with pytest.raises(rcsub.UsageError, match="pass `out`"):
        rcsub.simulate(Toy(), U)
    for load in (
        lambda: rcsub.open_states(tmp_path / "s"),
        lambda: rcsub.evaluate(lazy, "memory"),
        lambda: rcsub.fit(lazy, U),
    ):
        with pytest.raises(rcsub.UsageError, match=r"xarray\.open_zarr"):
            load()
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(rcsub.UsageError, match="1 kB of free disk space"):
        rcsub.simulate(Toy(pole=1e30), U, out=tmp_path / "s")
