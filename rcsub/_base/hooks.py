"""The three hooks through which a plugin registers what it offers."""

from collections.abc import Iterable
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("rcsub")
hookimpl = pluggy.HookimplMarker("rcsub")


@hookspec
def rcsub_substrates() -> Iterable[type[Any]] | None:
    """Return subclasses of `rcsub.Substrate`."""


@hookspec
def rcsub_tasks() -> Iterable[type[Any]] | None:
    """Return subclasses of `rcsub.Task`."""


@hookspec
def rcsub_experiments() -> Iterable[type[Any]] | None:
    """Return subclasses of `rcsub.Experiment`."""
