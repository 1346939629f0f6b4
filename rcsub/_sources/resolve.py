"""From what a user named, or what a store recorded, to a source."""

from collections.abc import Mapping
from typing import Any, TypeAlias, cast

import xarray as xr

from rcsub._base.errors import must
from rcsub._base.paths import PathLike
from rcsub._devices.states import checked_states
from rcsub._devices.substrate import Substrate
from rcsub._registry.saved import restore_from
from rcsub._registry.specs import SubstrateLike, is_saved, substrate
from rcsub._sources.recording import Recording
from rcsub._sources.simulation import Simulation
from rcsub._sources.source import Source
from rcsub._sources.yardsticks import stored_yardstick
from rcsub._store.archive import kind_of, locate
from rcsub._store.datasets import is_netcdf, open_states
from rcsub._store.records import RunRecord
from rcsub._store.store import Store

ContenderLike: TypeAlias = SubstrateLike | xr.Dataset


def source_of(
    spec: ContenderLike, label: str | None = None, parameters: Mapping[str, Any] | None = None
) -> Source:
    """Resolve a typed form, a path or an object. `label` is what a recording calls itself."""
    if isinstance(spec, xr.Dataset):
        return Recording(checked_states(spec), label or "recording")
    path = cast(PathLike, spec)
    if is_saved(spec) and (is_netcdf(path) or kind_of(locate(path)) != "substrate"):
        if parameters:
            raise must("A recording", "have no parameters", "given some", "Remove them")
        return Recording(open_states(path), label or str(spec))
    return Simulation(substrate(spec, **parameters or {}))


def substrate_of(spec: ContenderLike, use: str) -> Substrate:
    return source_of(spec).as_substrate(use)


def stored_source(store: Store, run: RunRecord, like: Substrate | None = None) -> Source:
    """The source of a stored run, from the plugins that are installed now or from `like`."""
    if (record := run.substrate) is None:
        raise must(
            "What is restored", "be a substrate", "a recording", "Name a simulated contender"
        )
    if yardstick := stored_yardstick(record):
        return yardstick
    return Simulation(
        cast(
            Substrate,
            restore_from(store, "substrate", record, run.own_classes, run.contender, like),
        )
    )
