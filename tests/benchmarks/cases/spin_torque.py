"""The default spin-torque array, against RK4 in NumPy, vectorised across devices."""

from functools import partial

import numpy as np
from cases.harness import Race, drive

import rcsub

STEPS = 100


def races():
    device = rcsub.substrate("spin-torque", input_phase=0.05, hold=3.33).device()
    start, inputs, ours = drive(device, STEPS)
    peers = {"NumPy RK4": partial(with_numpy, device, start, inputs)}
    yield Race(f"Spin-torque, {len(start) // 3} devices", ours, peers, 300, tolerance=1e-9)


def with_numpy(device, start, inputs):
    h, damping, anisotropy, spin_field, asymmetry, _, input_phase = device.constants
    applied, (cos, sin) = device.static[2], device.carrier.T

    def rate(m, bx):
        x, y, z = m
        spin = spin_field / (1 + asymmetry * x)
        by, bz = -spin * z, applied + anisotropy * z + spin * y
        # Written out, as np.cross is several times slower on arrays this small.
        px, py, pz = z * by - y * bz, x * bz - z * bx, y * bx - x * by
        relaxation = np.array([y * pz - z * py, z * px - x * pz, x * py - y * px])
        return np.array([px, py, pz]) + damping * relaxation

    m, readings = start.reshape(-1, 3).T.copy(), np.empty((len(inputs), len(start)))
    for t, phase in enumerate(input_phase * inputs @ device.weights):
        microwave = device.microwave * (np.outer(cos, np.cos(phase)) - np.outer(sin, np.sin(phase)))
        for k in range(0, len(microwave) - 1, 2):
            a = rate(m, microwave[k])
            b = rate(m + h / 2 * a, microwave[k + 1])
            c = rate(m + h / 2 * b, microwave[k + 1])
            d = rate(m + h * c, microwave[k + 2])
            m = m + h / 6 * (a + 2 * (b + c) + d)
            m /= np.sqrt((m * m).sum(axis=0))
        readings[t] = m.T.ravel()
    return readings
