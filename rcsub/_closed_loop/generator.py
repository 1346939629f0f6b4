"""A closed loop that has been taught a signal, and its free runs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import must
from rcsub._base.resources import require_memory
from rcsub._base.seeds import stream
from rcsub._closed_loop.free_runs import TeacherForcing, first_escape
from rcsub._closed_loop.loop import ClosedLoop
from rcsub._devices.drive import require_rows
from rcsub._readout.columns import Names, in_order
from rcsub._readout.readout import Readout


@dataclass(frozen=True, eq=False)
class FreeRun:
    """What a closed loop did by itself.

    Attributes:
        output: Shape (time, channel), in the teacher's units. Row 0 follows the teacher's last.
        readings: The device's, after each output was fed back.
        escaped: The step from which the output was out of bounds, and is NaN; or None.
        generator: The same loop at the end of this run, to go on from there.
    """

    output: Floats
    readings: Floats
    escaped: int | None
    generator: "Generator"


@dataclass(frozen=True, eq=False)
class Generator:
    """A trained closed loop and its present state.

    Attributes:
        loop: The closed loop as a device, to which the diagnostics apply.
        training_error: The one-step output minus the teacher, for each training step.
    """

    loop: ClosedLoop
    state: Floats
    readout: Readout
    training_error: Floats
    _teacher: TeacherForcing
    _names: tuple[Names | None, Names | None]
    _steps_done: int = 0

    def synchronised(self, teacher: ArrayLike, inputs: ArrayLike | None = None) -> "Generator":
        """Return the loop as it stands after a fresh device was driven by `teacher`."""
        signal = in_order(teacher, self._names[0], self.loop.n_feedback, "The teacher")
        series = np.hstack([signal, self._outside(inputs, len(signal))])
        taught = replace(self._teacher, drive=replace(self._teacher.drive, input=series))
        [at] = taught.synchronise([len(series) - 1])
        rng = stream(taught.seed, "synchronise")
        return replace(self, state=self.loop.take_over(at.state, at.readings, at.applied, rng))

    def run(
        self,
        steps: int,
        inputs: ArrayLike | None = None,
        *,
        push_at: int | None = None,
        push_size: float = 1.0,
    ) -> FreeRun:
        """Run freely, with any outside `inputs` (time, channel) beside the feedback.

        Before step `push_at`, the device's state is moved by `push_size` in a random direction.
        """
        if steps < 1 or (push_at is not None and not 0 <= push_at < steps):
            found = f"{steps} steps with a push at {push_at}"
            raise must("A free run", "have steps, and its push among them", found, "Lengthen it")
        outside, k = self._outside(inputs, steps), self.loop.n_feedback
        require_memory(16 * steps * len(self.loop.labels), "The free run", "Take fewer steps")
        rng = stream(self._teacher.seed, "free run", self._steps_done)
        if push_at is not None:
            self.loop.project(self.state)  # a real device refuses now, before it is driven
        with np.errstate(all="ignore"):
            state, readings = self.loop.run(self.state, outside[:push_at], rng)
            if push_at is not None:
                pushed = self.loop.perturb(state, push_size, stream(self._teacher.seed, "push"))
                state, rest = self.loop.run(pushed, outside[push_at:], rng)
                readings = np.concatenate([readings, rest])
        escape = first_escape(readings[:, -k:])
        readings[escape:] = np.nan
        return FreeRun(
            self._teacher.from_device(readings[:, -k:]),
            readings[:, :-k],
            escape if escape < steps else None,
            replace(self, state=state, _steps_done=self._steps_done + steps),
        )

    def _outside(self, inputs: ArrayLike | None, steps: int) -> Floats:
        if inputs is not None:
            inputs = in_order(inputs, self._names[1], self.loop.n_outside, "The outside input")
        elif self.loop.n_outside:
            raise must("The outside input", "be given, as in training", "missing", "Pass inputs")
        return outside_inputs(inputs, steps)


def outside_inputs(inputs: ArrayLike | None, steps: int) -> Floats:
    outside = np.empty((steps, 0)) if inputs is None else as_series(inputs, "The outside input")
    require_rows(outside, steps, "The outside input")
    return outside
