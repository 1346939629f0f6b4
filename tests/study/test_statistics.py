from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rcsub
from rcsub._ranking.resampling import Blocks, Seeds
from rcsub._ranking.scales import bounded_interval, scale_of
from rcsub._ranking.statistics import (
    HUGE,
    Sample,
    holm,
    median_interval,
    signed_rank_test,
    verdicts,
)
from toys import quick

SEEDS, BLOCKS = Seeds(10, 1), Blocks(10, 1)


@given(st.lists(st.integers(-4, 4).filter(bool), min_size=2, max_size=8))
def test_signed_ranks_with_ties_equal_all_sign_flips(differences):
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod()).pvalue
    assert signed_rank_test(np.array(differences, float))[0] == pytest.approx(expected)


@pytest.mark.parametrize("count", [25, 300])
def test_signed_ranks_equal_scipy(count):
    differences = np.random.default_rng(0).normal(0.15, 1, count)
    assert signed_rank_test(differences)[0] == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_holm():
    np.testing.assert_allclose(holm(np.array([0.03, 0.01, 0.04, 0.9])), [0.09, 0.04, 0.09, 0.9])


@pytest.mark.parametrize("count", [6, 10, 31])
def test_intervals_cover_the_median_of_a_skewed_law(count):
    samples = np.random.default_rng(0).lognormal(size=(2000, count))
    assert np.mean([low <= 1 <= high for low, high in map(median_interval, samples)]) > 0.945


def test_the_jackknife_of_a_mean_is_students_interval():
    blocks = np.random.default_rng(0).normal(size=10)
    sample = Sample(np.array([[blocks.mean()]]), (blocks.sum() - blocks) / 9)
    np.testing.assert_allclose(
        BLOCKS.interval(sample), stats.ttest_1samp(blocks, 0).confidence_interval()
    )


def verdict(a, b, resampling=SEEDS):
    return verdicts([resampling.test(a, b)])[0][1]


def winners(samples, resampling=SEEDS):
    pairs = list(combinations(range(len(samples)), 2))
    tests = [resampling.test(samples[i], samples[j]) for i, j in pairs]
    found = zip(pairs, tests, verdicts(tests), strict=True)
    return [pair[:: -1 if test[2] > 0 else 1] for pair, test, (_, v) in found if v == "better"]


def test_six_equals_rarely_have_any_winner():
    rng = np.random.default_rng(0)
    studies = rng.lognormal(size=(300, 6, 1, 10)) + rng.lognormal(size=(300, 1, 1, 10))
    assert np.mean([bool(winners(list(map(Sample, study)))) for study in studies]) < 0.05


def test_verdicts():
    shared = np.random.default_rng(0).lognormal(size=(1, 10))
    assert winners([Sample(shared + 0.01), Sample(shared)]) == [(1, 0)]
    assert winners([Sample(np.full((1, 10), HUGE)), Sample(shared)]) == [(1, 0)]
    assert verdict(Sample(shared), Sample(shared)) == "not separated"
    assert verdict(Sample(shared[:, :5]), Sample(shared[:, :5] + 9)) == "too few seeds"


def test_the_luck_of_searches_widens_intervals_and_withholds_verdicts():
    rng = np.random.default_rng(0)
    lucky, steady = (
        Sample(np.c_[searches] + 0.01 * rng.normal(size=(3, 10)))
        for searches in ([1, 2, 5], [3, 3, 3])
    )
    assert SEEDS.interval(lucky)[1] > 4.9
    assert not winners([lucky, steady])
    assert winners([Sample(lucky.scores[:1]), Sample(steady.scores[:1])]) == [(0, 1)]


@pytest.mark.parametrize("searches", [2, 5])
def test_intervals_over_searches_cover_their_luck(searches):
    rng = np.random.default_rng(0)
    studies = rng.normal(size=(100, searches, 1)) + 0.01 * rng.normal(size=(100, searches, 2))
    intervals = [SEEDS.interval(Sample(scores)) for scores in studies]
    assert np.mean([low < 0 < high for low, high in intervals]) > 0.9


def test_beside_a_recording_the_luck_of_devices_counts():
    rng = np.random.default_rng(0)

    def sample(mean, seeds=10):
        scores = rng.normal(mean, 1, (1, seeds))
        return Sample(scores, np.median(scores) + 1e-3 * rng.normal(size=10))

    assert np.mean([bool(winners([sample(0), sample(0)], BLOCKS)) for _ in range(300)]) < 0.07
    assert winners([sample(0), sample(5)], BLOCKS) == [(0, 1)]
    assert verdict(sample(0, 1), sample(5, 1), BLOCKS) == "too few seeds"


ERROR = rcsub.MetricRecord(name="NMSE", higher_is_better=False, worst=None)


def judged(a, b, resampling=SEEDS):
    scale, _ = scale_of(ERROR, [a, b], resampling)
    return verdict(a.mapped(scale), b.mapped(scale), resampling)


@pytest.mark.parametrize("seeds", [10, 50])
def test_equal_medians_with_unequal_spreads_are_not_separated(seeds):
    studies = np.exp(np.random.default_rng(0).normal(size=(1000, 2, 1, seeds)) * [[[0.1]], [[1]]])
    assert np.mean([judged(*map(Sample, study)) == "better" for study in studies]) < 0.065


@pytest.mark.parametrize("luck", [0.03, 0.2, 0.5, 3])
def test_the_luck_of_searches_and_of_devices_count_together(luck):
    rng, way = np.random.default_rng(0), Seeds(10, 5)
    logs = luck * rng.normal(size=(1000, 2, 5, 1)) + rng.normal(size=(1000, 2, 1, 10))
    assert np.mean([judged(*map(Sample, study), way) == "better" for study in np.exp(logs)]) < 0.06


def test_error_rates_of_zero_have_a_logarithm():
    perfect, other = Sample(np.zeros((1, 10))), Sample(np.arange(1.0, 11)[None] / 100)
    assert judged(perfect, other) == "better" and judged(perfect, perfect) == "not separated"
    mixed = Sample(np.r_[np.zeros(4), np.arange(1.0, 7)][None] / 100)
    assert bounded_interval(mixed, SEEDS, ERROR, []) == (0, 0.05)


@given(st.integers(0, 10**6), st.sampled_from([1, 2, 5]), st.sampled_from([SEEDS, BLOCKS]))
def test_an_interval_stays_within_what_its_metric_can_be(seed, searches, way):
    rng = np.random.default_rng(seed)
    shares = rng.beta(0.3, 0.3, (searches, 1)) * rng.uniform(0.99, 1, (searches, 7))
    sample = Sample(shares, rng.beta(0.3, 0.3, 10))
    rate = rcsub.MetricRecord(name="rate", higher_is_better=False, worst=1)
    capacity = rcsub.MetricRecord(name="capacity", higher_is_better=True, worst=0)
    for metric, best in ((rate, None), (capacity, 1.0)):
        low, high = bounded_interval(sample, way, metric, [best])
        assert 0 <= low <= sample.median <= high <= 1
    assert bounded_interval(sample, way, ERROR, [None])[0] >= 0


def test_a_real_difference_is_found():
    result = quick(["esn:size=50", "esn:size=200"], "narma10", seeds=10, split=None)
    assert (result.rows[0].record.features, result.rows[0].versus_next) == (200, "better")
