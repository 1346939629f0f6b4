"""The kind of task in which the readout's output drives the device."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, Indices, as_series
from rcsub._base.errors import DivergenceError, UsageError, must
from rcsub._closed_loop import climate
from rcsub._closed_loop.free_runs import TeacherForcing, log_error, spread_starts, step_errors
from rcsub._devices.drive import Drive
from rcsub._devices.states import text
from rcsub._readout.measurement import Sensor
from rcsub._readout.readout import Readout
from rcsub._tasks.kinds import Observation, Score, TaskKind
from rcsub._tasks.split import Split

CLIMATE = ("distribution", "spectrum")
"""The details that compare a long free run with the signal. A run that escapes scores 1 in both."""

_DRAWN_STEPS, _SHORTEST_CLIMATE = 1500, 100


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
        climate: The steps of one more free run, whose distribution and spectrum are compared with
            the signal's; 0 for none.
    """

    horizon: int
    starts: int = 5
    judge: Callable[[Floats, Floats, Floats], float] | None = None
    loss: Callable[[Floats, Floats, Floats], float] = log_error
    combine: Callable[[Floats], Any] = np.mean
    give_up: float = math.inf
    climate: int = 0
    closes_loop = True
    parts = "starts"

    def __post_init__(self) -> None:
        if min(self.horizon, self.starts) < 1:
            found = f"{self.horizon} and {self.starts}"
            raise must("horizon and starts", "be 1 or more", found, "Raise them")
        if 0 < self.climate < _SHORTEST_CLIMATE:
            requirement = f"be {_SHORTEST_CLIMATE} steps or more, or 0 for none"
            raise must("climate", requirement, self.climate, "Raise it")

    @staticmethod
    def drive(signal: ArrayLike, split: Split, noise: float, rng: np.random.Generator) -> Drive:
        """The drive that teaches a signal of `split.rows + 1` steps, with `noise` standard
        deviations of white noise on the input."""
        series = as_series(signal, "The signal")
        clean = Drive.spanning(series[:-1], split.training, target=series[1:])
        jitter = rng.standard_normal(clean.input.shape) * series[split.training].std(axis=0)
        jitter[0] = 0  # the clean signal is this row and the targets
        return replace(clean, input=clean.input + noise * jitter)

    def require(self, task: str, split: Split, lags: int) -> None:
        super().require(task, split, lags)
        if split.test < self.horizon:
            requirement = f"hold a free run of {self.horizon} steps"
            raise must(f"The test length of {task}", requirement, split.test, "Raise it")

    def fold(self, split: Split, drive: Drive, targets: Floats, index: int, count: int) -> NoReturn:
        remedy = "Leave out --folds; its free runs from several starts serve the same end"
        raise must("A task that is cut into folds", "be in open loop", "a generation", remedy)

    def count_blocks(self, wanted: int, split: Split, drive: Drive) -> int:
        return min(wanted, self.starts)

    def blocks(self, score: Score, seen: Observation, count: int) -> Indices:
        """The examples are the free runs."""
        return np.arange(len(score.by_target)) * count // len(score.by_target)

    def without_each_block(self, score: Score, seen: Observation, blocks: int) -> list[float]:
        """A lone free run cannot be left out."""
        kept = (score.by_target[self.blocks(score, seen, blocks) != b] for b in range(blocks))
        return [float(self.combine(each)) if len(each) else score.value for each in kept]

    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        taught = _taught(seen, seen.sensor.drifted(0, seen.split.testing))
        return taught.fit(
            seen.values, seen.split.training, ridge, self.horizon, self.loss, self.give_up
        )

    def score(self, readout: Readout, seen: Observation) -> Score:
        split, metric = seen.split, seen.metric
        # The validation rows that stand in for the test may be shorter than a whole free run.
        horizon = self.horizon if self.horizon <= split.test else 3 * split.test // 4
        rows = spread_starts(split.testing, horizon, self.starts)
        runs = list(self._free_runs(readout, seen, rows, horizon))
        scale = seen.targets[split.training].std(axis=0)
        judge = self.judge or (
            lambda output, truth, _: metric.total(metric.by_target(output, truth))
        )
        scores = np.array([judge(*run, scale) for run in runs])
        if escaped := int(np.sum(~np.isfinite(scores))):
            raise DivergenceError(f"The free run escaped from {escaped} of {len(runs)} starts.")
        errors = np.quantile([step_errors(*run, scale) for run in runs], 0.5, 0, method="lower")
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
            arrays={"error": ("example", errors)},
        )

    def extended(self, score: Score, seen: Observation) -> Score:
        """Add the climate. The signal's two halves show how far apart true climates can lie."""
        if not self.climate:
            return score
        signal = seen.targets[seen.split.washout : seen.split.rows]
        output = self._long_run(score.readout, seen)
        segment = climate.segment_length(min(len(signal) // 2, self.climate))
        (frequencies, own), (_, true) = (climate.spectra(x, segment) for x in (output, signal))
        halves = _distances(signal[: len(signal) // 2], signal[len(signal) // 2 :], segment)
        details = _distances(output, signal, segment)
        details |= {f"{key}_of_halves": value for key, value in halves.items()}
        channels = signal.shape[1]
        axes = [0, channels - 1 if channels <= 3 else channels // 4]
        drawn = np.s_[-_DRAWN_STEPS:, axes]
        names = [seen.outputs[axis] if seen.outputs else f"channel {axis}" for axis in axes]
        arrays = {
            "orbit": (("orbit_step", "axis"), output[drawn]),
            "true_orbit": (("true_step", "axis"), signal[drawn]),
            "axis": ("axis", text(names)),
            "frequency": ("frequency", frequencies),
            "power": ("frequency", own[:, 0]),
            "true_power": ("frequency", true[:, 0]),
        }
        return replace(
            score,
            details={**score.details, **details},
            notes=[
                *score.notes,
                *(["its long free run escaped"] if np.isnan(output).any() else []),
            ],
            arrays={**score.arrays, **arrays},
        )

    def _free_runs(
        self, readout: Readout, seen: Observation, rows: Sequence[int], steps: int
    ) -> Iterator[tuple[Floats, Floats]]:
        """The output and the truth after each of the rows."""
        if seen.forecaster:
            yield from ((_forecast(seen, row, steps), seen.targets[row:][:steps]) for row in rows)
            return
        taught = _restarted(seen)
        for at in taught.synchronise(rows):
            sensor = seen.sensor.drifted(at.row + steps // 2, seen.split.testing)
            loop = replace(taught, sensor=sensor).loop(readout)
            yield taught.free_run(loop, at, steps, self.give_up)

    def _long_run(self, readout: Readout, seen: Observation) -> Floats:
        testing = seen.split.testing
        if seen.forecaster:
            return _forecast(seen, testing.start, self.climate)
        middle = seen.sensor.drifted((testing.start + testing.stop) // 2, testing)
        taught = replace(_restarted(seen), sensor=middle)
        [at] = taught.synchronise([testing.start])
        return taught.long_run(taught.loop(readout), at, self.climate)


def _distances(output: Floats, signal: Floats, segment: int) -> dict[str, float]:
    if np.isnan(output).any():
        return dict.fromkeys(CLIMATE, 1.0)
    a, b = (climate.spectra(each, segment)[1] for each in (output, signal))
    found = climate.distribution_distance(output, signal), climate.spectrum_distance(a, b)
    return dict(zip(CLIMATE, found, strict=True))


def _clean(seen: Observation) -> Floats:
    drive, following = seen.drive, seen.targets
    if following.shape[1] != drive.n_channels:
        requirement = f"be the next value of all {drive.n_channels} input channels"
        found, remedy = f"{following.shape[1]} wide", "Make the drive with rcsub.Generation.drive"
        raise must(f"The target of {seen.task}", requirement, found, remedy)
    return np.concatenate([drive.input[:1], following])


def _forecast(seen: Observation, row: int, steps: int) -> Floats:
    assert seen.forecaster
    signal = _clean(seen)
    return seen.forecaster(signal[: seen.split.training.stop + 1], signal[: row + 1], steps)


def _taught(seen: Observation, sensor: Sensor) -> TeacherForcing:
    if seen.device is None:
        raise UsageError(f"{seen.task} must have a live device to close its loop around.")
    clean = Drive(_clean(seen), seen.drive.low, seen.drive.high)
    return TeacherForcing(seen.device, sensor, clean, clean.n_channels, seen.seed, seen.features)


def _restarted(seen: Observation) -> TeacherForcing:
    taught = _taught(seen, seen.sensor)
    if seen.restarted is None:
        return taught
    return replace(taught, device=seen.restarted, start=1, first_row=seen.split.train)
