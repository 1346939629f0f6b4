"""The echo state test: do two starts synchronise under a common input?"""

from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import DivergenceError
from rcsub._devices.states import Drive
from rcsub._devices.substrate import Device, respond

TOLERANCE = 1e-3
"""Two runs agree once no reading differs by more than this share of its standard deviation."""
_UNRELATED = 1e6
_WINDOW = 50


@dataclass(frozen=True, eq=False)
class Echo:
    """The outcome of an echo state test.

    Attributes:
        distance: For each step, the largest difference in any reading between any start and the
            first, in standard deviations of that reading.
        washout: The step from which they agree; None if they never do for good.
    """

    distance: Floats
    washout: int | None

    @property
    def passed(self) -> bool:
        return self.washout is not None


def _distance(device: Device, drive: Drive, first: Floats, seed: int, start: int) -> Floats:
    try:
        other = respond(device, drive, seed, start)
    except DivergenceError:
        return np.full(len(drive.input), _UNRELATED)
    settled = first[len(first) // 2 :]
    # The floor keeps round-off in a constant reading from counting as a difference.
    spread = np.maximum(settled.std(axis=0), 1e-11 * np.abs(settled).max() + 1e-150)
    return np.asarray(np.minimum((np.abs(other - first[: len(other)]) / spread).max(1), _UNRELATED))


def distance_after(
    device: Device, drive: Drive, readings: Floats, washout: int, seed: int
) -> float:
    """How far from `readings` a second start still is, over the steps that follow the washout."""
    return float(
        _distance(device, drive.head(washout + _WINDOW), readings, seed, 1)[washout:].max()
    )


def echo_state(device: Device, inputs: Floats, *, seed: int = 0, starts: int = 4) -> Echo:
    """Run `starts` initial states through the same inputs, in [-1, 1], and the same noise.

    The test is passed if they agree throughout the last quarter of the inputs.
    """
    drive = Drive(inputs)
    first = respond(device, drive, seed)
    others = [_distance(device, drive, first, seed, start) for start in range(1, starts)]
    distance = np.max(others, axis=0)
    washout = int(np.flatnonzero(distance > TOLERANCE).max(initial=-1)) + 1
    return Echo(distance, washout if washout <= 0.75 * len(distance) else None)
