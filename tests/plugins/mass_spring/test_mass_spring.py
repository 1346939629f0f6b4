"""The spring network against closed forms, conservation laws and another integrator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import simpson, solve_ivp
from scipy.spatial import ConvexHull, Delaunay
from scipy.special import ellipj

import rcsub
from rcsub_mass_spring import MassSpring

LOSSLESS = {"d1": 0, "d3": 0, "drag": 0}


def rng(seed=0):
    return np.random.default_rng(seed)


def one_spring(k1, k3=0.0, d1=0.0, d3=0.0, **changes):
    """A mass 5 m to the right of an anchor, pushed by 1 N a unit of input, read every 10 ms."""
    return replace(
        MassSpring(drag=0, hold=0.01, step=0.001).device(),
        ends=np.array([[1, 0]], np.uint32),
        rest=np.array([[5.0], [0.0]]),
        laws=np.array([[k1], [k3], [d1], [d3]], float),
        weights=np.ones((1, 1)),
        **changes,
    )


def release(device, extension, force=0.0, holds=300):
    """The times and extensions of `one_spring`, let go from rest."""
    start, inputs = np.array([extension, 0, 0, 0]), np.full((holds, 1), force)
    return 0.01 * np.arange(1, holds + 1), device.run(start, inputs, rng())[1][:, 0]


def geometry(device, state):
    """Velocities of all masses, then each spring's direction, extension and rate of extension."""
    motion = np.vstack([state.reshape(-1, 4), np.zeros((2, 4))])
    position, velocity = device.points + motion[:, :2], motion[:, 2:]
    a, b = device.ends.T
    length = np.linalg.norm(position[b] - position[a], axis=1)
    direction = (position[b] - position[a]) / length[:, None]
    extension = length - np.linalg.norm(device.points[b] - device.points[a], axis=1)
    return velocity, direction, extension, np.sum((velocity[b] - velocity[a]) * direction, axis=1)


def energy(device, state):
    velocity, _, x, _ = geometry(device, state)
    k1, k3, _, _ = device.laws
    return device.mass * np.sum(velocity**2) / 2 + np.sum(k1 * x**2 / 2 + k3 * x**4 / 4)


def test_a_linear_spring_rings_down_as_a_damped_oscillator():
    t, x = release(one_spring(k1=80, d1=1.0, mass=2.0, drag=0.6), 0.3)
    decay = (1.0 + 0.6) / (2 * 2.0)
    omega = np.sqrt(80 / 2.0 - decay**2)
    expected = 0.3 * np.exp(-decay * t) * (np.cos(omega * t) + decay / omega * np.sin(omega * t))
    np.testing.assert_allclose(x, expected, rtol=0, atol=1e-10)


def test_a_cubic_spring_follows_the_elliptic_cosine():
    t, x = release(one_spring(k1=40, k3=150), 0.5)
    omega = np.sqrt(40 + 150 * 0.5**2)
    cn = ellipj(omega * t, 150 * 0.5**2 / (2 * omega**2))[1]
    np.testing.assert_allclose(x, 0.5 * cn, rtol=0, atol=1e-8)


def test_a_static_load_is_borne_by_the_spring_law():
    x = release(one_spring(k1=10, k3=150, d1=8, offset=1.0), 0.0, force=4, holds=1000)[1][-1]
    assert 10 * x + 150 * x**3 == pytest.approx(5, rel=1e-12)


def test_energy_is_conserved_without_damping():
    device = MassSpring(**LOSSLESS, step=0.001).device()
    start = 3 * device.initial_state(rng())
    end = device.run(start, np.zeros((50, 1)), rng())[0]
    assert energy(device, end) == pytest.approx(energy(device, start), rel=1e-8)


def test_energy_changes_by_input_power_less_dissipation():
    device = MassSpring(hold=0.001, mass=2, drag=3).device()
    states = [device.initial_state(rng())]
    for _ in range(500):
        states.append(device.run(states[-1], np.ones((1, 1)), rng())[0])

    def power(state):
        velocity, _, _, v = geometry(device, state)
        lost = np.sum(device.laws[2] * v**2 + device.laws[3] * v**4) + 3 * np.sum(velocity**2)
        return device.weights[0] @ velocity[:-2, 0] - lost

    gained = energy(device, states[-1]) - energy(device, states[0])
    assert gained == pytest.approx(simpson([power(s) for s in states], dx=0.001), rel=1e-7)


def test_a_body_cut_from_its_anchors_keeps_its_momenta():
    device = MassSpring(drag=0, step=0.001).device()
    inner = device.ends.max(axis=1) < 28
    device = replace(
        device,
        ends=device.ends[inner],
        rest=device.rest.compress(inner, axis=1),
        laws=device.laws.compress(inner, axis=1),
    )

    def momenta(state):
        x, y, u, v = (state.reshape(-1, 4) + np.pad(device.points[:-2], [(0, 0), (0, 2)])).T
        return u.sum(), v.sum(), np.sum(x * v - y * u)

    start = device.initial_state(rng())
    end = device.run(start, np.zeros((10, 1)), rng())[0]
    np.testing.assert_allclose(momenta(end), momenta(start), rtol=1e-9)


@pytest.mark.parametrize("mode", [0, 20, -1])
def test_small_motions_follow_the_normal_modes(mode):
    device = MassSpring(**LOSSLESS, hold=0.2, step=0.001).device()
    _, direction, _, _ = geometry(device, np.zeros(112))
    rigidity = np.zeros((78, 30, 2))
    rigidity[range(78), device.ends[:, 0]] = -direction
    rigidity[range(78), device.ends[:, 1]] = direction
    rigidity = rigidity[:, :-2].reshape(78, -1)
    squares, shapes = np.linalg.eigh(rigidity.T * device.laws[0] @ rigidity)
    shape = 1e-7 * shapes[:, mode]
    start = np.pad(shape.reshape(-1, 2), [(0, 0), (0, 2)]).ravel()
    expected = np.outer(np.cos(np.sqrt(squares[mode]) * 0.2 * np.arange(1, 11)), rigidity @ shape)
    readings = device.run(start, np.zeros((10, 1)), rng())[1]
    np.testing.assert_allclose(readings, expected, rtol=0, atol=1e-13)


def test_every_term_agrees_with_an_adaptive_solver():
    device = MassSpring(masses=9, mass=0.7, input_offset=0.3, drag=3, hold=0.2, step=5e-4).device(
        n_inputs=2
    )
    state, inputs = device.initial_state(rng()), rng(1).uniform(-1, 1, (5, 2))
    readings = device.run(state, inputs, rng())[1]

    def slope(_, state, load):
        velocity, direction, x, v = geometry(device, state)
        tension = np.sum(device.laws * [x, x**3, v, v**3], axis=0)[:, None] * direction
        force = -3 * velocity
        np.add.at(force, device.ends[:, 0], tension)
        np.add.at(force, device.ends[:, 1], -tension)
        force[:-2, 0] += load
        return np.hstack([velocity, force / 0.7])[:-2].ravel()

    for row, load in zip(readings, (inputs + 0.3) @ device.weights, strict=True):
        path = solve_ivp(slope, (0, 0.2), state, "DOP853", args=(load,), rtol=1e-11, atol=1e-13)
        state = path.y[:, -1]
        np.testing.assert_allclose(row, geometry(device, state)[2], rtol=0, atol=1e-9)


def test_halving_the_step_shows_fourth_order():
    drive = rcsub.Drive(rng().uniform(-1, 1, 10))
    coarse, middle, fine = (
        MassSpring(step=step).simulate(drive).states.values for step in (0.01, 0.005, 0.0025)
    )
    order = np.log2(np.linalg.norm(coarse - middle) / np.linalg.norm(middle - fine))
    assert order == pytest.approx(4, abs=0.15)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(5, 120), st.integers(0, 10**6))
def test_the_mesh_is_delaunay_with_a_known_number_of_springs(masses, seed):
    substrate = MassSpring(masses=masses)
    device = substrate.device(seed=seed)
    points, edges = device.points, {tuple(edge) for edge in device.ends.tolist()}
    assert len(edges) == substrate.n_readings == 3 * masses - 3 - len(ConvexHull(points).vertices)
    for a, b, c in np.sort(Delaunay(points).simplices).tolist():
        assert {(a, b), (b, c), (a, c)} <= edges
    assert {points[:, 0].argmin(), points[:, 0].argmax()} == {masses - 2, masses - 1}
    assert (masses - 2, masses - 1) not in edges


def test_the_published_network_has_its_size_and_ranges():
    device = MassSpring(preset="hauser2011").device()
    assert len(device.labels) == 78
    assert np.count_nonzero(device.weights) == 6
    for law, (low, high) in zip(device.laws, [(1, 100), (100, 200)] * 2, strict=True):
        assert low <= law.min() < 1.2 * low
        assert 0.8 * high < law.max() <= high


@pytest.mark.parametrize(("law", "median"), [("uniform", 101), ("log-uniform", 20)])
def test_cubic_terms_follow_their_law(law, median):
    laws = MassSpring(masses=2000, k1=100, k3=200, k3_ratio=100, cubic_law=law).device().laws
    assert np.median(laws[1]) == pytest.approx(median, rel=0.08)
    assert np.median(laws[0]) == pytest.approx(np.sqrt(10 * 100), rel=0.08)


def test_each_channel_pushes_its_own_masses():
    weights = MassSpring().device(n_inputs=3).weights
    assert np.count_nonzero(weights, axis=1).tolist() == [15, 15, 15]
    assert len({tuple(np.flatnonzero(row)) for row in weights}) == 3


@pytest.mark.parametrize("seed", range(3))
def test_the_default_forgets_its_start(seed):
    device, inputs = MassSpring().device(seed=seed), rng(seed).uniform(-1, 1, (500, 1))
    a, b = (device.run(device.initial_state(rng(start)), inputs, rng())[1] for start in (1, 2))
    assert np.abs(a - b)[0].max() > 1e-3
    assert np.abs(a - b)[-1].max() < 1e-9


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(5, 40), st.integers(0, 20))
def test_pieces_equal_the_whole_bit_for_bit(masses, cut):
    device = MassSpring(masses=masses).device(n_inputs=2)
    start, inputs = device.initial_state(rng()), rng().uniform(-1, 1, (20, 2))
    state, first = device.run(start, inputs[:cut], rng())
    second = device.run(state, inputs[cut:], rng())[1]
    np.testing.assert_array_equal(np.vstack([first, second]), device.run(start, inputs, rng())[1])


@pytest.mark.parametrize("preset", [None, *MassSpring.presets])
def test_the_automatic_step_is_accurate_across_the_search_ranges(preset):
    substrate, drive = MassSpring(preset=preset), rcsub.Drive(rng().uniform(-1, 1, 10))
    space = substrate.search_space()
    assert all(span.low <= getattr(substrate, key) <= span.high for key, span in space.items())
    for seed in range(12):
        pick = rng(seed).choice
        corner = substrate.replace(**{key: pick([s.low, s.high]) for key, s in space.items()})
        finer = corner.replace(step=corner.device().step / 4)
        states, exact = (each.simulate(drive).states.values for each in (corner, finer))
        assert np.std(states - exact) < 0.01 * np.std(exact)


def test_an_input_that_the_step_cannot_resolve_diverges():
    with pytest.raises(rcsub.DivergenceError, match="must stay finite"):
        MassSpring().simulate(rcsub.Drive(np.full(20, 1e5)))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"step": 0.1}, r"step must be below 0\.03\d+ s .* but it is 0\.1\. Shorten"),
        ({"preset": "hauser2011", "hold": 0.05, "step": 0.01}, "step must be below .* step=none"),
        ({"k3": 0, "k3_ratio": 5}, "k3_ratio must be left out with k3=0"),
        ({"mass": 1e-12}, "steps in one hold must be at most .* check the units"),
        ({"masses": 4}, "masses must be greater than or equal to 5"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        MassSpring(**parameters)


def test_an_input_of_the_wrong_width_is_refused():
    device = MassSpring().device()
    with pytest.raises(rcsub.UsageError, match=r"must be \(112,\) and \(time, 1\)"):
        device.run(device.initial_state(rng()), np.zeros((1, 2)), rng())
