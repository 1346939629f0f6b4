"""A zarr folder of runs, studies and anything else that is worth keeping."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import xarray as xr
from pydantic import BaseModel, ValidationError

from rcsub._base.errors import must, unknown
from rcsub._devices.states import FORMAT
from rcsub._model.parameters import explain
from rcsub._store import staging
from rcsub._store.archive import PathLike, children, kind_of, locate
from rcsub._store.groups import (
    METADATA,
    Files,
    Location,
    damaged,
    encode,
    group_document,
    is_sealed,
    read_attributes,
    read_dataset,
)

Record = TypeVar("Record", bound=BaseModel)

ROOT_DOCUMENT = group_document({"kind": "store", "rcsub_format": FORMAT})
FOLDER_DOCUMENT = group_document({})
RESERVED = ("runs", "trials", "probes", "states", "studies", "summary", "arrays")
_NAME = re.compile(r"\w[\w.+=-]*")


class Store:
    """A store on disk or in a zip archive. Several processes may write one at the same time.

    Args:
        path: Its folder or archive.
        write: Whether to open it for writing, making it if nothing is there.
    """

    def __init__(self, path: PathLike, *, write: bool = False) -> None:
        self.path = Path(path).expanduser().absolute()
        self.writable = write
        if write and staging.is_vacant(self.path):
            with staging.staging(self.path) as folder:
                (folder / METADATA).write_bytes(ROOT_DOCUMENT)
                (folder / METADATA).replace(self.path / METADATA)
        remedy = "Choose a new or empty folder for --out" if write else "Check the path"
        if write and not self.path.is_dir():
            raise must(str(path), "be a folder to write in", "a file", remedy)
        self.root: Location = locate(self.path)
        if (kind := kind_of(self.root)) != "store":
            found = f"a {kind} dataset" if kind else "something that rcsub did not make"
            raise must(str(path), "be an rcsub store", found, remedy)
        if write:
            staging.sweep(self.path)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def __contains__(self, group: str) -> bool:
        return (self.root / group).is_dir()

    def names(self, folder: str) -> list[str]:
        """The groups directly in `folder`, sorted."""
        return children(self.root / folder if folder else self.root)

    def study_id(self, study: str | None = None) -> str:
        """The id of the latest study, or `study` once it is found to exist."""
        studies = self.names("studies")
        if not studies:
            raise must(
                f"The store {self.path}",
                "hold a finished study",
                f"without one ({len(self.names('runs'))} runs are stored)",
                "Run the same compare command again to finish it",
            )
        if study is not None and study not in studies:
            raise unknown("study", study, studies)
        return study or studies[-1]

    def get(self, group: str) -> xr.Dataset:
        """Read a dataset into memory. Damage is an error, never NaN."""
        return read_dataset(self._existing(group))

    def attributes(self, group: str) -> dict[str, Any]:
        """Read a dataset's attributes alone."""
        return read_attributes(self._existing(group))

    def record(self, group: str, schema: type[Record]) -> Record:
        """Read a group's attributes and hold them to their schema."""
        try:
            return schema.model_validate(read_attributes(self.root / group))
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            raise damaged(self.root / group, explain(fault, key).rstrip(".")) from None

    def put(self, group: str, dataset: xr.Dataset) -> None:
        """Store a dataset under a name such as "itinerancy/uniform", replacing an earlier one."""
        parts = group.split("/")
        if parts[0] in RESERVED or not all(map(_is_name, parts)):
            raise must(
                "A group's name",
                f"be letters, digits and ._+=- between slashes, outside {', '.join(RESERVED)}",
                repr(group),
                "Choose another",
            )
        nested = any(is_sealed(self.root / "/".join(parts[:end])) for end in range(1, len(parts)))
        if nested or (group in self and not is_sealed(self.root / group)):
            found = "inside a dataset" if nested else "a folder of other things"
            raise must(f"Group {group!r}", "be new or hold a dataset", found, "Choose another name")
        self.publish(group, encode(dataset), replace=True)

    def append(self, datasets: Mapping[str, xr.Dataset]) -> None:
        """Store, in order, each of these groups that is not there yet."""
        for group, dataset in datasets.items():
            if group not in self:
                self.publish(group, encode(dataset))

    def publish(self, group: str, files: Files, *, replace: bool = False) -> None:
        """Store an encoded group whole, or not at all."""
        if not self.writable:
            raise must(repr(self), "be open for writing", "read-only", "Pass write=True")
        target = self.path / group
        for parent in reversed(target.relative_to(self.path).parents):
            if not (self.path / parent).is_dir():
                staging.publish({METADATA: FOLDER_DOCUMENT}, self.path / parent, self.path)
        staging.publish(files, target, self.path, replace=replace)

    def _existing(self, group: str) -> Location:
        if group not in self:
            folder, slash, _ = group.rpartition("/")
            raise unknown("group", group, (folder + slash + name for name in self.names(folder)))
        return self.root / group


def existing_store(out: PathLike | None, *, write: bool = True) -> Store | None:
    """Open `out` if anything is there, so that a foreign folder is refused before any work."""
    return (
        None
        if out is None or staging.is_vacant(Path(out).expanduser())
        else Store(out, write=write)
    )


def open_store(out: PathLike | None) -> Store:
    """Open `out` for writing; without one, a temporary store that lasts as long as the object."""
    if out is not None:
        return Store(out, write=True)
    store = Store(tempfile.mkdtemp(prefix="rcsub-"), write=True)
    weakref.finalize(store, shutil.rmtree, store.path, ignore_errors=True)
    return store


def _is_name(part: str) -> bool:
    return bool(_NAME.fullmatch(part)) and part not in ("checksums", METADATA)
