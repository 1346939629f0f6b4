"""The task contract: a versioned protocol that draws an input and scores the readings."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import DivergenceError, UsageError, must
from rcsub._devices.states import Drive, require_rows
from rcsub._devices.substrate import Device
from rcsub._model.model import Model, param
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import MIN_ROWS, Readout, solve
from rcsub._tasks.inputs import repeat_length, require_one_channel
from rcsub._tasks.metrics import NMSE, Metric
from rcsub._tasks.split import Split, share_out

_TUNING_SHARE = 0.25
"""The last share of the training rows, which tuning scores in place of the test rows."""


@dataclass(frozen=True)
class Baseline:
    """What a task scores without a reservoir: the same readout on recent inputs.

    Attributes:
        name, description: Of its row in the table.
        first_delay: The age of the newest input that it sees.
        most_taps: How many past inputs it may use; by default as many as the readout's width.
        ceiling: Whether it is the most that any readout of that width can reach.
    """

    name: str = "linear"
    description: str = "the same readout on past inputs, their number chosen on validation rows"
    first_delay: int = 0
    most_taps: int | None = None
    ceiling: bool = False


@dataclass(frozen=True)
class Rig:
    """The device behind some readings, for a task that closes a loop around it."""

    device: Device
    sensor: Sensor
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class Score(float):
    """A task's score. It is a float, and carries how it came about.

    Attributes:
        by_target: The score of each output, named by `labels`; for `memory`, of each delay.
        prediction, target: On the test rows.
        loss: What tuning minimises.
        details: Other figures that the task reports.
        notes: What a reader should know about this score.
    """

    value: float
    _: KW_ONLY
    metric: Metric
    by_target: Floats
    labels: Sequence[str]
    readout: Readout
    prediction: Floats
    target: Floats
    split: Split
    loss: float
    details: Mapping[str, float] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def __new__(cls, value: float, **_: Any) -> Self:
        return super().__new__(cls, value)

    def __repr__(self) -> str:
        return f"Score({self.metric.name}={self.value:.6g})"

    def __str__(self) -> str:
        return str(self.value)


class Task(Model):
    """A benchmark protocol: input law, target, alignment, lengths and metric.

    A subclass declares `name`, `drive` and `targets`. Row t of the target is predicted from the
    readings taken after input t.
    """

    metric: ClassVar[Metric] = NMSE
    baseline: ClassVar[Baseline] = Baseline()
    lengths: ClassVar[tuple[int, int, int] | None] = (500, 4000, 2000)
    """Washout, training and test steps; None if they are shared out from given data."""
    input_range: ClassVar[tuple[float, float] | None] = None
    """The range in which `targets` expects its input. A recorded input is mapped there."""
    closed_loop: ClassVar[bool] = False
    by_trial: ClassVar[bool] = False
    """Whether whole trials, and not rows, are the examples."""

    washout: int | None = param(None, "Steps left out at the start.", unit="steps", ge=0)
    train: int | None = param(None, "Steps on which the readout is fit.", unit="steps", ge=MIN_ROWS)
    test: int | None = param(None, "Steps that are scored.", unit="steps", ge=MIN_ROWS)

    @abstractmethod
    def drive(self, rng: np.random.Generator) -> Drive:
        """Draw an input of `split.rows + lookahead` steps."""

    def targets(self, input: Floats) -> Floats:
        """Compute the target (time, output) from the input (time, channel).

        A task whose target does not follow from its input puts it in the drive instead.
        """
        remedy = "Define targets(input), or give the drive a target"
        raise must(f"The target of {self.name}", "be defined", "missing", remedy)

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

    def resolved(self, width: int, recorded: Drive | None = None) -> Self:
        """Fill in every default, for a readout of `width` and perhaps for a recorded drive.

        A recording that is long enough is scored on the protocol's own lengths. If it cannot
        answer this task, the error says why.
        """
        if recorded is None:
            return self.replace(**self.split._asdict())
        rows = len(recorded.input) - self.lookahead
        fits = self.lengths is not None and self.split.rows <= rows
        split = self.split if fits else share_out(rows, self.washout, self.train, self.test)
        task = self.replace(**split._asdict())
        task.accept(task.used_part(recorded))
        return task

    def used_part(self, recorded: Drive) -> Drive:
        """The rows of a recorded drive that matter. A task that has data of its own keeps all."""
        return recorded if self.lengths is None else recorded.head(self.split.rows + self.lookahead)

    def remarks(self, recorded: Drive) -> list[str]:
        """What a reader should know about scoring this task on a recorded drive."""
        if self._drew(recorded) or not (length := repeat_length(recorded.input)):
            return []
        return [f"its input repeats after about {length} steps, so the test rows are not new data"]

    def accept(self, recorded: Drive) -> None:
        """Raise a `UsageError` if a recording with this drive cannot answer the task."""
        if not self._follows_from_input and not self._drew(recorded):
            raise self._needs_own_drive()
        self.answer(recorded)

    def for_tuning(self) -> Self:
        """The same task within the training rows: their last quarter stands in for the test."""
        split = self.split
        if split.train < (least := round(MIN_ROWS / _TUNING_SHARE)):
            raise must(
                f"The training length of {self.name}",
                f"be at least {least}, to leave validation rows",
                split.train,
                "Lengthen it",
            )
        test = round(_TUNING_SHARE * split.train)
        return self.replace(washout=split.washout, train=split.train - test, test=test)

    def row_split(self, drive: Drive) -> Split:
        """The split in rows of the state dataset."""
        return self.split

    def answer(self, drive: Drive) -> Floats:
        """The target for every row of a drive."""
        if drive.target is not None and not self._follows_from_input:
            return drive.target
        if drive.recorded and not self._follows_from_input:
            raise self._needs_own_drive()
        targets = as_series(self.targets(self._in_own_units(drive)), f"The target of {self.name}")
        require_rows(targets, len(drive.input) - self.lookahead, f"The target of {self.name}")
        return targets

    def examples(self, features: Floats, drive: Drive) -> tuple[Floats, Floats, Split]:
        """What the readout sees, what it should give, and how those are split."""
        return features, self.answer(drive), self.split

    def measure(self, prediction: Floats, target: Floats) -> Floats:
        """The score of each output."""
        return self.metric.by_target(prediction, target)

    def labels(self, count: int) -> list[str]:
        """Names for the outputs."""
        return [str(index) for index in range(count)]

    def score(
        self, features: Floats, drive: Drive, ridge: float | None = None, rig: Rig | None = None
    ) -> Score:
        """Fit a readout on the training rows and score it on the test rows."""
        features, targets, split = self.examples(features, drive)
        readout = solve(features[split.training], targets[split.training], ridge)
        prediction, target = readout(features[split.testing]), targets[split.testing]
        if not self.metric.summed and not np.ptp(target, axis=0).all():
            raise must(
                f"The target of {self.name}",
                "vary over the test rows",
                "constant",
                "Use more test rows, or another target",
            )
        with np.errstate(all="ignore"):
            by_target = np.atleast_1d(self.measure(prediction, target))
            value = self.metric.total(by_target)
            loss = self.metric.loss(value, prediction, target)
        if not np.isfinite(value):
            raise DivergenceError(f"The {self.metric.name} must be finite, but it is {value}.")
        return Score(
            value,
            metric=self.metric,
            by_target=by_target,
            labels=self.labels(len(by_target)),
            readout=readout,
            prediction=prediction,
            target=target,
            split=split,
            loss=loss,
        )

    @property
    def _follows_from_input(self) -> bool:
        return type(self).targets is not Task.targets

    def _drew(self, recorded: Drive) -> bool:
        """Whether this protocol, at any lengths, made a recorded drive."""
        records = self.record(), recorded.drawn_by or {"parameters": {}}
        lengths = dict.fromkeys(Split._fields)
        mine, theirs = ({**r, "parameters": r["parameters"] | lengths} for r in records)
        return mine == theirs

    def _stand_in_remarks(self, recorded: Drive) -> list[str]:
        """For a protocol whose input a recording's can only stand in for."""
        note = f"its input stands in for that of {self.name}, so other {self.name} scores differ"
        return [*Task.remarks(self, recorded), *[note] * (not self._drew(recorded))]

    def _needs_own_drive(self) -> UsageError:
        return UsageError(
            f"{self.name} must drive the device with an input of its own, but these states were "
            "driven by another, or with other settings. Choose a task that follows from the "
            "input, or score a stored target with --task target."
        )

    def _in_own_units(self, drive: Drive) -> Floats:
        """Map a recorded input onto `input_range`, from the first range that its training rows
        fill: the task's own, the drive's declared one, or else their extremes."""
        if self.input_range is None or not drive.recorded or self._drew(drive):
            return drive.input
        require_one_channel(drive.input, self.name)
        training = drive.input[self.split.training]
        least, most = training.min(), training.max()
        if least == most:
            raise must("The input", "vary over the training rows", "constant", "Check its column")

        def filled(low: float, high: float) -> bool:
            return bool(low <= least and most <= high and most - least >= 0.9 * (high - low))

        low, high = self.input_range
        declared = float(np.min(drive.low)), float(np.max(drive.high))
        if filled(low, high):
            return drive.input
        start, stop = declared if filled(*declared) else (least, most)
        return np.asarray(low + (drive.input - start) * (high - low) / (stop - start))


def delayed(series: Floats, delays: range) -> Floats:
    """Column k holds series(t - delays[k]), and 0 before the series starts."""
    padded = np.concatenate([np.zeros(delays[-1]), series])
    newest_first = np.lib.stride_tricks.sliding_window_view(padded, delays[-1] + 1)[:, ::-1]
    return np.array(newest_first[:, delays.start :: delays.step], order="C")
