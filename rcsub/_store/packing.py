"""Writing a store or a dataset as one zip archive."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from rcsub._base.errors import StoreError, must
from rcsub._base.paths import PathLike, local
from rcsub._store import staging
from rcsub._store.archive import kind_of, locate, require_checkable, walk
from rcsub._store.groups import METADATA, SEAL, Location, checked_file, checksums, read_file
from rcsub._store.records import StudyRecord
from rcsub._store.store import Store


def pack(store: PathLike, out: PathLike) -> Path:
    """Write a store or a state dataset as one zip archive, checking every file on the way."""
    root, target = locate(store), local(out)
    require_checkable(root)
    if target.exists():
        raise must(str(out), "be a new file", "there already", "Delete it or choose another name")
    with staging.staging(target.parent) as folder:
        with zipfile.ZipFile(folder / "new", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, sealed in walk(root):
                for file, content in _files(root, root / name if name else root, sealed):
                    archive.writestr(f"{name}/{file}".lstrip("/"), content)
        if kind_of(root) == "store":
            _require_whole(Store(folder / "new"), store)
        (folder / "new").rename(target)
    return target


def _files(root: Location, group: Location, sealed: bool) -> Iterator[tuple[str, bytes]]:
    last = SEAL if sealed else METADATA
    _require_inside(root, group / last)
    for name, checksum in checksums(group).items() if sealed else ():
        _require_inside(root, group / name)
        yield name, checked_file(group, name, checksum)
    yield last, read_file(group, last)


def _require_inside(root: Location, file: Location) -> None:
    """An archive is made to be published, so a link must not bring other files into it."""
    if not (isinstance(root, Path) and isinstance(file, Path)):
        return
    if not (real := file.resolve()).is_relative_to(root.resolve()):
        remedy = "Remove the link, or put a copy in its place"
        raise must(str(file), "lie in the store", f"a link to {real}", remedy)


def _require_whole(packed: Store, store: PathLike) -> None:
    with closing(packed):
        for study in packed.names("studies"):
            record = packed.record(f"studies/{study}", StudyRecord)
            for run in (run for run in record.stored_runs() if f"runs/{run}" not in packed):
                raise StoreError(
                    f"{store} must hold every run of its study {study}, but runs/{run} is missing. "
                    "Run that study again, or delete its folder in `studies`."
                )
