import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import rcsub
from rcsub._readout.fitting import PENALTIES
from rcsub._readout.ridge import Spectrum, Triangle
from rcsub._readout.validation import are_sorted, stratified_order
from toys import Toy


def problem(seed, rows=80, columns=6, outputs=2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)) * 10.0 ** rng.uniform(-6, 6, columns)
    y = x / x.std(axis=0) @ rng.normal(size=(columns, outputs)) + rng.normal(size=(rows, outputs))
    return x + 3 * x.std(axis=0), y + 5


@given(st.integers(0, 999), st.integers(12, 60), st.integers(1, 70), st.floats(1e-3, 1e3))
def test_equals_scikit_learn_with_more_or_fewer_rows_than_readings(seed, rows, columns, alpha):
    x, y = problem(seed, rows, columns)
    z = StandardScaler().fit_transform(x)
    expected = Ridge(alpha, solver="svd").fit(z, y)
    readout = rcsub.fit(x, y, ridge=alpha)
    np.testing.assert_allclose(
        readout.weights * readout.scale[:, None], expected.coef_.T, atol=1e-8
    )
    np.testing.assert_allclose(readout.predict(x), expected.predict(z), atol=1e-8)


def test_each_output_gets_the_penalty_that_is_best_on_the_last_fifth():
    x, y = problem(1, rows=100, columns=40)
    y[:, 1] = np.random.default_rng(2).normal(size=100)
    z = StandardScaler().fit_transform(x)
    errors = [
        np.square(Ridge(alpha, solver="svd").fit(z[:80], y[:80]).predict(z[80:]) - y[80:]).sum(0)
        for alpha in PENALTIES[:12]
    ]
    readout = rcsub.fit(x, y)
    np.testing.assert_array_equal(readout.penalty, PENALTIES[np.argmin(errors, axis=0)])
    assert readout.penalty[1] > readout.penalty[0]
    refitted = rcsub.fit(x, y[:, 0], ridge=readout.penalty[0])
    np.testing.assert_allclose(readout.weights[:, 0], refitted.weights[:, 0])


def test_recovers_a_direction_that_the_normal_equations_lose():
    strong, faint = np.random.default_rng(0).normal(size=(2, 500))
    x = np.column_stack([strong, strong + 1e-11 * faint])
    assert np.square(rcsub.fit(x, faint).predict(x) - faint).mean() < 1e-6


def test_constant_and_repeated_readings_do_no_harm():
    x, y = problem(3)
    flicker = 0.1 + np.spacing(0.1) * (np.arange(80) % 2)
    padded = np.column_stack([x, np.zeros(80), flicker, x[:, 0]])
    readout = rcsub.fit(padded, y, ridge=0)
    assert not readout.weights[6:8].any()
    np.testing.assert_allclose(readout.predict(padded), rcsub.fit(x, y, ridge=0).predict(x))


@given(st.integers(0, 999), st.integers(-16, 4), st.integers(1, 8))
def test_refitting_by_qr_equals_the_svd_on_ill_conditioned_readings(seed, exponent, distinct):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(90, 12)) * np.logspace(0, -9, 12) @ rng.normal(size=(12, 12))
    design, y = np.column_stack([np.ones(90), x]), rng.normal(size=(90, 8))
    penalties = 10.0 ** (exponent + np.arange(8) % distinct)
    triangle = Triangle.of(design[:70].copy(), y[:70]).joined(Triangle.of(design[70:] + 0, y[70:]))
    np.testing.assert_allclose(
        design @ triangle.coefficients(penalties),
        design @ Spectrum(Triangle.of(design.copy(), y)).coefficients(penalties),
        atol=1e-6,
    )


@pytest.mark.parametrize("rows", [5121, 5123, 11_000])  # the last block has 1, 2 and many rows
def test_a_series_of_several_blocks_equals_least_squares(rows):
    x, y = problem(4, rows)
    design = np.column_stack([np.ones(rows), x / x.std(axis=0)])
    expected = design @ np.linalg.lstsq(design, y)[0]
    np.testing.assert_allclose(rcsub.fit(x, y, ridge=0).predict(x), expected, atol=1e-10)


def test_rank_counts_the_independent_readings():
    x, y = problem(3)
    assert rcsub.fit(np.column_stack([x, np.ones(80), np.zeros(80)]), y).rank == 6


def test_washout_applies_to_every_trial():
    x = np.random.default_rng(0).normal(size=(60, 2))
    y = x @ [1, 2]
    y[[0, 1, 30, 31]] = 1e6
    states = rcsub.recording(x, x[::-1, 0], trial=np.repeat([0, 1], 30))
    prediction = rcsub.fit(states, y, washout=2, ridge=0).predict(states)
    assert prediction.dims == ("time",)
    np.testing.assert_allclose(prediction, x @ [1, 2], atol=1e-12)


def test_predict_goes_by_node_and_notices_another_device():
    u = np.random.default_rng(0).uniform(-1, 1, 200)
    states = rcsub.simulate(Toy(), u)
    readout = rcsub.fit(states, u, washout=20)
    reversed_nodes = states.isel(node=slice(None, None, -1))
    np.testing.assert_allclose(readout.predict(reversed_nodes), readout.predict(states))
    with pytest.warns(UserWarning, match="another device"):
        readout.predict(rcsub.simulate(Toy(), u, seed=1))
    with pytest.raises(rcsub.UsageError, match=r"must be 12.* but it is 5"):
        readout.predict(rcsub.simulate(Toy(size=5), u))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"washout": 80}, "washout must be from 0 to 79"),
        ({"washout": 75}, "training rows must be at least 10"),
        ({"ridge": -1}, "penalty must be 0 or more"),
        ({"targets": np.zeros(79)}, "must have 80 rows"),
        ({"targets": np.r_[np.zeros(79), np.nan]}, "NaN at row 79"),
        ({"targets": np.ones(80) * 1j}, "real numbers"),
        ({"targets": None}, "target must be given"),
    ],
)
def test_refusals(change, message):
    x, y = problem(0)
    with pytest.raises(rcsub.UsageError, match=message):
        rcsub.fit(x, **{"targets": y} | change)


@pytest.mark.parametrize("classes", [3, 10, 100])
def test_examples_sorted_by_class_are_fitted_as_well_as_shuffled_ones(classes):
    rng = np.random.default_rng(0)
    labels, centres = np.repeat(np.arange(classes), 20), rng.normal(size=(classes, 120))
    x, fresh = (centres[labels] + rng.normal(size=(len(labels), 120)) for _ in range(2))
    outputs = rcsub.fit(x, np.eye(classes)[labels]).predict(fresh).values
    assert np.mean(outputs.argmax(axis=1) != labels) < 0.02


def test_examples_sorted_by_a_real_target_give_up_evenly_spaced_rows():
    held_out = stratified_order(np.linspace(0, 1, 100)[:, None], 0.2)[80:]
    assert set(np.diff(held_out)) == {5} and 0 < held_out[0] < 5


def test_a_quantised_series_is_validated_on_its_last_rows():
    x, _ = problem(0)
    slow = np.round(np.cumsum(np.random.default_rng(0).normal(size=(len(x), 1)), axis=0))
    for targets in (slow, np.c_[slow, np.arange(len(x))], slow > np.median(slow)):
        assert not are_sorted(targets.astype(float))
    assert are_sorted(np.sort(slow, axis=0)) and are_sorted(np.repeat(np.eye(3), 9, axis=0))


def test_a_series_gives_up_its_last_rows():
    series = np.random.default_rng(0).normal(size=(100, 2))
    assert list(stratified_order(series, 0.2)) == list(range(100))
    series[::2] = 0  # a common value must not take all the places
    assert list(stratified_order(series, 0.2)) == list(range(100))
