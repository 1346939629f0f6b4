"""What innate training and itinerancy share: their checks, error measure and output weights."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

import rcsub
from rcsub import Floats


class TrainingError(rcsub.RcsubError):
    """A network was trained, and then failed its test on runs that it was not trained on."""


def failed(thing: str, requirement: str, found: str, remedy: str) -> TrainingError:
    return TrainingError(f"Training failed. {rcsub.must(thing, requirement, found, remedy)}")


def numbers(values: ArrayLike, thing: str) -> Floats:
    try:
        array = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise rcsub.must(thing, "be an array of numbers", f"not ({error})", "Mend it") from None
    if not np.isfinite(array).all():
        raise rcsub.must(thing, "be finite", "NaN or infinite in places", "Mend those values")
    return array


def require_count(name: str, value: int, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise rcsub.must(name, f"be a whole number from {least} up", repr(value), "Change it")


def plastic_units(share: float, size: int) -> int:
    if not 0 < share <= 1:
        raise rcsub.must("plastic", "be a share above 0 and up to 1", share, "Try 0.6")
    return max(1, round(share * size))


def resampled(curves: Sequence[ArrayLike], count: int, owner: str, steps: int) -> Floats:
    """Stretch each curve, (point,) or (point, axis), over `steps`: shape (curve, step, axis)."""
    if len(curves) != count:
        remedy = f"Give a list with one curve for each, or set {owner}s={len(curves)}"
        raise rcsub.must("The number of curves", f"be {count}, one a {owner}", len(curves), remedy)
    stretched: list[Floats] = []
    for index, values in enumerate(curves):
        curve, thing = numbers(values, f"Curve {index}"), f"Curve {index}"
        if curve.ndim not in (1, 2) or len(curve) < 2 or not np.ptp(curve, axis=0).any():
            found = f"constant or of another shape, {curve.shape}"
            requirement = "vary, and have the shape (point,) or (point, axis)"
            raise rcsub.must(thing, requirement, found, "Give one row for each point")
        columns = curve.reshape(len(curve), -1).T
        if stretched and len(columns) != stretched[0].shape[1]:
            requirement = f"have {stretched[0].shape[1]} axes, as curve 0 does"
            raise rcsub.must(thing, requirement, f"of shape {curve.shape}", "Make them alike")
        at, known = np.linspace(0, len(curve) - 1, steps), np.arange(len(curve))
        stretched.append(np.column_stack([np.interp(at, known, column) for column in columns]))
    return np.array(stretched)


def nmse(trials: Floats, target: Floats) -> float:
    """The mean square error of `trials` (trial, time, axis) over the target's variance in time."""
    return float(np.square(trials - target).mean() / target.var(axis=0).mean())


def fit_outputs(rates: Floats, targets: Floats, ridge: float) -> Floats:
    """Map `rates` (curve, trial, time, unit) to `targets` (curve, time, axis).

    Returns the weights (unit, axis) with the intercept as a last row.
    """
    wanted = np.repeat(targets[:, None], rates.shape[1], axis=1).reshape(-1, targets.shape[-1])
    readout = rcsub.fit(rates.reshape(len(wanted), -1), wanted, ridge=ridge)
    weights = readout.weights / readout.scale[:, None]
    return np.vstack([weights, readout.intercept - readout.mean @ weights])


def outputs(rates: Floats, output_weights: Floats) -> Floats:
    return np.asarray(rates @ output_weights[:-1] + output_weights[-1])
