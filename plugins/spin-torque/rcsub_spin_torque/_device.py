"""One drawn array of macrospins."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_spin_torque._kernel import precess

NOISE_BLOCK = 2**17
"""How many thermal field values are drawn at once, unless a single input needs more."""
_NO_NOISE = np.empty((0, 0, 0, 0))


class Constants(NamedTuple):
    """What all devices share. Fields are in Oe."""

    turn: float  # radians of precession in one step, for each Oe
    damping: float
    anisotropy: float  # H_K - 4 pi M
    spin_field: float  # H_s where m is normal to the polariser
    asymmetry: float
    input_field: float
    input_phase: float


@dataclass(frozen=True, kw_only=True, eq=False)
class MacrospinArray(rcsub.Device):
    """The state is the unit vectors end to end: m_x, m_y and m_z of device 0, then of device 1.

    An input lasts a whole number of microwave periods, so the state needs no clock.

    Attributes:
        static: The applied field, (3, device), in Oe.
        microwave: Each device's microwave amplitude, in Oe.
        carrier: The carrier's cosine and sine at each half step of one input, (2 steps + 1, 2).
        weights: Input weights, (channel, device).
        coupling: The x field on device i from m_x of device j, at [j, i], in Oe. Empty if none.
        thermal_field: Standard deviation of each component over one step, in Oe.
        components: How many components of each spin are read.
    """

    static: Floats
    microwave: Floats
    carrier: Floats
    weights: Floats
    coupling: Floats
    constants: Constants
    thermal_field: float
    renormalise: bool
    components: int

    def initial_state(self, rng: np.random.Generator) -> Floats:
        """Spins uniform on the upper hemisphere, where the applied field has left them."""
        spins = rng.standard_normal((len(self.microwave), 3))
        spins[:, 2] = np.abs(spins[:, 2])
        return self.project(spins.ravel())

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        n, channels = len(self.microwave), len(self.weights)
        rcsub.require_shapes(state, inputs, 3 * n, channels)
        if not len(inputs):
            return state.copy(), np.empty((0, len(self.labels)))
        if self.thermal_field:
            spins = self._precess_warm(state, inputs, rng)
        else:
            spins = self._precess(state, inputs, _NO_NOISE)
        return spins[-1].flatten(), spins[:, :, : self.components].reshape(len(inputs), -1)

    def project(self, state: Floats) -> Floats:
        spins = state.reshape(-1, 3)
        unit: Floats = spins / np.linalg.norm(spins, axis=1, keepdims=True)
        return unit.ravel()

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        """Move along the spheres, since `project` would undo any part normal to them."""
        spins = state.reshape(-1, 3)
        tangent = np.cross(spins, rng.standard_normal(spins.shape)).ravel()
        return self.project(state + size * tangent / np.linalg.norm(tangent))

    def _precess_warm(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> Floats:
        n, steps = len(self.microwave), len(self.carrier) // 2
        rows = max(1, NOISE_BLOCK // (3 * n * steps))
        spins = np.empty((len(inputs), n, 3))
        for start in range(0, len(inputs), rows):
            block = inputs[start : start + rows]
            thermal = rng.standard_normal((len(block), steps, 3, n))
            thermal *= self.thermal_field
            spins[start : start + rows] = self._precess(state, block, thermal)
            state = spins[start + len(block) - 1].ravel()
        return spins

    def _precess(self, state: Floats, inputs: Floats, thermal: Floats) -> Floats:
        return precess(
            np.ascontiguousarray(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            thermal,
            self.static,
            self.microwave,
            self.carrier,
            self.weights,
            self.coupling,
            self.constants[:],  # numba dispatches much faster on a plain tuple
            self.renormalise,
        )
