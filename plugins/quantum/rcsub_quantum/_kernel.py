"""The time loop, on real arrays (see `_density`).

Only σ, the state of the qubits that take no input, outlives a reset, so only σ is stepped.
"""

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_quantum._density import Indices

BLOCK = 32
"""Steps that are read with one matrix product."""


@rcsub.jit
def _prepare(
    signal: Floats, gains: Floats, offset: float, pure: bool, amplitudes: Floats, injected: Floats
) -> None:
    """Write the input qubits' amplitudes, and their density matrix ρ_in, flat."""
    levels = len(amplitudes)
    amplitudes[:] = 1.0
    for qubit in range(len(gains)):
        s = offset
        for channel in range(len(signal)):
            s += gains[qubit, channel] * signal[channel]
        s = 0.0 if s < 0 else 1.0 if s > 1 else s  # NaN passes through
        for a in range(levels):
            amplitudes[a] *= np.sqrt(s if a & (levels >> (qubit + 1)) else 1 - s)
    for a in range(levels):
        for b in range(levels):
            injected[a * levels + b] = amplitudes[a] * amplitudes[b] if pure or a == b else 0.0


@rcsub.jit
def _expand(injected: Floats, sigma: Floats, indices: Indices, terms: Floats) -> None:
    """Write the terms of ρ_in ⊗ σ."""
    for n in range(indices.shape[1]):
        terms[n] = injected[indices[0, n]] * sigma[indices[1, n]]


@rcsub.jit
def _step_closed(
    sigma: Floats, blocks: Floats, amplitudes: Floats, pure: bool, factors: Floats, squares: Floats
) -> None:
    """σ ← Σ_a K_a σ K_a†, in five real products each where complex ones take eight.

    A pure input has the Kraus operators K_a = Σ_b amplitude_b ⟨a|U|b⟩; a mixed one, each summand.
    With K = P + iQ and M the real form of σ, that of K σ K† is A + B + (A - B - C)ᵀ, where
    A = P M Pᵀ, B = Q M Qᵀ and C = (P + Q) M (P - Q)ᵀ.

    The last two arguments are scratch. The rows of `factors` take P, Q and P - Q, then P M, Q M and
    (P + Q) M, each flat over (i, a, j). `squares` takes A, B, C and Mᵀ. Every product in a closed
    system has the form X Yᵀ, as each other form would be compiled separately.
    """
    levels, d, size = len(amplitudes), squares.shape[1], factors.shape[1]
    height = levels * d
    tall, wide = factors.reshape((6 * height, d)), factors.reshape((6, d, height))
    for i in range(d):
        for j in range(d):
            squares[3, j, i] = sigma[i * d + j]
    sigma[:] = 0.0
    for b in range(levels):
        amplitude, adds = amplitudes[b], pure and b > 0
        for part in range(2):
            for n in range(size):
                earlier = factors[part, n] if adds else 0.0
                factors[part, n] = earlier + amplitude * blocks[b, part, n]
        if pure and b < levels - 1:
            continue
        np.dot(tall[: 2 * height], squares[3].T, tall[3 * height : 5 * height])
        for n in range(size):
            factors[2, n] = factors[0, n] - factors[1, n]
            factors[5, n] = factors[3, n] + factors[4, n]
        for part in range(3):
            np.dot(wide[3 + part], wide[part].T, squares[part])
        for i in range(d):
            for j in range(d):
                sigma[i * d + j] += squares[0, i, j] + squares[1, i, j]
                squares[2, i, j] = squares[0, i, j] - squares[1, i, j] - squares[2, i, j]
        for i in range(d):
            for j in range(d):
                sigma[i * d + j] += squares[2, j, i]


@rcsub.jit
def _step_open(sigma: Floats, transfer: Floats, even: Floats, odd: Floats, order: Indices) -> None:
    """σ ← the tabulated channel, applied to the even and to the odd terms."""
    half = len(sigma) // 2
    from_even, from_odd = np.dot(transfer[:half], even), np.dot(transfer[half:], odd)
    for n in range(half):
        sigma[order[n]], sigma[order[half + n]] = from_even[n], from_odd[n]


@rcsub.jit
def evolve(
    state: Floats,
    inputs: Floats,
    gains: Floats,
    offset: float,
    pure: bool,
    even: Indices,
    odd: Indices,
    order: Indices,
    tables: Floats,
    blocks: Floats | None,
    transfers: Floats | None,
) -> tuple[Floats, Floats]:
    """Return the new state and the expectation values (time, system × row of its table).

    `blocks` is None for open systems, and `transfers` for closed ones, so that only the step that
    is needed gets compiled. `state` is advanced in place.
    """
    systems, width, n_terms = tables.shape
    levels, d = 1 << gains.shape[1], int(np.sqrt(len(order)))
    values = np.empty((len(inputs), systems * width))
    amplitudes, injected = np.empty(levels), np.empty(levels * levels)
    rows = min(BLOCK, len(inputs))
    terms, read = np.empty((rows, n_terms)), np.empty((rows, width))
    odd_terms = np.empty(odd.shape[1])
    factors, squares = np.empty((6, levels * d * d)), np.empty((4, d, d))
    for system in range(systems):
        sigma = state[system * d * d : (system + 1) * d * d]
        for start in range(0, len(inputs), BLOCK):
            count = min(BLOCK, len(inputs) - start)
            for t in range(count):
                _prepare(inputs[start + t], gains[system], offset, pure, amplitudes, injected)
                _expand(injected, sigma, even, terms[t])
                if blocks is not None:
                    _step_closed(sigma, blocks[system], amplitudes, pure, factors, squares)
                if transfers is not None:
                    _expand(injected, sigma, odd, odd_terms)
                    _step_open(sigma, transfers[system], terms[t], odd_terms, order)
                # The trace is conserved, so its rounding errors alone would never fade.
                trace = 0.0
                for i in range(d):
                    trace += sigma[i * (d + 1)]
                for n in range(d * d):
                    sigma[n] *= 1 / trace
            np.dot(terms[:count], tables[system].T, read[:count])
            for t in range(count):
                for n in range(width):
                    values[start + t, system * width + n] = read[t, n]
    return state, values
