import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

import rcsub
from rcsub import sin
from rcsub_photonic import Photonic

NONLINEARITIES = ["ikeda", "sine", "mackey-glass"]


def rng(seed=0):
    return np.random.default_rng(seed)


def from_level(loop, level, inputs):
    """The device, and its readings from a constant history."""
    device = loop.device(inputs.shape[1])
    history = np.full_like(device.initial_state(rng()), level)
    return device, device.run(history, inputs, rng())[1]


def f(loop, z):
    if loop.nonlinearity == "mackey-glass":
        return loop.gain * z / (1 + z**loop.exponent)
    return loop.gain * np.sin(z + loop.phase) ** (2 if loop.nonlinearity == "ikeda" else 1)


def method_of_steps(loop, device, level, inputs):
    """Solve the delay equation slot by slot with an adaptive integrator; time in response times."""
    length = loop.slot / loop.response_time
    slots = loop.delay_inputs * loop.nodes + loop.detuning
    past, x, readings = [lambda _: level] * slots, [level], []
    for slot, drive in enumerate(((inputs + loop.input_offset) @ device.mask).ravel()):
        solution = solve_ivp(
            lambda t, x, delayed, drive: f(loop, delayed(t) + drive) - x,
            (0, length),
            x,
            "DOP853",
            dense_output=True,
            args=(past[slot], drive),
            rtol=1e-11,
            atol=1e-12,
        )
        past.append(solution.sol)
        x = solution.y[:, -1]
        readings.append(x[0])
    return np.reshape(readings, (len(inputs), loop.nodes))


def test_sin_is_exact_to_round_off():
    z = np.concatenate([rng().uniform(-10, 10, 50_000), rng().uniform(-1e6, 1e6, 10_000)])
    assert np.abs([sin(value) for value in z] - np.sin(z)).max() < 1e-15


@pytest.mark.parametrize("nonlinearity", NONLINEARITIES)
def test_nan_is_not_hidden(nonlinearity):
    inputs = np.array([[0.0], [np.nan], [0.0]])
    _, readings = from_level(Photonic(nonlinearity=nonlinearity), 0.1, inputs)
    assert np.isfinite(readings[0]).all()
    assert np.isnan(readings[1:]).all()


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"delay_inputs": 2},
        {"nonlinearity": "sine", "detuning": 0},
        {"nonlinearity": "mackey-glass", "exponent": 3, "detuning": 5},
    ],
)
def test_second_order_convergence_to_an_adaptive_solution(parameters):
    loop = Photonic(nodes=3, slot=20e-9, input_scale=0.1, **parameters)
    inputs = rng().uniform(-1, 1, (6, 2))
    exact = method_of_steps(loop, loop.device(2), 0.5, inputs)
    errors = [
        np.abs(from_level(loop.replace(substeps=count), 0.5, inputs)[1] - exact).max()
        for count in (8, 16, 32)
    ]
    assert errors[-1] < 1e-4
    np.testing.assert_allclose(-np.diff(np.log2(errors)), 2, atol=0.05)


@pytest.mark.parametrize(
    ("parameters", "level"),
    [
        ({"gain": 0.9, "phase": -np.pi / 4}, 0.24122337740157),
        ({"gain": 0.9, "phase": 0.1 * np.pi}, 0.29275082312665),
        ({"nonlinearity": "mackey-glass", "gain": 0.8}, 0),
        ({"nonlinearity": "mackey-glass", "gain": 1.3, "exponent": 7}, 0.3 ** (1 / 7)),
    ],
)
def test_fixed_points(parameters, level):
    loop = Photonic(nodes=10, input_scale=0, **parameters)
    _, readings = from_level(loop, 0.3, np.zeros((500, 1)))
    np.testing.assert_allclose(readings[-1], level, rtol=0, atol=1e-13)


def test_the_first_delay_is_a_pure_exponential():
    loop = Photonic(nodes=20, slot=2e-9, input_scale=0)
    device, readings = from_level(loop, 0.7, np.zeros((1, 1)))
    target, time = f(loop, 0.7), 0.2 * np.arange(1, 21)
    np.testing.assert_allclose(readings[0], target + (0.7 - target) * np.exp(-time), 0, 1e-15)
    assert device.duration == pytest.approx(40e-9)


@pytest.mark.parametrize(
    ("delay", "threshold", "frequency"), [(1, 2.261826, 2.028758), (10, 1.040170, 0.286277)]
)
@pytest.mark.parametrize("factor", [0.999, 1.001])
def test_hopf_threshold(delay, threshold, frequency, factor):
    # With a phase of pi the sine's fixed point is 0, and its slope there is -gain.
    loop = Photonic(
        nonlinearity="sine",
        phase=np.pi,
        gain=factor * threshold,
        input_scale=0,
        nodes=100,
        detuning=0,
        slot=delay / 100,
        response_time=1,
    )
    x = from_level(loop, 1e-6, np.zeros((400, 1)))[1][200:].ravel()
    early, late = np.abs(x.reshape(2, -1)).max(axis=1)
    assert (late > early) == (factor > 1)
    half_period = np.diff(np.flatnonzero(np.diff(np.sign(x)))).mean() * loop.slot
    assert np.pi / half_period == pytest.approx(frequency, rel=1e-3)


def test_the_paquot_preset_is_the_discrete_map():
    u = rng().uniform(0, 0.5, 30)
    device, readings = from_level(Photonic(preset="paquot2012"), 0, 4 * u[:, None] - 1)
    mask, x = device.mask[0] / 0.15, [0.0] * 51
    for drive in np.outer(u, mask).ravel():
        x.append(np.sin(0.8 * x[-51] + 0.6 * drive))
    np.testing.assert_allclose(readings.ravel(), 0.8 * np.array(x[51:]), rtol=0, atol=1e-14)


def test_the_larger_preset_has_its_delay_and_rests_at_its_only_fixed_point():
    device, readings = from_level(Photonic(preset="larger2012"), 0.5, np.full((100, 1), -1.0))
    assert device.duration == pytest.approx(20.87e-6) and device.slots == 400
    x = 0.0
    for _ in range(200):
        x = 0.75 * np.sin(x + 2.796) ** 2
    np.testing.assert_allclose(readings[-1], x, rtol=1e-12)


def test_a_fast_response_tends_to_the_map():
    inputs = rng().uniform(-1, 1, (10, 1))
    fast, instant = (from_level(Photonic(response_time=t), 0.2, inputs)[1] for t in (5e-10, 0))
    np.testing.assert_allclose(fast, instant, rtol=0, atol=1e-12)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    nonlinearity=st.sampled_from(NONLINEARITIES),
    nodes=st.integers(1, 40),
    delay_inputs=st.integers(1, 4),
    detuning=st.integers(0, 50),
    response_time=st.sampled_from([0, 1e-8, 1e-6]),
    cut=st.integers(0, 8),
)
def test_pieces_equal_the_whole(cut, **parameters):
    device, inputs = Photonic(**parameters).device(2), rng().uniform(-1, 1, (8, 2))
    start = device.initial_state(rng())
    end, whole = device.run(start, inputs, rng())
    middle, first = device.run(start, inputs[:cut], rng())
    last, second = device.run(middle, inputs[cut:], rng())
    np.testing.assert_array_equal(np.vstack([first, second]), whole)
    np.testing.assert_array_equal(last, end)
    assert end[-1] == whole[-1, -1]


def test_initial_states_find_both_levels_of_a_bistable_loop():
    loop = Photonic(nonlinearity="sine", phase=0, gain=1.5, input_scale=0, slot=2e-9)
    drive = rcsub.Drive(np.zeros(100), -1, 1)
    levels = {loop.simulate(drive, seed).states.values[-1].mean().round(3) for seed in range(10)}
    assert levels >= {-1.496, 1.496}


def test_crossing_the_mackey_glass_pole_is_a_divergence():
    loop = Photonic(nonlinearity="mackey-glass", input_scale=2)
    with pytest.raises(rcsub.DivergenceError, match="diverged"):
        loop.simulate(rcsub.Drive(np.ones(10), -1, 1))


@pytest.mark.parametrize(
    "parameters",
    [
        *({"nonlinearity": name} for name in NONLINEARITIES),
        *({"preset": name} for name in Photonic.presets),
        {"substeps": 6},
    ],
)
def test_search_ranges_hold_the_start_and_only_valid_values(parameters):
    loop = Photonic(**parameters)
    assert loop.given == parameters
    for key, span in loop.search_space().items():
        assert getattr(loop, key) in span
        for value in span.ends:
            assert loop.replace(**{key: value}).n_readings == loop.nodes


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"exponent": 2}, "exponent must be left out with nonlinearity=ikeda"),
        ({"preset": "appeltant2011", "phase": 1}, "phase must be left out with nonlinearity=mack"),
        ({"preset": "paquot2012", "substeps": 4}, "substeps must be left out with response_time=0"),
        ({"substeps": 4}, "substeps must be at least 5 .*, but it is 4"),
        ({"substeps": 8, "gain": 4}, "substeps must be at least 20"),
        ({"slot": 5}, "at most 10000, but it is 5e.08. Give slot and response_time in seconds"),
        ({"response_time": 10}, r"at most 100000 slots, 0\.005 s, but it is 10\.0\. Give slot"),
        ({"nodes": 10**12}, "Reduce nodes"),
    ],
)
def test_mistakes_are_named(parameters, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Photonic(**parameters).device()


def test_a_state_of_another_device_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"be \(809,\) and \(time, 1\), but it is \(5,\)"):
        Photonic().device().run(np.zeros(5), np.zeros((4, 1)), rng())
