"""Ridge regression on second moments, for features that are far from linearly dependent.

The normal equations square the condition number, so `ridge.py` avoids them. But noise lifts the
faintest direction of the readings to its own level, and then they are exact enough and much faster.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # which loads its linear algebra only once a readout is fitted

from rcsub._base.arrays import Floats

WORST_CONDITION = 1e9
"""Of the features' correlation matrix. Up to this, a score agrees with the QR's to nine digits."""
_NEGLIGIBLE = 1e-5
"""Below this share of the least eigenvalue the error is linear in the penalty, and so is least at
an end of that stretch."""
_BLOCK_ROWS = 512


@dataclass(frozen=True, eq=False)
class Gram:
    """X'X and X'y of some rows, about their own means."""

    count: int
    mean: Floats
    level: Floats
    squares: Floats
    products: Floats

    @classmethod
    def of(cls, readings: Floats, targets: Floats) -> Self:
        """A block of rows is centred at a time, which keeps it in the cache."""
        (count, width), mean, level = readings.shape, readings.mean(axis=0), targets.mean(axis=0)
        squares, products = np.zeros((width, width), order="F"), np.zeros((width, len(level)))
        rows = max(_BLOCK_ROWS, 2 * width)
        for block in (slice(first, first + rows) for first in range(0, count, rows)):
            centred = readings[block] - mean
            # BLAS adds to the upper half alone.
            squares = scipy.linalg.blas.dsyrk(1.0, centred.T, 1.0, squares, overwrite_c=True)
            products += centred.T @ (targets[block] - level)
        return cls(count, mean, level, squares + np.triu(squares, 1).T, products)

    def joined(self, other: Self) -> Self:
        """The moments of both sets of rows."""
        count = self.count + other.count
        mean = self.mean + other.count / count * (other.mean - self.mean)
        level = self.level + other.count / count * (other.level - self.level)
        (a, b), (c, d) = self._about(mean, level), other._about(mean, level)
        return type(self)(count, mean, level, a + c, b + d)

    def scaled(self, gains: Floats) -> Self:
        """The moments with each feature multiplied by its gain."""
        column = gains[:, None]
        squares, products = self.squares * gains * column, self.products * column
        return type(self)(self.count, self.mean * gains, self.level, squares, products)

    @property
    def spread(self) -> Floats:
        return np.asarray(np.sqrt(self.squares.diagonal() / self.count))

    @property
    def rank(self) -> int:
        return len(self.mean)

    def is_sound_within(self, whole: Self) -> bool:
        """Whether the normal equations keep enough digits, here and in these rows with others.

        More rows can only raise the least eigenvalue. A NaN makes it false.
        """
        return bool(whole._norm < WORST_CONDITION * self._least_eigenvalue)

    def weights(self, penalty: float | Floats) -> Floats:
        """For one penalty, or one for each target."""
        penalties, weights = np.broadcast_to(penalty, len(self.level)), np.empty_like(self.products)
        for alpha in np.unique(penalties):
            factor = scipy.linalg.cho_factor(self.squares + alpha * np.eye(self.rank))
            chosen = penalties == alpha
            weights[:, chosen] = scipy.linalg.cho_solve(factor, self.products[:, chosen])
        return weights

    def best_penalties(self, other: Self, penalties: Floats) -> Floats:
        """For each target, the penalty with the least squared error on the `other` rows.

        Each is set against no penalty, through the change d that it makes in the weights w:
        d'(X'X d + 2 (X'X w - X'y)). So a nearly perfect fit is not lost in the size of y'y.
        """
        basis, diagonal, beside = _tridiagonal(self.squares)
        squares, products = other._about(self.mean, self.level)

        def solved(alpha: float, right: Floats) -> Floats:
            return np.asarray(scipy.linalg.lapack.dptsv(diagonal + alpha, beside, right)[2])

        plain = solved(0.0, basis.T @ self.products)
        slope = 2 * basis.T @ (squares @ (basis @ plain) - products)
        tried = penalties[(penalties > _NEGLIGIBLE * self._least_eigenvalue) | (penalties == 0)]
        changes = (-alpha * solved(alpha, plain) for alpha in tried)
        if len(tried) * len(self.level) > self.rank:
            bend = basis.T @ squares @ basis
            excess = [np.einsum("ik,ik->k", change, bend @ change + slope) for change in changes]
        else:
            each = np.hstack(list(changes))
            pulls = basis.T @ (squares @ (basis @ each)) + np.tile(slope, len(tried))
            excess = np.einsum("ik,ik->k", each, pulls).reshape(len(tried), -1)
        return np.asarray(tried[np.argmin(excess, axis=0)])

    def _about(self, mean: Floats, level: Floats) -> tuple[Floats, Floats]:
        shift, rise = self.mean - mean, self.level - level
        pull = self.count * shift[:, None]
        return self.squares + pull * shift, self.products + pull * rise

    @cached_property
    def _norm(self) -> float:
        return float(np.abs(self.squares).sum(axis=0).max())

    @cached_property
    def _least_eigenvalue(self) -> float:
        """LAPACK's estimate of a lower bound."""
        lapack = scipy.linalg.lapack
        factor, failed = lapack.dpotrf(self.squares)
        return 0.0 if failed else self._norm * float(lapack.dpocon(factor, self._norm)[0])


def _tridiagonal(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Q, and the two diagonals of T, in matrix = Q T Q'. It serves every penalty, as the
    eigenvectors would, at a third of their cost."""
    size, basis, lapack = len(matrix), np.eye(len(matrix)), scipy.linalg.lapack
    if size == 1:
        return basis, matrix[0], np.zeros(1)
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(matrix, lower=True, lwork=32 * size)
    basis[1:, 1:] = lapack.dorgqr(reflectors[1:, :-1], scales, lwork=32 * size)[0]
    return basis, diagonal, beside
