"""Reading a new file as a readout's training rows were read."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.errors import UsageError, must
from rcsub._devices.states import StateDataset, text
from rcsub._io.clocks import is_named_time
from rcsub._io.field import Contents
from rcsub._io.select import Selector, channels, select
from rcsub._io.units import ratio, split_unit
from rcsub._readout.readout import Readout
from rcsub._recordings import clock
from rcsub._recordings.importing import read_trials, row_slice
from rcsub._recordings.series import Series

_READING = ("sheet", "decimal", "encoding", "transpose", "trials", "each", "labels", "allow_gaps")
_SHAPING = ("fill", "interpolate", "resample", "bin", "start", "fold", "fold_offset", "fold_nodes")


def reread(readout: Readout, files: Any, options: Mapping[str, Any]) -> xr.Dataset:
    """Unlike an import, this drops no constant channel: one example's all are.

    Args:
        options: Those of `rcsub import` that replace the readout's own.
    """
    given, recipe = readout.recipe or {}, _recipe(readout, files) | dict(options)
    nodes = dict(zip(readout.nodes or (), readout.units or [""] * len(readout.mean), strict=False))
    made = any(map(recipe.get, ("fold", "bin", "transpose"))) or recipe.get("each") in (
        "step",
        "node",
    )
    made = made or recipe.get("trials") == "cells" or any("#" in node for node in nodes)

    def choose(source: Contents) -> dict[str, Selector]:
        roles: dict[str, Selector] = {}
        if source.is_table and not made:
            roles["states"] = [_place(source, node) for node in nodes] or ":"
            with suppress(UsageError):  # a file without its clock is taken to have the same rate
                if is_named_time(select(source, given.get("time", "time"))[0].field):
                    roles["time"] = given.get("time", "time")
        if source.is_table and readout.inputs and "::" not in str(given.get("input")):
            with suppress(UsageError):  # or it is in another file
                roles["input"] = [_place(source, name) for name in readout.inputs]
        return roles

    each = read_trials(files, recipe, choose)
    joined = {
        role: series.with_values(np.concatenate([roles[role].values for roles in each]))
        for role, series in each[0].items()
    }
    states = _converted(joined["states"], nodes)
    variables = {"states": (("time", "node"), states.values)}
    coords: dict[str, Any] = {"node": text(states.labels), "units": ("node", text(states.units))}
    if "input" in joined:
        input = _converted(joined["input"], readout.inputs or {})
        variables["input"] = ("time", "channel"), input.values
        coords["input_name"] = "channel", text(input.labels)
        coords["input_units"] = "channel", text(input.units)
    if len(each) > 1:
        coords["trial"] = "time", np.repeat(range(len(each)), [len(t["states"]) for t in each])
    with suppress(UsageError):  # a clock that starts again, in a file that is read as one trial
        if (seconds := clock.one_clock(each, None)) is not None:
            coords["time"] = "time", seconds, {"units": "s"}
    return StateDataset(variables, coords)


def _recipe(readout: Readout, files: Any) -> dict[str, Any]:
    given = readout.recipe or {}
    recipe = {key: given[key] for key in (*_READING, *_SHAPING, "rows") if key in given}
    one_series = not recipe.keys() & {"each", "trials"} and readout.pool in (None, "row")
    if one_series and "rows" in recipe:  # of a stretch, only its thinning and its phase still hold
        rows = row_slice(recipe["rows"])
        phase = max(rows.start or 0, 0) % ((rows.step or 1) * recipe.get("fold", 1))
        recipe["rows"] = f"{phase}::{rows.step or ''}"
    is_folder = isinstance(files, str | Path) and not Path(files).expanduser().is_file()
    if recipe.get("each") == "trial" and not is_folder:
        del recipe["each"]
    if recipe.keys() & {"resample", "bin"}:
        recipe["time"] = given["time"]
    if readout.input_range is not None:
        if "input" not in given and not readout.inputs:
            remedy = "Import the file with its --input, and apply the readout to that recording"
            raise must("The input's column", "be known to a readout that sees it", "not", remedy)
        recipe |= {key: given[key] for key in ("input", "input_offset") if key in given}
    return recipe | {"states": given.get("states", ":")}


def _stem(label: str) -> str:
    return split_unit(label)[0].lower()


def _place(source: Contents, label: str) -> int:
    """Of the column with that name, or with it but for the unit. A number is never an index."""
    labels = [(i, c.label) for i, field in enumerate(source.fields) for c in channels(field)]
    for same in (lambda own: own == label, lambda own: _stem(own) == _stem(label)):
        if len(found := [index for index, own in labels if same(own)]) == 1:
            return found[0]
    remedy = "Give the same channels under the same names as in training"
    found_as = f"{'repeated' if found else 'missing'} in {source.name}"
    raise must(f"The column {label!r}", "be there once, as the readout needs it", found_as, remedy)


def _converted(series: Series, wanted: Mapping[str, str]) -> Series:
    """Under the names of training, and in its units where they differ only by a prefix."""
    by_stem = {_stem(name): name for name in wanted}
    labels = [own if own in wanted else by_stem.get(_stem(own), own) for own in series.labels]
    pairs = [(own, wanted.get(name, own)) for own, name in zip(series.units, labels, strict=True)]
    values = series.values * [ratio(*pair) or 1 for pair in pairs]
    return Series(values, labels, [to if ratio(own, to) else own for own, to in pairs])
