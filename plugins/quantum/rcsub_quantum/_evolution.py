"""QuTiP's part: the Hamiltonian, the propagator and the Lindblad channel, turned into tables.

Time is in units of 1/J. Qubit 0 is the most significant bit of a basis state's index.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
import qutip

from rcsub import Floats
from rcsub_quantum._density import Terms, parities, to_real


@cache
def _on_each(name: str, qubits: int) -> Sequence[qutip.Qobj]:
    """Return a one-qubit operator acting on each qubit in turn."""
    single = {"X": qutip.sigmax(), "Z": qutip.sigmaz(), "lower": qutip.destroy(2)}[name]
    return [qutip.expand_operator(single, [2] * qubits, i) for i in range(qubits)]


def hamiltonian(couplings: Floats, field: float) -> qutip.Qobj:
    """Return Σ_{i<j} couplings_ij X_i X_j + field Σ_i Z_i."""
    qubits = len(couplings)
    x, z = _on_each("X", qubits), _on_each("Z", qubits)
    pairs = combinations(range(qubits), 2)
    return field * sum(z) + sum(couplings[i, j] * x[i] @ x[j] for i, j in pairs)


def liouvillian(energy: qutip.Qobj, dephasing: float, damping: float) -> qutip.Qobj:
    """Return the Lindblad generator, with jumps √(dephasing / 2) Z_i and √damping |0⟩⟨1|_i."""
    qubits = len(energy.dims[0])
    jumps = [np.sqrt(dephasing / 2) * z for z in _on_each("Z", qubits)]
    jumps += [np.sqrt(damping) * lower for lower in _on_each("lower", qubits)]
    return qutip.liouvillian(energy, jumps)


def tabulate_closed(
    exponent: qutip.Qobj, diagonals: Floats, even: Terms, table: Floats, blocks: Floats
) -> None:
    """Fill in one closed system's tables.

    Args:
        exponent: -iH times the interval between virtual nodes.
        diagonals: The observables, which are diagonal: (observable, level).
        even: The even terms of the injected state.
        table: Receives the Heisenberg observables: (virtual node, observable, term).
        blocks: Receives ⟨a i|U|b j⟩ for the whole hold: (b, real or imaginary, i, a, j), where
            a and b are levels of the input qubits.
    """
    step = exponent.to("dense").expm().full()
    propagator = np.eye(len(step), dtype=np.complex128)
    for node in table:
        propagator = step @ propagator
        adjoint = propagator.conj().T
        for row, diagonal in zip(node, diagonals, strict=True):
            row[:] = even.fold(to_real((adjoint * diagonal) @ propagator).ravel())
    split = propagator.reshape(blocks.shape[-2:] * 2).transpose(2, 1, 0, 3)
    blocks[:, 0], blocks[:, 1] = split.real, split.imag


def tabulate_open(
    exponent: qutip.Qobj,
    diagonals: Floats,
    terms: Sequence[Terms],
    table: Floats,
    transfer: Floats,
) -> None:
    """Fill in one open system's tables.

    Args:
        exponent: The Liouvillian times the interval between virtual nodes.
        diagonals: The observables, which are diagonal: (observable, level).
        terms: The even and the odd terms of the injected state.
        table: Receives the Heisenberg observables: (virtual node, observable, term).
        transfer: Receives the channel of the whole hold, with the input qubits traced out:
            (entry of σ, term of the same parity). Its even rows come first.
    """
    levels, memory_levels = diagonals.shape[1], round(len(transfer) ** 0.5)
    for parity, rows in enumerate(np.split(transfer, 2)):
        sector = np.flatnonzero(parities(levels) == parity)
        step = _real_channel(exponent, sector, levels)
        local = terms[parity].within(sector)
        if parity == 0:
            observables = np.zeros((len(diagonals), len(sector)))
            observables[:, sector % (levels + 1) == 0] = diagonals
            for node in table:
                observables = observables @ step
                node[:] = local.fold(observables)
        whole = np.linalg.matrix_power(step, len(table))
        i, j = np.divmod(np.flatnonzero(parities(memory_levels) == parity), memory_levels)
        corners = range(0, levels, memory_levels)  # the partial trace sums the diagonal blocks
        traced = sum(whole[np.searchsorted(sector, (a + i) * levels + a + j)] for a in corners)
        rows[:] = local.fold(np.asarray(traced))


def _real_channel(exponent: qutip.Qobj, sector: np.ndarray, levels: int) -> Floats:
    """Exponentiate one parity sector of a Liouvillian, as a map of flat real density matrices."""
    row, column = np.divmod(sector, levels)
    transposed = column * levels + row  # also where QuTiP, which stacks columns, holds the entry
    block = exponent.to("csr").data_as("csr_matrix")[transposed][:, transposed]
    channel = qutip.Qobj(block.toarray(), copy=False).expm().data_as("ndarray", copy=False)
    return np.asarray(channel.real + channel.imag[:, np.searchsorted(sector, transposed)])
