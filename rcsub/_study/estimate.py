"""What a study would cost, measured on a few of its runs and without writing anything."""

import math
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from rcsub._base.resources import format_bytes
from rcsub._execute.pool import Pool
from rcsub._run.jobs import perform
from rcsub._run.run import TUNING_SEEDS, Run
from rcsub._store.store import Store
from rcsub._study.ledger import is_stored
from rcsub._study.plan import Row
from rcsub._study.settings import Settings
from rcsub._study.study import scored_runs

_DISK_BLOCK = 4096
_UNITS = (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1))


@dataclass(frozen=True)
class Estimate:
    """The size of a study.

    Attributes:
        runs, tuning_runs: In the whole study.
        stored: Scored runs that the store holds already. With tuning, only untuned rows count.
        seconds: Wall time for the rest, on `workers` workers.
        disk_bytes: What the rest will take on disk.
    """

    runs: int
    tuning_runs: int
    stored: int
    workers: int
    seconds: float
    disk_bytes: int

    def __str__(self) -> str:
        tuning = f" and {self.tuning_runs} tuning runs" * bool(self.tuning_runs)
        unit, length = next((u for u in _UNITS if self.seconds >= 2 * u[1]), _UNITS[-1])
        return (
            f"Runs: {self.runs}{tuning}; {self.stored} stored already\n"
            f"Time: about {math.ceil(self.seconds / length)} {unit} with {self.workers} workers\n"
            f"Disk: about {format_bytes(self.disk_bytes)}"
        )


def estimate(rows: list[Row], settings: Settings, store: Store | None, workers: int) -> Estimate:
    """Time one run for each substrate, task and width, and multiply."""
    counts: Counter[tuple[str, str, int, bool]] = Counter()
    examples: dict[tuple[str, str, int, bool], Run] = {}
    seen: set[str] = set()
    stored = 0
    for row in rows:
        kind = row.record.family, row.record.task, row.record.features
        tuned = bool(settings.tune and row.open_ranges)
        for run in scored_runs([row], settings):
            if run.id in seen and not tuned:
                continue
            seen.add(run.id)
            if not tuned and store and is_stored(run, store):
                stored += 1
                continue
            counts[*kind, False] += settings.searches if tuned else 1
            examples.setdefault((*kind, False), run)
        if tuned:
            counts[*kind, True] += settings.searches * settings.tune * TUNING_SEEDS
            examples[*kind, True] = next(row.runs(row.substrate, row.seeds, tuning=True))
    seconds = disk = 0.0
    warm: set[tuple[str, str]] = set()
    for key, run in examples.items():
        if key[:2] not in warm:  # the first call imports and compiles
            _cost(run)
            warm.add(key[:2])
        time_each, disk_each = _cost(run)
        seconds += counts[key] * time_each
        disk += counts[key] * disk_each
    tuning = sum(count for key, count in counts.items() if key[3])
    scored = counts.total() - tuning + stored
    return Estimate(scored, tuning, stored, workers, seconds / workers, round(disk))


def _cost(run: Run) -> tuple[float, int]:
    start = time.perf_counter()
    [(_, delivery)] = Pool().map_batches(perform, [[run]])
    seconds = time.perf_counter() - start
    blocks = 0
    for files in getattr(delivery, "groups", {}).values():
        folders = {parent for name in files for parent in PurePosixPath(name).parents}
        blocks += len(folders) + sum(math.ceil(len(data) / _DISK_BLOCK) for data in files.values())
    return seconds, blocks * _DISK_BLOCK
