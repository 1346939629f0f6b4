"""Recursive least squares."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats
from rcsub._base.errors import must


class RLS:
    """A readout y = r @ weights that learns one row at a time, without an intercept.

    With k = P r and c = 1 / (1 + r·k): P <- P - c k kᵀ and weights <- weights - c k eᵀ, where e is
    the error before the update and P starts as I / ridge. After any rows, the weights are those
    of ridge regression on them.
    """

    def __init__(self, n_features: int, n_outputs: int = 1, *, ridge: float = 1.0) -> None:
        if not 0 < ridge < np.inf:
            raise must("The ridge penalty of RLS", "be above 0", ridge, "Try 1")
        self.ridge = ridge
        self.weights: Floats = np.zeros((n_features, n_outputs))
        self._inverse = np.eye(n_features, order="F") / ridge  # only its upper half is kept up

    def __call__(self, features: Floats) -> Floats:
        return features @ self.weights

    def update(self, features: Floats, target: ArrayLike) -> Floats:
        """Learn from one row, and return the error that it had before."""
        error: Floats = self(features) - np.asarray(target)
        if not np.isfinite(error).all():
            raise must("Each row and its target", "be finite", "not", "Check them for NaN")
        gain = scipy.linalg.blas.dsymv(1.0, self._inverse, features)
        share = 1 / (1 + features @ gain)
        self._inverse = scipy.linalg.blas.dsyr(-share, gain, a=self._inverse, overwrite_a=True)
        self.weights -= np.outer(share * gain, error)
        return error
