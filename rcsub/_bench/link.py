"""The way to an instrument. Only `Output` may use one, since it checks no limit."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import InstrumentError, RcsubError


class Link(ABC):
    """Blocks are (time, channel), in the device's own units.

    Attributes:
        level: Where a ramp down may begin; None if nothing was applied.
        identity: What the instrument calls itself.
        commands: What is sent to it, and where, as far as rcsub knows.
    """

    level: Floats | None = None
    identity = ""
    commands: Any = None

    def open(self) -> None:
        """Connect, and change nothing yet."""
        return

    def prepare(self, rest: Floats) -> None:
        return

    @abstractmethod
    def measure(self, block: Floats) -> tuple[Any, Floats | None]:
        """The readings, and the seconds from the block's start to each row, if those are known."""

    @abstractmethod
    def wind_down(self, ramp: Floats) -> None:
        """Apply a ramp whose last row is the rest, whatever went before, and let go."""


class FunctionLink(Link):
    """A user's function. With `flat`, it takes the one channel as (time,)."""

    def __init__(self, function: Callable[[Floats], Any], flat: bool, rest: Floats) -> None:
        self._function, self._flat, self._rest = function, flat, rest

    def measure(self, block: Floats) -> tuple[Any, None]:
        # If it is cut short, its level is unknown. A jump within the block's range is no new risk.
        self.level = np.clip(self._rest, block.min(axis=0), block.max(axis=0))
        readings = self._call(block)
        self.level = block[-1]
        return readings, None

    def wind_down(self, ramp: Floats) -> None:
        """A function whose reading fails may stop after its first write, so that must be rest."""
        if len(ramp) > 1:
            with suppress(Exception):
                self._call(ramp)
                return
        self._call(ramp[-1:])

    def _call(self, block: Floats) -> Any:
        try:
            return self._function((block[:, 0] if self._flat else block).copy())
        except RcsubError as error:  # which a search would take for a poor setting, and go on
            raise InstrumentError(str(error)) from error


class StandIn(Link):
    """Counts steps in place of an instrument. Its readings are the latest inputs, with noise."""

    def __init__(self, readings: int) -> None:
        self.steps, self._past, self._rng = 0, np.zeros(readings), np.random.default_rng(0)

    def prepare(self, rest: Floats) -> None:
        self._rest = rest

    def measure(self, block: Floats) -> tuple[Floats, None]:
        # Another seed's drive may end at any of its levels, so count the longest ramp.
        self.level = block[np.abs(block - self._rest).max(axis=1).argmax()]
        self.steps, width = self.steps + len(block), len(self._past)
        series = np.r_[self._past, block.ravel()]
        self._past, stride = series[-width:], block.shape[1]
        windows = np.lib.stride_tricks.sliding_window_view(series, width)[stride::stride]
        return windows * self._rng.normal(1, 1e-6, windows.shape), None

    def wind_down(self, ramp: Floats) -> None:
        self.steps += len(ramp) - 1
