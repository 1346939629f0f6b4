"""Saving a substrate, trained weights included, and getting it back."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, cast

import xarray as xr

from rcsub._base.arrays import Floats, array_digest
from rcsub._base.errors import UsageError, must
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model, ModelRecord, all_given, classes_in, submodels
from rcsub._registry.plugins import Kind, part_kind, registry
from rcsub._store.archive import PathLike, kind_of, locate
from rcsub._store.datasets import save_dataset
from rcsub._store.groups import read_dataset
from rcsub._store.store import Store


def _array_variable(name: str, array: Floats) -> tuple[list[str], Floats]:
    return [f"{name}_{axis}" for axis in range(array.ndim)], array


def restore(
    kind: Kind,
    record: ModelRecord,
    array: Callable[[str], Floats],
    given: Collection[str] = (),
    like: Model | None = None,
) -> Model:
    """Rebuild a model from its record, with the installed classes or with those of `like`.

    A record never names a file. `array` gives an array parameter for its hash. A parameter
    outside the dotted keys `given` is set only where it comes out differently, since a default may
    depend on other parameters. Idle ones are never set.
    """
    cls = type(like) if like and like.name == record.name else registry().find(kind, record.name)
    if cls.version != record.version:
        raise must(
            f"The installed {kind} {record.name}",
            f"be model version {record.version}, as stored",
            f"version {cls.version}",
            "Install the plugin's release that made it",
        )

    def decoded(key: str, value: Any) -> Any:
        if _is_array(value):
            return array(value["array"])
        if not (part := part_kind(cls, key.partition(".")[0])[0]) or value is None:
            return value
        if isinstance(value, list):
            return [decoded(f"{key}.{index}", item) for index, item in enumerate(value)]
        own = [k.removeprefix(f"{key}.") for k in given if k.startswith(f"{key}.")]
        return restore(part, ModelRecord(**value), array, own, like and submodels(like).get(key))

    stored, fields = record.parameters, cls.model_fields
    needed = {*given, *(key for key, field in fields.items() if field.is_required())}
    keys = [k for k, v in stored.items() if k in needed or _is_array(v) or (k == "preset" and v)]
    values: dict[str, Any] = {}
    while True:
        values |= {key: decoded(key, stored[key]) for key in keys}
        model = cls(**values)
        now = model.record()["parameters"]
        settled = {*values, *(model.idle_parameters() if isinstance(model, Substrate) else ())}
        if not (
            keys := [k for k, v in stored.items() if k not in settled and now.get(k, ...) != v]
        ):
            return model


def _is_array(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"array", "shape"}


def own_classes(model: Model) -> dict[str, str]:
    """The user's own classes in a model, which no plugin offers, each with its `name`."""
    installed = {cls for owners in registry().claims.values() for cls in owners}
    own = (cls for cls in classes_in(model) if cls not in installed)
    return {cls.__name__: cls.name for cls in own if issubclass(cls, Model)}


def require_installed(own: Mapping[str, str], record: ModelRecord) -> None:
    """Never restore a user's own class as the installed one whose name it has inherited."""
    for cls, name in own.items():
        if cls not in (other.__name__ for other in registry().claims.get(("substrate", name), ())):
            raise UsageError(
                f"The class {cls} must be installed to restore {record.name}, since stored data "
                "never run a file, but it is not. Install it as a plugin, or make it from your own "
                f"code with these parameters: {json.dumps(record.parameters)}."
            )


def store_arrays(store: Store, models: Iterable[Model]) -> None:
    """Keep array parameters under their hashes, by which records name them."""
    for array in (array for model in models for array in model.arrays().values()):
        variables = {"array": _array_variable("axis", array)}
        store.append({f"arrays/{array_digest(array)}": xr.Dataset(variables)})


def restore_from(store: Store, kind: Kind, record: ModelRecord, like: Model | None = None) -> Model:
    return restore(kind, record, lambda name: store.get(f"arrays/{name}")["array"].values, (), like)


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
    require_installed(dataset.attrs.get("own_classes", {}), record)
    arrays = {array_digest(array.values): array.values for array in dataset.data_vars.values()}
    return cast(Substrate, restore("substrate", record, arrays.__getitem__, dataset.attrs["given"]))
