"""One tank with its drawn paddles."""

from dataclasses import dataclass

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_liquid._kernel import GLINT, HEIGHT, SLOPE, ripple
from rcsub_liquid._modes import cosines

_CAMERAS = {"glint": GLINT, "slope": SLOPE, "height": HEIGHT}


@dataclass(frozen=True, kw_only=True, eq=False)
class Tank(rcsub.Device):
    """The state is every mode's height, then its vertical speed over its frequency, both in m.

    Mode (m, n), which has the shape cos(m π x / length) cos(n π y / width), comes in row order.

    Attributes:
        extent: Length and width, in m.
        paddles: Their centres, (paddle, 2), in m.
        propagator: From `hold_map`, (3, mode).
        dents: The heights at which the modes would rest under a unit of input, (channel, mode).
        along, across: From `cosines`, at the pixels' x and y.
        aim: The slopes in x and y at which a pixel sees the lamp, (2, pixel).
        ripples: Standard deviation of each mode's initial height, in m.
    """

    extent: tuple[float, float]
    paddles: Floats
    propagator: Floats
    dents: Floats
    along: Floats
    across: Floats
    aim: Floats
    ripples: Floats
    camera: str
    aperture: float
    offset: float
    full_well: float | None

    def surface(self, state: Floats, x: Floats, y: Floats) -> Floats:
        """The water's height in m on the grid of `x` and `y`, (x, y)."""
        shape = self.along.shape[1], self.across.shape[1]
        along, across = cosines(shape[0], self.extent[0], x), cosines(shape[1], self.extent[1], y)
        return np.asarray(along[0].T @ state[: len(self.ripples)].reshape(shape) @ across[0])

    def initial_state(self, rng: np.random.Generator) -> Floats:
        """Random ripples, as long and about as high as those that the paddles make."""
        return (self.ripples * rng.standard_normal((2, len(self.ripples)))).ravel()

    def project(self, state: Floats) -> Floats:
        """The amount of water is fixed, so the flat mode stays at 0."""
        allowed = state.copy()
        allowed[:: len(self.ripples)] = 0
        return allowed

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        channels, modes = self.dents.shape
        rcsub.require_shapes(state, inputs, 2 * modes, channels)
        state, frames = ripple(
            np.ascontiguousarray(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            self.propagator,
            self.dents,
            self.along,
            self.across,
            self.aim,
            (_CAMERAS[self.camera], self.aperture, self.offset),
        )
        if self.full_well:  # a count's variance is its mean
            frames += np.sqrt(frames / self.full_well) * rng.standard_normal(frames.shape)
        return state, frames
