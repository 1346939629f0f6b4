"""One drawn column of neurons."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats
from rcsub_spiking._kernel import REFRACTORY, RESET, THRESHOLD, fire
from rcsub_spiking._wiring import Synapses

_BLOCK = 2**18  # random numbers drawn at once


@dataclass(frozen=True, kw_only=True, eq=False)
class Column(rcsub.Device):
    """The state has five numbers a neuron and two a synapse, each quantity in one run.

    They are the voltage (mV), the refractory time left (ms), the filtered count of spikes, and the
    excitatory and inhibitory current (nA); then the facilitation u and the spent resources 1 - R.

    Attributes:
        places: On the lattice, (neuron, 3).
        kinds: 0 for an excitatory neuron, 1 for an inhibitory one.
        background: The steady current into each, in nA.
        weights: Current for a unit of input, or for an input spike, (channel, neuron), in nA.
        rate: Input spikes a ms at the top of the input's range; None if the input is a current.
        membrane, smoothing: The time constants of the membrane and of the readings, in ms.
        noise: The standard deviation of a resting voltage, in mV.
        step, steps: The step in ms, and how many make one hold.
    """

    places: NDArray[np.intp]
    kinds: NDArray[np.uint8]
    background: Floats
    weights: Floats
    synapses: Synapses
    rate: float | None
    offset: float
    membrane: float
    smoothing: float
    noise: float
    step: float
    steps: int

    def initial_state(self, rng: np.random.Generator) -> Floats:
        """Rested synapses, and voltages anywhere between reset and threshold."""
        state = np.zeros(self._size)
        state[: len(self.kinds)] = rng.uniform(RESET, THRESHOLD, len(self.kinds))
        return state

    def project(self, state: Floats) -> Floats:
        n, allowed = len(self.kinds), state.copy()
        wait = allowed[n : 2 * n] = np.clip(state[n : 2 * n], 0, np.take(REFRACTORY, self.kinds))
        allowed[:n] = np.where(wait > 0, RESET, np.minimum(state[:n], THRESHOLD))
        allowed[5 * n :] = np.clip(state[5 * n :], 0, 1)
        return allowed

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        """Leave the refractory clocks alone, since starting one would reset a voltage."""
        n, direction = len(self.kinds), rng.standard_normal(state.size)
        direction[n : 2 * n] = 0
        return self.project(state + size * direction / np.linalg.norm(direction))

    def clipped(self, inputs: Floats) -> float:
        return 0.0 if self.rate is None else float(np.mean(np.abs(inputs) > 1))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        size, channels = self._size, len(self.weights)
        rcsub.require_shapes(state, inputs, size, channels)
        if self.rate is None:
            return self._fire(state, inputs, np.empty((0, 0, 0), np.bool_), rng)
        rates, rows = (
            np.empty((len(inputs), len(self.kinds))),
            1 if self.noise else _BLOCK // (self.steps * channels) + 1,  # in time order
        )
        for start in range(0, len(inputs), rows):
            block = inputs[start : start + rows]
            chance = self.rate * self.step * (1 + np.clip(block, -1, 1)) / 2
            kicks = rng.random((len(block), self.steps, channels)) < chance[:, None]
            state, rates[start : start + rows] = self._fire(state, block, kicks, rng)
        rates[np.isnan(inputs).any(axis=1)] = np.nan  # which would otherwise pass for silence
        return state, rates

    def _fire(
        self, state: Floats, inputs: Floats, kicks: NDArray[np.bool_], rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        return fire(
            np.ascontiguousarray(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            kicks,
            (self.kinds, self.background, self.weights),
            self.synapses,
            (self.membrane, self.smoothing, self.step, self.steps, self.offset, self.noise),
            rng if self.noise else None,
        )

    @property
    def _size(self) -> int:
        return 5 * len(self.kinds) + 2 * len(self.synapses[1])
