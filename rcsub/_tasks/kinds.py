"""The kinds of task. Each says how a readout is fitted, and how it is then scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import DivergenceError, must
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._readout.features import Features
from rcsub._readout.fitting import MIN_ROWS, solve
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import Readout
from rcsub._tasks.metrics import Metric
from rcsub._tasks.split import Split

Forecaster: TypeAlias = Callable[[Floats, Floats, int], Floats]
"""From the training rows of a signal, all its rows so far, and a count, to so many next steps."""


@dataclass(frozen=True, eq=False, repr=False)
class Score(float):
    """A task's score. It is a float, and carries how it came about.

    Attributes:
        by_target: The score of each output, named by `labels`; for `memory`, of each delay.
        prediction, target: On the test rows.
        loss: What tuning minimises.
        details: Other figures that the task reports.
        notes: What a reader should know about this score.
        arrays: What the report draws, each as its dimensions and its values.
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
    arrays: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)

    def __new__(cls, value: float, **_: Any) -> Self:
        return super().__new__(cls, value)

    def __repr__(self) -> str:
        return f"Score({self.metric.name}={self.value:.6g})"

    def __str__(self) -> str:
        return str(self.value)


@dataclass(frozen=True, eq=False)
class Observation:
    """What was measured of a source under a task's drive: all that a readout is fitted to.

    Attributes:
        task: Its name, for messages.
        drive, values, targets: The input, the features and what the readout should give. Their
            rows come in the order of the split: washout, training, test.
        outputs: The names of the targets, if they have any.
        device: What gave the readings, if a loop can be closed around it.
        restarted: What gave the test rows from a second start, if there was one.
        sensor, features, seed: How its readings became the values.
        forecaster: What runs freely in place of a loop, for a source that needs no readout.
    """

    task: str
    metric: Metric
    split: Split
    drive: Drive
    values: Floats
    targets: Floats
    device: Device | None
    restarted: Device | None
    sensor: Sensor
    features: Features
    seed: int
    outputs: Sequence[str] | None = None
    forecaster: Forecaster | None = None


class TaskKind(ABC):
    """How a task's data are used.

    Attributes:
        by_trial: Whether the split counts examples, and not the steps of a series.
        closes_loop: Whether the readout's output drives the device.
        parts: What `Score.by_target` runs along.
    """

    by_trial: ClassVar[bool] = False
    closes_loop: ClassVar[bool] = False
    parts: ClassVar[Literal["outputs", "delays", "starts"]] = "outputs"

    def rows(self, split: Split, drive: Drive) -> Split:
        """The split in rows of the drive."""
        return split

    def settled(self, split: Split) -> Split:
        """The split with the washout that the target itself needs."""
        return split

    def require(self, task: str, split: Split, lags: int) -> None:
        """Refuse lengths on which this kind cannot be fitted and scored."""
        if not self.by_trial and split.washout < lags:
            requirement = f"be at least the {lags} lags, whose past is unknown before it"
            raise must(
                f"The washout of {task}", requirement, split.washout, "Raise it with --split"
            )

    def validation_order(self, split: Split, drive: Drive, targets: Floats) -> Indices | None:
        """An order of the rows that ends with the validation examples, if theirs does not.

        `split` divides the training examples, and its test part is that for validation.
        """
        return None

    def fold(
        self, split: Split, drive: Drive, targets: Floats, index: int, count: int
    ) -> tuple[Split, Indices]:
        """The split and the order of the rows in which one of `count` folds is the test.

        A series is cut into stretches. The longer stretch beside the fold comes last, so that the
        validation rows are unbroken too.
        """
        washout = self.settled(split).washout
        rows = np.arange(washout, split.rows)
        if len(rows) < MIN_ROWS * count:
            requirement = f"be at most {len(rows) // MIN_ROWS}, to give each {MIN_ROWS} test rows"
            raise must("The number of folds", requirement, count, "Lower it")
        test = np.array_split(rows, count)[index]
        beside = sorted([rows[rows < test[0]], rows[rows > test[-1]]], key=len)
        order = np.concatenate([np.arange(washout), *beside, test])
        return Split(washout, len(rows) - len(test), len(test)), order

    @abstractmethod
    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        """Fit a readout on the training examples alone."""

    @abstractmethod
    def score(self, readout: Readout, seen: Observation) -> Score:
        """Score a readout, wherever it was fitted, on the test examples."""

    def extended(self, score: Score, seen: Observation) -> Score:
        """The score with further findings, which cost too much to make for every trial."""
        return score

    def measure(self, metric: Metric, prediction: Floats, target: Floats) -> Floats:
        """The score of each output."""
        return metric.by_target(prediction, target)

    def count_blocks(self, wanted: int, split: Split, drive: Drive) -> int:
        """Into how many blocks the test examples can be cut."""
        return wanted

    def blocks(self, score: Score, seen: Observation, count: int) -> Indices:
        """The block of each test example."""
        return np.arange(len(score.target)) * count // len(score.target)

    def without_each_block(self, score: Score, seen: Observation, blocks: int) -> list[float]:
        """The score with each block of test examples left out in turn, for a jackknife."""
        metric, block = score.metric, self.blocks(score, seen, max(blocks, 1))
        kept = ((score.prediction[block != b], score.target[block != b]) for b in range(blocks))
        return [metric.total(self.measure(metric, *pair)) for pair in kept]


@dataclass(frozen=True)
class Regression(TaskKind):
    """Row t of the features predicts row t of the target.

    Attributes:
        details: Further figures to report, each a function of prediction and target.
    """

    details: Mapping[str, Callable[[Floats, Floats], float]] = field(default_factory=dict)

    def examples(self, seen: Observation) -> tuple[Floats, Floats, Split]:
        """What the readout sees, what it should give, and how those are split."""
        return seen.values, seen.targets, seen.split

    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        values, targets, split = self.examples(seen)
        return solve(values[split.training], targets[split.training], ridge)

    def score(self, readout: Readout, seen: Observation) -> Score:
        (values, targets, split), metric = self.examples(seen), seen.metric
        prediction, target = readout(values[split.testing]), targets[split.testing]
        self._require_scorable(target, seen)
        with np.errstate(all="ignore"):
            by_target = np.atleast_1d(self.measure(metric, prediction, target))
            value = metric.total(by_target)
            loss = metric.loss(value, prediction, target)
        if not np.isfinite(value):
            raise DivergenceError(f"The {metric.name} must be finite, but it is {value}.")
        named = seen.outputs or ()
        return Score(
            value,
            metric=metric,
            by_target=by_target,
            labels=list(map(str, named if len(named) == len(by_target) else range(len(by_target)))),
            readout=readout,
            prediction=prediction,
            target=target,
            split=split,
            loss=loss,
            details={key: float(find(prediction, target)) for key, find in self.details.items()},
        )

    def _require_scorable(self, target: Floats, seen: Observation) -> None:
        if not seen.metric.summed and not np.ptp(target, axis=0).all():
            remedy, found = "Use more test rows, or another target", "constant"
            if target.shape[1] > 1:
                found += f" in output {int(np.ptp(target, axis=0).argmin())}, counted from 0"
                remedy = "Use more test rows, or leave that channel out"
            raise must(f"The target of {seen.task}", "vary over the test rows", found, remedy)
