import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub._store.batches import Entry, encode_batch
from toys import quick

FORMAT_1, FORMAT_2 = (Path(__file__).with_name(f"format-{n}.zip") for n in (1, 2))


def verify(path, **options):
    return rcsub.verify(path, show_progress=False, **options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("archives") / "study.zarr"
    esn = rcsub.substrate("esn", weights=np.eye(4, k=1) / 2)
    quick({"esn": esn}, seeds=1, tune=1, keep_states=True, out=path)
    return path


@pytest.fixture
def store(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study.zarr")


def files(store):
    return sorted(file for file in store.rglob("*") if file.is_file())


def test_a_flipped_bit_or_a_lost_file_anywhere_is_found_and_named(store):
    assert verify(store).ok
    rng = np.random.default_rng(0)
    for file in files(store):
        if file == store / "zarr.json":
            continue
        content, group = file.read_bytes(), file.relative_to(store).parts[:2]
        flipped = bytearray(content)
        flipped[rng.integers(len(content))] ^= 1 << rng.integers(8)
        for damage in (lambda f=file, b=flipped: f.write_bytes(b), file.unlink):
            damage()
            [faulty] = verify(store).faults
            assert faulty in (group[0], "/".join(group))
        file.write_bytes(content)


def test_every_bit_of_a_seal_is_guarded(store):
    [trial, *_] = rcsub.Store(store).names("trials")
    [seal] = store.glob("batches/trials-*/checksums/zarr.json")
    content = seal.read_bytes()
    for bit in range(0, 8 * len(content), 3):
        flipped = bytearray(content)
        flipped[bit // 8] ^= 1 << bit % 8
        seal.write_bytes(flipped)
        with pytest.raises(rcsub.StoreError):
            rcsub.Store(store).attributes(f"trials/{trial}")


def test_reading_damage_is_an_error(store, cli):
    result = rcsub.load(store)
    next(store.glob("states/*/states/c/0/0")).unlink()
    with pytest.raises(rcsub.StoreError, match="states/c/0/0 is missing"):
        result.states("esn", "narma2")
    [batch] = store.glob("batches/runs-*")
    (batch / "record/c.0").write_bytes(b"")
    shown = cli("show", store)
    assert shown.code == 1 and batch.name in shown.err
    shutil.rmtree(batch)
    checked = cli("verify", store)
    assert checked.code == 1 and f"runs/{result.study.rows[0].runs[0][0]} is missing" in checked.out
    shutil.rmtree(store / "states")
    refused = cli("pack", store, "all.zip")
    assert refused.code == 1 and "every run" in refused.err and not Path("all.zip").exists()


def test_a_batch_copied_over_another_is_noticed(store):
    [first] = store.glob("batches/runs-*")
    quick("esn:size=4", seeds=1, out=store)
    [second] = set(store.glob("batches/runs-*")) - {first}
    shutil.copytree(first, second, dirs_exist_ok=True)
    assert "files of another batch" in verify(store).faults[f"batches/{second.name}"]


def rewrite(store, **attributes):
    opened = rcsub.Store(store, write=True)
    changed = rcsub.load(store).study.rows[0].runs[0][0]
    runs = {run: opened.get(f"runs/{run}") for run in opened.names("runs")}
    runs[changed] = runs[changed].assign_attrs(attributes)
    opened.remove_batches(batch.name for batch in store.glob("batches/runs-*"))
    opened.add_batch(*encode_batch("runs", [Entry.of(*run) for run in runs.items()]))
    return f"runs/{changed}"


def test_a_schema_fault(store):
    group = rewrite(store, status="fine")
    assert "status must be" in verify(store).faults[group]


def test_rerun_reports_the_difference(store):
    assert list(verify(store, rerun=True).differences.values()) == [0] * 3
    group = rewrite(store, score=2 * rcsub.load(store).rows[0].median)
    found = verify(store, rerun=True)
    assert list(found.faults) == [group] and found.differences[group] == pytest.approx(0.5)


def test_commands_read_a_zip_in_place(store, cli):
    assert cli("pack", store, "all.zip").code == 0
    assert cli("pack", store, "all.zip").code == 2
    assert cli("show", "all.zip", "--json").json == cli("show", store, "--json").json
    assert cli("verify", "all.zip", "--rerun").code == cli("report", "all.zip").code == 0
    kept = f"all.zip/states/{rcsub.Store('all.zip').names('states')[0]}"
    assert cli("compare", kept, "-t", "narma5", "--jobs", 1, "--out", "new").code == 0
    assert cli("compare", kept, "-t", "narma5", "--out", "all.zip").code == 2

    packed = bytearray(Path("all.zip").read_bytes())
    name = packed.index(b"values/c.0")
    packed[name + 30] ^= 4
    Path("bad.zip").write_bytes(packed)
    assert "batches/runs" in cli("verify", "bad.zip").out
    Path("cut.zip").write_bytes(packed[:5000])
    assert "damaged" in cli("show", "cut.zip").err


def test_reading_writes_nothing(store, cli):
    shutil.rmtree(store / "summary")
    before = {file: file.stat().st_mtime_ns for file in (store, *store.rglob("*"))}
    for command in (["show"], ["report"], ["verify", "--rerun"], ["pack", store, "a.zip"]):
        assert cli(*command).code == 0
    assert {file: file.stat().st_mtime_ns for file in (store, *store.rglob("*"))} == before


def test_a_newer_format_is_refused(store, cli):
    root = json.loads((store / "zarr.json").read_text())
    root["attributes"]["rcsub_format"] = 3
    (store / "zarr.json").write_text(json.dumps(root))
    for command in (["show"], ["verify"], ["compare", "esn"]):
        refused = cli(*command)
        assert refused.code == 2 and "newer. Upgrade rcsub" in refused.err


def opened_whole(archive):
    """The archive is never made again: every later version must read it as it is."""
    expected = json.loads(archive.with_suffix(".json").read_text())
    assert verify(archive).ok
    result = rcsub.load(archive)
    for row, stored in zip(result.to_dict()["rows"], expected["rows"], strict=True):
        assert {key: row[key] for key in stored} == stored
    assert result.trials.sizes["trial"] == 4
    return result, expected


def test_format_1_opens_whole(cli):
    result, _ = opened_whole(FORMAT_1)
    states = result.states("esn", "narma2", seed=1)
    assert rcsub.evaluate(states, "narma2", split=(20, 100, 50), snr="ideal") == pytest.approx(
        result.scores.sel(contender="esn", task="narma2", seed=1).item()
    )
    assert rcsub.open_states(FORMAT_1 / "lab").attrs["licence"] == "CC0"
    assert rcsub.open_substrate(FORMAT_1 / "network").weights.shape == (3, 3)
    assert isinstance(result.store.get("summary"), xr.Dataset)
    assert cli("report", FORMAT_1).code == 0


def test_format_2_opens_whole(cli):
    result, expected = opened_whole(FORMAT_2)
    assert result.run("esn", "narma2", seed=1)["weights"].values.tolist() == expected["weights"]
    states = result.states("esn", "narma2", seed=1)
    assert rcsub.evaluate(states, "narma2", split=(20, 100, 50), snr="ideal") == pytest.approx(
        result.scores_under("ideal").sel(contender="esn", task="narma2", seed=1)[0].item()
    )
    assert cli("report", FORMAT_2).code == 0


def test_a_folder_of_format_1_takes_new_runs_and_keeps_its_own(tmp_path):
    shutil.unpack_archive(FORMAT_1, store := tmp_path / "old")
    old, before = rcsub.load(store), rcsub.Store(store).names("runs")
    assert quick("esn:size=4", seeds=1, out=store).computed == 3
    assert rcsub.load(store, old.id).to_dict() == old.to_dict() and verify(store).ok
    assert xr.open_zarr(store / "summary").sizes["run"] == len(before) + 3
    assert verify(rcsub.pack(store, tmp_path / "both.zip")).ok


def test_a_run_of_format_1_copied_over_another_is_noticed(tmp_path):
    shutil.unpack_archive(FORMAT_1, tmp_path)
    first, second = rcsub.load(tmp_path).study.rows[0].runs[0][:2]
    shutil.copytree(tmp_path / "runs" / first, tmp_path / "runs" / second, dirs_exist_ok=True)
    assert list(verify(tmp_path).faults) == [f"runs/{second}"]


def test_a_study_of_format_1_shows_its_scores_under_its_own_conditions():
    result = rcsub.load(FORMAT_1)
    run = result.run("esn", "narma2", seed=1).attrs
    for condition, key in (("judged", "score"), ("ideal", "score"), ("40db", "score_40db")):
        assert (
            result.scores_under(condition).sel(contender="esn", task="narma2", seed=1) == run[key]
        )
    assert "at 40 dB" in str(result) and "own noise" not in str(result)
    assert all(row["median_40db"] and row["floor"] is None for row in result.to_dict()["rows"][:1])
    assert max(verify(FORMAT_1, rerun=True).differences.values()) < 1e-6


def test_a_class_that_only_inherits_an_installed_name_is_not_rerun_as_that_one(tmp_path):
    class Doubled(type(rcsub.task("narma2"))):
        def targets(self, input):
            return input**2

    quick("esn:size=4", Doubled, seeds=1, out=tmp_path)
    found = verify(tmp_path, rerun=True)
    assert found.ok and not found.differences and ".Doubled must be installed" in str(found)
