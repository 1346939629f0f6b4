"""Contenders and tasks as the user named them, and how wide each contender's readout is."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from rcsub._base.errors import must
from rcsub._bench.instrument import Instrument
from rcsub._model.model import Model
from rcsub._registry.plugins import registry
from rcsub._registry.specs import TaskLike, task
from rcsub._sources.resolve import ContenderLike, source_of
from rcsub._sources.source import Source
from rcsub._tasks.base import Task

DEFAULT_WIDTH = 100
DEFAULT_TASKS = ("narma10", "memory")


@dataclass(frozen=True, eq=False)
class Contender:
    """A source under the label that the user gave it, and perhaps its place on a grid."""

    label: str
    source: Source
    grid: Mapping[str, Any] = field(default_factory=dict)
    grid_of: str | None = None

    @classmethod
    def of(cls, spec: ContenderLike, label: str | None = None) -> Self:
        source = source_of(spec, label)
        return cls(label or _label_of(spec, source), source)

    def at_width(self, width: int, n_inputs: int) -> Self:
        """Size it to at least `width` readings, unless the user fixed its size."""
        source = self.source.sized(width, n_inputs)
        if (most := source.count_readings(n_inputs)) < width:
            requirement = f"be at least the {width} features asked for"
            remedy = f"Ask for at most {most}" + (
                ", or leave out its size" if source.simulates else ""
            )
            raise must(f"The width of {self.label}", requirement, f"{most} readings", remedy)
        return replace(self, source=source)


def contenders_of(specs: Any) -> list[Contender]:
    """Resolve what the user listed; with nothing listed, the plugins' line-up."""
    if specs is None:
        claims = registry().claims.items()
        specs = [
            name for (_, name), owners in claims if any(getattr(c, "lineup", 0) for c in owners)
        ]
    return [Contender.of(spec, label) for label, spec in _labelled(specs)]


def tested_on(contenders: list[Contender], test: Any) -> list[Contender]:
    """The recordings among them as scored on `test`: a second one, or the numbers of trials."""
    if test is None:
        return contenders
    is_recording = isinstance(test, str | os.PathLike | xr.Dataset)
    count = sum(not contender.source.takes_drive for contender in contenders)
    if not count or (count > 1 and is_recording):
        thing, remedy = "The number of recordings", "Name the one to fit among the contenders"
        raise must(thing, "be one with --test-on", count, remedy)
    label = "the test recording" if isinstance(test, xr.Dataset) else str(test)
    other = source_of(test, label) if is_recording else np.ravel(test).tolist()
    return [replace(c, source=c.source.tested_on(other)) for c in contenders]


def tasks_of(specs: Any, contenders: Iterable[Contender] = ()) -> dict[str, Task]:
    """Resolve what the user listed; with nothing listed, what a recording's data call for."""
    usual = dict.fromkeys(name for c in contenders for name in c.source.usual_tasks())
    named = _labelled((list(usual) or DEFAULT_TASKS) if specs is None else specs)
    pairs = [labelled_task(spec, label) for label, spec in named]
    require_distinct((label for label, _ in pairs), "task", "Remove one")
    return dict(pairs)


def labelled_task(spec: TaskLike, label: str | None = None) -> tuple[str, Task]:
    made = task(spec)
    return label or _label_of(spec, made), made


def sized(
    contenders: list[Contender], width: int | None, n_inputs: int
) -> list[tuple[Contender, int]]:
    """Each contender, sized for `n_inputs` channels, with the width of its readout."""
    if width is not None:
        return [(contender.at_width(width, n_inputs), width) for contender in contenders]
    given = {c: c.source.count_readings(n_inputs) for c in contenders if c.source.size_is_given()}
    common = next(iter(given.values()), DEFAULT_WIDTH)
    return [
        (c, given[c]) if c in given else (c.at_width(common, n_inputs), common) for c in contenders
    ]


def require_distinct(labels: Iterable[str], kind: str, remedy: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise must(f"The {kind} {label!r}", "appear once", "repeated", remedy)


def _label_of(spec: object, made: object) -> str:
    return str(spec if isinstance(spec, str | os.PathLike) else made)


def _labelled(specs: Any) -> list[tuple[str | None, Any]]:
    """Read one thing, a sequence of them, or a mapping from labels to them."""
    if isinstance(specs, str | os.PathLike | Model | type | xr.Dataset | Instrument):
        return [(None, specs)]
    if isinstance(specs, Mapping):
        return [(str(label), spec) for label, spec in specs.items()]
    return [(None, spec) for spec in specs]
