"""Getting runs into the store: reuse what is there, compute the rest."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import TypeAlias

from rcsub._base.errors import UsageError
from rcsub._execute.pool import Died, Pool
from rcsub._run.jobs import Delivery, perform
from rcsub._run.run import Run
from rcsub._store.records import RunRecord
from rcsub._store.store import Store

Stages: TypeAlias = Iterator[list[Run]]
"""Lists of runs, each of which depends on the results of those before."""


@dataclass
class Ledger:
    """Counts what was computed and reused, and remembers the runs that gave no result.

    A lost run is not stored, so the same command tries it again.
    """

    store: Store
    pool: Pool
    computed: int = 0
    reused: int = 0
    lost: dict[str, str] = field(default_factory=dict)
    _seen: set[str] = field(default_factory=set)

    def fetch(self, runs: Iterable[Run], advance: Callable[[], None]) -> None:
        """Make sure of every run. Neighbours with one substrate and seed share a job."""
        neighbours = groupby(self._missing(runs, advance), _job_key)
        for run, delivery in self.pool.map_batches(perform, (list(job) for _, job in neighbours)):
            self._enter(run, delivery)
            advance()

    def pursue(self, searches: Iterable[Stages], advance: Callable[[], None]) -> None:
        """Make sure of the runs that each search yields, and then ask it for more.

        No search waits for another, so a slow substrate leaves no worker idle.
        """
        jobs: OrderedDict[tuple[str, int], list[Run]] = OrderedDict()
        waiting: dict[str, list[Stages]] = {}
        lacking: Counter[Stages] = Counter()

        def resume(search: Stages) -> None:
            while not lacking[search] and (runs := next(search, None)) is not None:
                for run in self._missing(runs, advance):
                    jobs.setdefault(_job_key(run), []).append(run)
                    waiting[run.id] = []
                for run in (run for run in runs if run.id in waiting):
                    waiting[run.id].append(search)
                    lacking[search] += 1

        for search in searches:
            resume(search)
        queue = (jobs.popitem(last=False)[1] if jobs else None for _ in count())
        for run, delivery in self.pool.map_batches(perform, queue):
            self._enter(run, delivery)
            advance()
            for search in waiting.pop(run.id):
                lacking[search] -= 1
                resume(search)

    def _enter(self, run: Run, delivery: Delivery | Died) -> None:
        if isinstance(delivery, Died):
            self.lost[run.id] = f"{delivery}, twice"
        elif delivery.refused:
            raise UsageError(str(delivery.fault))
        elif delivery.fault:
            self.lost[run.id] = delivery.fault
        else:
            for group, files in delivery.groups.items():
                if group not in self.store:
                    self.store.publish(group, files)
            self.computed += 1

    def _missing(self, runs: Iterable[Run], advance: Callable[[], None]) -> Iterator[Run]:
        for run in runs:
            repeated = run.id in self._seen
            self._seen.add(run.id)
            if not repeated and not is_stored(run, self.store):
                yield run
            else:
                self.reused += not repeated
                advance()


def _job_key(run: Run) -> tuple[str, int]:
    return run.subject, run.seed


def is_stored(run: Run, store: Store) -> bool:
    """Whether a run is there, with its states if those are wanted."""
    if run.group not in store:
        return False
    simulation = run.keep_states and store.record(run.group, RunRecord).simulation
    return not simulation or f"states/{simulation}" in store
