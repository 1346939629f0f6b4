"""How closely the data fix each parameter of a least-squares fit."""

from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats

BLOCKS = 20
_SINGULAR = 1e-5
"""Below this share of the strongest, a direction's effect is lost in numerical derivatives."""


@dataclass(frozen=True)
class Uncertainty:
    """For each coordinate, the half-width of its 95 % interval, and the same with all others known.

    Attributes:
        correlation: Between the estimates.
    """

    half_width: Floats
    alone: Floats
    correlation: Floats


def uncertainty(jacobian: Floats, residuals: Floats) -> Uncertainty:
    """Cov = H⁻¹ (Σ g gᵀ) H⁻¹, with H = JᵀJ, and g = Jᵀr over each of 20 blocks of rows.

    Noise is shared between readings and between neighbouring rows, and blocks keep both.
    `jacobian` is (row, reading, coordinate), and `residuals` is (row, reading).
    """
    from scipy import stats

    flat = jacobian.reshape(-1, jacobian.shape[2])
    sizes = np.linalg.norm(flat, axis=0)
    idle = sizes <= 1e-9 * max(sizes.max(), 1)
    sizes[idle] = np.inf
    _, singular, axes = np.linalg.svd(flat / sizes, full_matrices=False)
    inverse = (axes.T / np.maximum(singular, _SINGULAR) ** 2) @ axes
    by_row = np.einsum("trc,tr->tc", jacobian, residuals) / sizes
    pulls = np.array([block.sum(axis=0) for block in np.array_split(by_row, BLOCKS)])
    factor = stats.t.ppf(0.975, BLOCKS - 1) * np.sqrt(BLOCKS / (BLOCKS - 1)) / sizes
    unfixed = idle | (np.abs(axes[singular < _SINGULAR]) > 0.01).any(axis=0)
    spread = np.sqrt(np.diag(inverse))
    return Uncertainty(
        np.where(unfixed, np.inf, factor * np.linalg.norm(pulls @ inverse, axis=0)),
        np.where(idle, np.inf, factor * np.linalg.norm(pulls, axis=0)),
        inverse / np.outer(spread, spread),
    )
