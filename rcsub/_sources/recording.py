"""A state dataset as a source. It answers only for the drive that it had, trial by trial."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, Indices, digest
from rcsub._base.errors import UsageError, blaming, must
from rcsub._devices.drive import Drive, trial_slices
from rcsub._devices.restart import Restart
from rcsub._devices.substrate import Substrate
from rcsub._model.model import ModelRecord
from rcsub._readout.measurement import Measurement
from rcsub._registry.saved import restore_unaided
from rcsub._sources.inputs import RecordedInput, TaskInput
from rcsub._sources.source import Response, Source
from rcsub._tasks.base import Task

_MOST_NOTES = 12


@dataclass(frozen=True, eq=False)
class Recording(Source):
    dataset: xr.Dataset
    label: str = "recording"
    takes_drive = False

    def __str__(self) -> str:
        return self.label

    @property
    def measured(self) -> bool:
        """Whether an instrument read it, and so its noise is in it already."""
        return not self.dataset.attrs.get("substrate")

    @cached_property
    def fingerprint(self) -> str:
        response = self.respond(drive := Drive.of(self.dataset), 0)
        order = self.dataset["priority"].values if "priority" in self.dataset.coords else None
        own = response.readings, response.labels, response.duration, order
        return digest([drive.fingerprint(), own, response.units, response.full_scale])

    @cached_property
    def _full_scales(self) -> list[float | None]:
        """Simulated states that hold none get those of their model, where that is installed."""
        states, by_label = self.dataset, {}
        if "full_scale" in states.coords:
            held = np.broadcast_to(states["full_scale"].values, states.sizes["node"]).tolist()
            return [None if math.isnan(scale) else scale for scale in held]
        if not self.measured:
            with suppress(UsageError):
                model = restore_unaided(ModelRecord(**states.attrs["substrate"]))
                model.require_memory()
                device = model.device(states.sizes["channel"], states.attrs.get("seed") or 0)
                by_label = dict(zip(device.labels, device.each_full_scale(), strict=True))
        return [by_label.get(str(label)) for label in states["node"].values]

    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        notes = [*self.dataset.attrs.get("notes", []), *(n for each in inputs for n in each.notes)]
        if not self.measured and None in self._full_scales:
            notes.insert(0, "no full scale is known, so its largest reading stands for one")
        return {
            "role": "recording",
            "family": self.label,
            "description": "A recording."
            if self.measured
            else "The stored states of a simulation.",
            "measured": self.measured,
            "own_noise": "as measured" if self.measured else None,
            "notes": list(dict.fromkeys(notes))[:_MOST_NOTES],
        }

    def run_fields(self) -> dict[str, Any]:
        return {"substrate": None, "recording": self.fingerprint}

    def count_readings(self, n_inputs: int) -> int:
        return self.dataset.sizes["node"]

    def count_channels(self, task: Task) -> int:
        return self.dataset.sizes["channel"]

    def inputs(self, task: Task, width: int) -> list[tuple[Task, TaskInput]]:
        """One for each trial, or the reason why the recording cannot answer the task."""
        if (kind := task.task_kind()).closes_loop:
            raise UsageError(
                f"{task.name} must close a loop around a live device, but {self} is a recording. "
                "Leave out one of the two."
            )
        trials = [slice(None)] if kind.by_trial else self.trials()
        prepare, found = self._examples if kind.by_trial else self._series, []
        for number, rows in enumerate(trials):
            with blaming(f"{self}, trial {number}" if len(trials) > 1 else str(self)):
                resolved, drive, notes = prepare(task, width, rows)
                input = RecordedInput(
                    resampled="trials" if len(trials) > 1 else "blocks of test rows",
                    rows=rows,
                    notes=notes,
                    recorded=drive,
                )
                input.targets(resolved, drive)
            found.append((resolved, cast(TaskInput, input)))
        return found

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        states = self.dataset
        timed = "time" in states.coords and states["time"].attrs.get("units") == "s"
        duration = float(np.median(np.diff(states["time"].values))) if timed else None
        labels = [str(label) for label in states["node"].values]
        units = states["units"].values if "units" in states.coords else "1"
        readings = states["states"].values[: len(drive.input)]
        return Response(
            readings,
            labels,
            list(map(str, np.broadcast_to(units, len(labels)))),
            self._full_scales,
            duration,
        )

    def measurement(self, asked: Measurement) -> Measurement:
        if asked.mismatch:
            found = "a recording, of which there is no second copy"
            raise must(str(self), "be simulated for --mismatch", found, "Leave out one of the two")
        floor = None if self.measured else asked.floor
        return replace(asked, floor=floor, own_noise=False, restart=False)

    def with_own_noise(self) -> Source | None:
        return self if self.measured else None

    def as_substrate(self, use: str) -> Substrate:
        remedy = "Score it with compare or evaluate, or diagnose its memory, ipc or rank"
        raise must(
            f"What is {use}", "be a substrate", "a recording, which takes no new drive", remedy
        )

    def during(self, rows: slice) -> Self:
        return replace(self, dataset=self.dataset.isel(time=rows))

    def varies(self, width: int) -> bool:
        return width < self.dataset.sizes["node"] and "priority" not in self.dataset.coords

    def selections(self, response: Response, width: int, seed: int) -> list[Indices]:
        if "priority" not in self.dataset.coords:
            return super().selections(response, width, seed)
        return [np.sort(self.dataset["priority"].values.argsort()[:width])]

    def sample(self, drive: Drive, washout: int, seed: int) -> tuple[Floats, Floats, int]:
        longest = self.dataset.isel(time=max(self.trials(), key=lambda s: s.stop - s.start))
        washout = min(washout, longest.sizes["time"] // 10)
        return longest["states"].values, longest["input"].values, washout

    def own_series(self) -> list[Any]:
        held = self.dataset.variables
        return [held[key].values if key in held else 0 for key in ("input", "target", "trial")]

    def trials(self) -> list[slice]:
        numbers = self.dataset["trial"].values if "trial" in self.dataset.coords else None
        return trial_slices(numbers, self.dataset.sizes["time"])

    def _series(self, task: Task, width: int, rows: slice) -> tuple[Task, Drive, list[str]]:
        drive = Drive.of(self.dataset.isel(time=rows))
        task = task.resolved(width, held := len(drive.input))
        if task.lengths:  # one that has data of its own compares all of them with the recording's
            drive = drive.head(task.split.rows + task.lookahead)
        task.accept(drive)
        notes = task.remarks(drive)
        if self.dataset.attrs.get("range_from_data"):  # that range took in the test rows
            span = Drive.spanning(drive.input, task.split.training)
            drive = replace(drive, low=span.low, high=span.high)
        if (used := task.split.rows) + task.lookahead < held:
            notes.append(
                f"{task.name} uses the first {used} of its {held} rows; --split changes that"
            )
        return task, drive, notes

    def _examples(self, task: Task, width: int, rows: slice) -> tuple[Task, Drive, list[str]]:
        """Only the task knows its examples' classes, so the input must be the task's own."""
        task = task.resolved(width)
        drive = TaskInput().drive(task, self.dataset.attrs.get("seed") or 0)
        if not np.array_equal(drive.input, self.dataset["input"].values):
            found = "another, and a recording cannot be given a new drive"
            remedy = "Choose a task that follows from the recorded input"
            raise must(f"The input of {task.name}", "be that of its own examples", found, remedy)
        return task, drive, []
