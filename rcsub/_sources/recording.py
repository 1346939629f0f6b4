"""A state dataset made ready for a task: cut into trials, with lengths and ranges resolved."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, digest
from rcsub._base.errors import UsageError
from rcsub._devices.states import Drive, trial_slices
from rcsub._tasks.base import Task


@dataclass(frozen=True, eq=False)
class Recorded:
    """One trial of a recording. Without `readings`, it only lends its drive to a simulation."""

    name: str
    drive: Drive
    readings: Floats | None
    labels: list[str]
    duration: float | None
    notes: list[str]

    @cached_property
    def fingerprint(self) -> str:
        own = [] if self.readings is None else [self.readings, self.labels, self.duration]
        return digest([self.drive.fingerprint(), self.drive.target, own])

    def drive_only(self) -> Self:
        return replace(self, readings=None)


def trials_for(
    states: xr.Dataset, task: Task, width: int, name: str
) -> list[tuple[Task, Recorded]]:
    """Each trial with the task as resolved for it, or the reason why it cannot answer."""
    if task.closed_loop:
        raise UsageError(
            f"{task.name} must close a loop around a live device, but {name} is a recording. "
            "Leave out one of the two."
        )
    trial = states["trial"].values if "trial" in states.coords and not task.by_trial else None
    pieces = trial_slices(trial, states.sizes["time"])
    prepared = []
    for number, rows in enumerate(pieces):
        piece = states.isel(time=rows)
        try:
            prepared.append(_prepare(piece, task, width, name))
        except UsageError as error:
            where = f"{name}, trial {number}" if len(pieces) > 1 else name
            raise UsageError(f"{where}: {error}") from None
    return prepared


def _prepare(states: xr.Dataset, task: Task, width: int, name: str) -> tuple[Task, Recorded]:
    drive = Drive.of(states)
    task, held = task.resolved(width, drive), len(drive.input)
    drive = task.used_part(drive)
    notes = task.remarks(drive)
    if task.by_trial:
        drive = task.drive(np.random.default_rng(0))
    elif states.attrs.get("range_from_data"):  # that range took in the test rows
        span = Drive.spanning(drive.input, task.split.training)
        drive = replace(drive, low=span.low, high=span.high)
    timed = "time" in states.coords and states["time"].attrs.get("units") == "s"
    duration = float(np.median(np.diff(states["time"].values))) if timed else None
    labels = [str(label) for label in states["node"].values]
    if (used := task.row_split(drive).rows) + task.lookahead < held:
        notes.append(f"{task.name} uses the first {used} of its {held} rows; --split changes that")
    readings = states["states"].values[: len(drive.input)]
    return task, Recorded(name, drive, readings, labels, duration, notes)
