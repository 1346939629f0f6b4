import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from rcsub._readout.measurement import Sensor
from toys import Toy, toy_recording

U = np.linspace(-1, 1, 30)


def test_state_dataset():
    states = rcsub.simulate(Toy(size=3), np.c_[U, -U] + 4, input_range=(3, 5), seed=7)
    assert dict(states.sizes) == {"time": 30, "node": 3, "channel": 2}
    np.testing.assert_array_equal(states["input"], np.c_[U, -U] + 4)
    np.testing.assert_allclose(states["time"], np.arange(30) * 1e-3)
    assert states["time"].attrs["units"] == "s"
    assert list(states["units"].values) == ["V"] * 3
    assert states.attrs["seed"] == 7
    assert states.attrs["substrate"]["parameters"]["pole"] == 0.7
    scaled = rcsub.simulate(Toy(size=3), np.c_[U, -U], seed=7)
    np.testing.assert_allclose(states["states"], scaled["states"])


def test_streams_are_separate():
    draws = {rcsub.stream(seed, use).random() for seed in (0, 1) for use in ("data", "device")}
    assert len(draws) == 4
    assert not np.array_equal(Toy().device().poles, Toy(draw=1).device().poles)


def test_a_preset_gives_way_to_the_user():
    toy = Toy(preset="paper", gain=0.9)
    assert (toy.size, toy.gain, toy.given) == (7, 0.9, {"preset": "paper", "gain": 0.9})
    assert toy.replace(pole=0.1).size == 7
    assert rcsub.substrate(str(rcsub.substrate("esn", size=20, leak=0.5))).leak == 0.5


@given(st.integers(1, 3000))
def test_sizing_finds_the_smallest_that_is_enough(wanted):
    quantum = rcsub.substrate("quantum").sized(wanted)
    assert wanted <= quantum.n_readings < wanted + 50


def test_arrays_are_frozen_and_hashed_by_content():
    weights = np.eye(3) / 2
    esn = rcsub.substrate("esn", weights=weights)
    weights[0, 0] = 9
    assert esn == rcsub.substrate("esn", weights=np.asfortranarray(np.eye(3) / 2))
    assert esn != rcsub.substrate("esn", weights=weights)
    assert not esn.weights.flags.writeable


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sise": 3}, "no toy parameter 'sise'. Did you mean 'size'"),
        ({"size": 0}, "size must be greater than or equal to 1, but it is 0"),
        ({"pole": "nan"}, "pole must be a finite number"),
        ({"preset": "papr"}, "Did you mean 'paper'"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Toy(**parameters)


def test_bad_input_and_blow_up():
    with pytest.raises(rcsub.UsageError, match="NaN at row 2"):
        rcsub.simulate(Toy(), [0, 1, np.nan])
    with pytest.raises(rcsub.UsageError, match="must fit in"):
        rcsub.simulate(Toy(size=10**12), U)
    with pytest.raises(rcsub.DivergenceError, match=r"diverged: reading x\d+ .* at step"):
        rcsub.simulate(Toy(pole=1e30), U)


def test_noise_is_set_from_the_training_rows():
    rng = np.random.default_rng(0)
    readings = rng.normal(size=(20_000, 2)) * [1, 1e-6]
    readings[10_000:] *= 50
    sensor = Sensor.calibrated(readings[:10_000], np.arange(2), snr=40)
    added = sensor(readings, readings[:, :1], rng) - readings
    np.testing.assert_allclose(added.std(axis=0), [1e-2, 1e-8], rtol=0.03)


def test_an_adc_has_its_levels_and_saturates():
    sensor = Sensor.calibrated(
        np.array([[0.0, 1], [3, 1]]), np.arange(2), bits=2, include_input=True
    )
    readings = np.c_[[-5, 0.4, 0.6, 2.2, 9], np.full(5, 7)]
    measured = sensor(readings, np.full((5, 1), 0.25), None)
    np.testing.assert_array_equal(measured.T, [[0, 0, 1, 2, 3], [1] * 5, [0.25] * 5])


@given(st.integers(0, 99), st.integers(1, 11))
def test_subsets_nest(seed, wanted):
    states = toy_recording(200)
    kept = (rcsub.evaluate(states, "narma2", features=n, seed=seed) for n in (wanted, wanted + 1))
    narrow, wide = (set(score.readout.nodes) for score in kept)
    assert narrow < wide and len(narrow) == wanted


def test_an_idle_array_is_refused():
    class Masked(Toy):
        mask: rcsub.ArrayParam | None = rcsub.param(None, "Shapes the noise.")

        def idle_parameters(self):
            return {} if self.noise else {"mask": "noise=0"}

    with pytest.raises(rcsub.UsageError, match=r"mask must be left out with noise=0.* an array"):
        Masked(mask=[1, 2])


@pytest.mark.parametrize("slip", [("sise",), "size"], ids=["misspelt", "no tuple"])
def test_size_parameters_must_name_parameters(slip):
    class Slipped(Toy):
        size_parameters = slip

    with pytest.raises(rcsub.UsageError, match=r"Slipped\.size_parameters must be a tuple of its"):
        Slipped()
