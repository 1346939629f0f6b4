"""The quantum spin reservoir: transverse-field Ising qubits, driven by resetting some of them."""

import rcsub
from rcsub_quantum._substrate import Quantum

__all__ = ["Quantum"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Quantum]
