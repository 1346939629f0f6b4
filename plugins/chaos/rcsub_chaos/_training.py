"""What innate training and itinerancy share: their checks, error measure and output weights."""

from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

import rcsub
from rcsub import Floats


class TrainingError(rcsub.RcsubError):
    """A network was trained, and then failed its test on runs that it was not trained on."""


def failed(thing: str, requirement: str, found: str, remedy: str) -> TrainingError:
    return TrainingError(f"Training failed. {rcsub.must(thing, requirement, found, remedy)}")


def require_network(network: object, kind: type[rcsub.Substrate]) -> None:
    if not isinstance(network, kind):
        raise rcsub.must(
            "The network",
            f"be of type {kind.__name__}",
            f"of type {type(network).__name__}",
            f"Start from rcsub_chaos.{kind.__name__}, and check the order of the arguments",
        )


def require_positive(name: str, value: float, remedy: str, below: float = np.inf) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < below:
        requirement = "be above 0" + (f" and below {below:g}" if below < np.inf else "")
        raise rcsub.must(name, requirement, value, remedy)


def require_nmse_tolerance(tolerance: float | None) -> None:
    if tolerance is not None:
        require_positive("tolerance", tolerance, "Give an NMSE, or None to accept any")


def require_count(name: str, value: int, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise rcsub.must(name, f"be a whole number from {least} up", repr(value), "Change it")


def plastic_units(share: float, size: int) -> int:
    if not 0 < share <= 1:
        raise rcsub.must("plastic", "be a share above 0 and up to 1", share, "Try 0.6")
    return max(1, round(share * size))


def curve_list(curves: Iterable[ArrayLike]) -> list[ArrayLike]:
    if not isinstance(curves, Iterable) or isinstance(curves, Mapping | str | rcsub.Substrate):
        found, remedy = f"of type {type(curves).__name__}", "Check the order of the arguments"
        raise rcsub.must("The set of curves", "be a list, in the order of use", found, remedy)
    return list(curves)


def resampled(curves: Iterable[ArrayLike], count: int, owner: str, steps: int) -> Floats:
    """Stretch each curve, (point,) or (point, axis), over `steps`: shape (curve, step, axis)."""
    curves = curve_list(curves)
    if len(curves) != count:
        remedy = f"Give a list with one curve for each, or set {owner}s={len(curves)}"
        raise rcsub.must("The number of curves", f"be {count}, one a {owner}", len(curves), remedy)
    stretched: list[Floats] = []
    for index, values in enumerate(curves):
        curve = rcsub.as_floats(values, thing := f"Curve {index}")
        if curve.ndim not in (1, 2) or len(curve) < max((2, *curve.shape[1:])):
            requirement = "have the shape (point,) or (point, axis), with no fewer points than axes"
            remedy = "Give one row for each point, as np.c_[x, y] does, and two rows or more"
            raise rcsub.must(thing, requirement, f"of shape {curve.shape}", remedy)
        if not np.ptp(curve, axis=0).any():
            requirement = "vary, as its NMSE is relative to its variance"
            raise rcsub.must(thing, requirement, "constant", "Let one of its axes move")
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


def poor_curve(
    drawn: Iterable[Floats], targets: Floats, tolerance: float | None, noun: str, remedy: str
) -> TrainingError | None:
    """Test each curve's trials (trial, time, axis) against `targets` (curve, time, axis).

    An axis in small units would count for nothing, so they are also tested with the axes scaled
    to equal variance. An axis that no curve moves along is scaled by its size instead.
    """
    spread, size = np.sqrt(targets.var(axis=1).mean(axis=0)), np.abs(targets).max(axis=(0, 1))
    unit = np.where(spread > 1e-12 * size, spread, np.where(size, size, 1))
    for index, (trials, target) in enumerate(zip(drawn, targets, strict=True)):
        for scale, how in ((1, ""), (unit, ", with the axes scaled to equal variance,")):
            error = nmse(trials / scale, target / scale)
            if tolerance is not None and not error <= tolerance:
                thing = f"The NMSE of {noun} {index}{how}"
                advice = f"{remedy}. One readout draws all {noun}s, so keep them alike in size"
                return failed(thing, f"fall below {tolerance:g}", f"{error:.2g}", advice)
    return None


def fit_outputs(rates: Floats, targets: Floats, ridge: float) -> Floats:
    """Map `rates` (curve, trial, time, unit) to `targets` (curve, time, axis).

    Returns the weights (unit, axis) with the intercept as a last row.
    """
    wanted = np.repeat(targets[:, None], rates.shape[1], axis=1).reshape(-1, targets.shape[-1])
    readout = rcsub.fit(rates.reshape(len(wanted), -1), wanted, ridge=ridge)
    return np.vstack([readout.weights, readout.intercept - readout.mean @ readout.weights])


def outputs(rates: Floats, output_weights: Floats) -> Floats:
    return np.asarray(rates @ output_weights[:-1] + output_weights[-1])
