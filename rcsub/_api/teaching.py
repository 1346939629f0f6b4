"""Teaching any substrate to generate a signal, offline or by FORCE, and letting it run."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, as_floats, as_series
from rcsub._base.errors import DivergenceError, must
from rcsub._base.resources import require_memory
from rcsub._base.seeds import stream
from rcsub._closed_loop.free_runs import Harness, first_escape, fit_by_free_runs, log_error
from rcsub._closed_loop.loop import ClosedLoop
from rcsub._closed_loop.online import RLS
from rcsub._devices.states import Drive, require_rows
from rcsub._devices.substrate import Device, Substrate, respond
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import MIN_ROWS, Readout, solve
from rcsub._registry import plugins as _registry

_VALIDATION_STEPS = 1000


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
    _harness: Harness
    _steps_done: int = 0

    def synchronised(self, teacher: ArrayLike, inputs: ArrayLike | None = None) -> "Generator":
        """Return the loop as it stands after a fresh device was driven by `teacher`."""
        signal = as_series(teacher, "The teacher")
        _require_channels(signal, self.loop.n_feedback, "The teacher")
        series = np.hstack([signal, _outside(inputs, len(signal), self.loop.n_outside)])
        harness = replace(self._harness, drive=replace(self._harness.drive, input=series))
        [at] = harness.synchronise([len(series) - 1])
        first = self.loop.respond(at.readings, at.applied, stream(harness.seed, "synchronise"))
        return replace(self, state=self.loop.start(at.state, first))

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
        outside, k = _outside(inputs, steps, self.loop.n_outside), self.loop.n_feedback
        require_memory(16 * steps * len(self.loop.labels), "The free run", "Take fewer steps")
        rng = stream(self._harness.seed, "free run", self._steps_done)
        with np.errstate(all="ignore"):
            state, readings = self.loop.run(self.state, outside[:push_at], rng)
            if push_at is not None:
                pushed = self.loop.perturb(state, push_size, stream(self._harness.seed, "push"))
                state, rest = self.loop.run(pushed, outside[push_at:], rng)
                readings = np.concatenate([readings, rest])
        escape = first_escape(readings[:, -k:])
        readings[escape:] = np.nan
        return FreeRun(
            self._harness.from_device(readings[:, -k:]),
            readings[:, :-k],
            escape if escape < steps else None,
            replace(self, state=state, _steps_done=self._steps_done + steps),
        )


def teach(
    substrate: str | Substrate | Device,
    teacher: ArrayLike,
    inputs: ArrayLike | None = None,
    *,
    washout: int = 100,
    noise: float = 0.0,
    ridge: float | None = None,
    snr: float | None = None,
    bits: int | None = None,
    seed: int = 0,
) -> Generator:
    """Drive a substrate with a teacher, fit the teacher's next value, and close the loop.

    Args:
        substrate: Or a device, built with the teacher's channels and then the inputs'.
        teacher: Shape (time,) or (time, channel), in any unit. Its range becomes [-1, 1].
        inputs: Outside inputs beside the teacher, nominally in [-1, 1].
        washout: Steps left out of the fit.
        noise: Added to the teacher while training, in standard deviations of it. It teaches the
            readout to steer back, and a cycle usually drifts without it.
        ridge: The penalty. By default, the one whose free runs do best on the last fifth.
        snr, bits: Readout noise in dB and an ADC's resolution, which also act inside the loop.
        seed: Of the device, its initial state and all noise.
    """
    signal = as_series(teacher, "The teacher")
    if not 0 <= washout < len(signal) - 5 * MIN_ROWS:
        requirement = f"leave more than {5 * MIN_ROWS} of the teacher's {len(signal)} rows"
        raise must("The washout", requirement, washout, "Shorten it, or teach for longer")
    outside, training = _outside(inputs, len(signal)), slice(washout, len(signal) - 1)
    span, ones = Drive.spanning(signal, training), np.ones(outside.shape[1])
    clean = Drive(np.hstack([signal, outside]), np.r_[span.low, -ones], np.r_[span.high, ones])
    scale = signal[training].std(axis=0)
    if not scale.all():
        raise must("Each channel of the teacher", "vary", "constant", "Leave that one out")
    jitter = noise * scale * stream(seed, "teacher noise").standard_normal(signal.shape)
    noisy = replace(clean, input=np.hstack([signal + jitter, outside]))
    device = _device(substrate, clean.n_channels, seed)
    readings = respond(device, noisy, seed)
    sensor = Sensor.calibrated(readings[training], np.arange(readings.shape[1]), snr=snr, bits=bits)
    features = sensor(readings, noisy.input, stream(seed, "measurement"))
    harness = Harness(device, sensor, clean, signal.shape[1], seed)
    if ridge is None:
        readout = fit_by_free_runs(
            harness, features, training, _VALIDATION_STEPS, partial(log_error, scale=scale)
        )
    else:
        readout = solve(features[training], signal[washout + 1 :], ridge)
    error = readout(features[training]) - signal[washout + 1 :]
    generator = Generator(harness.loop(readout), np.empty(0), readout, error, harness)
    return generator.synchronised(signal, inputs)


def free_run(
    substrate: str | Substrate | Device,
    teacher: ArrayLike,
    steps: int,
    *,
    inputs: ArrayLike | None = None,
    synchronise: ArrayLike | None = None,
    push_at: int | None = None,
    push_size: float = 1.0,
    **teaching: Any,
) -> FreeRun:
    """Teach, synchronise and run freely, in one call.

    The run goes on from the teacher's end, or from the end of `synchronise`, another stretch of
    the signal. `inputs` holds a row for each step of all three, in that order. Other keywords go
    to `teach`.
    """
    signals = [as_series(s, "The teacher") for s in (teacher, synchronise) if s is not None]
    ends = np.cumsum([len(signal) for signal in signals])
    parts = np.split(_outside(inputs, int(ends[-1]) + steps), ends)
    outside = [None if inputs is None else part for part in parts]
    generator = teach(substrate, signals[0], outside[0], **teaching)
    if synchronise is not None:
        generator = generator.synchronised(signals[1], outside[1])
    return generator.run(steps, outside[-1], push_at=push_at, push_size=push_size)


def force(
    substrate: str | Substrate | Device,
    teacher: ArrayLike,
    inputs: ArrayLike | None = None,
    *,
    ridge: float = 1.0,
    every: int = 2,
    washout: int = 0,
    seed: int = 0,
) -> Generator:
    """FORCE learning: feed back the readout's own output, while RLS keeps its error small.

    Args:
        teacher: Shape (time,) or (time, channel), which the device gets unscaled. With the shape
            (copy, time, channel), copies of the device learn side by side and share one readout.
        inputs: Outside inputs, shaped likewise.
        ridge: RLS starts from P = I / ridge.
        every: Steps between updates.
        washout: Steps before the first update.

    Returns the loop in the first copy's final state. Its `training_error` has a copy axis if the
    teacher has one.
    """
    signals = _copies(teacher, "The teacher")
    copies, steps, k = signals.shape
    outside = np.empty((copies, steps, 0)) if inputs is None else _copies(inputs, "The inputs")
    if outside.shape[:2] != (copies, steps):
        requirement = f"have the teacher's {copies} copies of {steps} steps"
        raise must("The inputs", requirement, f"of shape {outside.shape}", "Give a row a step")
    if every < 1 or not 0 <= washout < steps - 1:
        found = f"every {every} from {washout}"
        raise must("Updates", f"fall within the {steps} steps", found, "Shorten the washout")
    device = _device(substrate, k + outside.shape[2], seed)
    width = len(device.labels)
    require_memory(8 * width**2, "The matrix of RLS", "Use fewer readings")
    learner, rng = RLS(width, k, ridge=ridge), stream(seed, "noise")
    states = [device.initial_state(stream(seed, "initial state", copy)) for copy in range(copies)]
    applied = np.zeros((copies, steps + 1, k + outside.shape[2]))
    applied[:, :-1, k:] = outside
    for step, copy in np.ndindex(steps, copies):
        states[copy], (read,) = device.run(states[copy], applied[copy, step : step + 1], rng)
        if not np.isfinite(read).all():
            raise DivergenceError(f"FORCE diverged at step {step}. Raise ridge, or lower the gain.")
        applied[copy, step + 1, :k] = learner(read)
        if washout <= step < steps - 1 and step % every == 0:
            learner.update(read, signals[copy, step + 1])
    readout = Readout(
        np.zeros(width), np.ones(width), learner.weights, np.zeros(k), np.full(k, ridge)
    )
    drive = Drive(np.hstack([signals[0], outside[0]]))
    harness = Harness(device, Sensor(np.arange(width)), drive, k, seed)
    loop, error = harness.loop(readout), applied[:, 1:-1, :k] - signals[:, 1:]
    state = loop.start(states[0], applied[0, -1, :k])
    return Generator(loop, state, readout, error if np.ndim(teacher) == 3 else error[0], harness)


def _device(substrate: str | Substrate | Device, n_inputs: int, seed: int) -> Device:
    if isinstance(substrate, Device):
        return substrate
    return _registry.substrate(substrate).device(n_inputs, seed)


def _copies(values: ArrayLike, thing: str) -> Floats:
    return as_floats(values, thing) if np.ndim(values) == 3 else as_series(values, thing)[None]


def _require_channels(series: Floats, channels: int, thing: str) -> None:
    if series.shape[1] != channels:
        found = f"{series.shape[1]} channels wide"
        raise must(thing, f"have {channels} channels, as in training", found, "Give the same ones")


def _outside(inputs: ArrayLike | None, steps: int, channels: int | None = None) -> Floats:
    outside = np.empty((steps, 0)) if inputs is None else as_series(inputs, "The outside input")
    require_rows(outside, steps, "The outside input")
    if channels is not None:
        _require_channels(outside, channels, "The outside input")
    return outside
