"""RK4 for a planar network of cubic springs and dampers.

A stage gathers each spring's ends, finds all tensions in one vector loop, and scatters them. Arrays
over masses are flat, as the state is: displacement x, y and velocity x, y of each mass in turn.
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
    size, springs = len(state), len(ends)
    extensions = np.empty((len(inputs), springs))
    now, change = state.copy(), np.zeros(size)
    trial = np.zeros(size + 8)  # the two anchors come last, and stay at zero
    trial[:size] = state
    load, force = np.zeros(size // 2 + 4), np.zeros(size // 2 + 4)
    apart, pull = np.empty(4 * springs), np.empty(2 * springs)
    rest_length = np.sqrt(rest[0] ** 2 + rest[1] ** 2)

    for t in range(len(inputs)):
        load[:] = 0.0
        for channel in range(len(weights)):
            for i in range(size // 4):
                load[2 * i] += weights[channel, i] * (inputs[t, channel] + offset)

        for stage in range(4 * steps):
            for s in range(springs):
                i, j = 4 * ends[s, 0], 4 * ends[s, 1]
                for k in range(4):
                    apart[4 * s + k] = trial[j + k] - trial[i + k]
            for s in range(springs):
                x, y = rest[0, s] + apart[4 * s], rest[1, s] + apart[4 * s + 1]
                length = np.sqrt(x * x + y * y)
                inverse = 1.0 / length
                stretch = length - rest_length[s]
                speed = (x * apart[4 * s + 2] + y * apart[4 * s + 3]) * inverse
                tension = stretch * (laws[0, s] + laws[1, s] * stretch * stretch)
                tension += speed * (laws[2, s] + laws[3, s] * speed * speed)
                pull[2 * s], pull[2 * s + 1] = tension * inverse * x, tension * inverse * y
            for i in range(len(force)):
                force[i] = load[i]
            for s in range(springs):
                i, j = 2 * ends[s, 0], 2 * ends[s, 1]
                x, y = pull[2 * s], pull[2 * s + 1]
                force[i] += x
                force[i + 1] += y
                force[j] -= x
                force[j + 1] -= y

            weight = step * (1 / 6, 1 / 3, 1 / 3, 1 / 6)[stage % 4]
            reach = step * (0.5, 0.5, 1.0, 0.0)[stage % 4]
            for i in range(size // 4):
                for axis in range(2):
                    p, v = 4 * i + axis, 4 * i + 2 + axis
                    velocity = trial[v]
                    acceleration = (force[2 * i + axis] - drag * velocity) * (1.0 / mass)
                    change[p] += weight * velocity
                    change[v] += weight * acceleration
                    trial[p] = now[p] + reach * velocity
                    trial[v] = now[v] + reach * acceleration
            if stage % 4 == 3:
                for i in range(size):
                    now[i] = trial[i] = now[i] + change[i]
                    change[i] = 0.0

        for s in range(springs):
            i, j = 4 * ends[s, 0], 4 * ends[s, 1]
            x = rest[0, s] + (trial[j] - trial[i])
            y = rest[1, s] + (trial[j + 1] - trial[i + 1])
            extensions[t, s] = np.sqrt(x * x + y * y) - rest_length[s]
    return now, extensions
