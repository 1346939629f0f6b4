"""The Kuramoto-Sivashinsky equation u_t = -u u_x - u_xx - u_xxxx, on a ring of length 22."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats

LENGTH, POINTS = 22.0, 64
_TRANSIENT = 500.0


def integrate(start: Floats, step: float, samples: int) -> Floats:
    """The field at t = 0, step, 2 step and so on, by ETDRK4 on its Fourier modes.

    The linear part is exact. Its weights would cancel to nothing at small rates, so each is the
    mean of its values on a circle in the complex plane.
    """
    k = 2 * np.pi / LENGTH * np.arange(POINTS // 2 + 1)
    rates, slope = step * (k**2 - k**4), -0.5j * np.r_[k[:-1], 0]
    z = rates[:, None] + np.exp(1j * np.pi * (np.arange(32) + 0.5) / 32)
    half, first, middle, last = (
        step * weight.mean(axis=1).real
        for weight in (
            (np.exp(z / 2) - 1) / z,
            (np.exp(z) * (4 - 3 * z + z**2) - 4 - z) / z**3,
            2 * (np.exp(z) * (z - 2) + 2 + z) / z**3,
            (np.exp(z) * (4 - z) - 4 - 3 * z - z**2) / z**3,
        )
    )

    def advection(modes: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(slope * np.fft.rfft(np.fft.irfft(modes) ** 2))

    decay, v, modes = np.exp(rates / 2), np.fft.rfft(start), np.empty((samples, len(k)), complex)
    for row in range(samples):
        modes[row], at_start = v, advection(v)
        at_a = advection(a := decay * v + half * at_start)
        at_b = advection(decay * v + half * at_a)
        at_c = advection(decay * a + half * (2 * at_b - at_start))
        v = decay**2 * v + first * at_start + middle * (at_a + at_b) + last * at_c
    return np.fft.irfft(modes)


@lru_cache(maxsize=4)  # every contender and trial asks for the same few
def stretch(step: float, samples: int, seed: int) -> Floats:
    """A stretch of the attractor. The field's mean is conserved, and is 0."""
    start, skip = np.random.default_rng(seed).normal(0, 0.1, POINTS), round(_TRANSIENT / step)
    field = integrate(start - start.mean(), step, skip + samples)[skip:]
    field.flags.writeable = False
    return field
