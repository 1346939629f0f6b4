"""The largest conditional Lyapunov exponent, by Benettin's two trajectories."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import DivergenceError, must
from rcsub._base.seeds import stream
from rcsub._devices.device import Device
from rcsub._devices.response import BLOW_UP, advance

_SEPARATION = 1e-8
"""Of the two trajectories, as a share of the state's size: far above round-off, and linear."""
_LONGEST_LEG = 16
_TRANSIENT = 0.2


def lyapunov_exponent(
    device: Device, inputs: ArrayLike, *, seed: int = 0, state: Floats | None = None
) -> float:
    """Return λ = mean of ln(d' / d) per input step, under `inputs` in [-1, 1].

    Two trajectories get the same input and the same noise. After each short leg, the second is
    drawn back along their difference and onto the device's allowed states. The difference along its
    neutral directions does not count. The first fifth of the
    steps is left out, while that difference turns into the fastest-growing direction. Divide by
    `device.duration` for 1/s. It is -inf for a device that forgets everything in one step.

    Args:
        state: Where to start; by default, a random initial state.
    """
    series = as_series(inputs, "The input")
    if len(series) < 10:
        raise must("The input", "have at least 10 steps", f"{len(series)} long", "Lengthen it")
    directions, noises = stream(seed, "perturbation"), [stream(seed, "noise") for _ in range(2)]
    here = device.initial_state(stream(seed, "initial state", 0)) if state is None else state
    least_size = float(np.linalg.norm(here)) or 1.0
    other, legs, step, length = None, [], 0, 1
    while step < len(series):
        separation = _SEPARATION * max(float(np.linalg.norm(here)), least_size)
        if other is None:
            other = device.perturb(here, separation, directions)
        else:
            gap = _gap(device, here, other)
            other = device.project(here + gap * (separation / np.linalg.norm(gap)))
        before, block = np.linalg.norm(_gap(device, here, other)), series[step : step + length]
        try:
            here, other = (
                advance(device, s, block, n)[0] for s, n in zip((here, other), noises, strict=True)
            )
        except DivergenceError:  # an unstable linear system has shown its exponent by then
            if step < 100:
                raise
            break
        if not np.abs(here).max() < BLOW_UP:  # behind readings that saturate
            break
        after = np.linalg.norm(_gap(device, here, other))
        growth = math.log(after / before) if after and before else -math.inf
        other = other if math.isfinite(growth) else None
        legs.append((step, len(block), growth))
        step += len(block)
        length = min(2 * length, _LONGEST_LEG) if abs(growth) < 1 else max(length // 2, 1)
    if not legs:
        raise DivergenceError("The state must stay finite, but it blew up at once. Lower the gain.")
    kept = np.array([leg[1:] for leg in legs if leg[0] + leg[1] > _TRANSIENT * step])
    if np.isinf(kept[:, 1]).all():
        return -math.inf
    # A difference that vanished has shrunk by at least the step from the separation to round-off.
    return float(np.maximum(kept[:, 1], math.log(1e-16 / _SEPARATION)).sum() / kept[:, 0].sum())


def _gap(device: Device, here: Floats, other: Floats) -> Floats:
    """The difference of two states, less its part along the neutral directions."""
    gap, neutral = other - here, device.neutral_directions(here).T
    return gap - neutral @ np.linalg.lstsq(neutral, gap)[0] if neutral.size else gap
