"""Running jobs on dask.distributed. Workers send their results back, so they need no disk."""

import math
import sys
import threading
import time
import uuid
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Any

from rcsub._base.errors import RcsubError, must
from rcsub._execute import worker
from rcsub._execute.pool import Died, WorkerPool
from rcsub._model.model import Model

_POLL_S, _RECOUNT_S = 0.5, 2
_PATIENCE_S = 300
"""How long to wait for a new worker once all are gone. The first is awaited without limit."""


class ClusterPool(WorkerPool):
    """Pins each job to one worker. Left to itself, dask would hand a job that kills its worker
    to several more."""

    def __init__(self, models: Iterable[Model], scheduler: Any) -> None:
        super().__init__(models)
        try:
            import distributed
        except ImportError:
            remedy = 'Install it with `pip install ".[cluster]"` in the rcsub checkout'
            raise must("dask.distributed", "be there for --scheduler", "missing", remedy) from None
        self._dask: Any = distributed
        self._own_client = isinstance(scheduler, str)
        try:
            self._client = (
                self._dask.Client(scheduler, timeout=10, set_as_default=False)
                if self._own_client
                else scheduler
            )
        except (OSError, ValueError) as error:
            found = f"not ({error})"
            remedy = "Start it with `dask scheduler`, and give the address that it prints"
            raise must(f"The scheduler {scheduler}", "be reachable", found, remedy) from None
        self._trusted: set[str] = set()
        self._last_seen: float | None = None
        self._any_done = threading.Event()
        self._prefix, self._asked_at, self._told = f"rcsub-{uuid.uuid4().hex}", -math.inf, False
        self._taken: dict[str, int] = {}
        try:
            slots = self.slots()
        except RcsubError:
            self.close()
            raise
        if not slots and not self._told:
            print("Waiting for the cluster's first worker.", file=sys.stderr)

    def slots(self) -> list[Hashable]:
        threads = self._workers()
        for address in threads.keys() - self._trusted:
            replies = self._client.run(
                worker.mismatch, self._code, workers=[address], on_error="return"
            )
            fault = replies.get(address)
            if isinstance(fault, OSError):  # it has just died; its jobs will show that
                continue
            if isinstance(fault, Exception):
                fault = f"it lacks rcsub or has another version ({type(fault).__name__}: {fault})"
            self._checked(f"The worker {address}", fault)
            self._trusted.add(address)
        taken = self._taken_by_others()
        free = [
            (at, index)
            for at, count in threads.items()
            for index in range(count - taken.get(at, 0))
        ]
        if threads and not free and not self._futures and not self._told:
            self._told = True
            print(
                f"Waiting: other work holds every thread of {', '.join(threads)}. If a plugin "
                "hangs there, restart those workers.",
                file=sys.stderr,
            )
        return list(free)

    def _taken_by_others(self) -> dict[str, int]:
        """A job that hangs keeps its thread after its study has ended, and would stall this one."""
        if time.monotonic() - self._asked_at > _RECOUNT_S:
            with suppress(OSError):
                replies = self._client.run(worker.tasks_in_threads, on_error="ignore")
                self._taken = {
                    address: sum(not key.startswith(self._prefix) for key in keys or ())
                    for address, keys in replies.items()
                }
            self._asked_at = time.monotonic()
        return self._taken

    def submit(self, slot: tuple[str, int], function: Callable[[Any], Any], argument: Any) -> None:
        key, payload = f"{self._prefix}-{uuid.uuid4().hex}", self._dumps((function, argument))
        self._futures[slot] = self._client.submit(
            worker.call, self._code, payload, key=key, workers=[slot[0]], allow_other_workers=False
        )
        self._futures[slot].add_done_callback(lambda _: self._any_done.set())

    def wait(self) -> list[tuple[Any, Any]]:
        self._any_done.wait(_POLL_S)
        self._any_done.clear()
        alive = self._workers()
        over = [
            s for s, f in self._futures.items() if s[0] not in alive or f.done() or f.cancelled()
        ]
        return [(slot, self._take(slot, slot[0] in alive)) for slot in over]

    def _take(self, slot: tuple[str, int], alive: bool) -> Any:
        future = self._futures.pop(slot)
        if alive and not future.cancelled():
            with suppress(self._dask.KilledWorker, TimeoutError):
                return self._checked(f"The worker {slot[0]}", *future.result(timeout=60))
        future.cancel()
        return Died(f"its worker {slot[0]} died, perhaps for lack of memory")

    def close(self) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._futures.values()))
        if self._own_client:
            self._client.close()

    def _workers(self) -> dict[str, int]:
        again = "Finished runs are stored; start the cluster and run the same command again."
        try:
            threads: dict[str, int] = self._client.nthreads()
        except (OSError, AttributeError):  # a closed client has no scheduler attribute
            raise RcsubError(f"The dask scheduler must stay up, but it is gone. {again}") from None
        if threads:
            self._last_seen = time.monotonic()
        elif self._last_seen and time.monotonic() - self._last_seen > _PATIENCE_S:
            raise RcsubError(f"The cluster must have a worker, but all have died. {again}")
        return threads
