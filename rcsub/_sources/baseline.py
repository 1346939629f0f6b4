"""The baseline: a delay line, whose length validation rows choose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.substrate import Substrate
from rcsub._model.parameters import param
from rcsub._sources.inputs import TaskInput
from rcsub._sources.simulation import Simulation
from rcsub._sources.source import Response, Source
from rcsub._tasks.base import Baseline, Task
from rcsub._tasks.kinds import Score

_TAP_LADDER = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 400, 1000)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Register(Device):
    """The state is the last `depth` inputs, newest first, and the readings are some of them."""

    depth: int
    channels: int
    read: Indices

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return np.zeros(self.depth * self.channels)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        history = np.concatenate([inputs[::-1].ravel(), state])
        newest = self.channels * np.arange(len(inputs) - 1, -1, -1)
        return history[: len(state)].copy(), history[newest[:, None] + self.read]


class DelayLine(Substrate):
    """The latest inputs, unchanged."""

    name = "linear"

    width: int = param(..., "The most readings; a tap holds one for each channel.", ge=1)
    first_delay: int = param(0, "The age of the newest tap.", unit="steps", ge=0)
    most_taps: int | None = param(None, "A limit on the taps besides the width.", ge=1)
    choose: bool = param(True, "Whether the number of taps is chosen on validation rows.")
    stride: int = param(1, "The steps between taps, which the readout's lags fill.", ge=1)

    @property
    def n_readings(self) -> int:
        return self.width

    def count_readings(self, n_inputs: int) -> int:
        return n_inputs * max(min(self.width // n_inputs, self.most_taps or self.width), 1)

    def build(self, n_inputs: int, rng: np.random.Generator) -> Device:
        taps = self.count_readings(n_inputs) // n_inputs
        delays = self.first_delay + self.stride * np.arange(taps)
        return _Register(
            labels=[f"u{channel}(t-{delay})" for delay in delays for channel in range(n_inputs)],
            depth=delays[-1] + 1,
            channels=n_inputs,
            read=(n_inputs * delays[:, None] + np.arange(n_inputs)).ravel(),
        )


@dataclass(frozen=True, eq=False)
class PastInputs(Simulation):
    """What a task scores without a reservoir."""

    substrate: DelayLine
    description: str = ""
    simulates = False

    @classmethod
    def of(cls, baseline: Baseline, width: int, lags: int) -> Self:
        """Its taps lie `lags + 1` apart, so that lags give it as many values as any contender."""
        line = DelayLine(
            width=width,
            first_delay=baseline.first_delay,
            most_taps=baseline.most_taps,
            choose=not baseline.ceiling,
        )
        return cls(line.replace(stride=lags + 1) if lags else line, baseline.description)

    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        role = "baseline" if self.substrate.choose else "ceiling"
        return {"role": role, "family": self.substrate.name, "description": self.description}

    def as_substrate(self, use: str) -> Substrate:
        raise must(f"What is {use}", "be a substrate", "a baseline", "Name one of the contenders")

    def require_memory(self, other_bytes: int) -> None:
        Source.require_memory(self, other_bytes)

    def rehearse(self, task: Task, n_inputs: int, seeds: Sequence[int]) -> None:
        if self.substrate.choose:
            task.for_validation()

    def selections(self, response: Response, width: int, seed: int) -> list[Indices]:
        channels, most = cast(_Register, response.device).channels, len(response.labels)
        fewer = [taps * channels for taps in _TAP_LADDER if self.substrate.choose]
        return [np.arange(count) for count in (*(n for n in fewer if n < most), most)]

    def annotated(self, score: Score, response: Response, keep: Indices) -> Score:
        taps = len(keep) // cast(_Register, response.device).channels * self.substrate.stride
        return replace(score, details={**score.details, "taps": float(taps)}, notes=[])

    def echo_distance(self, response: Response, drive: Drive, washout: int, seed: int) -> None:
        return None
