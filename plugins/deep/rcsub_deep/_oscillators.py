"""Coupled spin-torque oscillators as a layer."""

import functools
import math
from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

import rcsub
from rcsub import Floats
from rcsub_deep import _checks
from rcsub_deep._dynamics import with_radius
from rcsub_deep._integrate import runge_kutta
from rcsub_deep._layers import Dynamics, Evolution, matmul

Spins: TypeAlias = tuple[Array, Array, Array]

GYROMAGNETIC_RATIO = 1.764e-2  # rad / (Oe ns)
DAMPING = 0.005
APPLIED_FIELD = 200.0  # Oe
MAGNETISATION = 1448.3  # emu / cm^3
ANISOTROPY = 18616.0 - 4 * math.pi * MAGNETISATION  # H_K - 4 pi M, in Oe
VOLUME = math.pi * 60e-7**2 * 2e-7  # cm^3
ASYMMETRY = 0.288
SPIN_FIELD = 1.05457266e-27 * 0.537 * 2.5e-3 / (2 * 1.60217733e-19 * MAGNETISATION * VOLUME)
"""hbar eta I / (2 e M V), in Oe."""
TURN = 0.45
"""By default the fastest spin turns by this many radians in a step."""
MOST_STEPS = 1000
SHORTEST_TIME = 1e-4  # ns
_IN_NANOSECONDS = "Give time and step in ns: 300 ps is 0.3"


@dataclass(frozen=True, kw_only=True, eq=False)
class Oscillators(Dynamics):
    """size / 3 unit vectors under the Landau-Lifshitz-Gilbert-Slonczewski equation, by RK4.

        dm/dt = -gamma / (1 + alpha^2) [m x b + alpha m x (m x b)]
        b_k   = [H + (H_K - 4 pi M) m_z] e_z + coupling (sum_j W_kj m_x,j) e_x + H_s (e_x x m)

    The state is every m_x, then every m_y, then every m_z.

    Attributes:
        coupling: In Oe.
        time: In ns.
        step: The longest step, in ns. By default it follows the fastest precession.
        matrix: W. By default it is uniform, with an empty diagonal and spectral radius 1.
    """

    size: int = 600
    coupling: float = 17.8
    time: float = 0.3
    step: float | None = None
    matrix: Floats | None = None

    def __post_init__(self) -> None:
        _checks.counts(self, "size")
        _checks.positive(self, "time")
        if self.time < SHORTEST_TIME:
            requirement = f"be at least {SHORTEST_TIME:g} ns for the spins to move"
            raise _checks.refuse(self, "time", requirement, _IN_NANOSECONDS)
        _checks.within(self, "coupling", 0)
        if self.size % 3 or self.size < 6:
            raise _checks.refuse(self, "size", "be 6, 9, 12, ...", "Allow 3 for each oscillator")
        shape = (self.size // 3,) * 2
        if self.matrix is not None and not (
            np.shape(self.matrix) == shape and np.isfinite(self.matrix).all()
        ):
            found = f"of shape {np.shape(self.matrix)}"
            remedy = "Give one row and one column for each oscillator"
            raise rcsub.must("Oscillators: matrix", f"be finite and {shape}", found, remedy)
        if self.step is not None:
            _checks.positive(self, "step")
            if min(self.step, self.time) > (limit := 1.5 * self._resolving_step):
                requirement = f"be at most {limit:.3g} ns to resolve the fastest precession"
                raise _checks.refuse(self, "step", requirement, "Shorten it, or give None")
        if self.time > MOST_STEPS * (self.step or self._resolving_step):
            requirement = f"need at most {MOST_STEPS:,} steps, which backpropagation must all keep"
            raise _checks.refuse(self, "time", requirement, _IN_NANOSECONDS)

    @property
    def duration(self) -> float:
        return self.time

    @property
    def _resolving_step(self) -> float:
        # Random spins have a mean m_x^2 of 1/3. A drawn W has rows of about unit length.
        mutual = math.sqrt(3)  # three standard deviations of the field, for each Oe of coupling
        if self.matrix is not None:
            row = np.linalg.norm(self.matrix, axis=1).max()
            # Spins that line up feel the spectral radius, far more if the links share one sign.
            mutual = float(max(mutual * row, np.abs(np.linalg.eigvals(self.matrix)).max()))
        strongest = math.hypot(APPLIED_FIELD + ANISOTROPY, mutual * self.coupling) + SPIN_FIELD
        return TURN / (GYROMAGNETIC_RATIO * strongest)

    def project(self, states: Array) -> Array:
        x, y, z = jnp.split(states, 3, axis=1)
        scale = jax.lax.rsqrt(x * x + y * y + z * z + 1e-20)  # an input of zeros stays finite
        return jnp.concatenate([scale * x, scale * y, scale * z], axis=1)

    def draw(self, rng: np.random.Generator) -> Evolution:
        if (matrix := self.matrix) is None:
            n = self.size // 3
            matrix = with_radius(rng.uniform(-1, 1, (n, n)) * (1 - np.eye(n)), 1)
        coupling = self.coupling * np.transpose(matrix)
        step = self.step or self._resolving_step

        def field(m: Spins) -> Spins:
            velocity: Spins = _velocity(m, matmul(m[0], coupling.astype(m[0].dtype)))
            return velocity

        def evolve(states: Array) -> Array:
            x, y, z = jnp.split(states, 3, axis=1)
            return jnp.concatenate(runge_kutta(field, (x, y, z), self.time, step), axis=1)

        return evolve


# Backpropagation computes this again, which is three times quicker than storing its terms.
@functools.partial(jax.checkpoint, prevent_cse=False)
def _velocity(m: Spins, bx: Array) -> Spins:
    x, y, z = m
    spin = SPIN_FIELD / (1 + ASYMMETRY * x)
    by = -spin * z
    bz = APPLIED_FIELD + ANISOTROPY * z + spin * y
    px, py, pz = z * by - y * bz, x * bz - z * bx, y * bx - x * by  # -m x b
    rate = GYROMAGNETIC_RATIO / (1 + DAMPING**2)
    return (
        rate * (px + DAMPING * (y * pz - z * py)),
        rate * (py + DAMPING * (z * px - x * pz)),
        rate * (pz + DAMPING * (x * py - y * px)),
    )
