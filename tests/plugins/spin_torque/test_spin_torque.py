"""The macrospin array against closed forms, a published trajectory and another integrator."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq

import rcsub
from rcsub_spin_torque import SpinTorque

GAMMA = 1.764e-2  # rad / (Oe ns)
ANISOTROPY = 416.12544  # Oe
SPIN_FIELD = 53.94725  # Oe / mA
ASYMMETRY = 0.288
ALPHA = 0.005  # as in dejong2023
STIFFNESS = 200 + ANISOTROPY  # the field that holds its spins along z


def rng(seed=0):
    return np.random.default_rng(seed)


def tilted(polar, azimuth=0.0):
    polar, azimuth = np.radians([polar, azimuth])
    return np.array(
        [np.sin(polar) * np.cos(azimuth), np.sin(polar) * np.sin(azimuth), np.cos(polar)]
    )


def single_spin(start, holds, **parameters):
    """One published device without input, read every 10 ps unless `hold` says otherwise."""
    device = SpinTorque(preset="dejong2023", devices=1, **parameters).device()
    return device.run(start, np.zeros((holds, 1)), rng())[1]


def frequency(path):
    """GHz, from the azimuth of a path sampled every 10 ps."""
    azimuth = np.unwrap(np.arctan2(path[:, 1], path[:, 0]))
    return np.polyfit(0.01 * np.arange(len(path)), azimuth, 1)[0] / (2 * np.pi)


def distance_between_starts(substrate, seed):
    device, inputs = substrate.device(seed=seed), rng(seed).uniform(-1, 1, (500, 1))
    a, b = (device.run(device.initial_state(rng(start)), inputs, rng())[0] for start in (1, 2))
    return np.abs(a - b).max()


def test_published_trajectory():
    expected = [
        [0.112221669, -0.469492130, 0.875775812],
        [-0.376124131, 0.858250361, 0.349190132],
        [-0.784196630, -0.620033652, 0.024298455],
    ]
    path = single_spin(tilted(1, 1), 4999)
    np.testing.assert_allclose(path[[99, 999, 4998]], expected, rtol=0, atol=1e-9)


def test_small_tilts_ring_at_the_ferromagnetic_resonance():
    path = single_spin(tilted(0.01), 2000, current=0, step=0.002)
    turning = GAMMA * STIFFNESS / (1 + ALPHA**2)
    assert frequency(path) == pytest.approx(turning / (2 * np.pi), rel=1e-6)
    decay = -np.polyfit(0.01 * np.arange(2000), np.log(np.hypot(*path[:, :2].T)), 1)[0]
    assert decay == pytest.approx(ALPHA * turning, rel=1e-6)


@pytest.mark.parametrize("current", [0.2, 0.35, 0.45])
def test_tilts_grow_only_above_the_threshold_current(current):
    # The torque tilts the rest point by about H_s / H. Start near it, and watch the speed.
    start = np.array([0.01, -SPIN_FIELD * current / STIFFNESS, 1])
    path = single_spin(start / np.linalg.norm(start), 5000, current=current)
    speed = np.linalg.norm(np.diff(path, axis=0), axis=1)
    growth = np.polyfit(0.01 * np.arange(len(speed)), np.log(speed), 1)[0]
    threshold = 2 * ALPHA * STIFFNESS / (ASYMMETRY * SPIN_FIELD)
    assert growth == pytest.approx(ALPHA * GAMMA * STIFFNESS * (current / threshold - 1), rel=0.03)


def test_steady_precession_balances_torque_against_damping():
    def surplus(angle, current=0.6):
        gain = ((1 - (ASYMMETRY * np.sin(angle)) ** 2) ** -0.5 - 1) / ASYMMETRY
        loss = ALPHA * (200 + ANISOTROPY * np.cos(angle)) * np.sin(angle) ** 2
        return SPIN_FIELD * current * np.cos(angle) * gain - loss

    cone = brentq(surplus, 0.1, np.pi / 2)
    path = single_spin(tilted(60), 40_000, current=0.6)[-5000:]
    expected = GAMMA * (200 + ANISOTROPY * np.cos(cone)) / (2 * np.pi)
    assert frequency(path) == pytest.approx(expected, rel=0.02)


def test_energy_and_length_are_conserved_without_damping_or_current():
    path = single_spin(tilted(50), 5000, current=0, damping=0, step=0.001)
    energy = -200 * path[:, 2] - ANISOTROPY * path[:, 2] ** 2 / 2
    np.testing.assert_allclose(energy, energy[0], rtol=1e-8)
    np.testing.assert_allclose(np.linalg.norm(path, axis=1), 1, rtol=1e-8)


def test_every_term_agrees_with_an_adaptive_solver():
    substrate = SpinTorque(
        devices=3, coupling=40, bias_spread=50, input_field=20, input_phase=1, hold=1.1, step=5e-4
    )
    device = substrate.device(n_inputs=2)
    state, inputs = device.initial_state(rng()), rng(1).uniform(-1, 1, (3, 2))
    readings = device.run(state, inputs, rng())[1]
    spin_field = 1.05457266e-27 * 0.537 * 1.8e-3 / (2 * 1.60217733e-19 * 1448.3 * np.pi * 72e-19)

    def slope(t, flat, signal):
        m = flat.reshape(3, 3)
        b = device.static.T + spin_field * np.cross([1, 0, 0], m) / (1 + ASYMMETRY * m[:, :1])
        b[:, 0] += 20 * signal + device.microwave * np.cos(2 * np.pi * 1.8 * t + signal)
        b[:, 0] += m[:, 0] @ device.coupling
        b[:, 2] += (18616 - 4 * np.pi * 1448.3) * m[:, 2]
        torque = np.cross(m, b)
        return -GAMMA / (1 + 0.01**2) * (torque + 0.01 * np.cross(m, torque)).ravel()

    assert device.duration == pytest.approx(2 / 1.8e9)
    for t, signal in enumerate(inputs @ device.weights):
        span = np.array([t, t + 1]) * 2 / 1.8
        state = solve_ivp(slope, span, state, "DOP853", args=(signal,), rtol=1e-11, atol=1e-12)
        state = state.y[:, -1]
        np.testing.assert_allclose(readings[t], state, atol=1e-8)


@pytest.mark.parametrize("renormalise", [True, False])
def test_halving_the_step_shows_fourth_order(renormalise):
    def end(steps):
        substrate = SpinTorque(
            devices=4, coupling=30, frequency=2, hold=1, step=1 / steps, renormalise=renormalise
        )
        device = substrate.device()
        return device.run(device.initial_state(rng()), np.ones((2, 1)), rng())[0]

    coarse, middle, fine = end(100), end(200), end(400)
    order = np.log2(np.linalg.norm(coarse - middle) / np.linalg.norm(middle - fine))
    assert order == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(("radius", "damping"), [(60, 0.05), (4, 0.05), (4, 1.0)])
def test_thermal_noise_gives_the_boltzmann_distribution(radius, damping):
    """The wide layer stays near the pole. The narrow one crosses its barrier and visits both."""
    spins = SpinTorque(
        preset="nanomagnets",
        **{"field": 200, "field_spread": 0, "bias_spread": 0, "coupling": 0, "devices": 64},
        **{"temperature": 300, "radius": radius, "damping": damping, "hold": 0.05 / damping},
    )
    device = spins.device()
    start = np.tile(tilted(0), 64)
    tilt = 1 - device.run(start, np.zeros((1200, 1)), rng())[1][100:, 2::3]
    beta = 1448.3 * np.pi * radius**2 * 2e-21 / (1.380649e-16 * 300)  # M V / k T, in 1 / Oe

    def weight(tilt, power):
        return tilt**power * np.exp(-beta * (STIFFNESS * tilt - ANISOTROPY * tilt**2 / 2))

    total, mean, square = (quad(weight, 0, 2, (k,), points=[0.01, 0.1])[0] for k in range(3))
    assert tilt.mean() == pytest.approx(mean / total, rel=0.03)
    assert (tilt**2).mean() == pytest.approx(square / total, rel=0.06)


@pytest.mark.parametrize("preset", [None, "nanomagnets"])
def test_locked_or_damped_spins_forget_their_start(preset):
    substrate = SpinTorque(preset=preset)
    assert max(distance_between_starts(substrate, seed) for seed in range(3)) < 1e-12


def test_without_the_microwave_every_device_oscillates_and_remembers_its_start():
    free = SpinTorque(microwave=0)
    assert distance_between_starts(free, 0) > 1
    device = free.device()
    path = device.run(device.initial_state(rng()), np.zeros((500, 1)), rng())[1][200:]
    assert path[:, 0::3].std(axis=0).min() > 0.5
    np.testing.assert_allclose(path[:, 2::3].mean(axis=0), 0.46, atol=0.03)


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(1, 20), st.integers(0, 40), st.sampled_from([0, 300]), st.sampled_from([0, 20]))
def test_pieces_equal_the_whole_bit_for_bit(devices, cut, temperature, coupling):
    device = SpinTorque(devices=devices, temperature=temperature, coupling=coupling).device(2)
    start, inputs, noise = device.initial_state(rng()), rng().uniform(-1, 1, (40, 2)), rng(5)
    state, first = device.run(start, inputs[:cut], noise)
    state, second = device.run(state, inputs[cut:], noise)
    whole = device.run(start, inputs, rng(5))[1]
    np.testing.assert_array_equal(np.vstack([first, second]), whole)
    np.testing.assert_array_equal(state, whole[-1])
    np.testing.assert_allclose(np.linalg.norm(state.reshape(-1, 3), axis=1), 1, rtol=1e-15)


def test_a_perturbation_has_its_size_and_stays_on_the_spheres():
    device = SpinTorque().device()
    state = device.initial_state(rng())
    moved = device.perturb(state, 1e-6, rng(1))
    assert np.linalg.norm(moved - state) == pytest.approx(1e-6, rel=1e-6)
    np.testing.assert_allclose(np.linalg.norm(moved.reshape(-1, 3), axis=1), 1, rtol=1e-15)


def test_components_select_readings():
    drive = rcsub.Drive(rng().uniform(-1, 1, 5))
    every, some = (SpinTorque(devices=2, components=c).simulate(drive) for c in ("xyz", "xy"))
    assert list(some.node.values) == ["mx0", "my0", "mx1", "my1"]
    np.testing.assert_array_equal(some.states, every.states.sel(node=some.node))


def test_coupling_has_its_spectral_radius_and_no_diagonal():
    coupling = SpinTorque(coupling=17.8).device().coupling
    assert np.abs(np.linalg.eigvals(coupling)).max() == pytest.approx(17.8)
    assert not coupling.diagonal().any()


@pytest.mark.parametrize("preset", [None, *SpinTorque.presets])
def test_search_ranges_hold_the_preset_and_can_be_integrated(preset):
    substrate, drive = SpinTorque(preset=preset), rcsub.Drive(rng().uniform(-1, 1, 20))
    space = substrate.search_space()
    assert all(span.low <= getattr(substrate, key) <= span.high for key, span in space.items())
    for end in ("low", "high"):
        corner = substrate.replace(**{key: getattr(span, end) for key, span in space.items()})
        assert np.abs(corner.simulate(drive).states).max() < 1.001


def test_renormalising_does_not_hide_an_input_that_the_step_cannot_resolve():
    with pytest.raises(rcsub.DivergenceError, match="must stay finite"):
        SpinTorque(preset="nanomagnets").simulate(rcsub.Drive(np.full(3, 1e3)))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"step": 0.1}, r"step must be below 0\.03\d+ ns .* but it is 0\.1\. Shorten"),
        ({"preset": "dejong2023", "field": 1e4}, "step must be below .* step=none"),
        ({"step": 1e-11}, "steps in one hold must be at most .*times are in ns"),
        ({"hold": 0.1}, r"hold must reach one microwave period, 0\.556 ns"),
        ({"microwave": 0, "input_phase": 1}, "input_phase must be left out with microwave=0"),
        ({"magnetisation": 1.4e6}, r"at most 10000 emu/cm\^3, .* Divide a value in A/m by 1000"),
        ({"temperature": 300, "damping": 0}, "temperature must be 0 without damping"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        SpinTorque(**parameters)


def test_a_state_of_the_wrong_size_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"must be \(144,\) and \(time, 1\)"):
        SpinTorque().device().run(tilted(1), np.zeros((1, 1)), rng())
