import numpy as np
import pytest

import rcsub
from rcsub._diagnostics.rank import ranks
from toys import Toy, toy_recording

RNG = np.random.default_rng(0)
Z = RNG.uniform(-1, 1, 30_000)


def by_degree(readings, input=Z, delays=(12, 6, 4)):
    return rcsub.processing_capacity(readings, input, delays=delays)["by_degree"].values


def past(delay, input=Z):
    return np.roll(input, delay)


def test_a_shift_register_however_it_is_mixed():
    register = np.column_stack([past(delay) for delay in range(8)])
    for readings in (register, register @ RNG.normal(size=(8, 11)) + 5):
        np.testing.assert_allclose(by_degree(readings), [8, 0, 0], atol=0.01)


def test_noise_has_none():
    found = rcsub.processing_capacity(RNG.normal(size=(30_000, 20)), Z)
    assert found.attrs["total"] < 0.01 and found.attrs["rank"] == 20


def test_a_cube():
    np.testing.assert_allclose(by_degree(Z**3), [21 / 25, 0, 4 / 25], atol=0.01)


def test_terms_are_named_by_degree_and_delay():
    found = rcsub.processing_capacity(past(1) * (3 * past(3) ** 2 - 1), Z, delays=(6, 6, 6))
    best = found.isel(term=found["capacity"].values.argmax())
    assert (best["formula"], best["degree"], best["delay"]) == ("P1(t-1) P2(t-3)", 3, 3)
    assert best["capacity"] == pytest.approx(1, abs=0.01)


def test_an_odd_system_has_no_even_degree():
    states = rcsub.simulate("esn:size=10,bias=0,input_scale=1,spectral_radius=0.3", Z)["states"]
    linear, even, cubic = by_degree(states[100:], Z[100:])
    assert even < 0.01 and linear > 2 and cubic > 2


def test_other_input_laws():
    bits, normal = np.where(Z > 0.4, 1.0, 0.0), RNG.normal(size=len(Z))
    share = bits - bits.mean()
    np.testing.assert_allclose(
        by_degree(np.c_[bits, share * past(2, share)], bits), [1, 1, 0], atol=0.01
    )
    np.testing.assert_allclose(by_degree(normal**3, normal), [0.6, 0, 0.4], atol=0.04)


def test_refusals():
    with pytest.raises(rcsub.UsageError, match="independent"):
        by_degree(Z, np.cumsum(Z))
    with pytest.raises(rcsub.UsageError, match="number of targets"):
        by_degree(Z, delays=(1000,) * 3)


def test_ranks():
    a, b, c = RNG.normal(size=(3, 500))
    assert ranks(np.c_[a, a + 1e-4 * b, 2 * a, c, np.ones(500)]) == (3, 2)
    found = rcsub.diagnose("nvar:taps=10,degree=1", only="rank").to_dict()
    assert (found["rank"], found["generalisation_rank"]) == (10, 6)


def test_a_recording_gets_what_needs_only_states():
    found = rcsub.diagnose(toy_recording(3000), delays=(10, 5))
    data = found.to_dict()
    assert data["memory_capacity"] > 2 and data["ipc"]["total"] > 4 and data["rank"] == 12
    assert data["echo_state"] is None and "no lyapunov" in str(found)
    with pytest.raises(rcsub.UsageError, match="new drive"):
        rcsub.diagnose(toy_recording(), only="echo")
    with pytest.raises(rcsub.UsageError, match="Did you mean 'lyapunov'"):
        rcsub.diagnose(Toy(), only="lyapunow")


def test_the_delays_grow_with_the_memory():
    u = np.random.default_rng(0).uniform(-1, 1, 20_000)
    taps = np.column_stack([np.roll(u, k) for k in range(100)])
    readings = np.hstack([taps, taps[:, :50] * taps[:, 1:51]])
    found = rcsub.processing_capacity(readings, u)
    np.testing.assert_allclose(found["by_degree"], [100, 50, 0], atol=0.5)
    assert rcsub.processing_capacity(readings, u, delays=(60, 30)).attrs["total"] < 90
