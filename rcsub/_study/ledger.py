"""Getting runs into the store: reuse what is there, compute the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from rcsub._errors import UsageError
from rcsub._store.records import RunRecord
from rcsub._store.store import Store
from rcsub._study.job import perform
from rcsub._study.pool import Died, Pool
from rcsub._study.run import Run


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
        neighbours = groupby(self._missing(runs, advance), lambda run: (run.subject, run.seed))
        for run, delivery in self.pool.map_batches(perform, (list(job) for _, job in neighbours)):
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
            advance()

    def _missing(self, runs: Iterable[Run], advance: Callable[[], None]) -> Iterator[Run]:
        for run in runs:
            repeated = run.id in self._seen
            self._seen.add(run.id)
            if not repeated and not is_stored(run, self.store):
                yield run
            else:
                self.reused += not repeated
                advance()


def is_stored(run: Run, store: Store) -> bool:
    """Whether a run is there, with its states if those are wanted."""
    if run.group not in store:
        return False
    simulation = run.keep_states and store.record(run.group, RunRecord).simulation
    return not simulation or f"states/{simulation}" in store
