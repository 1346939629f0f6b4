"""Recursive least squares on the weights into each plastic unit."""

import numpy as np

import rcsub
from rcsub import Floats


@rcsub.jit
def _update(inverse: Floats, heard: Floats, gain: Floats, share: Floats) -> None:
    """Set gain = P r and share = 1 / (1 + r·gain), then P -= share gain gainᵀ.

    The last axis is the unit. `inverse` holds the lower triangle of each P, row after row.
    """
    degree, units = heard.shape
    gain[:], share[:] = 0.0, 1.0
    for a in range(degree):
        row = a * (a + 1) // 2
        for b in range(a + 1):
            for i in range(units):
                gain[a, i] += inverse[row + b, i] * heard[b, i]
        for b in range(a):
            for i in range(units):
                gain[b, i] += inverse[row + b, i] * heard[a, i]
    for a in range(degree):
        for i in range(units):
            share[i] += gain[a, i] * heard[a, i]
    for i in range(units):
        share[i] = 1.0 / share[i]
    for a in range(degree - 1, -1, -1):  # backwards, to start on what is still in cache
        row = a * (a + 1) // 2
        for b in range(a + 1):
            for i in range(units):
                inverse[row + b, i] -= share[i] * gain[a, i] * gain[b, i]


class Plasticity:
    """Trains the existing links into the first `units` units, changing `weights` in place.

    Each unit has its own P, which starts as I. Its regressors are the rates of the units that it
    hears, and its error is its own rate minus its target.
    """

    def __init__(self, sources: np.ndarray, weights: Floats, units: int) -> None:
        degree = weights.shape[1]
        self._weights = weights[:units].T
        self._sources = np.array(sources[:units].T, np.intp, order="C")
        self._exists = np.array(self._weights != 0, np.float64, order="C")
        diagonal = np.eye(degree)[np.tril_indices(degree)]
        self._inverse = np.repeat(diagonal[:, None], units, axis=1)
        self._gain, self._share = np.empty((degree, units)), np.empty(units)

    def update(self, rates: Floats, target: Floats) -> None:
        _update(self._inverse, rates[self._sources] * self._exists, self._gain, self._share)
        self._weights -= self._gain * (self._share * (rates - target)[: len(self._share)])
