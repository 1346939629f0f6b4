from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lfilter

import rcsub
from rcsub import param


class Duffing(rcsub.Equations):
    name = "duffing"
    hold: float = param(2.0, "The time for each input.", gt=0)
    damping: float = param(0.1, "Friction.", gt=0)
    stiffness: float = param(1.0, "Linear.", gt=0)
    cubic: float = param(0.5, "Cubic.", gt=0)

    def start(self, p, rng):
        return rng.normal(0, 0.1), 0.0

    @staticmethod
    def rhs(x, u, p):
        return x[1], 0.3 * u - p.damping * x[1] - p.stiffness * x[0] - p.cubic * x[0] ** 3

    @staticmethod
    def read(x):
        return x[0]


@dataclass(frozen=True, kw_only=True, eq=False)
class Filtering(rcsub.Device):
    gain: float
    pole: float

    def initial_state(self, rng):
        return rng.normal(size=1)

    def run(self, state, inputs, rng):
        x, state = lfilter([self.gain], [1, -self.pole], inputs[:, 0], zi=state)
        return state, np.c_[x, x**2]


class Filter(rcsub.Substrate):
    name = "filter"
    n_readings = property(lambda self: 2)
    gain: float = param(1.0, "Acts only in its product with coupling.", gt=0)
    coupling: float = param(1.0, "Likewise.", gt=0)
    pole: float = param(0.5, "The memory.", gt=-1, lt=1)
    tilt: float = param(0.1, "Acts by its square.")
    colour: float = param(1.0, "Does nothing.")

    def build(self, n_inputs, rng):
        gain = self.gain * self.coupling * (1 + self.tilt**2)
        return Filtering(labels=["x", "y"], gain=gain, pole=self.pole)


def recorded(model, seed=0, noise=0.1, rows=1500, spoil=lambda x, u: x):
    rng = np.random.default_rng(seed)
    u = rng.uniform(-1, 1, rows)
    x = spoil(rcsub.simulate(model, u, seed=0)["states"].values, u)
    slow = lfilter([0.6], [1, -0.8], rng.normal(size=(rows, 1)), axis=0)
    return rcsub.recording(x + noise * x.std(axis=0) * slow, u, input_range=(-1, 1))


@pytest.mark.parametrize("factors", [(1.5, 1.5, 1.5), (0.5, 0.5, 0.5), (0.5, 1.5, 0.5)], ids=str)
def test_a_noisy_duffing_resonator_from_a_start_that_is_half_off(factors):
    true = {"damping": 0.1, "stiffness": 1.0, "cubic": 0.5}
    start = Duffing(nodes=4, **{key: f * true[key] for key, f in zip(true, factors, strict=True)})
    found = rcsub.calibrate(start, recorded(Duffing(nodes=4), rows=3000), list(true))
    assert found.values == pytest.approx(true, rel=0.02)
    assert (
        found.error == pytest.approx(0.01, rel=0.3)
        and found.substrate.cubic == found.values["cubic"]
    )
    assert not found.notes


def test_intervals_hold_the_truth_under_noise_that_is_shared_and_slow(monkeypatch):
    monkeypatch.setattr("rcsub._calibration.calibrate._POINTS_AN_UNKNOWN", 1)
    fits = [
        rcsub.calibrate(Filter(), recorded(Filter(), seed, 0.3, 900), "gain,pole")
        for seed in range(60)
    ]
    for key, true in (("gain", 1), ("pole", 0.5)):
        low, high = np.array([fit.intervals[key] for fit in fits]).T
        assert np.mean((low < true) & (true < high)) >= 0.87
        assert np.mean(high - low) < 6 * np.std([fit.values[key] for fit in fits])
    assert sum(bool(fit.notes) for fit in fits) <= 1


@pytest.mark.parametrize("noise", [0, 0.1])
def test_what_the_data_cannot_tell(noise):
    found = rcsub.calibrate(
        Filter(gain=1.4), recorded(Filter(), noise=noise), "gain,coupling,pole,colour"
    )
    assert "cannot tell gain and coupling apart" in str(found) and "colour has no effect" in str(
        found
    )
    assert [key for key, ends in found.intervals.items() if ends] == ["pole"]
    assert found.values["pole"] == pytest.approx(0.5, rel=0.02)


def test_two_optima_that_fit_alike():
    found = rcsub.calibrate(Filter(), recorded(Filter(tilt=0.8)), "tilt=-2:2")
    assert "fits as well" in str(found) and found.intervals["tilt"] is None


def test_a_wrong_model_is_called_so_or_refused():
    bent = recorded(Filter(), spoil=lambda x, u: x + 0.3 * np.roll(u, 3)[:, None])
    assert "follows from the input" in str(rcsub.calibrate(Filter(), bent, "gain,pole"))
    unrelated = recorded(Filter(), spoil=lambda x, u: x[::-1])
    with pytest.raises(rcsub.UsageError, match="to mean anything"):
        rcsub.calibrate(Filter(), unrelated, "gain,pole")


def test_a_dead_reading_is_named():
    noise = np.random.default_rng(1).normal(size=1500)
    dead = recorded(Filter(), spoil=lambda x, u: np.c_[x[:, 0], noise])
    assert "does not explain 1;" in str(rcsub.calibrate(Filter(), dead, "gain,pole"))


def test_a_range_that_leaves_out_the_truth_gives_no_interval():
    found = rcsub.calibrate(Filter(), recorded(Filter()), "pole=0.6:0.9")
    assert found.intervals["pole"] is None and "end of its range" in str(found)
    with pytest.raises(rcsub.UsageError, match=r"be \(low, high\)"):
        rcsub.calibrate(Filter(), recorded(Filter()), {"gain": 3})


def test_unknown_gains():
    amplified = recorded(Filter(pole=0.7), spoil=lambda x, u: x * [40, -3] + 5)
    assert rcsub.calibrate(Filter(), amplified, "pole", gains=True).values["pole"] == pytest.approx(
        0.7, abs=0.01
    )


def test_the_command(cli):
    rcsub.save_states(recorded("esn:size=6,input_scale=1,leak=0.4"), "r.zarr")
    start = "esn:input_scale=1,leak=0.6"
    found = cli(
        "calibrate", start, "r.zarr", "--vary", "leak", "--out", "fitted.zarr", "--json"
    ).json
    assert found["parameters"]["leak"]["value"] == pytest.approx(0.4, rel=0.02)
    assert rcsub.substrate("fitted.zarr").leak == found["parameters"]["leak"]["value"]
    assert Path("figures/calibrate-esn.png").exists()
    for vary, cause in (
        ("size", "real number"),
        ("lek", "leak"),
        ("leak=2:3", "within"),
        ("leak=1", "LOW:HIGH"),
    ):
        assert cause in cli("calibrate", start, "r.zarr", "--vary", vary).err
    assert "must be the 4 of esn" in cli("calibrate", "esn:size=4", "r.zarr", "--vary", "leak").err
