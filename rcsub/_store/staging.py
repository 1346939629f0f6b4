"""Writing a folder or a file so that a crash leaves all of it or none: stage, then rename."""

import errno
import os
import shutil
import socket
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from rcsub._base.errors import StoreError
from rcsub._base.paths import is_litter
from rcsub._store.groups import Files

PREFIX = ".rcsub-staging-"
_NAMESPACE = Path("/proc/self/ns/pid")
_OCCUPIED = (errno.ENOTEMPTY, errno.EEXIST)


def _process_table() -> str:
    """Names the processes whose ids this one can check. Containers may share a host's name."""
    name = f"{socket.gethostname()} {_NAMESPACE.stat().st_ino if _NAMESPACE.exists() else ''}"
    return f"{zlib.crc32(name.encode()):08x}"


@contextmanager
def staging(parent: Path) -> Iterator[Path]:
    """Yield a scratch folder in `parent`, and explain any failure to write."""
    folder = parent / f"{PREFIX}{_process_table()}-{os.getpid()}-{uuid.uuid4().hex}"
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


def publish(
    files: Files, target: Path, scratch: Path, replace: Callable[[Path], bool] | None = None
) -> None:
    """Put `files` at `target` in one step. `replace` is as for `publishing`."""
    with publishing(target, scratch, replace) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@contextmanager
def publishing(
    target: Path, scratch: Path, replace: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """Yield a path to write at, which becomes `target` if the block ends without an error.

    The first writer wins, unless `replace` says that what is there at that moment may go.
    """
    with staging(scratch) as folder:
        (witness := folder / "witness").touch()
        yield folder / "new"
        if not witness.exists():  # later writes have made the folder again, without the earlier
            raise OSError(errno.ENOENT, "another process removed the files being written")
        while True:
            try:
                (folder / "new").rename(target)
                return
            except OSError as error:
                if error.errno not in _OCCUPIED:
                    raise
            if not (replace and (is_vacant(target) or replace(target))):
                return
            with suppress(FileNotFoundError):  # another writer moved it first
                target.rename(folder / uuid.uuid4().hex)


def write_file(target: Path, content: bytes) -> None:
    """Replace a file in one step."""
    with staging(target.parent) as folder:
        (folder / "new").write_bytes(content)
        (folder / "new").replace(target)


def remove(groups: Iterable[Path], scratch: Path) -> None:
    """Take each folder away in one step."""
    with staging(scratch) as folder:
        for group in groups:
            with suppress(FileNotFoundError, PermissionError):  # gone, or open on Windows
                group.rename(folder / group.name)


def sweep(parent: Path) -> None:
    """Remove what writers on this machine left behind when they were killed."""
    for folder in parent.glob(f"{PREFIX}{_process_table()}-*-*"):
        if not psutil.pid_exists(int(folder.name.split("-")[-2])):
            remove([folder], parent)


def is_vacant(path: Path) -> bool:
    """Whether nothing is at `path`, or only an empty folder."""
    try:
        return all(
            entry.name.startswith(PREFIX) or is_litter(entry.name) for entry in path.iterdir()
        )
    except (FileNotFoundError, NotADirectoryError):
        return not path.exists()
