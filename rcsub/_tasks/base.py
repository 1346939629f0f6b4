"""The task contract: versioned data, and the kind of task that they are."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self, cast

import numpy as np

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import UsageError, must
from rcsub._base.resources import require_memory
from rcsub._base.seeds import stream
from rcsub._devices.drive import Drive, require_rows
from rcsub._model.model import Model
from rcsub._model.parameters import param
from rcsub._model.space import Space
from rcsub._readout.fitting import MIN_ROWS
from rcsub._tasks.inputs import repeat_length, repeats_exactly
from rcsub._tasks.kinds import Regression, TaskKind
from rcsub._tasks.metrics import NMSE, Metric
from rcsub._tasks.split import Split, share_out
from rcsub._tasks.yardsticks import Baseline, Polynomial, Yardstick

_VALIDATION_SHARE = 0.25
"""The last share of the training rows, which tuning scores in place of the test rows."""


class Task(Model):
    """A benchmark protocol: input law, target, alignment, lengths and metric.

    A subclass declares `name`, `drive` and `targets`. Row t of the target is predicted from the
    readings taken after input t, unless `task_kind` gives another kind of task.
    """

    metric: ClassVar[Metric] = NMSE
    baseline: ClassVar[Baseline] = Baseline()
    lengths: ClassVar[tuple[int, int, int] | None] = (500, 4000, 2000)
    """Washout, training and test steps; None if they are shared out from given data."""
    input_range: ClassVar[tuple[float, float] | None] = None
    """The range in which `targets` expects its input. A recorded input is mapped there."""
    closed_loop: ClassVar[bool]

    washout: int | None = param(None, "Steps left out at the start.", unit="steps", ge=0)
    train: int | None = param(None, "Steps on which the readout is fit.", unit="steps", ge=MIN_ROWS)
    test: int | None = param(None, "Steps that are scored.", unit="steps", ge=1)

    def __init__(self, **parameters: Any) -> None:
        super().__init__(**parameters)
        if self.test is not None and self.test < MIN_ROWS and not self.task_kind().by_trial:
            raise must(f"{self.name}: test", f"be at least {MIN_ROWS}", self.test, "Raise it")
        if getattr(type(self), "closed_loop", False) and not self.task_kind().closes_loop:
            remedy = "Let its method task_kind() return a rcsub.Generation"
            raise must(f"The loop of {self.name}", "be closed, as it declares", "open", remedy)

    @abstractmethod
    def drive(self, rng: np.random.Generator) -> Drive:
        """Draw an input of `split.rows + lookahead` steps."""

    def targets(self, input: Floats) -> Floats:
        """Compute the target (time, output) from the input (time, channel).

        A task whose target does not follow from its input puts it in the drive instead.
        """
        remedy = "Define targets(input), or give the drive a target"
        raise must(f"The target of {self.name}", "be defined", "missing", remedy)

    def task_kind(self) -> TaskKind:
        """The kind of task: a `Regression`, a `Classification` or a `Generation`."""
        return Regression()

    def yardsticks(self) -> list[Yardstick]:
        """What stands in its table beside the baseline. A ceiling leaves nothing to add."""
        line = self.baseline
        if line.ceiling:
            return []
        return [Polynomial(first_delay=line.first_delay, most_taps=line.most_taps)]

    def search_space(self) -> Space:
        """Its own parameters that tuning varies with a contender's, each with its `Range`.

        They may change how the readout is taught, and never what it is tested on.
        """
        return {}

    def starting_points(self) -> list[dict[str, Any]]:
        """Values of those parameters that every search tries, early and on its best settings."""
        return []

    def best_score(self, terms: int) -> float | None:
        """The best that a readout of so many terms can score, if there is such a bound."""
        return self.metric.best

    def count_channels(self) -> int:
        """How many channels its input has. By default a drive is drawn to see."""
        require_memory(64 * self.split.rows, self.name, "Use fewer steps")
        return self.drive(stream(0, "data")).n_channels

    def count_outputs(self) -> int:
        """How many columns its target has, if that can be many, for the check of memory."""
        return 1

    def data_are_fixed(self) -> bool:
        """Whether every seed gets the same input or target. By default two are drawn to see."""
        a, b = (self.drive(stream(seed, "data")) for seed in (0, 1))
        same_target = a.target is not None and np.array_equal(a.target, cast(Floats, b.target))
        return same_target or np.array_equal(a.input, b.input)

    @property
    def lookahead(self) -> int:
        """How many inputs beyond a row its target needs."""
        return 0

    @property
    def split(self) -> Split:
        """The lengths that were given, and the protocol's own for the others."""
        given = (self.washout, self.train, self.test)
        if self.lengths is None and None in given:
            raise must(
                f"The data of {self.name}",
                "be given, or come from a recording among the contenders",
                "missing",
                f"See `rcsub describe {self.name}`",
            )
        defaults = self.lengths or (0, 0, 0)
        return Split(*(d if g is None else g for g, d in zip(given, defaults, strict=True)))

    def resolved(self, width: int, rows: int | None = None) -> Self:
        """Fill in every default, for a readout of `width` and perhaps for `rows` recorded rows.

        A recording that is long enough is scored on the protocol's own lengths.
        """
        if not isinstance(kind := self.task_kind(), TaskKind):
            remedy = "Return one such as rcsub.Generation(horizon=100)"
            raise must(f"The kind of {self.name}", "be a rcsub.TaskKind", repr(kind), remedy)
        if rows is None or (self.lengths and self.split.rows <= rows - self.lookahead):
            return self.replace(**self.split._asdict())
        split = share_out(rows - self.lookahead, self.washout, self.train, self.test)
        return self.replace(**split._asdict())

    def accept(self, recorded: Drive) -> None:
        """Raise a `UsageError` if a recording with this drive cannot answer the task."""
        if not self.follows_from_input and not drew(self, recorded):
            raise UsageError(
                f"{self.name} must drive the device with an input of its own, but these states "
                "were driven by another, or with other settings. Choose a task that follows from "
                "the input, or score a stored target with --task target."
            )

    def remarks(self, recorded: Drive) -> list[str]:
        """What a reader should know about scoring this task on a recorded drive."""
        if drew(self, recorded) or not (length := repeat_length(recorded.input)):
            return []
        if not repeats_exactly(recorded.input, length):
            return [
                f"its input nearly repeats after about {length} steps, so the test is an easy one"
            ]
        return [f"its input repeats after about {length} steps, so the test rows are not new data"]

    def for_validation(self) -> Self:
        """The same task within the training rows: their last quarter stands in for the test."""
        split = self.split
        tested = 1 if self.task_kind().by_trial else MIN_ROWS
        least = math.ceil(max(tested / _VALIDATION_SHARE, MIN_ROWS / (1 - _VALIDATION_SHARE)))
        if split.train < least:
            raise must(
                f"The training length of {self.name}",
                f"be at least {least}, to leave validation rows",
                split.train,
                "Lengthen it",
            )
        test = round(_VALIDATION_SHARE * split.train)
        return self.replace(washout=split.washout, train=split.train - test, test=test)

    def answer(self, drive: Drive) -> Floats:
        """The target for every row of a drive."""
        if drive.target is not None and not self.follows_from_input:
            return drive.target
        targets = as_series(self.targets(drive.input), f"The target of {self.name}")
        require_rows(targets, len(drive.input) - self.lookahead, f"The target of {self.name}")
        return targets

    def output_names(self, drive: Drive) -> Sequence[str] | None:
        """Of the target's columns, if they have any."""
        return None if self.follows_from_input else drive.outputs

    @property
    def follows_from_input(self) -> bool:
        """Whether it computes its target from any input, and does not find it in the drive."""
        return type(self).targets is not Task.targets


def drew(task: Task, recorded: Drive) -> bool:
    """Whether this protocol, at any lengths, made a recorded drive."""
    records = task.record(), recorded.drawn_by or {"parameters": {}}
    lengths = dict.fromkeys(Split._fields)
    mine, theirs = ({**r, "parameters": r["parameters"] | lengths} for r in records)
    return mine == theirs


def stand_in_remarks(task: Task, recorded: Drive) -> list[str]:
    """For a protocol whose input a recording's can only stand in for."""
    if drew(task, recorded):
        return []
    note = f"its input stands in for that of {task.name}, so other {task.name} scores differ"
    return [*Task.remarks(task, recorded), note]
