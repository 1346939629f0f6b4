"""Free runs from synchronised states, and the choice of a penalty by them.

A penalty chosen by one-step error is too small: it leaves the directions off the attractor
uncontrolled, and many free runs escape along them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.seeds import stream
from rcsub._closed_loop.loop import ClosedLoop, close_loop
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.response import advance
from rcsub._readout.features import Features
from rcsub._readout.fitting import RidgeProblem, solve
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import Readout

ESCAPE = 10.0
"""A free run has escaped once its output is this many half-ranges from the teacher's middle."""
_PENALTIES = np.array([*10.0 ** np.arange(2, -22, -2), 0.0])
_VALIDATION_STARTS = 4
_CHUNK, _LONG_CHUNK = 20, 500


@dataclass(frozen=True, eq=False)
class Synchronised:
    """A device's state, and its latest readings and inputs, after it was driven through `row`."""

    row: int
    state: Floats
    readings: Floats
    applied: Floats


@dataclass(frozen=True, eq=False)
class TeacherForcing:
    """A device under a teacher.

    Attributes:
        drive: The clean teacher in its first `n_feedback` channels, and any outside inputs.
        start, first_row: Which initial state the device has, and at which row of the drive.
    """

    device: Device
    sensor: Sensor
    drive: Drive
    n_feedback: int
    seed: int
    features: Features = field(default_factory=Features)
    start: int = 0
    first_row: int = 0

    def from_device(self, feedback: Floats) -> Floats:
        middle, half = self._range()
        return feedback * half + middle

    def _range(self) -> tuple[Floats, Floats]:
        low, high = (np.asarray(b)[: self.n_feedback] for b in (self.drive.low, self.drive.high))
        return (high + low) / 2, (high - low) / 2

    def loop(self, readout: Readout) -> ClosedLoop:
        middle, half = self._range()
        weights = readout.weights / half
        mean, offset = readout.mean, (readout.intercept - middle) / half
        expand, width = self.features.of_windows, len(self.sensor.keep)
        width += self.drive.n_channels if self.sensor.include_input else 0
        loop = close_loop(
            self.device,
            lambda window: (expand(window) - mean).dot(weights) + offset,
            n_feedback=self.n_feedback,
            n_outside=self.drive.n_channels - self.n_feedback,
            sensor=self.sensor,
        )
        return replace(loop, n_past=self.features.lags * width)

    def synchronise(self, rows: Sequence[int]) -> Iterator[Synchronised]:
        """Drive a fresh device with the teacher, stopping after each of the rising `rows`."""
        inputs = self.drive.scale(self.drive.input)
        state = self.device.initial_state(stream(self.seed, "initial state", self.start))
        noise, done = stream(self.seed, "noise"), self.first_row
        ages, latest = np.arange(self.features.lags, -1, -1), np.empty((0, len(self.device.labels)))
        for row in rows:
            state, readings = advance(self.device, state, inputs[done : row + 1], noise)
            latest, done = np.concatenate([latest, readings[-len(ages) :]]), row + 1
            latest = latest[np.maximum(len(latest) - 1 - ages, 0)]
            yield Synchronised(row, state, latest, inputs[np.maximum(row - ages, 0)])

    def fit(
        self,
        features: Floats,
        training: slice,
        ridge: float | None,
        horizon: int,
        loss: Callable[[Floats, Floats, Floats], float],
        give_up: float = np.inf,
    ) -> Readout:
        """Fit the teacher's next value. Without `ridge`, the penalty is the one whose free runs
        on the validation rows have the least `loss(output, truth, scale)`."""
        targets = self.drive.input[training.start + 1 : training.stop + 1, : self.n_feedback]
        if ridge is not None:
            return solve(features[training], targets, ridge)
        problem, scale = RidgeProblem(features[training], targets), targets.std(axis=0)
        validation = slice(training.start + problem.n_fitting, training.stop)
        horizon = min(horizon, 3 * (validation.stop - validation.start) // 4)
        starts = list(self.synchronise(spread_starts(validation, horizon, _VALIDATION_STARTS)))
        losses = [
            np.mean([loss(*self.free_run(loop, at, horizon, give_up), scale) for at in starts])
            for loop in map(self.loop, problem.candidates(_PENALTIES))
        ]
        return problem.readout(_PENALTIES[np.argmin(losses)])

    def free_run(
        self, loop: ClosedLoop, start: Synchronised, steps: int, give_up: float = np.inf
    ) -> tuple[Floats, Floats]:
        """Return the output and the truth for `steps` rows after `start`.

        The output is NaN once it has escaped, or has strayed by `give_up` half-ranges.
        """
        rng, k = stream(self.seed, "free run", start.row), self.n_feedback
        rows = self.drive.input[start.row + 1 :][:steps]
        scaled = self.drive.scale(rows)
        fed = np.full((len(rows), k), np.nan)
        with np.errstate(all="ignore"), loop.in_use():
            state = loop.take_over(start.state, start.readings, start.applied, rng)
            for first in range(0, len(rows), _CHUNK):
                chunk = slice(first, first + _CHUNK)
                state, readings = loop.run(state, scaled[chunk, k:], rng)
                fed[chunk] = readings[:, -k:]
                if not np.abs(fed[chunk] - scaled[chunk, :k]).max() < min(give_up, 2 * ESCAPE):
                    break
        fed[first_escape(fed) :] = np.nan
        return self.from_device(fed), rows[:, :k]

    def long_run(self, loop: ClosedLoop, start: Synchronised, steps: int) -> Floats:
        """The output for more steps than the drive holds, which must have no outside inputs."""
        rng, k = stream(self.seed, "free run", start.row), self.n_feedback
        fed = np.full((steps, k), np.nan)
        with np.errstate(all="ignore"), loop.in_use():
            state = loop.take_over(start.state, start.readings, start.applied, rng)
            for chunk in np.split(fed, range(_LONG_CHUNK, steps, _LONG_CHUNK)):
                state, readings = loop.run(state, np.empty((len(chunk), 0)), rng)
                chunk[:] = readings[:, -k:]
                if first_escape(chunk) < len(chunk):
                    break
        fed[first_escape(fed) :] = np.nan
        return self.from_device(fed)


def first_escape(feedback: Floats) -> int:
    """The first step that is out of bounds; the number of steps if there is none."""
    out = ~(np.abs(feedback) < ESCAPE).all(axis=1)
    return int(out.argmax()) if out.any() else len(feedback)


def spread_starts(rows: slice, horizon: int, count: int) -> list[int]:
    """Up to `count` rows, evenly spread, after each of which `horizon` steps fit in `rows`."""
    last = max(rows.stop - horizon, rows.start)
    return sorted({int(row) for row in np.linspace(rows.start, last, count)})


def log_error(output: Floats, truth: Floats, scale: Floats) -> float:
    """The mean logarithm of the error, which counts as 10 standard deviations once it is NaN.

    It rewards a free run for every step that it stays close, so it does not saturate.
    """
    return float(np.log10(step_errors(output, truth, scale).clip(1e-16)).mean())


def step_errors(output: Floats, truth: Floats, scale: Floats) -> Floats:
    """The RMS over the channels of each step's error, in standard deviations and at most 10."""
    error = np.sqrt(np.square((output - truth) / scale).mean(axis=1))
    return np.asarray(np.fmin(error, ESCAPE))
