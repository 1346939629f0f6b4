"""The chaotic network, the input network and the classifier as one deterministic device."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats
from rcsub_chaos._kernel import run_loop
from rcsub_chaos._links import Links
from rcsub_chaos._training import outputs

Symbols: TypeAlias = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Copies:
    """Copies of one network that run side by side: `units` (unit, copy) and `symbol` (copy,)."""

    units: Floats
    symbol: Symbols


@dataclass(frozen=True, kw_only=True, eq=False)
class Loop(rcsub.Device):
    """The state is the chaotic units x, the input units h and the symbol.

    The readings are x, the outputs and the symbol that the step applied. The four sets of links
    read the signals in the order of `run_loop`.

    Attributes:
        offsets: Added to the scores, (present symbol, next symbol).
        first: The symbol that a run starts in.
        kick_steps: For how long a run is held in it.
    """

    into_kicks: Links
    into_input_units: Links
    into_chaotic_units: Links
    into_scores: Links
    offsets: Floats
    output_weights: Floats
    channels: int
    leak: float
    first: int
    kick_steps: int

    @property
    def size(self) -> int:
        return len(self.into_chaotic_units.weights)

    @property
    def units_in_all(self) -> int:
        return self.size + len(self.into_input_units.weights)

    def started(self, symbol: Symbols, rng: np.random.Generator) -> Copies:
        """Copies with random chaotic units, each just kicked by its symbol."""
        units = np.zeros((self.units_in_all, len(symbol)))
        units[: self.size] = rng.uniform(-1, 1, (self.size, len(symbol)))
        return self.held(Copies(units, symbol), symbol, self.kick_steps)[0]

    def held(
        self, copies: Copies, symbol: Symbols, steps: int, every: int | None = None
    ) -> tuple[Copies, Floats]:
        """Hold each copy in its `symbol`, with the classifier switched off."""
        return self.taught(copies, np.tile(symbol, (steps, 1)), every)

    def taught(
        self, copies: Copies, teacher: Symbols, every: int | None = None
    ) -> tuple[Copies, Floats]:
        """Apply the symbols of `teacher` (time, copy). Returns the units (copy, time, unit)."""
        copies, _, states = self._advance(copies, teacher, np.empty((len(teacher), 0)), every)
        return copies, states

    def free(
        self, copies: Copies, steps: int, every: int | None = None
    ) -> tuple[Copies, Symbols, Floats]:
        """Let the classifier choose. Returns the symbols (time, copy) and the units."""
        return self._advance(copies, np.empty((0, 0), np.intp), np.empty((steps, 0)), every)

    def _advance(
        self, copies: Copies, teacher: Symbols, inputs: Floats, every: int | None
    ) -> tuple[Copies, Symbols, Floats]:
        """The units are kept after each `every` steps; by default, not at all."""
        (units, count), steps = copies.units.shape, len(inputs)
        every = every or steps + 1
        signals = _aligned_zeros(units + 2 * len(self.offsets) + self.channels, count)
        signals[:units] = copies.units
        symbol, teacher = copies.symbol.astype(np.intp), np.ascontiguousarray(teacher, np.intp)
        symbols, states = (
            np.empty((steps, count), np.intp),
            np.empty((steps // every, units, count)),
        )
        links = (self.into_kicks, self.into_input_units, self.into_chaotic_units, self.into_scores)
        kicks, into_h, into_x, scores = ((link.sources, link.weights) for link in links)
        run_loop(
            signals, symbol, teacher, inputs, symbols, states, every,
            kicks, into_h, into_x, scores, self.offsets, self.leak,
        )  # fmt: skip
        return Copies(signals[:units], symbol), symbols, states.transpose(2, 0, 1)

    def initial_state(self, rng: np.random.Generator) -> Floats:
        start = self.started(np.array([self.first]), rng)
        return np.append(start.units, start.symbol)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        rcsub.require_shapes(state, inputs, self.units_in_all + 1, self.channels)
        start = Copies(state[:-1, None], self.project(state)[-1:].astype(np.intp))
        inputs = np.array(inputs, np.float64, order="C")
        end, symbols, states = self._advance(start, np.empty((0, 0), np.intp), inputs, 1)
        chaotic = states[0, :, : self.size]
        readings = np.hstack([chaotic, outputs(chaotic, self.output_weights), symbols])
        return np.append(end.units, end.symbol), readings

    def project(self, state: Floats) -> Floats:
        return np.append(state[:-1], min(max(round(state[-1]), 0), len(self.offsets) - 1))


def _aligned_zeros(rows: int, columns: int) -> Floats:
    """Zeros that start on a cache line, which nearly halves the time of a step for many copies."""
    spare = np.zeros(rows * columns + 8)
    return spare[-spare.ctypes.data % 64 // 8 :][: rows * columns].reshape(rows, columns)
