"""The vortex against closed forms and a general integrator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.optimize import brentq

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_vortex import Vortex

STRONG = {"slot": 3e-7, "current": 4.5e-3, "modulation": 3e-3, "feedback": 6e-3}
GAMMA, CRITICAL, Q, VOLTS = 4e6, 4e-3, 2.0, 0.02


def rng(seed=0):
    return np.random.default_rng(seed)


def radii(substrate, inputs, start=None):
    device = substrate.device(inputs.shape[1])
    state = device.initial_state(rng())
    state = state if start is None else np.full_like(state, start)
    return device.run(state, inputs, rng())[1] / VOLTS


@pytest.mark.parametrize("current", [-2e-3, 3e-3, 6e-3, 2e-2])
def test_a_steady_current_gives_the_logistic_curve(current):
    vortex = Vortex(
        feedback=0, thermal_power=0, current=current, modulation=1e-2, input_offset=0, slot=2e-8
    )
    a, b = GAMMA * (current / CRITICAL - 1), GAMMA * (Q + current / CRITICAL)
    t = 2e-8 * np.arange(1, 201)
    power = a * 0.04 / (b * 0.04 + (a - b * 0.04) * np.exp(-2 * a * t))
    np.testing.assert_allclose(radii(vortex, np.zeros((2, 1)), 0.2).ravel() ** 2, power, rtol=1e-12)


def test_at_the_threshold_the_power_falls_as_one_over_time():
    vortex = Vortex(feedback=0, thermal_power=0, current=CRITICAL, input_offset=0)
    t = vortex.slot * np.arange(1, 101)
    expected = 1 / (4 + 2 * GAMMA * (Q + 1) * t)
    np.testing.assert_allclose(radii(vortex, np.zeros((1, 1)), 0.5)[0] ** 2, expected, rtol=1e-12)


def test_heat_restarts_a_vortex_that_has_stopped():
    vortex = Vortex(feedback=0, current=0, modulation=8e-3, input_offset=0, mask="binary", nodes=1)
    up = np.sign(vortex.device().mask[0, 0])
    power = radii(vortex, np.repeat([[0], [up]], 3000, axis=0))[:, 0] ** 2
    assert power[2999] == pytest.approx(1e-4, rel=1e-3)
    assert power[-1] == pytest.approx((2 - 1) / (2 + Q), rel=1e-3)


def test_feedback_settles_at_its_fixed_point():
    vortex = Vortex(**STRONG, thermal_power=0, input_offset=0, nodes=5)

    def surplus(r):
        zeta = (vortex.current + vortex.feedback * r) / CRITICAL
        return (zeta - 1) / (zeta + Q) - r * r

    last = radii(vortex, np.zeros((200, 1)))[-1]
    np.testing.assert_allclose(last, brentq(surplus, 0.1, 1, xtol=1e-15), rtol=1e-12)


def by_the_method_of_steps(vortex, inputs, start):
    """Integrate r itself, slot by slot, reading the delayed r from earlier slots' interpolants."""
    mask = vortex.device(inputs.shape[1]).mask * CRITICAL
    slots = vortex.delay_inputs * vortex.nodes + vortex.shift
    history, r, ends = [lambda t: [start]] * slots, start, []
    for slot, drive in enumerate((vortex.current + (inputs + vortex.input_offset) @ mask).ravel()):

        def slope(t, r, drive=drive, past=history[slot]):
            zeta = (drive + vortex.feedback * past(t)[0]) / CRITICAL
            return (zeta - 1) * r - (Q + zeta) * r**3 + vortex.thermal_power / r

        span = (0, GAMMA * vortex.slot)
        solution = solve_ivp(slope, span, [r], "DOP853", dense_output=True, rtol=1e-11, atol=1e-13)
        history.append(solution.sol)
        ends.append(r := solution.y[0, -1])
    return np.reshape(ends, (len(inputs), -1))


def test_the_open_loop_is_exact():
    vortex, inputs = Vortex(feedback=0, nodes=5), rng().uniform(-1, 1, (6, 2))
    expected = by_the_method_of_steps(vortex, inputs, 0.3)
    np.testing.assert_allclose(radii(vortex, inputs, 0.3), expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("delay_inputs", [1, 2])
def test_the_closed_loop_converges_at_second_order(delay_inputs):
    vortex = Vortex(**STRONG, input_offset=0.8, nodes=5, shift=2, delay_inputs=delay_inputs)
    inputs = rng().uniform(-1, 1, (6, 2))
    expected = by_the_method_of_steps(vortex, inputs, 0.3)
    errors = [
        np.abs(radii(vortex.replace(step=vortex.slot / steps), inputs, 0.3) - expected).max()
        for steps in (16, 32, 64)
    ]
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 2, atol=0.05)
    assert errors[-1] < 2e-5


def test_the_automatic_step_is_fine_enough():
    inputs = rng().uniform(-1, 1, (60, 1))
    coarse, fine = (radii(Vortex(step=step), inputs)[20:] for step in (None, 2e-9))
    assert np.abs(coarse - fine).max() < 0.01 * fine.std()


def test_the_lyapunov_exponent_is_the_relaxation_rate():
    vortex = Vortex(feedback=0, thermal_power=0, current=6e-3, modulation=0, nodes=10, slot=2e-8)
    exponent = rcsub.lyapunov_exponent(vortex.device(), np.zeros(300))
    assert exponent == pytest.approx(-2 * GAMMA * 0.5 * 10 * 2e-8, rel=1e-5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(-0.05, 0.05), st.floats(1e-9, 1e-6), st.floats(0, 100), st.floats(0, 0.1))
def test_the_core_never_leaves_the_disc(feedback, slot, size, thermal):
    vortex = Vortex(feedback=feedback, slot=slot, thermal_power=thermal, nodes=7)
    r = radii(vortex, size * rng().uniform(-1, 1, (20, 1)))
    assert ((r >= 0) & (r < 1)).all()


def test_an_open_loop_is_not_closed_by_tuning():
    assert "feedback" not in Vortex(preset="no-feedback").search_space()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"step": 3e-7}, "step must be below .* s to resolve the fastest motion"),
        ({"slot": 1.0}, "steps in one slot must be at most"),
        ({"feedback": 0, "shift": 3}, "shift must be left out with feedback=0"),
        ({"feedback": 0, "step": 1e-9}, "step must be left out with feedback=0"),
        ({"critical_current": 4}, "largest current must exceed critical_current"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Vortex(**parameters)


def test_a_state_of_the_wrong_size_is_refused():
    with pytest.raises(rcsub.UsageError, match="shape of the state"):
        Vortex().device().run(np.zeros(3), np.zeros((1, 1)), rng())


@parametrize_with_checks("vortex:preset=no-feedback", "vortex:mask=binary,shift=0")
def test_its_variants_conform(check):
    check()


def test_the_default_beats_the_linear_baseline(judged_alone):
    tasks, split = ["parity", "narma2"], (100, 900, 300)
    result = rcsub.compare("vortex", tasks, split=split, jobs=1, show_progress=False)
    assert [table.rows[0].versus_baseline for table in result.tables] == ["better", "better"]
