"""MuJoCo models as substrates: closed forms, and the ways in which a wrapper goes quietly wrong."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import rcsub
from rcsub.testing import parametrize_with_checks
from rcsub_mujoco import MuJoCo

mujoco = pytest.importorskip("mujoco")

MASS = """<mujoco>
  <option timestep="0.001" integrator="RK4" gravity="0 0 0"/>
  <worldbody><body>
    <joint name="x" type="slide" stiffness="50" damping="2"/><geom size="0.1" mass="2"/>
  </body></worldbody>
  <actuator><motor joint="x" ctrlrange="1 5"/></actuator>
  <sensor>
    <jointpos name="x" joint="x" cutoff="1"/><jointvel name="v" joint="x" cutoff="9"/>
  </sensor>
  <keyframe><key name="out" qpos="0.5" ctrl="2"/></keyframe>
</mujoco>"""
PENDULUM = """<mujoco>
  <option timestep="0.02" integrator="RK4"/>
  <worldbody><body>
    <joint name="angle" axis="0 1 0" damping="0.1"/>
    <inertial pos="0 0 -0.5" mass="1" diaginertia="0.01 0.01 0.01"/>
  </body></worldbody>
  <actuator><motor joint="angle" gear="2"/></actuator>
  <sensor><jointpos joint="angle"/></sensor>
</mujoco>"""
HOPPER = """<mujoco>
  <option timestep="0.002"><flag sleep="enable"/></option>
  <worldbody>
    <geom type="plane" size="5 5 1"/>
    <body pos="0 0 0.12">
      <freejoint/><geom type="box" size="0.1 0.1 0.1"/><site name="middle"/>
      <body pos="0.1 0 0">
        <joint name="leg" axis="0 1 0" range="-60 90" damping="0.1"/>
        <geom type="capsule" fromto="0 0 0 0.2 0 -0.05" size="0.03"/>
      </body>
    </body>
  </worldbody>
  <tendon><fixed name="sum"><joint joint="leg" coef="2"/></fixed></tendon>
  <actuator><position joint="leg" kp="30" timeconst="0.02" delay="0.01" nsample="10"/></actuator>
  <sensor>
    <jointpos joint="leg"/><accelerometer name="shake" site="middle"/>
    <framequat name="tilt" objtype="site" objname="middle"/><tendonpos name="shake.0" tendon="sum"/>
  </sensor>
</mujoco>"""
UNSTABLE = MASS.replace('stiffness="50"', 'stiffness="1e9"')


def rng(seed=0):
    return np.random.default_rng(seed)


def inputs(count, channels=1):
    return rng(1).uniform(-1, 1, (count, channels))


def driven(device, series):
    return device.run(device.initial_state(rng()), series, rng())


@pytest.fixture
def model(tmp_path, monkeypatch):
    """Makes a substrate of a model's text, with an empty working folder."""
    monkeypatch.chdir(tmp_path)

    def made(text, **settings):
        (tmp_path / "model.xml").write_text(text)
        return MuJoCo(path="model.xml", **settings)

    return made


@parametrize_with_checks(MuJoCo)
def test_the_example_conforms(check):
    check()


def test_a_users_model_conforms(model, cli):
    model(MASS)
    assert cli("plugin", "check", "mujoco:path=model.xml").code == 0


def test_the_example_is_named_and_counted():
    assert "built-in example" in MuJoCo().table_notes()[0]
    assert MuJoCo().n_readings == len(MuJoCo().device().labels)


def test_a_mass_on_a_spring_follows_its_closed_form(model):
    """A reading that was one step old would be off by a thousandth."""
    device = model(MASS, hold=0.2, nodes=4, amplitude=0.5).device()
    start = device.initial_state(rng())
    readings = device.run(start, np.ones((10, 1)), rng())[1].reshape(-1, 2)
    rest, t, omega = (3 + 0.5 * 2) / 50, 0.05 * np.arange(1, 41), (25 - 0.25) ** 0.5
    swing = (start[1] - rest) * np.exp(-t / 2)
    x = rest + swing * (np.cos(omega * t) + np.sin(omega * t) / (2 * omega))
    v = -swing * 25 / omega * np.sin(omega * t)
    np.testing.assert_allclose(readings, np.c_[x, v], atol=1e-10)
    assert device.labels[:3] == ["x@0", "v@0", "x@1"]
    assert (device.units[:2], device.full_scale[:2], device.duration) == (["m", "m/s"], [1, 9], 0.2)
    exponent = rcsub.lyapunov_exponent(device, inputs(500)) / device.duration
    assert exponent == pytest.approx(-0.5, abs=0.02)


def test_a_pendulum_converges_on_scipys_at_fourth_order(model):
    series, errors = inputs(20, 2), []
    for step in (0.01, 0.005):
        device = model(PENDULUM, hold=0.2, nodes=1, amplitude=0.8, step=step).device(n_inputs=2)
        state, angles = device.initial_state(rng())[1:3], []
        for torque in 2 * 0.8 * series.sum(axis=1):

            def rates(_, y, torque=torque):
                return y[1], (torque - 0.1 * y[1] - 9.81 * 0.5 * np.sin(y[0])) / 0.26

            state = solve_ivp(rates, (0, 0.2), state, "DOP853", rtol=1e-13, atol=1e-13).y[:, -1]
            angles.append(state[0])
        errors.append(np.abs(driven(device, series)[1][:, 0] - angles).max())
    assert np.ptp(angles) > 1 and errors[1] < 1e-6
    assert np.log2(errors[0] / errors[1]) == pytest.approx(4, abs=0.1)


def test_a_keyframe_gives_the_pose_and_the_centres(model):
    device = model(MASS, keyframe="out", hold=5).device()
    assert device.initial_state(rng())[1] == pytest.approx(0.5, abs=0.02)
    assert driven(device, np.zeros((10, 1)))[1][-1, 0] == pytest.approx(2 / 50)


def test_clamped_controls_are_counted(model):
    series = np.array([[-1], [-0.5], [0.2], [0.6]])
    assert model(MASS, amplitude=2).device().clipped(series) == 0.5
    assert model(MASS, amplitude=1).device().clipped(series) == 0
    assert model(PENDULUM, amplitude=2).device().clipped(series) == 0


def test_pieces_equal_the_whole_exactly_with_contacts_and_delays(model):
    device, series = model(HOPPER, hold=0.08, amplitude=1).device(n_inputs=3), inputs(40, 3)
    final, whole = driven(device, series)
    state, pieces = device.initial_state(rng()), []
    for row in series:
        driven(device, series[:1])  # leaves another state in the work space
        state, readings = device.run(state, row[None], rng())
        pieces.append(readings[0])
    assert np.array_equal(pieces, whole) and np.array_equal(state, final)
    assert np.array_equal(driven(pickle.loads(pickle.dumps(device)), series)[1], whole)
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: driven(device, series)[1], range(4)))
    assert np.array_equal(runs, [whole] * 4)


def test_a_push_keeps_the_clock_and_a_unit_quaternion(model):
    device = model(HOPPER).device()
    state = driven(device, inputs(3))[0]
    pushed = device.perturb(state, 0.1, rng())
    assert pushed[0] == state[0] and 0.05 < np.linalg.norm(pushed - state) < 0.11
    for each in (pushed, device.project(1.1 * state)):
        assert np.linalg.norm(each[4:8]) == pytest.approx(1, abs=1e-14)


def test_sensors_get_labels_units_and_full_scales(model):
    hopper = model(HOPPER, nodes=1)
    device = hopper.device()
    assert device.labels[:3] == ["jointpos0", "shake.0#1", "shake.1"]
    assert device.units == ["rad", *["m/s²"] * 3, *["1"] * 4, "tendonpos"]
    assert device.full_scale == [pytest.approx(np.pi / 2), *[None] * 3, *[1] * 4, None]
    assert "no cutoff" in hopper.table_notes()[0]
    assert model(MASS).table_notes() == []


def test_a_blow_up_is_reported_and_leaves_no_log(model, tmp_path, capfd):
    device = model(UNSTABLE).device()
    with pytest.raises(rcsub.DivergenceError, match=r"MuJoCo reports: .*unstable"):
        driven(device, inputs(5))
    assert [file.name for file in tmp_path.iterdir()] == ["model.xml"]
    assert capfd.readouterr() == ("", "")
    assert mujoco.MjLogConfig.get().logto_file


def test_a_blow_up_in_the_last_step_does_not_hide_behind_a_cutoff(model):
    device = model(UNSTABLE, hold=0.001, nodes=1).device()
    state = device.initial_state(rng())
    state[1] = 0.01
    with pytest.raises(rcsub.DivergenceError):
        device.run(state, inputs(1), rng())


def test_a_blow_up_is_a_failed_run(model, cli, tmp_path):
    model(UNSTABLE)
    printed = cli("compare", "mujoco:path=model.xml", "-t", "narma2", "--seeds", 1, "--jobs", 1)
    assert "failed" in printed.out
    assert not list(tmp_path.rglob("MUJOCO_LOG.TXT"))


def test_its_id_follows_included_files_and_meshes_but_not_their_folder(tmp_path):
    def tetrahedron(height):
        return f"v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 {height}\nf 1 3 2\nf 1 2 4\nf 2 3 4\nf 1 4 3\n"

    folder = tmp_path / "first"
    folder.mkdir()
    (folder / "shape.obj").write_text(tetrahedron(1))
    (folder / "part.xml").write_text(MASS.replace('size="0.1"', 'type="mesh" mesh="shape"'))
    (folder / "model.xml").write_text(
        '<mujoco><asset><mesh file="shape.obj"/></asset><include file="part.xml"/></mujoco>'
    )
    substrate = MuJoCo(path=folder / "model.xml")
    ids, before = [substrate.fingerprint()], driven(substrate.device(), inputs(3))[1]
    copy = shutil.copytree(folder, tmp_path / "second")
    assert MuJoCo(path=copy / "model.xml").fingerprint() == ids[0]

    (folder / "part.xml").write_text((folder / "part.xml").read_text().replace('"50"', '"60"'))
    ids.append(substrate.fingerprint())
    assert not np.allclose(driven(substrate.device(), inputs(3))[1], before)
    (folder / "shape.obj").write_text(tetrahedron(2))
    assert len({*ids, substrate.fingerprint()}) == 3


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        ("<mujoco><bodies/></mujoco>", {}, "must be a model that MuJoCo compiles.*bodies"),
        (PENDULUM.replace('<motor joint="angle" gear="2"/>', ""), {}, "have a working actuator"),
        (PENDULUM.replace('<jointpos joint="angle"/>', ""), {}, "have a working sensor"),
        (HOPPER.replace('sleep="enable"', 'sensor="disable"'), {}, "have a working sensor"),
        (MASS, {"keyframe": "in"}, "no keyframe 'in'.*out"),
        (MASS, {"step": 0.01}, "step must be below 0.001 s"),
        (HOPPER, {"step": 5e-4}, "nsample of actuator 0 must be at least 2. to span its delay"),
    ],
    ids=["xml", "actuator", "sensor", "disabled", "keyframe", "step", "delay"],
)
def test_a_faulty_model_is_refused(model, text, settings, message):
    with pytest.raises(rcsub.UsageError, match=message):
        model(text, **settings)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(rcsub.UsageError, match="must be a model's file"):
        MuJoCo(path=tmp_path / "absent.xml")


def test_without_the_extra_it_is_described_and_says_what_to_install():
    script = """
import sys
sys.modules["mujoco"] = None
import rcsub
from rcsub._cli import main
for command in (["list"], ["describe", "mujoco"]):
    try:
        main(command)
    except SystemExit as stop:
        assert not stop.code
try:
    rcsub.substrate("mujoco").device()
except rcsub.UsageError as error:
    print(error)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "amplitude" in done.stdout and 'pip install ".[mujoco]"' in done.stdout
