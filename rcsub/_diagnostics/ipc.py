"""Information processing capacity: which functions of past inputs the readings hold."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, islice
from typing import TypeAlias

import numpy as np
import scipy.linalg
import xarray as xr
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import must
from rcsub._base.seeds import stream
from rcsub._devices.drive import require_rows
from rcsub._devices.states import text
from rcsub._diagnostics.rank import round_off, standardised
from rcsub._tasks.inputs import require_independent

Term: TypeAlias = tuple[tuple[int, int], ...]
"""A product of polynomials of past inputs, as (delay, degree) pairs."""

_SURROGATES, _MARGIN = 200, 1.2
_MOST_TERMS = 1_000_000
_BATCH, _STRETCH = 256, 512
"""Targets are made this many at a time, over this many rows, so that they stay in the cache."""


def processing_capacity(
    readings: ArrayLike,
    input: ArrayLike,
    *,
    delays: Sequence[int] = (60, 30, 15),
    washout: int = 0,
    seed: int = 0,
) -> xr.Dataset:
    """Return C = |Qᵀy|² / |y|² for each target y, with Q an orthonormal basis of the readings.

    A target is a product of polynomials of the input at distinct delays. The polynomials are
    orthogonal on the input's own distribution: Legendre's for uniform input, and only the linear
    one for bits. A capacity counts if it passes 1.2 times the largest that the same kind of target
    reaches on 200 shuffled inputs. The share that any target gets by chance, rank / rows, is
    taken off. The total cannot exceed the rank, but for sampling error.

    Args:
        readings: Shape (time, node).
        input: Shape (time,), independent from step to step.
        delays: How many delays, from 0, to search for degree 1, 2 and so on.
        washout: Rows to leave out; never fewer than the longest delay.

    Returns:
        `capacity(term)` for the terms that count, with their `degree` and longest `delay`;
        `by_degree`; and the attributes `total`, `rank`, `rows` and `threshold`.
    """
    states, u = as_series(readings, "The readings"), as_series(input, "The input")
    require_rows(u, len(states), "The input")
    require_terms(delays)
    first = max(washout, *delays)
    if (rows := len(states) - first) < (least := max(10 * states.shape[1], 200)):
        thing = "The number of rows for the processing capacity"
        requirement = f"be at least {least}, ten for each reading"
        raise must(thing, requirement, max(rows, 0), "Use more steps")
    require_independent(u, max(delays), "the processing capacity")
    basis = _basis(states[first:])
    polynomials = _polynomials(u[:, 0], len(delays))
    terms = [term for term in _terms(delays) if max(n for _, n in term) < len(polynomials)]
    capacity = np.concatenate([_capacities(basis, polynomials, b) for b in _batches(terms)])
    thresholds = _thresholds(basis, polynomials, terms, stream(seed, "surrogates"))
    counts = capacity > [thresholds[_pattern(term)] for term in terms]
    chance = basis.shape[1] / rows
    capacity = (capacity[counts] - chance) / (1 - chance)
    kept = [term for term, significant in zip(terms, counts, strict=True) if significant]
    degree = np.array([sum(n for _, n in term) for term in kept], dtype=np.intp)
    return xr.Dataset(
        {
            "capacity": ("term", capacity),
            "by_degree": (
                "order",
                np.bincount(degree, capacity, len(delays) + 1)[1:].astype(float),
            ),
        },
        coords={
            "order": np.arange(1, len(delays) + 1),
            "formula": ("term", text([" ".join(f"P{n}(t-{d})" for d, n in term) for term in kept])),
            "degree": ("term", degree),
            "delay": ("term", np.array([term[-1][0] for term in kept], dtype=np.intp)),
        },
        attrs={
            "total": float(capacity.sum()),
            "rank": basis.shape[1],
            "rows": rows,
            "delays": [int(count) for count in delays],
            "threshold": max(thresholds.values()),
        },
    )


def require_terms(delays: Sequence[int]) -> None:
    if not len(delays) or min(delays) < 1:
        raise must("The delays", "be 1 or more for each degree", list(delays), "Try 60,30,15")
    count = sum(math.comb(window + n, n + 1) for n, window in enumerate(delays))
    if count > _MOST_TERMS:
        remedy = "Use fewer delays for the higher degrees"
        raise must("The number of targets", f"be at most {_MOST_TERMS}", count, remedy)


def _basis(states: Floats) -> Floats:
    left, values, _ = scipy.linalg.svd(standardised(states), full_matrices=False, overwrite_a=True)
    return np.ascontiguousarray(left[:, values > round_off(states.shape[1]) * values[0]])


def _polynomials(u: Floats, degree: int) -> Floats:
    """Row n is the polynomial of degree n. An input with k levels has only k of them."""
    degree = min(degree, len(np.unique(u)) - 1)
    scaled = (2 * u - u.max() - u.min()) / np.ptp(u)
    orthonormal, _ = np.linalg.qr(np.polynomial.legendre.legvander(scaled, degree))
    return np.ascontiguousarray(orthonormal.T * np.sqrt(len(u)))


def _terms(delays: Sequence[int]) -> Iterator[Term]:
    for degree, window in enumerate(delays, start=1):
        for factors in combinations_with_replacement(range(window), degree):
            yield tuple(Counter(factors).items())


def _batches(terms: list[Term]) -> Iterator[list[Term]]:
    remaining = iter(terms)
    return iter(lambda: list(islice(remaining, _BATCH)), [])


def _capacities(basis: Floats, polynomials: Floats, terms: list[Term]) -> Floats:
    from rcsub._diagnostics.products import fill_products

    # Unused factors are the constant polynomial, P0, whose sign no capacity sees.
    factors = np.zeros((len(terms), max(map(len, terms)), 2), dtype=np.intp)
    for row, term in zip(factors, terms, strict=True):
        row[: len(term)] = term
    first = polynomials.shape[1] - len(basis)
    projections, norms = np.zeros((len(terms), basis.shape[1])), np.zeros(len(terms))
    for start in range(0, len(basis), _STRETCH):
        stretch = basis[start : start + _STRETCH]
        targets = fill_products(polynomials, factors, first + start, len(stretch))
        projections += targets @ stretch
        norms += np.einsum("kt,kt->k", targets, targets)
    return np.asarray(np.square(projections).sum(axis=1) / norms)


def _pattern(term: Term) -> tuple[int, ...]:
    return tuple(sorted(degree for _, degree in term))


def _thresholds(
    basis: Floats, polynomials: Floats, terms: list[Term], rng: np.random.Generator
) -> dict[tuple[int, ...], float]:
    """For each pattern of degrees, what one such target reaches on shuffled inputs."""
    patterns = sorted({_pattern(term) for term in terms})
    by_time = np.ascontiguousarray(polynomials.T)
    length, height = by_time.shape
    # Surrogates are stacked, as many as take the room of the basis, and share one pass over it.
    group, largest = max(1, basis.shape[1] // height), np.zeros(len(patterns))
    for done in range(0, _SURROGATES, group):
        stack = np.empty((min(group, _SURROGATES - done), height, length))
        for surrogate in stack:
            surrogate[:] = by_time.take(rng.permutation(length), 0).T
        examples = [
            tuple(enumerate(n * height + degree for degree in pattern))
            for n in range(len(stack))
            for pattern in patterns
        ]
        reached = _capacities(basis, stack.reshape(-1, length), examples)
        largest = np.maximum(largest, reached.reshape(len(stack), -1).max(axis=0))
    return dict(zip(patterns, (_MARGIN * largest).tolist(), strict=True))
