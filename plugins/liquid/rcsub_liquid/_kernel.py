"""Standing waves under a pressure that is constant over each input, and what a camera sees."""

import math

import numpy as np

import rcsub
from rcsub import Floats

GLINT, SLOPE, HEIGHT = range(3)


@rcsub.jit
def ripple(
    state: Floats,
    inputs: Floats,
    propagator: Floats,
    dents: Floats,
    along: Floats,
    across: Floats,
    aim: Floats,
    constants: tuple[int, float, float],
) -> tuple[Floats, Floats]:
    """Hold each input in turn. Returns the last state, and the frame after each input.

    `Tank` describes the arguments.
    """
    camera, aperture, offset = constants
    channels, modes = dents.shape
    pixels = along.shape[2]
    frames = np.empty((len(inputs), pixels * pixels))
    last = state.copy()
    height, speed, rest = last[:modes], last[modes:], np.empty(modes)
    rows = np.empty((pixels, across.shape[1]))
    first, second = np.empty(pixels * pixels), np.empty(pixels * pixels)
    for t in range(len(inputs)):
        rest[:] = 0.0
        for channel in range(channels):
            push = inputs[t, channel] + offset
            for k in range(modes):
                rest[k] += dents[channel, k] * push
        for k in range(modes):
            away, moving = height[k] - rest[k], speed[k]
            height[k] = rest[k] + propagator[0, k] * away + propagator[1, k] * moving
            speed[k] = propagator[2, k] * moving - propagator[1, k] * away

        if camera == HEIGHT:
            _sample(height, along[0], across[0], rows, frames[t])
            continue
        _sample(height, along[1], across[0], rows, first)
        _sample(height, along[0], across[1], rows, second)
        for p in range(pixels * pixels):
            square = (first[p] - aim[0, p]) ** 2 + (second[p] - aim[1, p]) ** 2
            frames[t, p] = math.exp(-square / aperture**2) if camera == GLINT else square
    return last, frames


@rcsub.jit
def _sample(height: Floats, along: Floats, across: Floats, rows: Floats, out: Floats) -> None:
    """out[i, j] = Σ along[m, i] height[m, n] across[n, j], summed over m first, into `rows`."""
    pixels, width = rows.shape
    rows[:] = 0.0
    for m in range(len(along)):
        line = height[m * width : (m + 1) * width]
        for i in range(pixels):
            weight = along[m, i]
            for n in range(width):
                rows[i, n] += weight * line[n]
    for i in range(pixels):
        for j in range(pixels):
            total = 0.0
            for n in range(width):
                total += rows[i, n] * across[n, j]
            out[i * pixels + j] = total
