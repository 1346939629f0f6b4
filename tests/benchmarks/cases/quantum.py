"""One Ising system, against a QuTiP loop. Both times include finding the propagator."""

from functools import partial
from itertools import combinations

import numpy as np
import qutip
from cases.harness import Race

import rcsub

STEPS = {5: 5000, 7: 2000}


def races():
    rng = np.random.default_rng(0)
    for qubits, steps in STEPS.items():
        model = rcsub.substrate("quantum", systems=1, qubits=qubits, virtual_nodes=10)
        inputs = rng.uniform(-1, 1, (steps, 1))
        peers = {"QuTiP": partial(with_qutip, model, model.device().couplings[0], inputs)}
        yield Race(f"Quantum, {qubits} qubits", partial(with_rcsub, model, inputs, rng), peers, 40)


def with_rcsub(model, inputs, rng):
    levels = 2 ** (model.qubits - 1)
    return model.device().run(np.eye(levels).ravel() / levels, inputs, rng)[1]


def with_qutip(model, couplings, inputs):
    n = model.qubits
    x, z = (
        [qutip.expand_operator(pauli, [2] * n, i) for i in range(n)]
        for pauli in (qutip.sigmax(), qutip.sigmaz())
    )
    ising = sum(couplings[i, j] * x[i] @ x[j] for i, j in combinations(range(n), 2))
    energy = (ising + model.field * sum(z)).to("dense")
    forth = (-1j * energy * model.tau / model.virtual_nodes).expm()
    back, ground, excited = forth.dag(), qutip.basis(2, 0), qutip.basis(2, 1)
    memory, readings = qutip.maximally_mixed_dm([2] * (n - 1), dtype="dense"), []
    for s in model.input_scale * (inputs[:, 0] + 1):
        rho = qutip.tensor((np.sqrt(1 - s) * ground + np.sqrt(s) * excited).proj(), memory)
        for _ in range(model.virtual_nodes):
            rho = forth @ rho @ back
            readings.append(qutip.expect(z, rho))
        memory = rho.ptrace(range(1, n))
    return np.real(readings).reshape(len(inputs), -1)
