"""The standing waves of a rectangular tank."""

import numpy as np

from rcsub import Floats


def cosines(modes: int, extent: float, places: Floats) -> Floats:
    """cos(m π x / extent) and its slope in 1/m, for each mode m and place x: (2, mode, place)."""
    k = np.pi / extent * np.arange(modes)[:, None]
    return np.array([np.cos(k * places), -k * np.sin(k * places)])


def gaussians(modes: int, extent: float, centres: Floats, radius: float) -> Floats:
    """The cosine series of exp(-(x - centre)² / 2 radius²) with its reflections: (mode, centre)."""
    k = np.pi / extent * np.arange(modes)[:, None]
    area = np.sqrt(2 * np.pi) * radius * np.exp(-0.5 * (k * radius) ** 2)
    return np.asarray(np.where(k > 0, 2, 1) / extent * area * np.cos(k * centres))


def hold_map(frequency: Floats, decay: Floats, time: float) -> Floats:
    """Solve h'' + 2 decay h' + frequency² h = 0 over `time`, however strong the damping.

    Returns p, q and r, (3, mode), which take (h, v) to (p h + q v, r v - q h); v = h' / frequency.
    """
    root = np.sqrt((decay**2 - frequency**2).astype(np.complex128))
    slower, gap = np.exp((root - decay) * time), 2 * root * time
    mean_decay = np.divide(-np.expm1(-gap), gap, out=np.ones_like(gap), where=gap != 0)
    even, odd = (slower * (1 + np.exp(-gap)) / 2).real, (slower * time * mean_decay).real
    return np.array([even + decay * odd, frequency * odd, even - decay * odd])
