"""The NARMA recurrences. Each starts from y = 0, and its element t is y(t+1)."""

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.jit import jit

_ESCAPE = 1.5
"""Past its unstable fixed point near 1, a NARMA series grows without bound."""


@jit
def narma(
    u: Floats, order: int, coefficients: tuple[float, float, float, float], saturate: bool
) -> Floats:
    """y(t+1) = a y(t) + b y(t) [y(t) + ... + y(t-n+1)] + c u(t-n+1) u(t) + d, or its tanh.

    It is infinite from where the series escapes.
    """
    a, b, c, d = coefficients
    y = np.zeros(order + len(u))
    for t in range(len(u)):
        latest, earlier = y[t + order - 1], u[t - order + 1] if t >= order - 1 else 0.0
        value = a * latest + b * latest * y[t : t + order].sum() + c * earlier * u[t] + d
        y[t + order] = np.tanh(value) if saturate else value
        if abs(y[t + order]) > _ESCAPE:
            y[t + order :] = np.inf
            break
    return y[order:]


@jit
def narma2(u: Floats) -> Floats:
    """y(t+1) = 0.4 y(t) + 0.4 y(t) y(t-1) + 0.6 u(t)^3 + 0.1"""
    y = np.zeros(2 + len(u))
    for t in range(len(u)):
        y[t + 2] = 0.4 * y[t + 1] + 0.4 * y[t + 1] * y[t] + 0.6 * u[t] ** 3 + 0.1
    return y[2:]
