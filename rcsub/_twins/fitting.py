"""Fitting a twin to the training rows of a recording."""

import itertools
import math

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must
from rcsub._base.resources import require_memory
from rcsub._devices.drive import Drive, trial_slices
from rcsub._readout.columns import each_unit, interval_of
from rcsub._readout.fitting import solve
from rcsub._twins.model import Twin, products, windows

_TAPS = (3, 10, 30, 100)
_PRODUCTS = ((0, 0), (1, 1), (3, 2), (6, 3), (10, 5), (16, 7), (24, 10))
"""Of how many delays the pairs are multiplied, and of how many the triples."""
_ROWS_A_TERM, _MOST_TERMS, _FEW_LEVELS, _MOST_READINGS = 5, 700, 8, 1000
_UNSEEN = 1e-8


def fit_twin(states: xr.Dataset, training: Indices, held_out: Indices) -> tuple[Twin, Floats]:
    """The twin, and each reading's NMSE on the held-out rows, which is NaN for a constant one."""
    drive, readings = Drive.of(states), states["states"].values
    scaled, (rows, width) = drive.scale(drive.input), readings.shape
    if width > (most := min(_MOST_READINGS, len(training) // _ROWS_A_TERM)):
        requirement = f"be at most {most}, for their noise to be fitted to {len(training)} rows"
        raise must("The number of readings", requirement, width, "Import fewer, or record longer")
    trials = trial_slices(drive.trial, rows)
    age = np.concatenate([np.arange(trial.stop - trial.start) for trial in trials])
    taps = max(
        [n for n in _TAPS if n <= age.max() / 10 and n * drive.n_channels <= _MOST_TERMS], default=1
    )
    require_memory(8 * rows * 5 * _MOST_TERMS, "The terms of a twin", "Import fewer --rows")
    window = windows(np.pad(scaled, ((taps - 1, 0), (0, 0)), "edge"), taps)
    training, held_out = (each[age[each] >= taps - 1] for each in (training, held_out))

    terms = _best_terms(window[training], readings[training], taps, drive.n_channels)
    weights, whitening = _response(products(window[training], terms), readings[training])
    misses = readings - products(window, terms) @ weights[:-1] - weights[-1]
    persistence, mixing = _noise(misses, training, len(terms))
    seen = scaled[training]
    changes = np.abs(np.diff(seen, axis=0))[np.diff(training) == 1]
    levels = np.unique(np.round(seen, 1))
    twin = Twin(
        labels=list(map(str, states["node"].values)),
        units=each_unit(states),
        terms=terms.astype(np.float64),
        weights=weights,
        whitening=whitening,
        persistence=persistence,
        mixing=mixing,
        reach=np.array([seen.min(axis=0), seen.max(axis=0), changes.max(axis=0)]),
        levels=levels if len(levels) <= _FEW_LEVELS else None,
        recorded=np.array(np.broadcast_arrays(drive.low, drive.high, interval_of(states) or 0.0)),
    )
    varies = np.ptp(readings[held_out], axis=0) > 0
    spread = np.where(varies, readings[held_out].var(axis=0), np.nan)
    return twin, np.square(misses[held_out]).mean(axis=0) / spread


def _response(features: Floats, readings: Floats) -> tuple[Floats, Floats]:
    """The weights and the whitening, each with a last row for the constant."""
    fit = solve(features, readings)
    _, sizes, axes = np.linalg.svd(features - fit.mean, full_matrices=False)
    # Weights along an axis that the input never took are round-off, and may be huge.
    taken = axes[sizes > (least := _UNSEEN * sizes[0])]
    weights, whitening = taken.T @ (taken @ fit.weights), axes.T / np.maximum(sizes, least)
    return (
        np.vstack([weights, fit.intercept - fit.mean @ weights]),
        np.vstack([whitening, -fit.mean @ whitening]),
    )


def _best_terms(window: Floats, readings: Floats, most_taps: int, channels: int) -> Indices:
    """The terms that do best on the last fifth of these rows, by the mean log error of a reading.

    The logarithm lets a clean reading count for more than one that is all noise.
    """
    most = min(_MOST_TERMS, len(window) // _ROWS_A_TERM)
    shapes = (
        (taps * channels, pairs * channels, triples * channels)
        for taps in {min(n, most_taps) for n in _TAPS}
        for pairs, triples in _PRODUCTS
        if pairs <= taps
    )
    counts = {s: s[0] + math.comb(s[1] + 1, 2) + math.comb(s[2] + 2, 3) for s in sorted(shapes)}
    fitting = [shape for shape, count in counts.items() if count <= most] or [min(counts)]
    floor, cut = 1e-12 * readings.var(axis=0) + 1e-300, 4 * len(window) // 5

    def loss(terms: Indices) -> float:
        features = products(window, terms)
        misses = (solve(features[:cut], readings[:cut])(features) - readings)[cut:]
        return float(np.log(misses.var(axis=0) + floor).mean())

    return min(itertools.starmap(_terms, fitting), key=loss)


def _terms(*counts: int) -> Indices:
    """All products of one of the first `counts[0]` columns, two of the first `counts[1]`..."""
    each = (
        factors + (0,) * (3 - degree)
        for degree, count in enumerate(counts, 1)
        for factors in itertools.combinations_with_replacement(range(1, count + 1), degree)
    )
    return np.array(list(each))


def _noise(misses: Floats, training: Indices, n_terms: int) -> tuple[Floats, Floats]:
    """A and L. What the readings' noise shares is what a readout can cancel, so it matters most.

    Both are fitted along the noise's principal axes, so that faint ones are fitted as well.
    """
    _, sizes, axes = np.linalg.svd(misses[training], full_matrices=False)
    axes = axes[sizes >= 1e-12 * sizes[0]]
    pairs = training[1:][np.diff(training) == 1]
    before, after = misses[pairs - 1] @ axes.T, misses[pairs] @ axes.T
    persistence = solve(before, after).weights
    # A drift fits as a noise that never decays, and must not come out as one that grows.
    radius = np.abs(np.linalg.eigvals(persistence)).max()
    persistence = persistence * min(1, (1 - 1 / len(training)) / (radius + 1e-300))
    fresh = after - before @ persistence
    mixing = np.linalg.qr(fresh, mode="r") / np.sqrt(len(fresh) - n_terms)
    return axes.T @ persistence @ axes, mixing @ axes
