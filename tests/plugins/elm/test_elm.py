import numpy as np
import pytest

import rcsub
from toys import quick

U = np.random.default_rng(0).uniform(-1, 1, (1000, 2))


def test_readings_follow_the_equation():
    elm = rcsub.substrate("elm", size=4, taps=3)
    device = elm.device(2)
    fields = np.einsum("kc,kcu->u", U[[-1, -2, -3]], device.weights) + device.bias
    np.testing.assert_allclose(rcsub.simulate(elm, U)["states"][-1], np.tanh(fields))


@pytest.mark.parametrize("taps", [1, 4])
def test_it_remembers_its_taps_and_nothing_more(taps):
    states = rcsub.simulate(f"elm:taps={taps},input_scale=0.2", task="memory")
    assert rcsub.evaluate(states, "memory") == pytest.approx(taps - 1, abs=0.02)


def test_it_fits_a_static_nonlinearity_that_the_baseline_cannot():
    task = rcsub.task("custom", input=U, target=U[:, 0] * U[:, 1])
    elm, _, linear = quick("elm", task, split=None, snr="ideal").rows
    assert elm.median < 1e-6 and linear.median > 0.9
