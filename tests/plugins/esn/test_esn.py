import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reservoirpy.nodes import Reservoir
from scipy.sparse import csr_array

import rcsub
from rcsub_esn import ESN
from rcsub_esn._kernel import tanh
from rcsub_esn._weights import spectral_radius

quick = settings(derandomize=True, deadline=None, max_examples=40)


def rng(seed=0):
    return np.random.default_rng(seed)


def radius(device):
    return np.abs(np.linalg.eigvals(device.weights.toarray())).max()


@pytest.mark.parametrize("leak", [1.0, 0.3])
@pytest.mark.parametrize("activation", ["tanh", "identity"])
@pytest.mark.parametrize("density", [0.1, 1.0])
def test_states_match_reservoirpy(density, activation, leak):
    draw = rng()
    weights = draw.normal(size=(50, 50)) * (draw.random((50, 50)) < density)
    weights *= 0.8 / np.sqrt(50 * density)
    input_weights, bias = draw.uniform(-1, 1, (50, 3)), draw.uniform(-1, 1, 50)
    inputs = draw.uniform(-1, 1, (300, 3))
    peer = Reservoir(W=weights, Win=input_weights, bias=bias, lr=leak, activation=activation)
    esn = ESN(
        weights=weights,
        input_weights=input_weights,
        bias_weights=bias,
        leak=leak,
        activation=activation,
    )
    _, readings = esn.device(3).run(np.zeros(50), inputs, rng())
    np.testing.assert_allclose(readings, peer.run(inputs), rtol=0, atol=1e-13)


def test_tanh_is_exact_to_round_off():
    x = np.concatenate([np.geomspace(1e-300, 1e3, 20_000), rng().uniform(0, 20, 50_000)])
    x = np.concatenate([x, -x])
    exact = np.tanh(x.astype(np.longdouble))
    found = np.array([tanh(z) for z in x])
    assert np.abs(found / exact - 1).max() < 1e-15
    assert np.abs(found).max() == 1
    assert [tanh(z) for z in (0.0, 1e200, np.inf, -np.inf)] == [0, 1, 1, -1]


@pytest.mark.parametrize("density", [0.1, 1.0])
def test_nan_is_not_hidden(density):
    device = ESN(density=density).device()
    _, readings = device.run(np.zeros(100), np.array([[0.0], [np.nan], [0.0]]), rng())
    assert np.isfinite(readings[0]).all()
    assert np.isnan(readings[1:]).all()


@quick
@given(size=st.integers(1, 40), density=st.floats(0, 1), seed=st.integers(0, 99))
def test_any_matrix_follows_the_equation_in_pieces(size, density, seed):
    draw = rng(seed)
    weights = draw.normal(size=(size, size)) * (draw.random((size, size)) < density**3)
    device = ESN(weights=weights, leak=0.7).device(2)
    start, inputs = device.initial_state(draw), draw.uniform(-1, 1, (5, 2))
    _, whole = device.run(start, inputs, draw)
    x = start
    for s, row in zip(inputs, whole, strict=True):
        expected = 0.3 * x + 0.7 * np.tanh(weights @ x + device.input_weights @ s + device.bias)
        x, _ = device.run(x, s[None], draw)
        np.testing.assert_allclose(x, expected, rtol=0, atol=1e-14)
        np.testing.assert_array_equal(x, row)


def test_the_new_state_is_an_array_of_its_own():
    device, start = ESN().device(), rng().uniform(-1, 1, 100)
    state, readings = device.run(start, np.zeros((3, 1)), rng())
    unmoved, _ = device.run(start, np.zeros((0, 1)), rng())
    np.testing.assert_array_equal(unmoved, start)
    assert not np.shares_memory(state, readings) and not np.shares_memory(unmoved, start)


@pytest.mark.parametrize("size", [5, 2**16, 2**16 + 1])
def test_a_linear_ring_is_a_shift_register(size):
    esn = ESN(size=size, topology="ring", activation="identity", spectral_radius=0.5, bias=0)
    start = np.arange(size, dtype=float)
    end, _ = esn.device().run(start, np.zeros((3, 1)), rng())
    np.testing.assert_array_equal(end, np.roll(start, 3) / 8)


def test_an_orthogonal_matrix_shrinks_every_direction_alike():
    weights = ESN(size=50, topology="orthogonal", spectral_radius=0.9).device().weights.toarray()
    np.testing.assert_allclose(weights @ weights.T, 0.81 * np.eye(50), atol=1e-14)


@pytest.mark.parametrize(("bias", "odd"), [(0, True), (0.5, False)])
def test_only_the_bias_breaks_the_odd_symmetry(bias, odd):
    device, inputs = ESN(bias=bias).device(), rng().uniform(-1, 1, (50, 1))
    plus, minus = (device.run(np.zeros(100), sign * inputs, rng())[1] for sign in (1, -1))
    assert np.array_equal(plus, -minus) == odd


@quick
@given(size=st.integers(1, 60), density=st.floats(1e-9, 1), seed=st.integers(0, 999))
def test_a_small_draw_has_its_radius_and_its_links(size, density, seed):
    device = ESN(size=size, density=density**3).device(seed=seed)
    assert radius(device) == pytest.approx(0.93, rel=1e-10)
    assert device.weights.nnz == max(1, round(density**3 * size**2))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("density", [0.002, 0.005, 0.1])
@pytest.mark.parametrize("size", [100, 500])
def test_a_large_draw_has_its_radius(size, density, seed):
    device = ESN(size=size, density=density, spectral_radius=1.2).device(seed=seed)
    assert radius(device) == pytest.approx(1.2, rel=1e-10)


def test_the_radius_of_one_long_cycle_is_its_geometric_mean():
    gains = rng().uniform(0.9, 1.1, 301)
    cycle = csr_array(np.roll(np.diag(gains), 1, axis=0))
    assert spectral_radius(cycle) == pytest.approx(np.exp(np.log(gains).mean()), rel=1e-12)


def test_replacing_one_matrix_leaves_the_other_draws_alone():
    drawn, mixed = ESN(size=8).device(), ESN(weights=np.eye(8)).device()
    np.testing.assert_array_equal(drawn.input_weights, mixed.input_weights)
    np.testing.assert_array_equal(drawn.bias, mixed.bias)


@pytest.mark.parametrize(
    ("arrays", "searched"),
    [
        ({"weights": np.eye(7)}, {"leak", "input_scale", "bias"}),
        ({"input_weights": np.ones(7)}, {"leak", "spectral_radius", "bias", "topology"}),
        ({"bias_weights": np.ones((1, 7))}, {"leak", "spectral_radius", "input_scale", "topology"}),
    ],
)
def test_an_array_fixes_the_size_and_ends_the_search_for_what_it_replaces(arrays, searched):
    esn = ESN(**arrays).replace(leak=0.5)
    assert esn.size == esn.n_readings == len(esn.device().labels) == 7
    assert esn.size_is_fixed()
    assert set(esn.search_space()) == searched


def test_an_unstable_linear_network_diverges():
    esn = ESN(activation="identity", spectral_radius=2)
    with pytest.raises(rcsub.DivergenceError, match="diverged"):
        esn.simulate(rcsub.Drive(np.zeros(2000), -1, 1))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"weights": np.eye(3), "spectral_radius": 0.9}, "radius must be left out with weights"),
        ({"weights": np.eye(3), "topology": "ring"}, "topology must be left out with weights"),
        ({"input_weights": [1.0], "input_scale": 2}, "input_scale must be left out"),
        ({"bias_weights": [1.0], "bias": 0}, "bias must be left out with bias_weights"),
        ({"topology": "ring", "density": 0.5}, "density must be left out with topology=ring"),
        ({"weights": np.ones((3, 4))}, r"be \(size, size\), but it is \(3, 4\)"),
        ({"bias_weights": np.eye(3)}, r"bias_weights must be \(size,\)"),
        ({"bias_weights": []}, r"but it is \(0,\)"),
        ({"weights": np.eye(3), "size": 4}, "be 4, to match size, but it is 3"),
        ({"weights": np.eye(3), "input_weights": np.ones((1, 3))}, "be 3, to match weights"),
        ({"input_weights": np.ones((3, 2))}, "be 1, one for each input channel, but it is 2"),
        ({"size": 10**9}, "Reduce size"),
    ],
)
def test_mistakes_are_named(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        ESN(**parameters).device()


def test_inputs_of_another_width_are_refused():
    with pytest.raises(rcsub.UsageError, match=r"\(time, 1\), but it is \(100,\) and \(4, 2\)"):
        ESN().device().run(np.zeros(100), np.zeros((4, 2)), rng())


def test_one_channel_a_unit_and_squared_readings():
    plain = rcsub.substrate("esn", size=12, wiring="one")
    wired = plain.device(4).input_weights != 0
    assert wired.sum(axis=1).tolist() == [1] * 12 and wired.sum(axis=0).tolist() == [3] * 4
    u = np.random.default_rng(0).uniform(-1, 1, (30, 4))
    x, read = (rcsub.simulate(s, u)["states"].values for s in (plain, plain.replace(squared=True)))
    np.testing.assert_array_equal(read, x ** np.tile([1, 2], 6))
    with pytest.raises(rcsub.UsageError, match="at least the 13 input channels"):
        plain.device(13)
