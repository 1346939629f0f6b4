"""From what was asked to rows of runs. Every mistake is found here, before any work starts."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import digest
from rcsub._base.errors import UsageError, must
from rcsub._base.resources import require_memory
from rcsub._devices.states import Drive
from rcsub._devices.substrate import Substrate
from rcsub._model.code import core_digest, source_digest
from rcsub._model.model import Range
from rcsub._readout.measurement import REFERENCE_SNR
from rcsub._registry import plugins as _registry
from rcsub._run.run import Run
from rcsub._sources.baseline import DelayLine
from rcsub._sources.recording import Recorded, trials_for
from rcsub._store.records import Protocol, RowRecord
from rcsub._study.contenders import Contender, label_of, labelled, require_distinct, sized
from rcsub._study.settings import Settings, listed
from rcsub._tasks.base import Task

DEFAULT_TASKS = ("narma10", "memory")
_MOST_NOTES = 12


@dataclass(frozen=True, eq=False)
class Data:
    """A resolved task, with the recorded trial that it runs on, if any."""

    task: Task
    recorded: Recorded | None = None

    @cached_property
    def fingerprint(self) -> str:
        return digest([self.task.fingerprint(), self.recorded and self.recorded.fingerprint])


@dataclass(eq=False)
class Row:
    """One contender on one task, at one width and one level of noise.

    Attributes:
        data: One for each trial of a recording; else one, which every seed draws afresh.
        searches: The substrate that each search chose; without tuning, just `substrate`.
    """

    record: RowRecord
    substrate: Substrate | None
    data: list[Data]
    seeds: list[int]
    protocol: Protocol
    source: tuple[str, str]
    searches: list[Substrate | None] = field(default_factory=list)

    def runs(
        self, substrate: Substrate | None, seeds: Sequence[int], **flags: bool
    ) -> Iterator[Run]:
        """The runs of `substrate`, which tuning may have changed, on `seeds`."""
        subject = digest([self.source[0], substrate and substrate.fingerprint()])
        features, source = self.record.features, digest(self.source)
        shared = [subject, source, features, self.protocol.model_dump(), flags.get("tuning", False)]
        for seed in seeds:
            data = self.data[seed % len(self.data)]
            yield Run(
                id=digest([shared, data.fingerprint, seed]),
                substrate=substrate,
                subject=subject,
                source=source,
                task=data.task,
                seed=seed,
                features=features,
                protocol=self.protocol,
                recorded=data.recorded,
                **flags,
            )

    def for_tuning(self) -> "Row":
        """Beside a recording the score at 40 dB decides, so that is the one to tune for."""
        if self.data[0].recorded is None or self.protocol.snr is not None:
            return self
        return replace(self, protocol=self.protocol.model_copy(update={"snr": REFERENCE_SNR}))

    @property
    def open_ranges(self) -> dict[str, Range]:
        """What tuning may vary: never what the user set, changes the width, or is idle."""
        if (subject := self.substrate) is None:
            return {}
        closed = {*subject.model_fields_set, *subject.size_parameters, *subject.idle_parameters()}
        return {key: span for key, span in subject.search_space().items() if key not in closed}

    @property
    def bytes_of_data(self) -> int:
        """The readings, and the copies that standardising and factoring make of them."""
        features = self.record.features
        readings = self.substrate.n_readings if self.substrate else features
        steps = max(data.task.split.rows for data in self.data)
        return 8 * (steps * (2 * readings + 10 * features) + 6 * features * min(features, steps))

    @property
    def job_bytes(self) -> int:
        return self.bytes_of_data + (self.substrate.working_bytes() if self.substrate else 0)

    def require_memory(self) -> None:
        if self.substrate and not isinstance(self.substrate, DelayLine):
            self.substrate.require_memory(self.bytes_of_data)
        require_memory(self.bytes_of_data, self.record.task, "Use fewer features or fewer steps")

    def rehearse(self) -> None:
        """Draw the first seed's data and device, so that a refusal comes before any work."""
        run = next(self.runs(self.substrate, self.seeds))
        with suppress_faults():
            drive = run.drive()
            if isinstance(self.substrate, DelayLine):  # each task has one such row
                _require_sound_drive(run, drive)
            run.task.answer(drive)
            if self.substrate:
                self.substrate.device(drive.n_channels, run.seed)


def _require_sound_drive(run: Run, drive: Drive) -> None:
    """A short series would shorten the test, and an unseeded one would unpair the contenders."""
    thing = f"The drive of {run.task.name}"
    if not isinstance(drive, Drive):
        found = f"of type {type(drive).__name__}"
        raise must(thing, "be a rcsub.Drive", found, "Return rcsub.Drive(input, low, high)")
    if (held := len(drive.input)) < (rows := run.task.row_split(drive).rows + run.task.lookahead):
        remedy = "Draw self.split.rows + self.lookahead steps"
        raise must(thing, f"have {rows} steps", f"{held} steps long", remedy)
    first, again = (digest([one.input, one.target]) for one in (drive, run.drive()))
    if first != again:
        remedy = "Draw every random number from the `rng` that is passed in"
        raise must(thing, "follow from the seed", "another each time", remedy)


@contextmanager
def suppress_faults() -> Iterator[None]:
    """Let only a user's mistake through. A plugin's fault is reported by the run that meets it."""
    try:
        yield
    except UsageError:
        raise
    except Exception:
        return


def tasks_of(specs: Any) -> dict[str, Task]:
    pairs = []
    for label, spec in labelled(DEFAULT_TASKS if specs is None else specs):
        task = _registry.task(spec)
        pairs.append((label or label_of(spec, task), task))
    require_distinct((label for label, _ in pairs), "task", "Remove one")
    return dict(pairs)


def plan(contenders: list[Contender], tasks: Mapping[str, Task], settings: Settings) -> list[Row]:
    """Lay out the rows of a study."""
    if not contenders or not tasks:
        thing = "tasks" if contenders else "contenders"
        raise must(f"The list of {thing}", "hold at least one", "empty", "See `rcsub list`")
    require_distinct(
        [*{task.baseline.name for task in tasks.values()}, *(c.label for c in contenders)],
        "contender",
        "Give it another label, or add :draw=1 for a second copy with other devices",
    )
    recording = _shared_recording(contenders)
    rows = []
    sources = _Sources()
    widths: list[Any] = listed(settings.features)
    for width in widths:
        entrants = sized(contenders, width)
        for label, task in tasks.items():
            table = _Table(label, _with_split(task, settings), settings, width, recording, sources)
            for protocol in settings.protocols():
                rows += [table.row(c, features, protocol) for c, features in entrants]
                rows.append(table.baseline(max(features for _, features in entrants), protocol))
    for row in rows:
        row.require_memory()
    return rows


def _with_split(task: Task, settings: Settings) -> Task:
    """Apply --split to the lengths that the task's own settings leave open."""
    lengths = dict(zip(("washout", "train", "test"), settings.split or (), strict=False))
    return task.replace(**{k: v for k, v in lengths.items() if task.given.get(k) is None})


def _shared_recording(contenders: list[Contender]) -> Contender | None:
    """The recording whose input drives everyone."""
    recordings = [c for c in contenders if isinstance(c.subject, xr.Dataset)]

    def drive(contender: Contender) -> list[Any]:
        assert isinstance(contender.subject, xr.Dataset)
        variables = contender.subject.variables
        return [variables[k].values if k in variables else 0 for k in ("input", "target", "trial")]

    for other in recordings[1:]:
        if not all(map(np.array_equal, drive(other), drive(recordings[0]))):
            raise must(
                f"The input and target of {other.label}",
                f"be those of {recordings[0].label}, so that both are scored on the same data",
                "another series",
                "Compare each recording with the simulated substrates by itself",
            )
    return recordings[0] if recordings else None


class _Sources(dict[type, str]):
    """The hash of the code behind each class, worked out once for a study."""

    def __missing__(self, cls: type) -> str:
        self[cls] = digest([core_digest(), source_digest(cls)])
        return self[cls]


@dataclass
class _Table:
    """Makes the rows of one task at one requested width."""

    label: str
    task: Task
    settings: Settings
    width: int | None
    recording: Contender | None
    sources: _Sources
    _lent: dict[int, list[Data]] = field(default_factory=dict)

    def row(self, contender: Contender, features: int, protocol: Protocol) -> Row:
        subject = contender.subject
        substrate = subject if isinstance(subject, Substrate) else None
        data = self._driving(features) if substrate else self._recorded(contender, features)
        seeds = list(range(len(data))) if len(data) > 1 else self.settings.seed_list
        notes = []
        if isinstance(subject, xr.Dataset):
            remarks = (note for trial in data if trial.recorded for note in trial.recorded.notes)
            notes = list(dict.fromkeys([*subject.attrs.get("notes", []), *remarks]))[:_MOST_NOTES]
            if len(data) == 1 and features == contender.n_readings:
                seeds = seeds[:1]  # nothing is drawn, so there is nothing to repeat
        record = RowRecord(
            contender=contender.label,
            task=self.label,
            role="substrate" if substrate else "recording",
            family=substrate.name if substrate else contender.label,
            description=_registry.summary(type(substrate)) if substrate else "A recording.",
            features=features,
            width=self.width,
            snr=protocol.snr,
            runs=[],
            grid=dict(contender.grid),
            grid_of=contender.grid_of,
            notes=notes,
        )
        source = self.sources[type(substrate) if substrate else Task], self.sources[type(self.task)]
        return Row(record, substrate, data, seeds, protocol, source, [substrate])

    def baseline(self, features: int, protocol: Protocol) -> Row:
        baseline = self.task.baseline
        row = self.row(
            Contender(baseline.name, DelayLine.of(baseline, features)), features, protocol
        )
        row.record.role = "ceiling" if baseline.ceiling else "baseline"
        row.record.description = baseline.description
        return row

    def _recorded(self, contender: Contender, features: int) -> list[Data]:
        assert isinstance(contender.subject, xr.Dataset)
        trials = trials_for(contender.subject, self.task, features, contender.label)
        return [Data(task, recorded) for task, recorded in trials]

    def _driving(self, features: int) -> list[Data]:
        if features not in self._lent:
            self._lent[features] = (
                [
                    replace(data, recorded=data.recorded and data.recorded.drive_only())
                    for data in self._recorded(self.recording, features)
                ]
                if self.recording
                else [Data(self.task.resolved(features))]
            )
        return self._lent[features]
