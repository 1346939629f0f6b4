"""Where jobs run: in this process, in local workers, or (see cluster.py) on dask."""

import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import PathFinder
from itertools import count
from typing import Any, TypeVar

import cloudpickle
import loky
from loky.process_executor import TerminatedWorkerError

from rcsub._base.errors import UsageError, must
from rcsub._base.resources import memory_limit
from rcsub._execute import worker
from rcsub._model.code import core_digest, loaded_digests
from rcsub._model.model import Model
from rcsub._registry.plugins import registry

Item = TypeVar("Item")
Value = TypeVar("Value")


class Died(Exception):
    """Stands for the result of a job whose worker died."""


class Pool:
    """Runs jobs one after another, in this process."""

    def map(
        self, function: Callable[[Item], Value], items: Iterable[Item | None]
    ) -> Iterator[tuple[Item, Value | Died]]:
        """Yield each item with its result, as they finish. Items are drawn only as needed.

        None stands for no work just now: the map ends there unless a job is still running.
        """
        waiting = iter(items)
        while (item := next(waiting, None)) is not None:
            with worker.one_blas_thread(), redirect_stdout(sys.stderr):
                result = function(item)
            yield item, result

    def map_batches(
        self, function: Callable[[list[Item]], list[Value]], batches: Iterable[list[Item] | None]
    ) -> Iterator[tuple[Item, Value | Died]]:
        """Like `map`, item by item. If a worker dies, each item of its batch is retried alone."""
        waiting = iter(batches)
        again: deque[list[Item]] = deque()
        retries: set[int] = set()
        queue = (again.popleft() if again else next(waiting, None) for _ in count())
        for batch, results in self.map(function, queue):
            retried = id(batch) in retries
            retries.discard(id(batch))
            if not isinstance(results, Died):
                yield from zip(batch, results, strict=True)
            elif retried:
                yield batch[0], results
            else:
                again.extend([item] for item in batch)
                retries.update(map(id, again))

    def close(self) -> None:
        """Stop whatever is still running."""


class SlotPool(Pool, ABC):
    """Gives each slot one job at a time, so that a death costs only that job."""

    def __init__(self, models: Iterable[Model]) -> None:
        self.code, self._by_value = _code_behind(models)

    @abstractmethod
    def slots(self) -> list[Hashable]:
        """The places that can take a job now, busy or not."""

    @abstractmethod
    def submit(self, slot: Any, payload: bytes) -> Any:
        """Start `worker.call` there, and return its future."""

    @abstractmethod
    def finished(self, running: dict[Any, Any]) -> Iterator[tuple[Any, Any]]:
        """Wait a little, then yield slots with what `worker.call` returned, or with `Died`."""

    def name(self, slot: Any) -> str:
        return "A local worker"

    def refuse(self, slot: Any, fault: str) -> UsageError:
        return UsageError(
            f"{self.name(slot)} must have the same code as this process, but {fault}. "
            "Install the same versions on both, and start them again."
        )

    def map(
        self, function: Callable[[Item], Value], items: Iterable[Item | None]
    ) -> Iterator[tuple[Item, Value | Died]]:
        waiting = iter(items)
        upcoming = next(waiting, None)
        jobs: dict[Any, Item] = {}
        running: dict[Any, Any] = {}
        results: list[tuple[Item, Value | Died]] = []
        while upcoming is not None or running or results:
            for slot in self.slots() if upcoming is not None else []:
                if upcoming is not None and slot not in running:
                    running[slot] = self.submit(slot, self._dumps((function, upcoming)))
                    jobs[slot], upcoming = upcoming, next(waiting, None)
            yield from results  # only now, so that workers are busy while the caller writes
            results = []
            if upcoming is None and (upcoming := next(waiting, None)) is not None:
                continue  # those results led to more work, and a slot may be free
            for slot, reply in list(self.finished(running)) if running or upcoming else []:
                del running[slot]
                fault, value = (None, reply) if isinstance(reply, Died) else reply
                if fault:
                    raise self.refuse(slot, fault)
                results.append((jobs.pop(slot), value))

    def _dumps(self, value: object) -> bytes:
        for module in self._by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            return bytes(cloudpickle.dumps(value))
        finally:
            for module in self._by_value:
                cloudpickle.unregister_pickle_by_value(module)


def _code_behind(models: Iterable[Model]) -> tuple[dict[str, str], list[Any]]:
    """The modules that workers must import, with their hashes, and those that they cannot."""
    loaded = loaded_digests()
    registered = {cls for owners in registry().claims.values() for cls in owners}
    code, by_value = {"rcsub": core_digest()}, {}
    for cls in {base for model in models for base in type(model).__mro__}:
        module = cls.__module__
        if module not in loaded or "<" in cls.__qualname__:
            continue
        if cls in registered or PathFinder.find_spec(module.partition(".")[0]):
            code[module] = loaded[module]
        else:
            by_value[module] = sys.modules[module]
    return code, list(by_value.values())


class LocalPool(SlotPool):
    """Worker processes, started as needed. Each has an executor to itself, because one death
    would break a shared executor and every job in it."""

    def __init__(self, models: Iterable[Model], size: int) -> None:
        super().__init__(models)
        self._size = size
        self._executors: dict[int, Any] = {}

    def slots(self) -> list[Hashable]:
        return list(range(self._size))

    def submit(self, slot: int, payload: bytes) -> Any:
        if slot not in self._executors:
            self._executors[slot] = loky.ProcessPoolExecutor(
                max_workers=1,
                initializer=worker.serve,
                initargs=(os.getpid(),),
                env={f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")},
            )
        try:
            return self._executors[slot].submit(worker.call, self.code, payload)
        except TerminatedWorkerError:  # it died while idle
            self._stop(slot)
            return self.submit(slot, payload)

    def finished(self, running: dict[int, Any]) -> Iterator[tuple[int, Any]]:
        done, _ = futures.wait(running.values(), return_when=futures.FIRST_COMPLETED)
        for slot, future in running.items():
            if future in done and isinstance(future.exception(), TerminatedWorkerError):
                self._stop(slot)
                yield slot, Died("its worker process died, perhaps for lack of memory")
            elif future in done:
                yield slot, future.result()

    def _stop(self, slot: int) -> None:
        self._executors.pop(slot).shutdown(wait=True, kill_workers=True)

    def close(self) -> None:
        for slot in list(self._executors):
            self._stop(slot)


@contextmanager
def open_pool(
    models: Iterable[Model], jobs: int | None = None, scheduler: Any = None, job_bytes: int = 0
) -> Iterator[Pool]:
    """A pool for work on `models`. Local workers are no more than the memory can hold."""
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise must("jobs", "be a whole number from 1", repr(jobs), "Leave it out to use every core")
    if scheduler is not None and jobs is not None:
        raise must("Only one of jobs and scheduler", "be given", "both", "Leave out --jobs")
    if scheduler is not None:
        from rcsub._execute.cluster import ClusterPool

        pool: Pool = ClusterPool(models, scheduler)
    elif (wanted := jobs or loky.cpu_count()) == 1:
        pool = Pool()
    else:
        pool = LocalPool(models, max(1, min(wanted, memory_limit() // (job_bytes + 300_000_000))))
    try:
        yield pool
    finally:
        pool.close()
