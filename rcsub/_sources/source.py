"""The contract of a source: it gives readings for a drive, and says what else it can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.resources import require_memory
from rcsub._base.seeds import stream
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model
from rcsub._model.parameters import Range
from rcsub._sources.inputs import TaskInput
from rcsub._tasks.base import Task
from rcsub._tasks.kinds import Score


@dataclass(frozen=True, eq=False)
class Response:
    """What a source gave for a drive.

    Attributes:
        duration: Physical seconds for one input.
        device: What a loop could be closed around.
    """

    readings: Floats
    labels: Sequence[str]
    duration: float | None = None
    device: Device | None = None


class Source(ABC):
    """The defaults are those of a source that has no parameters and no device.

    Attributes:
        takes_drive: Whether it can be given any input. One that cannot sets the input for all.
        simulates: Whether it makes states of a substrate, which can be tuned and are worth keeping.
    """

    takes_drive: ClassVar[bool]
    simulates: ClassVar[bool] = False

    @abstractmethod
    def __str__(self) -> str:
        """Its label, unless the user gave one."""

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Hash all that determines its readings, its code and the seed aside."""

    @abstractmethod
    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        """Its role, family, description and notes, for its row in a study's record."""

    @abstractmethod
    def run_fields(self) -> dict[str, Any]:
        """What identifies it in a run's record."""

    @abstractmethod
    def count_readings(self, n_inputs: int) -> int:
        """How many readings it has at least."""

    @abstractmethod
    def count_channels(self, task: Task) -> int:
        """How many channels the input has, if this source provides it."""

    @abstractmethod
    def inputs(self, task: Task, width: int) -> list[tuple[Task, TaskInput]]:
        """Each input that it provides, with the task as resolved for that input."""

    @abstractmethod
    def respond(self, drive: Drive, seed: int) -> Response:
        """Its readings for the drive. A `DivergenceError` or a `DrawError` fails the run."""

    @abstractmethod
    def as_substrate(self, use: str) -> Substrate:
        """The substrate behind it, or an error that says why it cannot be `use`d."""

    def models(self) -> list[Model]:
        """The models whose code and arrays it needs."""
        return []

    def size_is_given(self) -> bool:
        return True

    def sized(self, width: int, n_inputs: int) -> Self:
        """The smallest version with at least `width` readings; itself, if its size is fixed."""
        return self

    def during(self, rows: slice) -> Self:
        """As much of it as answers those rows of the recorded input."""
        return self

    def own_series(self) -> list[Any]:
        """The input, target and trials that it is bound to, if it takes no drive."""
        return []

    def sample(self, drive: Drive, washout: int, seed: int) -> tuple[Floats, Floats, int]:
        """Readings with their input and washout: for this drive, or else for one of its own."""
        return self.respond(drive, seed).readings, drive.input, washout

    def varies(self, width: int) -> bool:
        """Whether another seed gives other readings."""
        return True

    def open_ranges(self) -> dict[str, Range]:
        """What tuning may vary."""
        return {}

    def working_bytes(self) -> int:
        return 0

    def require_memory(self, other_bytes: int) -> None:
        require_memory(other_bytes, "The data of a run", "Use fewer features or fewer steps")

    def rehearse(self, task: Task, n_inputs: int, seeds: Sequence[int]) -> None:
        """Raise now what every run would raise."""
        return

    def selections(self, response: Response, width: int, seed: int) -> list[Indices]:
        """Which readings a readout may keep. Among several, validation rows choose.

        For one seed, a narrower choice lies within a wider one.
        """
        rng, device = stream(seed, "features"), response.device
        order = device.reading_order(rng) if device else rng.permutation(len(response.labels))
        return [np.sort(order[:width])]

    def annotated(self, score: Score, response: Response, keep: Indices) -> Score:
        """The score with what the source has to say about it."""
        if len(keep) == len(response.labels):
            return score
        return replace(score, details={**score.details, "readings": float(len(response.labels))})

    def echo_distance(
        self, response: Response, drive: Drive, washout: int, seed: int
    ) -> float | None:
        """How far a second start still is from the first after the washout, if that can be told."""
        return None
