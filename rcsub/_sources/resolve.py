"""From what a user named, or what a store recorded, to a source."""

import os
import re
from collections.abc import Mapping
from typing import Any, TypeAlias, cast

import xarray as xr

from rcsub._base.errors import must
from rcsub._base.paths import PathLike
from rcsub._bench.instrument import Instrument
from rcsub._bench.scpi import read_instrument
from rcsub._devices.states import checked_states
from rcsub._devices.substrate import Substrate
from rcsub._registry.saved import restore_from
from rcsub._registry.specs import SubstrateLike, is_saved, parse, substrate
from rcsub._sources.bench import Bench
from rcsub._sources.recording import Recording
from rcsub._sources.simulation import Simulation
from rcsub._sources.source import Source
from rcsub._sources.twin import TwinSource
from rcsub._sources.yardsticks import stored_yardstick
from rcsub._store.archive import kind_of, locate
from rcsub._store.datasets import is_netcdf, open_states
from rcsub._store.records import RunRecord
from rcsub._store.store import Store
from rcsub._twins.model import Twin

ContenderLike: TypeAlias = SubstrateLike | xr.Dataset | Instrument

_INSTRUMENT_FILE = re.compile(r"(?![\w-]+:\s*[\w.-]+\s*=)(.+?\.toml)(?:[:,](.*))?", re.S | re.I)


def source_of(
    spec: ContenderLike, label: str | None = None, parameters: Mapping[str, Any] | None = None
) -> Source:
    """Resolve a typed form, a path or an object. `label` is what a recording calls itself."""
    if isinstance(spec, xr.Dataset):
        return Recording(checked_states(spec), label or "recording")
    if isinstance(spec, str | os.PathLike) and (file := _INSTRUMENT_FILE.fullmatch(str(spec))):
        spec = read_instrument(file[1]).replace(**parse(f"instrument:{file[2] or ''}")[1])
    if isinstance(spec, Instrument):
        return Bench(spec.replace(**parameters or {}))
    path = cast(PathLike, spec)
    if is_saved(spec) and (is_netcdf(path) or kind_of(locate(path)) != "substrate"):
        if parameters:
            raise must("A recording", "have no parameters", "given some", "Remove them")
        return Recording(open_states(path), label or str(spec))
    return _simulation(substrate(spec, **parameters or {}))


def _simulation(model: Substrate) -> Source:
    return TwinSource(model) if isinstance(model, Twin) else Simulation(model)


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
    return _simulation(
        cast(
            Substrate,
            restore_from(store, "substrate", record, run.own_classes, run.contender, like),
        )
    )
