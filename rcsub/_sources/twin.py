"""A twin as a source. Its noise is the recording's, so it is judged as that is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rcsub._base.errors import blaming, must
from rcsub._devices.drive import Drive, trial_slices
from rcsub._readout.columns import interval_of, require_interval
from rcsub._readout.measurement import Measurement
from rcsub._sources.inputs import TaskInput
from rcsub._sources.recording import Recording
from rcsub._sources.simulation import Simulation
from rcsub._sources.source import Source
from rcsub._tasks.base import Task
from rcsub._twins.model import MARGIN, Twin


class TwinSource(Simulation):
    tunable = False
    hidden_state = "a twin's state is its noise and past inputs, and not the device's"

    @property
    def _twin(self) -> Twin:
        return cast(Twin, self.substrate)

    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        own = {"role": "twin", "measured": True, "own_noise": "as fitted"}
        return super().row_fields(inputs) | own

    def measurement(self, asked: Measurement) -> Measurement:
        return replace(super().measurement(asked), floor=None, restart=False)

    def with_own_noise(self) -> Source:
        return self

    def rehearse(self, task: Task, drive: Drive, seeds: Sequence[int]) -> None:
        with blaming(task.name):
            for rows in trial_slices(drive.trial, len(drive.input)):
                self._twin.require_fitted(drive.scale(drive.input[rows]))

    def require_suited(self, provider: Source) -> None:
        """Any recorded input becomes [-1, 1], which would hide that its range is another."""
        if not isinstance(provider, Recording):
            return
        require_interval(interval_of(provider.dataset), self._twin.interval, "the twin's recording")
        drive, own = Drive.of(provider.dataset), self._twin.recorded[:2]
        theirs = np.array([drive.low, drive.high])
        if (
            theirs.shape != own.shape
            or (np.abs(theirs - own) > MARGIN * np.ptp(own, axis=0) / 2).any()
        ):
            wanted, found = (
                " and ".join(f"{a:.3g} to {b:.3g}" for a, b in r.T) for r in (own, theirs)
            )
            requirement, remedy = f"be the twin's, {wanted}", "Compare each by itself"
            raise must(f"The input range of {provider}", requirement, found, remedy)
