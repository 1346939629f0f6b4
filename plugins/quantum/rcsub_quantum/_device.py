"""One drawn set of Ising systems: their tables, their readings and their state space."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_quantum import _evolution
from rcsub_quantum._density import Indices, Terms, nearest_densities, parities, random_densities
from rcsub_quantum._kernel import BLOCK, evolve
from rcsub_quantum._measurement import observables, sample

if TYPE_CHECKING:
    from rcsub_quantum._substrate import Quantum


@dataclass(frozen=True, kw_only=True, eq=False)
class IsingDevice(rcsub.Device):
    """Its state is each system's density matrix without the input qubits, in real form, flat.

    Attributes:
        couplings: c_ij above the diagonal, in units of J: (system, qubit, qubit).
        gains: Change of s for a unit of input: (system, input qubit, channel).
        signs: Each observable's value in each basis state: (observable, level).
        even, odd: The two factors of each term of the injected state (see `Terms`).
        order: The entries of a system's state, the even ones first.
        tables: What is read, or with shots each outcome's probability: (system, row, even term).
        blocks, transfers: One input's evolution, if closed and if open (see `_evolution`).
    """

    couplings: Floats
    gains: Floats
    offset: float
    pure: bool
    shots: int | None
    signs: Floats
    even: Indices
    odd: Indices
    order: Indices
    tables: Floats
    blocks: Floats | None
    transfers: Floats | None

    @classmethod
    def assemble(cls, model: "Quantum", couplings: Floats, weights: Floats) -> Self:
        """Tabulate the systems that have these couplings and input weights."""
        systems, nodes, pure = model.systems, model.virtual_nodes, model.injection == "pure"
        driven = 2 ** weights.shape[1]
        d = 2**model.qubits // driven
        names, signs = observables(model.qubits, model.correlations)
        diagonals = np.eye(driven * d) if model.shots else signs
        even, odd = terms = [Terms.of(parity, driven, d, pure) for parity in (0, 1)]

        tables = np.empty((systems, nodes, len(diagonals), len(even)))
        blocks = np.empty((0 if model.is_open else systems, driven, 2, d, driven, d))
        transfers = np.empty((systems if model.is_open else 0, d * d, len(even)))
        interval = model.tau / nodes
        for n, table in enumerate(tables):
            energy = _evolution.hamiltonian(couplings[n], model.field)
            if model.is_open:
                rates = model.dephasing / model.coupling, model.damping / model.coupling
                exponent = interval * _evolution.liouvillian(energy, *rates)
                _evolution.tabulate_open(exponent, diagonals, terms, table, transfers[n])
            else:
                exponent = -1j * interval * energy
                _evolution.tabulate_closed(exponent, diagonals, even, table, blocks[n])

        return cls(
            labels=[
                f"s{n}.v{v}.{name}" for n in range(systems) for v in range(nodes) for name in names
            ],
            full_scale=1.0,  # every observable has the values ±1
            duration=model.tau / model.coupling,
            couplings=couplings,
            gains=model.input_scale * weights,
            offset=model.input_scale if model.input_offset is None else model.input_offset,
            pure=pure,
            shots=model.shots,
            signs=signs,
            even=np.stack([even.injected, even.memory]),
            odd=np.stack([odd.injected, odd.memory]),
            order=np.argsort(parities(d), kind="stable").astype(np.uintp),
            tables=tables.reshape(systems, -1, len(even)),
            blocks=None if model.is_open else blocks.reshape(systems, driven, 2, -1),
            transfers=transfers if model.is_open else None,
        )

    @property
    def _levels(self) -> int:
        """The dimension of one system's state."""
        return int(self.signs.shape[1] >> self.gains.shape[1])

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return random_densities(len(self.tables), self._levels, rng).ravel()

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        if self.shots is None:
            return self._evolve(state, inputs)
        readings = np.empty((len(inputs), len(self.labels)))
        for start in range(0, len(inputs), BLOCK):
            state, probabilities = self._evolve(state, inputs[start : start + BLOCK])
            for t, row in enumerate(probabilities, start):
                readings[t] = sample(row, self.signs, self.shots, rng)
        return state, readings

    def _evolve(self, state: Floats, inputs: Floats) -> tuple[Floats, Floats]:
        size = len(self.tables) * len(self.order)
        rcsub.require_shapes(state, inputs, size, self.gains.shape[2])
        return evolve(
            np.array(state, np.float64),
            np.ascontiguousarray(inputs, np.float64),
            self.gains,
            self.offset,
            self.pure,
            self.even,
            self.odd,
            self.order,
            self.tables,
            self.blocks,
            self.transfers,
        )

    def project(self, state: Floats) -> Floats:
        return nearest_densities(state.reshape(-1, self._levels, self._levels)).ravel()

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        # Density matrices form a convex set, so the way to another one never leaves it.
        direction = self.initial_state(rng) - state
        return state + min(size / float(np.linalg.norm(direction)), 1.0) * direction

    def clipped(self, inputs: Floats) -> float:
        s = self.offset + inputs @ self.gains.reshape(-1, self.gains.shape[2]).T
        return float(np.mean(np.abs(s - 0.5) > 0.5 + 1e-12))  # beyond rounding
