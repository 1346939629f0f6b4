"""Medians, 95 % intervals and paired tests. A failed run enters as the worst score."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, TypeAlias

import numpy as np
from scipy import special

from rcsub._arrays import Floats

Verdict: TypeAlias = Literal["better", "not separated", "too few seeds"]

ALPHA = 0.05
FEWEST_FOR_INTERVAL = 6
"""With fewer values, even their whole range covers the median less than 95 % of the time."""
HUGE = 1e100
"""Stands in for an infinite worst score, so that differences and medians stay defined."""
_RESAMPLES = 2000
_EXACT_UP_TO = 100


@dataclass(frozen=True, eq=False)
class Sample:
    """One row's scores.

    Attributes:
        scores: Shape (search, seed).
        blocks: On a single recording, the median score without each block of test rows in turn.
    """

    scores: Floats
    blocks: Floats | None = None

    @property
    def median(self) -> float:
        return float(np.median(self.scores))

    def interval(self) -> tuple[float, float]:
        if self.blocks is not None:
            half = special.stdtrit(len(self.blocks) - 1, 1 - ALPHA / 2) * _jackknife(self.blocks)
            return self.median - half, self.median + half
        if len(self.scores) > 1:
            return _bootstrap_interval(self.scores)
        return median_interval(self.scores[0])


def median_interval(values: Floats) -> tuple[float, float]:
    """The closest pair of order statistics that covers the median with 95 % probability or more,
    whatever the distribution; the whole range if there is none."""
    n, ordered = len(values), np.sort(values)
    tails = special.bdtr(np.arange(n // 2 + 1), n, 0.5)
    inset = max(int(np.sum(2 * tails <= ALPHA)) - 1, 0)
    return float(ordered[inset]), float(ordered[n - 1 - inset])


def _bootstrap_interval(scores: Floats) -> tuple[float, float]:
    """Resample searches, then seeds. All searches were scored on the same seeds."""
    rng = np.random.default_rng(0)
    searches, seeds = (rng.integers(n, size=(_RESAMPLES, n)) for n in scores.shape)
    medians = [np.median(scores[np.ix_(*draw)]) for draw in zip(searches, seeds, strict=True)]
    low, high = np.quantile(medians, [ALPHA / 2, 1 - ALPHA / 2], method="closest_observation")
    return float(low), float(high)


def _jackknife(left_out: Floats) -> float:
    """The standard error of a statistic, from its values without each block."""
    return float(np.sqrt((len(left_out) - 1) * left_out.var()))


def signed_rank_test(differences: Floats) -> tuple[float, float]:
    """Wilcoxon's test: the two-sided p-value, exact with ties too, and the signed rank sum."""
    differences = differences[differences != 0]
    _, group, counts = np.unique(np.abs(differences), return_inverse=True, return_counts=True)
    ranks = (2 * np.cumsum(counts) - counts + 1)[group]  # twice the mid-ranks, so whole numbers
    signed = float(np.sign(differences) @ ranks)
    if len(ranks) > _EXACT_UP_TO:
        return float(2 * special.ndtr(-abs(signed) / np.linalg.norm(ranks))), signed
    chance = np.zeros(ranks.sum() + 1)  # of each sum of the ranks that come out positive
    chance[0] = 1
    for rank in ranks:
        chance = (chance + np.roll(chance, rank)) / 2
    return min(1.0, 2 * float(chance[: round((ranks.sum() - abs(signed)) / 2) + 1].sum())), signed


def _t_test(difference: float, error: float, freedom: float) -> float:
    if error == 0:
        return float(difference == 0)
    return float(2 * special.stdtr(freedom, -abs(difference) / error))


def _search_luck(a: Floats, b: Floats) -> float:
    """Welch's test on the searches' medians. A row that was not tuned has no luck of its own."""
    medians = [np.median(scores, axis=1) for scores in (a, b)]
    parts = [(m.var(ddof=1) / len(m), len(m) - 1) for m in medians if len(m) > 1]
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return 0.0
    freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)
    return _t_test(medians[0].mean() - medians[1].mean(), np.sqrt(variance), freedom)


def paired_test(a: Sample, b: Sample) -> tuple[float, float, float]:
    """Return p, the smallest p that these data could give, and a number with the sign of a - b.

    With repeated searches a difference must stand out both over seeds and over searches.
    """
    luck = _search_luck(a.scores, b.scores)
    if a.blocks is not None and b.blocks is not None:
        difference = a.median - b.median
        p = _t_test(difference, _jackknife(a.blocks - b.blocks), len(a.blocks) - 1)
        return max(p, luck), 0.0, difference
    differences = np.median(a.scores, axis=0) - np.median(b.scores, axis=0)
    p, signed = signed_rank_test(differences)
    return max(p, luck), 2.0 ** (1 - len(differences)), signed


def holm(p_values: Floats) -> Floats:
    """Correct p-values, so that their level bounds the chance of any false verdict."""
    order = np.argsort(p_values, kind="stable")
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def verdicts(
    samples: list[Sample], higher_is_better: bool
) -> list[tuple[int, int, float, Verdict]]:
    """Test all pairs, and correct over all. In (i, j, p, "better"), sample i is the better."""
    pairs = list(combinations(range(len(samples)), 2))
    tests = [paired_test(samples[i], samples[j]) for i, j in pairs]
    corrected = holm(np.array([p for p, _, _ in tests]))
    found: list[tuple[int, int, float, Verdict]] = []
    for (i, j), (_, floor, sign), p in zip(pairs, tests, corrected.tolist(), strict=True):
        if p <= ALPHA:
            winner, loser = (i, j) if (sign > 0) == higher_is_better else (j, i)
            found.append((winner, loser, p, "better"))
        else:
            found.append(
                (i, j, p, "too few seeds" if floor * len(pairs) > ALPHA else "not separated")
            )
    return found
