import numpy as np
import pytest

import rcsub
from rcsub._study.study_file import read_study

STUDY = """
title = "Größe"
seeds = 2
features = [5, 10]
split = [50, 300, 150]
out = "out.zarr"
tasks = ["forecast:path=series.txt", { name = "channel", grid = { snr = [12, 28] } }]

[[contenders]]
name = "esn"
leak = 0.9
grid = { spectral_radius = [0.5, 0.9] }

[[contenders]]
name = "esn:topology=ring"
label = "ring"
"""


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "paper"
    folder.mkdir()
    np.savetxt(folder / "series.txt", np.sin(np.arange(600) / 3) ** 3)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    return folder / "study.toml"


def test_grids_with_a_dry_run_that_foretells_them(study, cli):
    dry = cli("run", study, "--dry-run", "--json").json
    assert not (study.parent / "out.zarr").exists()
    ran = cli("run", study, "--jobs", 1, "--json").json
    assert dry["runs"] == ran["computed"] == 2 * 2 * 3 * 5
    assert {row["contender"] for row in ran["rows"]} == {
        "esn:leak=0.9,spectral_radius=0.5",
        "esn:leak=0.9,spectral_radius=0.9",
        "ring",
        "polynomial",
        "linear",
    }
    on_disk = sum(file.stat().st_size for file in study.parent.glob("out.zarr/batches/*/*/c.*"))
    assert on_disk < dry["disk_bytes"] < 3 * on_disk
    assert "60 stored already" in cli("run", study, "--dry-run").out
    assert cli("report", study.parent / "out.zarr", "--assets", "a").code == 0
    assert rcsub.load(study.parent / "out.zarr").study.title == "Größe"
    drawn = " ".join(file.name for file in study.parent.parent.glob("a/*.pdf"))
    assert "against-width" in drawn and "against-spectral_radius" in drawn


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "no setting 'seed'. Did you mean 'seeds'"),
        ("seeds = 2", 'seeds = "two"', "seeds must be a valid integer"),
        ("[5, 10]", "[5, -1]", r"features\[1\] must be greater"),
        ("leak = 0.9", "leek = 0.9", r"contenders\[0\]: .* Did you mean 'leak'"),
        ("[0.5, 0.9]", "[0.5, -1]", r"contenders\[0\]: esn: spectral_radius must be"),
        ("[0.5, 0.9]", "0.5", r"contenders\[0\].grid.spectral_radius must be a valid list"),
        ('name = "esn"\n', "", r"contenders\[0\].name must be given"),
        ('"channel"', '"chanel"', r"tasks\[1\]: There is no task"),
        ('label = "ring"', "tune = 3", r"contenders\[1\]: The setting tune must stand at the top"),
        ("seeds = 2", "seeds 2", "must be TOML.*line 3"),
    ],
)
def test_each_error_names_its_key(study, old, new, message):
    study.write_text(STUDY.replace(old, new), encoding="utf-8")
    with pytest.raises(rcsub.UsageError, match=message):
        rcsub.run_study(study)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('name = "esn:leak=0.3"\ngrid = { leak = [0.5] }', "leak must be set or be in the grid"),
        ('name = "esn:leak=0.3"\nleak = 0.5', "leak must be given once"),
        ('name = "esn"\nsnr = 20', "The setting snr must stand at the top"),
    ],
)
def test_a_key_in_the_wrong_place(tmp_path, entry, message):
    (tmp_path / "s.toml").write_text(f"[[contenders]]\n{entry}")
    with pytest.raises(rcsub.UsageError, match=message):
        rcsub.estimate_study(tmp_path / "s.toml")


def test_a_task_keeps_a_parameter_that_is_named_like_a_setting(tmp_path):
    (tmp_path / "s.toml").write_text('[[tasks]]\nname = "channel"\nsnr = 20')
    assert read_study(tmp_path / "s.toml").tasks["channel:snr=20"].snr == 20
