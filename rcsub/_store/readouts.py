"""Saved readouts, which open with plain xarray too."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.errors import must
from rcsub._base.paths import PathLike
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT, text
from rcsub._readout.features import Features
from rcsub._readout.readout import Readout
from rcsub._store.archive import kind_of, locate
from rcsub._store.datasets import save_dataset
from rcsub._store.groups import read_dataset

_ARRAYS = {
    "weights": ("term", "output"),
    "mean": "term",
    "scale": "term",
    "intercept": "output",
    "penalty": "output",
}
_NAMES = ("nodes", "units", "outputs")
_ATTRIBUTES = ("among_more", "flat", "pool", "inputs", "interval", "recipe", "origin")


def save_readout(readout: Readout, out: PathLike) -> Path:
    """Write a readout to a zarr folder, with its features, node names, units and scaling."""
    features = readout.features
    variables: dict[str, Any] = {
        key: (dims, getattr(readout, key)) for key, dims in _ARRAYS.items()
    }
    if features.centre is not None:
        variables |= {
            "centre": ("reading", features.centre),
            "spread": ("reading", features.spread),
        }
    if readout.input_range is not None:
        variables |= {"input_range": (("end", "channel"), np.array(readout.input_range))}
    attributes = {
        "rcsub_format": FORMAT,
        "kind": "readout",
        "lags": features.lags,
        "degree": features.degree,
        **{key: getattr(readout, key) for key in (*_NAMES, *_ATTRIBUTES)},
        "versions": package_versions(),
    }
    terms = {"term": text(features.names(readout.columns))}
    return save_dataset(xr.Dataset(variables, terms, attributes), out)


def open_readout(path: PathLike) -> Readout:
    """Read a saved readout. It needs no plugin."""
    if (kind := kind_of(group := locate(path))) != "readout":
        found = {None: "something that rcsub did not make", "states": "a state dataset"}
        raise must(
            str(path),
            "be a saved readout",
            found.get(kind, f"a {kind}"),
            "Make one with `rcsub fit`",
        )
    dataset = read_dataset(group)
    held, attributes = {key: v.values for key, v in dataset.data_vars.items()}, dataset.attrs
    fields: dict[str, Any] = {key: held[key] for key in _ARRAYS}
    fields |= {key: attributes[key] for key in _ATTRIBUTES}
    fields |= {key: attributes[key] and tuple(attributes[key]) for key in (*_NAMES, "origin")}
    return Readout(
        features=Features(
            attributes["lags"], attributes["degree"], held.get("centre"), held.get("spread")
        ),
        input_range=tuple(held["input_range"]) if "input_range" in held else None,
        **fields,
    )
