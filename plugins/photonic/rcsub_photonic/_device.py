"""One delay loop with its mask drawn."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_photonic import _kernel

_NOISE_BLOCK = 2**16
_NO_NOISE = np.empty((0, 0, 0))
_KINDS = {"ikeda": _kernel.IKEDA, "sine": _kernel.SINE, "mackey-glass": _kernel.MACKEY_GLASS}


@dataclass(frozen=True, kw_only=True, eq=False)
class DelayLoop(rcsub.Device):
    """A delay loop. Its state is x at every substep of the last delay, oldest first.

    Attributes:
        mask: Shape (channel, node), with the input scale in it.
        slots: The delay, in slots.
        step: One substep in response times; infinite if the response is instantaneous.
        shot: The variance that a substep adds to x at full transmission.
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
    shot: float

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
        inputs = np.ascontiguousarray(inputs, np.float64)
        loop = self.mask, self.input_offset, self.phase, _KINDS[self.nonlinearity], self.exponent
        steps = self.substeps, *self._filter
        if not self.shot:
            _kernel.run(state, inputs, _NO_NOISE, readings, *loop, *steps)
            return state, readings
        rows = _NOISE_BLOCK // (self.substeps * nodes) + 1
        for block in (slice(first, first + rows) for first in range(0, len(inputs), rows)):
            noise = rng.normal(0, self.shot**0.5, (len(inputs[block]), self.substeps, nodes))
            _kernel.run(state, inputs[block], noise, readings[block], *loop, *steps)
        return state, readings
