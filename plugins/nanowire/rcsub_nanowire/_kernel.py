"""Kirchhoff's laws by star-mesh transforms, and the junctions by the exponential midpoint rule.

Wires are numbered in the order of their removal, with the driven ones last. `Tables` describes the
tables. The transforms only add and multiply positive numbers, so they need no pivoting, and every
voltage comes out as a weighted mean of the electrodes'.
"""

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_nanowire._circuit import Indices, Tables

Law = tuple[float, float, float, float, float, float]
"""G_min and G_max in S, k_p0 and k_d0 in 1/s, η_p and η_d in 1/V."""


@rcsub.jit
def conduct(
    state: Floats,
    inputs: Floats,
    ends: Indices,
    probes: Indices,
    tables: Tables,
    law: Law,
    constants: tuple[float, float, float, float],
) -> tuple[Floats, Floats]:
    """Hold each input in turn. Returns the last state, and the probes' voltages after each input.

    `WireNetwork` describes the arguments.
    """
    bias, amplitude, hold, tolerance = constants
    free, channels = len(tables[1]) - 1, inputs.shape[1]
    readings = np.empty((len(inputs), len(probes)))
    g, midway = state.copy(), np.empty(len(state))
    grow, fade, drop = np.empty(len(g)), np.empty(len(g)), np.empty(len(g))
    shares, volts = np.empty(len(tables[2]) + 1), np.zeros(free + channels + 1)
    _transform(g, law, tables, shares)
    for t in range(len(inputs)):
        for channel in range(channels):
            volts[free + channel] = bias + amplitude * inputs[t, channel]
        _solve(shares, tables, volts)
        left = hold
        while left > 0.0:
            _rates(volts, ends, law, drop, grow, fade)
            urgency = _urgency(g, drop, grow, fade, law, tolerance, midway)
            step = 1.0 / urgency if urgency * left > 1.0 else left
            _relax(g, grow, fade, 0.5 * step, midway)
            _transform(midway, law, tables, shares)
            _solve(shares, tables, volts)
            _rates(volts, ends, law, drop, grow, fade)
            _relax(g, grow, fade, step, midway)
            g, midway = midway, g
            _transform(g, law, tables, shares)
            _solve(shares, tables, volts)
            left -= step
        for p in range(len(probes)):
            readings[t, p] = volts[probes[p]]
    return g, readings


@rcsub.jit
def _transform(g: Floats, law: Law, tables: Tables, links: Floats) -> None:
    """Remove each free wire in turn, leaving in `links` its neighbours' shares of its voltage."""
    link_of, first, _, pairs = tables
    links[:] = 0.0
    for j in range(len(g)):
        links[link_of[j]] += law[0] + (law[1] - law[0]) * g[j]
    pair = np.uint64(0)
    for wire in range(len(first) - 1):
        start, stop = first[wire], first[wire + 1]
        total = 0.0
        for a in range(start, stop):
            total += links[a]
        resistance = 1.0 / total
        for a in range(start, stop):
            links[a] = share = links[a] * resistance
            for b in range(np.uint32(a + 1), stop):
                links[pairs[pair]] += share * links[b]
                pair += np.uint64(1)


@rcsub.jit
def _solve(shares: Floats, tables: Tables, volts: Floats) -> None:
    """Fill in the free wires' voltages from the driven ones', last removed first."""
    _, first, neighbour, _ = tables
    for wire in range(len(first) - 2, -1, -1):
        mean = 0.0
        for a in range(first[wire], first[wire + 1]):
            mean += shares[a] * volts[neighbour[a]]
        volts[wire] = mean


@rcsub.jit
def _rates(
    volts: Floats, ends: Indices, law: Law, drop: Floats, grow: Floats, fade: Floats
) -> None:
    for j in range(len(drop)):
        drop[j] = abs(volts[ends[j, 0]] - volts[ends[j, 1]])
    for j in range(len(drop)):
        grow[j] = law[2] * _exp(law[4] * drop[j])
        fade[j] = law[3] * _exp(-law[5] * drop[j])


@rcsub.jit
def _urgency(
    g: Floats, drop: Floats, grow: Floats, fade: Floats, law: Law, tolerance: float, each: Floats
) -> float:
    """One over the longest step in which no junction can change ln G or ln k by `tolerance`.

    Growth at rate k moves g by about (1 - g) k h / (1 + k h), and fading likewise. The result is
    continuous in the state, so that nearby trajectories stay comparable.
    """
    span, steepness = law[1] - law[0], law[4] + law[5]
    for j in range(len(g)):
        leverage = (1.0 + steepness * drop[j]) * span / ((law[0] + span * g[j]) * tolerance)
        each[j] = max(grow[j] * (leverage * (1.0 - g[j]) - 1.0), fade[j] * (leverage * g[j] - 1.0))
    most = 0.0
    for j in range(len(g)):
        if each[j] > most:
            most = each[j]
    return most


@rcsub.jit
def _relax(g: Floats, grow: Floats, fade: Floats, time: float, out: Floats) -> None:
    for j in range(len(g)):
        rate = grow[j] + fade[j]
        settled = grow[j] / rate
        out[j] = settled + (g[j] - settled) * _exp(-rate * time)


@rcsub.jit
def _exp(x: float) -> float:
    """e^x to 1e-13, in arithmetic that vectorises. It is flat beyond ±128, and keeps a NaN."""
    x = (128.0 if x > 128.0 else -128.0 if x < -128.0 else x) / 512.0
    y = 1.0
    for n in range(12, 0, -1):
        y = 1.0 + y * (x * (1.0 / n))
    for _ in range(9):
        y *= y
    return y
