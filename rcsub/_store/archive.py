"""Zip archives, which are read in place."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from rcsub._base.errors import StoreError, must
from rcsub._base.paths import PathLike, address_of, is_litter
from rcsub._devices.states import require_format
from rcsub._store.groups import (
    METADATA,
    Location,
    is_sealed,
    parse_attributes,
    read_file,
)
from rcsub._store.remote import open_remote


def locate(path: PathLike) -> Location:
    """Find a folder, a zip archive, or a folder within one such as `study.zip/states/ID`.

    An archive may also be at an address on the web.
    """
    if address := address_of(path):
        return _locate_remote(address)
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
    return _within(archive, str(archive), full.relative_to(archive).parts)


def _locate_remote(address: str) -> Location:
    archive, found, inside = address.partition(".zip/")
    for name, parts in [(address, []), *([(f"{archive}.zip", inside.split("/"))] if found else [])]:
        if (file := open_remote(name)) and zipfile.is_zipfile(file):
            return _within(file, name, list(filter(None, parts)))
    remedy = "A folder cannot be listed over the web, so publish what `rcsub pack` makes"
    raise must(address, "be a zip archive", "not there, or another kind of file", remedy)


def _within(archive: Path | IO[bytes], name: str, parts: Sequence[str]) -> Location:
    try:
        root = zipfile.Path(archive)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError) as error:
        raise StoreError(f"{name} is damaged: {error}. Restore it from a copy.") from None
    root.root.filename = name
    if not (root / METADATA).is_file() and len(folders := children(root)) == 1:
        root /= folders[0]  # it was zipped from outside its folder
        parts = parts[1:] if list(parts[:1]) == folders else parts
    return root.joinpath(*parts) if parts else root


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
    folders = (entry.name for entry in group.iterdir() if entry.is_dir())
    return sorted(name for name in folders if not name.startswith(".") and not is_litter(name))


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
