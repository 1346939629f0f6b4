"""A simulated substrate as a source."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from rcsub._base.errors import DrawError, UsageError, only_mistakes
from rcsub._devices.device import Device, respond, restart_distance
from rcsub._devices.drive import Drive
from rcsub._devices.substrate import Substrate, open_ranges
from rcsub._model.model import Model, summary
from rcsub._model.parameters import Range
from rcsub._sources.inputs import BLOCKS, TaskInput
from rcsub._sources.source import Response, Source
from rcsub._tasks.base import Task

_ECHO_WINDOW = 50
_REHEARSED_DRAWS = 10
"""If so many seeds all draw a device that is refused, the settings are at fault and not luck."""


@dataclass(frozen=True, eq=False)
class Simulation(Source):
    substrate: Substrate
    takes_drive = True
    simulates = True

    def __str__(self) -> str:
        return str(self.substrate)

    @cached_property
    def fingerprint(self) -> str:
        return self.substrate.fingerprint()

    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        return {
            "role": "substrate",
            "family": self.substrate.name,
            "description": summary(type(self.substrate)),
            "remarks": self.substrate.table_notes(),
        }

    def run_fields(self) -> dict[str, Any]:
        return {"substrate": self.substrate.record()}

    def count_readings(self, n_inputs: int) -> int:
        return self.substrate.count_readings(n_inputs)

    def count_channels(self, task: Task) -> int:
        with only_mistakes():
            return task.resolved(1).count_channels()
        return 1

    def inputs(self, task: Task, width: int) -> list[tuple[Task, TaskInput]]:
        task, input = task.resolved(width), TaskInput()
        with only_mistakes():
            if task.data_are_fixed():  # seeds alone would take one series' luck for a difference
                input = TaskInput(resampled="seeds and blocks of test rows", blocks=BLOCKS)
        return [(task, input)]

    def respond(self, drive: Drive, seed: int) -> Response:
        device = self._draw(drive.n_channels, seed)
        if len(device.labels) < (promised := self.count_readings(drive.n_channels)):
            raise RuntimeError(
                f"its device must have the {promised} readings that n_readings promises, but it "
                f"has {len(device.labels)}. Mend the plugin."
            )
        return Response(respond(device, drive, seed), device.labels, device.duration, device)

    def as_substrate(self, use: str) -> Substrate:
        return self.substrate

    def models(self) -> list[Model]:
        return [self.substrate]

    def size_is_given(self) -> bool:
        return self.substrate.size_is_given()

    def sized(self, width: int, n_inputs: int) -> Self:
        if self.substrate.size_is_fixed():
            return self
        return replace(self, substrate=self.substrate.sized(width, n_inputs))

    def open_ranges(self) -> dict[str, Range]:
        return open_ranges(self.substrate)

    def working_bytes(self) -> int:
        return self.substrate.working_bytes()

    def require_memory(self, other_bytes: int) -> None:
        self.substrate.require_memory(other_bytes)

    def rehearse(self, task: Task, n_inputs: int, seeds: Sequence[int]) -> None:
        *first, last = [*dict.fromkeys([*seeds, *range(_REHEARSED_DRAWS)])][:_REHEARSED_DRAWS]
        for seed in first:
            with suppress(DrawError):
                self._draw(n_inputs, seed)
                return
        self._draw(n_inputs, last)

    def echo_distance(
        self, response: Response, drive: Drive, washout: int, seed: int
    ) -> float | None:
        assert response.device is not None
        early = drive.head(washout + _ECHO_WINDOW)
        distance = restart_distance(response.device, early, response.readings, seed, 1)
        return float(distance[washout:].max())

    def _draw(self, n_inputs: int, seed: int) -> Device:
        self.substrate.require_memory()  # which is this machine's fault, and never a result
        try:
            return self.substrate.device(n_inputs, seed)
        except UsageError as error:
            raise DrawError(str(error)) from None
