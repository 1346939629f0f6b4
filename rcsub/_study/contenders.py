"""Contenders: what the user named, and how wide each one's readout is."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self, TypeAlias

import xarray as xr

from rcsub._base.errors import must
from rcsub._devices.states import checked_states
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model
from rcsub._registry import plugins as _registry
from rcsub._registry.saved import open_substrate
from rcsub._store.archive import PathLike, kind_of, locate
from rcsub._store.datasets import open_states

DEFAULT_WIDTH = 100

ContenderLike: TypeAlias = PathLike | Substrate | type[Substrate] | xr.Dataset


@dataclass(frozen=True, eq=False)
class Contender:
    """A substrate or a recording under the label that the user gave it."""

    label: str
    subject: Substrate | xr.Dataset
    grid: Mapping[str, Any] = field(default_factory=dict)
    grid_of: str | None = None

    @property
    def n_readings(self) -> int:
        subject = self.subject
        return subject.n_readings if isinstance(subject, Substrate) else subject.sizes["node"]

    @property
    def size_is_given(self) -> bool:
        """Whether it was typed, is a preset's, or is a recording's."""
        subject = self.subject
        if not isinstance(subject, Substrate) or subject.size_is_fixed():
            return True
        settled = {*subject.model_fields_set, *subject.presets.get(str(subject.preset), {})}
        return not settled.isdisjoint(subject.size_parameters)

    def at_width(self, features: int) -> Self:
        """Size it to at least `features` readings, unless the user fixed its size."""
        subject = self.subject
        if isinstance(subject, Substrate) and not subject.size_is_fixed():
            return replace(self, subject=subject.sized(features))
        if self.n_readings < features:
            raise must(
                f"The width of {self.label}",
                f"be at least the {features} features asked for",
                f"{self.n_readings} readings",
                f"Ask for at most {self.n_readings}"
                + ", or leave out its size" * isinstance(subject, Substrate),
            )
        return self


def subject_of(spec: ContenderLike) -> Substrate | xr.Dataset:
    """Resolve a name, a path or an object. A name wins over a folder that has the same one."""
    if isinstance(spec, xr.Dataset):
        return checked_states(spec)
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and _is_path(spec)):
        is_substrate = kind_of(locate(spec)) == "substrate"
        return open_substrate(spec) if is_substrate else open_states(spec)
    return _registry.substrate(spec)


def _is_path(spec: str) -> bool:
    name = spec.partition(":")[0].strip()
    if name in _registry.substrates():
        return False
    return not _registry.NAME.fullmatch(name) or (Path(spec) / "zarr.json").exists()


def label_of(spec: object, made: Model | xr.Dataset) -> str:
    if isinstance(spec, str | os.PathLike):
        return str(spec)
    return "recording" if isinstance(made, xr.Dataset) else str(made)


def labelled(specs: Any) -> list[tuple[str | None, Any]]:
    """Read one thing, a sequence of them, or a mapping from labels to them."""
    if isinstance(specs, str | os.PathLike | Model | type | xr.Dataset):
        return [(None, specs)]
    if isinstance(specs, Mapping):
        return [(str(label), spec) for label, spec in specs.items()]
    return [(None, spec) for spec in specs]


def require_distinct(labels: Iterable[str], kind: str, remedy: str) -> None:
    seen = set()
    for label in labels:
        if label in seen:
            raise must(f"The {kind} {label!r}", "appear once", "repeated", remedy)
        seen.add(label)


def contenders_of(specs: Any) -> list[Contender]:
    """Resolve what the user listed; with nothing listed, the plugins' line-up."""
    if specs is None:
        claims = _registry.registry().claims
        specs = [
            name
            for (_, name), owners in claims.items()
            if any(getattr(cls, "lineup", False) for cls in owners)
        ]
    contenders = []
    for label, spec in labelled(specs):
        subject = subject_of(spec)
        contenders.append(Contender(label or label_of(spec, subject), subject))
    return contenders


def sized(contenders: list[Contender], features: int | None) -> list[tuple[Contender, int]]:
    """Each contender, sized, with the width of its readout."""
    if features is not None:
        return [(contender.at_width(features), features) for contender in contenders]
    common = next((c.n_readings for c in contenders if c.size_is_given), DEFAULT_WIDTH)
    return [
        (c, c.n_readings) if c.size_is_given else (c.at_width(common), common) for c in contenders
    ]
