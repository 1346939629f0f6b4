"""`diagnose`: all the measures of one contender, as one dataset."""

import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, digest
from rcsub._base.errors import UsageError, must, unknown
from rcsub._base.paths import PathLike
from rcsub._base.seeds import require_seed, stream
from rcsub._base.threads import one_blas_thread
from rcsub._base.version import package_versions
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.states import FORMAT
from rcsub._diagnostics import rank
from rcsub._diagnostics.consistency import REPEATS, consistency
from rcsub._diagnostics.echo import echo_state
from rcsub._diagnostics.ipc import processing_capacity, require_terms
from rcsub._diagnostics.lyapunov import lyapunov_exponent
from rcsub._model.model import classes_in
from rcsub._readout.measurement import Measurement
from rcsub._report.dynamics import diagnosis_data, diagnosis_notes, diagnosis_rows
from rcsub._report.terminal import grid, wrapped
from rcsub._run.run import score
from rcsub._sources.resolve import ContenderLike
from rcsub._store.store import existing_store, open_store
from rcsub._study.contenders import Contender
from rcsub._study.plan import RowMaker
from rcsub._study.settings import Settings
from rcsub._tasks.capacity import BinaryMemory, Memory

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WASHOUT, _ECHO_STEPS, _LYAPUNOV_STEPS, _RANK_STEPS = 1000, 2000, 5000, 4000


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """One contender's diagnostics. Print it, plot it, or read the curves in `dataset`."""

    dataset: xr.Dataset

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON data; None for what was not measured."""
        return diagnosis_data(self.dataset)

    def plot(self) -> "Figure":
        from rcsub._report.dynamics_figures import diagnosis_figure

        return diagnosis_figure(self.dataset)

    def __repr__(self) -> str:
        attrs = self.dataset.attrs
        lines = [grid([attrs["contender"], "value", ""], diagnosis_rows(self.dataset))]
        return "\n".join(lines + [wrapped(n, "  * ", "    ") for n in diagnosis_notes(attrs)])


def diagnose(
    contender: ContenderLike,
    *,
    only: str | Iterable[str] | None = None,
    steps: int | None = None,
    delays: Sequence[int] | None = None,
    binary: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
) -> Diagnosis:
    """Measure why one device, or one recording, computes.

    Args:
        contender: A substrate, its typed form, an instrument, a state dataset or a path.
        only: Some of "memory", "ipc", "echo", "lyapunov", "rank" and "consistency". By default,
            the last is measured for an instrument alone.
        steps: For the processing capacity; by default 100,000, or 10,000 on an instrument.
        delays: How many, from 0, it searches for degree 1, 2 and so on. By default they grow
            for as long as they find capacity, up to degree 3.
        binary: Drive with random bits in place of uniform input.
        seed: Of the device and its input.
        out: A store, whose report then shows the diagnosis.
    """
    require_seed(seed)
    entrant = Contender.of(contender)
    source, steps = entrant.source, entrant.source.diagnostic_steps if steps is None else steps
    if steps < 1:
        raise must("steps", "be 1 or more", steps, "Try 100000")
    existing_store(out)
    asked = only.split(",") if isinstance(only, str) else only and list(dict.fromkeys(only))
    request = [sorted(asked or ()), steps, [*map(int, delays or ())], binary, int(seed)]
    kept = source.live and out is not None
    # Never resumed: repeats from two days would give the drift between them as the noise.
    attended = source.attended(open_store(out), uuid.uuid4().hex, False) if kept else nullcontext()
    with attended, one_blas_thread():
        dataset = _Measures(entrant, steps, delays, binary, seed).of(asked)
    if out is not None:
        held = [source.fingerprint, [str(cls) for cls in classes_in(source.models())]]
        open_store(out).put(f"diagnostics/{digest([held, *request])}", dataset)
    return Diagnosis(dataset)


@dataclass
class _Measures:
    """Of the device of one seed or, where the source takes no drive, of its longest trial."""

    contender: Contender
    steps: int
    delays: Sequence[int] | None
    binary: bool
    seed: int

    def of(self, only: Iterable[str] | None) -> xr.Dataset:
        """Run the diagnostics asked for. By default, what its data cannot answer is noted."""
        parts: dict[str, Callable[[], xr.Dataset]] = {
            "memory": self._memory,
            "ipc": self._ipc,
            "echo": self._echo,
            "lyapunov": self._lyapunov,
            "rank": self._rank,
            "consistency": self._consistency,
        }
        source = self.contender.source
        asked = list(only) if only is not None else list(parts)[: None if source.live else -1]
        for name in asked:
            if name not in parts:
                raise unknown("diagnostic", name, parts)
        if "ipc" in asked:
            if self.delays is not None:
                require_terms(self.delays)
            if source.takes_drive:
                source.require_memory(40 * source.count_readings(1) * self.steps)
        found, skipped = [], {}
        for name in asked:
            if source.hidden_state and name in ("echo", "lyapunov"):
                skipped[name] = f"not measurable, since {source.hidden_state}"
                continue
            try:
                found.append(parts[name]())
            except UsageError as error:
                if only is not None or source.takes_drive:
                    raise
                skipped[name] = str(error)
        return xr.merge(found, combine_attrs="no_conflicts").assign_attrs(
            rcsub_format=FORMAT,
            kind="diagnosis",
            contender=self.contender.label,
            substrate=source.run_fields()["substrate"],
            seed=self.seed,
            binary=self.binary,
            skipped=skipped,
            versions=package_versions(),
        )

    @cached_property
    def _device(self) -> Device:
        return self.contender.source.as_substrate("driven anew for this diagnostic").device(
            1, self.seed
        )

    def _input(self, steps: int) -> Floats:
        return rank.random_input(steps, self.binary, stream(self.seed, "data"))

    def _response(self, steps: int) -> tuple[Floats, Floats, int]:
        """Readings, their input and the washout."""
        drive = Drive(self._input(_WASHOUT + steps))
        return self.contender.source.sample(drive, _WASHOUT, self.seed)

    def _memory(self) -> xr.Dataset:
        task = BinaryMemory() if self.binary else Memory()
        row = RowMaker(task.name, task, Settings(), self.contender.source).alone(self.contender)
        runs = (replace(run, measurement=Measurement()) for run in row.each_input(self.seed))
        scores = [score(run).score for run in runs]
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

    def _consistency(self) -> xr.Dataset:
        """Each repeat enters one cycle elsewhere, or a warm-up would pass for a shared signal."""
        cycle, rng = self._input(_ECHO_STEPS - _WASHOUT // 2), stream(self.seed, "histories")
        shifts, drives = [n * len(cycle) // REPEATS for n in range(REPEATS)], []
        for common in (np.roll(cycle, shift, axis=0) for shift in shifts):
            past = rank.random_input(_WASHOUT // 2, self.binary, rng)
            drives.append(Drive(np.concatenate([past, common[-_WASHOUT // 2 :], common])))
        responses = zip(self.contender.source.repeats(drives, self.seed), shifts, strict=True)
        return consistency([np.roll(each[_WASHOUT:], -shift, axis=0) for each, shift in responses])

    def _rank(self) -> xr.Dataset:
        source = self.contender.source
        readings, _, washout = self._response(max(_RANK_STEPS, 4 * source.count_readings(1)))
        readings = readings[washout:]
        attrs: dict[str, Any] = dict(zip(("rank", "rank_40db"), rank.ranks(readings), strict=True))
        if source.takes_drive and not source.live:
            endings = rank.after_common_ending(self._device, self.seed, self.binary)
            keys = "generalisation_rank", "generalisation_rank_40db"
            attrs |= dict(zip(keys, rank.ranks(endings, readings), strict=True))
        return xr.Dataset(attrs=attrs | {"readings": readings.shape[1]})
