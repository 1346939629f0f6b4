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
    sigma: Floats, blocks: Floats, amplitudes: Floats, pure: bool, scratch: Floats
) -> None:
    """σ ← Σ K σ K†, in two real matrix products.

    With K = P + iQ and M the real form of σ, that of K σ K† is (PM + QMᵀ) Pᵀ + (QM - PMᵀ) Qᵀ.
    A pure input has the Kraus operators Σ_b amplitude_b ⟨a|U|b⟩; a mixed one has each summand.
    """
    levels, d = blocks.shape[0], blocks.shape[1]
    flat = blocks.reshape(levels, -1)
    kraus, half = scratch[0], scratch[1]
    doubled = scratch[2, : 4 * d * d].reshape(2 * d, 2 * d)
    part = scratch[3, : d * d]
    for i in range(d):
        for j in range(d):
            doubled[i, j] = doubled[d + i, d + j] = sigma[i * d + j]
        for j in range(d):
            doubled[d + i, j] = sigma[j * d + i]
            doubled[i, d + j] = -sigma[j * d + i]
    sigma[:] = 0.0
    kraus[:] = 0.0
    for b in range(levels):
        amplitude, block = amplitudes[b], flat[b]
        for n in range(len(kraus)):
            kraus[n] += amplitude * block[n]
        if pure and b < levels - 1:
            continue
        np.dot(kraus.reshape(-1, 2 * d), doubled, half.reshape(-1, 2 * d))
        np.dot(half.reshape(d, -1), kraus.reshape(d, -1).T, part.reshape(d, d))
        for n in range(d * d):
            sigma[n] += part[n]
        if b < levels - 1:
            kraus[:] = 0.0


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
    blocks: Floats,
    transfers: Floats,
) -> tuple[Floats, Floats]:
    """Return the new state and the expectation values (time, system × row of its table).

    `blocks` is empty for open systems, and `transfers` for closed ones.
    """
    systems, width, n_terms = tables.shape
    levels, d = 1 << gains.shape[1], round(np.sqrt(len(order)))
    state = state.copy()
    values = np.empty((len(inputs), systems * width))
    amplitudes, injected = np.empty(levels), np.empty(levels * levels)
    terms, odd_terms = np.empty((min(BLOCK, len(inputs)), n_terms)), np.empty(odd.shape[1])
    scratch = np.empty((4, 2 * levels * d * d))
    for system in range(systems):
        sigma = state[system * d * d : (system + 1) * d * d]
        for start in range(0, len(inputs), BLOCK):
            count = min(BLOCK, len(inputs) - start)
            for t in range(count):
                _prepare(inputs[start + t], gains[system], offset, pure, amplitudes, injected)
                _expand(injected, sigma, even, terms[t])
                if len(blocks):
                    _step_closed(sigma, blocks[system], amplitudes, pure, scratch)
                else:
                    _expand(injected, sigma, odd, odd_terms)
                    _step_open(sigma, transfers[system], terms[t], odd_terms, order)
                # The trace is conserved, so its rounding errors alone would never fade.
                trace = 0.0
                for i in range(d):
                    trace += sigma[i * (d + 1)]
                for n in range(d * d):
                    sigma[n] *= 1 / trace
            read = np.dot(terms[:count], tables[system].T)
            for t in range(count):
                for n in range(width):
                    values[start + t, system * width + n] = read[t, n]
    return state, values
