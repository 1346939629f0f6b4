import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

import rcsub
from toys import quick


@given(st.integers(1, 4), st.integers(1, 3), st.integers(1, 3), st.integers(1, 3))
def test_readings_are_scikit_learn_s_monomials_of_the_taps(taps, stride, degree, channels):
    u = np.random.default_rng(0).uniform(-1, 1, (30, channels))
    nvar = rcsub.substrate("nvar", taps=taps, stride=stride, degree=degree)
    states = rcsub.simulate(nvar, u)["states"][10:]
    past = np.hstack([np.roll(u, k * stride, axis=0) for k in range(taps)])[10:]
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(past)
    assert states.shape[1] == nvar.count_readings(channels)
    np.testing.assert_allclose(np.sort(states, axis=1), np.sort(expected, axis=1), atol=1e-15)


def test_a_label_says_what_its_reading_is():
    u = np.random.default_rng(0).uniform(-1, 1, (9, 2))
    states = rcsub.simulate("nvar:taps=2,stride=3,degree=3", u)["states"]
    assert states.sel(node="s1(t-0)*s0(t-3)*s0(t-3)")[-1] == pytest.approx(u[8, 1] * u[5, 0] ** 2)


def test_monomials_are_given_up_in_one_order_whatever_the_seed():
    result = quick({"a": "nvar:taps=3"}, features=6, seeds=3)
    linear = ["s0(t-0)", "s0(t-1)", "s0(t-2)"]
    products = ["s0(t-0)*s0(t-0)", "s0(t-0)*s0(t-1)", "s0(t-1)*s0(t-1)"]
    for seed in range(3):
        assert list(result.run("a", "narma2", seed)["node"].values) == linear + products
    assert "6 of 9" in str(result)
    states = rcsub.simulate("nvar:taps=3", task="narma2")
    assert list(rcsub.evaluate(states, "narma2", features=6).readout.nodes) == linear + products


def test_the_width_follows_each_task_s_channels():
    u = np.random.default_rng(0).normal(size=(500, 3))
    tasks = {"one": "narma2", "three": rcsub.task("custom", input=u, target=u[:, 0] * u[:, 1])}
    result = quick({"typed": "nvar:taps=2", "other": "esn"}, tasks, seeds=1)
    assert [row.features for row in result.study.rows] == [5] * 4 + [27] * 4
    sized = quick("nvar", tasks, seeds=1, features=50)
    assert [sized.best(task=task).taps for task in tasks] == [9, 3]


@pytest.mark.parametrize(("taps", "most"), [(13, 0.10), (26, 0.02)])
def test_narma10(taps, most):
    nvar = rcsub.substrate("nvar", taps=taps, degree=2)
    runs = (rcsub.simulate(nvar, task="narma10", seed=seed) for seed in range(10))
    assert np.median([rcsub.evaluate(states, "narma10") for states in runs]) <= most


def test_two_taps_generate_lorenz():
    row = quick("nvar:taps=2,degree=2", "lorenz", split=None, seeds=3, snr="ideal").rows[0]
    assert row.record.features == 27 and row.median > 4


def test_too_many_monomials_are_refused_at_once():
    with pytest.raises(rcsub.UsageError, match="memory available"):
        rcsub.simulate("nvar:taps=2,degree=12", np.zeros((5, 16)))


def test_gauthiers_forecast_holds_with_their_solver_alone(tmp_path):
    found = rcsub.reproduce("ng-rc", out=tmp_path / "s.zarr", figures=tmp_path)
    assert found.findings[0].passed and 1e-3 < found.findings[1].measured < 3.5e-3
    theirs, accurate = (finding.measured for finding in found.findings[-2:])
    assert theirs < 0.1 < 0.8 < accurate
