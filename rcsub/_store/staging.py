"""Writing a folder so that a crash leaves all of it or none: stage, then rename."""

import errno
import os
import shutil
import socket
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from rcsub._base.errors import StoreError
from rcsub._store.groups import Files

PREFIX = ".rcsub-staging-"
_OCCUPIED = (errno.ENOTEMPTY, errno.EEXIST)
_HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """Yield a scratch folder in `parent`, and explain any failure to write."""
    folder = parent / f"{PREFIX}{_HOST}-{os.getpid()}-{uuid.uuid4().hex}"
    try:
        folder.mkdir(parents=True)
        yield folder
    except OSError as error:
        raise StoreError(
            f"Could not write in {parent}: {error.strerror or error}. What was stored before is "
            "whole. Free some space or choose another --out, then run the same command again."
        ) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(files: Files, target: Path, scratch: Path, *, replace: bool = False) -> None:
    """Put `files` at `target` in one step. Without `replace`, the first writer wins."""
    with publishing(target, scratch, replace=replace) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@contextmanager
def publishing(target: Path, scratch: Path, *, replace: bool = False) -> Iterator[Path]:
    """Yield a path to write at, which becomes `target` if the block ends without an error."""
    with staging(scratch) as folder:
        yield folder / "new"
        while True:
            try:
                (folder / "new").rename(target)
                return
            except OSError as error:
                if error.errno not in _OCCUPIED:
                    raise
            if not replace:
                return
            with suppress(FileNotFoundError):  # another writer moved it first
                target.rename(folder / uuid.uuid4().hex)


def sweep(parent: Path) -> None:
    """Remove what writers on this machine left behind when they were killed."""
    for folder in parent.glob(f"{PREFIX}{_HOST}-*-*"):
        if not psutil.pid_exists(int(folder.name.split("-")[-2])):
            shutil.rmtree(folder, ignore_errors=True)


def is_vacant(path: Path) -> bool:
    """Whether nothing is at `path`, or only an empty folder."""
    if not path.exists():
        return True
    return path.is_dir() and all(entry.name.startswith(PREFIX) for entry in path.iterdir())
