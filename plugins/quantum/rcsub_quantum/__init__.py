"""Quantum reservoirs: Ising qubits, some of which the input resets, and a circuit that decays."""

import rcsub
from rcsub_quantum._noisy.substrate import NoisyQubits
from rcsub_quantum._substrate import Quantum

__all__ = ["NoisyQubits", "Quantum"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Quantum, NoisyQubits]
