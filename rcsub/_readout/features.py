"""Features that are made from measured readings: their past values, and their products."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must
from rcsub._devices.drive import trial_slices

MOST_TERMS = 20_000


@dataclass(frozen=True, eq=False)
class Features:
    """All products of up to `degree` values of z(t), z(t-1), ..., z(t-lags).

    They come by rising degree, and within a degree by the age of their oldest factor. Before a
    series or a trial starts, z holds its first value.

    Attributes:
        centre, spread: z = (reading - centre) / spread; None where z is the reading itself.
    """

    lags: int = 0
    degree: int = 1
    centre: Floats | None = None
    spread: Floats | None = None

    def __post_init__(self) -> None:
        if self.lags < 0 or self.degree < 1:
            found = f"{self.lags} and {self.degree}"
            raise must("lags and degree", "be at least 0 and 1", found, "Raise them")

    def count(self, width: int) -> int:
        """How many features `width` readings give."""
        return math.comb(width * (self.lags + 1) + self.degree, self.degree) - 1

    def require_few(self, width: int) -> None:
        if (count := self.count(width)) > max(MOST_TERMS, width):
            thing = f"The number of features from {width} readings"
            raise must(thing, f"be at most {MOST_TERMS}", count, "Lower the width, lags or degree")

    def standardised(self, training: Floats) -> Self:
        """Centre the readings before they are multiplied, or an offset would swallow digits."""
        if self.degree == 1:
            return self
        centre, spread = training.mean(axis=0), training.std(axis=0)
        varies = np.ptp(training, axis=0) > 4 * np.spacing(np.abs(centre))
        return replace(self, centre=centre, spread=np.where(varies & (spread > 0), spread, np.inf))

    def names(self, nodes: Sequence[str]) -> list[str]:
        """Such as `x3`, `x3[t-1]` and `x0*x3[t-1]`."""
        past = [f"{node}[t-{lag}]" for lag in range(1, self.lags + 1) for node in nodes]
        blocks = [[*nodes, *past]]
        for lower, factor in _products(len(blocks[0]), self.degree):
            pairs = zip(lower, factor, strict=True)
            blocks.append([f"{blocks[-1][i]}*{blocks[0][j]}" for i, j in pairs])
        return [name for block in blocks for name in block]

    def __call__(self, readings: Floats, trial: NDArray[Any] | None = None) -> Floats:
        """Map readings (time, reading) to features (time, feature). `trial` numbers each row's."""
        if self.lags:
            trials = trial_slices(trial, len(readings))
            first = np.concatenate([np.full(rows.stop - rows.start, rows.start) for rows in trials])
            ages = np.arange(len(readings))[:, None] - np.arange(self.lags + 1)
            readings = readings[np.maximum(ages, first[:, None])].reshape(len(readings), -1)
        return self.of_windows(readings)

    def of_windows(self, windows: Floats) -> Floats:
        """The same, where each row already holds the readings of lags + 1 steps, newest first."""
        if self.centre is not None and self.spread is not None:
            steps = windows.reshape(*windows.shape[:-1], self.lags + 1, -1)
            windows = ((steps - self.centre) / self.spread).reshape(windows.shape)
        blocks = [windows]
        for lower, factor in _products(windows.shape[-1], self.degree):
            blocks.append(blocks[-1].take(lower, -1) * windows.take(factor, -1))
        return np.concatenate(blocks, axis=-1) if self.degree > 1 else windows


@functools.lru_cache(maxsize=16)
def _products(count: int, degree: int) -> list[tuple[Indices, Indices]]:
    """For each degree from 2, each product's index in the degree below, and its last factor."""
    steps = []
    for below in range(1, degree):
        heads = [math.comb(factor + below, below) for factor in range(count)]
        steps.append(
            (np.concatenate([np.arange(n) for n in heads]), np.repeat(range(count), heads))
        )
    return steps
