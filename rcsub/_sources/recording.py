"""A state dataset as a source. It answers only for the drive that it had, trial by trial."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices, digest
from rcsub._base.errors import UsageError, blaming, must
from rcsub._devices.drive import Drive, trial_slices
from rcsub._devices.restart import Restart
from rcsub._devices.substrate import Substrate
from rcsub._model.model import ModelRecord
from rcsub._readout.columns import each_unit, interval_of
from rcsub._readout.measurement import Measurement
from rcsub._registry.saved import restore_unaided
from rcsub._sources import held_out
from rcsub._sources.inputs import RecordedInput, TaskInput
from rcsub._sources.labelled import labelled_input, pool_of
from rcsub._sources.source import Response, Source
from rcsub._store.records import Resampled
from rcsub._tasks.base import Task
from rcsub._tasks.classify import Classify
from rcsub._tasks.series import StoredTarget
from rcsub._tasks.yardsticks import Baseline, Chance, Polynomial, Yardstick
from rcsub._twins.model import Twin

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
        """Whether an instrument or a twin gave it, and so its noise is in it already."""
        model = self.dataset.attrs.get("substrate")
        return bool(not model or model["name"] == Twin.name)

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
        if (simulated := self.dataset.attrs.get("substrate")) and self.measured:
            notes.insert(0, "these states are a twin's, and were not measured")
        if not self.measured and None in self._full_scales:
            notes.insert(0, "no full scale is known, so its largest reading stands for one")
        return {
            "role": "recording",
            "family": self.label,
            "description": "The stored states of a simulation." if simulated else "A recording.",
            "measured": self.measured,
            "own_noise": "as measured" if self.measured else None,
            "notes": list(dict.fromkeys(notes))[:_MOST_NOTES],
        }

    def run_fields(self) -> dict[str, Any]:
        return {"substrate": None, "recording": self.fingerprint}

    def count_readings(self, n_inputs: int) -> int:
        return self.dataset.sizes["node"]

    def count_channels(self, task: Task) -> int:
        return self.dataset.sizes.get("channel", 1)

    def usual_tasks(self) -> list[str]:
        return [Classify.name] if self._has_classes else []

    def adapted(self, task: Task) -> Task:
        """Its classes are the target that it holds, unless it holds another."""
        if isinstance(task, StoredTarget) and self._has_classes and "target" not in self.dataset:
            task = Classify(**task.given)
        if self._classified_by(task) and "pool" not in task.given:
            return task.replace(pool=pool_of(self.dataset))
        return task

    def yardsticks(self, task: Task) -> list[Yardstick]:
        if "input" not in self.dataset:
            return [Chance()]
        by_row = self._classified_by(task) and task.parameters["pool"] == "row"
        return [Polynomial(), Baseline()] if by_row else super().yardsticks(task)

    def require_drive(self, other: str) -> None:
        if "input" not in self.dataset:
            remedy = f"Import it again with --input, or leave out {other}"
            raise must(f"The input of {self}", f"be there for {other}", "missing", remedy)

    def tested_on(self, test: Source | Sequence[int]) -> Source:
        if isinstance(test, Source) and not isinstance(test, Recording):
            raise must("What is tested on", "be a recording", "a substrate", "Name its folder")
        with blaming(str(self)):
            if isinstance(test, Recording):
                parts = held_out.matched(self.dataset, test.dataset, str(test))
            else:
                parts = held_out.parted(self.dataset, test)
        return HeldOut(held_out.joined(*parts), self.label, parts[0].sizes["time"])

    def inputs(self, task: Task, width: int) -> list[tuple[Task, TaskInput]]:
        """One for each trial, or the reason why the recording cannot answer the task."""
        if (kind := task.task_kind()).closes_loop:
            raise UsageError(
                f"{task.name} must close a loop around a live device, but {self} is a recording. "
                "Leave out one of the two."
            )
        if "input" not in self.dataset and not self._classified_by(task):
            lack = "missing, since only its classes were imported"
            raise must(
                f"The input of {self}", f"be there for {task.name}", lack, "Use --task classify"
            )
        found = self._examples(task, width) if kind.by_trial else self._series(task, width)
        for number, (resolved, input) in enumerate(found):
            with blaming(self._place(number, len(found))):
                input.targets(resolved, input.recorded)
        return list(found)

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        states = self.dataset
        labels = [str(label) for label in states["node"].values]
        readings = states["states"].values[: len(drive.input)]
        return Response(
            readings,
            labels,
            each_unit(states),
            self._full_scales,
            interval_of(states),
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
        self.require_drive("this measure")
        longest = self.dataset.isel(time=max(self.trials(), key=lambda s: s.stop - s.start))
        washout = min(washout, longest.sizes["time"] // 10)
        return longest["states"].values, longest["input"].values, washout

    def own_series(self) -> list[Any]:
        held = self.dataset.variables
        return [
            held[key].values if key in held else 0
            for key in ("input", "target", "trial", "label", "group")
        ]

    def trials(self) -> list[slice]:
        numbers = self.dataset["trial"].values if "trial" in self.dataset.coords else None
        return trial_slices(numbers, self.dataset.sizes["time"])

    @property
    def _has_classes(self) -> bool:
        return "label" in self.dataset.coords

    def _classified_by(self, task: Task) -> bool:
        return self._has_classes and isinstance(task, Classify) and task.frames is None

    def _place(self, trial: int, count: int) -> str:
        return f"{self}, trial {trial}" if count > 1 else str(self)

    def _tested_rows(self) -> NDArray[np.bool_] | None:
        """Which rows the user chose as the test, if any."""
        return None

    def _series(self, task: Task, width: int) -> list[tuple[Task, RecordedInput]]:
        trials, whole, found = self.trials(), Drive.of(self.dataset), []
        resampled: Resampled = "trials" if len(trials) > 1 else "blocks of test rows"
        for number, rows in enumerate(trials):
            with blaming(self._place(number, len(trials))):
                resolved, drive, notes = self._trial(task, width, whole.during(rows))
            input = RecordedInput(resampled=resampled, rows=rows, notes=notes, recorded=drive)
            found.append((resolved, input))
        return found

    def _trial(self, task: Task, width: int, drive: Drive) -> tuple[Task, Drive, list[str]]:
        task = task.resolved(width, held := len(drive.input))
        if task.lengths:  # one that has data of its own compares all of them with the recording's
            drive = drive.head(task.split.rows + task.lookahead)
        task.accept(drive)
        notes = task.remarks(drive)
        if (used := task.split.rows) + task.lookahead < held:
            notes.append(
                f"{task.name} uses the first {used} of its {held} rows; --split changes that"
            )
        return task, self._in_range(drive, task.split.training), notes

    def _in_range(self, drive: Drive, training: slice | Indices) -> Drive:
        """A range that came from the data took in the test rows."""
        if not self.dataset.attrs.get("range_from_data"):
            return drive
        span = Drive.spanning(drive.input, training)
        return replace(drive, low=span.low, high=span.high)

    def _examples(self, task: Task, width: int) -> list[tuple[Task, RecordedInput]]:
        """Unless it holds classes, only the task knows them, and must have drawn the input."""
        with blaming(str(self)):
            if self._classified_by(task):
                return [labelled_input(self.dataset, cast(Classify, task), self._tested_rows())]
            if self._tested_rows() is not None:
                remedy = "Leave out --test-on, or import the recording with --classes"
                raise must(f"The test of {task.name}", "be its own examples", "given", remedy)
            task = task.resolved(width)
            drive = TaskInput().drive(task, self.dataset.attrs.get("seed") or 0)
            if not np.array_equal(drive.input, self.dataset["input"].values):
                found = "another, and a recording cannot be given a new drive"
                remedy = "Import its own classes with --classes, and use a bare --task classify"
                raise must(
                    f"The input of {task.name}", "be that of its own examples", found, remedy
                )
        return [(task, RecordedInput(resampled="blocks of test rows", recorded=drive))]


@dataclass(frozen=True, eq=False)
class HeldOut(Recording):
    """One readout is fitted on all trials before `first_test_row`, and scored on all others."""

    first_test_row: int = 0

    def _tested_rows(self) -> NDArray[np.bool_]:
        return np.arange(self.dataset.sizes["time"]) >= self.first_test_row

    def _series(self, task: Task, width: int) -> list[tuple[Task, RecordedInput]]:
        drive = Drive.of(self.dataset)
        with blaming(str(self)):
            task, order, notes = held_out.rows_for(task, width, drive, self.first_test_row)
        drive = self._in_range(drive, order[task.split.training])
        return [
            (
                task,
                RecordedInput(
                    resampled="blocks of test rows", notes=notes, recorded=drive, taken=order
                ),
            )
        ]
