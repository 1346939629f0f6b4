"""The plugin contract: a substrate holds parameters and draws devices; a device runs."""

import bisect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self, final

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats
from rcsub._base.errors import DivergenceError, RcsubError, UsageError, must, unknown
from rcsub._base.resources import require_memory
from rcsub._base.seeds import stream
from rcsub._devices.states import Drive, state_dataset, trial_slices
from rcsub._model.model import Model, Range, notes_of, param

BLOW_UP = 1e100
"""Readings beyond this count as diverged: no unit makes them physical, and squares overflow."""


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


class Substrate(Model):
    """A kind of reservoir with all its parameters set.

    A subclass declares `name`, its parameters with `param`, `size_parameters`, `n_readings` and
    `build`. Simulation, sizing, tuning, diagnostics, closed loops and storage follow from those.
    """

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named parameter sets. A preset that gives a size keeps it unless `--features` is set."""
    size_parameters: ClassVar[tuple[str, ...]] = ()
    """The parameters that change `n_readings`. The first is the count that `sized` adjusts."""
    lineup: ClassVar[bool] = False
    """Whether a bare `rcsub compare` runs this substrate."""

    preset: str | None = param(None, "A named set of parameters to start from.", identity=False)
    draw: int = param(0, "Another number draws other devices from the same seeds.", ge=0)

    def __init__(self, **parameters: Any) -> None:
        if not type(self).model_fields.keys() >= set(self.size_parameters):
            raise must(
                f"{type(self).__name__}.size_parameters",
                "be a tuple of its parameters' names",
                repr(self.size_parameters),
                'Write it as in size_parameters = ("size",)',
            )
        preset = parameters.get("preset")
        if preset is not None and str(preset) not in self.presets:
            raise unknown(f"{self.name} preset", str(preset), self.presets)
        super().__init__(**{**self.presets.get(str(preset), {}), **parameters})
        # Sizing and tuning may override a preset's values, but not the user's.
        self.model_fields_set.intersection_update(parameters)
        self._refuse_idle()

    def _refuse_idle(self) -> None:
        """An idle parameter may repeat its usual value, as in a grid that switches it off.

        Beside an array even that is refused: whoever types it expects it to rescale the array.
        """
        preset = self.presets.get(str(self.preset), {})
        for key, cause in self.idle_parameters().items():
            value, default = getattr(self, key), type(self).model_fields[key].default
            arrays = self.arrays().keys() & {key, cause}
            usual = not arrays and value in (default, preset.get(key, default))
            if key in self.model_fields_set and not usual:
                requirement = f"be left out with {cause}, where it has no effect"
                found = "an array" if key in arrays else value
                raise must(f"{self.name}: {key}", requirement, found, "Remove one of the two")

    @property
    @abstractmethod
    def n_readings(self) -> int:
        """How many readings a device has at least, whatever the draw."""

    @abstractmethod
    def build(self, n_inputs: int, rng: np.random.Generator) -> Device:
        """Draw a device with `n_inputs` input channels."""

    def working_bytes(self) -> int:
        """Estimate the peak memory of building and running a device, readings aside."""
        return 0

    def idle_parameters(self) -> dict[str, str]:
        """The parameters that have no effect, each with the setting that makes it so.

        They are refused if given, and are neither tuned nor recorded. An example is
        {"density": "topology=ring"}. Where an array takes their place, give its bare name.
        """
        return {}

    def record(self) -> dict[str, Any]:
        """An idle parameter's default is left out, since it would pass for the device's own."""
        record = super().record()
        for key in self.idle_parameters().keys() - self.model_fields_set:
            del record["parameters"][key]
        return record

    def search_space(self) -> dict[str, Range]:
        """The ranges that tuning explores. Override this if they depend on other parameters."""
        idle = self.idle_parameters()
        return {
            key: span
            for key, field in type(self).model_fields.items()
            if (span := notes_of(field).search) and key not in idle
        }

    def size_is_fixed(self) -> bool:
        """Whether the user's own parameters settle the count that `sized` would adjust."""
        return not self.size_parameters or self.size_parameters[0] in self.model_fields_set

    def sized(self, n_readings: int) -> Self:
        """Return the smallest version of this substrate with at least `n_readings` readings."""
        key = self.size_parameters[0]
        present = getattr(self, key)

        def suffices(count: int) -> bool:
            try:
                return self.replace(**{key: count}).n_readings >= n_readings
            except UsageError:  # out of bounds, on the side that `present` tells
                return bool(count > present)

        enough = max(present, 1)
        while not suffices(enough) and enough < 2**40:
            enough *= 2
        count = bisect.bisect_left(range(enough), True, lo=1, key=suffices)
        sized = self.replace(**{key: count})
        if sized.n_readings < n_readings:
            raise must(
                f"The width of {self}",
                f"reach {n_readings} readings",
                f"at most {sized.n_readings}",
                "Ask for fewer features",
            )
        return sized

    @final
    def require_memory(
        self, other_bytes: int = 0, limit: float | None = None, otherwise: str = ""
    ) -> None:
        """Refuse a device that, with `other_bytes` of data beside it, cannot fit in memory."""
        smaller = (
            ", ".join(self.size_parameters) + " or " * bool(self.size_parameters) + "the steps"
        )
        remedy = f"Reduce {smaller}" + f", or {otherwise}" * bool(otherwise)
        require_memory(self.working_bytes() + other_bytes, str(self), remedy, limit)

    @final
    def device(self, n_inputs: int = 1, seed: int = 0) -> Device:
        """Build the device that `seed` stands for."""
        self.require_memory()
        return self.build(n_inputs, stream(seed, "device", self.draw))

    @final
    def simulate(self, drive: Drive, seed: int = 0) -> xr.Dataset:
        """Drive the device of `seed` and return its state dataset."""
        streaming = "pass `out` to rcsub.simulate, which streams the readings to disk"
        self.require_memory(8 * self.n_readings * len(drive.input), otherwise=streaming)
        device = self.device(drive.n_channels, seed)
        return self.dataset(device, drive, respond(device, drive, seed), seed)

    @final
    def dataset(self, device: Device, drive: Drive, readings: Floats, seed: int) -> xr.Dataset:
        """Wrap what one of this substrate's devices read as a state dataset."""
        steps = np.arange(len(readings), dtype=np.float64)
        return state_dataset(
            readings,
            drive,
            labels=device.labels,
            units=device.units,
            seconds=None if device.duration is None else steps * device.duration,
            substrate=self.record(),
            seed=int(seed),
            clipped=float(device.clipped(drive.scale(drive.input))),
        )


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
