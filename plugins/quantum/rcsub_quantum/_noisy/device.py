"""One drawn set of pairs: their channel, their readings and their state space."""

from dataclasses import dataclass
from typing import Self

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_quantum._density import nearest_densities, random_densities
from rcsub_quantum._measurement import observables, sample
from rcsub_quantum._noisy import channel
from rcsub_quantum._noisy.kernel import run_layers

_NAMES, _SIGNS = observables(2, correlations=False)
_BLOCK = 64
"""Inputs in one call of the kernel, whose angles and probabilities outweigh the readings."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Circuit(rcsub.Device):
    """Its state is each pair's density matrix, in real form, flat.

    Attributes:
        biases: Each pair's angle without input, in rad.
        gains: Its angle for a unit of input, (channel, pair).
        decay: Each qubit's probability of decay in one layer, (pair, qubit).
        gates, dampings: The channel, (harmonic, 16, 16) and (16, 16, pair); see `channel`.
    """

    biases: Floats
    gains: Floats
    decay: Floats
    shots: int | None
    gates: Floats
    dampings: Floats

    @classmethod
    def assemble(cls, biases: Floats, gains: Floats, decay: Floats, shots: int | None) -> Self:
        return cls(
            labels=[f"p{pair}.{name}" for pair in range(len(biases)) for name in _NAMES],
            full_scale=1.0,  # Z has the values ±1
            biases=biases,
            gains=gains,
            decay=decay,
            shots=shots,
            gates=channel.gate_harmonics(),
            dampings=np.stack([channel.damping(*pair) for pair in decay], axis=-1),
        )

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return random_densities(len(self.biases), 4, rng).ravel()

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        rcsub.require_shapes(state, inputs, 16 * len(self.biases), len(self.gains))
        states = np.array(state.reshape(-1, 16).T, np.float64, order="C")
        readings = np.empty((len(inputs), len(self.labels)))
        for start in range(0, len(inputs), _BLOCK):
            angles = self.biases + inputs[start : start + _BLOCK] @ self.gains
            found = run_layers(states, angles, self.gates, self.dampings)
            readings[start : start + _BLOCK] = self._read(found, rng)
        return states.T.ravel(), readings

    def _read(self, probabilities: Floats, rng: np.random.Generator) -> Floats:
        if self.shots is None:
            return (probabilities.reshape(-1, 4) @ _SIGNS.T).reshape(len(probabilities), -1)
        return np.array([sample(row, _SIGNS, self.shots, rng) for row in probabilities])

    def project(self, state: Floats) -> Floats:
        return nearest_densities(state.reshape(-1, 4, 4)).ravel()

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        # Density matrices form a convex set, so the way to another one never leaves it.
        direction = self.initial_state(rng) - state
        return state + min(size / float(np.linalg.norm(direction)), 1.0) * direction
