from dataclasses import dataclass

import numpy as np
import pytest

import rcsub
from rcsub._tasks.attractors import lorenz
from toys import Toy

INPUT = np.random.default_rng(0).uniform(-1, 1, 3000)


@pytest.mark.parametrize("radius", [0.01, 0.5, 0.9, 1.1])
def test_a_linear_network_has_the_logarithm_of_its_radius(radius):
    esn = rcsub.substrate("esn", size=30, activation="identity", spectral_radius=radius)
    assert rcsub.lyapunov_exponent(esn.device(), INPUT) == pytest.approx(np.log(radius), abs=0.01)


def test_a_device_without_memory():
    device = rcsub.substrate("esn", spectral_radius=0).device()
    assert rcsub.lyapunov_exponent(device, INPUT[:50]) == -np.inf


@dataclass(frozen=True, kw_only=True, eq=False)
class Attractor(rcsub.Device):
    def initial_state(self, rng):
        return rng.normal(size=3)

    def run(self, state, inputs, rng):
        path = lorenz(state, self.duration, len(inputs) + 1)[1:]
        return path[-1], path


class Lorenz(rcsub.Substrate):
    name = "lorenz-system"
    n_readings = property(lambda self: 3)

    def build(self, n_inputs, rng):
        return Attractor(labels="xyz", duration=0.2)


def test_lorenz_in_physical_time():
    found = rcsub.diagnose(Lorenz(), only=["lyapunov", "echo"]).to_dict()
    assert found["lyapunov_per_second"] == pytest.approx(0.906, abs=0.03)
    assert found["echo_state"] is False


def test_noise_is_shared_and_the_washout_follows_from_the_slowest_mode():
    device = Toy(pole=0.95, noise=1).device()
    slowest = np.log(np.abs(device.poles).max())
    assert rcsub.lyapunov_exponent(device, INPUT[:600]) == pytest.approx(slowest, abs=0.005)
    assert rcsub.echo_state(device, INPUT[:600]).washout == pytest.approx(
        np.log(1e-3) / slowest, rel=0.3
    )


def test_spins_stay_on_their_sphere():
    """Off the sphere, the undamped length of m would give an exponent of 0."""
    device = rcsub.substrate("spin-torque:preset=nanomagnets,temperature=1").sized(9).device()
    assert rcsub.lyapunov_exponent(device, INPUT[:500]) < -0.01


def test_a_sweep_finds_the_edge_and_resumes(tmp_path):
    options = {"seeds": 2, "jobs": 1, "show_progress": False, "out": tmp_path}
    options["task"] = "memory:washout=100,train=500,test=300"
    first = rcsub.sweep("esn:size=150,bias=0", "spectral_radius=0.5:2.5:2", **options)
    medians, attractor = first.medians, first.dataset["attractor"].std("sample").max("seed")
    assert medians["lyapunov"][0] < 0 < medians["lyapunov"][1]
    assert medians["score"][0] > 5 > 1 > medians["score"][1]
    assert attractor[0] < 1e-12 and attractor[1] > 0.1
    finer = rcsub.sweep("esn:size=150,bias=0", "spectral_radius=0.5:2.5:3", **options)
    assert (finer.computed, finer.reused) == (2, 4)
    assert len(finer.plot().axes) == 3


def test_a_sweep_of_two_parameters_with_a_blow_up():
    vary = {"size": [3, 5.2], "pole": [0.5, 1e9]}
    task = "narma2:washout=20,train=100,test=50"
    found = rcsub.sweep(Toy(), vary, task=task, seeds=1, jobs=1, show_progress=False)
    assert found.dataset["size"].values.tolist() == [3, 5]
    assert [row["failed"] for row in found.to_dict()["rows"]] == [0, 1, 0, 1]
    assert len(found.plot().axes) == 5


@pytest.mark.parametrize(
    ("vary", "message"),
    [
        ("pole=1:2", "START:STOP:COUNT"),
        ("pol=0:1:2", "Did you mean"),
        ("gain=0:1:2", "greater than 0"),
    ],
)
def test_bad_sweeps(vary, message):
    with pytest.raises(rcsub.UsageError, match=message):
        rcsub.sweep(Toy(), vary)
