"""One drawn network of masses and springs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats
from rcsub_mass_spring._kernel import vibrate


@dataclass(frozen=True, kw_only=True, eq=False)
class SpringNetwork(rcsub.Device):
    """The state is displacement x, y (m) and velocity x, y (m/s) of each free mass in turn.

    Attributes:
        points: Rest positions, (mass, 2), in m. The last two masses are fixed.
        ends: The two masses that each spring joins, (spring, 2).
        rest: The vector from each spring's first end to its second, at rest: (2, spring), in m.
        laws: k1, k3, d1 and d3 of each spring, (4, spring).
        weights: Force along x for a unit of input, (channel, free mass), in N.
        step, steps: The RK4 step in s, and how many make one hold.
        jolt: Standard deviation of the initial velocities, in m/s.
    """

    points: Floats
    ends: NDArray[np.uint32]
    rest: Floats
    laws: Floats
    weights: Floats
    mass: float
    drag: float
    offset: float
    step: float
    steps: int
    jolt: float

    def initial_state(self, rng: np.random.Generator) -> Floats:
        """The rest shape with random velocities. Random positions could fold a short spring."""
        state = np.zeros((self.weights.shape[1], 4))
        state[:, 2:] = rng.normal(0, self.jolt, (len(state), 2))
        return state.ravel()

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        channels, free = self.weights.shape
        rcsub.require_shapes(state, inputs, 4 * free, channels)
        return vibrate(
            np.ascontiguousarray(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            self.ends,
            self.rest,
            self.laws,
            self.weights,
            (self.mass, self.drag, self.offset, self.step, self.steps),
        )
