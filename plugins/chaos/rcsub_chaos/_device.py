"""One drawn network."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_chaos._kernel import run_network
from rcsub_chaos._links import Links

_NOISE_BLOCK = 2**16
_NO_NOISE = np.empty((0, 0))


@dataclass(frozen=True, kw_only=True, eq=False)
class Network(rcsub.Device):
    """A continuous-time network. Its state is x, and its readings are the rates r.

    Attributes:
        links: The recurrent weights, gain included.
        input_weights: Shape (channel, unit).
        leak: dt / tau.
        substeps: Euler steps for each input.
        noise: The standard deviation of the noise current in one Euler step.
    """

    links: Links
    input_weights: Floats
    leak: float
    dt: float
    rate_form: bool
    substeps: int = 1
    noise: float = 0.0

    def with_noise(self, level: float) -> Self:
        """Add a white noise current whose mean over 1 ms has the standard deviation `level`."""
        return replace(self, noise=level * math.sqrt(1e-3 / self.dt))

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, len(self.links.weights))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        channels, size = self.input_weights.shape
        rcsub.require_shapes(state, inputs, size, channels)
        state, readings = np.array(state, np.float64), np.empty((len(inputs), size))
        inputs = np.ascontiguousarray(inputs, np.float64)
        links = (self.links.sources, self.links.weights)
        constants = (*links, self.input_weights, self.leak, self.substeps, self.rate_form)
        if not self.noise:
            run_network(state, inputs, _NO_NOISE, readings, *constants)
            return state, readings
        block = max(1, _NOISE_BLOCK // (size * self.substeps))
        for first in range(0, len(inputs), block):
            rows = slice(first, first + block)
            noise = rng.normal(0, self.noise, (len(inputs[rows]) * self.substeps, size))
            run_network(state, inputs[rows], noise, readings[rows], *constants)
        return state, readings

    def free_exponent(self, rng: np.random.Generator) -> float:
        """The largest Lyapunov exponent without input or noise, in 1/tau.

        It is the lesser of two successive stretches of 500 tau, since a small network often
        looks chaotic for a while and then settles on a cycle.
        """
        quiet = replace(self, noise=0.0, substeps=round(1 / self.leak))
        silence = np.zeros((500, len(self.input_weights)))
        state, exponents = quiet.initial_state(rng), []
        for _ in range(2):
            exponents.append(rcsub.lyapunov_exponent(quiet, silence, state=state))
            state, _ = quiet.run(state, silence, rng)
        return min(exponents) / (quiet.substeps * self.leak)
