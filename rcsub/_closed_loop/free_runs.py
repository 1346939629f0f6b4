"""Free runs from synchronised states, and the choice of a penalty by them.

A penalty chosen by one-step error is too small: it leaves the directions off the attractor
uncontrolled, and many free runs escape along them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.seeds import stream
from rcsub._closed_loop.loop import ClosedLoop, close_loop
from rcsub._devices.states import Drive
from rcsub._devices.substrate import Device, advance
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import Readout, Regression

ESCAPE = 10.0
"""A free run has escaped once its output is this many half-ranges from the teacher's middle."""
PENALTIES = np.array([*10.0 ** np.arange(2, -22, -2), 0.0])
_VALIDATION_STARTS = 4
_CHUNK = 40

Judge: TypeAlias = Callable[[Floats, Floats], float]
"""Maps a free run's output and the true continuation to a loss."""


@dataclass(frozen=True, eq=False)
class Synchronised:
    """A device's state, readings and last input after it was driven through `row`."""

    row: int
    state: Floats
    readings: Floats
    applied: Floats


@dataclass(frozen=True, eq=False)
class Harness:
    """A device under a teacher.

    Attributes:
        drive: The clean teacher in its first `n_feedback` channels, and any outside inputs.
    """

    device: Device
    sensor: Sensor
    drive: Drive
    n_feedback: int
    seed: int

    def from_device(self, feedback: Floats) -> Floats:
        middle, half = self._range()
        return feedback * half + middle

    def _range(self) -> tuple[Floats, Floats]:
        low, high = (np.asarray(b)[: self.n_feedback] for b in (self.drive.low, self.drive.high))
        return (high + low) / 2, (high - low) / 2

    def loop(self, readout: Readout) -> ClosedLoop:
        middle, half = self._range()
        weights = readout.weights / readout.scale[:, None] / half
        mean, offset = readout.mean, (readout.intercept - middle) / half
        return close_loop(
            self.device,
            lambda features: (features - mean).dot(weights) + offset,
            n_feedback=self.n_feedback,
            n_outside=self.drive.n_channels - self.n_feedback,
            sensor=self.sensor,
        )

    def synchronise(self, rows: Sequence[int]) -> Iterator[Synchronised]:
        """Drive a fresh device with the teacher, stopping after each of the rising `rows`."""
        inputs = self.drive.scale(self.drive.input)
        state = self.device.initial_state(stream(self.seed, "initial state", 0))
        noise, done = stream(self.seed, "noise"), 0
        for row in rows:
            state, readings = advance(self.device, state, inputs[done : row + 1], noise)
            done = row + 1
            yield Synchronised(row, state, readings[-1].copy(), inputs[row])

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
        with np.errstate(all="ignore"):
            state = loop.start(start.state, loop.respond(start.readings, start.applied, rng))
            for first in range(0, len(rows), _CHUNK):
                chunk = slice(first, first + _CHUNK)
                state, readings = loop.run(state, scaled[chunk, k:], rng)
                fed[chunk] = readings[:, -k:]
                if not np.abs(fed[chunk] - scaled[chunk, :k]).max() < min(give_up, 2 * ESCAPE):
                    break
        fed[first_escape(fed) :] = np.nan
        return self.from_device(fed), rows[:, :k]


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
    error = np.sqrt(np.square((output - truth) / scale).mean(axis=1))
    return float(np.log10(np.nan_to_num(error, nan=ESCAPE).clip(1e-16, ESCAPE)).mean())


def fit_by_free_runs(
    harness: Harness,
    features: Floats,
    training: slice,
    horizon: int,
    judge: Judge,
    give_up: float = np.inf,
) -> Readout:
    """Fit the teacher's next value, with the penalty that runs best on the validation rows."""
    targets = harness.drive.input[training.start + 1 : training.stop + 1, : harness.n_feedback]
    regression = Regression(features[training], targets)
    validation = slice(training.start + regression.n_fitting, training.stop)
    horizon = min(horizon, 3 * (validation.stop - validation.start) // 4)
    starts = list(harness.synchronise(spread_starts(validation, horizon, _VALIDATION_STARTS)))
    losses = [
        np.mean([judge(*harness.free_run(loop, start, horizon, give_up)) for start in starts])
        for loop in map(harness.loop, regression.candidates(PENALTIES))
    ]
    return regression.readout(PENALTIES[np.argmin(losses)])
