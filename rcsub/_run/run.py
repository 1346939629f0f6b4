"""One run and its score. Every command that gives a score gets it here."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rcsub._base.arrays import Indices
from rcsub._base.errors import DivergenceError, DrawError
from rcsub._base.seeds import stream
from rcsub._devices.drive import Drive
from rcsub._readout.features import Features
from rcsub._readout.fitting import ReadoutSettings
from rcsub._readout.measurement import Condition, Measurement, Sensor
from rcsub._sources.inputs import TaskInput, TrainingInput
from rcsub._sources.source import Response, Source
from rcsub._tasks.base import Task
from rcsub._tasks.kinds import Observation, Score


@dataclass(frozen=True)
class Replicate:
    """One repetition: the seed of device, noise and data, and where the data come from."""

    seed: int
    input: TaskInput = field(default_factory=TaskInput)


@dataclass(frozen=True, eq=False)
class Run:
    """Everything that determines a score.

    Attributes:
        also: Conditions to score beside the measurement that was asked for, refitted.
    """

    source: Source
    task: Task
    measurement: Measurement
    readout: ReadoutSettings
    replicate: Replicate
    also: Sequence[Condition] = ()

    def drive(self) -> Drive:
        return self.replicate.input.drive(self.task, self.replicate.seed)

    def for_validation(self) -> Self:
        """The same run within its training rows."""
        input = TrainingInput(whole=self.replicate.input, task=self.task)
        replicate = replace(self.replicate, input=input)
        return replace(self, task=self.task.for_validation(), replicate=replicate, also=())


@dataclass(frozen=True, eq=False)
class RunResult:
    """What came of a run.

    Attributes:
        failure: Why it has no score, if it diverged or its device was refused.
        scores: By condition. One under which only the readout diverged is left out.
        observation: What the readout of the asked measurement was fitted to.
    """

    drive: Drive
    failure: DivergenceError | DrawError | None = None
    scores: Mapping[Condition, Score] = field(default_factory=dict)
    response: Response | None = None
    observation: Observation | None = None

    @property
    def score(self) -> Score:
        """Under the measurement that was asked for. Raises the failure, if there was one."""
        if self.failure:
            raise self.failure
        return self.scores[Condition.ASKED]


class LastResponse:
    """Lets consecutive runs with one source, seed and drive share a simulation."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, int, str], Response] = {}

    def get(self, source: Source, drive: Drive, seed: int) -> Response:
        key = source.fingerprint, seed, drive.fingerprint()
        if key not in self._held:
            self._held.clear()  # frees its readings first
            self._held[key] = source.respond(drive, seed)
        return self._held[key]


def score(run: Run, shared: LastResponse | None = None) -> RunResult:
    """Drive the source, measure its readings, fit a readout and score it."""
    drive, source, seed = run.drive(), run.source, run.replicate.seed
    try:
        response = shared.get(source, drive, seed) if shared else source.respond(drive, seed)
        observation, asked = _best_score(run, drive, response)
    except (DivergenceError, DrawError) as failure:
        return RunResult(drive, failure)
    scores = {Condition.ASKED: asked}
    for condition in run.also:
        other = replace(run, measurement=condition.applied(run.measurement))
        with suppress(DivergenceError):
            same = other.measurement == run.measurement
            scores[condition] = asked if same else _best_score(other, drive, response)[1]
    return RunResult(drive, None, scores, response, observation)


def _best_score(run: Run, drive: Drive, response: Response) -> tuple[Observation, Score]:
    """The score on those of the source's selections of readings that validate best."""
    width = run.measurement.width or len(response.labels)
    keep, *others = run.source.selections(response, width, run.replicate.seed)
    if others:
        trial = run.for_validation()
        known = trial.drive()

        def loss(keep: Indices) -> float:
            with suppress(DivergenceError):
                return _fit_and_score(trial, known, response, keep)[1].loss
            return math.inf

        keep = min([keep, *others], key=loss)
    seen, found = _fit_and_score(run, drive, response, keep)
    return seen, run.source.annotated(found, response, keep)


def _fit_and_score(
    run: Run, drive: Drive, response: Response, keep: Indices
) -> tuple[Observation, Score]:
    seen, kind = _observe(run, drive, response, keep), run.task.task_kind()
    readout = replace(
        kind.fit(seen, run.readout.ridge),
        features=seen.features,
        nodes=tuple(response.labels[index] for index in keep),
        among_more=len(keep) < len(response.labels),
        input_range=(np.asarray(drive.low), np.asarray(drive.high))
        if seen.sensor.include_input
        else None,
    )
    found = kind.score(readout, seen)
    if (terms := seen.values.shape[1]) > len(readout.columns):
        found = replace(found, details={**found.details, "terms": float(terms)})
    return seen, found


def _observe(run: Run, drive: Drive, response: Response, keep: Indices) -> Observation:
    task, seed, asked = run.task, run.replicate.seed, run.measurement
    readings = response.readings[: len(drive.input)]
    training = task.task_kind().rows(task.split, drive).training
    sensor = Sensor.calibrated(
        readings[training],
        keep,
        snr=asked.snr,
        bits=asked.bits,
        include_input=run.readout.include_input,
    )
    measured = sensor(readings, drive.scale(drive.input), stream(seed, "measurement"))
    features = Features(run.readout.lags, run.readout.degree).standardised(measured[training])
    return Observation(
        task=task.name,
        metric=task.metric,
        split=task.split,
        drive=drive,
        values=features(measured, drive.trial),
        targets=run.replicate.input.targets(task, drive),
        device=response.device,
        sensor=sensor,
        features=features,
        seed=seed,
    )
