"""What a run of symbols did: its order, its dwell times and how predictable it was."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

import rcsub
from rcsub import Floats
from rcsub_chaos._training import require_count, require_positive

_FEWEST_REPEATS = 10
"""Of each history, on average. The entropy is then low by about 0.07 bit for two successors."""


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
        """Read what `Itinerant.run` returned. Runs may be stacked along any other dimension."""
        if not (isinstance(run, xr.Dataset) and {"symbol", "time"} <= run.variables.keys()):
            requirement = "be a dataset with `symbol` and the coordinate `time`"
            raise rcsub.must(
                "The run", requirement, "not one", "For arrays, use Itinerary.of_steps"
            )
        if "symbols" not in run.attrs:
            remedy = "Add it with run.assign_attrs(symbols=...)"
            raise rcsub.must(
                "The run's attribute `symbols`", "give their number", "missing", remedy
            )
        time = rcsub.as_floats(run["time"].values, "The run's time")
        gaps = np.diff(np.atleast_1d(time))
        if not (len(gaps) and np.ptp(gaps) < 1e-3 * gaps.min()):
            raise rcsub.must(
                "The run's time",
                "rise in equal steps",
                f"in steps of {gaps.min():g} to {gaps.max():g} s" if len(gaps) else "too short",
                'Give a whole stretch, and join runs with xr.concat(runs, "run")',
            )
        runs = run["symbol"].transpose(..., "time").values.reshape(-1, len(time))
        return cls.of_steps(runs, float(gaps[0]), run.attrs["symbols"])

    @classmethod
    def of_steps(cls, runs: Iterable[ArrayLike], dt: float, symbols: int) -> Self:
        """Read runs that give the symbol, from 0 to `symbols` - 1, at each step of `dt` seconds."""
        require_positive("dt", dt, "Give the seconds between two entries")
        require_count("symbols", symbols)
        orders, dwells = [], []
        for index, values in enumerate(runs):
            run = rcsub.as_floats(values, thing := f"Run {index}")
            if run.ndim != 1:
                found, remedy = f"of shape {run.shape}", "Give a list of runs, even of one"
                raise rcsub.must(thing, "have one symbol for each step", found, remedy)
            if len(strange := np.setdiff1d(run, range(symbols))):
                requirement = f"be a whole number from 0 to {symbols - 1}"
                remedy = "Number the symbols from 0, and count them all in `symbols`"
                raise rcsub.must(f"A symbol of run {index}", requirement, f"{strange[0]:g}", remedy)
            starts = np.flatnonzero(np.diff(run)) + 1
            orders.append(run[starts[:-1]].astype(np.intp))
            dwells.append(dt * np.diff(starts))
        require_count("The number of runs", len(orders))
        return cls(tuple(orders), tuple(dwells), int(symbols))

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
        pairs = _words(self.orders, 2) @ [self.symbols, 1]
        return np.bincount(pairs, minlength=self.symbols**2).reshape(self.symbols, -1)

    @property
    def matrix(self) -> Floats:
        """Transition probabilities, (from, to); NaN for a symbol that was never left."""
        return _ratio(self.counts, self.counts.sum(axis=1, keepdims=True))

    def entropy(self, history: int = 3) -> float:
        """Bits of surprise in the next symbol, given the last few. A periodic orbit has none.

        It is estimated from frequencies, so it comes out low, and warns, if histories are rare.
        """
        require_count("history", history, least=0)
        pasts = _words(self.orders, history + 1)[:, :-1]
        if len(pasts) < _FEWEST_REPEATS * (kinds := len(np.unique(pasts, axis=0))):
            warnings.warn(
                f"The entropy may be far too low: each history of {history} symbols must occur "
                f"about {_FEWEST_REPEATS} times, but it occurs {len(pasts) / kinds:.2g} times on "
                "average. Run for longer, or shorten the history.",
                stacklevel=2,
            )
        return conditional_entropy(self.orders, history)


def conditional_entropy(orders: Iterable[NDArray[np.intp]], history: int) -> float:
    words = _words(orders, history + 1)
    return _entropy(words) - _entropy(words[:, :-1]) if len(words) else np.nan


def _words(orders: Iterable[NDArray[np.intp]], length: int) -> NDArray[np.intp]:
    words = [sliding_window_view(order, length) for order in orders if len(order) >= length]
    return np.concatenate([np.empty((0, length), np.intp), *words])


def _ratio(total: NDArray[np.number], count: NDArray[np.intp]) -> Floats:
    return np.asarray(total / np.where(count, count, np.nan))


def _entropy(words: NDArray[np.intp]) -> float:
    shares = np.unique(words, axis=0, return_counts=True)[1] / len(words)
    return float(-shares @ np.log2(shares))
