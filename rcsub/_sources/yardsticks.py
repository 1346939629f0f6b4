"""Yardsticks as sources. They read the input exactly, in the shape that validation rows choose."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must
from rcsub._devices.drive import Drive, trial_slices
from rcsub._devices.response import respond
from rcsub._devices.restart import Restart
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model, ModelRecord
from rcsub._model.space import Space
from rcsub._readout.measurement import Measurement
from rcsub._sources.inputs import TaskInput
from rcsub._sources.neighbours import Analogues
from rcsub._sources.parroting import Parrot
from rcsub._sources.segments import SegmentMeans
from rcsub._sources.source import DrivenSource, Response, Source
from rcsub._sources.taps import DelayLine, ProductLine, Register, Shape
from rcsub._tasks.base import Task
from rcsub._tasks.kinds import Score
from rcsub._tasks.yardsticks import (
    Baseline,
    Chance,
    Neighbours,
    Parroting,
    Polynomial,
    Segments,
    Yardstick,
)

Built = TypeVar("Built", bound=Model)

_LONGEST_WINDOW = 20


@dataclass(frozen=True, eq=False)
class _YardstickSource(DrivenSource, Generic[Built]):
    model: Built
    description: str = ""
    role: str = "baseline"

    @abstractmethod
    def _shapes(self, response: Response) -> Sequence[Shape]: ...

    def __str__(self) -> str:
        return str(self.model)

    @cached_property
    def fingerprint(self) -> str:
        return self.model.fingerprint()

    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        return {"role": self.role, "family": self.model.name, "description": self.description}

    def run_fields(self) -> dict[str, Any]:
        return {"substrate": self.model.record()}

    def measurement(self, asked: Measurement) -> Measurement:
        return asked.ideal

    def as_substrate(self, use: str) -> Substrate:
        raise must(f"What is {use}", "be a substrate", "a baseline", "Name one of the contenders")

    def models(self) -> list[Model]:
        return [self.model]

    def rehearse(self, task: Task, drive: Drive, seeds: Sequence[int]) -> None:
        if self.role == "baseline":
            task.for_validation()

    def selections(self, response: Response, width: int, seed: int) -> list[Indices]:
        return [shape.keep for shape in self._shapes(response)]

    def annotated(self, score: Score, response: Response, keep: Indices) -> Score:
        shape = next(s for s in self._shapes(response) if np.array_equal(s.keep, keep))
        notes = [] if self.role == "ceiling" else score.notes
        return replace(score, details={**score.details, **shape.details}, notes=notes)


class PastInputs(_YardstickSource[DelayLine]):
    def count_readings(self, n_inputs: int) -> int:
        return n_inputs * self.model.count_taps(n_inputs)

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        device = self.model.build(drive.n_channels)
        return Response.of(device, respond(device, drive, seed))

    def _shapes(self, response: Response) -> Sequence[Shape]:
        return cast(Register, response.device).shapes


class SimilarPasts(_YardstickSource[Analogues]):
    def count_readings(self, n_inputs: int) -> int:
        return len(self.model.labels(n_inputs))

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        rows = len(drive.input)
        known = restart.known(rows) if restart else np.ones(rows, bool)
        return _exact(self.model.readings(drive.input, known), self.model.labels(drive.n_channels))

    def _shapes(self, response: Response) -> Sequence[Shape]:
        return self.model.shapes(_count_channels(response))


class InputMeans(_YardstickSource[SegmentMeans]):
    def count_readings(self, n_inputs: int) -> int:
        return len(self.model.labels(n_inputs))

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        inputs, trials = drive.scale(drive.input), trial_slices(drive.trial, len(drive.input))
        readings = np.concatenate([self.model.readings(inputs[rows]) for rows in trials])
        return _exact(readings, self.model.labels(drive.n_channels))

    def _shapes(self, response: Response) -> Sequence[Shape]:
        return self.model.shapes(_count_channels(response))


class CopiedPasts(PastInputs):
    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        def forecaster(kept: int, known: Floats, history: Floats, steps: int) -> Floats:
            return cast(Parrot, self.model).forecast(
                kept // drive.n_channels, known, history, steps
            )

        unused = np.zeros(drive.n_channels)
        return replace(super().respond(drive, seed), answer=unused, forecaster=forecaster)

    def teaching_ranges(self, task: Task) -> Space:
        """It copies the clean signal, and is taught nothing."""
        return {}


class Majority(PastInputs):
    @cached_property
    def fingerprint(self) -> str:
        return "chance"

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        target, trials = cast(Floats, drive.target), trial_slices(drive.trial, len(drive.input))
        by_trial = not any(np.ptp(target[rows], axis=0).any() for rows in trials)
        shares = (target[[rows.start for rows in trials]] if by_trial else target).mean(axis=0)
        return replace(super().respond(drive, seed), answer=shares)


def _exact(readings: Floats, labels: Sequence[str]) -> Response:
    return Response(readings, labels, ["1"] * len(labels), [None] * len(labels))


def _count_channels(response: Response) -> int:
    return len({label.split()[0] for label in response.labels})


@functools.singledispatch
def yardstick_source(asked: Yardstick, width: int, lags: int) -> Source:
    """Taps lie `lags + 1` apart, so that lags give a yardstick as many values as any contender."""
    remedy = "Return a rcsub.Baseline, Polynomial, Neighbours, Segments or Parroting"
    raise must("A task's yardstick", "be of a known kind", repr(asked), remedy)


@yardstick_source.register
def _(asked: Baseline, width: int, lags: int) -> Source:
    line = DelayLine(**_taps(asked, width, lags), choose=not asked.ceiling)
    return PastInputs(line, asked.description, "ceiling" if asked.ceiling else "baseline")


@yardstick_source.register
def _(asked: Polynomial, width: int, lags: int) -> Source:
    return PastInputs(ProductLine(**_taps(asked, width, lags)), asked.description)


@yardstick_source.register
def _(asked: Neighbours, width: int, lags: int) -> Source:
    return SimilarPasts(Analogues(width=width, horizon=asked.horizon), asked.description)


@yardstick_source.register
def _(asked: Segments, width: int, lags: int) -> Source:
    limit = {} if asked.most_taps is None else {"most_stretches": asked.most_taps}
    return InputMeans(SegmentMeans(width=width * (lags + 1), **limit), asked.description)


@yardstick_source.register
def _(asked: Chance, width: int, lags: int) -> Source:
    return Majority(DelayLine(width=1), asked.description)


@yardstick_source.register
def _(asked: Parroting, width: int, lags: int) -> Source:
    """It has no readout, and so no width to keep to."""
    most, choose = asked.window or _LONGEST_WINDOW, asked.window is None
    parrot = Parrot(width=2**31, most_taps=most, choose=choose, each_channel=asked.each_channel)
    return CopiedPasts(parrot, asked.description)


def _taps(asked: Baseline | Polynomial, width: int, lags: int) -> dict[str, Any]:
    taps = {"width": width, "first_delay": asked.first_delay, "most_taps": asked.most_taps}
    return taps | ({"stride": lags + 1} if lags else {})


def stored_yardstick(record: ModelRecord) -> Source | None:
    """The yardstick that a run's record stands for, if it is one and not a plugin's namesake."""
    kinds: list[tuple[type[Model], Any]] = [
        (DelayLine, PastInputs),
        (ProductLine, PastInputs),
        (Analogues, SimilarPasts),
        (SegmentMeans, InputMeans),
        (Parrot, CopiedPasts),
    ]
    values = {key: v for key, v in record.parameters.items() if key not in Substrate.model_fields}
    for model, source in kinds:
        if (
            record.name == model.name
            and "width" in values
            and values.keys() <= {*model.model_fields}
        ):
            return cast(Source, source(model(**values)))
    return None
