"""Measuring every qubit in the basis of Z. Qubit 0 is the most significant bit of an outcome."""

from itertools import combinations

import numpy as np

from rcsub import Floats


def observables(qubits: int, correlations: bool) -> tuple[list[str], Floats]:
    """Return the observables' names, and their values in each basis state."""
    z = 1.0 - 2 * (np.arange(2**qubits) >> np.arange(qubits)[::-1, None] & 1)
    groups = [[i] for i in range(qubits)]
    if correlations:
        groups += map(list, combinations(range(qubits), 2))
    names = ["".join(f"Z{i}" for i in group) for group in groups]
    return names, np.array([z[group].prod(axis=0) for group in groups])


def sample(probabilities: Floats, signs: Floats, shots: int, rng: np.random.Generator) -> Floats:
    """Draw `shots` outcomes from each of one step's distributions, and average each observable."""
    # How many numbers a multinomial draws depends on its probabilities. With a generator for
    # each step, two runs that start apart still share their noise once they have converged.
    sampler = np.random.default_rng(rng.integers(2**63))
    outcomes = np.maximum(probabilities, 0).reshape(-1, signs.shape[1])
    if not np.isfinite(probabilities).all():
        return np.full(len(outcomes) * len(signs), np.nan)
    counts = sampler.multinomial(shots, outcomes / outcomes.sum(axis=1, keepdims=True))
    return (counts @ signs.T).ravel() / shots
