"""Saving a substrate, trained weights included, and getting it back."""

from pathlib import Path
from typing import Any, cast

import xarray as xr

from rcsub._base.arrays import Floats
from rcsub._base.errors import must
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT, ModelRecord
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model
from rcsub._registry.plugins import Kind, registry
from rcsub._store.archive import PathLike, kind_of, locate
from rcsub._store.datasets import save_dataset
from rcsub._store.groups import read_dataset


def array_variable(name: str, array: Floats) -> tuple[list[str], Floats]:
    return [f"{name}_{axis}" for axis in range(array.ndim)], array


def restore(kind: Kind, record: ModelRecord, given: dict[str, Any]) -> Model:
    """Rebuild a substrate or a task from its record and from the values in `given`.

    Other parameters are set only where they come out differently, since a default may depend on
    other parameters. Idle ones are never set.
    """
    cls = registry().find(kind, record.name)
    if cls.version != record.version:
        raise must(
            f"The installed {kind} {record.name}",
            f"be model version {record.version}, as stored",
            f"version {cls.version}",
            "Install the plugin's release that made it",
        )
    stored = record.parameters
    first = {k: v for k, v in stored.items() if (k == "preset" and v) or _is_required(cls, k)}
    values = first | given
    while True:
        model = cls(**values)
        now = model.record()["parameters"]
        settled = {*values, *(model.idle_parameters() if isinstance(model, Substrate) else ())}
        differing = {k: v for k, v in stored.items() if k not in settled and now.get(k, ...) != v}
        if not differing:
            return model
        values |= differing


def _is_required(cls: type[Model], key: str) -> bool:
    return key in cls.model_fields and cls.model_fields[key].is_required()


def save_substrate(substrate: Substrate, out: PathLike) -> Path:
    """Write a substrate to a zarr folder, whose path then serves as a contender."""
    dataset = xr.Dataset(
        {name: array_variable(name, array) for name, array in substrate.arrays().items()},
        attrs={
            "rcsub_format": FORMAT,
            "kind": "substrate",
            "substrate": substrate.record(),
            "given": list(substrate.given),
            "versions": package_versions(),
        },
    )
    return save_dataset(dataset, out)


def open_substrate(path: PathLike) -> Substrate:
    """Read a saved substrate. Its plugin must be installed."""
    group = locate(path)
    if (kind := kind_of(group)) != "substrate":
        found = f"a {kind}" if kind else "something that rcsub did not make"
        raise must(str(path), "be a saved substrate", found, "Make one with rcsub.save_substrate")
    dataset = read_dataset(group)
    record = ModelRecord(**dataset.attrs["substrate"])
    given = {key: record.parameters[key] for key in dataset.attrs["given"]}
    given |= {str(name): array.values for name, array in dataset.data_vars.items()}
    return cast(Substrate, restore("substrate", record, given))
