"""A device with a loop closed around it is another device."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._devices.substrate import Device
from rcsub._readout.measurement import Sensor

_RUNAWAY = 1e6
"""Feedback beyond this is never applied: a device may not survive it, and nothing comes back."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ClosedLoop(Device):
    """The inner device's first channels get the feedback, and its others the outside inputs.

    The state is the inner state, then the feedback that the next step will apply. The readings
    are the inner readings, then the feedback that this step applied. Once the feedback runs away
    they are NaN.
    """

    inner: Device
    feedback: Callable[[Floats], Floats]
    n_feedback: int
    n_outside: int = 0
    sensor: Sensor | None = None

    def start(self, state: Floats, feedback: Floats) -> Floats:
        """The loop's state, from the inner device's and the first value to feed back."""
        return np.concatenate([state, np.ravel(feedback)])

    def respond(self, readings: Floats, applied: Floats, rng: np.random.Generator) -> Floats:
        """The next feedback, from one row of readings and the inputs that led to it."""
        return self.feedback(self.sensor(readings, applied, rng) if self.sensor else readings)

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return self.start(self.inner.initial_state(rng), np.zeros(self.n_feedback))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        k = self.n_feedback
        state, pending = state[:-k], state[-k:]
        readings = np.full((len(inputs), len(self.labels)), np.nan)
        applied = np.empty((len(inputs), k + self.n_outside))
        applied[:, k:] = inputs[:, : self.n_outside]
        for step in range(len(inputs)):
            applied[step, :k] = pending
            if not applied[step].dot(applied[step]) < _RUNAWAY**2:
                break
            state, read = self.inner.run(state, applied[step : step + 1], rng)
            readings[step, :-k], readings[step, -k:] = read[0], pending
            pending = self.respond(read[0], applied[step], rng)
        return self.start(state, pending), readings

    def project(self, state: Floats) -> Floats:
        k = self.n_feedback
        return self.start(self.inner.project(state[:-k]), state[-k:])

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        k = self.n_feedback
        return self.start(self.inner.perturb(state[:-k], size, rng), state[-k:])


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
    units = [device.units] * len(device.labels) if isinstance(device.units, str) else device.units
    return ClosedLoop(
        labels=[*device.labels, *(f"feedback {channel}" for channel in range(n_feedback))],
        units=[*units, *["1"] * n_feedback],
        duration=device.duration,
        inner=device,
        feedback=feedback,
        n_feedback=n_feedback,
        n_outside=n_outside,
        sensor=sensor,
    )
