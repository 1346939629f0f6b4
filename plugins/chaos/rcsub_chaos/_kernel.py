"""The time loops. Row i of `sources` and `weights` lists the links into unit i."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats, tanh

Pair: TypeAlias = tuple[NDArray[Any], Floats]
"""Sources and weights."""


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
        rates[i] = state[i]
    if rate_form:
        for i in range(state.size):
            rates[i] = tanh(rates[i])


@rcsub.jit
def _relax(state: Floats, field: Floats, leak: float, rate_form: bool) -> None:
    if not rate_form:
        for i in range(state.size):
            field[i] = tanh(field[i])
    for i in range(state.size):
        state[i] += leak * (field[i] - state[i])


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


@rcsub.jit
def _product(out: Floats, signals: Floats, links: Pair) -> None:
    """out = W signals, with a column for each copy of the network."""
    sources, weights = links
    degree, copies = weights.shape[1], out.shape[1]
    if copies == 1:
        _recurrent_field(out.reshape(-1), signals.reshape(-1), sources, weights)
        return
    for i in range(len(out)):
        for copy in range(copies):
            out[i, copy] = 0.0
        for k in range(0, degree - 3, 4):
            p, q, r, s = sources[i, k], sources[i, k + 1], sources[i, k + 2], sources[i, k + 3]
            a, b, c, d = weights[i, k], weights[i, k + 1], weights[i, k + 2], weights[i, k + 3]
            for copy in range(copies):
                first = a * signals[p, copy] + b * signals[q, copy]
                out[i, copy] += first + c * signals[r, copy] + d * signals[s, copy]
        for k in range(degree - degree % 4, degree):
            p, a = sources[i, k], weights[i, k]
            for copy in range(copies):
                out[i, copy] += a * signals[p, copy]


@rcsub.jit
def run_loop(
    signals: Floats,
    symbol: NDArray[np.intp],
    age: NDArray[np.intp],
    teacher: NDArray[np.intp],
    inputs: Floats,
    symbols: NDArray[np.intp],
    states: Floats,
    every: int,
    readouts: Floats,
    into_kicks: Pair,
    into_input_units: Pair,
    into_chaotic_units: Pair,
    into_gates: Pair,
    into_scores: Pair,
    offsets: Floats,
    timeouts: Floats,
    leak: float,
) -> None:
    """Advance copies of an itinerant network, one in each column of `signals` and `symbol`.

    The rows of `signals` are the chaotic units, the input units, the kicks, the symbol one-hot
    and the outside inputs. A `teacher` that has rows sets the symbol; otherwise the classifier
    does, once the present symbol's gate is above 0 or its `age` in steps reaches its timeout.
    `symbols` gets the symbol of each step, and `states` the units after `every` steps. `readouts`
    gets the gates and, where a visit may end, the scores; it has a row a step, or just one.
    """
    size, units, copies = len(into_chaotic_units[0]), states.shape[1], len(symbol)
    count = len(offsets)
    field = np.empty((units, copies))
    state = signals[:units].reshape(-1)
    for t in range(len(symbols)):
        for copy in range(copies):
            if len(teacher) and teacher[t, copy] != symbol[copy]:
                symbol[copy], age[copy] = teacher[t, copy], 0
            age[copy] += 1
            symbols[t, copy] = symbol[copy]
            for j in range(count):
                signals[units + count + j, copy] = j == symbol[copy]
            for channel in range(inputs.shape[1]):
                signals[units + 2 * count + channel, copy] = inputs[t, channel]
        _product(signals[units : units + count], signals, into_kicks)
        _product(field[:size], signals, into_chaotic_units)
        _product(field[size:], signals, into_input_units)
        _relax(state, field.reshape(-1), leak, False)
        if (t + 1) % every == 0:
            _rates(states[t // every].reshape(-1), state, False)
        if len(teacher):
            continue
        gates, scores = readouts[t % len(readouts), 0], readouts[t % len(readouts), 1]
        _product(gates, signals, into_gates)
        scored = False
        for copy in range(copies):
            now = best = symbol[copy]
            if not (gates[now, copy] > 0 or age[copy] >= timeouts[now]):
                continue
            if not scored:
                _product(scores, signals, into_scores)
                scored = True
            for j in range(count):
                if scores[j, copy] + offsets[now, j] > scores[best, copy] + offsets[now, best]:
                    best = j
            if best != now:
                symbol[copy], age[copy] = best, 0
