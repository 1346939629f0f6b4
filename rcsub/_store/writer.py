"""Collecting finished runs into batches, so that they take few files and a kill loses few."""

import threading
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import xarray as xr

from rcsub._store.batches import KINDS, Entry, encode_batch
from rcsub._store.store import Store

FLUSH_S = 2.0
"""The longest that a finished run waits in memory."""

_MERGED_AT, _SMALL_BYTES = 16, 8_000_000


class _Written(NamedTuple):
    name: str
    entries: list[Entry]


class Writer:
    """Commits what it is given within `FLUSH_S`, even while the caller is busy or waits.

    Slow runs would make a batch each, so it merges its own small batches as they add up and when
    it closes. The merged batch is committed before they are removed.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._waiting: dict[str, list[Entry]] = defaultdict(list)
        self._small: dict[str, list[_Written]] = defaultdict(list)
        self._closed = threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._keep_flushing, daemon=True)
        self._thread.start()

    def append(self, groups: Mapping[str, xr.Dataset]) -> None:
        """Groups that no batch holds are stored at once, and so before the run that needs them."""
        if self._error:
            raise self._error
        for group, dataset in groups.items():
            kind, _, name = group.partition("/")
            if kind in KINDS:
                with self._lock:
                    self._waiting[kind].append(Entry.of(name, dataset))
            else:
                self._store.append({group: dataset})

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        if self._error:
            raise self._error

    def _keep_flushing(self) -> None:
        try:
            while not self._closed.wait(FLUSH_S):
                self._flush(last=False)
            self._flush(last=True)
        except Exception as error:
            self._error = error

    def _flush(self, last: bool) -> None:
        with self._lock:
            waiting, self._waiting = self._waiting, defaultdict(list)
        for kind in KINDS:
            small, new = self._small[kind], waiting[kind]
            parts = small[:] if last or len(small) >= _MERGED_AT else []
            if new or len(parts) > 1:
                del small[: len(parts)]
                self._commit(kind, [*(e for part in parts for e in part.entries), *new], parts)

    def _commit(self, kind: str, entries: list[Entry], parts: list[_Written]) -> None:
        name, files = encode_batch(kind, entries)
        self._store.add_batch(name, files)
        self._store.remove_batches(part.name for part in parts if part.name != name)
        if sum(e.values.nbytes + len(e.record) + len(e.layout) for e in entries) < _SMALL_BYTES:
            self._small[kind].append(_Written(name, entries))
