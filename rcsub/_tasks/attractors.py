"""Accurately integrated chaotic series and limit cycles."""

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


LORENZ, VAN_DER_POL, QUADRATIC = 0, 1, 2


@jit
def _velocity(system: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    if system == LORENZ:
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3
    if system == VAN_DER_POL:
        return y, -x + (1 - x * x) * y, 0.0
    radius2 = x * x + y * y
    return x + y - 5 * x * radius2, -2 * x + y - y * radius2, 0.0


@jit
def flow(system: int, start: Floats, interval: float, samples: int, substeps: int) -> Floats:
    """Sample one of three flows by RK4, as (time, 3). The planar ones leave z alone."""
    h = interval / substeps
    x, y, z = start[0], start[1], start[2]
    path = np.empty((samples, 3))
    for i in range(samples):
        path[i, 0], path[i, 1], path[i, 2] = x, y, z
        for _ in range(substeps):
            a = _velocity(system, x, y, z)
            b = _velocity(system, x + h * a[0] / 2, y + h * a[1] / 2, z + h * a[2] / 2)
            c = _velocity(system, x + h * b[0] / 2, y + h * b[1] / 2, z + h * b[2] / 2)
            d = _velocity(system, x + h * c[0], y + h * c[1], z + h * c[2])
            x += h * (a[0] + 2 * b[0] + 2 * c[0] + d[0]) / 6
            y += h * (a[1] + 2 * b[1] + 2 * c[1] + d[1]) / 6
            z += h * (a[2] + 2 * b[2] + 2 * c[2] + d[2]) / 6
    return path


_TRANSIENT = 1000


def mackey_glass_series(tau: int, samples: int, rng: np.random.Generator) -> Floats:
    """A stretch of the Mackey-Glass attractor, sampled at unit intervals."""
    # Starts that differ a little stay close for thousands of steps, so the wait is drawn too.
    skip = _TRANSIENT + int(rng.integers(_TRANSIENT))
    return mackey_glass(rng.uniform(0.5, 1.3), tau, skip + samples, 10)[skip:]


def flow_series(system: int, interval: float, samples: int, rng: np.random.Generator) -> Floats:
    """A stretch of a flow's attractor, integrated in steps of at most 0.002."""
    skip = int(np.ceil(rng.uniform(40, 60) / interval))
    substeps = int(np.ceil(interval / 0.002))
    return flow(system, rng.uniform(0.1, 1, 3), interval, skip + samples, substeps)[skip:]
