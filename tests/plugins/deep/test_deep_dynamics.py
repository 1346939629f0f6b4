"""The layers against finite differences, closed forms and independent implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp
from scipy.signal import correlate

import rcsub

jax = pytest.importorskip("jax", reason="needs the deep extra")
jnp = jax.numpy

from rcsub_deep import (  # noqa: E402
    Convolution,
    FeedForwardESN,
    Flow,
    Lorenz96,
    Map,
    Oscillators,
    Schedule,
    Sigmoid,
    lyapunov_exponent,
)
from rcsub_deep._layers import convolve  # noqa: E402
from rcsub_deep._lyapunov import finite_time_exponents  # noqa: E402
from rcsub_deep._network import Network  # noqa: E402
from rcsub_spin_torque import SpinTorque  # noqa: E402


@pytest.fixture(autouse=True, scope="module")
def quick_compilation():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def double():
    with jax.enable_x64():
        yield


def rng(seed=0):
    return np.random.default_rng(seed)


def evolve(dynamics, states):
    return np.asarray(jax.jit(dynamics.draw(rng()))(states))


@pytest.mark.parametrize(
    "layers",
    [
        [FeedForwardESN(size=9, radius=1.8, depth=3)],
        [Lorenz96(size=7, forcing=4.75, time=0.4)],
        [Convolution(channels=2), Sigmoid(size=5), Flow(lambda x: x - x**3, 0.5, 0.1, size=4)],
        [Oscillators(size=9, coupling=745, time=0.2), Map(jnp.sin, 2, size=3)],
    ],
    ids=["ffesn", "lorenz96", "convolution, sigmoid, flow", "oscillators, map"],
)
def test_gradients_match_finite_differences(double, layers):
    network = Network(layers, (4, 5), 3, bias=True, seed=0)
    weights = jax.tree.map(np.float64, network.initial)
    inputs, mixture = rng(1).normal(size=(6, 4, 5)), rng(2).normal(size=(6, 3))
    loss = jax.jit(jax.value_and_grad(lambda w: (network.forward(w, inputs)[0] * mixture).sum()))
    gradient = jax.device_get(loss(weights)[1])  # wait: JAX reads the arrays that change below
    for array, exact in zip(jax.tree.leaves(weights), jax.tree.leaves(gradient), strict=True):
        numerical = np.empty_like(array)
        for index, value in np.ndenumerate(array.copy()):
            array[index] = value + 1e-6
            above = float(loss(weights)[0])
            array[index] = value - 1e-6
            numerical[index] = (above - float(loss(weights)[0])) / 2e-6
            array[index] = value
        assert np.abs(exact).max() > 1e-4
        np.testing.assert_allclose(exact, numerical, rtol=1e-6, atol=1e-8)


def plugin_trajectory(coupling, time, step, devices=20):
    """The coupling matrix, and the first and last state in this plugin's order."""
    substrate = SpinTorque(
        preset="dejong2023", devices=devices, coupling=coupling, hold=time, step=step
    )
    device = substrate.build(1, rng())
    start = device.project(rng(1).normal(size=3 * devices))
    end, _ = device.run(start, np.zeros((1, 1)), rng())
    start, end = (state.reshape(-1, 3).T.reshape(1, -1) for state in (start, end))
    return device.coupling.T / coupling, start, end


@pytest.mark.parametrize(("coupling", "time"), [(17.8, 3.0), (745, 0.2)])
def test_oscillators_follow_the_spin_torque_plugin(double, coupling, time):
    matrix, start, end = plugin_trajectory(coupling, time, 0.01)
    layer = Oscillators(size=60, coupling=coupling, time=time, step=0.01, matrix=matrix)
    assert np.abs(end - start).max() > 1
    np.testing.assert_allclose(evolve(layer, start), end, rtol=0, atol=1e-11)


@pytest.mark.parametrize(("coupling", "time"), [(17.8, 0.3), (745, 0.2)])
def test_default_oscillator_step_is_accurate_in_single_precision(coupling, time):
    matrix, start, end = plugin_trajectory(coupling, time, 0.001, devices=200)
    final = evolve(Oscillators(coupling=coupling, time=time, matrix=matrix), start)
    assert final.dtype == np.float32
    assert np.sqrt(np.mean((final - end) ** 2)) < 1e-3


def test_default_oscillator_step_resolves_spins_that_line_up():
    start = np.repeat([[0.8, 0, 0.6]], 200, axis=1)
    default, fine = (
        evolve(Oscillators(matrix=1 - np.eye(200), step=step), start) for step in (None, 0.001)
    )
    np.testing.assert_allclose(default, fine, atol=5e-3)


def test_oscillators_start_on_unit_spheres():
    states = Oscillators(size=6).project(jnp.array([[3.0, 0, 0, 0, 4, -2], [0] * 6]))
    np.testing.assert_allclose(states, [[0.6, 0, 0, 0, 0.8, -1], [0] * 6], atol=1e-6)


def test_lorenz96_converges_at_fourth_order(double):
    def field(_, x):
        return [(x[(i + 1) % 9] - x[i - 2]) * x[i - 1] - x[i] + 8 for i in range(9)]

    start = rng().normal(0, 2, (1, 9))
    exact = solve_ivp(field, (0, 0.4), start[0], "DOP853", rtol=1e-12, atol=1e-12).y[:, -1]
    coarse, fine = (
        np.abs(evolve(Lorenz96(size=9, forcing=8, step=step), start) - exact).max()
        for step in (0.02, 0.01)
    )
    assert fine < 1e-4
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.2)


def test_ffesn_iterates_the_published_kind_of_matrix(double):
    one_step = evolve(FeedForwardESN(size=100, radius=1.3, depth=1), np.eye(100))
    matrix = np.arctanh(one_step).T
    links = matrix != 0
    assert np.abs(np.linalg.eigvals(matrix)).max() == pytest.approx(1.3)
    assert (links == links.T).all() and not links.diagonal().any()
    assert links.mean() == pytest.approx(0.5, abs=0.03)
    assert not np.allclose(matrix, matrix.T)
    deep = evolve(FeedForwardESN(size=100, radius=1.3, depth=3), np.eye(100))
    np.testing.assert_allclose(deep.T, np.tanh(matrix @ np.tanh(matrix @ one_step.T)), atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.integers(2, 7), st.integers(2, 7), st.integers(1, 3))
def test_convolution_matches_scipy(height, width, colours):
    images = rng(1).normal(size=(2, colours, height, width))
    kernel, bias = rng(2).normal(size=(3, 3, colours, 4)), rng(3).normal(size=4)
    padded = np.pad(images, ((0, 0), (0, 0), (1, 1), (1, 1)))
    filters = kernel.transpose(3, 2, 0, 1)
    full = np.array([[correlate(image, f, "valid")[0] for f in filters] for image in padded])
    rows, columns = height // 2, width // 2
    windows = full[..., : 2 * rows, : 2 * columns].reshape(2, 4, rows, 2, columns, 2)
    expected = np.maximum(windows.max(axis=(3, 5)) + bias[:, None, None], 0)
    found = jax.jit(convolve)(kernel.reshape(-1, 4), bias, images)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_finite_time_exponent_sees_the_transient_growth_of_a_stable_system():
    shear = np.array([[-1.0, 10.0], [0.0, -1.0]])
    flow = Flow(lambda x: shear @ x, time=0.5, step=0.02, size=2)
    largest = np.exp(-0.5) * (5 + np.sqrt(29)) / 2  # of exp(-T) [[1, 10 T], [0, 1]]
    found = finite_time_exponents(flow, flow.draw(rng()), jnp.ones((2, 2)))
    np.testing.assert_allclose(found, np.log(largest) / 0.5, rtol=1e-5)
    assert lyapunov_exponent(flow) == pytest.approx(-1, abs=0.02)


def test_finite_time_exponent_of_oscillators_moves_spins_along_their_spheres(double):
    layer = Oscillators(size=9, coupling=100, time=0.3)
    start, flow = layer.project(rng(1).normal(size=(1, 9))), jax.jit(layer.draw(rng()))
    above, below = (flow(layer.project(start + nudge * np.eye(9))) for nudge in (1e-6, -1e-6))
    expected = np.log(np.linalg.norm((above - below) / 2e-6, 2)) / 0.3
    assert finite_time_exponents(layer, flow, start) == pytest.approx([expected], rel=1e-6)


def test_long_run_exponents_match_known_values():
    def henon(x):
        return jnp.array([1 - 1.4 * x[0] ** 2 + x[1], 0.3 * x[0]])

    class Henon(Map):
        def project(self, states):  # keeps a random start in the attractor's basin
            return jnp.where(jnp.abs(states[:, 1:]) > 0.39, 0.01 * states, states)

    assert lyapunov_exponent(Henon(henon, size=2), repeats=20000) == pytest.approx(0.419, abs=0.01)
    ordered = FeedForwardESN(size=50, radius=0.5, depth=2)
    assert lyapunov_exponent(ordered) == pytest.approx(np.log(0.5), abs=0.005)
    chaotic = Lorenz96(size=40, forcing=8, time=0.5)
    assert lyapunov_exponent(chaotic, repeats=2000) == pytest.approx(1.69, abs=0.1)


def test_exponents_refuse_a_projection_that_would_change_the_system():
    class Squashed(Map):
        def project(self, states):
            return jnp.tanh(states)

    layer, message = Squashed(jnp.sin, size=2), "project must leave an allowed state as it is"
    with pytest.raises(rcsub.UsageError, match=message):
        lyapunov_exponent(layer)
    with pytest.raises(rcsub.UsageError, match=message):
        finite_time_exponents(layer, layer.draw(rng()), jnp.full((1, 2), 0.5))


def test_exponents_at_the_extremes():
    fading = Map(lambda x: 0.1 * x, depth=30, size=2)  # 1e-30, whose square no float32 holds
    assert lyapunov_exponent(fading, repeats=10) == pytest.approx(np.log(0.1))
    assert lyapunov_exponent(Map(jnp.zeros_like, size=2), repeats=10) == -np.inf
    with pytest.raises(rcsub.DivergenceError, match="overflowed"):
        lyapunov_exponent(Map(lambda x: 9 * x * x + 9, size=2), repeats=20)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Lorenz96(step=0.2), "Lorenz96: step must be at most 0.1 .* but it is 0.2"),
        (lambda: Lorenz96(forcing=40), "step must be at most 0.0125"),
        (lambda: Lorenz96(forcing=np.nan), "forcing must be a finite number"),
        (lambda: Lorenz96(size=3), "size must be at least 4"),
        (lambda: Oscillators(size=500), "Allow 3 for each oscillator"),
        (lambda: Oscillators(coupling=745, step=0.03), "step must be at most 0.0245 ns"),
        (lambda: Oscillators(time=300), "time must need at most 1,000 steps.* in ns"),
        (lambda: Oscillators(size=6, matrix=np.eye(3)), r"matrix must be finite and \(2, 2\)"),
        (lambda: FeedForwardESN(depth=1.5), "depth must be a whole number from 1 up"),
        (lambda: FeedForwardESN(radius=0), "radius must be above 0"),
        (lambda: FeedForwardESN(size=1).draw(rng()), "size must be large enough"),
        (lambda: Map(np.tanh).draw(rng()), "Use jax.numpy in place of numpy"),
        (lambda: Map(jnp.sum, size=4).draw(rng()), r"state's shape, \(4,\), not \(\)"),
        (lambda: Map(lambda x: np.eye(4) @ x).draw(rng()), r"shape \(500,\).* and `size`"),
        (lambda: Oscillators(time=3e-10), "time must be at least 0.0001 ns.* 300 ps is 0.3"),
        (lambda: Flow(jnp.sin, 1, -0.1), "step must be above 0"),
        (lambda: Schedule(smoothing=1), "smoothing must be at least 0 and below 1"),
        (lambda: Schedule(optimiser="lbfgs"), "optimiser must be 'adam' or 'sgd'"),
        (lambda: lyapunov_exponent(Lorenz96(), repeats=3), "repeats must be .* from 10 up"),
    ],
)
def test_nonsense_is_refused(make, message):
    with pytest.raises(rcsub.UsageError, match=message):
        make()
