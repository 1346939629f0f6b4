"""HDF5, with the conventions of NetCDF 4 and of pandas, which are HDF5 inside."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcsub._base.errors import must
from rcsub._io.binary import frames
from rcsub._io.binary.extra import extra
from rcsub._io.binary.netcdf import PACKING, VALID, axis_order, decoded, stated_unit
from rcsub._io.field import Contents, Field, kind_of, squeezed
from rcsub._io.files import natural
from rcsub._io.tables.settings import interval_among
from rcsub._io.units import split_unit

_MAGIC = b"\x89HDF\r\n\x1a\n"
_MOST_NAMES = 200_000
"""Links to groups multiply names, so that a small file can hold any number."""


def is_hdf5(path: Path) -> bool:
    """Its signature starts the file, or follows a user block of 512, 1024, ... bytes."""
    with path.open("rb") as file:
        for offset in (0, *(2**power for power in range(9, 31))):
            file.seek(offset)
            if file.read(len(_MAGIC)) == _MAGIC:
                return True
    return False


@dataclass
class Walk:
    """Finds every dataset under each of its names, in a file and in those linked beside it."""

    path: Path
    notes: list[str] = field(default_factory=list)
    linked: list[Path] = field(default_factory=list)
    names: int = 0

    def datasets(
        self, group: Any, above: tuple[Any, ...] = (), prefix: str = ""
    ) -> Iterator[tuple[str, Any]]:
        for key in sorted(group, key=natural):
            self.names += 1
            if self.names > _MOST_NAMES:
                remedy = "Load the part that you need and pass it to rcsub.recording"
                raise must("The count of its names", f"be at most {_MOST_NAMES}", "more", remedy)
            if (item := self._open(group, key)) is None:
                self.notes.append(f"left out {prefix}{key}, whose data are not in this folder")
            elif hasattr(item, "shape"):
                yield prefix + key, item
            elif hasattr(item, "keys") and item not in (*above, group):
                yield from self.datasets(item, (*above, group), f"{prefix}{key}/")

    def _open(self, group: Any, key: str) -> Any:
        """None for a broken link, and for one that leads out of the file's folder."""
        item = group.get(key)
        if item is None or getattr(item, "external", None) or getattr(item, "is_virtual", False):
            return None
        home, own = Path(item.file.filename).resolve(), self.path.resolve()
        if not home.is_relative_to(own.parent):
            return None
        if home != own:
            self.linked.append(home)
        return item


def read(path: Path) -> Contents:
    walk = Walk(path)
    with extra("h5py").File(path) as file:
        fields = [
            one
            for name, item in walk.datasets(file)
            if item.shape and not name.startswith("#") and not frames.is_bookkeeping(name, item)
            if "not a netCDF variable" not in str(_attributes(item).get("NAME"))
            for one in _fields(path, name, item)
        ]
        if len(file) == 1 and fields and "pandas_type" in file[key := next(iter(file))].attrs:
            fields = [replace(one, name=one.name.removeprefix(f"{key}/")) for one in fields]
    return Contents("", fields, walk.notes, linked=walk.linked)


def _attributes(item: Any) -> dict[str, Any]:
    found = {}
    for key in item.attrs:
        with suppress(OSError, TypeError):  # of a type that h5py cannot read
            value = item.attrs[key]
            value = value.flat[0] if isinstance(value, np.ndarray) and value.size == 1 else value
            found[key] = value.decode(errors="replace") if isinstance(value, bytes) else value
    return found


def _members(dtype: np.dtype[Any]) -> Iterator[tuple[tuple[str, ...], np.dtype[Any]]]:
    if not dtype.names:
        yield (), dtype
    for name in dtype.names or ():
        yield from (((name, *rest), inner) for rest, inner in _members(dtype[name]))


def _fields(path: Path, name: str, item: Any) -> Iterator[Field]:
    attributes = _attributes(item)
    axes = list(range(item.ndim))[:: -1 if "MATLAB_class" in attributes else 1]
    scales = [next((scale.name for scale in dim.values()), "") for dim in item.dims]
    axes.sort(key=lambda axis: axis_order(scales[axis].rpartition("/")[2]))
    interval = interval_among(_attributes(item.file) | _attributes(item.parent) | attributes)
    for member, dtype in _members(item.dtype):
        shape = squeezed((*(item.shape[axis] for axis in axes), *dtype.shape))
        load = partial(_values, path, name, member, axes)
        whole = "/".join([name, *member])
        unit = stated_unit(attributes) or split_unit(whole)[1]
        found = Field(whole, shape, load, unit, kind_of(dtype.base))
        yield from (replace(one, interval=interval) for one in frames.labelled(found, item, member))


def _values(path: Path, name: str, member: tuple[str, ...], axes: list[int]) -> NDArray[Any]:
    with extra("h5py").File(path) as file:
        item = file[name]
        raw = reduce(np.ndarray.__getitem__, member[1:], item[member[0] if member else ...])
        attributes = {k: v for k, v in _attributes(item).items() if k in (*PACKING, *VALID)}
        # Zero is HDF5's default and a reading too, and NetCDF gives its bytes no fill value.
        marked = not member and raw.dtype.kind in "iuf" and raw.itemsize > 1 and item.fillvalue
        fill = item.fillvalue if marked and "_Unsigned" not in attributes else None
    return decoded(raw.transpose([*axes, *range(len(axes), raw.ndim)]), attributes, fill)
