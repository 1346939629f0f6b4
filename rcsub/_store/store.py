"""A zarr folder of runs, studies and anything else that is worth keeping."""

import json
import re
import shutil
import tempfile
import uuid
import weakref
import zipfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import xarray as xr
from pydantic import BaseModel, ValidationError

from rcsub._base.errors import must, unknown
from rcsub._base.paths import PathLike, address_of, local
from rcsub._devices.states import STORE_FORMAT
from rcsub._model.parameters import explain
from rcsub._store import staging
from rcsub._store.archive import children, kind_of, locate
from rcsub._store.batches import KINDS, Batch, Index
from rcsub._store.groups import (
    METADATA,
    Files,
    Location,
    damaged,
    encode,
    group_document,
    is_sealed,
    is_untouched,
    read_attributes,
    read_dataset,
    read_file,
)

Value = TypeVar("Value")
Record = TypeVar("Record", bound=BaseModel)

ROOT_DOCUMENTS = {
    n: group_document({"kind": "store", "rcsub_format": n}) for n in (1, STORE_FORMAT)
}
FOLDER_DOCUMENT = group_document({})
RESERVED = (*KINDS, "batches", "generations", "states", "studies", "summary", "arrays")
_NAME = re.compile(r"\w[\w.+=-]*")


class Store:
    """A store on disk or in a zip archive. Several processes may write one at the same time.

    A run goes by the name `runs/ID`, whether it is in a batch or, as in format 1, a group.

    Args:
        path: Its folder or archive, or the address of an archive.
        write: Whether to open it for writing, making it if nothing is there.
    """

    def __init__(self, path: PathLike, *, write: bool = False) -> None:
        address = None if write else address_of(path)
        self.path = Path(address) if address else local(path).absolute()
        self.writable = write
        if write and staging.is_vacant(self.path):
            staging.write_file(self.path / METADATA, ROOT_DOCUMENTS[STORE_FORMAT])
        remedy = "Choose a new or empty folder for --out" if write else "Check the path"
        if write and not self.path.is_dir():
            raise must(str(path), "be a folder to write in", "a file", remedy)
        self.root: Location = locate(address or self.path)
        self._indexes: dict[str, Index] = {}
        if (kind := kind_of(self.root)) != "store":
            found = f"a {kind} dataset" if kind else "something that rcsub did not make"
            raise must(str(path), "be an rcsub store", found, remedy)
        if write:
            staging.sweep(self.path)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def __contains__(self, group: str) -> bool:
        kind, _, name = group.partition("/")
        return (kind in KINDS and name in self._index(kind).places) or (self.root / group).is_dir()

    def names(self, folder: str) -> list[str]:
        """The groups directly in `folder`, sorted."""
        own = children(self.root / folder if folder else self.root)
        if folder not in KINDS:
            return own
        self._index(folder).refresh()
        return sorted({*own, *self._index(folder).places})

    def close(self) -> None:
        """Let go of an archive's file."""
        if isinstance(self.root, zipfile.Path):
            self.root.root.close()

    @property
    def generation(self) -> str:
        """Part of every new run's id, so that `start_afresh` leaves all earlier ones unused."""
        return max(self.names("generations"), default="")

    def start_afresh(self) -> None:
        name = f"{len(self.names('generations')):06}-{uuid.uuid4().hex[:8]}"
        self.publish(f"generations/{name}", encode(xr.Dataset()))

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
        entry = self._batched(group, Batch.entry)
        return read_dataset(self._existing(group)) if entry is None else entry.dataset()

    def attributes(self, group: str) -> dict[str, Any]:
        """Read a dataset's attributes alone."""
        record = self._batched(group, Batch.record)
        return read_attributes(self._existing(group)) if record is None else json.loads(record)

    def record(self, group: str, schema: type[Record]) -> Record:
        """Read a group's attributes and hold them to their schema."""
        try:
            if (record := self._batched(group, Batch.record)) is not None:
                return schema.model_validate_json(record)
            return schema.model_validate(read_attributes(self.root / group))
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            raise damaged(self.root / group, explain(fault, key).rstrip(".")) from None

    def put(self, group: str, dataset: xr.Dataset) -> None:
        """Store a dataset under a name such as "itinerancy/uniform", replacing an earlier one.

        One that was edited since, or has other files in its folder, is never replaced.
        """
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
        self.publish(group, encode(dataset), _require_untouched)

    def append(self, datasets: Mapping[str, xr.Dataset]) -> None:
        """Store, in order, each of these groups that is not there yet."""
        for group, dataset in datasets.items():
            if group not in self:
                self.publish(group, encode(dataset))

    def publish(
        self, group: str, files: Files, replace: Callable[[Path], bool] | None = None
    ) -> None:
        """Store an encoded group whole, or not at all. `replace` says if an earlier one may go."""
        if not self.writable:
            raise must(repr(self), "be open for writing", "read-only", "Pass write=True")
        target = self.path / group
        for parent in reversed(target.relative_to(self.path).parents):
            if not (self.path / parent).is_dir():
                staging.publish({METADATA: FOLDER_DOCUMENT}, self.path / parent, self.path)
        staging.publish(files, target, self.path, replace)

    def add_batch(self, name: str, files: Files) -> None:
        """Commit an encoded batch. A store of format 1 becomes one of format 2."""
        if self.writable and read_file(self.root, METADATA) == ROOT_DOCUMENTS[1]:
            staging.write_file(self.path / METADATA, ROOT_DOCUMENTS[STORE_FORMAT])
        self.publish(f"batches/{name}", files, lambda there: not is_untouched(there))

    def has_damaged_batches(self, kind: str) -> bool:
        return bool(self._index(kind).damage)

    def remove_batches(self, names: Iterable[str]) -> None:
        if groups := [self.path / "batches" / name for name in names]:
            staging.remove(groups, self.path)

    def _index(self, kind: str) -> Index:
        if kind not in self._indexes:
            self._indexes[kind] = Index(self.root / "batches", kind)
        return self._indexes[kind]

    def _batched(self, group: str, what: Callable[[Batch, int], Value]) -> Value | None:
        kind, _, name = group.partition("/")
        if kind not in KINDS or not name:
            return None
        index = self._index(kind)
        if name not in index.places and (self.root / group).is_dir():
            return None
        if (found := index.read(name, what)) is None:
            raise index.damage[0] if index.damage else damaged(self.root / group, "it is missing")
        return found

    def _existing(self, group: str) -> Location:
        if group not in self:
            folder, slash, _ = group.rpartition("/")
            raise unknown("group", group, (folder + slash + name for name in self.names(folder)))
        return self.root / group


def _require_untouched(group: Path) -> bool:
    if not is_untouched(group):
        found = "edited since, or holds other files"
        raise must(str(group), "be as rcsub wrote it, to be replaced", found, "Move it away")
    return True


def existing_store(out: PathLike | None, *, write: bool = True) -> Store | None:
    """Open `out` if anything is there, so that a foreign folder is refused before any work."""
    return None if out is None or staging.is_vacant(local(out)) else Store(out, write=write)


def open_store(out: PathLike | None) -> Store:
    """Open `out` for writing; without one, a temporary store that lasts as long as the object."""
    if out is not None:
        return Store(out, write=True)
    store = Store(tempfile.mkdtemp(prefix="rcsub-"), write=True)
    weakref.finalize(store, shutil.rmtree, store.path, ignore_errors=True)
    return store


def _is_name(part: str) -> bool:
    return bool(_NAME.fullmatch(part)) and part not in ("checksums", METADATA)
