"""What a study would cost, measured on a few of its runs and without writing anything."""

import math
import time
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rcsub._base.resources import format_bytes
from rcsub._execute.pool import ThisProcess
from rcsub._run.identity import Identities
from rcsub._run.jobs import TUNING_SEEDS, Job, TuningTrial, perform
from rcsub._store.store import Store
from rcsub._study.plan import Row, rehearse
from rcsub._study.runner import is_done
from rcsub._study.settings import Settings
from rcsub._study.study import job_kind
from rcsub._study.tuning import count_trials

_RECORD_BYTES = 150
"""What a run's attributes take in a batch, where they compress with those of its like."""

_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


@dataclass(frozen=True)
class Estimate:
    """The size of a study.

    Attributes:
        runs, tuning_runs: In the whole study.
        stored: Scored runs that the store holds already. With tuning, only untuned rows count.
        seconds: Wall time for the rest, on `workers` workers.
        disk_bytes: What the rest will take on disk, before compression.
        instrument_steps: How many real devices will be given, at most.
        instrument_seconds: How long those will take; None without their `interval`.
    """

    runs: int
    tuning_runs: int
    stored: int
    workers: int
    seconds: float
    disk_bytes: int
    instrument_steps: int = 0
    instrument_seconds: float | None = 0

    def __str__(self) -> str:
        tuning = f" and {self.tuning_runs} tuning runs" if self.tuning_runs else ""
        waiting = self.instrument_seconds
        pace = "; give an interval for their time" if waiting is None else f" in {_time(waiting)}"
        return (
            f"Runs: {self.runs}{tuning}; {self.stored} stored already\n"
            f"Time: about {_time(self.seconds + (waiting or 0))} with {self.workers} workers\n"
            f"Disk: about {format_bytes(self.disk_bytes)} before compression"
        ) + (f"\nInstruments: {self.instrument_steps} steps{pace}" if self.instrument_steps else "")


def _time(seconds: float) -> str:
    unit, length = next((u for u in _UNITS if seconds >= 2 * u[1]), _UNITS[-1])
    return f"{math.ceil(seconds / length)} {unit}"


def estimate(rows: list[Row], settings: Settings, store: Store | None, workers: int) -> Estimate:
    """Time one run for each substrate, task and width, and multiply."""
    identities, scored = Identities(store.generation if store else ""), job_kind(settings)
    rehearse(rows, bool(settings.tune), lambda run: is_done(identities.job(scored, run), store))
    counts: Counter[tuple[str, str, int, type[Job]]] = Counter()
    examples: dict[tuple[str, str, int, type[Job]], Job] = {}
    seen: set[str] = set()
    stored = 0
    for row in rows:
        family = row.record.contender if row.source.live else row.record.family
        kind = family, row.record.task, row.record.features
        tuned = row.count_searches(settings.search_count) if settings.tune else 0
        runs = (run for fold in row.runs()[: 1 if tuned else None] for run in fold)
        for job in (identities.job(scored, run) for run in runs):
            if not tuned and job.id in seen:
                continue
            seen.add(job.id)
            if not tuned and is_done(job, store):
                stored += 1
                continue
            counts[*kind, scored] += tuned or 1
            examples.setdefault((*kind, scored), job)
        if tuned:
            counts[*kind, TuningTrial] += tuned * count_trials(row, settings.tune) * TUNING_SEEDS
            examples[*kind, TuningTrial] = identities.job(TuningTrial, row.run(row.seeds[0]))
    for example in {key[:2]: example for key, example in examples.items()}.values():
        _cost(example)  # the first call imports and compiles
    costs = [counts[key] * np.array(_cost(example)) for key, example in examples.items()]
    seconds, disk, steps, waiting = np.sum([(0, 0, 0, 0), *costs], axis=0).tolist()
    tuning = sum(count for key, count in counts.items() if key[3] is TuningTrial)
    return Estimate(
        counts.total() - tuning + stored,
        tuning,
        stored,
        workers,
        seconds / workers,
        round(disk),
        round(steps),
        None if math.isnan(waiting) else waiting,
    )


def _cost(job: Job) -> tuple[float, int, int, float]:
    start, size, here = time.perf_counter(), 0, ThisProcess()
    steps_before, seconds_before = job.run.source.time_taken()
    here.submit(0, perform, [job])
    [(_, [groups])] = here.wait()
    for group, dataset in () if isinstance(groups, Exception) else groups.items():
        size += dataset.nbytes + _RECORD_BYTES * (group == job.id)
    steps, seconds = job.run.source.time_taken()
    size += 8 * (steps - steps_before) * (job.run.measurement.width or 0)
    return time.perf_counter() - start, size, steps - steps_before, seconds - seconds_before
