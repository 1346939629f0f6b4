"""The time loop. Pairs lie on the last axis, along which the inner loops vectorise."""

import math

import numpy as np

import rcsub
from rcsub import Floats


@rcsub.jit
def run_layers(states: Floats, angles: Floats, gates: Floats, dampings: Floats) -> Floats:
    """Advance `states` (16, pair) by a layer for each row of `angles` (time, pair).

    Returns each outcome's probability, (time, pair, 4). `Circuit` describes the other arguments.
    """
    pairs = states.shape[1]
    probabilities = np.empty((len(angles), pairs, 4))
    waves, turned = np.ones((len(gates), pairs)), np.empty_like(states)
    for t in range(len(angles)):
        for pair in range(pairs):
            turn, power = complex(math.cos(angles[t, pair]), math.sin(angles[t, pair])), 1 + 0j
            for n in range(1, len(gates), 2):
                power *= turn
                waves[n, pair], waves[n + 1, pair] = power.real, power.imag
        turned[:] = 0.0
        for n in range(len(gates)):
            for i in range(16):
                for j in range(16):
                    weight = gates[n, i, j]
                    if weight != 0.0:
                        for pair in range(pairs):
                            turned[j, pair] += weight * waves[n, pair] * states[i, pair]
        states[:] = 0.0
        for i in range(16):
            for j in range(16):
                for pair in range(pairs):
                    states[j, pair] += dampings[i, j, pair] * turned[i, pair]
        for pair in range(pairs):
            for outcome in range(4):
                probabilities[t, pair, outcome] = states[5 * outcome, pair]
    return probabilities
