"""Information processing capacity: which functions of past inputs the readings hold."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, islice
from typing import TypeAlias

import numpy as np
import scipy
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
_FIRST_DELAYS, _LONGEST_DELAYS = (60, 30, 15), (4000, 200, 50)
_WORTH_GOING_ON = 0.02
"""The capacity in the last fifth of a degree's delays at which the search goes further."""

_BATCH, _STRETCH = 256, 512
"""Targets are made this many at a time, over this many rows, so that they stay in the cache."""


def processing_capacity(
    readings: ArrayLike,
    input: ArrayLike,
    *,
    delays: Sequence[int] | None = None,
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
        delays: How many delays, from 0, to search for degree 1, 2 and so on. By default it
            starts at 60, 30 and 15, and goes on for as long as its last delays hold capacity.
        washout: Rows to leave out; never fewer than the longest delay.

    Returns:
        `capacity(term)` for the terms that count, with their `degree` and longest `delay`;
        `by_degree`; and the attributes `total`, `rank`, `rows` and `threshold`.
    """
    states, u = as_series(readings, "The readings"), as_series(input, "The input")
    require_rows(u, len(states), "The input")
    windows = list(_FIRST_DELAYS if delays is None else delays)
    require_terms(windows)
    longest = windows
    if (
        delays is None
    ):  # delays cost rows, so they stay within ten a reading and a tenth of the rows
        room = max(washout, min(10 * states.shape[1], len(states) // 10))
        longest = [
            max(few, min(most, room)) for few, most in zip(windows, _LONGEST_DELAYS, strict=True)
        ]
    first = max(washout, *longest)
    if (rows := len(states) - first) < (least := max(10 * states.shape[1], 200)):
        thing = "The number of rows for the processing capacity"
        requirement = f"be at least {least}, ten for each reading"
        raise must(thing, requirement, max(rows, 0), "Use more steps")
    require_independent(u, max(windows), "the processing capacity")
    basis = _basis(states[first:])
    polynomials = _polynomials(u[:, 0], len(windows))
    examples = [
        term
        for n, window in enumerate(windows, 1)
        for term in _terms(n, min(window, n), polynomials)
    ]
    thresholds = _thresholds(basis, polynomials, examples, stream(seed, "surrogates"))
    found: dict[Term, float] = {}
    for n, most in enumerate(longest):
        own, windows[n] = _search(basis, polynomials, thresholds, n + 1, windows[n], most)
        found |= own
    chance, kept = basis.shape[1] / rows, list(found)
    capacity = (np.array(list(found.values())) - chance) / (1 - chance)
    degree = np.array([sum(n for _, n in term) for term in kept], dtype=np.intp)
    return xr.Dataset(
        {
            "capacity": ("term", capacity),
            "by_degree": (
                "order",
                np.bincount(degree, capacity, len(windows) + 1)[1:].astype(float),
            ),
        },
        coords={
            "order": np.arange(1, len(windows) + 1),
            "formula": ("term", text([" ".join(f"P{n}(t-{d})" for d, n in term) for term in kept])),
            "degree": ("term", degree),
            "delay": ("term", np.array([term[-1][0] for term in kept], dtype=np.intp)),
        },
        attrs={
            "total": float(capacity.sum()),
            "rank": basis.shape[1],
            "rows": rows,
            "delays": [int(count) for count in windows],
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


def _search(
    basis: Floats,
    polynomials: Floats,
    thresholds: dict[tuple[int, ...], float],
    degree: int,
    window: int,
    longest: int,
) -> tuple[dict[Term, float], int]:
    """The capacities of one degree that count, and the number of delays that were searched."""
    found: dict[Term, float] = {}
    searched = 0
    while searched < window:
        terms = [term for term in _terms(degree, window, polynomials) if term[-1][0] >= searched]
        for batch in _batches(terms):
            pairs = zip(batch, _capacities(basis, polynomials, batch).tolist(), strict=True)
            found |= {term: value for term, value in pairs if value > thresholds[_pattern(term)]}
        searched = window
        if sum(v for term, v in found.items() if term[-1][0] >= 0.8 * window) > _WORTH_GOING_ON:
            window = min(3 * window // 2, longest)
    return found, window


def _terms(degree: int, window: int, polynomials: Floats) -> Iterator[Term]:
    """Those of one degree for which the input has enough levels."""
    for factors in combinations_with_replacement(range(window), degree):
        if max((term := Counter(factors)).values()) < len(polynomials):
            yield tuple(term.items())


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
