"""Each plugin's own noise has the size that its physics gives."""

import numpy as np
import pytest
from scipy.constants import e

import rcsub


def at_rest(spec, steps=4000, level=0.0):
    return rcsub.simulate(spec, np.full(steps, level))["states"].values[500:]


@pytest.mark.parametrize("bandwidth", [25e9, 1e8])
def test_a_photodiode_on_the_chip(bandwidth):
    spec = f"photonic-chip:side=3,tap=0.3,bandwidth={bandwidth}"
    current, noisy = at_rest(spec, level=1.0)[-1], at_rest(f"{spec},shot_noise=true", 30_000, 1.0)
    # 2 e I times the noise bandwidth of a first-order filter, which is π/2 of its cut-off.
    np.testing.assert_allclose(noisy.var(axis=0), 2 * e * current * np.pi / 2 * bandwidth, rtol=0.1)


@pytest.mark.parametrize(("response", "band"), [(1e-8, 1 / 4e-8), (0, 1 / 1e-7)])
@pytest.mark.parametrize(("kind", "swing"), [("ikeda,phase=0.7853981634", 1), ("sine,phase=0", 2)])
def test_the_photodiode_of_the_loop(response, band, kind, swing):
    gain, peak = 1e-3, 1e-3  # so little feedback that the noise passes once
    loop = (
        f"photonic:nodes=20,input_scale=0,gain={gain},response_time={response},photocurrent={peak}"
    )
    variance = 2 * e * (peak / 2) * band * (swing * gain / peak) ** 2
    assert at_rest(f"{loop},nonlinearity={kind}").var() == pytest.approx(variance, rel=0.03)


@pytest.mark.parametrize("current", [2e-3, 4.2e-3, 8e-3])
def test_the_vortex_follows_its_stationary_law(current):
    vortex = (
        f"vortex:nodes=20,feedback=0,slot=3e-7,modulation=5e-3,input_offset=0,current={current}"
    )
    power = (at_rest(f"{vortex},fluctuations=true") / 0.02) ** 2
    zeta, p = current / 4e-3, np.linspace(0, 0.5, 200_001)
    logs = ((zeta - 1) * p - (2 + zeta) * p**2 / 2) / 1e-4
    law = np.exp(logs - logs.max())
    mean = np.average(p, weights=law)
    assert power.mean() == pytest.approx(mean, rel=0.04)
    assert power.var() == pytest.approx(np.average((p - mean) ** 2, weights=law), rel=0.1)


def test_the_camera_counts_photons():
    exact, noisy = at_rest("liquid:pixels=3")[-1], at_rest("liquid:pixels=3,full_well=1e4")
    np.testing.assert_allclose(noisy.var(axis=0), exact / 1e4, rtol=0.1)


def test_a_resting_neuron():
    column = rcsub.substrate(
        "spiking", neurons=200, background=5e-9, background_spread=0, noise=2e-4
    )
    device, rng, voltages = column.device(), np.random.default_rng(0), []
    state = device.initial_state(rng)
    for _ in range(20):
        state = device.run(state, np.zeros((12, 1)), rng)[0]
        voltages.append(state[:200])
    assert (np.mean(voltages), np.std(voltages)) == pytest.approx((5, 0.2), rel=0.04)


def test_a_composition_has_that_of_its_parts():
    both = rcsub.substrate("parallel:parts=esn+spin-torque")
    assert both.own_noise() == {"parts.1.temperature": 300}
    assert set(both.device().each_full_scale()) == {1.0}


@pytest.mark.parametrize("name", rcsub.substrates())
def test_every_plugin_declares_a_full_scale_that_its_readings_keep_to(name):
    substrate = rcsub.substrate(name)
    if name != "itinerant":  # which also reads its classifier's outputs
        states = rcsub.simulate(substrate, np.random.default_rng(0).uniform(-1, 1, 300))[
            {"time": slice(100, None)}
        ]
        assert (abs(states["states"]) <= states["full_scale"]).mean() > 0.98
