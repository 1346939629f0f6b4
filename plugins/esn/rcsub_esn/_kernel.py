"""The time loop of an echo state network, for a sparse and for a dense W.

Both kernels advance `state` in place and fill `readings`.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats

BAND = 4
"""Rows of a sparse matrix that are summed side by side, so that no sum waits for the last."""

_EXPM1_SERIES = tuple(1 / math.factorial(n) for n in range(9, 0, -1))


@rcsub.jit
def tanh(x: float) -> float:
    """tanh to 1e-15 relative, in plain arithmetic so that a loop over it vectorises.

    tanh|x| = -e / (2 + e) with e = expm1(-2|x|). A series gives expm1 of a 64th of that argument,
    and expm1(2y) = expm1(y) (2 + expm1(y)) doubles it back, which for y < 0 damps every error.
    """
    y = (20.0 if abs(x) > 20.0 else abs(x)) * (-2 / 64)  # NaN fails the test, and so survives
    e = 0.0
    for coefficient in _EXPM1_SERIES:
        e = e * y + coefficient
    e *= y
    for _ in range(6):
        e = e * e + (e + e)
    return math.copysign(e / (2.0 + e), x)


@rcsub.jit
def _update(
    state: Floats,
    field: Floats,
    inputs: Floats,
    readings: Floats,
    t: int,
    input_weights: Floats,
    bias: Floats,
    leak: float,
    saturates: bool,
) -> None:
    """Finish step t, given W x in `field`."""
    for channel in range(inputs.shape[1]):
        s = inputs[t, channel]
        for i in range(state.size):
            field[i] += input_weights[channel, i] * s
    for i in range(state.size):
        z = field[i] + bias[i]
        state[i] = readings[t, i] = (1.0 - leak) * state[i] + leak * (tanh(z) if saturates else z)


@rcsub.jit
def run_sparse(
    state: Floats,
    inputs: Floats,
    readings: Floats,
    input_weights: Floats,
    bias: Floats,
    leak: float,
    saturates: bool,
    rows: NDArray[Any],
    ends: NDArray[Any],
    columns: NDArray[Any],
    values: Floats,
) -> None:
    field = np.empty(rows.size)
    rows = rows.reshape(-1, BAND)
    columns, values = columns.reshape(-1, BAND), values.reshape(-1, BAND)
    for t in range(len(inputs)):
        k = np.uint64(0)
        for band in range(ends.size):
            a = b = c = d = 0.0
            while k != ends[band]:
                a += values[k, 0] * state[columns[k, 0]]
                b += values[k, 1] * state[columns[k, 1]]
                c += values[k, 2] * state[columns[k, 2]]
                d += values[k, 3] * state[columns[k, 3]]
                k += np.uint64(1)
            field[rows[band, 0]], field[rows[band, 1]] = a, b
            field[rows[band, 2]], field[rows[band, 3]] = c, d
        _update(state, field, inputs, readings, t, input_weights, bias, leak, saturates)


@rcsub.jit
def run_dense(
    state: Floats,
    inputs: Floats,
    readings: Floats,
    input_weights: Floats,
    bias: Floats,
    leak: float,
    saturates: bool,
    transposed: Floats,
) -> None:
    field = np.empty(state.size)
    for t in range(len(inputs)):
        field[:] = 0.0
        for j in range(state.size):
            x = state[j]
            for i in range(state.size):
                field[i] += transposed[j, i] * x
        _update(state, field, inputs, readings, t, input_weights, bias, leak, saturates)
