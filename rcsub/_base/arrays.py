"""Checking, laying out and hashing arrays."""

import hashlib
import json
import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rcsub._base.errors import must
from rcsub._base.resources import require_memory

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]


def as_floats(values: ArrayLike, thing: str) -> Floats:
    """Return `values` as a float64 array, refusing anything but finite real numbers."""
    if np.ma.is_masked(values):
        raise must(
            thing, "have no holes", "a masked array with masked values", "Remove or fill them"
        )
    if hasattr(values, "toarray"):  # a sparse matrix
        require_memory(8 * math.prod(np.shape(values)), thing, "Use a smaller one")
        values = values.toarray()
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(f"of type {array.dtype}")
        array = np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise must(thing, "be real numbers", f"not ({error})", "Pass a numeric array") from None
    if not np.isfinite(array).all():
        index = np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]
        place = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), index, strict=False))
        found = f"{np.atleast_1d(array)[tuple(index)]} at {place}".replace("nan", "NaN")
        raise must(thing, "be finite", found, "Mend that value, or cut the data before it")
    return array


def as_series(values: ArrayLike, thing: str) -> Floats:
    """Return `values` with shape (time, column); one axis is read as time."""
    array = as_floats(values, thing)
    if array.ndim not in (1, 2) or array.size == 0:
        raise must(
            thing,
            "have the shape (time,) or (time, column) and hold some values",
            f"of shape {array.shape}",
            "Give one row for each time step",
        )
    return array.reshape(len(array), -1)


def aligned_zeros(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line, so that a kernel's vector loads do not straddle two."""
    memory = np.zeros(rows * columns + 8)
    return memory[-memory.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)


def array_digest(array: NDArray[Any]) -> str:
    """Hash an array's shape and values, whatever its layout in memory."""
    values = np.ascontiguousarray(array, dtype=np.float64)
    hasher = hashlib.sha256(str(values.shape).encode())
    hasher.update(values.data)
    return hasher.hexdigest()[:24]


def digest(value: object) -> str:
    """Hash JSON data, in which arrays stand for their contents."""
    text = json.dumps(value, sort_keys=True, allow_nan=False, default=array_digest)
    return hashlib.sha256(text.encode()).hexdigest()[:24]
