"""The valid time of a free run: how long it stays close to the truth."""

from dataclasses import dataclass, replace

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._closed_loop.free_runs import step_errors
from rcsub._readout.readout import Readout
from rcsub._tasks.generation import Generation
from rcsub._tasks.kinds import Observation, Score
from rcsub._tasks.metrics import Metric

THRESHOLD = 0.4


def valid_steps(output: Floats, truth: Floats, scale: Floats, threshold: float = THRESHOLD) -> int:
    """Until the RMS over the channels of the error, in standard deviations, passes `threshold`."""
    return int(np.cumprod(step_errors(output, truth, scale) <= threshold).sum())


def valid_time_metric(unit: str, step: float, threshold: float = THRESHOLD) -> Metric:
    """`step` is the length of one step in that unit."""

    def by_target(output: Floats, truth: Floats) -> Floats:
        return np.atleast_1d(step * valid_steps(output, truth, truth.std(axis=0), threshold))

    return Metric(f"valid time ({unit})", by_target, higher_is_better=True, worst=0)


@dataclass(frozen=True, kw_only=True)
class _ValidTime(Generation):
    longest: float

    def score(self, readout: Readout, seen: Observation) -> Score:
        score = super().score(readout, seen)
        if 2 * np.sum(score.by_target >= self.longest) <= len(score.by_target):
            return score
        note = "most free runs were valid to their end, so the true valid time is longer"
        return replace(score, notes=[note])


def valid_time(
    horizon: int,
    starts: int,
    step: float,
    channels: int,
    climate: int,
    threshold: float = THRESHOLD,
) -> Generation:
    return _ValidTime(
        horizon,
        starts,
        lambda output, truth, scale: step * valid_steps(output, truth, scale, threshold),
        # No standard deviation passes a half-range, so this error in one channel is too much.
        give_up=max(0.8, threshold * channels**0.5),
        climate=climate,
        longest=step * horizon,
    )
