"""What a file holds, and a guess at the command that imports it."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcsub._base.paths import command_line
from rcsub._io.field import SIZE_LIMIT, Field, split_unit
from rcsub._io.formats import Reader
from rcsub._io.select import channels, is_clock

_HINTS = {
    "time": re.compile(r"t|time.*|.*/t(ime)?|.*seconds"),
    "input": re.compile(r"(.*/)?(u|in|v_?in|field)|.*(input|drive|actuat|stimul).*"),
    "target": re.compile(r"(.*/)?y|.*(target|label|teacher).*"),
}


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

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def live(self) -> bool:
        return self.kind == "number" and self.empty + self.constant < self.width


@dataclass(frozen=True)
class Survey:
    entries: list[Entry]
    notes: list[str]
    command: str | None


def survey(path: Path, reader: Reader) -> Survey:
    source = reader.read(path)
    fields = source.fields
    if len(fields) == 1 and not fields[0].name:  # a bare array, whose columns go by number
        fields = [Field.of(channel.label, channel.values) for channel in channels(fields[0])]
    entries = [_entry(field) for field in fields]
    return Survey(entries, source.notes, _command(path, reader, entries))


def _entry(field: Field) -> Entry:
    if field.kind not in ("number", "date") or 8 * math.prod(field.shape) > SIZE_LIMIT:
        return Entry(field.name, field.shape, field.unit, field.kind)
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
        empty=int((~present.any(axis=0)).sum()),
        constant=int((low == high).sum()),
        low=float(low.min()) if present.any() else None,
        high=float(high.max()) if present.any() else None,
        clock=field.width == 1 and is_clock(values[:, 0]),
    )


def _command(path: Path, reader: Reader, entries: list[Entry]) -> str | None:
    """Roles go by their names where those tell; else the first live column is the input."""
    if not any(entry.live for entry in entries):
        return None
    rows = max((e for e in entries if e.live), key=lambda e: math.prod(e.shape)).shape[0]
    free = [entry for entry in entries if entry.shape[0] == rows and (entry.live or entry.clock)]
    roles = {}
    for role, hint in _HINTS.items():
        fitting = [entry for entry in free if entry.clock == (role == "time")]
        named = [entry for entry in fitting if hint.fullmatch(split_unit(entry.name)[0].lower())]
        narrow = sorted(fitting, key=lambda entry: entry.width) if role == "input" else []
        if chosen := next(iter(named or narrow), None):
            roles[role] = chosen.name
            free.remove(chosen)
    states = [entry.name for entry in free if not entry.clock]
    if "input" not in roles or not states:
        return None
    words = ["rcsub", "import", str(path)]
    for option, value in {"sheet": reader.sheet, "decimal": reader.decimal, **roles}.items():
        words += [f"--{option}", value] if value else []
    if all(entry.shape == (rows,) for entry in entries):
        words += ["--states", "*"]
        words += [word for entry in free if entry.clock for word in ("--exclude", entry.name)]
    else:
        words += [word for name in states for word in ("--states", name)]
    words += ["--transpose"] if reader.transpose else []
    return command_line([*words, "--out", "recording.zarr"])
