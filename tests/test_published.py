"""The defaults compute as well as the manual says, on the scored seeds."""

import numpy as np
import pytest

import rcsub

LIMITS = {
    "esn": (0.07, 0.028),
    "mass-spring": (0.11, 0.08),
    "photonic": (0.075, 0.04),
    "spin-torque": (0.06, 0.04),
    "quantum": (0.125, 0.07),
}


def narma10(substrate, seeds=10, **settings):
    runs = (rcsub.simulate(substrate, task="narma10", seed=seed) for seed in range(seeds))
    return np.median([rcsub.evaluate(states, "narma10", **settings) for states in runs])


@pytest.mark.parametrize("name", LIMITS)
@pytest.mark.parametrize("features", [100, 200])
def test_defaults_on_narma10(name, features):
    score = narma10(rcsub.substrate(name).sized(features), features=features)
    assert score <= LIMITS[name][features == 200]


def test_published_delay_loops():
    assert 0.12 < narma10("photonic:preset=paquot2012") < 0.20
    assert narma10("photonic:preset=appeltant2011", seeds=3) ** 0.5 < 0.2


def test_a_linear_orthogonal_network_remembers_one_input_for_each_unit():
    esn = "esn:size=50,activation=identity,topology=orthogonal,spectral_radius=0.9"
    assert rcsub.evaluate(rcsub.simulate(esn, task="memory"), "memory") == pytest.approx(49, abs=1)


@pytest.mark.parametrize("name", LIMITS)
def test_defaults_have_echo_states(name):
    found = rcsub.diagnose(name, only=["echo", "lyapunov"]).to_dict()
    assert found["echo_state"] and found["washout"] < 500 and found["lyapunov"] < 0


@pytest.mark.parametrize("name", ["esn:spectral_radius=2.5,bias=0", "spin-torque:microwave=0"])
def test_chaos_and_free_phases_have_none(name):
    assert rcsub.diagnose(name, only="echo").to_dict()["echo_state"] is False


def test_the_processing_capacity_of_a_network_is_its_size():
    found = rcsub.diagnose("esn:size=50,spectral_radius=0.9", only="ipc").to_dict()
    assert found["ipc"]["total"] == pytest.approx(50, abs=1)
