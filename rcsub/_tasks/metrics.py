"""Error measures, each under one unambiguous name."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import must


@dataclass(frozen=True)
class Metric:
    """How predictions are scored.

    Attributes:
        name: As shown in tables.
        by_target: Maps prediction and target, both (time, output), to a value for each output.
        higher_is_better: Its direction.
        worst: The score of a run that diverged.
        summed: Whether the outputs' values add up, as capacities do, or are averaged.
        coarse: Whether it counts rare errors. Choices on validation rows then go by NMSE, since
            most candidates would tie at zero.
        logarithmic: Whether tuning averages its logarithm, so that one hard series cannot
            outweigh the others.
        best: The best possible score, if there is one. No interval reaches past it.
    """

    name: str
    by_target: Callable[[Floats, Floats], Floats]
    higher_is_better: bool = False
    worst: float = math.inf
    summed: bool = False
    coarse: bool = False
    logarithmic: bool = False
    best: float | None = None

    def total(self, values: Floats) -> float:
        return float(values.sum() if self.summed else values.mean())

    def loss(self, value: float, prediction: Floats, target: Floats) -> float:
        """What tuning minimises, for a score of `value`."""
        if self.coarse:
            return NMSE.loss(NMSE.total(nmse(prediction, target)), prediction, target)
        value = math.log10(max(value, 1e-300)) if self.logarithmic else value
        return -value if self.higher_is_better else value


def nmse(prediction: Floats, target: Floats) -> Floats:
    """Mean squared error over the target's variance: predicting the mean scores 1."""
    return np.asarray(np.square(prediction - target).mean(axis=0) / target.var(axis=0))


def nrmse(prediction: Floats, target: Floats) -> Floats:
    return np.sqrt(nmse(prediction, target))


def squared_correlation(prediction: Floats, target: Floats) -> Floats:
    """Pearson's r^2; 0 where either side is constant."""
    a, b = prediction - prediction.mean(axis=0), target - target.mean(axis=0)
    variances = np.einsum("tk,tk->k", a, a) * np.einsum("tk,tk->k", b, b)
    covariance = np.einsum("tk,tk->k", a, b)
    return np.asarray(covariance**2 / np.where(variances > 0, variances, np.inf))


def _wrong_classes(prediction: Floats, target: Floats) -> Floats:
    """The share of examples whose largest output is not that of their class."""
    if target.shape[1] < 2:
        remedy = "Give each class a column, with 1 in its own rows and 0 elsewhere"
        raise must("The target of a classification", "have two columns or more", "one wide", remedy)
    return np.atleast_1d(np.mean(prediction.argmax(axis=1) != target.argmax(axis=1)))


ERROR_RATE = Metric("error rate", _wrong_classes, worst=1, coarse=True, best=0)
NMSE = Metric("NMSE", nmse, logarithmic=True)
NRMSE = Metric("NRMSE", nrmse, logarithmic=True)
