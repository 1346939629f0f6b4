"""NetCDF's conventions for packed and missing values, and its version 3. Version 4 is HDF5."""

import warnings
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from rcsub._io.field import Contents, Field, kind_of, squeezed
from rcsub._io.tables.settings import interval_among
from rcsub._io.units import tidy

PACKING = ("_FillValue", "missing_value", "scale_factor", "add_offset", "_Unsigned")
VALID = ("valid_range", "valid_min", "valid_max")

_NEVER_WRITTEN = {"i2": -32767, "i4": -2147483647, "f4": 15 * 2.0**119, "f8": 15 * 2.0**119}
"""What NetCDF leaves where nothing was written, unless a variable names a value of its own."""


def decoded(raw: NDArray[Any], attributes: Mapping[str, Any], fill: Any = None) -> NDArray[Any]:
    """Unpack values, with NaN for those that are missing, invalid or equal to `fill`."""
    if raw.dtype.kind not in "iuf":
        return raw

    def by_xarray(values: NDArray[Any], *keys: str) -> NDArray[Any]:
        given = {key: np.squeeze(attributes[key])[()] for key in keys if key in attributes}
        given |= {key: np.float64(given[key]) for key in given.keys() & set(PACKING[2:4])}
        with warnings.catch_warnings(action="ignore"):  # about having several fill values
            packed = xr.Dataset({"values": ("cell", values.ravel(), given)})
            return xr.decode_cf(packed)["values"].values.reshape(values.shape)

    # xarray leaves the valid range to its caller. Its bounds are packed like the values.
    low, high = attributes.get("valid_range", [attributes.get(key) for key in VALID[1:]])
    holes = np.zeros(raw.shape, bool) if fill is None else raw == fill
    for bound, beyond in ((low, np.less), (high, np.greater)):
        if bound is not None:
            holes |= beyond(by_xarray(raw, "_Unsigned"), by_xarray(np.ravel(bound), "_Unsigned"))
    values = by_xarray(raw, *PACKING)
    return np.where(holes, np.nan, values) if holes.any() else values


def stated_unit(attributes: Mapping[str, Any]) -> str:
    units = (value for key, value in attributes.items() if key.lower() in ("units", "unit"))
    return tidy(str(next(units, "")))


def axis_order(dimension: str) -> int:
    """A key that puts the axis of trials first, then that of time, and then the rest."""
    name = dimension.lower().removesuffix("s")
    return 0 if name in ("trial", "run") else 1 if name in ("t", "time") else 2


def read(path: Path) -> Contents:
    fields = []
    with xr.open_dataset(path, engine="scipy", decode_cf=False) as data:
        for name, variable in data.variables.items():
            dimensions = sorted(map(str, variable.dims), key=axis_order)
            raw, attributes = variable.transpose(*dimensions).values, variable.attrs
            unmarked = not {"_FillValue", "_Unsigned"} & attributes.keys()
            fill = _NEVER_WRITTEN.get(raw.dtype.str[1:]) if unmarked else None
            load, unit = partial(decoded, raw, attributes, fill), stated_unit(attributes)
            fields.append(Field(str(name), squeezed(raw.shape), load, unit, kind_of(raw.dtype)))
            fields[-1].interval = interval_among(data.attrs | attributes)
    return Contents.of(fields)
