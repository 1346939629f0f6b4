"""Accurately integrated chaotic series."""

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.jit import jit


@jit
def _production(delayed: float) -> float:
    return 0.2 * delayed / (1 + delayed**10)


@jit
def mackey_glass(start: float, tau: int, samples: int, substeps: int) -> Floats:
    """dx/dt = 0.2 x(t-τ) / (1 + x(t-τ)^10) - 0.1 x, from a constant past, at t = 0, 1, 2, ...

    RK4. The delayed value at a half step comes from a cubic Hermite interpolant, which keeps
    the fourth order.
    """
    h, lag = 1 / substeps, tau * substeps
    x = np.full(samples * substeps + 1, start)
    slope = np.zeros(len(x))
    for i in range(len(x) - 1):
        early = middle = late = start
        if i >= lag:
            j = i - lag
            early, late = x[j], x[j + 1]
            middle = (early + late) / 2 + h * (slope[j] - slope[j + 1]) / 8
        slope[i] = k1 = _production(early) - 0.1 * x[i]
        k2 = _production(middle) - 0.1 * (x[i] + h * k1 / 2)
        k3 = _production(middle) - 0.1 * (x[i] + h * k2 / 2)
        k4 = _production(late) - 0.1 * (x[i] + h * k3)
        x[i + 1] = x[i] + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6
    return x[:-1:substeps].copy()


_ORDER = 20
"""Of Lorenz's Taylor series. Over a step of 0.02, its last term is below round-off."""


@jit
def lorenz(start: Floats, interval: float, samples: int) -> Floats:
    """Sample x' = 10 (y - x), y' = x (28 - z) - y, z' = x y - 8 z / 3 to round-off, as (time, 3).

    The right-hand side is quadratic, so each Taylor coefficient follows from the earlier ones.
    """
    substeps = int(np.ceil(interval / 0.02 - 1e-9))
    h, path = interval / substeps, np.empty((samples, 3))
    terms, lost = np.empty((3, _ORDER + 1)), np.zeros(3)
    x, y, z = terms[0], terms[1], terms[2]
    terms[:, 0] = start
    for i in range(samples):
        path[i] = terms[:, 0]
        for _ in range(substeps):
            for k in range(_ORDER):
                xy = xz = 0.0
                for j in range(k + 1):
                    xy, xz = xy + x[j] * y[k - j], xz + x[j] * z[k - j]
                x[k + 1] = 10 * (y[k] - x[k]) * h / (k + 1)
                y[k + 1] = (28 * x[k] - xz - y[k]) * h / (k + 1)
                z[k + 1] = (xy - 8 * z[k] / 3) * h / (k + 1)
            for axis in range(3):
                change = lost[axis]  # what rounding took from the last step is added to this one
                for k in range(_ORDER, 0, -1):
                    change += terms[axis, k]
                moved = terms[axis, 0] + change
                lost[axis], terms[axis, 0] = change - (moved - terms[axis, 0]), moved
    return path


_TRANSIENT = 1000


def mackey_glass_series(tau: int, samples: int, rng: np.random.Generator) -> Floats:
    """A stretch of the Mackey-Glass attractor, sampled at unit intervals."""
    # Starts that differ a little stay close for thousands of steps, so the wait is drawn too.
    skip = _TRANSIENT + int(rng.integers(_TRANSIENT))
    return mackey_glass(rng.uniform(0.5, 1.3), tau, skip + samples, 10)[skip:]


def lorenz_series(interval: float, samples: int, rng: np.random.Generator) -> Floats:
    """A stretch of the Lorenz attractor."""
    skip = int(np.ceil(rng.uniform(40, 60) / interval))
    return lorenz(rng.uniform(0.1, 1, 3), interval, skip + samples)[skip:]
