"""Forecasting by analogues: what followed the training inputs that were most like the present."""

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats
from rcsub._model.model import Model
from rcsub._model.parameters import param
from rcsub._sources.taps import Shape

_TAPS, _STRIDES = 8, (1, 2, 4, 8, 16)
_MOST_NEIGHBOURS, _FOLDS = 4, 10


class Analogues(Model):
    """For each stride, the inputs `horizon` steps after the nearest windows of eight taps."""

    name = "nearest-neighbour"

    width: int = param(..., "The most readings; a neighbour gives one for each channel.", ge=1)
    horizon: int = param(..., "How far ahead it looks.", unit="steps", ge=1)

    def count_neighbours(self, n_inputs: int) -> int:
        return max(min(self.width // n_inputs, _MOST_NEIGHBOURS), 1)

    def labels(self, n_inputs: int) -> list[str]:
        ranks = range(1, self.count_neighbours(n_inputs) + 1)
        return [f"u{c} after {k}/{s}" for s in _STRIDES for k in ranks for c in range(n_inputs)]

    def shapes(self, n_inputs: int) -> list[Shape]:
        count = n_inputs * self.count_neighbours(n_inputs)
        return [
            Shape(index * count + np.arange(count), {"taps": _TAPS, "stride": stride})
            for index, stride in enumerate(_STRIDES)
        ]

    def readings(self, inputs: Floats, known: NDArray[np.bool_]) -> Floats:
        """Neighbours come from the `known` rows alone, and so does what followed them.

        A known row would be its own nearest neighbour, so it looks outside its tenth of them.
        """
        from scipy.spatial import KDTree

        rows, count = np.arange(len(inputs)), self.count_neighbours(inputs.shape[1])
        library = np.flatnonzero(known[: -self.horizon] & known[self.horizon :])
        fold = np.where(known, (known.cumsum() - 1) * _FOLDS // known.sum(), _FOLDS)
        found = np.zeros((len(inputs), len(_STRIDES), count, inputs.shape[1]))
        for index, stride in enumerate(_STRIDES):
            ages = stride * np.arange(_TAPS)
            windows = inputs[np.maximum(rows[:, None] - ages, 0)].reshape(len(rows), -1)
            for asking in np.unique(fold):
                others = library[fold[library] != asking]
                if len(others) >= count:
                    tree = KDTree(windows[others])
                    nearest = tree.query(windows[fold == asking], range(1, count + 1))[1]
                    found[fold == asking, index] = inputs[others[nearest] + self.horizon]
        return found.reshape(len(inputs), -1)
