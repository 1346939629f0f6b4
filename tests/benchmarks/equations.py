"""`rcsub.Equations` against a kernel written out for the same model. Run it with `make bench`."""

import cmath
import time

import numpy as np

import rcsub
from rcsub_laser._substrate import CARRIER_LIFE, GAIN, PHOTON_LIFE, THRESHOLD, TRANSPARENT

STEPS, ROUNDS = 2000, 7


class Duffing(rcsub.Equations):
    """x'' + damping x' + x + x³ = force (u + 1)."""

    name = "duffing"
    slot: float = rcsub.param(2.0, "The time for each virtual node.")
    damping: float = rcsub.param(0.05, "The rate of friction.")
    force: float = rcsub.param(0.02, "The drive's strength.")

    def start(self, p, rng):
        return rng.normal(0, 0.1), 0.0

    @staticmethod
    def rhs(x, u, p):
        return x[1], p.force * (u + 1) - p.damping * x[1] - x[0] - x[0] ** 3

    @staticmethod
    def read(x):
        return x[0]


@rcsub.jit
def duffing(x, v, inputs, mask, h, steps, damping, force):
    readings = np.empty((len(inputs), len(mask)))
    for row in range(len(inputs)):
        for node in range(len(mask)):
            f = force * (inputs[row] * mask[node] + 1)
            for _ in range(steps):
                a1 = f - damping * v - x - x**3
                x2, v2 = x + h / 2 * v, v + h / 2 * a1
                a2 = f - damping * v2 - x2 - x2**3
                x3, v3 = x + h / 2 * v2, v + h / 2 * a2
                a3 = f - damping * v3 - x3 - x3**3
                x4, v4 = x + h * v3, v + h * a3
                a4 = f - damping * v4 - x4 - x4**3
                x, v = x + h / 6 * (v + 2 * (v2 + v3) + v4), v + h / 6 * (a1 + 2 * (a2 + a3) + a4)
            readings[row, node] = x
    return readings


@rcsub.jit
def laser_rates(field, carriers, light, pump, saturation, alpha, detuning):
    power = field.real**2 + field.imag**2
    gain = GAIN * (carriers - TRANSPARENT) / (1 + saturation * power)
    net = (gain - 1 / PHOTON_LIFE) / 2
    growth = complex(net, alpha * net - 2 * np.pi * detuning)
    return growth * field + light, (pump * THRESHOLD - carriers) / CARRIER_LIFE - gain * power


@rcsub.jit
def laser(field, carriers, phases, h, steps, lag, echo, injection, constants):
    readings, line, oldest = np.empty(phases.shape), np.full(lag + 1, field), 0
    for row, node in np.ndindex(phases.shape):
        injected = cmath.rect(injection, phases[row, node])
        for _ in range(steps):
            next_oldest = oldest + 1 if oldest < lag else 0
            de, dn = laser_rates(field, carriers, injected + echo * line[oldest], *constants)
            light = injected + echo * line[next_oldest]
            de2, dn2 = laser_rates(field + h * de, carriers + h * dn, light, *constants)
            field, carriers = field + h / 2 * (de + de2), carriers + h / 2 * (dn + dn2)
            line[oldest], oldest = field, next_oldest
        readings[row, node] = field.real**2 + field.imag**2
    return readings


def duffing_by_hand(model, device, state, u):
    mask = device.weights[0, :, 0].copy()
    return duffing(*state, u, mask, device.step, device.steps, model.damping, model.force)


def laser_by_hand(model, device, state, u):
    phases = model.depth * np.outer(u + model.input_offset, device.weights[0, :, 0])
    timing = device.step, device.steps, round(model.delay / device.step)
    constants = tuple(map(float, (model.pump, model.saturation, model.alpha, model.detuning)))
    echo = cmath.rect(model.feedback, -model.phase)
    return laser(complex(*state[:2]), state[2], phases, *timing, echo, model.injection, constants)


def race(model, by_hand):
    device, rng = model.device(), np.random.default_rng(0)
    state, u = device.initial_state(rng), rng.uniform(-1, 1, STEPS)
    runs = lambda: device.run(state, u[:, None], rng)[1], lambda: by_hand(model, device, state, u)
    np.testing.assert_allclose(*(run()[-100:] for run in runs), rtol=1e-6, atol=1e-9)
    times = np.zeros((ROUNDS, 2))
    for place in np.ndindex(times.shape):
        start = time.process_time()
        runs[place[1]]()
        times[place] = time.process_time() - start
    own, written = 1e3 * times.min(axis=0)
    print(f"{model.name:10}{own:6.0f} ms, written out {written:4.0f} ms: {own / written:.2f}")


if __name__ == "__main__":
    race(Duffing(nodes=100), duffing_by_hand)
    race(rcsub.substrate("laser"), laser_by_hand)
