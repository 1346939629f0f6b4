import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rcsub
from rcsub._ranking.resampling import Blocks, Seeds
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


def winners(samples, resampling=SEEDS):
    return [
        (i, j)
        for i, j, _, verdict in verdicts(samples, resampling.test, False)
        if verdict == "better"
    ]


def test_six_equals_rarely_have_any_winner():
    rng = np.random.default_rng(0)
    studies = rng.lognormal(size=(300, 6, 1, 10)) + rng.lognormal(size=(300, 1, 1, 10))
    assert np.mean([bool(winners(list(map(Sample, study)))) for study in studies]) < 0.05


def test_verdicts():
    shared = np.random.default_rng(0).lognormal(size=(1, 10))
    assert winners([Sample(shared + 0.01), Sample(shared)]) == [(1, 0)]
    assert winners([Sample(np.full((1, 10), HUGE)), Sample(shared)]) == [(1, 0)]
    assert verdicts([Sample(shared), Sample(shared)], SEEDS.test, False)[0][3] == "not separated"
    assert (
        verdicts([Sample(shared[:, :5]), Sample(shared[:, :5] + 9)], SEEDS.test, False)[0][3]
        == "too few seeds"
    )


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
    assert verdicts([sample(0, 1), sample(5, 1)], BLOCKS.test, False)[0][3] == "too few seeds"


def test_two_copies_of_a_network_are_not_separated_but_two_sizes_are():
    def sample(draw, seeds):
        esn, task = (
            rcsub.substrate("esn", size=30, draw=draw),
            "narma10:washout=100,train=500,test=250",
        )
        runs = (rcsub.simulate(esn, task=task, seed=seed) for seed in seeds)
        return Sample(np.array([[rcsub.evaluate(states, task) for states in runs]]))

    studies = [[sample(draw, range(s, s + 10)) for draw in (0, 1)] for s in range(0, 200, 10)]
    assert np.mean([not winners(study) for study in studies]) >= 0.9
    result = quick(["esn:size=50", "esn:size=200"], "narma10", seeds=10, split=(200, 2000, 1000))
    assert (result.rows[0].record.features, result.rows[0].versus_next) == (200, "better")
