import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import rcsub
from rcsub_chaos import Chaotic
from rcsub_chaos._experiments import force
from rcsub_chaos._links import Links

quick = settings(derandomize=True, deadline=None, max_examples=25)
both_forms = pytest.mark.parametrize("form", ["rate", "echo"])


def rng(seed=0):
    return np.random.default_rng(seed)


def velocity(form, weights, x, drive):
    if form == "rate":
        return -x + weights @ np.tanh(x) + drive
    return -x + np.tanh(weights @ x + drive)


@both_forms
def test_steps_follow_the_equation(form):
    draw = rng()
    weights = draw.normal(0, 0.4, (23, 23)) * (draw.random((23, 23)) < 0.5)
    w_in, inputs, x = draw.normal(size=(23, 2)), draw.uniform(-1, 1, (30, 2)), draw.normal(size=23)
    device = Chaotic(form=form, weights=weights, input_weights=w_in, substeps=3).device(2)
    state, readings = device.run(x, inputs, draw)
    for row, read in zip(inputs, readings, strict=True):
        for _ in range(3):
            x = x + 0.1 * velocity(form, weights, x, w_in @ row)
        np.testing.assert_allclose(read, np.tanh(x) if form == "rate" else x, atol=1e-12)
    np.testing.assert_allclose(state, x, atol=1e-12)
    assert device.duration == pytest.approx(0.003)


@both_forms
def test_converges_at_first_order(form):
    weights, start = rng().normal(0, 0.3, (20, 20)), rng(1).uniform(-1, 1, 20)
    exact = solve_ivp(lambda _, x: velocity(form, weights, x, 0), (0, 3), start, rtol=1e-10).y[
        :, -1
    ]
    errors = []
    for steps in (60, 120, 240):
        device = Chaotic(form=form, weights=weights, dt=0.03 / steps).device()
        errors.append(np.linalg.norm(device.run(start, np.zeros((steps, 1)), rng())[0] - exact))
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 1, atol=0.05)


@pytest.mark.parametrize("dt", [1e-3, 2.5e-4])
def test_noise_has_the_variance_of_its_closed_form(dt):
    device = Chaotic(weights=np.zeros((2000, 2000)), noise=0.3, dt=dt).device()
    state, _ = device.run(np.zeros(2000), np.zeros((round(0.05 / dt), 1)), rng())
    assert state.var() == pytest.approx(0.3**2 * 0.1 / (2 - dt / 0.01), rel=0.1)


def test_noisy_pieces_equal_the_whole():
    device = Chaotic(size=300, min_exponent=None, noise=0.1, substeps=7).device()
    start, inputs, noise = device.initial_state(rng()), rng().uniform(-1, 1, (80, 1)), rng(1)
    middle, first = device.run(start, inputs[:41], noise)
    pieces = np.vstack([first, device.run(middle, inputs[41:], noise)[1]])
    np.testing.assert_array_equal(pieces, device.run(start, inputs, rng(1))[1])


def test_weights_are_scaled_as_each_form_defines():
    rate, echo = (
        Chaotic(size=200, gain=1.5, form=form, min_exponent=None).device().links.matrix()
        for form in ("rate", "echo")
    )
    assert not rate.diagonal().any()
    assert set(np.count_nonzero(rate, axis=1)) == {20}
    assert rate[rate != 0].std() == pytest.approx(1.5 / np.sqrt(20), rel=0.05)
    assert np.abs(np.linalg.eigvals(echo)).max() == pytest.approx(1.5)


@quick
@given(st.integers(1, 12), st.floats(0, 1), st.integers(0, 99))
def test_links_hold_any_matrix(size, density, seed):
    matrix = rng(seed).normal(size=(size, size)) * (rng(seed + 1).random((size, size)) < density)
    np.testing.assert_array_equal(Links.of(matrix).matrix(), matrix)


def test_the_exponent_of_a_resting_network_is_its_slowest_decay():
    device = Chaotic(weights=0.5 * np.eye(4)).device()
    assert device.free_exponent(rng()) == pytest.approx(10 * np.log(0.95), abs=1e-4)


def test_networks_without_chaos_are_redrawn():
    def exponents(**chosen):
        devices = (Chaotic(size=150, **chosen).device(seed=seed) for seed in range(7))
        return np.array([device.free_exponent(rng()) for device in devices])

    assert exponents(min_exponent=None).min() < 0.005
    assert np.median(exponents(min_exponent=0.03)) > 0.02


def test_the_recurrent_weights_do_not_depend_on_the_channels():
    one, three = (Chaotic(size=150).device(channels).links.matrix() for channels in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_sizing_stops_where_chaos_gets_rare():
    assert Chaotic().sized(7).size == 100
    assert Chaotic(min_exponent=None).sized(7).size == 7


def test_given_weights_leave_no_gain_to_tune():
    assert set(Chaotic(weights=np.eye(3)).search_space()) == {"input_scale", "substeps"}


def test_nan_is_not_hidden():
    device = Chaotic(size=10, form="echo", min_exponent=None).device()
    assert np.isnan(device.run(np.zeros(10), np.full((1, 1), np.nan), rng())[1]).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"size": 50, "gain": 0.8}, "count as chaotic.*Raise gain or size"),
        ({"dt": 0.005}, "dt must be from tau / 1000 to tau / 5"),
        ({"weights": np.eye(3), "gain": 2}, "gain must be left out with weights"),
        ({"weights": np.ones((3, 2))}, r"weights must be \(3, 3\), but it is \(3, 2\)"),
        ({"weights": np.eye(3), "size": 4}, r"weights must be \(4, 4\)"),
        ({"weights": np.eye(3), "input_weights": np.ones((3, 1))}, "at least 2, one for each"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Chaotic(**parameters).device(2)


def test_a_state_of_the_wrong_size_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"must be \(3,\) and \(time, 1\)"):
        Chaotic(weights=np.eye(3)).device().run(np.zeros(2), np.zeros((1, 1)), rng())


def test_importing_loads_no_compiler():
    code = (
        "import sys, rcsub_chaos; sys.exit(bool({'numba', 'scipy', 'matplotlib'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_force_learns_the_four_sines(tmp_path, monkeypatch):
    monkeypatch.setattr(force, "_WAVE_PERIOD", 300)
    found = rcsub.reproduce("force", out=tmp_path / "s.zarr", jobs=1)
    training, _, aligned = (row.measured for row in found.findings)
    assert training < 0.02
    assert aligned < 0.1


def test_all_six_switches_settle(tmp_path):
    found = rcsub.reproduce("limit-cycles", out=tmp_path / "s.zarr", jobs=1)
    assert len({row.quantity for row in found.findings if row.passed}) == 6
