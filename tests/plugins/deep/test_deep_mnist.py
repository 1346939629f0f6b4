"""Loading, downloading and the two experiments, on a small generated stand-in for MNIST."""

import functools
import gzip
import hashlib
import os
import subprocess
import sys
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub_deep import MnistMap, MnistTable, _mnist, _table, load_mnist

needs_jax = pytest.mark.skipif(not find_spec("jax"), reason="needs the deep extra")
IMAGES = "train-images-idx3-ubyte.gz"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Noisy copies of ten patterns in MNIST's files, which the loader is told to expect."""
    rng, folder, files = np.random.default_rng(0), tmp_path / "data", {}
    folder.mkdir()
    patterns = rng.integers(0, 2, (10, 8, 8))
    for part, count in (("train", 1200), ("t10k", 100)):
        labels = rng.integers(0, 10, count)
        images = 200 * patterns[labels] + rng.integers(0, 56, (count, 8, 8))
        for kind, array in (("images", images), ("labels", labels)):
            name = f"{part}-{kind}-idx{array.ndim}-ubyte"
            header = np.array([0x800 + array.ndim, *array.shape], ">u4")
            content = header.tobytes() + array.astype(np.uint8).tobytes()
            (folder / f"{name}.gz").write_bytes(gzip.compress(content))
            files[name] = array.shape, hashlib.sha256(content).hexdigest()
    monkeypatch.setattr(_mnist, "FILES", files)
    return folder


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "rcsub" / "mnist"


@pytest.fixture
def mirror(folder, cache, monkeypatch):
    """A loopback server of `folder`, which lists its requests and can hang up early."""

    class Handler(SimpleHTTPRequestHandler):
        def copyfile(self, source, target):
            target.write(source.read(server.limit))

        def log_request(self, *_):
            server.requests.append(self.path)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        server.url, server.requests, server.limit = f"http://127.0.0.1:{server.server_port}", [], -1
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_real_mnist_has_its_known_contents():
    folder = Path(os.environ.get("RCSUB_DATA", "no data"), "mnist")
    if not folder.is_dir():
        pytest.skip("needs MNIST in $RCSUB_DATA/mnist")
    data = load_mnist(folder)
    assert data.train_images.shape == (60000, 28, 28)
    assert data.train_images.mean() == pytest.approx(0.1307, abs=1e-4)
    assert list(data.train_labels[:5]) == [5, 0, 4, 1, 9]
    assert list(data.test_labels[:5]) == [7, 2, 1, 0, 4]


def test_files_may_be_decompressed(folder):
    packed = load_mnist(folder)
    for file in list(folder.iterdir()):
        file.with_suffix("").write_bytes(gzip.decompress(file.read_bytes()))
        file.unlink()
    np.testing.assert_equal(load_mnist(folder), packed)
    assert (packed.train_images.min(), packed.train_images.max()) == (0, 1)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda packed: packed[:-100], "it is truncated. Replace it"),
        (lambda packed: gzip.compress(gzip.decompress(packed)[:-1]), "76,815 bytes of 76,816"),
        (lambda packed: gzip.compress(gzip.decompress(packed)[::-1]), "its SHA-256 differs"),
        (lambda packed: gzip.compress(gzip.decompress(packed) + b"0"), "its SHA-256 differs"),
        (lambda packed: packed[:10] + b"\xff" * 100, "it is unreadable"),
        (lambda packed: b"<html>Not found</html>", "it is unreadable"),
    ],
)
def test_a_truncated_or_wrong_file_is_named(folder, spoil, message):
    (folder / IMAGES).write_bytes(spoil((folder / IMAGES).read_bytes()))
    with pytest.raises(rcsub.UsageError, match=f"{IMAGES} must be MNIST's .*{message}"):
        load_mnist(folder)


def test_a_missing_file_is_named(folder):
    (folder / IMAGES).unlink()
    with pytest.raises(rcsub.UsageError, match=f"{IMAGES} must be in .* but it is not there"):
        load_mnist(folder)


def test_mnist_is_downloaded_once(folder, cache, mirror):
    for _ in range(2):
        np.testing.assert_equal(load_mnist(mirror=mirror.url), load_mnist(folder))
    assert len(mirror.requests) == len(list(cache.iterdir())) == 4
    (cache / IMAGES).write_bytes(b"")
    with pytest.raises(rcsub.UsageError, match="Delete it, and it will be downloaded again"):
        load_mnist(mirror=mirror.url)


def test_a_bad_download_never_reaches_the_cache(folder, cache, mirror):
    mirror.limit = 100
    with pytest.raises(rcsub.RcsubError, match=r"could not be downloaded \(IncompleteRead"):
        load_mnist(mirror=mirror.url)
    mirror.limit = -1
    with pytest.raises(rcsub.RcsubError, match=r"could not be downloaded .*404.*--data"):
        load_mnist(mirror=f"{mirror.url}/elsewhere")
    (folder / IMAGES).write_bytes(gzip.compress(bytes(76816)))
    with pytest.raises(rcsub.UsageError, match=f"{mirror.url}/{IMAGES} must be .*SHA-256"):
        load_mnist(mirror=mirror.url)
    assert not list(cache.iterdir())


def test_a_cache_that_cannot_be_written_is_explained(cache, mirror):
    cache.parents[1].write_text("a file")
    with pytest.raises(rcsub.UsageError, match=r"must be writable.*XDG_CACHE_HOME"):
        load_mnist(mirror=mirror.url)


@needs_jax
def test_the_table_downloads_trains_and_stores_chosen_rows(mirror, tmp_path):
    name = f"mnist:rows=mlp+ffesn-1.8,schedule=tuned,epochs=5,mirror={mirror.url}"
    out = tmp_path / "study.zarr"
    result = rcsub.reproduce(name, out=out, figures=tmp_path, seed=4)
    assert [(row.quantity, row.passed, row.published) for row in result.findings] == [
        ("mlp: test accuracy in 5 epochs, %", True, None),
        ("ffesn-1.8: test accuracy in 5 epochs, %", True, None),
    ]
    table = xr.open_zarr(out / "mnist" / "tuned")
    assert dict(table.sizes) == {"row": 2, "seed": 1, "epoch": 5}
    assert table.accuracy.sel(row="mlp", seed=4) == result.findings[0].measured
    assert [file.exists() for file in result.files] == [True]


@needs_jax
def test_the_full_table_gives_both_accuracies_over_three_seeds(folder, tmp_path):
    experiment = MnistTable(rows="linear", schedule="tuned")
    result = rcsub.reproduce(experiment, full=True, data=folder, out=tmp_path / "study.zarr")
    assert [row.published for row in result.findings] == [None, 92.48]
    table = result.datasets["tuned"]
    assert list(table.seed) == [0, 1, 2]
    assert len(np.unique(table.loss.isel(epoch=0))) == 3


@pytest.mark.parametrize(("best", "passed"), [(0.9787, [True, True]), (0.9786, [True, False])])
def test_the_headline_is_not_the_best_epoch(best, passed):
    curves = {"loss": [1, 1], "held_out": [0.97, 0.96], "test": [0.976, best]}
    history = xr.Dataset(
        {key: ("epoch", curve) for key, curve in curves.items()},
        coords={"epoch": [1, 2]},
        attrs={"chosen_epoch": 1},
    )
    findings = list(_table._findings("row", _table._run(history).assign(published=98.17), False))
    assert [row.measured for row in findings] == pytest.approx([97.6, 100 * best])
    assert [row.passed for row in findings] == passed


@needs_jax
def test_rows_are_listed_and_a_misspelt_one_is_refused(folder, tmp_path):
    from rcsub_deep._rows import ROWS

    assert all(name in MnistTable.model_fields["rows"].description for name in ROWS)
    with pytest.raises(rcsub.UsageError, match="Did you mean 'oscillators'"):
        rcsub.reproduce("mnist:rows=mlp+oscilators", data=folder, out=tmp_path / "study.zarr")


@needs_jax
def test_the_map_shows_forgetting_and_chaos(folder, tmp_path):
    name = "mnist-map:radii=0.5+4,depths=1+30,size=60,epochs=6"
    result = rcsub.reproduce(name, data=folder, out=tmp_path / "study.zarr", figures=tmp_path)
    cells = result.datasets["map"]
    assert (cells.accuracy.sel(depth=1) > 85).all()
    assert cells.accuracy.sel(radius=0.5, depth=30) < 50
    assert cells.lyapunov[0] == pytest.approx(np.log(0.5), abs=0.01)
    assert cells.finite_time_lyapunov.sel(radius=0.5, depth=30) < 0
    assert [(row.quantity, row.passed) for row in result.findings[1:]] == [
        ("radius 4: best depth", True)
    ]
    (line,) = result.figures["mnist-map"].axes[0].lines
    assert line.get_ydata()[-1] == 1 / cells.lyapunov[-1]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"radii": "1;2"}, "radii must be positive numbers joined by"),
        ({"radii": "0+1"}, "radii must be positive numbers joined by"),
        ({"depths": "1.5"}, "depths must be whole numbers"),
    ],
)
def test_a_bad_grid_is_refused(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        MnistMap(**parameters)


def test_without_jax_the_plugin_registers_and_says_how_to_install_it(tmp_path):
    script = """
import sys
sys.modules["jax"] = sys.modules["optax"] = None
import rcsub, rcsub_deep
for call in (
    lambda: rcsub.reproduce("mnist", data="."),
    lambda: rcsub.reproduce("mnist-map", data="."),
    lambda: rcsub_deep.Classifier,
):
    try:
        call()
    except rcsub.UsageError as error:
        print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert done.stdout.count('pip install ".[deep]"') == 3
