"""Coherent light in a network of equal delays. It is constant over each tick, so this is exact."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats


@rcsub.jit
def propagate(
    state: Floats,
    inputs: Floats,
    sources: NDArray[np.uint32],
    gains: NDArray[np.complex128],
    feeds: NDArray[np.complex128],
    constants: tuple[bool, float, float, float, float, int, int],
    noise: Floats,
) -> tuple[Floats, Floats]:
    """Hold each input in turn. Returns the last state, and the photocurrents after each input.

    `Chip` describes the arguments.
    """
    by_phase, depth, response, amperes, shot, hold_ticks, delay_ticks = constants
    channels, nodes = feeds.shape
    currents = np.empty((len(inputs), nodes))
    seen = state[:nodes].copy()
    light = state[nodes:].copy().view(np.complex128).reshape(delay_ticks, nodes)
    fed, field = np.empty(nodes, np.complex128), np.empty(nodes, np.complex128)
    oldest = 0
    for t in range(len(inputs)):
        fed[:] = 0.0
        for channel in range(channels):
            s = inputs[t, channel]
            if by_phase:
                carrier = cmath.exp(0.5j * np.pi * depth * s)
            else:
                carrier = complex(1.0 - 0.5 * depth * (1.0 - s))
            for i in range(nodes):
                fed[i] += feeds[channel, i] * carrier
        for _ in range(hold_ticks):
            past = light[oldest]
            for i in range(nodes):
                arriving = gains[i, 0] * past[sources[i, 0]] + gains[i, 1] * past[sources[i, 1]]
                field[i] = fed[i] + arriving
            for i in range(nodes):
                past[i] = field[i]
                seen[i] += response * (field[i].real ** 2 + field[i].imag ** 2 - seen[i])
            oldest = oldest + 1 if oldest + 1 < delay_ticks else 0
        for i in range(nodes):
            if shot:
                seen[i] += math.sqrt(shot * max(seen[i], 0.0)) * noise[t, i]
            currents[t, i] = amperes * seen[i]

    last = np.empty(len(state))
    for i in range(nodes):
        last[i] = seen[i]
        for tick in range(delay_ticks):
            value, place = light[(oldest + tick) % delay_ticks, i], nodes + 2 * (tick * nodes + i)
            last[place], last[place + 1] = value.real, value.imag
    return last, currents
