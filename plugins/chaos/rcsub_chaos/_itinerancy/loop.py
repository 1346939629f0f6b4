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
    """Copies of one network that run side by side.

    Attributes:
        units: Of shape (unit, copy).
        age: For how many steps each copy has been in its `symbol`.
    """

    units: Floats
    symbol: Symbols
    age: NDArray[np.intp]


@dataclass(frozen=True, kw_only=True, eq=False)
class Loop(rcsub.Device):
    """The state is the chaotic units x, the input units h, the symbol and its age in seconds.

    The readings are x, the outputs and the symbol that the step applied. The five sets of links
    read the signals in the order of `run_loop`.

    Attributes:
        offsets: Added to the scores, (present symbol, next symbol).
        timeouts: The age in steps at which each symbol's gate counts as open.
        first: The symbol that a run starts in.
        kick_steps: For how long a run is held in it.
    """

    into_kicks: Links
    into_input_units: Links
    into_chaotic_units: Links
    into_gates: Links
    into_scores: Links
    offsets: Floats
    timeouts: Floats
    output_weights: Floats
    channels: int
    leak: float
    dt: float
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
        return self.held(Copies(units, symbol, np.zeros_like(symbol)), symbol, self.kick_steps)[0]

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

    def watched(self, copies: Copies, steps: int) -> tuple[Copies, Symbols, Floats, Floats]:
        """Run freely. Returns the symbols, and the gates and scores (time, symbol, copy).

        The scores are known only at the steps at which a visit may end.
        """
        readouts = np.zeros((steps, 2, len(self.offsets), len(copies.symbol)))
        untaught, silence = np.empty((0, 0), np.intp), np.empty((steps, 0))
        copies, symbols, _ = self._advance(copies, untaught, silence, None, readouts)
        return copies, symbols, readouts[:, 0], readouts[:, 1]

    def _advance(
        self,
        copies: Copies,
        teacher: Symbols,
        inputs: Floats,
        every: int | None,
        readouts: Floats | None = None,
    ) -> tuple[Copies, Symbols, Floats]:
        """The units are kept after each `every` steps; by default, not at all."""
        (units, count), steps = copies.units.shape, len(inputs)
        every = every or steps + 1
        if readouts is None:
            readouts = np.empty((1, 2, len(self.offsets), count))
        signals = rcsub.aligned_zeros(units + 2 * len(self.offsets) + self.channels, count)
        signals[:units] = copies.units
        symbol, age = copies.symbol.astype(np.intp), copies.age.astype(np.intp)
        teacher = np.ascontiguousarray(teacher, np.intp)
        symbols, states = (
            np.empty((steps, count), np.intp),
            np.empty((steps // every, units, count)),
        )
        links = (
            self.into_kicks,
            self.into_input_units,
            self.into_chaotic_units,
            self.into_gates,
            self.into_scores,
        )
        kicks, into_h, into_x, gates, scores = ((link.sources, link.weights) for link in links)
        run_loop(
            signals, symbol, age, teacher, inputs, symbols, states, every, readouts,
            kicks, into_h, into_x, gates, scores, self.offsets, self.timeouts, self.leak,
        )  # fmt: skip
        return Copies(signals[:units], symbol, age), symbols, states.transpose(2, 0, 1)

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return self._state(self.started(np.array([self.first]), rng))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        rcsub.require_shapes(state, inputs, self.units_in_all + 2, self.channels)
        inputs = np.array(inputs, np.float64, order="C")
        end, symbols, states = self._advance(
            self._copy(state), np.empty((0, 0), np.intp), inputs, 1
        )
        chaotic = states[0, :, : self.size]
        readings = np.hstack([chaotic, outputs(chaotic, self.output_weights), symbols])
        return self._state(end), readings

    def project(self, state: Floats) -> Floats:
        return self._state(self._copy(state))

    def _copy(self, state: Floats) -> Copies:
        symbol = min(max(round(state[-2]), 0), len(self.offsets) - 1)
        age = max(round(state[-1] / self.dt), 0)
        return Copies(state[:-2, None], np.array([symbol]), np.array([age]))

    def _state(self, copy: Copies) -> Floats:
        return np.append(copy.units, [copy.symbol, self.dt * copy.age])
