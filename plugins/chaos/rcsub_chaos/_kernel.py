"""The time loops. Row i of `sources` and `weights` lists the links into unit i."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats

_EXPM1_SERIES = tuple(1 / math.factorial(n) for n in range(9, 0, -1))


@rcsub.jit
def tanh(x: float) -> float:
    """tanh to 1e-15 relative, in plain arithmetic so that a loop over it vectorises.

    tanh|x| = -e / (2 + e) with e = expm1(-2|x|), found from a series at a 64th of that argument
    and doubled back by expm1(2y) = expm1(y) (2 + expm1(y)).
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
def _recurrent_field(field: Floats, rates: Floats, sources: NDArray[Any], weights: Floats) -> None:
    degree = weights.shape[1]
    for i in range(field.size):
        a = b = c = d = 0.0  # four sums, so that none waits for the last
        for quad in range(degree // 4):
            k = 4 * quad
            a += weights[i, k] * rates[sources[i, k]]
            b += weights[i, k + 1] * rates[sources[i, k + 1]]
            c += weights[i, k + 2] * rates[sources[i, k + 2]]
            d += weights[i, k + 3] * rates[sources[i, k + 3]]
        for k in range(degree - degree % 4, degree):
            a += weights[i, k] * rates[sources[i, k]]
        field[i] = (a + b) + (c + d)


@rcsub.jit
def _add_product(total: Floats, vector: Floats, matrix: Floats) -> None:
    for j in range(vector.size):
        factor = vector[j]
        for i in range(total.size):
            total[i] += factor * matrix[j, i]


@rcsub.jit
def _rates(rates: Floats, state: Floats, rate_form: bool) -> None:
    for i in range(state.size):
        rates[i] = tanh(state[i]) if rate_form else state[i]


@rcsub.jit
def _relax(state: Floats, field: Floats, leak: float, rate_form: bool) -> None:
    for i in range(state.size):
        state[i] += leak * ((field[i] if rate_form else tanh(field[i])) - state[i])


@rcsub.jit
def run_network(
    state: Floats,
    inputs: Floats,
    noise: Floats,
    readings: Floats,
    sources: NDArray[Any],
    weights: Floats,
    input_weights: Floats,
    leak: float,
    substeps: int,
    rate_form: bool,
) -> None:
    """Advance `state` in place and fill `readings`. `noise` has a row an Euler step, or none."""
    field, rates = np.empty(state.size), np.empty(state.size)
    _rates(rates, state, rate_form)
    for t in range(len(inputs)):
        for step in range(t * substeps, (t + 1) * substeps):
            _recurrent_field(field, rates, sources, weights)
            _add_product(field, inputs[t], input_weights)
            if len(noise):
                for i in range(state.size):
                    field[i] += noise[step, i]
            _relax(state, field, leak, rate_form)
            _rates(rates, state, rate_form)
        for i in range(state.size):
            readings[t, i] = rates[i]
