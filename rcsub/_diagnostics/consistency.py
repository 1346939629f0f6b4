"""Consistency: whether one drive gives one response, whatever went before."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats

REPEATS = 3


def consistency(responses: Sequence[Floats]) -> xr.Dataset:
    """C = S / (S + N) for each reading, which is the correlation between two responses.

    N is the variance between the responses at one step, and S that of what they share. An offset
    between two whole responses counts as noise, since it would mislead a readout too.
    """
    each = np.array(responses)
    noise = each.var(axis=0, ddof=1).mean(axis=0)
    shared = np.maximum(each.mean(axis=0).var(axis=0) - noise / len(each), 0)
    varies = np.ptp(each, axis=(0, 1)) > 0
    by_reading = np.where(varies, shared / np.where(varies, shared + noise, 1), np.nan)
    typical = float(np.median(by_reading[varies])) if varies.any() else 0.0
    snr = 10 * np.log10(typical / (1 - typical)) if 0 < typical < 1 else None
    return xr.Dataset(
        {"consistency": ("node", by_reading), "noise": ("node", np.sqrt(noise))},
        attrs={
            "consistency": typical,
            "snr": None if snr is None else float(snr),
            "noise": float(np.median(np.sqrt(noise))),
        },
    )
