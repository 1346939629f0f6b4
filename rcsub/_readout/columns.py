"""Matching the columns of a table by their names, wherever it has any."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import must
from rcsub._devices.states import in_memory

Names: TypeAlias = tuple[str, ...]


def as_table(values: Any, thing: str) -> tuple[Any, Names | None]:
    """An array with time first, from a state dataset, a data frame or any array, and its names."""
    if isinstance(values, xr.Dataset):
        if "states" not in values:
            raise must("The dataset's `states`", "be there", "missing", "Pass a state dataset")
        values = in_memory(values[["states"]], thing)["states"]
    if isinstance(values, xr.DataArray) and values.ndim == 2:
        values = values.transpose("time", ..., missing_dims="ignore").transpose(
            ..., "node", missing_dims="ignore"
        )
        return values.values, tuple(map(str, values[values.dims[1]].values))
    if isinstance(values, pd.DataFrame):
        return values.to_numpy(), tuple(map(str, values.columns))
    return values, None


def in_order(
    values: Any, names: Names | None, width: int, thing: str, among_more: bool = False
) -> Floats:
    """The `width` columns that `names` lists. Where either side has no names, they go by place.

    Columns that are merely numbered are picked from a wider table only if they were so in
    training, which `among_more` says.
    """
    table, own = as_table(values, thing)
    numbered = [side == tuple(map(str, range(len(side)))) for side in (names, own) if side]
    unnamed = all(numbered) and not among_more
    if names and own and own != names and len(own) >= width and not unnamed:
        counts = Counter(own)
        if all(counts[name] == 1 for name in names) and len(set(names)) == width:
            place = {name: index for index, name in enumerate(own)}
            table = table[:, [place[name] for name in names]]
        elif not any(numbered):
            name = next(name for name in names if counts[name] != 1 or names.count(name) > 1)
            requirement = f"be there once in {thing.lower()}, as in training"
            found = "repeated" if counts[name] else "missing"
            raise must(f"Column {name!r}", requirement, found, "Give the columns the same names")
    series = as_series(table, thing)
    if series.shape[1] != width:
        remedy = "Give the same columns, from the same device"
        raise must(
            f"The width of {thing.lower()}", f"be {width}, as in training", series.shape[1], remedy
        )
    return series


def units_of(values: Any) -> Names | None:
    """The unit of each reading of a state dataset."""
    if not (isinstance(values, xr.Dataset) and "units" in values.coords):
        return None
    return tuple(map(str, values["units"].broadcast_like(values["node"]).values))


def each_unit(states: xr.Dataset) -> list[str]:
    """The unit of each reading of a state dataset; "1" if it has none."""
    return list(units_of(states) or ["1"] * states.sizes["node"])


def require_units(found: Mapping[str, str], wanted: Mapping[str, str], reference: str) -> None:
    """Refuse a reading in another unit than that of its name. One without a unit passes."""
    for name, unit in wanted.items():
        if len({unit, found.get(name, "")} - {"", "1"}) > 1:
            remedy = "Convert its values, and import them again"
            raise must(f"The unit of {name}", f"be {unit}, as in {reference}", found[name], remedy)


def interval_of(states: xr.Dataset) -> float | None:
    """Seconds between the rows of a state dataset, if it has physical time."""
    timed = "time" in states.coords and states["time"].attrs.get("units") == "s"
    return (
        float(np.median(np.diff(states["time"].values)))
        if timed and states.sizes["time"] > 1
        else None
    )


def require_interval(found: float | None, wanted: float | None, reference: str) -> None:
    """A readout holds for one rate, since a device's memory is one of time."""
    if found and wanted and abs(found / wanted - 1) > 0.05:
        requirement, remedy = f"be {wanted:.4g} s, as in {reference}", "Import them with --resample"
        raise must("The time between the rows", requirement, f"{found:.4g} s", remedy)
