"""The pattern generator against closed forms, and against a matrix form that is written apart."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_salamander import Salamander


def rng(seed=0):
    return np.random.default_rng(seed)


def settled(device, seconds=120, seed=0):
    inputs = np.zeros((round(seconds / device.duration), 1))
    return device.run(device.initial_state(rng(seed)), inputs, rng())[0]


def lags(state, segments=8):
    """In degrees: of each left segment behind the one before, and of the right side."""
    left, right = state[: 2 * segments].reshape(2, -1)
    return np.degrees(-np.diff(left)) % 360, np.degrees(left - right) % 360


def by_matrices(state, drives, hold):
    """The published network, with a row of `drives` for each input. Returns it after each."""
    w, phi = np.zeros((2, 20, 20))
    w[:16, :16] = 10 * np.kron(np.eye(2), np.eye(8, k=1) + np.eye(8, k=-1))
    w[:16, :16] += 10 * np.kron(1 - np.eye(2), np.eye(8))
    w[16:, 16:] = 10 * np.array([[0, 1, 1, 0], [1, 0, 0, 1], [1, 0, 0, 1], [0, 1, 1, 0]])
    w[0:4, 16] = w[8:12, 17] = w[4:8, 18] = w[12:16, 19] = 30
    wave = -np.pi / 4 * np.r_[0:8, 4:12]
    phi[:16, :16], phi[16:, 16:] = wave - wave[:, None], np.pi
    limb = np.arange(20) >= 16

    def slope(_, y, d):
        theta, r, speed = y.reshape(3, 20)
        awake = (d >= 1) & (d <= np.where(limb, 3, 5))
        nu = awake * np.where(limb, d / 5, d / 5 + 0.3)
        goal = awake * np.where(limb, 0.131 * (d + 1), 0.065 * d + 0.196)
        pulls = (w * np.sin(theta - theta[:, None] - phi)) @ r
        return np.r_[2 * np.pi * nu + pulls, speed, 100 * (goal - r) - 20 * speed]

    states = [state]
    for d in drives:
        found = solve_ivp(slope, (0, hold), states[-1], "DOP853", args=(d,), rtol=1e-12, atol=1e-13)
        states.append(found.y[:, -1])
    return np.array(states[1:])


@pytest.mark.parametrize("wiring", ["random", "common"])
def test_it_converges_at_fourth_order_to_an_independent_solution(wiring):
    """The drives cross every limit, so that the body and the limbs each fall silent."""
    cord = Salamander(preset="ijspeert2007", wiring=wiring)
    inputs = np.array([[-0.5, 0.1], [0.9, 0.4], [0.2, 0.3], [-0.8, -0.5], [-0.3, 0.1], [0.9, -1]])
    device = cord.device(2)
    start = device.initial_state(rng())
    theta, r, _ = np.split(
        by_matrices(start, 3 + 2 * inputs @ device.weights[:, 0], 0.2), 3, axis=1
    )
    z = r[:, :16] * np.exp(1j * (theta[:, :16] - theta[:, :1]))
    expected = np.c_[r[:, 0], np.dstack([abs(z) + z.real, z.imag])[:, 1:].reshape(6, -1)]
    errors = [
        np.abs(cord.replace(step=step).device(2).run(start, inputs, rng())[1] - expected).max()
        for step in (4e-3, 2e-3, 1e-3)
    ]
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 4, atol=0.15)
    assert errors[-1] < 1e-8


def test_an_amplitude_is_critically_damped():
    device = Salamander(drive=4, rate=12, hold=0.05, step=1e-3).device()
    start, t = device.initial_state(rng()), 0.05 * np.arange(1, 21)
    goal = 0.065 * 4 + 0.196
    expected = goal + (start[20] - goal) * (1 + 6 * t) * np.exp(-6 * t)
    found = device.run(start, np.zeros((20, 1)), rng())[1][:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-10, rtol=0)


@pytest.mark.parametrize("segments", [3, 8, 12])
def test_swimming_lays_one_wave_along_the_body(segments):
    along, across = lags(settled(Salamander(segments=segments).device()), segments)
    np.testing.assert_allclose(along, 360 / segments, atol=1e-6)
    np.testing.assert_allclose(across, 180, atol=1e-6)


def test_walking_is_nearly_a_standing_wave_from_any_start():
    """The lags are those of a prototype that was written apart."""
    device = Salamander(drive=2).device()
    for seed in range(10):
        along, across = lags(settled(device, 60, seed))
        np.testing.assert_allclose(along, [8.73, 4.43, 19.37, 132.91, 20.48, 4.62, 8.58], atol=0.01)
        np.testing.assert_allclose(across, 180, atol=1e-6)


def test_the_lyapunov_exponent_of_swimming_is_that_of_the_slowest_bend():
    cord = Salamander(drive=4, coupling=10, hold=0.2)
    rate = 2 * 10 * (0.065 * 4 + 0.196) * (1 - np.cos(np.pi / 8))
    exponent = rcsub.lyapunov_exponent(cord.device(), np.zeros(1000))
    assert exponent == pytest.approx(-0.2 * rate, rel=1e-3)


@pytest.mark.parametrize(
    ("cord", "neutral"),
    [
        (Salamander(), 5),
        (Salamander(drive=2), 1),
        (Salamander(wiring="common", drive=4, amplitude=0.5), 5),
        (Salamander(wiring="common", drive=3.2, amplitude=1), 1),
    ],
    ids=str,
)
def test_no_reading_shows_a_neutral_direction_and_all_others_are_forgotten(cord, neutral):
    device, inputs = cord.device(), rng().uniform(-1, 1, (500, 1))
    state = settled(device)
    directions = device.neutral_directions(state)
    assert len(directions) == neutral
    shifted = state + rng().uniform(1, 2, neutral) @ directions
    first, second = (device.run(start, inputs, rng())[1] for start in (state, shifted))
    np.testing.assert_allclose(first, second, atol=1e-9)
    assert rcsub.lyapunov_exponent(device, inputs) < -0.02


def test_the_usual_step_is_fine_enough():
    cord, inputs = Salamander(), rng().uniform(-1, 1, (200, 1))
    state = settled(cord.device())
    coarse, fine = (
        cord.replace(step=step).device().run(state, inputs, rng())[1] for step in (None, 2e-3)
    )
    assert ((coarse - fine).std(axis=0) / fine.std(axis=0)).max() < 1e-3


def test_a_step_that_misses_the_fastest_motion_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"step must be below .* to resolve the fastest"):
        Salamander(step=0.1, hold=0.2).device()


@parametrize_with_checks(Salamander, Salamander(preset="ijspeert2007"))
def test_conforms(check):
    check()
