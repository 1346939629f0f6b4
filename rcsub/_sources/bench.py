"""A real device as a source. It cannot be copied, rewound or run in parallel."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, Indices, digest
from rcsub._base.errors import blaming, must
from rcsub._base.seeds import stream
from rcsub._bench.device import LiveDevice
from rcsub._bench.instrument import Instrument, labels_for
from rcsub._bench.link import StandIn
from rcsub._bench.logbook import Logbook
from rcsub._bench.output import Output, Tape
from rcsub._devices.drive import Drive, trial_slices
from rcsub._devices.restart import Restart
from rcsub._devices.states import state_dataset, text
from rcsub._devices.substrate import Substrate
from rcsub._model.space import Space
from rcsub._readout.measurement import Measurement
from rcsub._sources.inputs import TaskInput
from rcsub._sources.source import DrivenSource, Response, Source
from rcsub._store.store import Store
from rcsub._tasks.base import Task

_SUPPOSED_READINGS = 100


@dataclass(frozen=True, eq=False)
class Bench(DrivenSource):
    """Its tuned copies share its logbook, and the count of its readings."""

    instrument: Instrument
    book: Logbook = field(default_factory=Logbook)
    counted: list[str] = field(default_factory=list)
    live = tunable = True
    hidden_state = "a real device's state cannot be set"
    diagnostic_steps = 10_000

    def __str__(self) -> str:
        return str(self.instrument)

    @property
    def fingerprint(self) -> str:
        return digest([self.instrument.fingerprint(), self.book.campaign])

    @property
    def labels(self) -> Sequence[str]:
        if not (self.instrument.readings or self.counted):
            self.counted.extend(labels_for(Output(self.instrument, None, id).count_readings()))
        return self.instrument.readings or self.counted

    def row_fields(self, inputs: Sequence[TaskInput]) -> dict[str, Any]:
        spans = " and ".join(f"{low:g} to {high:g}" for low, high in self.instrument.span.T)
        return {
            "role": "instrument",
            "family": self.instrument.name,
            "description": "A real device, measured for this study.",
            "measured": True,
            "own_noise": "as measured",
            "remarks": [f"one real device met every series in turn, with inputs from {spans}"],
        }

    def run_fields(self) -> dict[str, Any]:
        return {"substrate": None, "recording": self.fingerprint}

    @property
    def claim(self) -> str:
        return str(self.instrument)

    def count_readings(self, n_inputs: int) -> int:
        return len(self.labels)

    def attended(self, store: Store, study: str, reuse: bool) -> AbstractContextManager[None]:
        return self.book.kept_in(store, digest([self.instrument.fingerprint(), study]), reuse)

    def rehearse(self, task: Task, drive: Drive, seeds: Sequence[int]) -> None:
        with blaming(task.name):
            self.instrument.checked(_as_one_block(drive)[0])

    def respond(self, drive: Drive, seed: int, restart: Restart | None = None) -> Response:
        what = digest([self.instrument.fingerprint(), self.labels, drive.fingerprint()])
        name = f"seed{seed}-{what[:16]}"
        found = [self.book.get(name)]
        if found[0] is None:
            block, own = _as_one_block(drive, seed)

            def keep(tape: Tape) -> None:
                found[0] = self._kept(name, tape, own, drive)

            Output(self.instrument, len(self.labels), keep).measure(block)
        assert found[0] is not None
        return Response.of(self.device(drive.n_channels, seed, ""), found[0]["states"].values)

    def device(self, n_inputs: int, seed: int, use: str) -> LiveDevice:
        def keep(tape: Tape) -> None:
            self._kept(f"loop-seed{seed}-{uuid.uuid4().hex[:16]}", tape, slice(None))

        return LiveDevice(
            labels=self.labels,
            units=self.instrument.units,
            duration=self.instrument.interval,
            output=Output(self.instrument, len(self.labels), keep),
        )

    def repeats(self, drives: Sequence[Drive], seed: int) -> list[Floats]:
        return [self.respond(drive, seed).readings for drive in drives]

    def _kept(self, name: str, tape: Tape, rows: Any, drive: Drive | None = None) -> xr.Dataset:
        """Store those rows of a tape as a recording, in the device's own units."""
        bench, count = self.instrument, len(tape.readings)
        inputs, readings, seconds = (
            np.concatenate(each[:count])[rows]
            for each in (tape.inputs, tape.readings, tape.seconds)
        )
        marks: dict[str, Any] = {"trial": drive.trial, "target": drive.target} if drive else {}
        states = state_dataset(
            readings,
            Drive(inputs, *bench.span, **marks),
            labels=self.labels,
            units=bench.units,
            seconds=bench.interval * np.arange(len(inputs), dtype=float)
            if bench.interval
            else None,
            instrument={
                "name": bench.name,
                "identity": bench._link.identity,
                "knobs": bench.settings,
            },
            started=tape.started.isoformat(),
            ended=datetime.now(UTC).isoformat(),
        )
        if drive and drive.lead_in and drive.outputs and drive.target is not None:
            classes = np.array(drive.outputs)[drive.target.argmax(axis=1)]
            states.coords["label"] = ("time", text(classes.tolist()))
            if drive.group is not None:
                states.coords["group"] = ("time", text(list(map(str, drive.group))))
        if np.isfinite(seconds).all():
            states.coords["clock"] = ("time", seconds, {"units": "s"})
        if tape.faulty:
            name, states.attrs["kind"] = f"faulty-{uuid.uuid4().hex[:16]}", "faulty measurement"
        self.book.put(name, states)
        return states

    def measurement(self, asked: Measurement) -> Measurement:
        if asked.mismatch:
            found = "a real device, of which there is no second copy"
            raise must(str(self), "be simulated for --mismatch", found, "Leave out one of the two")
        return replace(asked, floor=None, own_noise=False, restart=False)

    def with_own_noise(self) -> Source:
        return self

    def as_substrate(self, use: str) -> Substrate:
        remedy = "Use compare, diagnose or free_run, and fix a knob as in bench.toml:gain=0.5"
        raise must(f"What is {use}", "be a model", "a real device", remedy)

    def open_ranges(self) -> Space:
        return {k: v for k, v in self.instrument.ranges.items() if k not in self.instrument.given}

    def starting_points(self) -> list[dict[str, Any]]:
        return [{key: self.instrument.settings[key] for key in self.open_ranges()}]

    def with_values(self, values: Mapping[str, Any]) -> Self:
        return replace(self, instrument=self.instrument.replace(**values))

    def stand_in(self) -> Source:
        labels = self.instrument.readings or labels_for(_SUPPOSED_READINGS)
        knobs = {key: replace(knob, set=id) for key, knob in self.instrument.knobs.items()}
        link = StandIn(len(labels))
        return _Counting(replace(self.instrument, readings=labels, knobs=knobs, _link=link))


class _Counting(Bench):
    def time_taken(self) -> tuple[int, float]:
        link = self.instrument._link
        assert isinstance(link, StandIn)
        return link.steps, link.steps * (self.instrument.interval or np.nan)


def _as_one_block(drive: Drive, seed: int = 0) -> tuple[Floats, Indices]:
    """The drive with a lead-in before every trial, and where each of its rows lies in that.

    Examples are shuffled, since in a set that is sorted by class a drift would tell the class.
    """
    scaled, resting = drive.scale(drive.input), drive.resting()
    trials = trial_slices(drive.trial, len(scaled))
    if drive.lead_in:
        trials = [trials[n] for n in stream(seed, "order of examples").permutation(len(trials))]
    own, end = np.empty(len(scaled), np.intp), 0
    for rows in trials:
        start, end = end + len(resting), end + len(resting) + rows.stop - rows.start
        own[rows] = np.arange(start, end)
    return np.concatenate([part for rows in trials for part in (resting, scaled[rows])]), own
