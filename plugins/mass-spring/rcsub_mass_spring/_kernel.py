"""RK4 for a planar network of cubic springs and dampers.

A stage gathers each spring's ends, finds all tensions in one vector loop, and scatters them. Arrays
over masses are (coordinate, mass), with displacement x, y and velocity x, y as the coordinates.
A span is the vector from a spring's first end to its second.
"""

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats


@rcsub.jit
def vibrate(
    state: Floats,
    inputs: Floats,
    ends: NDArray[np.uint32],
    rest: Floats,
    laws: Floats,
    weights: Floats,
    constants: tuple[float, float, float, float, int],
) -> tuple[Floats, Floats]:
    """Hold each input in turn. Returns the last state, and the extensions after each input.

    `SpringNetwork` describes the arguments.
    """
    mass, drag, offset, step, steps = constants
    free, springs = len(state) // 4, len(ends)
    # Vector loops leave a slow scalar tail, so idle masses and springs fill each group of eight.
    n, width = (free + 2 + 7) // 8 * 8, (springs + 7) // 8 * 8
    extensions = np.empty((len(inputs), springs))
    now, change, velocity = np.zeros((4, n)), np.zeros((4, n)), np.zeros((2, n))
    load, mobility, force = np.zeros(n), np.zeros(n), np.zeros((2, n))
    span, trial_span = np.zeros((2, width)), np.zeros((2, width))
    span_rate, pull = np.zeros((2, width)), np.zeros((2, width))
    law, rest_length = np.zeros((4, width)), np.zeros(width)
    for s in range(springs, width):
        span[0, s] = trial_span[0, s] = 1.0
    for s in range(springs):
        rest_length[s] = _length(rest[0, s], rest[1, s])
        for k in range(4):
            law[k, s] = laws[k, s]
    for i in range(free):
        mobility[i] = 1.0 / mass  # the anchors come next, and nothing moves them
        for k in range(4):
            now[k, i] = state[4 * i + k]
        velocity[0, i], velocity[1, i] = now[2, i], now[3, i]

    for t in range(len(inputs)):
        load[:] = 0.0
        for channel in range(len(weights)):
            for i in range(free):
                load[i] += weights[channel, i] * (inputs[t, channel] + offset)

        for stage in range(4 * steps):
            weight = step * (1 / 6, 1 / 3, 1 / 3, 1 / 6)[stage % 4]
            reach = step * (0.5, 0.5, 1.0, 0.0)[stage % 4]
            # Gathering is the slow part. RK4 is linear, so spans can follow from their own rates.
            if stage % 4 == 0:
                for s in range(springs):
                    a, b = ends[s, 0], ends[s, 1]
                    for k in range(2):
                        span[k, s] = trial_span[k, s] = rest[k, s] + (now[k, b] - now[k, a])
            for s in range(springs):
                a, b = ends[s, 0], ends[s, 1]
                for k in range(2):
                    span_rate[k, s] = velocity[k, b] - velocity[k, a]

            for s in range(width):
                x, y, u, v = trial_span[0, s], trial_span[1, s], span_rate[0, s], span_rate[1, s]
                length = _length(x, y)
                inverse = 1.0 / length
                stretch, speed = length - rest_length[s], (x * u + y * v) * inverse
                tension = stretch * (law[0, s] + law[1, s] * stretch * stretch)
                tension += speed * (law[2, s] + law[3, s] * speed * speed)
                pull[0, s], pull[1, s] = tension * inverse * x, tension * inverse * y
                trial_span[0, s], trial_span[1, s] = span[0, s] + reach * u, span[1, s] + reach * v

            for i in range(n):
                force[0, i] = load[i] - drag * velocity[0, i]
                force[1, i] = -drag * velocity[1, i]
            for s in range(springs):
                a, b = ends[s, 0], ends[s, 1]
                x, y = pull[0, s], pull[1, s]
                force[0, a] += x
                force[1, a] += y
                force[0, b] -= x
                force[1, b] -= y

            for k in range(2):
                for i in range(n):
                    acceleration = force[k, i] * mobility[i]
                    change[k, i] += weight * velocity[k, i]
                    change[k + 2, i] += weight * acceleration
                    velocity[k, i] = now[k + 2, i] + reach * acceleration
            if stage % 4 == 3:
                for k in range(2):
                    for i in range(n):
                        now[k, i] += change[k, i]
                        now[k + 2, i] = velocity[k, i] = now[k + 2, i] + change[k + 2, i]
                        change[k, i] = change[k + 2, i] = 0.0

        for s in range(springs):
            a, b = ends[s, 0], ends[s, 1]
            x, y = rest[0, s] + (now[0, b] - now[0, a]), rest[1, s] + (now[1, b] - now[1, a])
            extensions[t, s] = _length(x, y) - rest_length[s]

    last = np.empty(4 * free)
    for i in range(free):
        for k in range(4):
            last[4 * i + k] = now[k, i]
    return last, extensions


@rcsub.jit
def _length(x: float, y: float) -> float:
    return float(np.sqrt(x * x + y * y))
