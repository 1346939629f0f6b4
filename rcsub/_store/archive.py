"""Zip archives, which are read in place."""

import os
import zipfile
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TypeAlias

from rcsub._base.errors import StoreError, must
from rcsub._devices.states import require_format
from rcsub._store import staging
from rcsub._store.groups import (
    METADATA,
    SEAL,
    Location,
    checked_files,
    is_sealed,
    parse_attributes,
    read_file,
)

PathLike: TypeAlias = str | os.PathLike[str]


def locate(path: PathLike) -> Location:
    """Find a folder, a zip archive, or a folder within one such as `study.zip/states/ID`."""
    full = Path(path).expanduser()
    archive = next((part for part in (full, *full.parents) if part.is_file()), None)
    if archive is None:
        if not full.is_dir():
            raise must(
                str(path), "be a zarr folder or a zip archive", "not there", "Check the path"
            )
        return full
    if archive.suffix.lower() != ".zip" and not zipfile.is_zipfile(archive):
        raise must(
            str(archive),
            "be a zarr folder or a zip archive",
            "another kind of file",
            "Turn a lab file into a recording with `rcsub import`",
        )
    try:
        root = zipfile.Path(archive)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise StoreError(f"{archive} is damaged: {error}. Restore it from a copy.") from None
    return root.joinpath(*full.relative_to(archive).parts) if full != archive else root


def kind_of(group: Location) -> str | None:
    """What rcsub wrote at `group`: "store", "states" and so on; None if it did not write it."""
    if not (group / METADATA).is_file():
        return None
    attributes = parse_attributes(group, METADATA, read_file(group, METADATA))
    if "rcsub_format" not in attributes:
        return None
    require_format(attributes["rcsub_format"], str(group))
    return str(attributes.get("kind"))


def children(group: Location) -> list[str]:
    """The names of the folders in `group`."""
    if not group.is_dir():
        return []
    return sorted(e.name for e in group.iterdir() if not e.name.startswith(".") and e.is_dir())


def walk(group: Location, name: str = "") -> Iterator[tuple[str, bool]]:
    """Yield the name of every group from here down, and whether it is a sealed dataset."""
    sealed = is_sealed(group)
    yield name, sealed
    for child in [] if sealed else children(group):
        yield from walk(group / child, f"{name}/{child}".lstrip("/"))


def require_checkable(root: Location) -> None:
    """Refuse what rcsub did not write itself, which has no checksums to go by."""
    kind = kind_of(root)
    if kind is None or (kind != "store" and not is_sealed(root)):
        raise must(
            str(root),
            "be a store or a dataset that rcsub wrote",
            "without its checksums",
            "If xarray saved these states, write them again with rcsub.save_states",
        )


def pack(store: PathLike, out: PathLike) -> Path:
    """Write a store or a state dataset as one zip archive, checking every file on the way."""
    root, target = locate(store), Path(out).expanduser()
    require_checkable(root)
    if target.exists():
        raise must(str(out), "be a new file", "there already", "Delete it or choose another name")
    with staging.staging(target.parent) as folder:
        with zipfile.ZipFile(folder / "new", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, sealed in walk(root):
                group = root / name if name else root
                last = SEAL if sealed else METADATA
                files = chain(
                    checked_files(group) if sealed else (), [(last, read_file(group, last))]
                )
                for file, content in files:
                    archive.writestr(f"{name}/{file}".lstrip("/"), content)
        (folder / "new").rename(target)
    return target
