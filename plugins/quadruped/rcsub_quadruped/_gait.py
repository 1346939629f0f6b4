"""Teaching a body its gait, letting it walk by its own sensors, and judging each stride."""

from collections.abc import Callable

import numpy as np

import rcsub
from rcsub import Floats
from rcsub_quadruped._anatomy import BOTTOM, FEET, HEAD, MASSES, TAIL, TOP

STRIDE = 20
"""Inputs in one period of the taught sine."""
LESSON, WASHOUT, TEACHER_NOISE, RIDGE = 50 * STRIDE, 5 * STRIDE, 0.1, 1e-6
MOTOR_LIMIT = 1.2
PUSH_DIRECTION = (-2 + 1j) / 5**0.5
"""Backwards and to the left, with the heading as the real axis."""
LEAST_SPEED, MOST_ERROR, LEAST_UPRIGHT = 0.1, 0.1, 0.9

Controller = Callable[[Floats], Floats]


def sine(steps: int) -> Floats:
    return np.sin(2 * np.pi * np.arange(steps) / STRIDE)


def teach(
    body: rcsub.Device, noise: float, rng: np.random.Generator
) -> tuple[dict[str, Controller], Floats, Floats]:
    """The readout and its controls, and the state and readings at the end of the lesson.

    The motors follow a noisy sine, and the readout learns the clean sine's next value. So it also
    learns to steer back to it.
    """
    wave = sine(LESSON + 1)[:, None]
    taught = wave[:-1] + rng.normal(0, TEACHER_NOISE, (LESSON, 1))
    state, readings = body.run(body.initial_state(rng), taught, rng)
    measured = readings + rng.normal(0, noise, readings.shape)
    readout = rcsub.fit(measured, wave[1:], washout=WASHOUT, ridge=RIDGE)
    shuffled = rng.permutation(readout.weights)
    controllers: dict[str, Controller] = {
        "trained": readout,
        "shuffled": lambda sensed: (sensed - readout.mean) @ shuffled + readout.intercept,
        "disconnected": lambda sensed: readout(measured[-1]),
    }
    return controllers, state, readings[-1]


def walk(
    body: rcsub.Device,
    controller: Controller,
    state: Floats,
    readings: Floats,
    *,
    steps: range,
    push: float,
    noise: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The commands, and the places (step, mass, axis) before each and after the last.

    The push comes before the step numbered 0.
    """
    commands, places = [], [state.reshape(-1, 6)[:, :3]]
    for step in steps:
        state = pushed(state, push) if step == 0 else state
        sensed = readings + rng.normal(0, noise, readings.shape)
        command = np.clip(controller(sensed), -MOTOR_LIMIT, MOTOR_LIMIT)
        state, [readings] = body.run(state, command[None], rng)
        commands.append(command[0])
        places.append(state.reshape(-1, 6)[:, :3])
    return np.array(commands), np.array(places)


def pushed(state: Floats, speed: float) -> Floats:
    """The state after a blow that adds this speed to all but the feet."""
    x = state.reshape(-1, 6).copy()
    kick = speed * PUSH_DIRECTION * heading(x)
    x[: FEET[0], 3:5] += kick.real, kick.imag
    return x.ravel()


def centre(places: Floats) -> Floats:
    """The centre of mass of places (..., mass, axis)."""
    return np.asarray(np.average(places, axis=-2, weights=MASSES))


def heading(places: Floats) -> np.ndarray:
    """The direction from tail to head along the floor, as a complex number of modulus 1."""
    ahead = places[..., HEAD, :] - places[..., TAIL, :]
    return np.asarray(np.exp(1j * np.arctan2(ahead[..., 1], ahead[..., 0])))


def strides(commands: Floats, places: Floats, hold: float) -> dict[str, Floats]:
    """For each stride: the speed along the heading, the command's error, and how upright it stays.

    The last is the least cosine of the tilt of any ring.
    """
    moves = np.diff(centre(places), axis=0)
    forward = ((moves[:, 0] + 1j * moves[:, 1]) / heading(places[1:])).real
    uprights = places[1:, TOP:TAIL:4] - places[1:, BOTTOM:TAIL:4]
    cosines = uprights[..., 2] / np.linalg.norm(uprights, axis=-1)
    reference = sine(3 * STRIDE)
    errors = [rcsub.aligned_error(each, reference) for each in commands.reshape(-1, STRIDE)]
    return {
        "speed": forward.reshape(-1, STRIDE).mean(axis=1) / hold,
        "error": np.array(errors),
        "upright": cosines.reshape(len(errors), -1).min(axis=1),
    }


def in_gait(speed: Floats, error: Floats, upright: Floats) -> np.ndarray:
    """Speed alone would not do, since on this floor any strong shaking moves a body forwards."""
    return (speed >= LEAST_SPEED) & (error < MOST_ERROR) & (upright > LEAST_UPRIGHT)


def strides_to_recover(good: np.ndarray) -> float:
    """The strides until all the rest are good; infinite unless that is at least half of them."""
    lost = int(np.flatnonzero(~good).max(initial=-1)) + 1
    return lost if lost <= len(good) / 2 else np.inf
