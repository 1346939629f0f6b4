"""A recording's rows for a model of it: those to fit, and those to hold out."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from rcsub._base.arrays import Indices
from rcsub._base.errors import must
from rcsub._base.paths import PathLike
from rcsub._devices.states import checked_states
from rcsub._sources.recording import Recording
from rcsub._store.datasets import open_states
from rcsub._tasks.split import share_out

FEWEST_ROWS = (100, 30)


def parted(
    recording: xr.Dataset | PathLike, split: Sequence[int] | None
) -> tuple[xr.Dataset, Indices, Indices]:
    """The recording, its training rows and its held-out rows. Each trial is split by itself."""
    is_path = isinstance(recording, str | Path)
    states = open_states(recording) if is_path else checked_states(recording)
    source = Recording(states, "the recording")
    source.require_drive("a model")
    if split is not None and (len(split) != 3 or min(split) < 0):
        raise must("split", "be the washout, training and test rows", split, "Give three counts")
    rows, asked = np.arange(states.sizes["time"]), split or (None, None, None)
    each = [(rows[trial], share_out(len(rows[trial]), *asked)) for trial in source.trials()]
    training = np.concatenate([own[lengths.training] for own, lengths in each])
    held_out = np.concatenate([own[lengths.testing] for own, lengths in each])
    if len(training) < FEWEST_ROWS[0] or len(held_out) < FEWEST_ROWS[1]:
        requirement = "give {} training rows and {} to hold out".format(*FEWEST_ROWS)
        found = f"split into {len(training)} and {len(held_out)}"
        raise must("The recording", requirement, found, "Record for longer")
    if not np.ptp(states["input"].values[training], axis=0).all():
        raise must("The input", "vary over the training rows", "constant", "Check its column")
    return states, training, held_out
