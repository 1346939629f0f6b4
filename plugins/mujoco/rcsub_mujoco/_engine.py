"""Reading a MuJoCo model: its sensors, its controls and its step."""

import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import mujoco  # type: ignore[import-untyped, import-not-found, unused-ignore]
import numpy as np

import rcsub
from rcsub import Floats

_UNITS = {
    "m": "tendonpos tendonlimitpos framepos subtreecom rangefinder geomdist geomfromto",
    "m/s": "velocimeter tendonvel tendonlimitvel framelinvel subtreelinvel",
    "m/s²": "accelerometer framelinacc",
    "rad/s": "gyro ballangvel frameangvel",
    "rad/s²": "frameangacc",
    "N": "touch force tendonactfrc tendonlimitfrc",
    "N m": "torque",
    "J": "e_potential e_kinetic",
    "1": "ballquat framequat framexaxis frameyaxis framezaxis geomnormal insidesite",
}
_JOINT_UNITS = {
    ("rad", "m"): "jointpos jointlimitpos",
    ("rad/s", "m/s"): "jointvel jointlimitvel",
    ("N m", "N"): "jointactfrc jointlimitfrc",
}
"""Of a joint that turns, and of one that slides."""
_PLACES = ("paths", "npaths", "nbuffer")


class _Silence:
    """Keeps MuJoCo from writing MUJOCO_LOG.TXT, or to the console, while any thread is inside.

    The setting belongs to the whole process, so the last to leave gives the user's own back.
    """

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._usual, silent = mujoco.MjLogConfig.get(), mujoco.MjLogConfig.get()
                silent.logto_file = silent.logto_console = False
                silent.set()
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._usual.set()


SILENCE = _Silence()


class Sensor(NamedTuple):
    """One number that a sensor gives."""

    label: str
    unit: str
    full_scale: float | None


def load(path: Path) -> Any:
    """Compile a model that neither restarts after a blow-up nor remembers more than its state."""
    if not path.is_file():
        raise rcsub.must(str(path), "be a model's file", "not one", "Check the path")
    try:
        with SILENCE:
            model = mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError) as error:
        found = f"refused: {' '.join(str(error).split()).rstrip('.')}"
        raise rcsub.must(str(path), "be a model that MuJoCo compiles", found, "Mend it") from None
    flags = mujoco.mjtDisableBit
    for part, count, flag in (
        ("actuator", model.nu, flags.mjDSBL_ACTUATION),
        ("sensor", model.nsensordata, flags.mjDSBL_SENSOR),
    ):
        if not count or model.opt.disableflags & int(flag):
            remedy = f"Add an <{part}> section, which a URDF file lacks, and leave it enabled"
            raise rcsub.must(str(path), f"have a working {part}", "without one", remedy)
    if model.flex_ipc.any():
        found = "using it, and that has a memory outside MuJoCo's state"
        raise rcsub.must(str(path), "do without IPC contact", found, 'Remove ipc="true"')
    model.opt.disableflags |= int(flags.mjDSBL_AUTORESET)
    model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    return model


def contents(model: Any) -> Iterator[bytes]:
    """Every value of a compiled model, but not where its files lay, which its saved form holds."""
    for holder in (model, model.opt, model.stat):
        for name in dir(holder):
            if name.startswith("_") or name in _PLACES or name.endswith("_pathadr"):
                continue
            if isinstance(value := getattr(holder, name), np.ndarray | bytes | int | float):
                yield name.encode() + np.asarray(value).tobytes()


def fit_step(model: Any, slot: float, step: float | None) -> None:
    """Shorten the model's step, or the one that is asked for, until whole steps fill a slot."""
    own = model.opt.timestep
    steps = rcsub.count_steps(slot, step, accurate=own, longest=own * (1 + 1e-9))
    model.opt.timestep = step = slot / steps
    for part, delays, samples, periods in (
        ("actuator", model.actuator_delay, model.actuator_history[:, 0], 0.0),
        ("sensor", model.sensor_delay, model.sensor_history[:, 0], model.sensor_interval[:, 0]),
    ):
        # MuJoCo would silently shorten a delay that its buffer does not span.
        needed = np.ceil(np.round(delays / np.maximum(periods, step), 9)).astype(int)
        for index in np.flatnonzero(samples < needed):
            requirement = f"be at least {needed[index]} to span its delay in steps of {step:.3g} s"
            thing = f"The nsample of {part} {getattr(model, part)(index).name or index}"
            remedy = "Raise it in the model, or let the model's own steps fill hold / nodes"
            raise rcsub.must(thing, requirement, samples[index], remedy)


def keyframe(model: Any, name: str | None) -> int | None:
    names = [model.key(index).name for index in range(model.nkey)]
    if name is not None and name not in names:
        raise rcsub.unknown("keyframe", name, filter(None, names), "Name one of the model's")
    return None if name is None else names.index(name)


def controls(model: Any, key: int | None) -> tuple[Floats, Floats]:
    """Each control's centre and reach."""
    low, high = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, [-1, 1]).T
    return (low + high) / 2 if key is None else model.key_ctrl[key].copy(), (high - low) / 2


def sensors(model: Any) -> list[Sensor]:
    """In the order of `sensordata`. Names that would be repeated get their place in it."""
    found = []
    for index in range(model.nsensor):
        kind = mujoco.mjtSensor(model.sensor_type[index]).name.removeprefix("mjSENS_").lower()
        name, size = model.sensor(index).name or f"{kind}{index}", model.sensor_dim[index]
        labels = [name] if size == 1 else [f"{name}.{part}" for part in range(size)]
        unit, scale = _unit(model, index, kind), _full_scale(model, index, kind)
        found += [Sensor(label, unit, scale) for label in labels]
    counts = Counter(sensor.label for sensor in found)
    return [
        sensor._replace(label=f"{sensor.label}#{place}") if counts[sensor.label] > 1 else sensor
        for place, sensor in enumerate(found)
    ]


def _unit(model: Any, index: int, kind: str) -> str:
    """Where the model decides the unit, the sensor's kind stands for it."""
    for units, kinds in _JOINT_UNITS.items():
        if kind in kinds.split():
            slides = model.jnt_type[model.sensor_objid[index]] == mujoco.mjtJoint.mjJNT_SLIDE
            return units[1] if slides else units[0]
    if kind.startswith("tendon"):
        first = model.tendon_adr[model.sensor_objid[index]]
        if model.wrap_type[first] == int(mujoco.mjtWrap.mjWRAP_JOINT):  # a sum of joints' places
            return kind
    return next((unit for unit, kinds in _UNITS.items() if kind in kinds.split()), kind)


def _full_scale(model: Any, index: int, kind: str) -> float | None:
    """What the model says of a sensor's span: a unit vector's, its cutoff, or its joint's range."""
    if kind in _UNITS["1"].split():
        return 1.0
    if model.sensor_cutoff[index] > 0:
        return float(model.sensor_cutoff[index])
    target = model.sensor_objid[index]
    if kind == "jointpos" and model.jnt_limited[target]:
        return float(np.abs(model.jnt_range[target]).max())
    if kind == "tendonpos" and model.tendon_limited[target]:
        return float(np.abs(model.tendon_range[target]).max())
    return None
