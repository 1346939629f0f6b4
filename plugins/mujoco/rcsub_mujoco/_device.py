"""Stepping a compiled MuJoCo model."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import mujoco  # type: ignore[import-untyped, import-not-found, unused-ignore]
import numpy as np

import rcsub
from rcsub import Floats
from rcsub_mujoco._engine import SILENCE

_WHOLE = mujoco.mjtState.mjSTATE_INTEGRATION
"""All that a step depends on. Positions and velocities alone would not repeat a run exactly."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Robot(rcsub.Device):
    """The state is MuJoCo's own: the time, the positions, the velocities, and then the rest.

    Attributes:
        key: The keyframe to start from, if any.
        weights: The input's on the controls, as (channel, control).
        steps: How many lie between two readings.
        spare: Work spaces that no run is using. A closed loop cannot afford one for each input.
    """

    model: Any
    key: int | None
    scatter: float
    centres: Floats
    weights: Floats
    steps: int
    spare: list[Any] = field(default_factory=list, init=False, repr=False)

    def initial_state(self, rng: np.random.Generator) -> Floats:
        model, joints = self.model, mujoco.mjtJoint
        kinds = model.jnt_type[model.dof_jntid]
        place = np.arange(model.nv) - model.jnt_dofadr[model.dof_jntid]
        slides = (kinds == int(joints.mjJNT_SLIDE)) | (kinds == int(joints.mjJNT_FREE)) & (
            place < 3
        )
        shift = rng.normal(0, self.scatter, model.nv) * np.where(slides, model.stat.meansize, 1)
        with self._data() as data:
            if self.key is not None:
                mujoco.mj_resetDataKeyframe(model, data, self.key)
            mujoco.mj_integratePos(model, data.qpos, shift, 1)
            return self._state(data)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        model = self.model
        rcsub.require_shapes(state, inputs, mujoco.mj_stateSize(model, _WHOLE), len(self.weights))
        nodes = len(self.labels) // model.nsensordata
        readings = np.empty((len(inputs), nodes, model.nsensordata))
        with self._data(state) as data:
            control, sensed, warnings = data.ctrl, data.sensordata, data.warning.number
            for control[:], rows in zip(self._controls(inputs), readings, strict=True):
                try:
                    for node in range(nodes):
                        mujoco.mj_step(model, data, self.steps)
                        mujoco.mj_forward(model, data)  # or the sensors would be one step old
                        rows[node] = sensed
                except mujoco.FatalError as error:
                    raise _failure(data, str(error)) from None
                if np.count_nonzero(warnings):
                    raise _failure(data)
            # A step checks the state that it starts from, and a cutoff hides a blow-up.
            for check in (mujoco.mj_checkPos, mujoco.mj_checkVel, mujoco.mj_checkAcc):
                check(model, data)
            if np.count_nonzero(warnings):
                raise _failure(data)
            return self._state(data), readings.reshape(len(inputs), len(self.labels))

    def project(self, state: Floats) -> Floats:
        """With unit quaternions."""
        state = state.copy()
        mujoco.mj_normalizeQuat(self.model, state[1 : 1 + self.model.nq])
        return state

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        """Only the joints and the actuators move: not the clock, nor the solver's first guess."""
        model = self.model
        push = rng.standard_normal(2 * model.nv + model.na)
        shift, kick, activation = np.split(
            size * push / np.linalg.norm(push), [model.nv, 2 * model.nv]
        )
        with self._data(state) as data:
            mujoco.mj_integratePos(model, data.qpos, shift, 1)
            data.qvel += kick
            data.act += activation
            return self._state(data)

    def clipped(self, inputs: Floats) -> float:
        """The share of inputs that take a control out of its range, where MuJoCo clamps it."""
        if self.model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL):
            return 0.0
        (low, high), controls = self.model.actuator_ctrlrange.T, self._controls(inputs)
        beyond = np.maximum(low - controls, controls - high) > 1e-9 * (high - low)
        return float((beyond & self.model.actuator_ctrllimited.astype(bool)).any(axis=1).mean())

    def _controls(self, inputs: Floats) -> Floats:
        """A matrix product's round-off depends on its number of rows, and contacts magnify that."""
        controls = np.tile(self.centres, (len(inputs), 1))
        for channel, weights in zip(inputs.T, self.weights, strict=True):
            controls += np.outer(channel, weights)
        return controls

    @contextmanager
    def _data(self, state: Floats | None = None) -> Iterator[Any]:
        """A work space that holds `state` and nothing else. One that met an error is dropped."""
        with SILENCE:
            try:
                data = self.spare.pop()
                mujoco.mj_resetData(self.model, data)
            except IndexError:
                data = mujoco.MjData(self.model)
            if state is not None:
                mujoco.mj_setState(self.model, data, np.array(state, np.float64), _WHOLE)
            yield data
            self.spare.append(data)

    def _state(self, data: Any) -> Floats:
        state = np.empty(mujoco.mj_stateSize(self.model, _WHOLE))
        mujoco.mj_getState(self.model, data, state, _WHOLE)
        return state

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"spare": []}


def _failure(data: Any, error: str = "") -> rcsub.DivergenceError:
    """Every warning spoils the readings: a blow-up, a singular inertia, or contacts left out."""
    warned = [
        mujoco.mju_warningText(int(kind), max(int(data.warning.lastinfo[kind]), 0))
        for kind in np.flatnonzero(data.warning.number)
    ]
    report = " ".join(" ".join([*warned[:1], error]).split()).rstrip(".")
    return rcsub.DivergenceError(
        f"The simulation must run without a warning, but by {data.time:.4g} s MuJoCo reports: "
        f"{report}. Lower step or amplitude, or mend the model."
    )
