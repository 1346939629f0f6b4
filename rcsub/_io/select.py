"""Picking channels by name, index, slice or pattern."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError, must, unknown
from rcsub._io.field import Field, split_unit
from rcsub._io.formats import Contents, Reader

Selector: TypeAlias = str | int | Sequence[str | int]

_INDEX = re.compile(r"-?\d+|(-?\d*:){1,2}-?\d*")
_SUBSCRIPT = re.compile(r"(.*)\[([-\d:,\s]+)\]")
_COMMA = re.compile(r",(?![^\[(]*[\])])")  # not within brackets
_OVERLOAD = 9.9e37
"""SCPI instruments write ±9.9e37 for infinity, and 9.91e37 for no reading."""


@dataclass(frozen=True)
class Channel:
    """One series of a field."""

    field: Field
    index: int

    @property
    def label(self) -> str:
        return self.field.label(self.index) if self.field.name else str(self.index)

    @property
    def values(self) -> Floats:
        return self.field.values[:, self.index]

    def require_whole(self, source: str, rows: range | None = None) -> None:
        """Refuse a hole, and say where it is."""
        if self.field.kind not in ("number", "date"):
            remedy = "Choose a column of real numbers"
            raise must(f"{source}: {self.label}", "hold numbers", self.field.kind, remedy)
        rows = range(self.field.shape[0]) if rows is None else rows
        kept = self.values[rows.start : rows.stop : rows.step]
        holes = np.flatnonzero(~np.isfinite(kept) | np.isclose(np.abs(kept), _OVERLOAD, rtol=2e-3))
        if len(holes):
            row = rows[holes[0]]
            stray, value = self.field.strays.get(row), self.values[row]
            found = repr(stray) if stray else "missing (NaN)" if np.isnan(value) else value
            if np.isfinite(value):
                found = f"{value:.3g}, an instrument's code for overload,"
            raise must(
                f"{source}: {self.label}",
                "have a finite number in every row",
                f"{found} at {self.field.place(row)}"
                + (f", the first of {len(holes)} holes" if len(holes) > 1 else ""),
                "Mend the file, or leave that channel or those rows out",
            )


def channels(field: Field) -> list[Channel]:
    return [Channel(field, index) for index in range(field.width)]


def parse_index(text: str) -> int | slice:
    """Read `3`, `-1`, `2:10` or `::16` as Python does."""
    parts = text.replace(" ", "").split(":")
    if not _INDEX.fullmatch(":".join(parts)) or (len(parts) == 3 and parts[2] in ("0", "-0")):
        raise must("An index", "be N or START:STOP:STEP", repr(text), "Count from 0, as in Python")
    try:
        return int(parts[0]) if len(parts) == 1 else slice(*(int(p) if p else None for p in parts))
    except ValueError:
        raise must("An index", "be whole numbers", repr(text), "Count from 0") from None


def select(source: Contents, selector: Selector) -> list[Channel]:
    """The channels that a selector names, in order and without repeats."""
    found: list[Channel] = []
    for item in [selector] if isinstance(selector, str | int) else selector:
        if isinstance(item, int):
            found += _by_position(source, str(item))
            continue
        for term in [item] if _named(source, item.strip()) else _COMMA.split(item):
            picked = _term(source, term.strip())
            if not picked:
                names = [field.name for field in source.fields if field.name]
                remedy = f"See `rcsub inspect` for what {source.name} holds"
                raise unknown("column or array", term, names, remedy)
            found += picked
    return list(dict.fromkeys(found))


def _term(source: Contents, term: str) -> list[Channel]:
    if field := _named(source, term):
        return channels(field)
    if _INDEX.fullmatch(term):
        return _by_position(source, term)
    if (match := _SUBSCRIPT.fullmatch(term)) and (field := _named(source, match[1])):
        return _subscripted(field, match[2])
    # Only * and ? are wild, because names hold brackets.
    wild = re.escape(term.lstrip("/")).replace(r"\*", ".*").replace(r"\?", ".")
    for flags in (0, re.IGNORECASE) if {"*", "?"} & set(term) else ():
        fields = [f for f in source.fields if re.fullmatch(wild, f.name, flags)]
        if fields:
            return [channel for field in fields for channel in channels(field)]
    return []


def _named(source: Contents, name: str) -> Field | None:
    """An exact name; else one in another letter case, without its unit, or without its groups."""
    loose = name.lower().lstrip("/")
    tests: list[Callable[[str], bool]] = [
        lambda own: own == name,
        lambda own: own.lower() in (loose, loose.replace(".", "/")),
        lambda own: split_unit(own)[0].lower() == loose,
        lambda own: own.lower().endswith(f"/{loose}") and not _INDEX.fullmatch(name),
    ]
    for test in tests:
        if len(fields := [field for field in source.fields if test(field.name)]) > 1:
            raise must(
                f"{source.name}: the name {name!r}",
                "belong to one column",
                f"ambiguous between {', '.join(field.name for field in fields[:5])}",
                "Give its full name or its index",
            )
        if fields:
            return fields[0]
    return None


def _by_position(source: Contents, term: str) -> list[Channel]:
    """Positions count a table's columns, a file's arrays, or a lone array's columns."""
    lone = len(source.fields) == 1
    groups = (
        [[c] for c in channels(source.fields[0])] if lone else list(map(channels, source.fields))
    )
    index = parse_index(term)
    stop = index if isinstance(index, int) else (index.stop or 1) - 1
    if not -len(groups) - isinstance(index, slice) <= stop < len(groups):
        raise must(
            f"{source.name}: the index",
            f"be within its {len(groups)} columns",
            term,
            "Count from 0; a slice leaves out its end",
        )
    return groups[index] if isinstance(index, int) else [c for g in groups[index] for c in g]


def _subscripted(field: Field, subscript: str) -> list[Channel]:
    index = [parse_index(part) for part in subscript.split(",")]
    if len(index) == len(field.shape) and index[0] == slice(None):
        index = index[1:]  # the time axis, written out as in numpy
    try:
        picked = np.arange(field.width).reshape(field.shape[1:])[tuple(index)]
    except IndexError:
        thing, shape = f"The index of {field.name}", f"fit the axes after time, {field.shape[1:]}"
        raise must(thing, shape, f"[{subscript}]", "Count from 0") from None
    return [Channel(field, int(i)) for i in np.ravel(picked)]


def other_file(selector: Selector) -> tuple[Path, str | None] | None:
    """Read `FILE` or `FILE::SELECTOR`, if there is such a file."""
    if not isinstance(selector, str):
        return None
    file, _, inner = selector.partition("::")
    path = Path(file).expanduser()
    return (path, inner or None) if len(file) < 1024 and path.is_file() else None


def is_clock(values: Floats) -> bool:
    """Whether a series only ever rises, as a time or a row number does."""
    return len(values) > 10 and bool((np.diff(values) > 0).all())


def whole_file(source: Contents) -> list[Channel]:
    """All of a file that holds one series, or a table of them and nothing else."""
    table = source.fields[0].lines is not None
    found = select(source, ":")
    odd = (c for c in found if c.field.kind != "number" or is_clock(c.values))
    if len(source.fields) > 1 and not table:
        why = "one of several arrays"
    elif len(found) > 1 and (first := next(odd, None)):
        why = f"ambiguous, since {first.label} looks like a clock or a label"
    else:
        return found
    raise must(
        f"The series in {source.name}",
        "be clear",
        why,
        f"Name it as FILE::COLUMN, from: {', '.join(f.name or ':' for f in source.fields[:20])}",
    )


def _open(spec: str | Path, column: str | None) -> tuple[Contents, str | None]:
    path, inner = other_file(str(spec)) or (Path(str(spec).partition("::")[0]).expanduser(), None)
    return Reader().read(path), column or inner


def _stacked(source: Contents, picked: list[Channel]) -> Floats:
    for channel in picked:
        channel.require_whole(source.name)
    if len({len(channel.values) for channel in picked}) > 1:
        raise UsageError(f"{source.name}: the series must be of one length, but they differ.")
    return np.column_stack([channel.values for channel in picked])


def read_series(spec: str | Path, column: str | None = None) -> Floats:
    """Read `FILE` or `FILE::COLUMNS` as (time, channel)."""
    source, column = _open(spec, column)
    return _stacked(source, whole_file(source) if column is None else select(source, column))


def read_array(spec: str | Path) -> Floats:
    """Read `FILE` or `FILE::NAME` as an array parameter, such as a weight matrix."""
    source, name = _open(spec, None)
    picked = whole_file(source) if name is None else select(source, name)
    values, field = _stacked(source, picked), picked[0].field
    return values.reshape(field.shape) if picked == channels(field) else values
