"""The Ikeda delay loop, against NumPy with one call of `lfilter` a round trip."""

from functools import partial

import numpy as np
from cases.harness import Race, drive
from scipy.signal import lfilter

import rcsub

STEPS = 5000


def races():
    device = rcsub.substrate("photonic", nodes=200).device()
    start, inputs, ours = drive(device, STEPS)
    peers = {"NumPy and lfilter": partial(with_lfilter, device, start, inputs)}
    yield Race("Delay loop, 200 nodes", ours, peers, 3)


def with_lfilter(device, start, inputs):
    """The same scheme: the filter's exact step for a forcing that is linear over each substep."""
    nodes, substeps = device.mask.shape[1], device.substeps
    rise = -np.expm1(-device.step)
    end = 1 - rise / device.step
    weights = np.zeros((substeps + 1, substeps))  # from f at a slot's samples to its substeps
    weights[:-1] += device.gain * (rise - end) * np.eye(substeps)
    weights[1:] += device.gain * end * np.eye(substeps)
    samples = substeps * np.arange(nodes)[:, None] + np.arange(substeps + 1)

    history, readings = start, np.empty((len(inputs), nodes))
    for t, masked in enumerate((inputs + device.input_offset) @ device.mask + device.phase):
        forcing = np.sin(history[samples] + masked[:, None]) ** 2 @ weights
        x, _ = lfilter([1.0], [1.0, rise - 1], forcing.ravel(), zi=(1 - rise) * history[-1:])
        history = np.concatenate([history[len(x) :], x])
        readings[t] = x[substeps - 1 :: substeps]
    return readings
