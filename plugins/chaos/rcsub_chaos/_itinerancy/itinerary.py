"""What a run of symbols did: its order, its dwell times and how predictable it was."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import rcsub
from rcsub import Floats


@dataclass(frozen=True, eq=False)
class Itinerary:
    """The visits of one or more runs. Each run's first and last are cut off, so they are left out.

    Attributes:
        orders: For each run, the symbols in the order visited.
        dwells: For each run, the seconds that each visit lasted.
        symbols: How many symbols there are.
    """

    orders: tuple[NDArray[np.intp], ...]
    dwells: tuple[Floats, ...]
    symbols: int

    @classmethod
    def of(cls, run: xr.Dataset) -> Self:
        """Read what `Itinerant.run` returned."""
        dt = float(np.ptp(run["time"].values[:2]))
        return cls.of_steps([run["symbol"].values], dt, int(run.attrs["symbols"]))

    @classmethod
    def of_steps(cls, runs: Iterable[NDArray[np.intp]], dt: float, symbols: int) -> Self:
        """Read runs that give the symbol at each step."""
        orders, dwells = [], []
        for run in runs:
            starts = np.flatnonzero(np.diff(run)) + 1
            orders.append(run[starts[:-1]].astype(np.intp))
            dwells.append(dt * np.diff(starts))
        return cls(tuple(orders), tuple(dwells), symbols)

    @property
    def order(self) -> NDArray[np.intp]:
        return np.concatenate(self.orders)

    @property
    def dwell(self) -> Floats:
        return np.concatenate(self.dwells)

    @property
    def mean_dwell(self) -> Floats:
        """For each symbol; NaN if it was never visited."""
        total = np.bincount(self.order, self.dwell, self.symbols)
        return _ratio(total, np.bincount(self.order, minlength=self.symbols))

    @property
    def counts(self) -> NDArray[np.intp]:
        """Transitions, (from, to)."""
        pairs = self._words(2) @ [self.symbols, 1]
        return np.bincount(pairs, minlength=self.symbols**2).reshape(self.symbols, -1)

    @property
    def matrix(self) -> Floats:
        """Transition probabilities, (from, to); NaN for a symbol that was never left."""
        return _ratio(self.counts, self.counts.sum(axis=1, keepdims=True))

    def entropy(self, history: int = 3) -> float:
        """Bits of surprise in the next symbol, given the last few. A periodic orbit has none."""
        if history < 0:
            raise rcsub.must("history", "be 0 or more symbols", history, "Try 3")
        words = self._words(history + 1)
        return _entropy(words) - _entropy(words[:, :-1]) if len(words) else np.nan

    def _words(self, length: int) -> NDArray[np.intp]:
        words = [
            sliding_window_view(order, length) for order in self.orders if len(order) >= length
        ]
        return np.concatenate([np.empty((0, length), np.intp), *words])


def _ratio(total: NDArray[np.number], count: NDArray[np.intp]) -> Floats:
    return np.asarray(total / np.where(count, count, np.nan))


def _entropy(words: NDArray[np.intp]) -> float:
    shares = np.unique(words, axis=0, return_counts=True)[1] / len(words)
    return float(-shares @ np.log2(shares))
