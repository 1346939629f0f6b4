"""Ridge regression on orthogonal factors: min |y - b - x w|^2 + alpha |w|^2.

This serves any features. The normal equations of `gram.py` square the condition number, and would
lose the faint directions in which a reservoir that is read exactly keeps its oldest memories.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # which loads its linear algebra only once a readout is fitted

from rcsub._base.arrays import Floats

_ROUND_OFF = 1e-15
"""Singular values below this share of the largest are dropped."""
_BLOCK = 32
_FEW_PENALTIES = 4
"""Up to this many distinct penalties, a QR for each is quicker than one SVD for all."""


@dataclass(frozen=True, eq=False)
class Triangle:
    """R and Q'y of design = QR: all that least squares needs to know about some rows.

    The design's first column is the intercept's, which is never penalised.
    """

    factor: Floats
    projected: Floats

    @classmethod
    def of(cls, design: Floats, targets: Floats) -> Self:
        """Factor `design`, which is overwritten."""
        size, lapack = min(design.shape), scipy.linalg.lapack
        reflectors, blocks, _ = lapack.dgeqrt(min(_BLOCK, size), design, overwrite_a=True)
        projected, _ = lapack.dgemqrt(reflectors[:, :size], blocks, targets, trans="T")
        return cls(np.triu(reflectors[:size]), projected[:size].copy())

    def joined(self, other: Self) -> Self:
        """The triangle of both sets of rows."""
        rows, columns = self.factor.shape
        if rows < columns:
            pairs = (self.factor, other.factor), (self.projected, other.projected)
            return self.of(*map(np.vstack, pairs))
        depth, block, lapack = len(other.factor), min(_BLOCK, columns), scipy.linalg.lapack
        factor, reflectors, blocks, _ = lapack.dtpqrt(depth, block, self.factor, other.factor)
        projected, *_ = lapack.dtpmqrt(
            depth, reflectors, blocks, self.projected, other.projected, trans="T"
        )
        return type(self)(factor, projected)

    def scaled(self, gains: Floats) -> Self:
        """The triangle of the design with each column multiplied by its gain."""
        return type(self)(self.factor * gains, self.projected)

    @cached_property
    def rank(self) -> int:
        return _rank(scipy.linalg.svdvals(self.factor[1:, 1:]))

    def coefficients(self, penalty: float | Floats) -> Floats:
        """The intercept above the weights, for one penalty or one for each target."""
        penalties = np.broadcast_to(penalty, self.projected.shape[1])
        distinct, (rows, columns) = np.unique(penalties), self.factor.shape
        # A penalty well above round-off damps by itself what the SVD would drop.
        damps = np.sqrt(distinct[0]) > 1000 * _ROUND_OFF * np.linalg.norm(self.factor)
        if not damps or len(distinct) > _FEW_PENALTIES or rows < columns:
            return Spectrum(self).coefficients(penalties)
        coefficients = np.empty_like(self.projected)
        for alpha in distinct:
            # The penalty is one more row for each weight: sqrt(alpha) w = 0.
            prior = np.diag(np.r_[0.0, np.full(columns - 1, np.sqrt(alpha))])
            targets = self.projected[:, penalties == alpha]
            both = Triangle(self.factor, targets).joined(Triangle(prior, np.zeros_like(targets)))
            solved = scipy.linalg.solve_triangular(both.factor, both.projected)
            coefficients[:, penalties == alpha] = solved
        return coefficients


class Spectrum:
    """The SVD of a triangle, from which each penalty's solution is one product."""

    def __init__(self, triangle: Triangle) -> None:
        factor, projected = triangle.factor, triangle.projected
        left, values, right = scipy.linalg.svd(factor[1:, 1:], full_matrices=False)
        rank = _rank(values)
        self._values = values[:rank, None]
        self._loadings = left[:, :rank].T @ projected[1:]
        # Each direction of the weights comes with the intercept that offsets its mean.
        directions = right[:rank].T
        self._directions = np.vstack([-factor[0, 1:] @ directions / factor[0, 0], directions])
        self._level = projected[0] / factor[0, 0]

    def _shares(self, penalty: float | Floats) -> Floats:
        return np.asarray(self._values / (self._values**2 + penalty) * self._loadings)

    def coefficients(self, penalty: float | Floats) -> Floats:
        coefficients: Floats = self._directions @ self._shares(penalty)
        coefficients[0] += self._level
        return coefficients

    def errors(self, other: Triangle, penalties: Floats) -> Floats:
        """The squared error on other rows, (penalty, target), less a part that no fit changes."""
        responses = other.factor @ self._directions
        wanted = other.projected - other.factor[:, :1] * self._level
        misses = (responses @ self._shares(penalty) - wanted for penalty in penalties)
        return np.array([np.einsum("ik,ik->k", miss, miss) for miss in misses])


def _rank(values: Floats) -> int:
    return int(np.sum(values > _ROUND_OFF * values[0]))
