"""A device with a loop closed around it is another device."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._devices.device import Device
from rcsub._readout.measurement import Sensor


@dataclass(frozen=True, kw_only=True, eq=False)
class ClosedLoop(Device):
    """The inner device's first channels get the feedback, and its others the outside inputs.

    The state is the inner state, then the `n_past` earlier measured values that the feedback
    sees after the present ones, then the feedback that the next step will apply. The readings are
    the inner readings, then the feedback that this step applied. Once the inner device refuses the
    feedback, they are NaN.
    """

    inner: Device
    feedback: Callable[[Floats], Floats]
    n_feedback: int
    n_outside: int = 0
    sensor: Sensor | None = None
    n_past: int = 0

    def start(self, state: Floats, feedback: Floats) -> Floats:
        """The loop's state, from the inner device's and the first value to feed back."""
        return np.concatenate([state, np.zeros(self.n_past), np.ravel(feedback)])

    def take_over(
        self, state: Floats, readings: Floats, applied: Floats, rng: np.random.Generator
    ) -> Floats:
        """The loop's state, from the inner device's and its latest readings and inputs."""
        window = self._measure(readings, applied, rng)[::-1].ravel()
        return np.concatenate([state, window[: self.n_past], np.ravel(self.feedback(window))])

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return self.start(self.inner.initial_state(rng), np.zeros(self.n_feedback))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        with self.in_use():
            return self._run(state, inputs, rng)

    def in_use(self) -> AbstractContextManager[None]:
        return self.inner.in_use()

    def _run(
        self, state: Floats, inputs: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        k, end = self.n_feedback, self._end
        state, past, pending = state[:end], state[end:-k], state[-k:]
        readings = np.full((len(inputs), len(self.labels)), np.nan)
        applied = np.empty((len(inputs), k + self.n_outside))
        applied[:, k:] = inputs[:, : self.n_outside]
        for step in range(len(inputs)):
            applied[step, :k] = pending
            if not self.inner.admits(applied[step]):
                break
            state, read = self.inner.run(state, applied[step : step + 1], rng)
            readings[step, :-k], readings[step, -k:] = read[0], pending
            window = self._measure(read[0], applied[step], rng)
            if self.n_past:
                window = np.concatenate([window, past])
                past = window[: self.n_past]
            pending = self.feedback(window)
        return np.concatenate([state, past, np.ravel(pending)]), readings

    def project(self, state: Floats) -> Floats:
        return np.concatenate([self.inner.project(state[: self._end]), state[self._end :]])

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        moved = self.inner.perturb(state[: self._end], size, rng)
        return np.concatenate([moved, state[self._end :]])

    def neutral_directions(self, state: Floats) -> Floats:
        return np.pad(self.inner.neutral_directions(state[: self._end]), ((0, 0), (0, -self._end)))

    @property
    def _end(self) -> int:
        return -self.n_past - self.n_feedback

    def _measure(self, readings: Floats, applied: Floats, rng: np.random.Generator) -> Floats:
        return self.sensor(readings, applied, rng) if self.sensor else readings


def close_loop(
    device: Device,
    feedback: Callable[[Floats], Floats],
    *,
    n_feedback: int = 1,
    n_outside: int = 0,
    sensor: Sensor | None = None,
) -> ClosedLoop:
    """Close a loop around a device that was built with `n_feedback + n_outside` channels.

    `feedback` maps one row of readings to the next `n_feedback` inputs, nominally in [-1, 1].
    The new device takes the outside inputs. With none, its inputs only count the steps.
    """
    return ClosedLoop(
        labels=[*device.labels, *(f"feedback {channel}" for channel in range(n_feedback))],
        units=[*device.each_unit(), *["1"] * n_feedback],
        duration=device.duration,
        inner=device,
        feedback=feedback,
        n_feedback=n_feedback,
        n_outside=n_outside,
        sensor=sensor,
    )
