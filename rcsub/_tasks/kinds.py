"""The three kinds of task. Each says how a readout is fitted, and how it is then scored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import accumulate
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, Indices, as_series
from rcsub._base.errors import DivergenceError, UsageError, must, unknown
from rcsub._closed_loop.free_runs import TeacherForcing, log_error, spread_starts
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive, trial_slices
from rcsub._readout.features import Features
from rcsub._readout.fitting import solve, solve_examples
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import Readout
from rcsub._readout.validation import stratified_order
from rcsub._tasks.metrics import Metric
from rcsub._tasks.split import Split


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


@dataclass(frozen=True, eq=False)
class Observation:
    """What was measured of a source under a task's drive: all that a readout is fitted to.

    Attributes:
        task: Its name, for messages.
        values, targets: The features and what the readout should give, a row for each step.
        device: What gave the readings, if a loop can be closed around it.
        restarted: What gave the test rows from a second start, if there was one.
        sensor, features, seed: How its readings became the values.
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


class TaskKind(ABC):
    """How a task's data are used.

    Attributes:
        by_trial: Whether whole trials, and not rows, are the examples that the split counts.
        closes_loop: Whether the readout's output drives the device.
        parts: What `Score.by_target` runs along.
    """

    by_trial: ClassVar[bool] = False
    closes_loop: ClassVar[bool] = False
    parts: ClassVar[Literal["outputs", "delays", "starts"]] = "outputs"

    def rows(self, split: Split, drive: Drive) -> Split:
        """The split in rows of the drive."""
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

    @abstractmethod
    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        """Fit a readout on the training examples alone."""

    @abstractmethod
    def score(self, readout: Readout, seen: Observation) -> Score:
        """Score a readout, wherever it was fitted, on the test examples."""

    def measure(self, metric: Metric, prediction: Floats, target: Floats) -> Floats:
        """The score of each output."""
        return metric.by_target(prediction, target)

    def count_blocks(self, wanted: int) -> int:
        """Into how many blocks the test examples can be cut."""
        return wanted

    def without_each_block(self, score: Score, blocks: int) -> list[float]:
        """The score with each block of test examples left out in turn, for a jackknife."""
        metric, block = score.metric, np.arange(len(score.target)) * blocks // len(score.target)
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
        if not metric.summed and not np.ptp(target, axis=0).all():
            remedy, found = "Use more test rows, or another target", "constant"
            if target.shape[1] > 1:
                found += f" in output {int(np.ptp(target, axis=0).argmin())}, counted from 0"
                remedy = "Use more test rows, or leave that channel out"
            raise must(f"The target of {seen.task}", "vary over the test rows", found, remedy)
        with np.errstate(all="ignore"):
            by_target = np.atleast_1d(self.measure(metric, prediction, target))
            value = metric.total(by_target)
            loss = metric.loss(value, prediction, target)
        if not np.isfinite(value):
            raise DivergenceError(f"The {metric.name} must be finite, but it is {value}.")
        return Score(
            value,
            metric=metric,
            by_target=by_target,
            labels=[str(index) for index in range(len(by_target))],
            readout=readout,
            prediction=prediction,
            target=target,
            split=split,
            loss=loss,
            details={key: float(find(prediction, target)) for key, find in self.details.items()},
        )


@dataclass(frozen=True, kw_only=True)
class Classification(Regression):
    """Each trial of the drive is one example, and the split counts trials.

    A trial's target is that of its first row: 1 for its class and 0 for the others.

    Attributes:
        pool: Whether the readout sees the mean of a trial's features, or the last of them.
    """

    pool: Literal["mean", "last"] = "mean"
    by_trial = True

    def __post_init__(self) -> None:
        if self.pool not in ("mean", "last"):
            raise unknown("way to pool", self.pool, ("mean", "last"))

    def rows(self, split: Split, drive: Drive) -> Split:
        ends = [0, *(rows.stop for rows in trial_slices(drive.trial, len(drive.input)))]
        if len(ends) <= split.rows:
            remedy = "Number the rows of each example in Drive(trial=...)"
            thing = "The number of trials in a classification's drive"
            raise must(thing, f"be at least {split.rows}", len(ends) - 1, remedy)
        return Split(*np.diff([0, *(ends[count] for count in accumulate(split))]).tolist())

    def examples(self, seen: Observation) -> tuple[Floats, Floats, Split]:
        trials, values = trial_slices(seen.drive.trial, len(seen.values)), seen.values
        pooled = [
            values[rows].mean(axis=0) if self.pool == "mean" else values[rows.stop - 1]
            for rows in trials
        ]
        return np.array(pooled), seen.targets[[rows.start for rows in trials]], seen.split

    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        values, targets, split = self.examples(seen)
        return solve_examples(values[split.training], targets[split.training], ridge)

    def validation_order(self, split: Split, drive: Drive, targets: Floats) -> Indices:
        """The last trials of each class come last, since the very last may be all of one."""
        trials = trial_slices(drive.trial, len(drive.input))
        used = trials[split.washout : split.rows]
        order = stratified_order(targets[[rows.start for rows in used]], split.test / len(used))
        ordered = [*trials[: split.washout], *(used[i] for i in order), *trials[split.rows :]]
        return np.concatenate([np.arange(rows.start, rows.stop) for rows in ordered])


@dataclass(frozen=True)
class Generation(TaskKind):
    """The readout learns the drive's next value, and then drives the device by itself.

    Attributes:
        horizon: The steps of one free run.
        starts: How many free runs, from evenly spread test rows.
        judge: Scores one free run from its output, the truth and each channel's standard deviation
            over the training rows. By default, the task's metric over the whole run.
        loss: The same for what tuning and the choice of a penalty minimise.
        combine: Makes one score of those of all starts.
        give_up: The error, in half-ranges, after which the rest of a free run no longer matters.
    """

    horizon: int
    starts: int = 5
    judge: Callable[[Floats, Floats, Floats], float] | None = None
    loss: Callable[[Floats, Floats, Floats], float] = log_error
    combine: Callable[[Floats], Any] = np.mean
    give_up: float = math.inf
    closes_loop = True
    parts = "starts"

    def __post_init__(self) -> None:
        if min(self.horizon, self.starts) < 1:
            found = f"{self.horizon} and {self.starts}"
            raise must("horizon and starts", "be 1 or more", found, "Raise them")

    @staticmethod
    def drive(signal: ArrayLike, split: Split, noise: float, rng: np.random.Generator) -> Drive:
        """The drive that teaches a signal of `split.rows + 1` steps, with `noise` standard
        deviations of white noise on the input."""
        series = as_series(signal, "The signal")
        clean = Drive.spanning(series[:-1], split.training, target=series[1:])
        jitter = rng.standard_normal(clean.input.shape) * series[split.training].std(axis=0)
        return replace(clean, input=clean.input + noise * jitter)

    def require(self, task: str, split: Split, lags: int) -> None:
        super().require(task, split, lags)
        if split.test < self.horizon:
            requirement = f"hold a free run of {self.horizon} steps"
            raise must(f"The test length of {task}", requirement, split.test, "Raise it")

    def count_blocks(self, wanted: int) -> int:
        return min(wanted, self.starts)

    def without_each_block(self, score: Score, blocks: int) -> list[float]:
        """The examples are the free runs. A lone one cannot be left out."""
        block = np.arange(len(score.by_target)) * blocks // len(score.by_target)
        kept = (score.by_target[block != b] for b in range(blocks))
        return [float(self.combine(each)) if len(each) else score.value for each in kept]

    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        rows, taught = (
            seen.split.training,
            _taught(seen, seen.sensor.drifted(0, seen.split.testing)),
        )
        return taught.fit(seen.values, rows, ridge, self.horizon, self.loss, self.give_up)

    def score(self, readout: Readout, seen: Observation) -> Score:
        split, metric, taught = seen.split, seen.metric, _taught(seen, seen.sensor)
        if seen.restarted is not None:
            taught = replace(taught, device=seen.restarted, start=1, first_row=split.train)
        # The validation rows that stand in for the test may be shorter than a whole free run.
        horizon = self.horizon if self.horizon <= split.test else 3 * split.test // 4
        rows, runs = spread_starts(split.testing, horizon, self.starts), []
        for at in taught.synchronise(rows):
            sensor = seen.sensor.drifted(at.row + horizon // 2, split.testing)
            loop = replace(taught, sensor=sensor).loop(readout)
            runs.append(taught.free_run(loop, at, horizon, self.give_up))
        scale = seen.targets[split.training].std(axis=0)
        judge = self.judge or (
            lambda output, truth, _: metric.total(metric.by_target(output, truth))
        )
        scores = np.array([judge(*run, scale) for run in runs])
        if escaped := int(np.sum(~np.isfinite(scores))):
            raise DivergenceError(f"The free run escaped from {escaped} of {len(runs)} starts.")
        return Score(
            float(self.combine(scores)),
            metric=metric,
            by_target=scores,
            labels=[f"start {row}" for row in rows],
            readout=readout,
            prediction=runs[0][0],
            target=runs[0][1],
            split=split,
            loss=float(np.mean([self.loss(*run, scale) for run in runs])),
        )


def _taught(seen: Observation, sensor: Sensor) -> TeacherForcing:
    drive, following = seen.drive, seen.targets
    if seen.device is None:
        raise UsageError(f"{seen.task} must have a live device to close its loop around.")
    if following.shape[1] != drive.n_channels:
        requirement = f"be the next value of all {drive.n_channels} input channels"
        found, remedy = f"{following.shape[1]} wide", "Make the drive with rcsub.Generation.drive"
        raise must(f"The target of {seen.task}", requirement, found, remedy)
    clean = Drive(np.concatenate([drive.input[:1], following]), drive.low, drive.high)
    return TeacherForcing(seen.device, sensor, clean, drive.n_channels, seen.seed, seen.features)
