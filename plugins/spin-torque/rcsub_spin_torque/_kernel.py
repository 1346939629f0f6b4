"""RK4 for the Landau-Lifshitz-Gilbert-Slonczewski equation, vectorised across devices.

Vectors are stored as (component, device), so that every inner loop runs along memory.
"""

import numpy as np

import rcsub
from rcsub import Floats

STRAY = 0.01
"""A step that changes |m|^2 by this much has not resolved the motion."""


@rcsub.jit
def precess(
    state: Floats,
    inputs: Floats,
    thermal: Floats,
    static: Floats,
    microwave: Floats,
    carrier: Floats,
    weights: Floats,
    coupling: Floats,
    constants: tuple[float, float, float, float, float, float, float],
    renormalise: bool,
) -> Floats:
    """Hold each input in turn, and return the spins after each as (input, device, 3).

    `thermal` is (input, step, 3, device) in Oe, or empty. `MacrospinArray` describes the rest.
    """
    turn, damping, anisotropy, spin_field, asymmetry, input_field, input_phase = constants
    n, steps = len(microwave), len(carrier) // 2
    history = np.empty((len(inputs), n, 3))
    # Vector loops leave a slow scalar tail, so idle spins along z fill the last group of eight.
    width = (n + 7) // 8 * 8
    work = _aligned_zeros(19, width)
    m, trial, change, held, field = work[:3], work[3:6], work[6:9], work[9:12], work[12:15]
    signal, mutual, in_phase, quadrature = work[15], work[16], work[17], work[18]
    for i in range(width):
        for axis in range(3):
            m[axis, i] = trial[axis, i] = state[3 * i + axis] if i < n else axis // 2
    # Without an oblique field they would settle on an axis, through subnormal numbers, on which
    # some processors are thirty times slower.
    held[:, n:] = field[:, n:] = 100.0

    for t in range(len(inputs)):
        signal[:] = 0.0
        for channel in range(len(weights)):
            for i in range(n):
                signal[i] += weights[channel, i] * inputs[t, channel]
        for i in range(n):
            held[0, i] = field[0, i] = static[0, i] + input_field * signal[i]
            held[2, i] = field[2, i] = static[2, i]
            if microwave[i]:
                in_phase[i] = microwave[i] * np.cos(input_phase * signal[i])
                quadrature[i] = -microwave[i] * np.sin(input_phase * signal[i])

        for step in range(steps):
            if len(thermal):
                for axis in range(3):
                    for i in range(n):
                        field[axis, i] = held[axis, i] + thermal[t, step, axis, i]

            for stage in range(4):
                if len(coupling):
                    mutual[:] = 0.0
                    for j in range(n):
                        source = trial[0, j]
                        for i in range(n):
                            mutual[i] += coupling[j, i] * source
                half_steps = 2 * step + (stage + 1) // 2
                cos, sin = carrier[half_steps, 0], carrier[half_steps, 1]
                weight = turn * (1 / 6, 1 / 3, 1 / 3, 1 / 6)[stage]
                reach = turn * (0.5, 0.5, 1.0, 0.0)[stage]
                for i in range(width):
                    x, y, z = trial[0, i], trial[1, i], trial[2, i]
                    spin = spin_field / (1.0 + asymmetry * x)
                    bx = field[0, i] + mutual[i] + in_phase[i] * cos + quadrature[i] * sin
                    by = field[1, i] - spin * z
                    bz = field[2, i] + anisotropy * z + spin * y
                    dx, dy, dz = _torque(x, y, z, bx, by, bz, damping)
                    change[0, i] += weight * dx
                    change[1, i] += weight * dy
                    change[2, i] += weight * dz
                    trial[0, i] = m[0, i] + reach * dx
                    trial[1, i] = m[1, i] + reach * dy
                    trial[2, i] = m[2, i] + reach * dz

            for i in range(width):
                x, y, z = m[0, i] + change[0, i], m[1, i] + change[1, i], m[2, i] + change[2, i]
                square = x * x + y * y + z * z
                scale = 1.0 / np.sqrt(square) if renormalise else 1.0
                if abs(square - 1.0) > STRAY:  # rescaling would hide the blow-up
                    scale = np.nan
                m[0, i] = trial[0, i] = scale * x
                m[1, i] = trial[1, i] = scale * y
                m[2, i] = trial[2, i] = scale * z
                change[0, i] = change[1, i] = change[2, i] = 0.0

        for i in range(n):
            for axis in range(3):
                history[t, i, axis] = m[axis, i]
    return history


@rcsub.jit
def _torque(
    x: float, y: float, z: float, bx: float, by: float, bz: float, damping: float
) -> tuple[float, float, float]:
    """-(m x b + damping m x (m x b))."""
    px, py, pz = z * by - y * bz, x * bz - z * bx, y * bx - x * by
    return (
        px + damping * (y * pz - z * py),
        py + damping * (z * px - x * pz),
        pz + damping * (x * py - y * px),
    )


@rcsub.jit
def _aligned_zeros(rows: int, width: int) -> Floats:
    """Zeros that start on a cache line, so that no vector of eight straddles two."""
    memory = np.zeros(rows * width + 8)
    start = -np.int64(memory.ctypes.data) % 64 // 8
    return memory[start : start + rows * width].reshape((rows, width))
