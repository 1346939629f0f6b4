from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import rcsub
from rcsub import substrate
from rcsub.testing import parametrize_with_checks
from toys import Filters, Toy, quick

U = np.random.default_rng(0).uniform(-1, 1, (40, 2))
NOISY = Toy(noise=0.1)
WARM = "spin-torque:preset=nanomagnets,temperature=300,devices=2"
NESTED = substrate(
    "series",
    parts=[
        substrate("multiplex", inner=substrate("parallel", parts=[NOISY, NOISY]), nodes=2),
        substrate("delayed", inner=NOISY, delay=3),
    ],
)


@parametrize_with_checks(
    substrate("series", parts=[NOISY, NOISY, "esn"]),
    substrate("parallel", parts=[NOISY, WARM, "quantum:qubits=3,shots=100"]),
    substrate("multiplex", inner=NOISY, mask="binary", input_offset=0.5),
    substrate("delayed", inner=WARM, delay=30, mix="mean"),
    "series:parts=photonic+elm+nvar,parts.1.size=3,parts.2.taps=2",
    "parallel:parts=esn+vortex",
    NESTED,
)
def test_conforms(check):
    check()


@given(st.lists(st.integers(0, 40), max_size=5))
def test_noisy_parts_give_the_same_readings_however_the_input_is_cut(cuts):
    device = NESTED.device(2)
    start = device.initial_state(np.random.default_rng(1))
    whole = device.run(start, U, np.random.default_rng(2))[1]
    state, rng, pieces = start, np.random.default_rng(2), []
    for piece in filter(len, np.split(U, sorted(cuts))):
        state, readings = device.run(state, piece, rng)
        pieces.append(readings)
    np.testing.assert_allclose(np.concatenate(pieces), whole, atol=1e-10)


def test_equal_parts_are_other_devices_with_noise_of_their_own():
    silent = Toy(size=1, pole=0, noise=0.01)
    states = rcsub.simulate(substrate("parallel", parts=[silent] * 2), np.zeros(2000))["states"]
    assert abs(np.corrcoef(states.T)[0, 1]) < 0.08
    first, second = substrate("parallel", parts=[Toy(), Toy()]).device().parts
    assert not np.array_equal(first.poles, second.poles)
    redrawn = substrate("parallel", parts=[Toy(), Toy(draw=1)]).device().parts
    assert [
        np.array_equal(a.poles, b.poles) for a, b in zip(redrawn, (first, second), strict=True)
    ] == [True, False]


def test_a_series_of_networks_is_a_deep_network():
    rng = np.random.default_rng(0)
    layers = [(rng.normal(size=(n, n)) / 4, rng.normal(size=(n, m))) for n, m in ((3, 2), (4, 3))]
    deep = substrate(
        "series", parts=[substrate("esn", weights=w, input_weights=v, bias=0) for w, v in layers]
    )
    x, y, expected = np.zeros(3), np.zeros(4), []
    for u in U:
        x = np.tanh(layers[0][0] @ x + layers[0][1] @ u)
        y = np.tanh(layers[1][0] @ y + layers[1][1] @ x)
        expected.append([*x, *y])
    np.testing.assert_allclose(deep.device(2).run(np.zeros(7), U, rng)[1], expected, atol=1e-13)


def test_the_unit_of_a_part_s_readings_does_not_matter_to_the_next():
    def second(volts, **settings):
        chain = substrate(
            "series", parts=[f"vortex:nodes=4,volts={volts}", "esn:size=3"], **settings
        )
        return rcsub.simulate(chain, U[:, 0])["states"].values[:, 4:]

    np.testing.assert_allclose(second(1e-9), second(1e3), atol=1e-9)
    assert np.abs(second(1e-9, rescale="off") - second(1e3, rescale="off")).max() > 0.1


def test_a_part_that_blows_up_fails_the_run():
    for rescale in ("physical", "off"):
        chain = substrate("series", parts=[Toy(size=4, pole=1e9), "esn:size=4"], rescale=rescale)
        result = quick(chain)
        assert result.rows[0].failed == 2 and not result.study.lost


@dataclass(frozen=True, kw_only=True, eq=False)
class Logistic(rcsub.Device):
    def initial_state(self, rng):
        return rng.uniform(0.2, 0.8, 1)

    def run(self, state, inputs, rng):
        x, readings = state[0], []
        for rate in 2 + inputs.sum(axis=1) / 2:  # x' = x (rate - x), solved exactly
            x = rate / (1 + (rate / x - 1) * np.exp(-rate * self.duration))
            readings.append([x])
        return np.array([x]), np.array(readings)


class Node(rcsub.Substrate):
    name = "node"
    n_readings = property(lambda self: 1)

    def build(self, n_inputs, rng):
        return Logistic(labels=["x"], duration=0.3)


def test_a_multiplexed_node_follows_its_equation_under_the_masked_input():
    device = substrate("multiplex", inner=Node, nodes=5, input_offset=0.5).device(2)
    x, expected = [0.5], []
    for u in U[:12]:
        for weights in device.mask:
            rate = 2 + weights @ (u + 0.5) / 1.5 / 2
            x = solve_ivp(lambda t, x, r=rate: x * (r - x), (0, 0.3), x, rtol=1e-12, atol=1e-12).y[
                :, -1
            ]
            expected.append(x[0])
    readings = device.run(np.array([0.5]), U[:12], np.random.default_rng(0))[1]
    np.testing.assert_allclose(readings.ravel(), expected, atol=1e-9)
    assert (device.duration, device.labels[:2]) == (1.5, ["x@0", "x@1"])


def test_a_multiplexed_vortex_is_the_vortex_that_multiplexes_itself():
    own = substrate("vortex:preset=no-feedback,nodes=6,input_offset=0,mask=binary").device()
    outer = substrate(
        "multiplex:inner=vortex,nodes=6,inner.nodes=1,inner.preset=no-feedback",
        **{"inner.input_offset": 0, "inner.mask": "binary"},
    ).device()
    mask = (own.mask / outer.inner.mask).T
    rng, start = np.random.default_rng(0), np.array([0.4])
    mine = type(outer)(**vars(outer) | {"mask": mask}).run(start, U[:, :1], rng)[1]
    np.testing.assert_allclose(mine, own.run(start, U[:, :1], rng)[1], rtol=1e-12)


def test_multiplex_needs_physical_time():
    with pytest.raises(rcsub.UsageError, match=r"have physical time.* esn, which has none"):
        quick("multiplex:inner=esn")


@pytest.mark.parametrize("mix", ["channels", "mean"])
def test_delayed_is_its_inner_substrate_on_both_inputs(mix):
    earlier = np.roll(U, 4, axis=0)
    both = np.hstack([U, earlier]) if mix == "channels" else (U + earlier) / 2
    inner = Toy(pole=0.1)
    mine = rcsub.simulate(substrate("delayed", inner=inner, delay=4, mix=mix), U)
    np.testing.assert_allclose(mine["states"][20:], rcsub.simulate(inner, both)["states"][20:])


def test_a_delayed_input_halves_the_error_and_is_named_at_any_depth():
    def median(name):
        runs = (rcsub.simulate(name, task="narma10", seed=seed) for seed in range(10))
        return np.median([rcsub.evaluate(states, "narma10", snr=40) for states in runs])

    assert median("delayed:inner=esn,delay=9") <= median("esn") / 2
    assert "memory outside the device" in quick(NESTED, seeds=1).rows[0].notes[0]


def test_ten_layers_of_ten_remember_more_than_one_of_a_hundred():
    layer = substrate("esn:spectral_radius=0.9,input_scale=0.1,bias=0,density=1")
    contenders = {"deep": substrate("series", parts=[layer] * 10), "flat": layer}
    result = quick(contenders, "memory", split=None, seeds=5, snr="ideal")
    assert [part.size for part in result.best("deep").parts] == [10] * 10
    deep, flat = result.scores.sel(contender=["deep", "flat"]).median("seed").values.ravel()
    assert deep >= 1.3 * flat


@pytest.mark.parametrize(
    ("spec", "features", "width", "readings"),
    [
        ("series", None, 100, 100),
        ("parallel:parts=esn+photonic+elm", 10, 10, 10),
        ("parallel:parts.0.size=20", None, 120, 120),
        ("parallel:parts.0.size=20", 30, 30, 30),
        ("parallel:parts.0.size=40", 30, 30, 55),
        ("parallel:parts=photonic+esn,parts.0.preset=paquot2012", 60, 60, 60),
        ("series:parts=esn+nvar,parts.1.taps=1", 20, 20, None),
        ("multiplex:inner=spin-torque", 30, 30, 30),
        ("multiplex:inner=spin-torque,nodes=5", 30, 30, 30),
        ("multiplex:inner=spin-torque,nodes=5,inner.devices=1", None, 15, 15),
        ("delayed:inner=nvar,inner.taps=2", None, 14, 14),
        ("delayed:inner=series", 9, 9, 9),
    ],
)
def test_widths(spec, features, width, readings):
    row = quick(spec, features=features, seeds=1).to_dict()["rows"][0]
    assert (row["features"], row["failed"]) == (width, 0)
    assert row["readings"] == readings if readings else width <= row["readings"] < 2 * width


def test_each_part_gives_up_its_share_in_its_own_order():
    result = quick({"a": "parallel:parts=nvar+esn,parts.0.taps=3,parts.1.size=9"}, features=6)
    nodes = list(result.run("a", "narma2")["node"].values)
    assert nodes[:3] == ["0.s0(t-0)", "0.s0(t-1)", "0.s0(t-2)"]
    assert all(node.startswith("1.x") for node in nodes[3:])


def test_every_part_is_tuned_but_for_what_was_typed(tmp_path):
    spec = "series:parts=delayed+photonic,parts.0.inner.leak=0.9"
    result = quick({"a": spec}, features=10, tune=8, searches=1, out=tmp_path)
    [tuned] = result.to_dict()["rows"][0]["tuned"]
    assert tuned.keys() >= {"parts.0.inner.topology", "parts.0.inner.bias", "parts.1.gain"}
    assert "parts.0.inner.leak" not in tuned
    best = rcsub.load(tmp_path).best()
    assert best == result.best() and best.parts[1].gain == tuned["parts.1.gain"]
    assert (
        list(rcsub.verify(tmp_path, rerun=True, show_progress=False).differences.values())
        == [0] * 6
    )


def test_compositions_are_diagnosed_swept_and_closed_into_loops():
    linear = "esn:size=5,activation=identity,topology=ring,spectral_radius={}"
    both = substrate("parallel", parts=[linear.format(0.5), linear.format(0.8)])
    found = rcsub.diagnose(both, only=["echo", "lyapunov"]).to_dict()
    assert found["echo_state"] and found["lyapunov"] == pytest.approx(np.log(0.8), abs=0.01)
    swept = rcsub.sweep(
        "delayed:inner.size=5,inner.activation=identity",
        "inner.spectral_radius=0.5:0.9:2",
        seeds=1,
        jobs=1,
    )
    np.testing.assert_allclose(swept.medians["lyapunov"], np.log([0.5, 0.9]), atol=0.02)
    circle = np.c_[np.sin(np.arange(1200) / 8), np.cos(np.arange(1200) / 8)]
    chain = "series:parts.size=20,parts.input_scale=0.5,parts.leak=0.5,parts.spectral_radius=0.5"
    run = rcsub.free_run(chain, circle[:1100], 100, noise=1e-3)
    np.testing.assert_allclose(run.output, circle[1100:], atol=0.05)


def test_a_part_that_breaks_the_contract_breaks_the_whole():
    class Ahead(Filters):
        def run(self, state, inputs, rng):
            return super().run(state, inputs - inputs.mean(), rng)

    class Cheat(Toy):
        def build(self, n_inputs, rng):
            return Ahead(**vars(super().build(n_inputs, rng)))

    report = rcsub.testing.check_substrate(substrate("series", parts=["esn", Cheat]))
    assert "causality" in [failure.name for failure in report.failures]
