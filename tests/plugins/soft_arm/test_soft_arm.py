import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad, solve_ivp
from scipy.special import jn_zeros

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_soft_arm import SoftArm

L, E, R, RHO = 0.447, 1e5, 0.014, 1070
ROD = {"tip_radius": R, "modulus_spread": 0, "gravity": 0, "reverse_gain": 1}
UNDAMPED = {"water_density": 0, "retardation": 0, "friction": 0}
CANTILEVER = np.array([1.875104, 4.694091]) ** 2 / L**2 * np.sqrt(E * R**2 / (4 * RHO))


def straight(arm):
    n = arm.segments
    return np.r_[np.zeros(n), -arm.length * np.arange(1, n + 1) / n, np.zeros(2 * n + 1)]


def run(arm, inputs, state=None):
    inputs = np.reshape(inputs, (len(inputs), -1)).astype(float)
    device = arm.device(inputs.shape[1])
    return device.run(straight(arm) if state is None else state, inputs, None)


def bits(steps, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], steps)


def sideways_modes(arm, rest=None):
    """Growth rate + i frequency of small sideways motions, slowest first."""
    rest, n = straight(arm) if rest is None else rest, arm.segments
    sideways, device = np.r_[:n, 2 * n : 3 * n], arm.device()
    nudged = rest + 1e-9 * np.eye(len(rest))[sideways]
    flow = [device.run(state, np.zeros((1, 1)), None)[0][sideways] / 1e-9 for state in nudged]
    rates = np.log(np.linalg.eigvals(flow).astype(complex)) / device.duration
    return np.array(sorted(rates[rates.imag > 0], key=abs))


@parametrize_with_checks("soft-arm", "soft-arm:sensors=7,samples=3,tau_state=2.5,input_offset=0.3")
def test_conforms(check):
    check()


def test_a_uniform_rod_rings_as_a_cantilever_to_second_order_in_space():
    errors = [
        sideways_modes(SoftArm(**ROD, **UNDAMPED, segments=n, tau_state=0.01, samples=1))[:2].imag
        / CANTILEVER
        - 1
        for n in (12, 24, 48)
    ]
    assert np.all(np.abs(errors[1]) < [1.5e-3, 7.5e-3])
    np.testing.assert_allclose(np.log2(np.divide(errors[:-1], errors[1:])), 2, atol=0.1)


def test_water_adds_inertia_and_both_dampings_act():
    mode = sideways_modes(SoftArm(**ROD, friction=0.2, retardation=0.01, tau_state=0.01))[0]
    share = RHO / (RHO + 1000)
    frequency = CANTILEVER[0] * np.sqrt(share)
    assert abs(mode) == pytest.approx(frequency, rel=1.5e-3)
    assert -2 * mode.real == pytest.approx(0.2 * share + 0.01 * abs(mode) ** 2, rel=1e-4)


def test_a_thread_swings_as_a_hanging_chain():
    arm = SoftArm(base_radius=1e-4, tip_radius=1e-4, modulus=1e6, tau_state=0.1, samples=1)
    rest, _ = run(arm, np.zeros(1000))
    expected = jn_zeros(0, 1)[0] / 2 * np.sqrt(9.81 * 70 / 2070 / L)
    assert abs(sideways_modes(arm, rest)[0]) == pytest.approx(expected, rel=1e-3)


def test_the_cone_stretches_under_its_weight_in_water():
    def strain(s):
        r, tip = R + (0.0015 - R) * s / L, 0.0015
        return 70 * 9.81 * (L - s) * (r * r + r * tip + tip * tip) / 3 / (E * r * r)

    arms = [SoftArm(modulus_spread=0, segments=n) for n in (12, 24)]
    depths = np.array([-arm.centre_line(run(arm, np.zeros(40))[0])[1, -1] for arm in arms])
    errors = (depths - L) / quad(strain, 0, L)[0] - 1
    assert abs(errors[1]) < 5e-3
    assert np.log2(errors[0] / errors[1]) == pytest.approx(2, abs=0.1)


def test_sensors_on_alternating_faces_read_a_loaded_beam():
    force = 1e-6
    arm = SoftArm(**ROD, force=force, friction=3.4, sensors=4, samples=1, tau_state=1000)
    _, readings = run(arm, [[0, 1]])
    s = np.minimum(np.linspace(0, L, 5), L / 2)
    slope = force * s * (L - s) / (2 * E * np.pi * R**4 / 4)
    expected = np.diff(slope) * [1, -1, 1, -1]
    np.testing.assert_allclose(readings[0], expected, atol=1e-4 * expected[0])


def lumped(arm, x, y, angle):
    """The strain and stiffness of each spring, and the nodes' volumes. It takes complex steps."""
    h, r = L / arm.segments, arm.radii
    dx, dy = np.diff(np.r_[0, x]), np.diff(np.r_[0, y])
    length, direction = np.sqrt(dx**2 + dy**2), np.r_[angle, np.arctan(-dx / dy)]
    strains = np.r_[length - h, 2 * np.tan(np.diff(direction) / 2)]
    area = np.pi * ((r[1:] + r[:-1]) / 2) ** 2
    springs = E / h * np.r_[area, np.pi * r[0] ** 4 / 2, np.pi * r[1:-1] ** 4 / 4]
    volume = h * (area + np.r_[area[1:], 0]) / 2
    return strains, springs, volume


def test_every_term_against_lagranges_equations():
    n = 4
    arm = SoftArm(segments=n, sensors=2, samples=1, modulus_spread=0, amplitude=0.3, step=2e-4)
    radius = (arm.radii[1:] + arm.radii[:-1]) / 2

    def rates(_, z, command, push):
        q, v = np.r_[z[: 2 * n], z[-1]], np.r_[z[2 * n : -1], (0.3 * command - z[-1]) / 0.05]
        strains, springs, volume = lumped(arm, q[:n], q[n:-1], q[-1])
        steps = q + 1e-20j * np.eye(len(q))
        jacobian = np.array([lumped(arm, p[:n], p[n:-1], p[-1])[0].imag * 1e20 for p in steps])
        force = (-jacobian @ (springs * (strains + 0.002 * v @ jacobian)))[:-1].reshape(2, n)
        speed, span = v[:-1].reshape(2, n), np.diff(q[:-1].reshape(2, n), prepend=0)
        normal = np.array([-span[1], span[0]]) / np.hypot(*span)
        across = (normal * (speed - np.diff(speed, prepend=0) / 2)).sum(axis=0)
        drag = -1000 * radius * L / n * abs(across) * across * normal
        force += (drag + np.pad(drag[:, 1:], ((0, 0), (0, 1)))) / 2 - RHO * volume * speed
        force[1] -= 70 * 9.81 * volume
        force[0, n // 2 - 1] += 0.02 * push
        return np.r_[v[:-1], (force / (2070 * volume)).ravel(), v[-1]]

    inputs, state = [(1, -0.5), (-0.7, 1)], straight(arm)
    for row in inputs:
        state = solve_ivp(rates, (0, 0.3), state, "DOP853", args=row, rtol=1e-9, atol=1e-11).y[
            :, -1
        ]
    np.testing.assert_allclose(run(arm, inputs)[0], state, atol=1e-8)


def test_energy_is_kept_without_damping():
    arm = SoftArm(**UNDAMPED, modulus_spread=0, gravity=0, step=5e-5)

    def total(state):
        x, y, u, v = state[:-1].reshape(4, -1)
        strains, springs, volume = lumped(arm, x, y, 0)
        return (springs @ strains**2 + RHO * volume @ (u * u + v * v)) / 2

    start = arm.device().initial_state(np.random.default_rng(0))
    assert total(run(arm, np.zeros(10), start)[0]) == pytest.approx(total(start), rel=1e-9)


def test_fourth_order_in_time():
    # |v| v is not smooth where v changes sign, which would blur the order.
    states = [
        run(SoftArm(drag_coefficient=0, amplitude=0.1, step=step), [1, -1])[0]
        for step in (1e-3, 5e-4, 2.5e-4, 1.25e-4)
    ]
    changes = np.linalg.norm(np.diff(states, axis=0), axis=1)
    np.testing.assert_allclose(np.log2(changes[:-1] / changes[1:]), 4, atol=0.2)


@pytest.mark.parametrize(
    ("parameters", "limit"),
    [
        ({}, 2e-4),
        ({"modulus": 3e4, "tau_state": 2, "amplitude": 0.6}, 1e-3),
        ({"modulus": 3e4, "tau_state": 20, "amplitude": 0.6}, 1e-3),
        ({"modulus": 3e4, "amplitude": 1.57}, 1e-3),
    ],
)
def test_the_automatic_step_is_accurate(parameters, limit):
    arm = SoftArm(**parameters)
    coarse, fine = (run(a, bits(50))[1] for a in (arm, arm.replace(step=arm.device().step / 4)))
    assert np.sqrt(np.mean(((coarse - fine) / fine.std(axis=0)) ** 2)) < limit


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 2**32), st.floats(0, 1), st.integers(1, 24))
def test_only_the_sensors_break_the_mirror_symmetry(seed, gain, sensors):
    inputs, linear = bits((5, 2), seed), SoftArm(reverse_gain=1, sensors=sensors)
    signed = run(linear, inputs)[1]
    np.testing.assert_allclose(run(linear, -inputs)[1], -signed, atol=1e-12)
    one_sided = run(linear.replace(reverse_gain=gain), inputs)[1]
    np.testing.assert_array_equal(one_sided, np.maximum(signed, gain * signed))


def test_samples_divide_the_hold_evenly():
    whole = run(SoftArm(tau_state=3, samples=3), [1, -1])[1]
    ticks = run(SoftArm(tau_state=1, samples=1), [1, 1, 1, -1, -1, -1])[1]
    np.testing.assert_allclose(whole.reshape(6, 10), ticks, atol=1e-12)
    assert SoftArm(tau_state=3).device().duration == pytest.approx(0.09)


def test_the_servo_lags_and_stops_at_a_right_angle():
    arm = SoftArm(tau_state=2, input_offset=0.5)
    reached = 1 - np.exp(-0.06 / 0.05)
    assert run(arm, [1])[0][-1] == pytest.approx(0.6 * reached, rel=1e-12)
    assert run(arm, [9])[0][-1] == pytest.approx(np.pi / 2 * reached, rel=1e-12)
    assert arm.device().clipped(np.array([[1.0], [9.0], [-4.0], [-5.0]])) == 0.5


def test_nan_is_not_hidden():
    assert np.isnan(run(SoftArm(reverse_gain=0), [0, np.nan])[1][1]).all()


def test_a_large_perturbation_is_a_kick_that_the_arm_forgets():
    arm = SoftArm()
    kicked = arm.device().perturb(straight(arm), 1.0, np.random.default_rng(0))
    np.testing.assert_array_equal(arm.centre_line(kicked), arm.centre_line(straight(arm)))
    first, second = (run(arm, bits(200), state)[1] for state in (straight(arm), kicked))
    assert np.abs(first - second)[0].max() > 1e-2
    assert np.abs(first - second)[-1].max() < 1e-9


def test_it_computes_parity_and_needs_one_sided_sensors_for_xor():
    xor = [
        rcsub.evaluate(rcsub.simulate(SoftArm(reverse_gain=gain), task="parity"), "parity")
        for gain in (0.2, 1)
    ]
    assert xor[0].value > 3.5
    assert xor[0].by_target[0] > 0.99
    assert xor[1].by_target[0] == 0


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"step": 0.005}, r"step must be below 0\.002\d* s to resolve the fastest motion"),
        ({"step": 0.001, "amplitude": 1.5, "lag": 0.01}, "step must be below 0.000333 s"),
        ({"sensors": 25}, "sensors must be at most the 24 segments"),
        ({"water_density": 0, "drag_coefficient": 2}, "drag_coefficient must be left out"),
        ({"modulus": 1e300}, "steps in one tau_state must be at most"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        SoftArm(**parameters)


def test_a_wrong_shape_never_reaches_the_kernel():
    arm = SoftArm()
    with pytest.raises(rcsub.UsageError, match=r"must be \(97,\) and \(time, 2\)"):
        arm.device(2).run(straight(arm), np.zeros((3, 1)), None)
