"""A search for small budgets: expected improvement under a Gaussian process.

Within 30 trials it comes closer to the optimum than a tree-structured Parzen estimator does, and
depends less on its seed.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import scipy.linalg
from scipy import optimize, special

from rcsub._base.arrays import Floats
from rcsub._base.seeds import stream
from rcsub._execute.executor import Work
from rcsub._model.parameters import Range

_SPREAD_TRIALS = 6
"""After the start, this many trials cover the ranges before the model takes over."""
_CANDIDATES = 1000
_MOST_MODELLED = 200

Values: TypeAlias = dict[str, float]


class Trial(NamedTuple):
    values: Values
    loss: float


def search(
    space: Mapping[str, Range],
    objective: Callable[[Values], Work[float]],
    budget: int,
    *,
    start: Values | None = None,
    seed: int = 0,
) -> Work[list[Trial]]:
    """Minimise `objective` in `budget` trials, the first being `start`, and return them all.

    One seed and the same losses give the same trials. A start outside the space is not modelled.
    """
    trials: list[Trial] = []
    while len(trials) < budget:
        known = [t for t in trials if all(_within(t.values[key], space[key]) for key in space)]
        values = start if start and not trials else _propose(space, known, seed)
        trials.append(Trial(values, (yield from objective(values))))
    return trials


def _within(value: float | None, span: Range) -> bool:
    return value is not None and span.low <= value <= span.high


def _propose(space: Mapping[str, Range], known: list[Trial], seed: int) -> Values:
    if len(known) <= _SPREAD_TRIALS:
        point = _latin_hypercube(len(space), stream(seed, "spread"))[len(known)]
    else:
        best = sorted(known, key=lambda trial: trial.loss)[:_MOST_MODELLED]
        points = np.array([[share(t.values[key], space[key]) for key in space] for t in best])
        losses = _normal_scores(np.array([trial.loss for trial in best]))
        point = _most_promising(points, losses, stream(seed, "search", len(known)))
    return {key: _value_at(x, space[key]) for x, key in zip(point, space, strict=True)}


def share(value: float, span: Range) -> float:
    """How far along its range a value lies, from 0 to 1."""
    low, middle, high = (np.log(x) if span.log else x for x in (span.low, value, span.high))
    return float((middle - low) / (high - low))


def _value_at(x: float, span: Range) -> float:
    low, high = span.low, span.high
    value = low * (high / low) ** x if span.log else low + x * (high - low)
    # Short numbers can be typed again, and round-off cannot change a replayed search.
    digits = 2 - math.floor(math.log10(min(value, high - low) if span.log else high - low))
    value = float(min(max(round(value, digits), low), high))
    return round(value) if span.whole else value


def _latin_hypercube(dimensions: int, rng: np.random.Generator) -> Floats:
    count = _SPREAD_TRIALS + 1
    cells = rng.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    return np.asarray((cells + rng.random(cells.shape)) / count)


def _normal_scores(ordered: Floats) -> Floats:
    """Only ranks are modelled, so that a failed trial or a heavy tail cannot dominate."""
    ranks = (np.searchsorted(ordered, ordered) + np.searchsorted(ordered, ordered, "right")) / 2
    return np.asarray(special.ndtri(ranks / len(ordered)))


def _matern(a: Floats, b: Floats, lengths: Floats) -> Floats:
    r = np.sqrt(5 * np.square((a[:, None] - b[None]) / lengths).sum(axis=2))
    return np.asarray((1 + r + r**2 / 3) * np.exp(-r))


def _fit(points: Floats, losses: Floats) -> tuple[Floats, Floats]:
    """Find the most probable length scales and noise. Returns the lengths and a Cholesky factor."""
    prior = np.log([*[0.6] * points.shape[1], 0.01])

    def factor(logs: Floats) -> Floats:
        noise = np.exp(logs[-1]) * np.eye(len(points))
        return np.asarray(np.linalg.cholesky(_matern(points, points, np.exp(logs[:-1])) + noise))

    def cost(logs: Floats) -> float:
        lower = factor(logs)
        whitened = scipy.linalg.solve_triangular(lower, losses, lower=True, check_finite=False)
        misfit = whitened @ whitened / 2 + np.log(lower.diagonal()).sum()
        return float(misfit + np.square(logs - prior).sum())

    logs = optimize.minimize(cost, prior, bounds=[(p - 4, p + 4) for p in prior], tol=1e-3).x
    return np.exp(logs[:-1]), factor(logs)


def _most_promising(points: Floats, losses: Floats, rng: np.random.Generator) -> Floats:
    """The candidate of greatest expected improvement. `points` are sorted, best first."""
    lengths, lower = _fit(points, losses)
    shape = (_CANDIDATES, points.shape[1])
    steps = rng.standard_normal(shape) * rng.choice([0.03, 0.1, 0.3], (_CANDIDATES, 1))
    near_the_best = points[rng.integers(3, size=_CANDIDATES)] + steps
    candidates = np.vstack([rng.random(shape), near_the_best.clip(0, 1)])
    reach = scipy.linalg.solve_triangular(lower, _matern(points, candidates, lengths), lower=True)
    mean = reach.T @ scipy.linalg.solve_triangular(lower, losses, lower=True)
    spread = np.sqrt(np.maximum(1 - np.square(reach).sum(axis=0), 1e-12))
    z = (losses.min() - mean) / spread
    improvement = spread * (z * special.ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
    return np.asarray(candidates[improvement.argmax()])
