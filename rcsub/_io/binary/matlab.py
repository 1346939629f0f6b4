"""MATLAB files. SciPy reads plain ones; mat-io reads version 7.3, and objects such as tables."""

import math
import struct
import warnings
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rcsub._io.binary.extra import extra
from rcsub._io.binary.hdf5 import Walk
from rcsub._io.field import Contents, Field, require_size
from rcsub._io.objects import fields_in, with_index
from rcsub._io.units import tidy

_HEADER, _COMPRESSED = 128, 15


def is_73(path: Path) -> bool:
    with extra("h5py").File(path) as file:
        variables = [item for key, item in file.items() if not key.startswith("#")]
        return bool(variables) and all(
            v is not None and "MATLAB_class" in v.attrs for v in variables
        )


def read_73(path: Path) -> Contents:
    walk = Walk(path)
    with extra("h5py").File(path) as file:
        require_size(sum(8 * (item.size or 0) for _, item in walk.datasets(file)), "its contents")
    if walk.notes or walk.linked:
        raise ValueError("it links to other files, which MATLAB never does")
    with warnings.catch_warnings(action="ignore"):
        return _contents(extra("matio.v7").loadmat7(path, "<", None, False, True))


def read(path: Path) -> Contents:
    import scipy.io

    require_size(_unpacked_size(path), "its contents")
    with warnings.catch_warnings(action="ignore"):
        variables = scipy.io.loadmat(path)
        if "__function_workspace__" in variables:  # where the objects keep their data
            matio = extra("matio")
            with suppress(Exception):  # an object that it cannot read must not cost the arrays
                variables = matio.load_from_mat(path, add_table_attrs=True)
    return _contents(variables)


def _unpacked_size(path: Path) -> int:
    """The sum that the variables' tags state, which also counts what is within cells."""
    total = 0
    with path.open("rb") as file:
        order = {b"IM": "<", b"MI": ">"}.get(file.read(_HEADER)[-2:])
        while order and len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(f"{order}II", tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                tag = zlib.decompressobj().decompress(file.read(min(size, 4096)), 8)
            total += struct.unpack(f"{order}II", tag)[1]
            file.seek(end)
    return total


def _contents(variables: Mapping[str, Any]) -> Contents:
    named = {key: _plain(value) for key, value in variables.items() if not key.startswith("__")}
    return Contents.of(fields_in("", named))


def _plain(value: Any) -> Any:
    """Structs as mappings, and cells as arrays or as mappings by their index from 0."""
    if hasattr(value, "columns"):
        return _table(value)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if type(value).__name__.startswith(("MatlabOpaque", "MatlabFunction", "MatlabEnum")):
        return Field("", (1,), lambda: np.empty(1, object), kind="a MATLAB object")
    if not isinstance(value, np.ndarray):
        return value if hasattr(value, "shape") else np.empty(0)
    items: list[Any]
    if names := value.dtype.names:
        items = [{name: _plain(record[name]) for name in names} for record in value.flat]
    elif value.dtype == object:
        items = [_plain(item) for item in value.flat]
    else:
        return value
    if len(items) == 1:
        return items[0]
    if all(isinstance(item, np.ndarray) and item.size == 1 for item in items):
        return np.array([np.ravel(item)[0] for item in items]).reshape(value.shape)
    return dict(enumerate(items))


def _table(frame: Any) -> dict[str, Any]:
    stated = frame.attrs.get("VariableUnits") or frame.attrs.get("varUnits") or []
    units = dict(zip(frame.columns, stated, strict=True)) if len(stated) == frame.shape[1] else {}
    return {
        one.name: replace(one, unit=one.unit or tidy(units.get(one.name, "")))
        for one in fields_in("", with_index(frame))
        if math.prod(one.shape)
    }
