"""Arrays, data frames and mappings in memory, as fields."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcsub._io.field import Field, kind_of, squeezed
from rcsub._io.units import split_unit


def fields_in(name: str, value: Any) -> Iterator[Field]:
    """Walk mappings, data frames, lists of either, and record arrays."""
    prefix = f"{name}/" if name else ""
    if isinstance(value, Field):
        yield replace(value, name=name)
    elif isinstance(value, Mapping) or hasattr(value, "columns"):
        for key, item in value.items():
            levels = key if isinstance(key, tuple) else (key,)
            yield from fields_in(prefix + "/".join(map(str, levels)), item)
    elif isinstance(value, list) and _is_nested(value):
        yield from fields_in(name, dict(enumerate(value)))
    elif hasattr(value, "toarray"):
        yield Field(name, squeezed(value.shape), value.toarray, kind=kind_of(value.dtype))
    elif (array := _plain_array(value)).dtype.names:
        yield from fields_in(name, {key: array[key] for key in array.dtype.names})
    elif array.dtype == object and array.size and isinstance(array.flat[0], np.ndarray | Mapping):
        yield from fields_in(name, dict(enumerate(array.flat)))
    elif array.size:
        yield Field.of(name, array, split_unit(name)[1])


def _is_nested(items: list[Any]) -> bool:
    """Whether a list holds tables, or arrays too unlike to be stacked."""
    tables = any(isinstance(item, Mapping) or hasattr(item, "columns") for item in items)
    return tables or len({item.shape for item in items if isinstance(item, np.ndarray)}) > 1


def _plain_array(value: Any) -> NDArray[Any]:
    if np.ma.is_masked(value):
        return np.ma.filled(value.astype(np.result_type(value, np.float64)), np.nan)
    if getattr(getattr(value, "dtype", None), "tz", None):
        value = value.dt.tz_convert(None)
    array = np.asarray(value)
    try:
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError):
        return array


def with_index(frame: Any) -> Any:
    """A stored data frame, with its index as a column if that is more than the row's number."""
    plain = frame.index.names == [None] and frame.index.dtype.kind == "i"
    return frame if plain else frame.reset_index(allow_duplicates=True)
