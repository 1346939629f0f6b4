"""The noisy qubits against closed forms, and against plain matrices without QuTiP."""

import numpy as np
import pytest

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_quantum import NoisyQubits

X, Z, ONE = np.array([[0, 1], [1, 0]]), np.diag([1, -1]), np.eye(2)
READ = np.array([np.kron(Z, ONE), np.kron(ONE, Z)])


def rng(seed=0):
    return np.random.default_rng(seed)


def densities(state):
    """A state holds the real part plus the imaginary part of each density matrix."""
    real = state.reshape(-1, 4, 4)
    return (real + real.mT) / 2 + 1j * (real - real.mT) / 2


def layer(angle, decay):
    """The Kraus operators of one layer."""
    turn = np.cos(angle / 2) * ONE - 1j * np.sin(angle / 2) * X
    gates = np.diag(np.exp(-0.5j * angle * np.array([1, -1, -1, 1]))) @ np.kron(turn, turn)
    first, second = ([[[1, 0], [0, (1 - p) ** 0.5]], [[0, p**0.5], [0, 0]]] for p in decay)
    return [np.kron(a, b) @ gates for a in first for b in second]


@pytest.mark.parametrize(
    "parameters", [{}, {"damping": 0}, {"damping": 1, "damping_ratio": 0, "input_scale": 6}]
)
def test_matches_plain_matrices(parameters):
    device, inputs = NoisyQubits(pairs=3, **parameters).device(2), rng().uniform(-1, 1, (70, 2))
    start = device.initial_state(rng())
    state, readings = device.run(start, inputs, rng())
    for pair, rho in enumerate(densities(start)):
        expected = []
        for angle in device.biases[pair] + inputs @ device.gains[:, pair]:
            rho = sum(k @ rho @ k.conj().T for k in layer(angle, device.decay[pair]))
            expected.append(np.einsum("oij,ji->o", READ, rho).real)
        np.testing.assert_allclose(readings[:, 2 * pair :][:, :2], expected, rtol=0, atol=1e-12)
        np.testing.assert_allclose(densities(state)[pair], rho, rtol=0, atol=1e-12)


def test_the_draws_fill_their_ranges():
    device = NoisyQubits(pairs=200, bias=2, input_scale=0.4, damping=0.6, damping_ratio=0.5).device(
        2
    )
    ranges = (device.biases, 0, 2), (abs(device.gains), 0.2, 0.4), (device.decay[:, 0], 0.2, 0.6)
    for drawn, low, high in ranges:
        assert low <= drawn.min() < low + 0.05 * high and 0.95 * high < drawn.max() <= high
    np.testing.assert_allclose(device.decay[:, 1], device.decay[:, 0] / 2)
    assert abs(np.corrcoef(device.gains)[0, 1]) < 0.2


def test_without_gates_each_qubit_decays_geometrically():
    device = NoisyQubits(pairs=4, bias=0, input_scale=0).device()
    excited = np.tile(np.diag([0.0, 0, 0, 1]).ravel(), 4)
    expected = 1 - 2 * (1 - device.decay.ravel()) ** np.arange(1, 31)[:, None]
    readings = device.run(excited, np.zeros((30, 1)), rng())[1]
    np.testing.assert_allclose(readings, expected, rtol=0, atol=1e-13)


def test_the_lyapunov_exponent_is_the_channels_slowest_decay():
    device = NoisyQubits(pairs=1).device()
    channel = sum(np.kron(k, k.conj()) for k in layer(device.biases[0], device.decay[0]))
    slowest = np.sort(abs(np.linalg.eigvals(channel)))[-2]
    exponent = rcsub.lyapunov_exponent(device, np.zeros(1000))
    assert exponent == pytest.approx(np.log(slowest), rel=0.01)


def test_without_damping_a_symmetric_start_shows_nothing():
    """Both gates commute with X X, whose eigenstate |++⟩ is, and X X reverses each Z."""
    plus, inputs = np.full(16 * 10, 0.25), rng().uniform(-1, 1, (1000, 1))
    closed, damped = (
        NoisyQubits(pairs=10, **parameters).device().run(plus, inputs, rng())[1]
        for parameters in ({"damping": 0}, {})
    )
    assert abs(closed).max() < 1e-12
    assert np.median(damped.std(axis=0)) > 0.01


def test_only_with_damping_does_it_compute():
    options = {"split": (200, 900, 300), "seeds": 2, "jobs": 1, "show_progress": False}
    damped, closed = (
        rcsub.compare(spec, "narma2", **options).rows[0]
        for spec in ("noisy-qubits", "noisy-qubits:damping=0")
    )
    assert damped.median < 0.1
    assert closed.median > 0.9


def test_shots_have_the_covariance_of_joint_measurements():
    exact, inputs = NoisyQubits(pairs=3, bias=1, damping=0.3).device(), np.zeros((6000, 1))
    state, means = exact.run(exact.initial_state(rng()), inputs[:500], rng())
    sampled = NoisyQubits(pairs=3, bias=1, damping=0.3, shots=100).device()
    after, readings = sampled.run(state, inputs, rng())
    np.testing.assert_allclose(after, state, atol=1e-10)  # no back-action
    np.testing.assert_allclose(readings.mean(axis=0), means[-1], atol=0.005)
    expected = -np.outer(means[-1], means[-1]) * np.kron(np.eye(3), np.ones((2, 2)))
    for pair, rho in enumerate(densities(state)):
        block = slice(2 * pair, 2 * pair + 2)
        expected[block, block] += np.einsum("aij,bjk,ki->ab", READ, READ, rho).real
    np.testing.assert_allclose(100 * np.cov(readings.T), expected, atol=0.05)


def test_a_long_run_stays_a_density_matrix():
    device = NoisyQubits(pairs=2, input_scale=3).device()
    state = device.run(device.initial_state(rng()), rng().uniform(-1, 1, (20_000, 1)), rng())[0]
    np.testing.assert_allclose(np.trace(densities(state), axis1=1, axis2=2), 1, atol=1e-10)
    assert np.linalg.eigvalsh(densities(state)).min() > -1e-12


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"damping": 1e4}, "damping must be less than or equal to 1"),
        ({"bias": 180}, "bias must be less than or equal to 6.28"),
        ({"damping": 0, "damping_ratio": 0.11}, "damping_ratio must be left out with damping=0"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        NoisyQubits(**parameters)


def test_a_state_of_the_wrong_size_is_refused():
    with pytest.raises(rcsub.UsageError, match="shape of the state"):
        NoisyQubits(pairs=2).device().run(np.zeros(16), np.zeros((1, 1)), rng())


@parametrize_with_checks("noisy-qubits:pairs=3,shots=50")
def test_its_variants_conform(check):
    check()
