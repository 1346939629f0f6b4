"""QuTiP's part: the gates and the damping of one pair, as real matrices.

A matrix M takes a flat density matrix in real form (see `_density`) to `state @ M`.
"""

from functools import cache

import numpy as np
import qutip

from rcsub import Floats
from rcsub_quantum._density import to_hermitian, to_real

DEGREE = 3
"""Each of the three rotations multiplies an entry of ρ by at most one cos ψ or sin ψ."""


@cache
def gate_harmonics() -> Floats:
    """The matrices whose sum, weighted by 1, cos ψ, sin ψ, ..., sin 3ψ, is the gates at any ψ.

    That sum has seven terms, so the gates at seven angles fix it exactly. Most entries are
    zero but for round-off, which is removed so that the kernel can skip them.
    """
    angles = 2 * np.pi * np.arange(2 * DEGREE + 1) / (2 * DEGREE + 1)
    waves = [wave(n * angles) for n in range(1, DEGREE + 1) for wave in (np.cos, np.sin)]
    weights = np.array([np.full_like(angles, 0.5), *waves]) * 2 / len(angles)
    found = np.tensordot(weights, [_gates(angle) for angle in angles], 1)
    return np.where(np.abs(found) < 1e-12, 0.0, found)


def damping(first: float, second: float) -> Floats:
    """Amplitude damping of both qubits, each with its own probability."""
    operators = [qutip.tensor(a, b) for a in _kraus(first) for b in _kraus(second)]
    return _in_real_form(qutip.kraus_to_super(operators))


def _kraus(probability: float) -> list[qutip.Qobj]:
    stays = qutip.Qobj(np.diag([1, np.sqrt(1 - probability)]))
    return [stays, qutip.destroy(2) * np.sqrt(probability)]


def _gates(angle: float) -> Floats:
    turn = (qutip.sigmax() * (-0.5j * angle)).expm()
    link = (qutip.tensor(qutip.sigmaz(), qutip.sigmaz()) * (-0.5j * angle)).expm()
    return _in_real_form(qutip.to_super(link * qutip.tensor(turn, turn)))


def _in_real_form(channel: qutip.Qobj) -> Floats:
    """QuTiP stacks a density matrix by columns, and we by rows."""
    units = to_hermitian(np.eye(16).reshape(16, 4, 4)).mT.reshape(16, 16)
    return to_real((units @ channel.full().T).reshape(16, 4, 4).mT).reshape(16, 16)
