"""Files from strangers run no code, leak no other file and fill no memory."""

import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numcodecs
import pytest

import rcsub
from rcsub._store.groups import SEAL, encode, seal
from toys import Toy, quick, toy_recording

PICKLE = {"id": "pickle", "protocol": 5}


@pytest.fixture
def never_unpickles(monkeypatch):
    def fail(*_, **__):
        pytest.fail("the pickle codec was made")

    monkeypatch.setattr(numcodecs.Pickle, "__init__", fail)


@pytest.mark.parametrize("place", [{"filters": [PICKLE]}, {"compressor": PICKLE}])
def test_a_zarr_2_recording_with_a_pickle_codec(tmp_path, cli, never_unpickles, place):
    toy_recording().drop_attrs().to_zarr(tmp_path / "lab.zarr", zarr_format=2, consolidated=False)
    assert rcsub.open_states(tmp_path / "lab.zarr").sizes["node"] == 12
    document = tmp_path / "lab.zarr/node/.zarray"
    document.write_text(json.dumps(json.loads(document.read_text()) | place))
    with pytest.raises(rcsub.UsageError, match="pickle, which could run code"):
        rcsub.open_states(tmp_path / "lab.zarr")
    for command in ("compare", "inspect", "verify", "diagnose"):
        assert cli(command, "lab.zarr").code == 2


def test_a_sealed_dataset_with_a_pickle_codec(tmp_path, never_unpickles):
    files = encode(toy_recording())
    del files[SEAL]
    files = {n: c.replace(b'"zstd"', b'"numcodecs.pickle"') for n, c in files.items()}
    with zipfile.ZipFile(tmp_path / "lab.zip", "w") as archive:
        for name, content in seal(files).items():
            archive.writestr(name, content)
    with pytest.raises(rcsub.UsageError, match="could run code"):
        rcsub.open_states(tmp_path / "lab.zip")


def test_pack_follows_no_link_out_of_the_store(cli):
    quick(Toy(size=3), out="store")
    rcsub.save_states(toy_recording(), "private")
    Path("store/extra").symlink_to(Path("private").resolve())
    refused = cli("pack", "store", "all.zip")
    assert refused.code == 2 and "must lie in the store" in refused.err
    assert not Path("all.zip").exists()


def test_a_document_that_unpacks_to_far_too_much_is_not_read(cli):
    with (
        zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("zarr.json", "w") as document,
    ):
        for _ in range(11):
            document.write(b" " * 10_000_000)
    refused = cli("show", "bomb.zip")
    assert refused.code == 1 and "too large" in refused.err


def test_escape_characters_reach_neither_a_terminal_nor_a_figure(cli):
    label = "lab\x1b[2J\x07"
    recording = toy_recording(500).assign_coords(node=[f"{label}{i}" for i in range(12)])
    quick({label: recording, "toy": Toy()}, title=label, split=None, out="store")
    for command in (["show"], ["verify"], ["report", "--assets", "paper"], ["show", "--json"]):
        printed = cli(command[0], "store", *command[1:])
        assert printed.code == 0 and "\x1b" not in printed.out + printed.err
    assert "\x1b" not in cli("best", "nobody", "--store", "store").err
    figures = list(Path().rglob("*.svg"))
    assert figures and all(ElementTree.parse(figure).getroot().tag for figure in figures)
