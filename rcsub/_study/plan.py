"""From what was asked to rows of runs. Every mistake is found here, before any work starts."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from rcsub._base.errors import DrawError, blaming, must, only_mistakes
from rcsub._devices.drive import Drive
from rcsub._model.space import Space
from rcsub._readout.features import Features
from rcsub._readout.measurement import Condition, Measurement
from rcsub._run.run import Replicate, Run
from rcsub._sources.inputs import FoldedInput, TaskInput
from rcsub._sources.source import Source
from rcsub._sources.yardsticks import yardstick_source
from rcsub._store.records import RowRecord
from rcsub._study.contenders import Contender, require_distinct, sized
from rcsub._study.settings import Settings, listed
from rcsub._tasks.base import Task
from rcsub._tasks.split import Split
from rcsub._tasks.yardsticks import Yardstick

MOST_ROWS, MOST_RUNS = 20_000, 2_000_000


TASK_KEY = "task."
"""Stands before a task's parameter among those that are tuned."""


class Tuned(NamedTuple):
    """A source, and the values of its task's tuned parameters."""

    source: Source
    teaching: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Row:
    """One contender on one task, at one width and one level of noise.

    Attributes:
        cases: A run for each input, which its seeds take in turn: one for each trial of a
            recording, and else one that every seed draws afresh.
        folds: The same for each fold of a cross-validation. Each fold has one search.
        tuned: What each search chose.
    """

    record: RowRecord
    cases: Sequence[Run]
    seeds: Sequence[int]
    folds: Sequence[Sequence[Run]] = ()
    tuned: Sequence[Tuned] = ()

    @property
    def source(self) -> Source:
        return self.cases[0].source

    @property
    def task(self) -> Task:
        return self.cases[0].task

    def open_ranges(self) -> Space:
        teaching = self.source.teaching_ranges(self.task)
        return self.source.open_ranges() | {TASK_KEY + key: v for key, v in teaching.items()}

    def count_searches(self, asked: int) -> int:
        """A yardstick draws nothing, so a second search would repeat the first."""
        return (asked if self.source.tunable or self.folds else 1) if self.open_ranges() else 0

    def run(self, seed: int, tuned: Tuned | None = None, search: int = 0) -> Run:
        cases = self.folds[search] if self.folds else self.cases
        case = cases[seed % len(cases)]
        if tuned:
            task = case.task.replace(**tuned.teaching) if tuned.teaching else case.task
            case = replace(case, source=tuned.source, task=task)
        return replace(case, replicate=replace(case.replicate, seed=seed))

    def each_input(self, seed: int) -> list[Run]:
        """A run on each input, with seeds of their own that follow from `seed`."""
        return [self.run(seed * len(self.cases) + index) for index in range(len(self.cases))]

    def runs(self) -> list[list[Run]]:
        """The scored runs: for each search or fold, one for each seed."""
        each: list[Tuned | None] = [*self.tuned] or [None] * (len(self.folds) or 1)
        return [[self.run(seed, one, i) for seed in self.seeds] for i, one in enumerate(each)]


def plan(contenders: list[Contender], tasks: Mapping[str, Task], settings: Settings) -> list[Row]:
    """Lay out the rows of a study, each table's baseline last."""
    if not contenders or not tasks:
        thing = "tasks" if contenders else "contenders"
        raise must(f"The list of {thing}", "hold at least one", "empty", "See `rcsub list`")
    provider, rows = _provider_of_input(contenders), []
    yardsticks = {s.name for task in tasks.values() for s in _yardsticks(provider, task, settings)}
    require_distinct(
        [*yardsticks, *(c.label for c in contenders)],
        "contender",
        "Give it another label, or add :draw=1 for a second copy with other devices",
    )
    require_distinct(filter(None, (c.source.claim for c in contenders)), "instrument", "Rename one")
    tables = len(tasks) * np.size(cast(Any, settings.features)) * len(settings.measurements)
    require_few_runs(tables * len(contenders), settings.runs_a_row)
    require_floor_applies([c.source for c in contenders], settings)
    for driven in (c for c in contenders if c.source.takes_drive):
        provider.require_drive(driven.label)
        with blaming(driven.label):
            driven.source.require_suited(provider)
    makers = [RowMaker(label, task, settings, provider) for label, task in tasks.items()]
    widths: list[Any] = listed(settings.features)
    for asked, maker, level in itertools.product(widths, makers, settings.measurements):
        entrants = sized(contenders, asked, maker.channels)
        widest = max(width for _, width in entrants)
        entrants += [
            (Contender(stick.name, yardstick_source(stick, widest, settings.lags)), widest)
            for stick in _yardsticks(provider, maker.task, settings)
        ]
        rows += [
            maker.row(contender, replace(level, width=width), asked, widest)
            for contender, width in entrants
        ]
    return rows


def require_few_runs(rows: int, runs_a_row: int) -> None:
    remedy = "Thin out its grids, lower the seeds or the trials, or split it into several"
    for thing, count, most in (("rows", rows, MOST_ROWS), ("runs", rows * runs_a_row, MOST_RUNS)):
        if count > most:
            raise must(f"The number of {thing} in one study", f"be at most {most}", count, remedy)


def _yardsticks(provider: Source, task: Task, settings: Settings) -> list[Yardstick]:
    """A readout that makes products itself has made the baseline a polynomial already."""
    return provider.yardsticks(provider.adapted(task))[0 if settings.degree == 1 else -1 :]


def require_floor_applies(sources: Sequence[Source], settings: Settings) -> None:
    first = settings.measurements[0]
    if settings.floor is not None and all(s.measurement(first).floor is None for s in sources):
        found = "given for measured data alone, which have their own"
        raise must("The floor", "be that of a simulation", found, "Add noise with --snr")


def _provider_of_input(contenders: list[Contender]) -> Source:
    """The source whose input everyone gets: one that takes no other, if there is such a one."""
    bound = [contender for contender in contenders if not contender.source.takes_drive]
    for other in bound[1:]:
        if not all(map(np.array_equal, other.source.own_series(), bound[0].source.own_series())):
            raise must(
                f"The input and target of {other.label}",
                f"be those of {bound[0].label}, so that both are scored on the same data",
                "another series",
                "Compare each recording with the simulated substrates by itself",
            )
    return (bound or contenders)[0].source


class RowMaker:
    """Makes the rows of one task, on the input that `provider` gives."""

    def __init__(self, label: str, task: Task, settings: Settings, provider: Source) -> None:
        task = provider.adapted(task)
        # --split sets the lengths that the task's own settings leave open.
        lengths = dict(zip(Split._fields, settings.split or (), strict=False))
        self.task = task.replace(**{k: v for k, v in lengths.items() if task.given.get(k) is None})
        self.channels = provider.count_channels(self.task)
        self._label, self._settings, self._provider = label, settings, provider
        self._inputs = functools.cache(lambda source, width: source.inputs(self.task, width))
        self._folds = functools.cache(self._cut)

    def _cut(self, provider: Source, width: int) -> list[Sequence[tuple[Task, TaskInput]]]:
        """For each fold, each input with its task."""
        if not (count := self._settings.folds):
            return []
        with blaming(self._label):
            each = [
                FoldedInput.each(one, task, count) for task, one in self._inputs(provider, width)
            ]
        return list(zip(*each, strict=True))

    def alone(self, contender: Contender) -> Row:
        """The row of a contender without rivals or a baseline, at its own width unless asked."""
        [asked], [level] = (
            cast(list[int | None], listed(self._settings.features)),
            self._settings.measurements,
        )
        require_floor_applies([contender.source], self._settings)
        width = asked or contender.source.count_readings(self.channels)
        contender = contender.at_width(width, self.channels) if asked else contender
        return self.row(contender, replace(level, width=width), asked, width)

    def row(self, contender: Contender, level: Measurement, asked: int | None, widest: int) -> Row:
        """The task's lengths follow the `widest` of its table, so that all get the same data."""
        source, settings, width = contender.source, self._settings, cast(int, level.width)
        measurement, readout = source.measurement(level), settings.readout
        provider = self._provider if source.takes_drive else source
        inputs = self._inputs(provider, widest * (readout.lags + 1))
        cases, *folds = (
            [
                Run(source.during(input.rows), task, measurement, readout, Replicate(0, input))
                for task, input in each
            ]
            for each in (inputs, *self._folds(provider, widest * (readout.lags + 1)))
        )
        for case in cases:
            case.task.task_kind().require(case.task.name, case.task.split, readout.lags)
        Features(readout.lags, readout.degree).require_few(
            width + (self.channels if readout.include_input else 0)
        )
        source.require_memory(max(bytes_of_data(case, self.channels) for case in cases))
        record = RowRecord(
            contender=contender.label,
            task=self._label,
            features=width,
            width=asked,
            snr=level.snr,
            floor=level.floor,
            runs=[],
            grid=dict(contender.grid),
            grid_of=contender.grid_of,
            judged=Condition.JUDGED,
            **source.row_fields([input for _, input in inputs]),
        )
        seeds = settings.seed_list if source.varies(width) else settings.seed_list[:1]
        return Row(record, cases, range(len(cases)) if len(cases) > 1 else seeds, folds)


def bytes_of_data(run: Run, n_inputs: int = 1) -> int:
    """The readings, the targets, and the copies that fitting makes of the features."""
    readings, steps = run.source.count_readings(n_inputs), run.task.split.rows
    terms = Features(run.readout.lags, run.readout.degree).count(run.measurement.width or readings)
    outputs = run.task.count_outputs()
    return 8 * (steps * (4 * readings + 10 * terms + 3 * outputs) + 6 * terms * min(terms, steps))


def rehearse(rows: Sequence[Row], tuned: bool, is_stored: Callable[[Run], bool]) -> None:
    """Meet the refusals that only a drawn series or device can give, once for each kind of row."""
    kinds: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        kinds[row.record.grid_of or row.record.contender, row.record.task].append(row)

    @functools.lru_cache(maxsize=8)
    def drive_of(task: Task, input: TaskInput, seed: int) -> Drive:
        input.targets(task, drive := input.sound_drive(task, seed))
        return drive

    for row in (row for row in rows if row.source.live):  # all, before its first write
        for run in (run for runs in row.runs() for run in runs):
            drive = drive_of(run.task, run.replicate.input, run.replicate.seed)
            row.source.rehearse(run.task, drive, row.seeds)

    for first, last in ((same[0], same[-1]) for same in kinds.values()):
        run = last.run(last.seeds[0])
        for fold in (last.folds or [last.cases]) if tuned else ():
            fold[0].task.for_validation()
        if not is_stored(run):
            with only_mistakes():
                drive = drive_of(run.task, run.replicate.input, run.replicate.seed)
                try:
                    last.source.rehearse(run.task, drive, last.seeds)
                except DrawError:  # one end of a grid may lie where no device can be made
                    if first is last:
                        raise
                    first.source.rehearse(first.task, drive, first.seeds)
