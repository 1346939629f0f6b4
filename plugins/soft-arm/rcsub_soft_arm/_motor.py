"""A square-wave motor program, kept in whatever the loop is closed around."""

from dataclasses import dataclass

import numpy as np

import rcsub
from rcsub import Floats

PERIOD = 10  # steps
WASHOUT, TEACHING, SETTLING = 500, 5000, 2 * PERIOD  # steps
FLIPS = 0.05
"""The share of the teacher's commands that are reversed, to teach the readout to steer back."""
HELD, AFTER = 100, 50  # periods of free running before the push, and from its start
PUSHING = 2 * PERIOD  # steps


@dataclass(frozen=True, kw_only=True, eq=False)
class Servo(rcsub.Device):
    """The control with no body. It reads its own angle, or with a `decay` of 0 its command."""

    decay: float

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, 1)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        angles = np.empty((len(inputs), 1))
        for t, command in enumerate(inputs[:, 0]):
            state = angles[t] = command + self.decay * (state - command)
        return state, angles


def square_wave(steps: int) -> Floats:
    """sgn sin(2π t / PERIOD), counted in whole steps because the sine's zeros have no sign."""
    return np.where(np.arange(steps) % PERIOD < PERIOD // 2, 1.0, -1.0)


def perform(device: rcsub.Device, seed: int) -> tuple[Floats, Floats]:
    """Teach a device the wave, close the loop, and push it through its second input channel.

    Returns the command of each free step, and the device's state after it.
    """
    teacher, rng = square_wave(TEACHING + 1), rcsub.stream(seed, "noise")
    flipped = rcsub.stream(seed, "teacher noise").random(TEACHING) < FLIPS
    flipped[-SETTLING:] = False
    taught = np.column_stack([np.where(flipped, -1, 1) * teacher[:-1], np.zeros(TEACHING)])
    start = device.initial_state(rcsub.stream(seed, "initial state"))
    state, readings = device.run(start, taught, rng)
    readout = rcsub.fit(readings, teacher[1:], washout=WASHOUT)

    def command(row: Floats) -> Floats:
        return np.where(readout(row) > 0, 1.0, -1.0)

    loop = rcsub.close_loop(device, command, n_outside=1)
    state, commands, states = loop.start(state, command(readings[-1])), [], []
    for step in range(-HELD * PERIOD, AFTER * PERIOD):
        state, (row,) = loop.run(state, np.array([[float(0 <= step < PUSHING)]]), rng)
        commands.append(row[-1])
        states.append(state[:-1])
    return np.array(commands), np.array(states)


def wrong_bits(commands: Floats) -> float:
    """The share of commands that differ from the square wave, at the phase that fits them best."""
    wave = square_wave(len(commands) + PERIOD)
    return min(float(np.mean(commands != wave[s : s + len(commands)])) for s in range(PERIOD))


def recovery(commands: Floats) -> float:
    """Periods until `commands` are a perfect wave for good; infinite unless ten periods follow."""
    starts = range(0, len(commands) - 10 * PERIOD + 1)
    return next((s / PERIOD for s in starts if not wrong_bits(commands[s:])), np.inf)


def mean_period(commands: Floats) -> float:
    """Steps between rising edges; infinite if there are not two."""
    rising = np.flatnonzero(np.diff(commands) > 0)
    return float(np.diff(rising).mean()) if len(rising) > 1 else np.inf
