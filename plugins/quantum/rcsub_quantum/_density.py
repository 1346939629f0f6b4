"""Density matrices as real arrays.

A Hermitian matrix S + iA, with S symmetric and A antisymmetric, is held as the real matrix S + A.
Nothing is lost, every real matrix stands for a Hermitian one, and Tr(Oρ) is the plain dot
product of two such arrays. Functions here act on the last two axes.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rcsub import Floats

Complexes = NDArray[np.complex128]
Indices = NDArray[np.uintp]  # unsigned, which spares a kernel the test for a negative index


def to_real(hermitian: Complexes) -> Floats:
    return hermitian.real + hermitian.imag


def to_hermitian(real: Floats) -> Complexes:
    return np.asarray((1 + 1j) * real + (1 - 1j) * real.mT, dtype=np.complex128) / 2


def random_densities(count: int, levels: int, rng: np.random.Generator) -> Floats:
    """Draw density matrices uniformly in the Hilbert-Schmidt measure."""
    roots = rng.standard_normal((count, levels, 2 * levels)).view(np.complex128)
    roots /= np.linalg.norm(roots, axis=(1, 2), keepdims=True)
    return to_real(roots @ roots.conj().mT)


def nearest_densities(real: Floats) -> Floats:
    """Return the closest density matrices: their eigenvalues are projected onto the simplex."""
    values, vectors = np.linalg.eigh(to_hermitian(real))
    excess = np.cumsum(values[..., ::-1], axis=-1) - 1
    shift = np.max(excess / np.arange(1, values.shape[-1] + 1), axis=-1, keepdims=True)
    populations = np.maximum(values - shift, 0)
    return to_real((vectors * populations[..., None, :]) @ vectors.conj().mT)


def parities(levels: int) -> NDArray[np.uint8]:
    """For each entry of a flat matrix, 1 if it links states of opposite Π Z_i, and 0 if not."""
    index = np.arange(levels)
    return np.asarray(np.bitwise_count(index[:, None] ^ index).ravel() & 1)


@dataclass(frozen=True)
class Terms:
    """The distinct entries, of one parity, of the state ρ_in ⊗ σ just after an input.

    Term n is ρ_in.flat[injected[n]] σ.flat[memory[n]]. The dynamics never mix the parities and
    the readings are even, so a table over these terms is 3/8 the size of one over all entries.
    """

    injected: Indices
    memory: Indices
    upper: Indices
    lower: Indices
    """Where a term stands in the flat state. ρ_in is symmetric, so there may be two places."""

    @classmethod
    def of(cls, parity: int, input_levels: int, memory_levels: int, pure: bool) -> Self:
        levels = input_levels * memory_levels
        places = np.flatnonzero(parities(levels) == parity)
        shape = (input_levels, memory_levels) * 2
        a, i, b, j = np.unravel_index(places, shape)
        distinct = a <= b if pure else a == b
        indices = (
            a * input_levels + b,
            i * memory_levels + j,
            places,
            np.ravel_multi_index((b, i, a, j), shape),
        )
        return cls(*(index[distinct].astype(np.uintp) for index in indices))

    def __len__(self) -> int:
        return len(self.memory)

    def within(self, sector: NDArray[np.intp]) -> Self:
        """Return these terms for a state that holds only the flat entries `sector`."""
        upper, lower = np.searchsorted(sector, [self.upper, self.lower]).astype(np.uintp)
        return replace(self, upper=upper, lower=lower)

    def fold(self, linear: Floats) -> Floats:
        """Turn linear functions of the flat state, on the last axis, into functions of terms."""
        twice: NDArray[np.bool_] = self.upper != self.lower
        return linear[..., self.upper] + twice * linear[..., self.lower]
