"""Lags and products of the readings, and matching readings by name."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import rcsub
from toys import Toy, quick, toy_recording

RNG = np.random.default_rng
U = RNG(0).uniform(-1, 1, 1500)


@given(st.integers(0, 2), st.integers(1, 3), st.integers(1, 3))
def test_a_fit_equals_scikit_learn_s(lags, degree, width):
    x, y = RNG(1).normal(5, 2, (200, width)), RNG(2).normal(size=200)
    z = (x - x[4:].mean(axis=0)) / x[4:].std(axis=0)
    past = np.hstack([np.roll(z, lag, axis=0) for lag in range(lags + 1)])[4:]
    pipeline = make_pipeline(
        PolynomialFeatures(degree, include_bias=False), StandardScaler(), Ridge(0.5)
    )
    readout = rcsub.fit(x, y, washout=4, ridge=0.5, lags=lags, degree=degree)
    np.testing.assert_allclose(
        readout.predict(x)[4:], pipeline.fit(past, y[4:]).predict(past), atol=1e-9
    )


def test_a_recording_gets_them_even_on_a_large_offset():
    lab = rcsub.recording(1e6 + U, U, target=np.roll(U, 1) * np.roll(U, 2))
    assert rcsub.evaluate(lab, "target", lags=2, degree=2) < 1e-15
    assert min(rcsub.evaluate(lab, "target", **one) for one in ({"lags": 2}, {"degree": 2})) > 0.95


def test_they_are_made_after_the_noise():
    """Copies with noise of their own would average it away."""
    u = RNG(0).uniform(-1, 1, 15_000)
    past = rcsub.evaluate(rcsub.recording(u, u, target=np.roll(u, 3)), "target", snr=20, lags=5)
    power = rcsub.evaluate(rcsub.recording(u, u, target=u), "target", snr=20, degree=5)
    assert (past, power) == pytest.approx((0.01, 0.01), rel=0.15)


def test_lags_never_reach_across_trials():
    features = rcsub.Features(lags=2)(np.arange(6.0)[:, None], np.array([0, 0, 0, 1, 1, 1]))
    np.testing.assert_array_equal(features[2:5], [[2, 1, 0], [3, 3, 3], [4, 3, 3]])


def test_a_delay_line_is_no_better_than_the_baseline_that_has_the_same_products():
    linear = "nvar:taps=6,degree=1"
    result = quick(linear, degree=2, seeds=10, split=(50, 1000, 500))
    assert result.rows[0].versus_baseline != "better" and result.rows[1].median < 0.02
    assert result.to_dict()["rows"][0]["terms"] == 27 and "products of up to 2" in str(result)


def test_the_ceiling_of_memory_grows_with_the_lags():
    spaced = "nvar:taps=4,stride=3,degree=1"
    device, ceiling = quick(spaced, "memory", lags=2, split=(100, 1000, 500)).rows
    assert (device.median, ceiling.median) == pytest.approx((11, 12), abs=0.05)


def test_a_closed_loop_carries_them():
    """Two taps of degree 2 are the same model, whether the device or the readout makes them."""
    settings = {"split": (100, 1500, 500), "seeds": 1, "ridge": 0, "snr": "ideal"}
    task = "lorenz:lyapunov_times=3,starts=2,noise=1e-3"
    inside = quick({"a": "nvar:taps=2,degree=2"}, {"t": task}, **settings)
    outside = quick({"a": "nvar:taps=1,degree=1"}, {"t": task}, lags=1, degree=2, **settings)
    a, b = (result.run("a", "t")["prediction"][:50] for result in (inside, outside))
    assert np.isfinite(a).all()
    np.testing.assert_allclose(a, b, atol=1e-5)


def test_a_stored_readout_with_them_reproduces_its_prediction(tmp_path):
    result = quick(
        {"a": Toy(size=3)}, lags=1, degree=2, keep_states=True, out=tmp_path, snr="ideal"
    )
    run, states = result.run("a", "narma2"), result.states("a", "narma2")["states"]
    z = (states - run["centre"].rename(reading="node")) / run["spread"].rename(reading="node")

    def value(factor):
        return z.sel(node=factor.removesuffix("[t-1]")).shift(time=int(factor.endswith("]")))

    x = np.array(
        [np.prod([value(f) for f in name.split("*")], axis=0) for name in run["node"].values]
    )
    output = (x.T - run["mean"].values) @ run["weights"].values + run["intercept"].values
    np.testing.assert_allclose(output[350:], run["prediction"], atol=1e-7)
    assert set(rcsub.verify(tmp_path, rerun=True).differences.values()) == {0}
    assert quick({"a": Toy(size=3)}, lags=1, out=tmp_path).reused == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lags": 51}, "washout of narma2 must be at least the 51 lags"),
        ({"degree": 3}, "must be at most 20000, but it is 176850"),
        ({"degree": 0}, "degree must be greater"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(rcsub.UsageError, match=message):
        quick(Toy(), **settings)


@pytest.mark.parametrize("settings", [{}, {"features": 5}, {"include_input": True, "lags": 1}])
def test_the_readout_of_evaluate_goes_by_name(settings):
    lab = toy_recording()
    score = rcsub.evaluate(lab, "narma2", **settings)
    shuffled = lab.isel(node=RNG(0).permutation(12))
    np.testing.assert_allclose(
        score.readout.predict(shuffled)[score.split.testing], score.prediction, atol=1e-9
    )


def test_frames_datasets_and_labelled_arrays_all_go_by_name():
    states = rcsub.simulate(Toy(size=4), U)
    frame = states["states"].to_pandas()
    turned = states.isel(node=[2, 0, 3, 1])
    forms = [turned, turned["states"], turned["states"].T, frame.iloc[:, ::-1].assign(note="text")]
    for training in (states, states["states"], frame):
        readout = rcsub.fit(training, U**2, washout=20)
        for form in [*forms, frame.values, pd.DataFrame(frame.values)]:
            np.testing.assert_allclose(readout.predict(form), readout.predict(states), atol=1e-9)
    for names, found in (
        (["x0", "x1", "x2", "y"], "missing"),
        (["x0", "x0", "x2", "x3"], "repeated"),
    ):
        with pytest.raises(rcsub.UsageError, match=f"Column 'x.' must be there once.* {found}"):
            readout.predict(frame.set_axis(names, axis=1))


def test_numbered_columns_are_names_too():
    frame = pd.DataFrame(RNG(0).normal(size=(50, 3)))
    readout = rcsub.fit(frame, frame[0], ridge=0)
    np.testing.assert_allclose(readout.predict(frame[[2, 1, 0]]), frame[0])


def test_a_generator_takes_its_teacher_s_channels_by_name():
    t = np.arange(700) / 8
    circle = pd.DataFrame({"x": 3 + np.sin(t), "y": np.cos(t)})
    generator = rcsub.teach("esn:size=20,input_scale=0.5", circle, ridge=1e-6)
    a, b = (generator.synchronised(c).run(5).output for c in (circle, circle[["y", "x"]]))
    np.testing.assert_array_equal(a, b)


def test_a_wider_table_without_names_is_refused():
    x = RNG(0).normal(size=(50, 4))
    with pytest.raises(rcsub.UsageError, match="must be 3, as in training, but it is 4"):
        rcsub.fit(pd.DataFrame(x[:, 1:]), x[:, 2]).predict(pd.DataFrame(x))


def test_an_array_brings_the_input_in_its_last_columns():
    states = rcsub.simulate(Toy(), U)
    readout = rcsub.evaluate(states, "narma2", include_input=True).readout
    np.testing.assert_allclose(readout.predict(np.c_[states["states"], U]), readout.predict(states))
