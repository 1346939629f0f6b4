"""Where a run's drive comes from: drawn by the task for each seed, or recorded once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rcsub._base.arrays import Floats, Indices, digest
from rcsub._base.errors import UsageError, blaming, must
from rcsub._base.seeds import stream
from rcsub._devices.drive import Drive, trial_slices
from rcsub._store.records import FoldRecord, Resampled
from rcsub._tasks.base import Task, drew
from rcsub._tasks.inputs import require_one_channel
from rcsub._tasks.split import Rows, Split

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

    def run_fields(self) -> dict[str, Any]:
        """What identifies it in a run's record."""
        return {"recording": self.fingerprint}

    def order(self, task: Task, drive: Drive) -> Indices | None:
        """The drive's rows in the order of the task's split; None if they come so."""
        return None

    def rows_of(self, task: Task, drive: Drive) -> tuple[Rows, Drive]:
        """Which rows serve what end, and the drive with its rows in that order."""
        order = self.order(task, drive)
        ordered = drive if order is None else drive.during(order)
        return Rows(task.task_kind().rows(task.split, ordered), order), ordered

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
    """A recorded input, in whatever unit it was measured.

    Attributes:
        taken: Its rows in the order of the split, if they do not come so.
    """

    recorded: Drive
    taken: Indices | None = None
    blocks: int = BLOCKS

    @cached_property
    def fingerprint(self) -> str:
        drive = self.recorded
        held = drive.target, drive.drawn_by, drive.group, drive.outputs
        return digest([drive.fingerprint(), held, self.taken])

    def order(self, task: Task, drive: Drive) -> Indices | None:
        return self.taken

    def drive(self, task: Task, seed: int) -> Drive:
        return self.recorded

    def targets(self, task: Task, drive: Drive) -> Floats:
        """The input is mapped onto the task's `input_range`, from the first range that its
        training rows fill: the task's own, the drive's declared one, or else their extremes."""
        if task.input_range is None or drew(task, drive):
            return _by_trial(task, drive)
        require_one_channel(drive.input, task.name)
        training = drive.input[Rows(task.split, self.taken).training]
        least, most = training.min(), training.max()
        if least == most:
            raise must("The input", "vary over the training rows", "constant", "Check its column")

        def filled(low: float, high: float) -> bool:
            return bool(low <= least and most <= high and most - least >= 0.9 * (high - low))

        low, high = task.input_range
        declared = float(np.min(drive.low)), float(np.max(drive.high))
        if filled(low, high):
            return _by_trial(task, drive)

        def mapped_from(start: float, stop: float) -> Floats:
            mapped = low + (drive.input - start) * (high - low) / (stop - start)
            return _by_trial(task, replace(drive, input=mapped))

        try:
            return mapped_from(*(declared if filled(*declared) else (least, most)))
        except UsageError:  # later rows go so far beyond those extremes that there is no target
            if declared[0] <= drive.input.min() and drive.input.max() <= declared[1]:
                return mapped_from(*declared)
            raise


def _by_trial(task: Task, drive: Drive) -> Floats:
    """The targets, of which none follows from another trial's input."""
    trials = trial_slices(drive.trial, len(drive.input))
    if len(trials) == 1 or task.task_kind().by_trial:
        return task.answer(drive)
    unknown = (0, task.lookahead), (0, 0)
    return np.concatenate([np.pad(task.answer(drive.during(rows)), unknown) for rows in trials])


@dataclass(frozen=True, eq=False, kw_only=True)
class FoldedInput(TaskInput):
    """Another input, with one fold of its training and test rows as the test."""

    whole: TaskInput
    fold: FoldRecord
    resampled: Resampled = "folds"

    @classmethod
    def each(cls, whole: TaskInput, task: Task, count: int) -> list[tuple[Task, Self]]:
        """Every fold, with the task at that fold's lengths."""
        drive = whole.drive(task, 0)
        folds = (FoldRecord(index=k, count=count, split=task.split) for k in range(count))
        inputs = [cls(whole=whole, fold=fold, rows=whole.rows) for fold in folds]
        return [(task.replace(**one._cut(task, drive)[0]._asdict()), one) for one in inputs]

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.whole.fingerprint, self.fold.model_dump()])

    def run_fields(self) -> dict[str, Any]:
        return self.whole.run_fields() | {"fold": self.fold}

    def order(self, task: Task, drive: Drive) -> Indices:
        split, order = self._cut(task, drive)
        if split != task.split:
            remedy = "Leave out --folds, or give every seed the same groups"
            raise must(f"A fold of {task.name}", "have one size", "another for each seed", remedy)
        return order

    def drive(self, task: Task, seed: int) -> Drive:
        return self.whole.drive(self._uncut(task), seed)

    def targets(self, task: Task, drive: Drive) -> Floats:
        return self.whole.targets(self._uncut(task), drive)

    def _uncut(self, task: Task) -> Task:
        return task.replace(**Split(*self.fold.split)._asdict())

    def _cut(self, task: Task, drive: Drive) -> tuple[Split, Indices]:
        task, fold = self._uncut(task), self.fold
        rows, ordered = self.whole.rows_of(task, drive)
        targets = rows.ordered(self.whole.targets(task, drive))
        split, order = task.task_kind().fold(task.split, ordered, targets, fold.index, fold.count)
        return split, order if rows.order is None else rows.order[order]


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingInput(TaskInput):
    """Another input within a task's training rows, so that no test row is fitted or scored."""

    whole: TaskInput
    task: Task
    seed: int

    @cached_property
    def _known(self) -> tuple[Drive, Indices | None]:
        """The drive up to its last training row, and the order of those rows."""
        drive = self.whole.drive(self.task, self.seed)
        (split, order), _ = self.whole.rows_of(self.task, drive)
        order = None if order is None else order[: split.training.stop]
        rows = split.training.stop if order is None else order.max() + 1
        return drive.head(rows + self.task.lookahead), order

    @cached_property
    def _targets(self) -> Floats:
        return self.whole.targets(self.task.for_validation(), self._known[0])

    @cached_property
    def _order(self) -> Indices | None:
        (drive, first), split = self._known, self.task.for_validation().split
        targets = Rows(split, first).ordered(self._targets)
        drive = drive if first is None else drive.during(first)
        then = self.task.task_kind().validation_order(split, drive, targets)
        return first if then is None else then if first is None else first[then]

    def order(self, task: Task, drive: Drive) -> Indices | None:
        return self._order

    def drive(self, task: Task, seed: int) -> Drive:
        return self._known[0]

    def targets(self, task: Task, drive: Drive) -> Floats:
        return self._targets


def require_task_in_range(task: Task, drive: Drive) -> None:
    """Refuse a drive whose training rows would saturate a simulated device."""
    remedy = "Give its true range, as a recording's input_range or as a Drive's low and high"
    with blaming(task.name):
        drive.require_in_range(task.task_kind().rows(task.split, drive).training, remedy)
