"""Kernel rank and generalisation rank: how many directions different histories span."""

import numpy as np
import scipy

from rcsub._base.arrays import Floats
from rcsub._base.seeds import stream
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.response import respond

NOISE_40DB = 0.01
_HISTORY, _COMMON = 20, 4
_WASHOUT_BLOCKS = 25


def standardised(readings: Floats, reference: Floats | None = None) -> Floats:
    """Centre the readings, in the standard deviations of `reference`. Constant ones become 0."""
    reference = readings if reference is None else reference
    varies = np.ptp(reference, axis=0) > 4 * np.spacing(np.abs(reference).max(axis=0))
    spread = reference.std(axis=0)
    centred: Floats = readings - readings.mean(axis=0)
    centred /= np.where(varies & (spread > 0), spread, np.inf)
    return centred


def round_off(width: int) -> float:
    """The share of the strongest direction below which a direction is not counted."""
    return float(np.sqrt(width * np.finfo(np.float64).eps))


def ranks(readings: Floats, reference: Floats | None = None) -> tuple[int, int]:
    """How many principal components stand above round-off, and above noise at 40 dB."""
    spreads = scipy.linalg.svdvals(standardised(readings, reference)) / np.sqrt(len(readings))
    floor = round_off(readings.shape[1]) * max(spreads[0], 1)
    return int(np.sum(spreads > floor)), int(np.sum(spreads > NOISE_40DB))


def after_common_ending(device: Device, seed: int, binary: bool) -> Floats:
    """Readings after histories that differ, but end in the same four inputs."""
    rng, count = stream(seed, "generalisation"), 2 * len(device.labels) + _WASHOUT_BLOCKS
    blocks = random_input(count * (_HISTORY + _COMMON), binary, rng).reshape(count, -1)
    blocks[:, _HISTORY:] = blocks[0, _HISTORY:]
    readings = respond(device, Drive(blocks.ravel()), seed)
    return readings[blocks.shape[1] - 1 :: blocks.shape[1]][_WASHOUT_BLOCKS:]


def random_input(steps: int, binary: bool, rng: np.random.Generator) -> Floats:
    """Independent inputs: uniform in [-1, 1], or its two ends."""
    uniform = rng.uniform(-1, 1, steps)
    return np.where(uniform > 0, 1.0, -1.0) if binary else uniform
