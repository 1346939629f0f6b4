"""A mass-spring body against OpenPRC's CPU solver, whose springs and dampers are linear.

The solver is called directly, which spares it the engine's unit conversions and files. Its
four stages all move the masses with the first one's velocity, so it is of first order, and the step
is short in order that the two agree.
"""

from functools import partial

import numpy as np
from cases.harness import Race, drive
from openprc.demlat.models.barhinge.solver_cpu import ATTR_FIXED, ATTR_FORCE_DRIVEN, CpuSolver

import rcsub

STEPS, STEP = 3, 1e-4


def races():
    device = rcsub.substrate(
        "mass-spring:k1=100,d1=1,drag=3,force=3,hold=0.2", k3=0, d3=0, step=STEP
    ).device()
    start, inputs, ours = drive(device, STEPS)
    peers = {"OpenPRC CPU solver": partial(with_openprc, device, start, inputs)}
    yield Race("Mass-spring, 30 masses, linear laws", ours, peers, 1, tolerance=1e-3)


def with_openprc(device, start, inputs):
    n, rest_length = len(device.points), np.hypot(*device.rest)
    driven = np.flatnonzero(device.weights[0])
    attributes = np.zeros(n, np.uint8)
    attributes[driven], attributes[-2:] = ATTR_FORCE_DRIVEN, ATTR_FIXED
    k1, _, d1, _ = device.laws
    bars = {"indices": device.ends, "stiffness": k1, "damping": d1, "rest_length": rest_length}
    options = {"gravity": 0.0, "global_damping": device.drag / device.mass}
    solver = CpuSolver(n, np.full(n, device.mass), attributes, bars, options=options)
    x, v = np.pad(device.points, ((0, 0), (0, 1))), np.zeros((n, 3))
    x[:-2, :2] += start.reshape(-1, 4)[:, :2]
    v[:-2, :2] = start.reshape(-1, 4)[:, 2:]
    solver.upload_state(x, v)

    readings, (first, second) = np.empty((len(inputs), len(rest_length))), device.ends.T
    for t, load in enumerate(inputs @ device.weights):
        forces = {i: {"type": "force", "value": np.array([load[i], 0, 0])} for i in driven}
        for _ in range(device.steps):
            solver.step(0.0, device.step, forces)
        readings[t] = np.linalg.norm(solver.x[second] - solver.x[first], axis=1) - rest_length
    return readings
