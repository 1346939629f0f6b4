"""The echo state test: do two starts synchronise under a common input?"""

from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import DivergenceError
from rcsub._base.seeds import stream
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.response import respond
from rcsub._devices.restart import ECHO_TOLERANCE, UNRELATED, distances, settled_spread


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


def echo_state(device: Device, inputs: Floats, *, seed: int = 0, starts: int = 4) -> Echo:
    """Run `starts` initial states through the same inputs, in [-1, 1], and the same noise.

    The test is passed if they agree throughout the last quarter of the inputs.
    """
    drive = Drive(inputs)
    device.project(device.initial_state(stream(seed, "initial state")))  # a real one refuses
    first = respond(device, drive, seed)
    spread = settled_spread(first)
    try:
        gaps = (respond(device, drive, seed, start) - first for start in range(1, starts))
        distance = np.max([distances(gap, spread) for gap in gaps], axis=0)
    except DivergenceError:
        distance = np.full(len(first), UNRELATED)
    washout = int(np.flatnonzero(distance > ECHO_TOLERANCE).max(initial=-1)) + 1
    return Echo(distance, washout if washout <= 0.75 * len(distance) else None)
