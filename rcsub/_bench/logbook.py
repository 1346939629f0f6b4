"""The raw measurements of one instrument, as groups `measurements/CAMPAIGN/NAME` of a store."""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import xarray as xr

from rcsub._store.store import Store

_FOLDER, _FINISHED = "measurements", "finished"


class Logbook:
    """A campaign holds the measurements of one study, and is named by its start and that study."""

    def __init__(self) -> None:
        self.campaign = uuid.uuid4().hex
        self._store: Store | None = None
        self._consulted: list[str] = []

    @contextmanager
    def kept_in(self, store: Store, study: str, reuse: bool) -> Iterator[None]:
        """Go on with this study's latest campaign if that was cut short, or else begin another."""
        earlier = store.names(_FOLDER)
        latest = max((name for name in earlier if name.endswith(study[:10])), default=None)
        if latest and f"{_FOLDER}/{latest}/{_FINISHED}" not in store:
            self.campaign = latest
            print(f"Resuming {_FOLDER}/{latest}; --fresh measures anew.", file=sys.stderr)
        else:
            self.campaign = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{study[:10]}"
        self._store, self._consulted = store, [self.campaign, *(earlier[::-1] if reuse else ())]
        yield
        self.put(_FINISHED, xr.Dataset())

    def get(self, name: str) -> xr.Dataset | None:
        for group in (f"{_FOLDER}/{campaign}/{name}" for campaign in self._consulted):
            if self._store and group in self._store:
                return self._store.get(group)
        return None

    def put(self, name: str, dataset: xr.Dataset) -> None:
        if self._store:
            self._store.append({f"{_FOLDER}/{self.campaign}/{name}": dataset})
