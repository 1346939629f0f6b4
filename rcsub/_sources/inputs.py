"""Where a run's drive comes from: drawn by the task for each seed, or recorded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rcsub._base.arrays import Floats, Indices, digest
from rcsub._base.errors import UsageError, blaming, must
from rcsub._base.seeds import stream
from rcsub._devices.drive import Drive
from rcsub._store.records import Resampled
from rcsub._tasks.base import Task, drew
from rcsub._tasks.inputs import require_one_channel

BLOCKS = 10
"""Into how many blocks the test rows of a fixed or recorded input are cut for an interval."""


@dataclass(frozen=True, eq=False)
class TaskInput:
    """The task's own input, which each seed draws.

    Attributes:
        resampled: What varies between a row's runs, and so what its interval is made from.
        blocks: How many blocks of test rows each run leaves out in turn.
        rows, notes: Its place in a recording, and what a reader should know about it.
    """

    resampled: Resampled = "seeds"
    blocks: int = 0
    rows: slice = field(default_factory=lambda: slice(None))
    notes: Sequence[str] = ()

    @property
    def fingerprint(self) -> str | None:
        """Hash what the task and the seed do not determine."""
        return None

    def drive(self, task: Task, seed: int) -> Drive:
        drive, thing = task.drive(stream(seed, "data")), f"The drive of {task.name}"
        if not isinstance(drive, Drive):
            found = f"of type {type(drive).__name__}"
            raise must(thing, "be a rcsub.Drive", found, "Return rcsub.Drive(input, low, high)")
        rows = task.task_kind().rows(task.split, drive).rows + task.lookahead
        if len(drive.input) < rows:  # it would silently shorten the test
            remedy = "Draw self.split.rows + self.lookahead steps"
            raise must(thing, f"have {rows} steps", f"{len(drive.input)} steps long", remedy)
        return drive

    def targets(self, task: Task, drive: Drive) -> Floats:
        return task.answer(drive)

    def sound_drive(self, task: Task, seed: int) -> Drive:
        """The drive, once it is found to repeat. An unseeded one would unpair the contenders."""
        drive, again = (self.drive(task, seed) for _ in range(2))
        if digest([drive.input, drive.target]) != digest([again.input, again.target]):
            thing = f"The drive of {task.name}"
            remedy = "Draw every random number from the `rng` that is passed in"
            raise must(thing, "follow from the seed", "another each time", remedy)
        return drive


@dataclass(frozen=True, eq=False, kw_only=True)
class RecordedInput(TaskInput):
    """The input of one trial of a recording, in whatever unit it was measured."""

    recorded: Drive
    blocks: int = BLOCKS

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.recorded.fingerprint(), self.recorded.target, self.recorded.drawn_by])

    def drive(self, task: Task, seed: int) -> Drive:
        return self.recorded

    def targets(self, task: Task, drive: Drive) -> Floats:
        """The input is mapped onto the task's `input_range`, from the first range that its
        training rows fill: the task's own, the drive's declared one, or else their extremes."""
        if task.input_range is None or drew(task, drive):
            return task.answer(drive)
        require_one_channel(drive.input, task.name)
        training = drive.input[task.split.training]
        least, most = training.min(), training.max()
        if least == most:
            raise must("The input", "vary over the training rows", "constant", "Check its column")

        def filled(low: float, high: float) -> bool:
            return bool(low <= least and most <= high and most - least >= 0.9 * (high - low))

        low, high = task.input_range
        declared = float(np.min(drive.low)), float(np.max(drive.high))
        if filled(low, high):
            return task.answer(drive)

        def mapped_from(start: float, stop: float) -> Floats:
            mapped = low + (drive.input - start) * (high - low) / (stop - start)
            return task.answer(replace(drive, input=mapped))

        try:
            return mapped_from(*(declared if filled(*declared) else (least, most)))
        except UsageError:  # later rows go so far beyond those extremes that there is no target
            if declared[0] <= drive.input.min() and drive.input.max() <= declared[1]:
                return mapped_from(*declared)
            raise


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingInput(TaskInput):
    """Another input up to the end of a task's training rows, so that no test row exists."""

    whole: TaskInput
    task: Task
    seed: int

    @cached_property
    def _head(self) -> Drive:
        drive = self.whole.drive(self.task, self.seed)
        rows = self.task.task_kind().rows(self.task.split, drive)
        return drive.head(rows.training.stop + self.task.lookahead)

    @cached_property
    def _targets(self) -> Floats:
        return self.whole.targets(self.task.for_validation(), self._head)

    @cached_property
    def _order(self) -> Indices | None:
        """Trials are moved before they are driven, so that validation meets what a test would."""
        split = self.task.for_validation().split
        return self.task.task_kind().validation_order(split, self._head, self._targets)

    def drive(self, task: Task, seed: int) -> Drive:
        return self._head if self._order is None else self._head.reordered(self._order)

    def targets(self, task: Task, drive: Drive) -> Floats:
        return self.in_order(self._targets)

    def in_order(self, rows: Floats) -> Floats:
        """Put values that follow the rows of the whole input in the order of this one."""
        return rows if self._order is None else rows[self._order]


def require_task_in_range(task: Task, drive: Drive) -> None:
    """Refuse a drive whose training rows would saturate a simulated device."""
    remedy = "Give its true range, as a recording's input_range or as a Drive's low and high"
    with blaming(task.name):
        drive.require_in_range(task.task_kind().rows(task.split, drive).training, remedy)
