"""One drawn network of nanowires."""

from dataclasses import dataclass

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_nanowire._circuit import Indices, Tables
from rcsub_nanowire._kernel import Law, conduct


@dataclass(frozen=True, kw_only=True, eq=False)
class WireNetwork(rcsub.Device):
    """The state is g of each junction, from 0 (open) to 1 (bridged).

    The last wires are the driven ones: a source for each channel, then the ground.

    Attributes:
        wires: The two tips of each, (wire, tip, 2), in m.
        pads: The electrodes' places, (electrode, 2), in m: sources, ground, then probes.
        ends: The two wires of each junction, (junction, 2).
        sources: How many sources there are.
        probes: The wire that each reading comes from.
    """

    wires: Floats
    pads: Floats
    ends: Indices
    sources: int
    probes: Indices
    tables: Tables
    law: Law
    bias: float
    amplitude: float
    hold: float
    tolerance: float

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return rng.random(len(self.ends))

    def project(self, state: Floats) -> Floats:
        return np.clip(state, 0, 1)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        size, channels = len(self.ends), self.sources
        rcsub.require_shapes(state, inputs, size, channels)
        return conduct(
            np.ascontiguousarray(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            self.ends,
            self.probes,
            self.tables,
            self.law,
            (self.bias, self.amplitude, self.hold, self.tolerance),
        )
