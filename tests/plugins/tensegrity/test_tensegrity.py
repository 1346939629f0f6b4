"""The tensegrity against closed forms and against MuJoCo."""

import numpy as np
import pytest

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_tensegrity import Tensegrity


def rng(seed=0):
    return np.random.default_rng(seed)


def inputs(count, channels=1):
    return rng(1).uniform(-1, 1, (count, channels))


def vectors(state):
    """The bars' centres, axes, and the rates of both, each as (bar, direction)."""
    return state.reshape(6, 4, 3).transpose(1, 0, 2)


def spans(device, state):
    """Each cable, from its first end to its second."""
    centres, axes, *_ = vectors(state)
    bars, arms = device.constants["bars"], device.constants["arms"]
    ends = centres[bars] + arms[..., None] * axes[bars]
    return ends[:, 1] - ends[:, 0]


def driven(device, series):
    return device.run(device.initial_state(rng()), series, rng())


def settled(body, channels=1):
    """The rest state, which the drag does not affect. Near it every cable is taut."""
    device = body.replace(drag=8, hold=1, step=None).device(channels)
    state = driven(device, np.zeros((20, channels)))[0]
    vectors(state)[2:] = 0
    return state


@parametrize_with_checks(Tensegrity, Tensegrity(stroke=0.15, drag=8))
def test_conforms(check):
    check()


@pytest.mark.parametrize(("length", "rest"), [(1.0, 0.65), (0.4, 0.8)])
def test_equal_cables_settle_in_the_symmetric_shape(length, rest):
    body = Tensegrity(spread=0, motor_rest=2, length=length, rest=rest, drag=4, stroke=0)
    device = body.device()
    state, readings = driven(device, np.zeros((round(30 / body.hold), 1)))
    centres, axes, *_ = vectors(state)
    cables, span = spans(device, state)[:24], (3 / 8) ** 0.5 * length
    tension = 28.466 * (1 - rest) * span
    np.testing.assert_allclose(np.linalg.norm(cables, axis=1), span, rtol=1e-12)
    np.testing.assert_allclose(readings[-1, -30:], [tension] * 24 + [0] * 6, rtol=1e-11)
    np.testing.assert_allclose(axes @ axes.T, np.kron(np.eye(3), np.ones((2, 2))), atol=1e-12)
    apart = np.linalg.norm(centres[::2] - centres[1::2], axis=1)
    np.testing.assert_allclose(apart, length / 2, rtol=1e-12)

    bars, arms = device.constants["bars"][:24], device.constants["arms"][:24]
    pulls = readings[-1, -30:-6, None, None] * np.stack([cables, -cables], axis=1) / span
    for bar in range(6):
        on_its_tip = pulls[(bars == bar) & (arms > 0)].sum(axis=0)
        np.testing.assert_allclose(on_its_tip, -(6**0.5) * tension * axes[bar], atol=1e-10)


def test_every_end_has_four_passive_cables_and_one_motor():
    drawn = set()
    for seed in range(5):
        constants = Tensegrity().device(seed=seed).constants
        ends = (2 * constants["bars"] + (constants["arms"] < 0)).astype(int)
        assert np.bincount(ends[:24].ravel()).tolist() == [4] * 12
        assert sorted(ends[24:].ravel()) == list(range(12))
        drawn.add(frozenset(map(tuple, ends[24:])))
    assert len(drawn) > 1


def conserved(device, state):
    """The energy, the momentum and the angular momentum."""
    r, n, v, w = vectors(state)
    p = device.constants
    mass, inertia = p["masses"][:, None], p["masses"][:, None] * p["length"] ** 2 / 12
    stretch = np.maximum(np.linalg.norm(spans(device, state), axis=1) - p["rests"], 0)
    energy = ((mass * v**2 + inertia * w**2).sum() + p["springs"] @ stretch**2) / 2
    spin = (mass * np.cross(r, v) + inertia * np.cross(n, w)).sum(axis=0)
    return energy, (mass * v).sum(axis=0), spin


def thrown(body):
    state = settled(body)
    vectors(state)[2:] = rng(2).normal(0.1, 0.1, (2, 6, 3))
    return body.device().project(state)


def test_without_friction_the_energy_holds():
    body = Tensegrity(drag=0, damping=0, hold=1, step=5e-4, length=0.8)
    device, start = body.device(), thrown(body)
    end = device.run(start, np.zeros((10, 1)), rng())[0]
    assert conserved(device, end)[0] == pytest.approx(conserved(device, start)[0], rel=1e-7)


def test_only_the_drag_changes_the_momenta():
    body = Tensegrity(drag=0.7, damping=0.2, hold=0.25, step=5e-4)
    device, start = body.device(), thrown(body)
    end = device.run(start, inputs(8), rng())[0]
    before, after = (np.array(conserved(device, state)[1:]) for state in (start, end))
    np.testing.assert_allclose(after, before * np.exp(-0.7 * 2), atol=1e-8)


def test_its_lyapunov_exponent_is_half_the_drag():
    """Every vibration decays at that rate. The six neutral directions would make it 0."""
    device = Tensegrity(drag=1, damping=0, hold=0.25).device()
    exponent = rcsub.lyapunov_exponent(device, np.zeros(1000)) / device.duration
    assert exponent == pytest.approx(-0.5, abs=0.005)


def test_a_neutral_direction_changes_no_reading():
    device = Tensegrity().device()
    state = driven(device, inputs(5))[0]
    neutral = device.neutral_directions(state)
    assert np.linalg.matrix_rank(neutral) == 6
    plain, *moved, pushed = (
        device.run(start, inputs(5), rng())[1]
        for start in (state, *(state + 1e-6 * neutral), device.perturb(state, 1e-6, rng()))
    )
    assert np.abs(moved - plain).max() < 1e-9 < 1e-6 < np.abs(pushed - plain).max()


def test_it_converges_at_fourth_order_while_its_cables_are_taut():
    def readings(step):
        body = Tensegrity(hold=0.2, stroke=0.01, step=step)
        return body.device().run(settled(body), inputs(5), rng())[1]

    exact = readings(1e-4)
    coarse, fine = (np.linalg.norm(readings(step) - exact) for step in (2e-3, 1e-3))
    assert np.log2(coarse / fine) == pytest.approx(4, abs=0.1)


def in_mujoco(device, state, series, step, can_slacken):
    """The tensions of free rods and tendons. Only the drawn numbers come from the plugin."""
    mujoco = pytest.importorskip("mujoco")
    p, (centres, axes, *_) = device.constants, vectors(state)
    half, spec = p["length"] / 2, mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = step, [0, 0, 0]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_RK4
    for bar, mass in enumerate(p["masses"]):
        quat, inertia = np.empty(4), mass * half**2 / 3
        mujoco.mju_quatZ2Vec(quat, axes[bar])
        # Nothing twists a rod about its axis, so that moment of inertia is free to choose.
        body = spec.worldbody.add_body(
            pos=centres[bar], quat=quat, mass=mass, inertia=[inertia] * 3, ipos=[0, 0, 0]
        )
        body.explicitinertial = True
        body.add_freejoint()
        for arm in (half, -half):
            body.add_site(name=f"{bar} {arm}", pos=[0, 0, arm])
    for bars, arms in zip(p["bars"], p["arms"], strict=True):
        tendon = spec.add_tendon()
        for bar, arm in zip(bars, arms, strict=True):
            tendon.wrap_site(f"{bar} {arm}")
    model = spec.compile()
    model.tendon_stiffness[:], model.tendon_damping[:] = p["springs"], p["damping"]
    model.dof_damping[:] = p["drag"] * np.outer(p["masses"], [1] * 3 + [half**2 / 3] * 3).ravel()
    data, tensions = mujoco.MjData(model), []
    for winding in p["stroke"] * series @ device.weights[:, 0]:
        rests = p["rests"] + np.pad(winding, (24, 0))
        model.tendon_lengthspring[:] = np.c_[0 * rests if can_slacken else rests, rests]
        for _ in range(p["nodes"]):
            mujoco.mj_step(model, data, round(p["hold"] / p["nodes"] / step))
            mujoco.mj_forward(model, data)
            stretch = np.maximum(data.ten_length - rests, 0)
            tensions.append(p["springs"] * stretch + p["damping"] * data.ten_velocity)
    return np.reshape(tensions, (len(series), -1))


@pytest.mark.parametrize(
    ("settings", "goes_slack"),
    [
        ({"stroke": 0.015, "damping": 0.1, "drag": 1.5, "length": 0.8}, False),
        ({"stroke": 0.15, "damping": 0, "drag": 1, "rest": 0.9, "motor_rest": 0.9}, True),
    ],
)
def test_mujoco_gives_the_same_tensions(settings, goes_slack):
    """MuJoCo softens the damper of a tendon that can go slack, so the slack case has none."""
    body = Tensegrity(**settings, hold=0.2, step=2e-4)
    device, start, series = body.device(n_inputs=2), settled(body, 2), inputs(10, 2)
    ours = device.run(start, series, rng())[1]
    assert (ours.min() == 0) == goes_slack
    np.testing.assert_allclose(ours, in_mujoco(device, start, series, 2e-4, goes_slack), atol=1e-8)


def test_a_cable_never_pushes_and_a_slack_one_has_no_damper():
    device = Tensegrity(damping=0.5, rest=0.95, stroke=0.2, nodes=1, hold=0.03).device()
    state, slack, limp = device.initial_state(rng()), 0, 0
    for row in inputs(100):
        state, tensions = device.run(state, row[None], rng())
        taut = np.linalg.norm(spans(device, state), axis=1)[:24] > device.constants["rests"][:24]
        assert tensions.min() >= 0 and not tensions[0, :24][~taut].any()
        slack, limp = slack + (~taut).sum(), limp + (tensions[0, :24][taut] == 0).sum()
    assert slack and limp


def test_a_blow_up_does_not_read_as_slack_cables():
    device = Tensegrity().device()
    assert np.isnan(device.run(np.full(72, np.nan), inputs(1), rng())[1]).all()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"mass": 0.02},
        {"stiffness": 300, "motor_stiffness": 800, "drag": 12},
        {"damping": 2},
        {"spread": 0.9},
    ],
    ids=str,
)
def test_the_usual_step_follows_the_body(settings):
    body = Tensegrity(**settings)
    usual, fine = (
        driven(each.device(), inputs(200))[1][100:]
        for each in (body, body.replace(step=body.usual_step() / 4))
    )
    assert np.median((usual - fine).std(axis=0) / fine.std(axis=0)) < 0.02


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"step": 0.05}, "step must be below .* to resolve the fastest motion"),
        ({"length": 0.1, "stroke": 0.1}, "stroke must be at most the length of a motor cable"),
    ],
)
def test_a_senseless_setting_is_refused(settings, message):
    with pytest.raises(rcsub.UsageError, match=message):
        Tensegrity(**settings).device()


def test_most_bodies_sustain_a_sine_in_a_closed_loop():
    body, sine, held = Tensegrity(), np.sin(2 * np.pi * np.arange(1500) / 20), 0
    for seed in range(10):
        run = rcsub.free_run(body, sine, steps=1000, washout=200, noise=0.05, ridge=1e-6, seed=seed)
        held += run.escaped is None and rcsub.aligned_error(run.output[-200:], sine[:400]) < 0.05
    assert held > 5
