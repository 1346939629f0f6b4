"""The laser against closed forms, and against a general integrator in SI units."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_laser import Laser

G, N0, PHOTON_LIFE, CARRIER_LIFE = 8.4e-13, 1.4e24, 1.927e-12, 2.04e-9
THRESHOLD, DENSITY = N0 + 1 / (G * PHOTON_LIFE), 1e20
BARE = {"saturation": 0, "feedback": 0, "depth": 0, "nodes": 100, "slot": 0.05}
SOLITARY = BARE | {"injection": 0, "detuning": 0}


def rng(seed=0):
    return np.random.default_rng(seed)


def powers(laser, inputs):
    """|E|² in 1/m³, slot after slot."""
    device = laser.device()
    readings = device.run(device.initial_state(rng()), np.zeros((inputs, 1)), rng())[1]
    return DENSITY * readings.ravel()


@pytest.mark.parametrize("pump", [1.05, 1.5])
def test_above_the_threshold_the_power_follows_the_pump(pump):
    expected = (pump - 1) * THRESHOLD * PHOTON_LIFE / CARRIER_LIFE
    assert powers(Laser(**SOLITARY, pump=pump), 30)[-1] == pytest.approx(expected, rel=1e-9)


def test_below_the_threshold_the_light_dies():
    assert powers(Laser(**SOLITARY, pump=0.99), 5)[-1] < 1e-30 * DENSITY


@pytest.mark.parametrize("pump", [1.05, 1.2])
def test_it_rings_at_the_relaxation_frequency(pump):
    steady = (pump - 1) * THRESHOLD * PHOTON_LIFE / CARRIER_LIFE
    decay = (1 / CARRIER_LIFE + G * steady) / 2
    frequency = np.sqrt(G * steady / PHOTON_LIFE - decay**2) / (2 * np.pi)
    ring = powers(Laser(**SOLITARY, pump=pump), 20) / steady - 1
    ring = ring[np.flatnonzero(abs(ring) > 1e-5)[-1] :][:100]
    # The samples of a damped sine obey a recurrence, whose root is exp(pole × slot).
    a, b = np.linalg.lstsq(np.c_[ring[1:-1], ring[:-2]], ring[2:])[0]
    pole = np.log(np.roots([1, -a, -b])[0]) / 50e-12
    assert abs(pole.imag) / (2 * np.pi) == pytest.approx(frequency, rel=1e-3)
    assert -pole.real == pytest.approx(decay, rel=1e-3)


@pytest.mark.parametrize(("pump", "detuning"), [(0.99, -2), (0.95, 1), (1.02, -8)])
def test_it_locks_to_steady_injection(pump, detuning):
    power = powers(Laser(**BARE, pump=pump, detuning=detuning), 40)[-1]
    carriers = (pump * THRESHOLD + CARRIER_LIFE * G * N0 * power) / (1 + CARRIER_LIFE * G * power)
    q = G * (carriers - THRESHOLD) / 2
    balance = power * (q**2 + (3 * q - 2e9 * np.pi * detuning) ** 2)
    assert balance == pytest.approx(31.8e9**2 * DENSITY, rel=1e-9)


@pytest.mark.parametrize(("pump", "injection"), [(0.99, 31.8), (0.0, 31.8), (1.05, 0)])
def test_the_full_scale_is_the_steady_state_with_all_light_in_phase(pump, injection):
    aligned = {"alpha": 0, "detuning": 0, "phase": 0, "feedback": 5, "nodes": 1, "extra": 0}
    laser = Laser(**BARE | aligned | {"slot": 0.01}, pump=pump, injection=injection)
    expected = DENSITY * laser.full_scale
    assert powers(laser, 10_000)[-1] == pytest.approx(expected, rel=1e-6)
    assert laser.replace(depth=1).full_scale == laser.full_scale


def test_a_dark_laser_has_no_full_scale():
    assert Laser(**SOLITARY, pump=0.9).full_scale is None


@pytest.mark.parametrize("pump", [0.9, 0.97])
def test_spontaneous_emission_balances_the_loss_below_the_threshold(pump):
    laser = Laser(**SOLITARY, pump=pump, alpha=0, **Laser().own_noise())
    power = powers(laser, 600)[1000:]
    expected = 1e-6 * THRESHOLD / CARRIER_LIFE / (G * (1 - pump) * THRESHOLD)
    assert power.mean() == pytest.approx(expected, rel=0.02)
    assert power.std() == pytest.approx(expected, rel=0.03)  # thermal light is exponential


def by_the_method_of_steps(laser, inputs):
    """The amplitude and phase of the field in SI units, with the past from earlier slots."""
    device = laser.device(inputs.shape[1])
    real, imaginary, carriers = device.initial_state(rng())[:3]
    y = [np.hypot(real, imaginary) * DENSITY**0.5, np.arctan2(imaginary, real), carriers * DENSITY]
    slots = laser.delay_inputs * laser.nodes + round(laser.extra)
    history, ends = [lambda t, y=y: y] * slots, []
    drives = laser.depth * (inputs + laser.input_offset) @ device.weights[:, :, 0]
    for slot, z in enumerate(drives.ravel()):
        share, shift = (np.sqrt(max(1 + z, 0)), 0) if laser.by_power else (1, z)

        def slope(t, y, past=history[slot], share=share, shift=shift):
            (size, angle, carriers), (old_size, old_angle, _) = y, past(t)
            gain = G * (carriers - N0) / (1 + 2e-23 * size**2)
            net = (gain - 1 / PHOTON_LIFE) / 2
            pulls = np.array([1e9 * laser.feedback * old_size, 31.8e9 * DENSITY**0.5 * share])
            lags = np.array([old_angle - laser.phase, shift]) - angle
            return [
                net * size + pulls @ np.cos(lags),
                3 * net - 2e9 * np.pi * laser.detuning + pulls @ np.sin(lags) / size,
                (laser.pump * THRESHOLD - carriers) / CARRIER_LIFE - gain * size**2,
            ]

        span = (0, 1e-9 * laser.slot)
        found = solve_ivp(slope, span, y, "DOP853", dense_output=True, rtol=1e-10, atol=1e-10)
        history.append(found.sol)
        y = found.y[:, -1]
        ends.append(y[0] ** 2 / DENSITY)
    return np.reshape(ends, (len(inputs), -1))


@pytest.mark.parametrize("changes", [{}, {"by_power": True}, {"delay_inputs": 2}])
def test_it_converges_at_second_order_to_an_independent_solution(changes):
    laser = Laser(nodes=5, slot=0.05, extra=2, depth=0.7, **changes)
    inputs = rng().uniform(-1, 1, (6, 2))
    expected, errors = by_the_method_of_steps(laser, inputs), []
    for steps in (160, 320, 640):
        device = laser.replace(step=laser.slot / steps).device(2)
        readings = device.run(device.initial_state(rng()), inputs, rng())[1]
        errors.append(abs(readings - expected).max() / expected.std())
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 2, atol=0.05)
    assert errors[-1] < 1e-4


def test_the_step_follows_a_fast_beat():
    laser = Laser(**BARE, pump=0.9, detuning=-100)
    coarse, fine = (powers(each, 1)[:4] for each in (laser, laser.replace(step=1e-5)))
    np.testing.assert_allclose(coarse, fine, rtol=0.05)


def test_the_brunner_preset_fills_its_delay_with_one_input():
    laser = Laser(preset="brunner2013")
    assert (laser.delay, 1e9 * laser.device().duration) == pytest.approx((77.6, 77.6))
    assert all(getattr(laser, key) in span for key, span in laser.search_space().items())
    assert laser.search_space().keys() <= Laser.presets["brunner2013"].keys()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"slot": 50e-12}, "slot must be greater than or equal to 0.001"),
        ({"step": 1e-12}, "steps in one slot must be at most .* in ns"),
        ({"detuning": -2e9}, "steps in one slot must be at most"),
        ({"feedback": 15e9}, "feedback must be less than or equal to 250"),
    ],
)
def test_si_units_are_refused(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Laser(**parameters).device()


@parametrize_with_checks("laser:preset=brunner2013,nodes=10")
def test_its_variants_conform(check):
    check()


def test_the_default_computes_narma2():
    options = {"split": (200, 900, 300), "seeds": 3, "jobs": 1, "show_progress": False}
    row = rcsub.compare("laser", "narma2", snr="ideal", **options).rows[0]
    assert row.median < 0.01
