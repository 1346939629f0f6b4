"""The default mass-spring body, against RK4 in NumPy, vectorised across springs."""

from functools import partial

import numpy as np
from cases.harness import Race, drive

import rcsub

STEPS = 300


def races():
    device = rcsub.substrate("mass-spring:k1=100,k3=200,d1=1,d3=2,drag=3,force=3,hold=0.2").device()
    start, inputs, ours = drive(device, STEPS)
    peers = {"NumPy RK4": partial(with_numpy, device, start, inputs)}
    yield Race("Mass-spring, 30 masses", ours, peers, 50)


def with_numpy(device, start, inputs):
    # A dense incidence matrix gathers and scatters faster than indexing and np.add.at.
    masses = np.eye(len(device.points))[:, :-2]
    incidence = masses[device.ends[:, 1]] - masses[device.ends[:, 0]]
    gather, scatter = incidence.T.copy(), -incidence / device.mass
    rest_length, (k1, k3, d1, d3), h = np.hypot(*device.rest), device.laws, device.step

    def rate(y, push):
        relative = y @ gather
        span = relative[:2] + device.rest
        length = np.hypot(span[0], span[1])
        along, stretch = span / length, length - rest_length
        speed = along[0] * relative[2] + along[1] * relative[3]
        tension = stretch * (k1 + k3 * stretch * stretch) + speed * (d1 + d3 * speed * speed)
        acceleration = tension * along @ scatter - device.drag / device.mass * y[2:]
        acceleration[0] += push
        return np.concatenate([y[2:], acceleration])

    y, readings = start.reshape(-1, 4).T.copy(), np.empty((len(inputs), len(rest_length)))
    for t, push in enumerate(inputs @ device.weights / device.mass):
        for _ in range(device.steps):
            a = rate(y, push)
            b = rate(y + h / 2 * a, push)
            c = rate(y + h / 2 * b, push)
            d = rate(y + h * c, push)
            y = y + h / 6 * (a + 2 * (b + c) + d)
        readings[t] = np.hypot(*(y[:2] @ gather + device.rest)) - rest_length
    return readings
