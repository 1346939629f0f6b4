"""Saving a substrate, trained weights included, and getting it back."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import xarray as xr

from rcsub._base.arrays import Floats, array_digest
from rcsub._base.errors import UsageError, must
from rcsub._base.paths import PathLike
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model, ModelRecord, all_given, classes_in, submodels
from rcsub._registry.plugins import Kind, part_kind, registry
from rcsub._store.archive import kind_of, locate
from rcsub._store.datasets import save_dataset
from rcsub._store.groups import read_dataset
from rcsub._store.store import Store


def _array_variable(name: str, array: Floats) -> tuple[list[str], Floats]:
    return [f"{name}_{axis}" for axis in range(array.ndim)], array


@dataclass(frozen=True)
class _Stored:
    """What was stored beside a record: its arrays by hash, and which classes were the user's."""

    array: Callable[[str], Floats]
    own_classes: Mapping[str, str]


def _restore(
    kind: Kind, record: ModelRecord, stored: _Stored, given: Collection[str], like: Model | None
) -> Model:
    """Rebuild a model from its record, with the installed classes or with those of `like`.

    A record never names a file. A parameter outside the dotted keys `given` is set only where it
    comes out differently, since a default may depend on other parameters. Idle ones are never set.
    """
    cls = type(like) if like and like.name == record.name else _installed(kind, record, stored)
    if cls.version != record.version:
        raise must(
            f"The installed {kind} {record.name}",
            f"be model version {record.version}, as stored",
            f"version {cls.version}",
            "Install the plugin's release that made it",
        )

    def decoded(key: str, value: Any) -> Any:
        if _is_array(value):
            return stored.array(value["array"])
        if not (part := part_kind(cls, key.partition(".")[0])[0]) or value is None:
            return value
        if isinstance(value, list):
            return [decoded(f"{key}.{index}", item) for index, item in enumerate(value)]
        own = [k.removeprefix(f"{key}.") for k in given if k.startswith(f"{key}.")]
        return _restore(part, ModelRecord(**value), stored, own, like and submodels(like).get(key))

    held, fields = record.parameters, cls.model_fields
    needed = {*given, *(key for key, field in fields.items() if field.is_required())}
    keys = [k for k, v in held.items() if k in needed or _is_array(v) or (k == "preset" and v)]
    values: dict[str, Any] = {}
    while True:
        values |= {key: decoded(key, held[key]) for key in keys}
        model = cls(**values)
        now = model.record()["parameters"]
        settled = {*values, *(model.idle_parameters() if isinstance(model, Substrate) else ())}
        if not (keys := [k for k, v in held.items() if k not in settled and now.get(k, ...) != v]):
            return model


def _is_array(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"array", "shape"}


def own_classes(model: Model) -> dict[str, str]:
    """The user's own classes in a model, which no plugin offers, each with its `name`.

    Such a class may be installed later. One that goes by an installed name has its module before
    it, so that it never passes for that plugin's, even as an edited copy.
    """
    claims = registry().claims
    installed, taken = {cls for owners in claims.values() for cls in owners}, {n for _, n in claims}
    return {
        (f"{cls.__module__}.{cls.__name__}" if cls.name in taken else cls.__name__): cls.name
        for cls in classes_in(model)
        if issubclass(cls, Model)
        and cls not in installed
        and not cls.__module__.startswith("rcsub.")
    }


def _installed(kind: Kind, record: ModelRecord, stored: _Stored) -> type[Model]:
    """Never the installed class whose name a user's own class has merely inherited."""
    offered = {cls.__name__ for cls in registry().claims.get((kind, record.name), ())}
    for own, name in stored.own_classes.items():
        if name == record.name and own not in offered:
            raise UsageError(
                f"The class {own} must be installed to restore {name}, since stored data never run "
                "a file, but it is not. Install it under a name of its own, or make it from your "
                f"code with these parameters: {json.dumps(record.parameters)}."
            )
    return registry().find(kind, record.name)


def store_arrays(store: Store, models: Iterable[Model]) -> None:
    """Keep array parameters under their hashes, by which records name them."""
    for array in (array for model in models for array in model.arrays().values()):
        variables = {"array": _array_variable("axis", array)}
        store.append({f"arrays/{array_digest(array)}": xr.Dataset(variables)})


def restore_from(
    store: Store,
    kind: Kind,
    record: ModelRecord,
    own: Mapping[str, str],
    typed: str = "",
    like: Model | None = None,
) -> Model:
    """Restore a model of a stored run. Its `typed` form says which parameters were given."""
    stored = _Stored(lambda name: store.get(f"arrays/{name}")["array"].values, own)
    return _restore(kind, record, stored, re.findall(r"[:,]([\w.]+)=", typed), like)


def restore_unaided(record: ModelRecord) -> Substrate:
    """Restore a substrate from a state dataset's record, beside which no arrays are stored."""

    def refuse(name: str) -> Floats:
        raise UsageError(f"The array {name} of {record.name} must be stored, but it is not.")

    return cast(Substrate, _restore("substrate", record, _Stored(refuse, {}), (), None))


def save_substrate(substrate: Substrate, out: PathLike) -> Path:
    """Write a substrate to a zarr folder, whose path then serves as a contender."""
    dataset = xr.Dataset(
        {name: _array_variable(name, array) for name, array in substrate.arrays().items()},
        attrs={
            "rcsub_format": FORMAT,
            "kind": "substrate",
            "substrate": substrate.record(),
            "given": list(all_given(substrate)),
            "own_classes": own_classes(substrate),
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
    arrays = {array_digest(array.values): array.values for array in dataset.data_vars.values()}
    stored = _Stored(arrays.__getitem__, dataset.attrs.get("own_classes", {}))
    return cast(Substrate, _restore("substrate", record, stored, dataset.attrs["given"], None))
