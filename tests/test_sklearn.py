"""Substrates as scikit-learn estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import rcsub
from rcsub.sklearn import ReservoirClassifier, ReservoirRegressor, ReservoirTransformer
from toys import python, quick, ramps

U = np.random.default_rng(0).uniform(900, 1100, (1500, 1))
Y = np.roll(U[:, 0], 3) + 0.01 * (U[:, 0] - 1000) ** 2

IN_TIME = {
    "check_methods_sample_order_invariance": "Rows are steps in time, so their order matters.",
    "check_methods_subset_invariance": "A row's readings depend on the rows before it.",
}


def cannot_pass(estimator):
    return IN_TIME if getattr(estimator, "pool", None) is None else {}


@parametrize_with_checks(
    [
        ReservoirRegressor("esn:size=30,spectral_radius=0.3"),
        ReservoirClassifier("esn:size=30"),
        ReservoirTransformer("esn:size=10"),
        ReservoirTransformer("esn:size=10", pool="mean"),
    ],
    expected_failed_checks=cannot_pass,
    xfail_strict=True,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_raw_units_and_the_washout_need_no_care():
    model = rcsub.sklearn.ReservoirRegressor("esn").fit(U[:1000], Y[:1000])
    assert model.score(U[1000:], Y[1000:]) > 0.99
    np.testing.assert_allclose(model.predict(U[1000:1005]), Y[1000:1005], atol=3)
    assert cross_val_score(clone(model), U, Y, cv=KFold(4)).min() > 0.97


def test_a_smooth_series_that_does_not_follow_the_training_rows():
    t = np.arange(3000) / 15
    x, y = (np.c_[np.sin(s) + np.sin(2**0.5 * s)] for s in (t, t + 1))
    assert cross_val_score(ReservoirRegressor("esn"), x, y, cv=KFold(3)).min() > 0.5


def test_the_regressor_is_rcsubs_own_pipeline():
    model = ReservoirRegressor("esn:size=20", washout=50, seed=3).fit(U[:1000], Y[:1000])
    states = rcsub.simulate("esn:size=20", U, seed=3, input_range=(U[:1000].min(), U[:1000].max()))
    readout = rcsub.fit(states.isel(time=slice(1000)), Y[:1000], washout=50)
    np.testing.assert_allclose(model.predict(U[1000:])[50:], readout.predict(states)[1050:])


def test_grid_search_reaches_a_substrates_parameters_and_those_of_its_parts():
    grid = {"substrate__spectral_radius": [0.0, 0.9], "substrate__size": [20]}
    search = GridSearchCV(ReservoirRegressor("esn"), grid, cv=TimeSeriesSplit(2)).fit(U, Y)
    assert search.best_estimator_.substrate == rcsub.substrate("esn:size=20,spectral_radius=0.9")
    pipeline = make_pipeline(ReservoirTransformer("delayed:inner=esn"), Ridge(1e-6))
    pipeline.set_params(reservoirtransformer__substrate__inner__size=15)
    assert clone(pipeline).get_params()["reservoirtransformer__substrate__inner__size"] == 15
    assert pipeline.fit(U[:1000], Y[:1000]).score(U[1000:], Y[1000:]) > 0.8
    with pytest.raises(ValueError, match="Did you mean 'leak'"):
        ReservoirRegressor().set_params(substrate__leek=0.5)


def test_the_classifier_is_the_task_classify():
    (train, labels), (test, true) = (ramps(seed=seed, noise=0.6, channels=2) for seed in (0, 1))
    model = ReservoirClassifier("esn:size=12").fit(train, labels)
    task = rcsub.task(
        "classify", sequences=train, labels=labels, test_sequences=test, test_labels=true
    )
    row = quick("esn:size=12", task, split=None, seeds=1, snr="ideal").rows[0]
    assert 0.6 < model.score(test, true) == pytest.approx(1 - row.median)
    assert model.predict(test[:1])[0] == model.predict(test)[0]
    with pytest.raises(ValueError, match=r"channels in X\[0\] must be 2"):
        model.predict(np.ones((4, 9, 3)))


def test_rcsub_loads_scikit_learn_only_when_asked():
    script = "import sys; from rcsub import *; print('sklearn' in sys.modules)"
    assert python("-c", script).stdout == "False\n"


def test_frames_go_by_the_names_of_their_columns():
    sequences, labels = ramps(channels=2)
    frames = [pd.DataFrame(each * [1, -1], columns=["a", "b"]) for each in sequences]
    model = ReservoirClassifier("esn:size=12,input_scale=1").fit(frames, labels)
    swapped = model.decision_function([frame[["b", "a"]] for frame in frames])
    np.testing.assert_array_equal(swapped, model.decision_function(frames))
    ragged = np.array([frame.to_numpy() for frame in frames], object)
    np.testing.assert_array_equal(model.decision_function(ragged), swapped)
