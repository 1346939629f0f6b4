"""The quadruped against closed forms, its symmetries, and a second implementation."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_quadruped import Quadruped, _gait
from rcsub_quadruped._anatomy import FEET, LENGTHS, MASSES, PAIRS, PLACES

ALOFT = {"gravity": 0, "floor_stiffness": 0}
SINE = _gait.sine(300)[:, None]


def rng(seed=0):
    return np.random.default_rng(seed)


def noise(steps, channels=1):
    return rng(1).uniform(-1, 1, (steps, channels))


def advance(device, x, inputs):
    """The next state as (mass, place and velocity), and the readings."""
    state, readings = device.run(np.ravel(x), inputs, rng())
    return state.reshape(30, 6), readings


def unloaded(velocity=(0, 0, 0)):
    return np.hstack([PLACES, np.tile(velocity, (30, 1))])


def settled(device):
    return advance(device, unloaded(), np.zeros((round(20 / device.duration), 1)))[0]


def turned(x, angle):
    c, s = np.cos(angle), np.sin(angle)
    return (x.reshape(-1, 3) @ [[c, s, 0], [-s, c, 0], [0, 0, 1]]).reshape(30, 6)


@parametrize_with_checks(Quadruped)
def test_conforms(check):
    check()


def test_the_body_is_a_rigid_truss_of_the_stated_size():
    assert len({frozenset(pair) for pair in PAIRS.tolist()}) == 122
    assert MASSES.sum() == pytest.approx(1.4)
    rigidity = np.zeros((122, 30, 3))
    for row, (i, j) in zip(rigidity, PAIRS, strict=True):
        row[i], row[j] = PLACES[i] - PLACES[j], PLACES[j] - PLACES[i]
    assert np.linalg.matrix_rank(rigidity.reshape(122, 90)) == 90 - 6


def test_it_falls_as_one_mass_with_drag():
    body = Quadruped(floor_stiffness=0, drag=3, hold=0.02)
    x = advance(body.device(), unloaded((1, 0, 2)), noise(25))[0]
    lag, terminal = (1 - np.exp(-3 * 0.5)) / 3, 9.81 / 3
    expected = lag, 0, (2 + terminal) * lag - terminal * 0.5
    np.testing.assert_allclose(_gait.centre(x[:, :3] - PLACES), expected, atol=1e-11)


def test_motors_and_dampers_keep_the_angular_momentum():
    device = Quadruped(**ALOFT, drag=0, stroke=3e-3, step=2e-4).device()
    start = unloaded() + rng().normal(0, 0.1, (30, 6)) * (0, 0, 0, 1, 1, 1)
    end = advance(device, start, noise(30))[0]
    before, after = (MASSES @ np.cross(x[:, :3], x[:, 3:]) for x in (start, end))
    np.testing.assert_allclose(after, before, atol=1e-6 * np.linalg.norm(before))


def test_without_losses_it_rings_with_constant_energy():
    device = Quadruped(**ALOFT, drag=0, damping=0, leg_damping=0, step=1e-4).device()

    def energy(x):
        stretch = np.linalg.norm(x[PAIRS[:, 0], :3] - x[PAIRS[:, 1], :3], axis=1) - LENGTHS
        return (device.constants["k"] @ stretch**2 + MASSES @ (x[:, 3:] ** 2).sum(axis=1)) / 2

    start = device.initial_state(rng()).reshape(30, 6)
    end = advance(device, start, np.zeros((20, 1)))[0]
    assert energy(end) == pytest.approx(energy(start), rel=1e-5)


def test_at_rest_each_foot_bears_a_quarter_of_the_weight():
    x = settled(Quadruped(spread=0).device())
    np.testing.assert_allclose(x[FEET, 2], -1.4 * 9.81 / 4 / 5000, rtol=1e-8)


@pytest.mark.parametrize(("direction", "friction"), [(1, 0.2), (-1, 0.8), (1j, 0.5)])
def test_a_sliding_body_is_braked_by_the_friction_of_its_direction(direction, friction):
    """Over a short time, at a speed far above `slip_speed`."""
    x = settled(Quadruped(spread=0).device())
    x[:, 3:5] = 100 * direction.real, 100 * direction.imag
    after = advance(Quadruped(spread=0, drag=0, hold=1e-5).device(), x, np.zeros((1, 1)))[0]
    braking = complex(*_gait.centre((x - after)[:, 3:5])) / 1e-5
    assert braking == pytest.approx(friction * 9.81 * direction, rel=1e-4)


def by_scipy(body, device, start, inputs):
    """The page's model, from a geometry of its own. Only the random draws come from the device."""
    ring = {"top": 0.04j, "left": 0.04, "bottom": -0.04j, "right": -0.04}
    points = {
        f"{side}{i}": (0.04 * i - 0.1, at.real, 0.13 + at.imag, 0.03)
        for i in range(6)
        for side, at in ring.items()
    }
    points |= {"end0": (-0.16, 0, 0.13, 0.24), "end5": (0.16, 0, 0.13, 0.24)}
    for i, x in ((0, -0.13), (5, 0.13)):
        points |= {f"foot left{i}": (x, 0.12, 0, 0.05), f"foot right{i}": (x, -0.12, 0, 0.05)}
    sensed = [tuple(label.removesuffix("@0").split("-")) for label in device.labels[:60]]
    springs = {
        pair: (k, body.damping) for pair, k in zip(sensed, device.constants["k"][:60], strict=True)
    }
    for i in range(6):
        members = [f"{side}{i}" for side in ring] + [f"end{i}"] * (i in (0, 5))
        frame = body.frame_stiffness, body.damping
        springs |= {(a, b): frame for a in members for b in members if a < b}
    for i in (0, 5):
        ties = [(f"foot left{i}", f"foot right{i}")]
        for side in ("left", "right"):
            ties += [(f"foot {side}{i}", f"{to}{i}") for to in ("end", "top", "bottom", side)]
        springs |= dict.fromkeys(ties, (body.leg_stiffness, body.leg_damping))
    incidence = np.array([[(name == b) - (name == a) for name in points] for a, b in springs])
    (k, c), table = np.array([*springs.values()]).T, np.array([*points.values()])
    natural, mass = np.linalg.norm(incidence @ table[:, :3], axis=1), table[:, 3:]

    def rest_lengths(motors):
        change = dict.fromkeys(springs, 0)
        for i, (up, side) in enumerate(motors.reshape(5, 2)):
            up, side = body.stroke * up, body.side_stroke * side + body.steer
            for name, by in {"top": up, "bottom": -up, "left": side, "right": -side}.items():
                change[f"{name}{i}", f"{name}{i + 1}"] = by
        return natural + np.array([*change.values()])

    def rate(t, y, rest):
        r, v = np.hsplit(y.reshape(30, 6), 2)
        length = np.linalg.norm(incidence @ r, axis=1)
        e = incidence @ r / length[:, None]
        tension = k * (length - rest) + c * np.sum(e * (incidence @ v), axis=1)
        force = -incidence.T @ (tension[:, None] * e) - mass * (body.drag * v + (0, 0, 9.81))
        normal = 5000 * np.maximum(-r[:, 2], 0) * np.maximum(1 - 2 * v[:, 2], 0)
        slip = v[:, :2] / np.sqrt(np.sum(v[:, :2] ** 2, axis=1) + body.slip_speed**2)[:, None]
        ahead = (r[25] - r[24])[:2]
        mu = 0.5 - 0.3 * slip @ ahead / np.linalg.norm(ahead)
        force += normal[:, None] * np.c_[-mu[:, None] * slip, np.ones(30)]
        return np.c_[v, force / mass].ravel()

    y, readings = start.ravel(), []
    for motors in np.repeat(inputs @ device.weights[:, 0], 2, axis=0):
        span, rest = (0, body.hold / 2), rest_lengths(motors)
        y = solve_ivp(rate, span, y, args=(rest,), rtol=1e-9, atol=1e-11).y[:, -1]
        stretch = np.linalg.norm(incidence @ y.reshape(30, 6)[:, :3], axis=1) - natural
        readings.append(np.tanh(stretch[:60] / 3e-3 + device.constants["w"]))
    return y.reshape(30, 6), np.reshape(readings, (len(inputs), 120))


def test_a_second_implementation_agrees_through_a_landing():
    body = Quadruped(hold=0.02, stroke=3e-3, side_stroke=2e-3, steer=1e-3, step=1e-5)
    device, inputs = body.device(2), noise(10, 2)
    start = turned(unloaded((0.3, -0.2, 0)), 1)
    start[:, 2] += 0.01
    x, readings = advance(device, start, inputs)
    y, expected = by_scipy(body, device, start, inputs)
    assert x[FEET, 2].min() < 0
    np.testing.assert_allclose(x, y, atol=1e-5)
    np.testing.assert_allclose(readings, expected, atol=1e-5)


def test_the_error_is_of_fourth_order_while_the_feet_stay_down():
    gentle = {"hold": 0.02, "stroke": 2e-4, "side_stroke": 2e-4}
    x = settled(Quadruped(**gentle).device())
    exact, *others = (
        advance(Quadruped(**gentle, step=step).device(), x, noise(20))[1]
        for step in (2e-5, 5e-4, 2.5e-4)
    )
    coarse, fine = (np.linalg.norm(readings - exact) for readings in others)
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize(
    "changes",
    [{}, {"preset": "gait"}, {"stiffness": 3e4}, {"damping": 30}, {"slip_speed": 0.01}],
    ids=str,
)
def test_the_usual_step_follows_the_parameters(changes):
    body = Quadruped(**changes)
    inputs = SINE[:60] if "preset" in changes else noise(60)
    x = advance(body.device(), unloaded(), inputs)[0]
    usual, fine = (
        advance(each.device(), x, inputs)[1] for each in (body, body.halved_step().halved_step())
    )
    assert np.median((usual - fine).std(axis=0) / fine.std(axis=0)) < 0.025


def test_a_step_that_gives_wrong_readings_is_refused():
    with pytest.raises(rcsub.UsageError, match=r"step must be below .* s to resolve"):
        Quadruped(step=5e-3).device()


def test_no_reading_shows_position_or_heading():
    device = Quadruped().device()
    x, shift = device.initial_state(rng()).reshape(30, 6), (3, -2, 0, 0, 0, 0)
    (here, first), (there, second) = (
        advance(device, start, noise(50)) for start in (x, turned(x, 2) + shift)
    )
    np.testing.assert_allclose(second, first, atol=1e-9)
    np.testing.assert_allclose(there, turned(here, 2) + shift, atol=1e-9)
    turn = (turned(x, 1e-6) - turned(x, -1e-6)) / 2e-6
    expected = np.tile(np.eye(6)[0], 30), np.tile(np.eye(6)[1], 30), turn.ravel()
    np.testing.assert_allclose(device.neutral_directions(x.ravel()), expected, atol=1e-9)


def test_the_lyapunov_exponent_at_rest_is_that_of_the_slowest_mode_that_decays():
    device, still = Quadruped().device(), np.zeros((1, 1))
    x = settled(device).ravel()
    jacobian = [
        (advance(device, x + d, still)[0] - advance(device, x - d, still)[0]).ravel() / 2e-7
        for d in 1e-7 * np.eye(180)
    ]
    rates = np.sort(np.log(np.abs(np.linalg.eigvals(jacobian))))[::-1]
    np.testing.assert_allclose(rates[:3], 0, atol=1e-6)
    assert rates[3] < -0.02
    exponent = rcsub.lyapunov_exponent(device, np.zeros(1000), state=x)
    assert exponent == pytest.approx(rates[3], rel=0.02)


def test_it_forgets_its_start_and_computes_narma2():
    body = Quadruped()
    assert rcsub.lyapunov_exponent(body.device(), noise(600)) < -0.02
    study = rcsub.compare(body, "narma2", seeds=1, features=100, jobs=1)
    assert study.scores_ideal.sel(contender="quadruped").item() < 0.04
    assert study.scores.sel(contender="quadruped") < study.scores.sel(contender="linear")


def test_each_channel_is_as_strong_as_the_first_and_has_its_own_shape():
    weights = Quadruped().input_weights(6, rng())
    np.testing.assert_allclose(np.linalg.norm(weights, axis=1), 10**0.5)
    assert np.linalg.matrix_rank(weights) == 6


def stroll(**changes):
    """The velocity and the rate of turning, in a frame that starts along the body."""
    device = Quadruped(preset="gait", spread=0, **changes).device()
    first = advance(device, unloaded(), SINE)[0]
    last = advance(device, first, SINE[:100])[0]
    moved, facing = complex(*_gait.centre(last - first)[:2]), _gait.heading(first)
    return moved / facing / 2, np.angle(_gait.heading(last) / facing) / 2


def test_it_walks_only_by_the_bias_of_its_friction():
    forwards, backwards, neither = (stroll(friction_bias=bias)[0] for bias in (0.6, -0.6, 0))
    assert forwards.real > 0.1
    assert backwards == pytest.approx(-forwards, rel=1e-6)
    assert abs(neither) < 1e-6


def test_a_steady_bend_turns_it_towards_the_shorter_side():
    right, left = (stroll(steer=steer)[1] for steer in (2e-3, -2e-3))
    assert left > np.radians(1)
    assert right == pytest.approx(-left, rel=1e-6)
