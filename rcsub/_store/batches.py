"""Format 2: many runs in one sealed group, along the dimension `run`.

`record(run)` is each one's attributes as JSON. Its arrays lie end to end in `values(item)`, and
`layout(run)` says where. The few files are written directly, since starting zarr for each batch
would cost more than the runs do.
"""

import hashlib
import json
import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr
from numcodecs import VLenUTF8, Zstd
from numpy.typing import NDArray

from rcsub._base.arrays import Floats
from rcsub._base.errors import StoreError
from rcsub._devices.states import STORE_FORMAT, text
from rcsub._store.archive import children
from rcsub._store.groups import (
    METADATA,
    SEAL,
    Files,
    Location,
    checked_file,
    checksums,
    damaged,
    group_document,
    read_file,
    seal,
)

KINDS = ("runs", "trials", "probes")
"""What is kept in batches. Each batch holds one kind, and its name begins with that."""

Value = TypeVar("Value")

_CHUNK = 2**17
_ZSTD = {"name": "zstd", "configuration": {"level": 1, "checksum": True}}


class Entry(NamedTuple):
    """One run as a batch holds it. In `layout`, a variable's `start` counts from the run's own."""

    id: str
    record: str
    layout: str
    values: Floats

    @classmethod
    def of(cls, id: str, dataset: xr.Dataset) -> "Entry":
        layout, pieces, start = {}, [np.empty(0)], 0
        for name, variable in dataset.variables.items():
            place: dict[str, Any] = {"dims": variable.dims, "attrs": variable.attrs}
            layout[name] = place
            if variable.dtype.kind == "f":
                place |= {"shape": variable.shape, "start": start}
                pieces.append(variable.values.ravel())
                start += variable.size
            else:
                place["labels"] = variable.values.tolist()
        record, places = (json.dumps(each, allow_nan=False) for each in (dataset.attrs, layout))
        return cls(id, record, places, np.concatenate(pieces))

    def dataset(self) -> xr.Dataset:
        variables = {}
        for name, place in json.loads(self.layout).items():
            if "labels" in place:
                values: NDArray[Any] = text(place["labels"])
            else:
                start, shape = place["start"], place["shape"]
                values = self.values[start : start + math.prod(shape)].reshape(shape)
            variables[name] = place["dims"], values, place["attrs"]
        return xr.Dataset(variables, attrs=json.loads(self.record))


def encode_batch(kind: str, entries: Sequence[Entry]) -> tuple[str, Files]:
    """Its name and its files. The name hashes the manifest, which ties every run to its id."""
    ids, records, layouts, values = zip(*entries, strict=True)
    arrays = {"run": text(ids), "record": text(records), "layout": text(layouts)}
    arrays["size"] = np.array([len(each) for each in values])
    documents, files = {}, {}
    for name, array in (arrays | {"values": np.concatenate(values)}).items():
        documents[name], chunks = _encoded(array, "item" if name == "values" else "run")
        files[f"{name}/{METADATA}"] = json.dumps(documents[name]).encode()
        files |= {f"{name}/c.{index}": chunk for index, chunk in enumerate(chunks)}
    inline = {"kind": "inline", "must_understand": False, "metadata": documents}
    attributes = {"rcsub_format": STORE_FORMAT, "kind": "batch", "holds": kind}
    files = seal(files | {METADATA: group_document(attributes, consolidated_metadata=inline)})
    return _name(kind, files[SEAL]), files


def _name(kind: str, manifest: bytes) -> str:
    return f"{kind}-{hashlib.sha256(manifest).hexdigest()[:24]}"


def _encoded(array: NDArray[Any], dimension: str) -> tuple[dict[str, Any], list[bytes]]:
    """The document of a zarr array of one dimension, and its chunks."""
    is_text = array.dtype == object
    length = max(min(len(array), _CHUNK) if dimension == "item" else len(array), 1)
    if is_text:
        chunks, codec = [VLenUTF8().encode(array)], {"name": "vlen-utf8", "configuration": {}}
    else:
        padded = np.pad(array, (0, -len(array) % length)).astype(f"<{array.dtype.kind}8")
        chunks = list(padded.reshape(-1, length))
        codec = {"name": "bytes", "configuration": {"endian": "little"}}
    document = {
        "shape": [len(array)],
        "data_type": "string" if is_text else {"f": "float64", "i": "int64"}[array.dtype.kind],
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [length]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": "" if is_text else {"f": "NaN", "i": 0}[array.dtype.kind],
        "codecs": [codec, _ZSTD],
        "attributes": {},
        "dimension_names": [dimension],
        "zarr_format": 3,
        "node_type": "array",
    }
    return document, [bytes(Zstd(level=1, checksum=True).encode(chunk)) for chunk in chunks]


class Batch:
    """A stored batch. Each of its files is read and checked when it is first needed."""

    def __init__(self, group: Location) -> None:
        self.group, self._checksums = group, checksums(group)
        if group.name != _name(group.name.partition("-")[0], read_file(group, SEAL)):
            raise damaged(group, "it holds the files of another batch")
        self.ids = self._texts("run")
        self._latest: tuple[int, Floats] = -1, np.empty(0)

    def record(self, row: int) -> str:
        return self._records[row]

    def entry(self, row: int) -> Entry:
        start, stop = self._starts[row : row + 2]
        chunks = range(start // _CHUNK, -(-stop // _CHUNK) if stop > start else 0)
        values = np.concatenate([np.empty(0), *(self._values(index) for index in chunks)])
        values = values[start % _CHUNK :][: stop - start]
        return Entry(self.ids[row], self._records[row], self._layouts[row], values)

    @cached_property
    def _records(self) -> list[str]:
        return self._texts("record")

    @cached_property
    def _layouts(self) -> list[str]:
        return self._texts("layout")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *np.frombuffer(self._chunk("size"), "<i8").cumsum().tolist()]

    def _values(self, index: int) -> Floats:
        if self._latest[0] != index:
            self._latest = index, np.frombuffer(self._chunk("values", index), "<f8")
        return self._latest[1]

    def _texts(self, name: str) -> list[str]:
        return list(VLenUTF8().decode(self._chunk(name)))

    def _chunk(self, name: str, index: int = 0) -> bytes:
        file = f"{name}/c.{index}"
        try:
            return bytes(Zstd().decode(checked_file(self.group, file, self._checksums[file])))
        except (KeyError, RuntimeError, MemoryError):
            raise damaged(self.group, f"{file} is not one of a batch") from None


class Index:
    """Finds the runs of one kind among a store's batches, while writers add and merge them."""

    def __init__(self, folder: Location, kind: str) -> None:
        self._folder, self._kind = folder, kind
        self._batches: dict[str, Batch] = {}
        self.places: dict[str, tuple[Batch, int]] = {}
        self.damage: list[StoreError] = []
        self.refresh()

    def refresh(self) -> None:
        """A merged batch appears before its parts go, so a listing that stood still misses none."""
        listed = None
        while listed != (listed := self._listing()):
            self._batches = {name: self._batches[name] for name in listed if name in self._batches}
            self.damage = []
            for name in (name for name in listed if name not in self._batches):
                try:
                    self._batches[name] = Batch(self._folder / name)
                except StoreError as error:
                    self.damage.append(error)
        self.places = {
            id: (batch, row) for batch in self._batches.values() for row, id in enumerate(batch.ids)
        }

    def read(self, id: str, what: Callable[[Batch, int], Value]) -> Value | None:
        """None if it is in no batch."""
        while True:
            if id not in self.places:
                self.refresh()
            if id not in self.places:
                return None
            batch, row = self.places[id]
            try:
                return what(batch, row)
            except StoreError:
                if batch.group.exists():
                    raise
                del self.places[id]

    def _listing(self) -> list[str]:
        return [name for name in children(self._folder) if name.startswith(f"{self._kind}-")]
