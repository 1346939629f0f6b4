"""What a file holds, and the command that imports it, where its names tell the roles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from rcsub._io import files as many
from rcsub._io.clocks import is_clock
from rcsub._io.field import Contents, Field
from rcsub._io.reader import Reader
from rcsub._io.select import Channel, channels
from rcsub._recordings.clock import written
from rcsub._recordings.guess import Guess, guess

_MOST_LOADED = 500_000_000
"""Bytes. Arrays beyond that are listed without their range."""


@dataclass(frozen=True)
class Entry:
    """One column or array. `missing` counts values; `empty` and `constant` count channels."""

    name: str
    shape: tuple[int, ...]
    unit: str
    kind: str
    missing: int = 0
    empty: int = 0
    constant: int = 0
    low: float | None = None
    high: float | None = None
    clock: bool = False
    index: int | None = None

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])


@dataclass(frozen=True)
class Survey:
    """`command` has been tried and works. Without one, `advice` says what is missing."""

    entries: list[Entry]
    notes: list[str]
    command: str | None
    advice: str | None


def survey(path: Path, reader: Reader, transpose: bool) -> Survey:
    files = many.gather([path])
    source = reader.read(files[len(files) // 2])
    source = source.transposed() if transpose else source
    notes = list(source.notes)
    notes += [f"line {s.line} parts the rows: {s.text[:60]}" for s in source.separators if s.text][
        :1
    ]
    intervals = sorted({field.interval for field in source.fields if field.interval})
    notes += [f"the header gives a sample every {written(interval)}" for interval in intervals[:3]]
    entries = list(_entries(source))
    if len(files) > 1:
        notes.insert(0, f"this is {source.name}, one of {len(files)} files")
        found = Guess(
            advice="Say what each file holds with --each step, --each node or --each trial. If the "
            "drive stands in the names, as in scan_7_0.5mA.txt, add --input-from-name '_{}mA'."
        )
    else:
        dead = {e.name for e in entries if e.low is None or e.empty + e.constant == e.width}
        found = guess(files[0], source, dead, reader, transpose)
    return Survey(entries, notes, found.command, found.advice)


def _entries(source: Contents) -> Iterator[Entry]:
    left = _MOST_LOADED
    for index, field in enumerate(source.fields):
        bare = len(source.fields) == 1 and not field.name  # its columns go by number
        if not field.numeric or (field.size > left and not source.is_table):
            yield Entry(field.name, field.shape, field.unit, field.kind, index=index)
            continue
        left -= field.size
        if not bare:
            yield replace(_entry(field), index=index)
        for channel in channels(field) if bare else ():
            yield replace(_entry(_alone(channel)), index=channel.index // field.parts)


def _alone(channel: Channel) -> Field:
    return Field.of(channel.label, channel.values, channel.unit)


def _entry(field: Field) -> Entry:
    values = field.values
    present = np.isfinite(values)
    low = values.min(axis=0, where=present, initial=np.inf)
    high = values.max(axis=0, where=present, initial=-np.inf)
    return Entry(
        field.name,
        field.shape,
        field.unit,
        field.kind,
        missing=int((~present).sum()),
        empty=int((~present.any(axis=0)).sum()) // field.parts,
        constant=int((low == high).sum()) // field.parts,
        low=float(low.min()) if present.any() else None,
        high=float(high.max()) if present.any() else None,
        clock=field.width == 1 and is_clock(values[:, 0]),
    )
