"""One dataset as a sealed zarr group: its files, and a checksum of each.

Zarr reads a missing chunk as NaN and cannot notice a changed attribute. So every group has a
child, `checksums`, whose attributes hash all its other files, and reading checks them. Being a
child, the seal does not follow a dataset that a user edits and saves with xarray.
"""

import hashlib
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias

import xarray as xr
import zarr
from zarr.codecs import ZstdCodec
from zarr.core.buffer.cpu import Buffer
from zarr.storage import MemoryStore

from rcsub._base.arrays import Floats
from rcsub._base.errors import StoreError, must
from rcsub._base.paths import files_below, is_litter
from rcsub._base.resources import format_bytes, memory_limit
from rcsub._devices.states import in_memory, require_format
from rcsub._store.codecs import is_document, require_harmless

Location: TypeAlias = Path | zipfile.Path
Files: TypeAlias = dict[str, bytes]

METADATA = "zarr.json"
SEAL = f"checksums/{METADATA}"
_CODEC = ZstdCodec(level=1, checksum=True)
_LARGEST_DOCUMENT = 100_000_000
_UNREADABLE = (OSError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def group_document(attributes: Mapping[str, Any], **extensions: Any) -> bytes:
    """The zarr.json of a group without arrays. `verify` holds some to these very bytes."""
    document = {"attributes": attributes, **extensions, "node_type": "group", "zarr_format": 3}
    return json.dumps(document, separators=(",", ":"), allow_nan=False).encode()


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def seal(files: Files) -> Files:
    return files | {
        SEAL: group_document({name: _sha256(data) for name, data in sorted(files.items())})
    }


def encode(dataset: xr.Dataset) -> Files:
    """Turn a dataset into the files of a sealed group that plain xarray opens without warnings."""
    if not dataset.variables:  # as a tuning trial's; starting zarr would take sixty times as long
        nothing = {"kind": "inline", "must_understand": False, "metadata": {}}
        document = group_document(_strict(dataset.attrs), consolidated_metadata=nothing)
        return seal({METADATA: document})
    buffers: dict[str, Any] = {}
    _write(dataset, MemoryStore(buffers), "w-")
    return seal({name: buffers.pop(name).to_bytes() for name in sorted(buffers)})


def write_in_blocks(
    folder: Path, dataset: xr.Dataset, name: str, blocks: Iterable[Floats], rows: int
) -> None:
    """Write a sealed group. The values of variable `name` come from `blocks`, of `rows` each."""
    variable = dataset[name]
    array = zarr.create_array(
        folder,
        name=name,
        shape=variable.shape,
        chunks=(rows, *variable.shape[1:]),
        dtype=variable.dtype,
        fill_value=float("nan"),
        dimension_names=list(map(str, variable.dims)),
        compressors=_CODEC,
    )
    for index, block in enumerate(blocks):
        array[index * rows : (index + 1) * rows] = block
    _write(dataset.drop_vars(name), folder, "a")
    files = (file for file in folder.rglob("*") if file.is_file())
    listed = {file.relative_to(folder).as_posix(): _sha256(file.read_bytes()) for file in files}
    (folder / SEAL).parent.mkdir()
    (folder / SEAL).write_bytes(group_document(dict(sorted(listed.items()))))


def _write(dataset: xr.Dataset, store: Any, mode: Literal["w-", "a"]) -> None:
    dataset = dataset.drop_encoding()
    for name, variable in dataset.variables.items():
        if not isinstance(name, str) or not _is_plain(name):
            raise must(
                "A variable's name",
                "be plain text without a slash or a leading dot",
                repr(name),
                "Rename it",
            )
        variable.attrs = _strict(variable.attrs)
    dataset.attrs = _strict(dataset.attrs)
    # Fixed-width strings are not part of the zarr specification.
    dataset = dataset.assign(
        {
            name: variable.to_base_variable().astype(object)
            for name, variable in dataset.variables.items()
            if variable.dtype.kind == "U"
        }
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Consolidated metadata")
        dataset.to_zarr(
            store,
            mode=mode,
            zarr_format=3,
            consolidated=True,
            write_empty_chunks=True,
            encoding={name: {"compressors": _CODEC} for name in dataset.variables},
        )


def _is_plain(name: str) -> bool:
    """Zarr loses a name with a slash of either kind, and a listing one that looks like litter."""
    taken = name in ("", "checksums", METADATA) or name.startswith(".") or is_litter(name)
    return not taken and not {"/", "\\"} & set(name)


def _strict(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    try:
        text = json.dumps(dict(attributes), allow_nan=False, default=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError) as error:
        remedy = "Keep NaN, infinities and other objects in variables"
        raise must("Each attribute", "be strict JSON", f"not ({error})", remedy) from None
    return dict(json.loads(text))


def damaged(group: Location, fault: str) -> StoreError:
    return StoreError(
        f"{str(group).rstrip('/')} is damaged: {fault}. Restore it from a copy, or delete it and "
        "run the command that made it again."
    )


def read_file(group: Location, name: str) -> bytes:
    try:
        file = group / name
        size = (
            file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
        )
        if size > (_LARGEST_DOCUMENT if name.endswith(METADATA) else memory_limit() // 4):
            raise damaged(group, f"{name} is too large to be its own, at {format_bytes(size)}")
        content = file.read_bytes()
        # git may have changed the line ends of a document, which rcsub writes as \n.
        return content.replace(b"\r\n", b"\n") if name.endswith(METADATA) else content
    except _UNREADABLE as error:
        fault = f"cannot be read ({error})" if (group / name).exists() else "is missing"
        raise damaged(group, f"{name} {fault}") from None


def parse_attributes(group: Location, name: str, content: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(content)["attributes"])
    except (ValueError, KeyError, TypeError, RecursionError):
        raise damaged(group, f"{name} is not a zarr document") from None


def is_sealed(group: Location) -> bool:
    return (group / "checksums").exists()


def checksums(group: Location) -> dict[str, str]:
    content = read_file(group, SEAL)
    listed = parse_attributes(group, SEAL, content)
    inside = all(not re.search(r"^/|[\\]|^[A-Za-z]:/|(^|/)\.\.(/|$)", name) for name in listed)
    if content != group_document(listed) or METADATA not in listed or not inside:
        raise damaged(group, f"{SEAL} was changed")
    return listed


def checked_file(group: Location, name: str, checksum: str) -> bytes:
    content = read_file(group, name)
    if _sha256(content) != checksum:
        raise damaged(group, f"{name} does not match its checksum")
    return content


def checked_files(group: Location) -> Iterator[tuple[str, bytes]]:
    return ((name, checked_file(group, name, sha)) for name, sha in checksums(group).items())


def is_untouched(group: Path) -> bool:
    """Whether a folder holds just what rcsub wrote there."""
    with suppress(StoreError):
        held = {file.relative_to(group).as_posix() for file in files_below(group)}
        return is_sealed(group) and held == {SEAL, *(name for name, _ in checked_files(group))}
    return False


def read_attributes(group: Location) -> dict[str, Any]:
    """Read and check a group's attributes alone, which is hundreds of times quicker."""
    content = checked_file(group, METADATA, checksums(group)[METADATA])
    attributes = parse_attributes(group, METADATA, content)
    require_format(attributes.get("rcsub_format"), str(group))
    return attributes


class _CheckedBuffers(Mapping[str, Buffer]):
    """A group's files for zarr, each read and checked only when it is asked for."""

    def __init__(self, group: Location) -> None:
        self._group, self._checksums = group, checksums(group)
        # Zarr fills in a chunk whose name it does not find, so a wrong name must not get that far.
        for name in self._checksums:
            if not (group / name).is_file():
                raise damaged(group, f"{name} is missing")

    def __getitem__(self, name: str) -> Buffer:
        try:
            return Buffer.from_bytes(checked_file(self._group, name, self._checksums[name]))
        except StoreError:
            if checksums(self._group) == self._checksums:
                raise
        raise StoreError(f"{self._group} was replaced after it was opened. Open it again.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._checksums)

    def __len__(self) -> int:
        return len(self._checksums)


def open_dataset(group: Location) -> xr.Dataset:
    """Open a group without loading its variables. Whatever is read from it later is checked."""
    read_attributes(group)
    buffers: Any = _CheckedBuffers(group)
    for name in filter(is_document, buffers):
        require_harmless(buffers[name].to_bytes(), f"{str(group).rstrip('/')}/{name}")
    dataset: xr.Dataset = xr.open_zarr(
        MemoryStore(buffers, read_only=True),
        chunks=None,
        consolidated=False,
        decode_timedelta=False,
    )
    return dataset.drop_encoding()


def read_dataset(group: Location) -> xr.Dataset:
    """Read a whole group into memory, checking every file."""
    return in_memory(open_dataset(group), str(group))
