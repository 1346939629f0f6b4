"""Comparing a cycle with its target, whatever its phase."""

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import as_series
from rcsub._base.errors import must


def aligned_error(output: ArrayLike, reference: ArrayLike) -> float:
    """The NRMSE between `output` and the stretch of `reference` that it matches best.

    The reference must be longer by at least a period. Shifts may be fractions of a step. Each
    channel is normalised by the reference's standard deviation. NaN in the output gives infinity.
    """
    from scipy.interpolate import CubicSpline
    from scipy.optimize import minimize_scalar

    target = as_series(reference, "The reference")
    values = np.asarray(output, dtype=np.float64).reshape(-1, target.shape[1])
    slack = len(target) - len(values)
    if slack < 1 or not np.ptp(target, axis=0).all():
        found = f"{len(target)} rows against {len(values)}" if slack < 1 else "constant"
        raise must("The reference", "vary, and outlast the output", found, "Add a period to it")
    if not np.isfinite(values).all():
        return np.inf
    values, target = values / target.std(axis=0), target / target.std(axis=0)
    errors = [np.square(target[s : s + len(values)] - values).mean() for s in range(slack + 1)]
    best = int(np.argmin(errors))
    curve, steps = CubicSpline(np.arange(len(target)), target), np.arange(len(values))
    refined = minimize_scalar(
        lambda shift: np.square(curve(steps + shift) - values).mean(),
        bounds=(max(best - 1, 0), min(best + 1, slack)),
    )
    return float(np.sqrt(min(refined.fun, errors[best])))
