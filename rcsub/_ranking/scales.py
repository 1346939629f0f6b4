"""The scale on which a metric's scores are tested, and the range that its intervals keep to."""

import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._ranking.resampling import Resampling
from rcsub._ranking.statistics import HUGE, Sample
from rcsub._store.records import MetricRecord

_Map: TypeAlias = Callable[[Floats], Floats]


def scale_of(
    metric: MetricRecord, samples: Iterable[Sample], resampling: Resampling
) -> tuple[_Map, _Map]:
    """The scale, and the way back.

    Errors vary by factors, so theirs is the logarithm. No error at all counts as half the least.
    Shares of examples are counts, and stay as they are.
    """
    values = np.concatenate([np.r_[each.scores.ravel(), each.blocks] for each in samples])
    if metric.higher_is_better or resampling.examples or values.min() < 0 or not values.any():
        return np.asarray, np.asarray
    least = values[values > 0].min() / 2
    zero = -math.inf if values.all() else float(np.log(least))

    def back(logs: Floats) -> Floats:
        return np.where(logs <= zero, 0.0, np.exp(np.minimum(logs, math.log(HUGE))))

    return lambda errors: np.log(np.maximum(errors, least)), back


def bounded_interval(
    sample: Sample, resampling: Resampling, metric: MetricRecord, best: Iterable[float | None]
) -> tuple[float, float]:
    """The interval of the median, between the worst score and the `best` that any run allows."""
    scale, back = scale_of(metric, [sample], resampling)
    scores = sample.scores.ravel()
    exact = dict(zip(scale(scores).tolist(), scores.tolist(), strict=True))
    ends = resampling.interval(sample.mapped(scale))
    unbounded = math.inf if metric.higher_is_better else -math.inf
    limits = [metric.worst_value, *([b for b in best if b is not None] or [unbounded]), *scores]
    low, high = (
        float(np.clip(exact.get(end, back(np.array(end))), min(limits), max(limits)))
        for end in ends
    )
    return min(low, sample.median), max(high, sample.median)
