"""One drawn chip."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats
from rcsub_photonic_chip._kernel import propagate


@dataclass(frozen=True, kw_only=True, eq=False)
class Chip(rcsub.Device):
    """The state is each photodiode's filtered |a|², then the fields a of the last delay.

    The fields run (tick, node, real and imaginary part), oldest first. They are scaled so that
    one channel's unmodulated laser feeds each node a field of size 1.

    Attributes:
        sources: The two nodes whose waveguides end at each node, (node, 2).
        gains: What each of those does to the field, (node, 2); 0 where a node has only one.
        feeds: Field fed in for a modulator's output of 1, (channel, node).
        by_phase, depth: The modulator.
        response: Share of a change in power that a photodiode follows within one tick.
        amperes: Photocurrent at |a| = 1, in A.
        shot: The variance that one hold adds to a filtered |a|² of 1.
    """

    sources: NDArray[np.uint32]
    gains: NDArray[np.complex128]
    feeds: NDArray[np.complex128]
    by_phase: bool
    depth: float
    response: float
    amperes: float
    shot: float
    hold_ticks: int
    delay_ticks: int

    @property
    def matrix(self) -> NDArray[np.complex128]:
        """W, which takes the fields at the nodes through one delay."""
        nodes = len(self.sources)
        matrix = np.zeros((nodes, nodes), np.complex128)
        np.add.at(matrix, (np.arange(nodes)[:, None], self.sources), self.gains)
        return matrix

    def initial_state(self, rng: np.random.Generator) -> Floats:
        """Stray light of random phase, about as strong as the feed."""
        light = rng.normal(0, np.sqrt(0.5), (self.delay_ticks, len(self.sources), 2))
        return np.concatenate([np.sum(light[-1] ** 2, axis=1), light.ravel()])

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        channels, nodes = self.feeds.shape
        size = nodes * (1 + 2 * self.delay_ticks)
        rcsub.require_shapes(state, inputs, size, channels)
        ticks = (self.hold_ticks, self.delay_ticks)
        return propagate(
            np.ascontiguousarray(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            self.sources,
            self.gains,
            self.feeds,
            (self.by_phase, self.depth, self.response, self.amperes, self.shot, *ticks),
            rng.standard_normal((len(inputs) if self.shot else 0, nodes)),
        )
