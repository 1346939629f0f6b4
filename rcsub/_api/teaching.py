"""Teaching any substrate to generate a signal, offline or by FORCE, and letting it run."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, as_floats, as_series
from rcsub._base.errors import DivergenceError, must
from rcsub._base.resources import require_memory
from rcsub._base.seeds import stream
from rcsub._bench.instrument import Instrument
from rcsub._closed_loop.free_runs import TeacherForcing, log_error
from rcsub._closed_loop.generator import FreeRun, Generator, outside_inputs
from rcsub._closed_loop.online import RLS
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.response import respond
from rcsub._readout.columns import Names, as_table
from rcsub._readout.fitting import MIN_ROWS
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import Readout
from rcsub._registry.specs import SubstrateLike
from rcsub._sources.resolve import source_of, substrate_of

_VALIDATION_STEPS = 1000
_FAILED = 0.5
"""The error, in the teacher's standard deviations, from which FORCE has failed."""


def teach(
    substrate: SubstrateLike | Instrument | Device,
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
        substrate: Also its typed form or a saved one's path; an instrument; or a device, built
            with the teacher's channels and then the inputs'.
        teacher: Shape (time,) or (time, channel), in any unit. Its range becomes [-1, 1].
        inputs: Outside inputs beside the teacher, nominally in [-1, 1].
        washout: Steps left out of the fit.
        noise: Added to the teacher while training, in standard deviations of it. It teaches the
            readout to steer back, and a cycle usually drifts without it.
        ridge: The penalty. By default, the one whose free runs do best on the last fifth.
        snr, bits: Readout noise in dB and an ADC's resolution, which also act inside the loop.
        seed: Of the device, its initial state and all noise.
    """
    signal = as_series(as_table(teacher, "The teacher")[0], "The teacher")
    if not 0 <= washout < len(signal) - 5 * MIN_ROWS:
        requirement = f"leave more than {5 * MIN_ROWS} of the teacher's {len(signal)} rows"
        raise must("The washout", requirement, washout, "Shorten it, or teach for longer")
    outside, training = outside_inputs(inputs, len(signal)), slice(washout, len(signal) - 1)
    span, ones = Drive.spanning(signal, training), np.ones(outside.shape[1])
    clean = Drive(np.hstack([signal, outside]), np.r_[span.low, -ones], np.r_[span.high, ones])
    if inputs is not None:
        Drive(outside).require_in_range(training, "Scale the outside inputs to that range")
    scale = signal[training].std(axis=0)
    if not scale.all():
        raise must("Each channel of the teacher", "vary", "constant", "Leave that one out")
    jitter = noise * scale * stream(seed, "teacher noise").standard_normal(signal.shape)
    noisy = replace(clean, input=np.hstack([signal + jitter, outside]))
    device = _device(substrate, clean.n_channels, seed)
    readings = respond(device, noisy, seed)
    sensor = Sensor.calibrated(readings[training], np.arange(readings.shape[1]), snr=snr, bits=bits)
    features = sensor(readings, noisy.input, stream(seed, "measurement"))
    taught = TeacherForcing(device, sensor, clean, signal.shape[1], seed)
    readout = taught.fit(features, training, ridge, _VALIDATION_STEPS, log_error)
    readout = replace(readout, nodes=tuple(device.labels))
    error = readout(features[training]) - signal[washout + 1 :]
    names = _names(teacher, inputs)
    generator = Generator(taught.loop(readout), np.empty(0), readout, error, taught, names)
    return generator.synchronised(signal, inputs)


def free_run(
    substrate: SubstrateLike | Instrument | Device,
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
    parts = np.split(outside_inputs(inputs, int(ends[-1]) + steps), ends)
    outside = [None if inputs is None else part for part in parts]
    generator = teach(substrate, teacher, outside[0], **teaching)
    if synchronise is not None:
        generator = generator.synchronised(synchronise, outside[1])
    return generator.run(steps, outside[-1], push_at=push_at, push_size=push_size)


def force(
    substrate: SubstrateLike | Device,
    teacher: ArrayLike,
    inputs: ArrayLike | None = None,
    *,
    ridge: float = 1.0,
    every: int = 2,
    washout: int = 0,
    seed: int = 0,
    check: bool = True,
) -> Generator:
    """FORCE learning: feed back the readout's own output, while RLS keeps its error small.

    Args:
        teacher: Shape (time,) or (time, channel), which the device gets unscaled. With the shape
            (copy, time, channel), copies of the device learn side by side and share one readout.
        inputs: Outside inputs, shaped likewise.
        ridge: RLS starts from P = I / ridge.
        every: Steps between updates.
        washout: Steps before the first update.
        check: Whether to raise a `DivergenceError` if the loop, with learning stopped, does not
            generate the teacher. The training error is no guide: RLS keeps it small regardless.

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
    model = (
        substrate if isinstance(substrate, Device) else substrate_of(substrate, "taught by FORCE")
    )
    device = _device(model, k + outside.shape[2], seed)
    width = len(device.labels)
    require_memory(8 * width**2, "The matrix of RLS", "Use fewer readings")
    learner, rng = RLS(width, k, ridge=ridge), stream(seed, "noise")
    states = [device.initial_state(stream(seed, "initial state", copy)) for copy in range(copies)]
    applied = np.zeros((copies, steps + 1, k + outside.shape[2]))
    applied[:, :-1, k:] = outside
    replayed, earlier = max(washout, steps - max(steps // 5, 2)), []
    for step, copy in np.ndindex(steps, copies):
        if step == replayed:
            earlier.append(states[copy])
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
    taught = TeacherForcing(device, Sensor(np.arange(width)), drive, k, seed)
    loop, error = taught.loop(readout), applied[:, 1:-1, :k] - signals[:, 1:]
    for copy, state in enumerate(earlier if check else ()):
        start = loop.start(state, applied[copy, replayed, :k])
        with np.errstate(all="ignore"):
            output = loop.run(start, outside[copy, replayed:], stream(seed, "replay"))[1][:, -k:]
        _require_generated(output, signals[copy, replayed:], signals.reshape(-1, k))
    state = loop.start(states[0], applied[0, -1, :k])
    error = error if np.ndim(teacher) == 3 else error[0]
    readout = replace(readout, nodes=tuple(device.labels))
    return Generator(loop, state, readout, error, taught, _names(teacher, inputs))


def _require_generated(output: Floats, truth: Floats, teacher: Floats) -> None:
    """A free run must follow the truth for about two periods, and keep its size to the end.

    It may then drift in phase, or part from a chaotic teacher, and still be a generator.
    """
    scale = np.linalg.norm(teacher.std(axis=0)) or np.linalg.norm(teacher[0]) or 1.0
    speed = np.linalg.norm(np.diff(truth, axis=0)) / len(truth) ** 0.5
    early = slice(math.ceil(min(4 * np.pi * scale / (speed + 1e-300), len(truth))))
    error = np.linalg.norm(output[early] - truth[early]) / len(truth[early]) ** 0.5 / scale
    sizes = [np.linalg.norm(each[len(each) // 2 :].std(axis=0)) / scale for each in (output, truth)]
    if not (error < _FAILED and abs(sizes[0] - sizes[1]) < _FAILED):
        found = (
            "escapes"
            if np.isnan(sizes[0])
            else f"has an NRMSE of {error:.2g} at first, and ends at {sizes[0]:.2g} of the "
            "teacher's size"
        )
        raise DivergenceError(
            f"With learning stopped, the loop must generate the teacher, but it {found}. Teach for "
            "longer, feed back more strongly or change ridge; check=False returns it all the same."
        )


def _names(teacher: ArrayLike, inputs: ArrayLike | None) -> tuple[Names | None, Names | None]:
    return as_table(teacher, "The teacher")[1], as_table(inputs, "The inputs")[1]


def _device(substrate: SubstrateLike | Instrument | Device, n_inputs: int, seed: int) -> Device:
    if isinstance(substrate, Device):
        return substrate
    return source_of(substrate).device(n_inputs, seed, "taught")


def _copies(values: ArrayLike, thing: str) -> Floats:
    return as_floats(values, thing) if np.ndim(values) == 3 else as_series(values, thing)[None]
