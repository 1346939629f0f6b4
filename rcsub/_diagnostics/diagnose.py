"""All the diagnostics of one contender, as one dataset."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError, must, unknown
from rcsub._base.seeds import stream
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT, Drive, trial_slices
from rcsub._devices.substrate import Device, Substrate, respond
from rcsub._diagnostics import rank
from rcsub._diagnostics.echo import echo_state
from rcsub._diagnostics.ipc import processing_capacity, require_terms
from rcsub._diagnostics.lyapunov import lyapunov_exponent
from rcsub._sources.recording import trials_for
from rcsub._tasks.capacity import BinaryMemory, Memory

_WASHOUT, _ECHO_STEPS, _LYAPUNOV_STEPS, _RANK_STEPS = 1000, 2000, 5000, 4000


@dataclass
class Examination:
    """A substrate's device of one seed, or a recording's longest trial."""

    label: str
    subject: Substrate | xr.Dataset
    steps: int
    delays: Sequence[int]
    binary: bool
    seed: int

    def perform(self, only: Iterable[str] | None) -> xr.Dataset:
        """Run the diagnostics asked for. By default, what a recording cannot answer is noted."""
        parts: dict[str, Callable[[], xr.Dataset]] = {
            "memory": self._memory,
            "ipc": self._ipc,
            "echo": self._echo,
            "lyapunov": self._lyapunov,
            "rank": self._rank,
        }
        asked = list(parts if only is None else only)
        for name in asked:
            if name not in parts:
                raise unknown("diagnostic", name, parts)
        if "ipc" in asked:
            require_terms(self.delays)
            if isinstance(self.subject, Substrate):
                self.subject.require_memory(40 * self.subject.n_readings * self.steps)
        found, skipped = [], {}
        for name in asked:
            try:
                found.append(parts[name]())
            except UsageError as error:
                if only is not None or isinstance(self.subject, Substrate):
                    raise
                skipped[name] = str(error)
        substrate = self.subject.record() if isinstance(self.subject, Substrate) else None
        return xr.merge(found, combine_attrs="no_conflicts").assign_attrs(
            rcsub_format=FORMAT,
            kind="diagnosis",
            contender=self.label,
            substrate=substrate,
            seed=self.seed,
            binary=self.binary,
            skipped=skipped,
            versions=package_versions(),
        )

    @cached_property
    def _device(self) -> Device:
        if not isinstance(self.subject, Substrate):
            raise must(
                "The contender",
                "be a substrate for this diagnostic, which needs a new drive",
                "a recording",
                "Ask for memory, ipc or rank",
            )
        return self.subject.device(1, self.seed)

    def _input(self, steps: int) -> Floats:
        return rank.random_input(steps, self.binary, stream(self.seed, "data"))

    def _response(self, steps: int) -> tuple[Floats, Floats, int]:
        """Readings, their input and the washout."""
        if isinstance(self.subject, Substrate):
            drive = Drive(self._input(_WASHOUT + steps))
            return respond(self._device, drive, self.seed), drive.input, _WASHOUT
        trial = self.subject["trial"].values if "trial" in self.subject.coords else None
        rows = max(trial_slices(trial, self.subject.sizes["time"]), key=lambda s: s.stop - s.start)
        states = self.subject.isel(time=rows)
        washout = min(_WASHOUT, states.sizes["time"] // 10)
        return states["states"].values, states["input"].values, washout

    def _memory(self) -> xr.Dataset:
        task = BinaryMemory() if self.binary else Memory()
        if isinstance(self.subject, Substrate):
            task = task.resolved(self.subject.n_readings)
            drive = task.drive(stream(self.seed, "data"))
            scores = [task.score(respond(self._device, drive, self.seed), drive)]
        else:
            trials = trials_for(self.subject, task, self.subject.sizes["node"], self.label)
            scores = [t.score(np.asarray(trial.readings), trial.drive) for t, trial in trials]
        curve = np.mean([s.by_target[: min(len(s.labels) for s in scores)] for s in scores], axis=0)
        return xr.Dataset(
            {"memory_function": ("lag", curve)},
            coords={"lag": np.arange(1, len(curve) + 1)},
            attrs={"memory_capacity": float(np.median(scores)), "notes": list(scores[0].notes)},
        )

    def _ipc(self) -> xr.Dataset:
        readings, input, washout = self._response(self.steps)
        ipc = processing_capacity(
            readings, input, delays=self.delays, washout=washout, seed=self.seed
        )
        return ipc.drop_attrs().assign_attrs(ipc=ipc.attrs)

    def _echo(self) -> xr.Dataset:
        echo = echo_state(self._device, self._input(_ECHO_STEPS), seed=self.seed)
        attrs = {"echo_state": echo.passed, "washout": echo.washout}
        return xr.Dataset({"echo_distance": ("step", echo.distance)}, attrs=attrs)

    def _lyapunov(self) -> xr.Dataset:
        exponent = lyapunov_exponent(self._device, self._input(_LYAPUNOV_STEPS), seed=self.seed)
        duration = self._device.duration or math.nan
        return xr.Dataset({"lyapunov": exponent, "lyapunov_per_second": exponent / duration})

    def _rank(self) -> xr.Dataset:
        width = self.subject.n_readings if isinstance(self.subject, Substrate) else 0
        readings, _, washout = self._response(max(_RANK_STEPS, 4 * width))
        readings = readings[washout:]
        attrs: dict[str, Any] = dict(zip(("rank", "rank_40db"), rank.ranks(readings), strict=True))
        if isinstance(self.subject, Substrate):
            endings = rank.after_common_ending(self._device, self.seed, self.binary)
            keys = "generalisation_rank", "generalisation_rank_40db"
            attrs |= dict(zip(keys, rank.ranks(endings, readings), strict=True))
        return xr.Dataset(attrs=attrs | {"readings": readings.shape[1]})
