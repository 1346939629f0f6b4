"""A device, which is stateless physics, and its response to a drive."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import DivergenceError, RcsubError, must
from rcsub._base.seeds import stream
from rcsub._devices.drive import Drive, trial_slices

BLOW_UP = 1e100
"""Readings beyond this count as diverged: no unit makes them physical, and squares overflow."""
ECHO_TOLERANCE = 1e-3
"""Two starts agree once no reading differs by more than this share of its standard deviation."""
_UNRELATED = 1e6


@dataclass(frozen=True, kw_only=True, eq=False)
class Device(ABC):
    """One drawn instance of a substrate. It holds constants only; state goes in and comes out.

    Attributes:
        labels: A distinct name for each reading.
        units: The readings' unit, or one for each.
        duration: Seconds that one input is held, or None if the model has no physical time.
    """

    labels: Sequence[str]
    units: str | Sequence[str] = "1"
    duration: float | None = None

    @abstractmethod
    def initial_state(self, rng: np.random.Generator) -> Floats:
        """Draw a flat state. It must depend on `rng`, or the echo state test could not fail."""

    @abstractmethod
    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Apply `inputs` (time, channel), nominally in [-1, 1], without changing either array.

        Returns the new state and the readings (time, reading), row t being read after input t.
        Running in pieces must equal running whole, so draw noise from `rng` in time order.
        """

    def project(self, state: Floats) -> Floats:
        """Return the nearest state that the physics allows: unit spins, say."""
        return state

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        """Return an allowed state about `size` away, in a random direction."""
        direction = rng.standard_normal(state.size)
        return self.project(state + size * direction / np.linalg.norm(direction))

    def clipped(self, inputs: Floats) -> float:
        """Return the share of `inputs` that `run` has to clip."""
        return 0.0

    def reading_order(self, rng: np.random.Generator) -> Indices:
        """Return the readings' indices in the order in which a narrower readout keeps them.

        Readings are alike by default, so the order is random. A structured model fixes it.
        """
        return rng.permutation(len(self.labels))


def require_shapes(state: Floats, inputs: Floats, size: int, channels: int) -> None:
    """Call this before a compiled kernel, which checks no index."""
    if state.shape != (size,) or inputs.shape[1:] != (channels,):
        raise must(
            "The shape of the state and of the input",
            f"be ({size},) and (time, {channels})",
            f"{state.shape} and {inputs.shape}",
            "Use this device's own state, and as many channels as it was built for",
        )


def respond(device: Device, drive: Drive, seed: int, start: int = 0) -> Floats:
    """Return a device's readings for a drive. Another `start` changes only the initial state."""
    [readings] = respond_in_blocks(device, drive, seed, len(drive.input), start)
    return readings


def respond_in_blocks(
    device: Device, drive: Drive, seed: int, rows: int, start: int = 0
) -> Iterator[Floats]:
    """Yield the readings of `respond`, `rows` at a time."""
    starts, noise = stream(seed, "initial state", start), stream(seed, "noise")
    rest = None
    if drive.lead_in:
        silence = np.full((drive.lead_in, drive.n_channels), -1.0)
        rest, _ = advance(device, device.initial_state(starts), silence, noise)
    pieces: list[Floats] = []
    for trial in trial_slices(drive.trial, len(drive.input)):
        state = device.initial_state(starts) if rest is None else rest
        edges = range(rows * (trial.start // rows + 1), trial.stop, rows)
        for first, stop in pairwise([trial.start, *edges, trial.stop]):
            inputs = drive.scale(drive.input[first:stop])
            state, readings = advance(device, state, inputs, noise, first)
            pieces.append(readings)
            if stop % rows == 0 or stop == len(drive.input):
                yield readings if len(pieces) == 1 else np.concatenate(pieces)
                pieces = []


def advance(
    device: Device, state: Floats, inputs: Floats, rng: np.random.Generator, first_step: int = 0
) -> tuple[Floats, Floats]:
    """`device.run`, with its readings checked for shape and for a blow-up."""
    with np.errstate(all="ignore"):
        state, readings = device.run(state.copy(), inputs.copy(), rng)
    readings = np.asarray(readings, dtype=np.float64)
    if readings.shape != (expected := (len(inputs), len(device.labels))):
        raise RcsubError(
            f"{type(device).__name__}.run must return readings of shape {expected}, one row an "
            f"input and one column a label, but they are {readings.shape}. Mend the plugin."
        )
    if not -BLOW_UP < readings.min() <= readings.max() < BLOW_UP:
        step, node = np.argwhere(~(np.abs(readings) < BLOW_UP))[0]
        raise DivergenceError(
            f"The simulation diverged: reading {device.labels[node]} must stay finite, but it is "
            f"{readings[step, node]:.3g} at step {first_step + step}. Lower the gain, input or "
            "time step."
        )
    return state, readings


def restart_distance(device: Device, drive: Drive, first: Floats, seed: int, start: int) -> Floats:
    """For each step, how far another start's readings are from `first`, in standard deviations."""
    try:
        other = respond(device, drive, seed, start)
    except DivergenceError:
        return np.full(len(drive.input), _UNRELATED)
    settled = first[len(first) // 2 :]
    # The floor keeps round-off in a constant reading from counting as a difference.
    spread = np.maximum(settled.std(axis=0), 1e-11 * np.abs(settled).max() + 1e-150)
    return np.asarray(np.minimum((np.abs(other - first[: len(other)]) / spread).max(1), _UNRELATED))
