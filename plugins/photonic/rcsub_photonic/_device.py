"""One delay loop with its mask drawn."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_photonic import _kernel

_KINDS = {"ikeda": _kernel.IKEDA, "sine": _kernel.SINE, "mackey-glass": _kernel.MACKEY_GLASS}


@dataclass(frozen=True, kw_only=True, eq=False)
class DelayLoop(rcsub.Device):
    """A delay loop. Its state is x at every substep of the last delay, oldest first.

    Attributes:
        mask: Shape (channel, node), with the input scale in it.
        slots: The delay, in slots.
        step: One substep in response times; infinite if the response is instantaneous.
    """

    mask: Floats
    input_offset: float
    nonlinearity: str
    gain: float
    phase: float
    exponent: int
    slots: int
    substeps: int
    step: float

    @cached_property
    def _filter(self) -> tuple[float, float, float]:
        """The weights of x, and of f / gain at both ends, in an exact step for f linear in time."""
        rise = -math.expm1(-self.step)
        end = 1 - rise / self.step
        return 1 - rise, self.gain * (rise - end), self.gain * end

    def initial_state(self, rng: np.random.Generator) -> Floats:
        # Noise alone would be filtered to its mean, and so never find a second stable level.
        low = -self.gain if self.nonlinearity == "sine" else 0.0
        level = rng.uniform(low, self.gain)
        return 0.8 * level + 0.2 * rng.uniform(low, self.gain, self.slots * self.substeps + 1)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        channels, nodes = self.mask.shape
        samples = self.slots * self.substeps + 1
        rcsub.require_shapes(state, inputs, samples, channels)
        state, readings = np.array(state, np.float64), np.empty((len(inputs), nodes))
        _kernel.run(
            state,
            np.ascontiguousarray(inputs, np.float64),
            readings,
            self.mask,
            self.input_offset,
            self.phase,
            _KINDS[self.nonlinearity],
            self.exponent,
            self.substeps,
            *self._filter,
        )
        return state, readings
