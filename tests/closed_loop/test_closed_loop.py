import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from toys import quick

T = np.arange(4000)
CIRCLE = np.c_[7 + 2 * np.sin(T / 8), np.cos(T / 8)]
ESN = "esn:size=60,spectral_radius=0.7,input_scale=0.5,leak=0.5"


@given(st.integers(0, 99), st.floats(0.01, 100))
def test_rls_equals_ridge(seed, ridge):
    x, y = np.hsplit(np.random.default_rng(seed).normal(size=(30, 7)), [5])
    learner = rcsub.RLS(5, 2, ridge=ridge)
    for row, target in zip(x, y, strict=True):
        learner.update(row, target)
    expected = np.linalg.solve(x.T @ x + ridge * np.eye(5), x.T @ y)
    np.testing.assert_allclose(learner.weights, expected, atol=1e-10)


def test_a_closed_loop_is_a_device_with_the_dynamics_of_its_equations():
    linear = rcsub.substrate(
        "esn", weights=[[0.5]], input_weights=[[1, 2]], bias=0, activation="identity"
    )
    loop = rcsub.close_loop(linear.device(2), lambda x: 0.3 * x, n_outside=1)
    outside = np.c_[[1.0, 0, 0, 0]]
    state, whole = loop.run(np.zeros(2), outside, None)
    np.testing.assert_allclose(whole[:, 0], 2 * 0.8 ** np.arange(4))
    middle, _ = loop.run(np.zeros(2), outside[:1], None)
    np.testing.assert_array_equal(loop.run(middle, outside[1:], None)[0], state)
    assert rcsub.lyapunov_exponent(loop, np.ones(100)) == pytest.approx(np.log(0.8), abs=1e-4)


def test_a_free_run_continues_the_teacher_in_its_units_or_another_stretch():
    run = rcsub.free_run(ESN, CIRCLE[:1500], 200, noise=1e-4)
    np.testing.assert_allclose(run.output, CIRCLE[1500:1700], atol=0.02)
    np.testing.assert_allclose(run.generator.run(50).output, CIRCLE[1700:1750], atol=0.02)
    elsewhere = rcsub.free_run(ESN, CIRCLE[:1500], 200, noise=1e-4, synchronise=CIRCLE[2003:2203])
    np.testing.assert_allclose(elsewhere.output, CIRCLE[2203:2403], atol=0.02)


def test_a_cycle_recovers_from_a_push():
    generator = rcsub.teach(ESN, CIRCLE[:2000], noise=0.05)
    calm, pushed = (generator.run(1500, push_at=at, push_size=2).output for at in (None, 100))
    np.testing.assert_array_equal(pushed[:101], calm[:101])
    assert np.abs(pushed - calm)[101:130].max() > 0.05
    assert rcsub.aligned_error(pushed[-100:], CIRCLE[:200]) < 0.05


def test_outside_inputs_steer_the_output():
    level = np.repeat(np.random.default_rng(0).uniform(-1, 1, 60), 30)
    teacher = np.convolve(np.roll(level, 1), 0.2 * 0.8 ** np.arange(200))[:1800]
    run = rcsub.free_run(ESN, teacher[:1500], 300, inputs=level)
    np.testing.assert_allclose(run.output[:, 0], teacher[1500:], atol=0.01)


def test_the_measurement_acts_inside_the_loop():
    def jitter(**measurement):
        output = rcsub.free_run(
            ESN, CIRCLE[:1500], 300, ridge=1e-3, noise=0.01, **measurement
        ).output
        return np.abs(np.diff(output[:, 1], 4)).mean()

    assert min(jitter(snr=20), jitter(bits=4)) > 20 * jitter()


def test_an_escape_is_reported_and_scored():
    run = rcsub.free_run(
        "esn:size=5,activation=identity", 1.02 ** T[:300], 500, washout=50, ridge=0
    )
    assert 0 < run.escaped < 500
    assert (
        np.isfinite(run.output[: run.escaped]).all() and np.isnan(run.output[run.escaped :]).all()
    )
    wild = {"wild": "esn:size=100,input_scale=1e-3"}
    result = quick(
        wild,
        ["mackey-glass-free", "lorenz:lyapunov_times=2"],
        ridge=0,
        split=(100, 300, 200),
        snr="ideal",
    )
    assert result.rows[0].failed and "escaped" in str(result)
    assert result.rows[3].failed == 0 and result.rows[3].median < 1


def test_force_learns_a_sine_from_its_own_output():
    sine = np.sin(T / 8)
    generator = rcsub.force(
        "esn:size=200,spectral_radius=1.2,leak=0.1,input_scale=1", sine[:3000], ridge=0.01
    )
    assert np.abs(generator.training_error[-500:]).mean() < 0.01
    np.testing.assert_allclose(generator.run(200).output[:, 0], sine[3000:3200], atol=0.1)


def test_aligned_error():
    shifted = np.sin((T[:100] + 13.37) / 8)
    assert rcsub.aligned_error(shifted, np.sin(T[:160] / 8)) < 1e-5
    assert rcsub.aligned_error(0 * shifted, np.sin(T[:160] / 8)) == pytest.approx(1, abs=0.03)


def test_a_network_generates_lorenz_and_mackey_glass():
    lorenz = "esn:size=200,spectral_radius=0.15,input_scale=0.2,bias=1.25,leak=0.54"
    esn, _, polynomial, linear = quick(
        lorenz, "lorenz:starts=2,climate=0", split=None, seeds=1
    ).rows
    assert esn.median_by["ideal"] > 15 and esn.median < 5 < polynomial.median and linear.median < 1
    glass = "esn:size=200,spectral_radius=0.8,input_scale=0.6,bias=0.6,leak=0.4"
    assert quick(glass, "mackey-glass-free", split=None, seeds=1, snr="ideal").rows[0].median < 0.02


def test_test_rows_do_not_choose_the_penalty():
    def readout(test):
        task = rcsub.task("limit-cycle", steps=400, washout=50, train=700, test=test)
        return quick({"a": ESN}, {"t": task}, split=None, seeds=1).run("a", "t")["weights"]

    np.testing.assert_array_equal(readout(400), readout(600))


def test_force_refuses_a_loop_that_does_not_generate_its_teacher():
    sine = np.sin(2 * np.pi * np.arange(3000) / 100)
    with pytest.raises(rcsub.DivergenceError, match=r"must generate the teacher.*check=False"):
        rcsub.force("esn:input_scale=0.01", sine)
    assert rcsub.force("esn:input_scale=0.01", sine, check=False).run(500).output[-100:].std() < 0.1
    able = rcsub.force("esn:input_scale=1,spectral_radius=1.5,leak=0.1,bias=0.5,size=300", sine)
    assert rcsub.aligned_error(able.run(1000).output[-200:], sine[:400]) < 0.05
