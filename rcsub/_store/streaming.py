"""Simulating straight to disk, so that only one block of readings is ever in memory."""

import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError
from rcsub._base.paths import PathLike
from rcsub._base.progress import progress
from rcsub._base.resources import require_disk
from rcsub._devices.drive import Drive
from rcsub._devices.response import Pass
from rcsub._devices.states import StateDataset
from rcsub._devices.substrate import Substrate
from rcsub._store import staging
from rcsub._store.datasets import STREAMED, require_writable
from rcsub._store.groups import open_dataset, read_attributes, write_in_blocks

BLOCK_BYTES = 4_000_000


def stream_states(
    substrate: Substrate,
    drive: Drive,
    seed: int,
    attributes: Mapping[str, Any],
    out: PathLike,
    show_progress: bool,
) -> xr.Dataset:
    """Write the state dataset of `substrate.simulate` at `out`, all of it or none, and open it."""
    target = require_writable(out, _is_streamed).resolve()
    device = substrate.device(drive.n_channels, seed)
    steps, width = len(drive.input), len(device.labels)
    rows = min(max(BLOCK_BYTES // (8 * width), 1), steps)
    unread = np.broadcast_to(np.nan, (steps, width))
    dataset = substrate.dataset(device, drive, unread, seed).assign_attrs(
        {**attributes, STREAMED: True}
    )

    def blocks() -> Iterator[Floats]:
        with progress("Simulating", steps, show_progress and steps > rows) as advance:
            run = Pass(device, drive, seed)
            while run.row < steps:
                yield (block := run.until(min(run.row + rows, steps)))
                advance(len(block))

    staging.sweep(target.parent)
    with staging.publishing(
        target, target.parent, lambda _: bool(require_writable(out, _is_streamed))
    ) as folder:
        require_disk(dataset.nbytes, folder.parent, "Simulate fewer steps, or choose another disk")
        write_in_blocks(folder, dataset, "states", blocks(), rows)
        try:
            require_writable(out, _is_streamed)  # hours may have passed
        except UsageError:
            kept = folder.rename(target.with_name(f"{target.name}-{uuid.uuid4().hex[:8]}"))
            raise UsageError(
                f"{out} must stay as it was during the simulation, but other files came there. "
                f"They are untouched, and the new states are in {kept}: move them where you like."
            ) from None
    streamed = StateDataset.of(open_dataset(target))
    del streamed.attrs[STREAMED]
    return streamed


def _is_streamed(group: Path) -> bool:
    return STREAMED in read_attributes(group)
