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
def _add_kraus(kraus: Floats, sigma: Floats, total: Floats, scratch: Floats) -> None:
    """Add Σ_a K_a σ K_a† to `total`, in five real products each where complex ones take eight.

    With K = P + iQ and M the real form of σ, that of K σ K† is A + B + (A - B - C)ᵀ, where
    A = P M Pᵀ, B = Q M Qᵀ and C = (P + Q) M (P - Q)ᵀ. `kraus` is (P, Q or spare; i; a j).
    """
    d = len(sigma)
    left = scratch[: kraus.size].reshape(kraus.shape)
    abc = scratch[kraus.size :].reshape(3, d, d)
    np.dot(kraus[:2].reshape(-1, d), sigma, left[:2].reshape(-1, d))
    for i in range(d):
        for n in range(kraus.shape[2]):
            left[2, i, n] = left[0, i, n] + left[1, i, n]
        for n in range(kraus.shape[2]):
            kraus[2, i, n] = kraus[0, i, n] - kraus[1, i, n]
    for part in range(3):
        np.dot(left[part], kraus[part].T, abc[part])
    for i in range(d):
        for j in range(d):
            total[i, j] += abc[0, i, j] + abc[1, i, j]
            abc[2, i, j] = abc[0, i, j] - abc[1, i, j] - abc[2, i, j]
    for i in range(d):
        for j in range(d):
            total[i, j] += abc[2, j, i]


@rcsub.jit
def _step_closed(
    sigma: Floats, blocks: Floats, amplitudes: Floats, pure: bool, kraus: Floats, scratch: Floats
) -> None:
    """σ ← Σ K σ K†.

    A pure input has the Kraus operators K_a = Σ_b amplitude_b ⟨a|U|b⟩; a mixed one, each summand.
    """
    levels, d = len(amplitudes), kraus.shape[1]
    before = sigma.copy().reshape(d, d)
    sigma[:] = 0.0
    flat = kraus[:2].reshape(-1)
    for b in range(levels):
        if b == 0 or not pure:
            flat[:] = 0.0
        amplitude, block = amplitudes[b], blocks[b].reshape(-1)
        for n in range(len(flat)):
            flat[n] += amplitude * block[n]
        if b == levels - 1 or not pure:
            _add_kraus(kraus, before, sigma.reshape(d, d), scratch)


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
    kraus, scratch = np.empty((3, d, levels * d)), np.empty(3 * (levels + 1) * d * d)
    for system in range(systems):
        sigma = state[system * d * d : (system + 1) * d * d]
        for start in range(0, len(inputs), BLOCK):
            count = min(BLOCK, len(inputs) - start)
            for t in range(count):
                _prepare(inputs[start + t], gains[system], offset, pure, amplitudes, injected)
                _expand(injected, sigma, even, terms[t])
                if len(blocks):
                    _step_closed(sigma, blocks[system], amplitudes, pure, kraus, scratch)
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
