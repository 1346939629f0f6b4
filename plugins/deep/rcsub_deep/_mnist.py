"""MNIST (LeCun and Cortes, CC BY-SA 3.0): finding it, fetching it and checking it."""

import gzip
import hashlib
import os
import tempfile
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import rcsub

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist"
FILES = {
    "train-images-idx3-ubyte": (
        (60000, 28, 28),
        "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    ),
    "train-labels-idx1-ubyte": (
        (60000,),
        "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    ),
    "t10k-images-idx3-ubyte": (
        (10000, 28, 28),
        "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    ),
    "t10k-labels-idx1-ubyte": (
        (10000,),
        "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
    ),
}
"""Each file's shape, and the SHA-256 of its decompressed bytes, which recompression keeps."""


class Mnist(NamedTuple):
    """Images are (sample, 28, 28), from 0 for the paper to 1 for the ink."""

    train_images: NDArray[np.float32]
    train_labels: NDArray[np.uint8]
    test_images: NDArray[np.float32]
    test_labels: NDArray[np.uint8]


def load_mnist(folder: str | os.PathLike[str] | None = None, *, mirror: str = MIRROR) -> Mnist:
    """Read the four IDX files, gzipped or not, and check their hashes.

    Without a `folder` they come from the user's cache, and any that it lacks from `mirror`.
    """
    if folder is None:
        arrays = [_cached(name, mirror) for name in FILES]
    else:
        remedy = "Replace it, or leave out --data to download MNIST"
        arrays = [_read(_find(Path(folder).expanduser(), name), name, remedy) for name in FILES]
    images, labels, test_images, test_labels = arrays
    return Mnist(_as_ink(images), labels, _as_ink(test_images), test_labels)


def _as_ink(pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
    ink: NDArray[np.float32] = np.divide(pixels, 255, dtype=np.float32)
    return ink


def _find(folder: Path, name: str) -> Path:
    for file in (folder / f"{name}.gz", folder / name):
        if file.is_file():
            return file
    remedy = "Give --data the folder of MNIST's four files, or leave it out to download them"
    raise rcsub.must(f"{name}.gz", f"be in {folder}", "not there", remedy)


def _cached(name: str, mirror: str) -> NDArray[np.uint8]:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    file = cache / "rcsub" / "mnist" / f"{name}.gz"
    if file.exists():
        return _read(file, name, "Delete it, and it will be downloaded again")
    url = f"{mirror.rstrip('/')}/{file.name}"
    remedy = "Try again, name another mirror with mnist:mirror=URL, or give a copy with --data"
    content = _download(url, remedy)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        # Only a whole, checked file ever gets its name in the cache.
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            staged = Path(folder, file.name)
            staged.write_bytes(content)
            array = _read(staged, name, remedy, origin=url)
            staged.replace(file)
    except OSError as error:
        remedy = "Set XDG_CACHE_HOME to another folder, or give a copy with --data"
        raise rcsub.must(str(file.parent), "be writable", f"not ({error})", remedy) from None
    return array


def _download(url: str, remedy: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with rcsub.progress(f"Downloading {url}", 1) as advance, urlopen(url, timeout=30) as reply:
            content: bytes = reply.read()
            advance()
    except (OSError, HTTPException, ValueError) as error:
        raise rcsub.RcsubError(f"{url} could not be downloaded ({error}). {remedy}.") from None
    return content


def _read(file: Path, name: str, remedy: str, origin: str = "") -> NDArray[np.uint8]:
    def wrong(found: str) -> rcsub.UsageError:
        return rcsub.must(origin or str(file), f"be MNIST's {name}", found, remedy)

    shape, checksum = FILES[name]
    header = 4 + 4 * len(shape)
    length = header + int(np.prod(shape))
    try:
        with gzip.open(file) if file.suffix == ".gz" else file.open("rb") as stream:
            content = stream.read(length + 1)
    except EOFError:
        raise wrong("truncated") from None
    except (OSError, zlib.error) as error:
        raise wrong(f"unreadable ({error})") from None
    if len(content) < length:
        raise wrong(f"truncated or another file, with {len(content):,} bytes of {length:,}")
    if hashlib.sha256(content).hexdigest() != checksum:
        raise wrong("another file, or damaged: its SHA-256 differs")
    return np.frombuffer(content, np.uint8, offset=header).reshape(shape)
