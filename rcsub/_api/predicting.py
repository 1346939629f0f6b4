"""Applying a readout to a recording or a lab file, and writing what it gives."""

from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from rcsub._base.errors import UsageError, blaming, must
from rcsub._base.paths import PathLike, address_of, local
from rcsub._devices.states import StateDataset, checked_states, text
from rcsub._io.units import ratio, split_unit
from rcsub._readout.readout import Readout
from rcsub._recordings.importing import read_trials
from rcsub._report.export import as_csv
from rcsub._store.datasets import open_states
from rcsub._store.outputs import write_outputs
from rcsub._store.readouts import open_readout

_READING = ("sheet", "decimal", "encoding", "transpose", "trials", "each", "labels", "allow_gaps")
_SHAPING = ("fill", "interpolate", "resample", "bin", "fold", "fold_offset", "fold_nodes")


def predict(
    readout: Readout | PathLike, states: xr.Dataset | PathLike, *, trials: str | None = None
) -> pd.DataFrame:
    """Apply a readout, and return a row for each step, or for each example of a classification.

    Args:
        readout: Also the path of a saved one.
        states: A state dataset, its path, or a lab file. A file is read by the options that
            imported the readout's training rows, and needs no target, class or unused input.
        trials: In place of those, how the file's trials are parted, as in `rcsub import`.
    """
    readout = readout if isinstance(readout, Readout) else open_readout(readout)
    if isinstance(states, xr.Dataset):
        dataset = checked_states(states)
    else:
        dataset = open_states(states) if _is_stored(states) else _from_file(readout, states, trials)
    with blaming("The dataset" if isinstance(states, xr.Dataset) else str(states)):
        held = set(map(str, dataset["node"].values))
        if lacking := [node for node in readout.nodes or () if node not in held]:
            found = f"without {', '.join(lacking[:10])}"
            remedy = "Give the same channels under the same names as in training"
            raise must("The set of nodes", "hold all those of the readout", found, remedy)
        return _steps(readout, dataset) if readout.pool is None else _examples(readout, dataset)


def write_table(table: pd.DataFrame, out: PathLike) -> None:
    file = local(out)
    write_outputs(file.parent, {file.name: as_csv(table).encode()})


def _steps(readout: Readout, states: xr.Dataset) -> pd.DataFrame:
    outputs = readout.predict(states).values.reshape(states.sizes["time"], -1)
    timed = "time" in states.coords and states["time"].attrs.get("units") == "s"
    table: dict[str, Any] = {"row": range(len(outputs))}
    table |= {"time": states["time"].values} if timed else {}
    table |= {"trial": states["trial"].values} if "trial" in states.coords else {}
    names = readout.output_names
    names = ("prediction",) if len(names) == 1 else tuple(f"prediction {name}" for name in names)
    return pd.DataFrame(table | dict(zip(names, outputs.T, strict=True)))


def _examples(readout: Readout, states: xr.Dataset) -> pd.DataFrame:
    found = readout.classify(states)
    table: dict[str, Any] = {
        "row" if readout.pool == "row" else "trial": range(found.sizes["example"])
    }
    table |= {"trial": found["trial"].values} if "trial" in found.coords else {}
    scores = {f"score {name}": found["score"].sel({"class": name}) for name in readout.output_names}
    return pd.DataFrame(table | {"class": found["label"].values} | scores)


def _is_stored(path: PathLike) -> bool:
    """Whether it is a state dataset, and no lab file or folder of them."""
    file = Path(path).expanduser()
    if file.suffix.lower() in (".nc", ".nc4"):
        try:
            return bool(open_states(file))
        except UsageError:
            return False
    zipped = any(part.suffix.lower() == ".zip" for part in (file, *file.parents))
    return bool(address_of(path)) or zipped or (file / "zarr.json").exists()


def _from_file(readout: Readout, path: PathLike, trials: str | None) -> xr.Dataset:
    """Unlike an import, this drops no constant channel: one example's all are."""
    each = read_trials(path, _recipe(readout, path, trials))
    first, lengths = each[0], [len(roles["states"]) for roles in each]
    values = {role: np.concatenate([roles[role].values for roles in each]) for role in first}
    labels, units = list(first["states"].labels), list(first["states"].units)
    if readout.nodes and len(labels) == len(readout.nodes) and _by_name(readout):
        labels = list(
            readout.nodes
        )  # each was asked for by its name, which may end in another unit
    wanted = dict(zip(readout.nodes or (), readout.units or (), strict=False))
    for index, label in enumerate(labels):
        if factor := ratio(units[index], wanted.get(label, "")):
            values["states"][:, index] *= factor
            units[index] = wanted.get(label, "")
    variables = {"states": (("time", "node"), values["states"])}
    variables |= {"input": (("time", "channel"), values["input"])} if "input" in values else {}
    coords: dict[str, Any] = {"node": text(labels), "units": ("node", text(units))}
    coords |= {"trial": ("time", np.repeat(range(len(each)), lengths))} if len(each) > 1 else {}
    coords |= {"time": ("time", values["time"][:, 0], {"units": "s"})} if "time" in values else {}
    return StateDataset(variables, coords)


def _by_name(readout: Readout) -> bool:
    """Whether the nodes are the file's own channels, and were not made by the import."""
    recipe = readout.recipe or {}
    made = recipe.keys() & {"fold", "bin"} or recipe.get("each") in ("step", "node")
    parts = any(node.endswith((".real", ".imag")) or "#" in node for node in readout.nodes or ())
    return not (
        made
        or parts
        or str(recipe.get("trials")).startswith(("cells", "axis"))
        or any("*" in n for n in readout.nodes or ())
    )


def _recipe(readout: Readout, path: PathLike, trials: str | None) -> dict[str, Any]:
    given = readout.recipe or {}
    recipe = {key: given[key] for key in (*_READING, *_SHAPING) if key in given}
    if recipe.get("each") == "trial" and Path(path).expanduser().is_file():
        del recipe["each"]
    if recipe.keys() & {"resample", "bin"}:
        recipe["time"] = given["time"]
    if rows := given.get("rows"):  # of a step's file they are nodes; otherwise only thinning holds
        recipe["rows"] = (
            rows if recipe.get("each") == "step" else f"::{[*rows.split(':'), '', ''][2]}"
        )
    if readout.input_range is not None:
        if "input" not in given:
            remedy = "Import the file with its --input, and apply the readout to that recording"
            raise must("The input's column", "be known to a readout that sees it", "not", remedy)
        recipe |= {key: given[key] for key in ("input", "input_offset") if key in given}
    if readout.nodes and _by_name(readout):
        recipe["states"] = [
            split_unit(node)[0] if unit else node
            for node, unit in zip(readout.nodes, readout.units or repeat(""), strict=False)
        ]
    else:
        recipe["states"] = given.get("states", ":")
    return recipe | ({} if trials is None else {"trials": trials})
