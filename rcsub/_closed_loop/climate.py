"""The climate of a signal: the values that it takes and the rhythms that it has, in any order.

Both distances are means over the channels, and run from 0 for the same climate to 1.
"""

import numpy as np

from rcsub._base.arrays import Floats

_SEGMENTS, _LONGEST_SEGMENT = 8, 512


def distribution_distance(a: Floats, b: Floats) -> float:
    """Kolmogorov's: the largest gap between the two cumulative distributions."""
    gaps = []
    for pair in zip(np.sort(a.T), np.sort(b.T), strict=True):
        one, other = (np.searchsorted(x, np.concatenate(pair), "right") / len(x) for x in pair)
        gaps.append(np.abs(one - other).max())
    return float(np.mean(gaps))


def segment_length(rows: int) -> int:
    """Long enough to resolve a spectrum, and short enough to average out its noise."""
    return max(min(rows // _SEGMENTS, _LONGEST_SEGMENT), 2)


def spectra(signal: Floats, segment: int) -> tuple[Floats, Floats]:
    """Cycles a step, and Welch's estimate of each channel's power there, (frequency, channel)."""
    from scipy.signal import welch

    frequencies, power = welch(signal - signal.mean(axis=0), nperseg=segment, detrend=False, axis=0)
    return frequencies, power


def spectrum_distance(a: Floats, b: Floats) -> float:
    """Hellinger's, between two `spectra`: the root of Σ (√a - √b)² / Σ (a + b).

    They are not normalised, so a run that has died down to a faint ripple scores 1.
    """
    gaps = np.square(np.sqrt(a) - np.sqrt(b)).sum(axis=0)
    return float(np.sqrt(gaps / np.maximum((a + b).sum(axis=0), 1e-300)).mean())
