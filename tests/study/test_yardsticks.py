"""Yardsticks must be able to win, at the same width and without seeing test rows."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rcsub
from rcsub._sources.neighbours import Analogues
from rcsub._sources.taps import ProductLine
from toys import Toy, quick


def medians(task, contender=None, **settings):
    result = quick(contender or Toy(), task, split=None, **settings)
    return {row.record.contender: row.median for row in result.rows}


@given(st.integers(1, 130), st.integers(1, 5), st.sampled_from([None, 1, 30]))
def test_every_shape_fits_the_width_and_reads_what_it_names(width, channels, most_taps):
    device = ProductLine(width=width, most_taps=most_taps).build(channels)
    u = np.random.default_rng(0).uniform(-1, 1, (device.depth + 2, channels))
    readings = device.run(device.initial_state(None), u, None)[1][-1]
    values = {f"u{c}(t-{k})": u[-1 - k, c] for c in range(channels) for k in range(device.depth)}
    expected = [np.prod([values[name] for name in label.split("*")]) for label in device.labels]
    np.testing.assert_allclose(readings, expected)
    assert len(set(device.labels)) == len(device.labels) and device.shapes
    for shape in device.shapes:
        assert len(set(shape.keep)) == len(shape.keep) <= max(width, channels)
        assert shape.keep.max() < len(readings)


def test_a_shape_holds_all_products_of_its_taps():
    device = ProductLine(width=60).build(1)
    for keep, details in device.shapes:
        taps, degree = details["product_taps"], details["degree"]
        factors = combinations_with_replacement([f"u0(t-{k})" for k in range(taps)], degree)
        assert {"*".join(each) for each in factors} <= {device.labels[i] for i in keep}


@pytest.mark.parametrize("delays", [(0, 3), (0, 1, 2), (0, 0, 0, 1, 1)])
def test_a_product_of_past_inputs_is_found_exactly(delays):
    u = np.random.default_rng(0).uniform(-1, 1, 1500)
    task = rcsub.task("custom", input=u, target=np.prod([np.roll(u, k) for k in delays], axis=0))
    found = medians(task, features=40, seeds=1)
    assert found["polynomial"] < 1e-20 and found["linear"] > 0.5


def test_on_narma10_and_mackey_glass():
    assert medians("narma10", seeds=10)["polynomial"] <= 0.11
    found = medians("mackey-glass", seeds=3)
    assert found["nearest-neighbour"] < 0.012 and found["linear"] > 0.2


def test_neighbours_cannot_forecast_noise_or_see_past_the_training_rows():
    class Noise(rcsub.Task):
        name = "noise"
        lookahead = property(lambda self: 2)

        def drive(self, rng):
            return rcsub.Drive(rng.uniform(-1, 1, self.split.rows + 2))

        def targets(self, input):
            return input[2:]

        def yardsticks(self):
            return [rcsub.Neighbours(horizon=2)]

    assert medians(Noise)["nearest-neighbour"] == pytest.approx(1, abs=0.01)
    u, model = np.random.default_rng(0).uniform(-1, 1, (400, 2)), Analogues(width=9, horizon=5)
    changed, known = np.vstack([u[:350], -u[350:]]), np.arange(400) < 300
    np.testing.assert_array_equal(*(model.readings(each, known)[:350] for each in (u, changed)))
    assert np.isin(model.readings(u, known), u[:300]).all()


def test_each_contender_meets_each_yardstick_and_none_is_ranked():
    result = quick({"a": Toy(gain=1e-6), "b": Toy()}, seeds=8)
    assert [(row.record.role, row.rank) for row in result.rows][2:] == [("baseline", None)] * 2
    assert result.rows[1].versus == {"linear": "worse", "polynomial": "worse"}
    assert len(result.tables[0].pairs) == 5 and "vs polynomial: worse (b, a)" in str(result)


def test_a_readout_with_products_has_no_second_polynomial():
    assert "polynomial" not in medians("narma2", Toy(size=3), degree=2, seeds=1)
