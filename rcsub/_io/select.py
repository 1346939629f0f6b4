"""Picking channels by name, index, slice or pattern."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError, must, unknown
from rcsub._io.field import MOST_CHANNELS, Contents, Field, require_size
from rcsub._io.units import split_unit

Selector: TypeAlias = str | int | Sequence[str | int]

_INDEX = re.compile(r"-?\d+|(-?\d*:){1,2}-?\d*")
SUBSCRIPT = re.compile(r"(.*)\[([-\d:,\s]+)\]")
_COMMA = re.compile(r",(?![^\[(]*[\])])")  # not within brackets
_OWN_SPELLING = re.compile(r"0\d+|\+\d+|\d+\.\d*[1-9]0+|\d+e\d+|none|null", re.IGNORECASE)
"""Labels that would pass for another number, or for a hole."""
_OVERLOAD = 9.9e37
"""SCPI instruments write ±9.9e37 for infinity, and 9.91e37 for no reading."""


@dataclass(frozen=True)
class Channel:
    """One series of a field."""

    field: Field
    index: int

    @property
    def label(self) -> str:
        return self.field.label(self.index)

    @property
    def unit(self) -> str:
        return self.field.unit

    @property
    def values(self) -> Floats:
        return self.field.values[:, self.index]

    def as_text(self) -> NDArray[np.str_]:
        """Each row's value as a label, such as a trial's or an electrode's. A hole is empty."""
        field = self.field
        raw = field.raw.reshape(field.shape[0], -1)[:, self.index // field.parts]
        if raw.dtype.kind in "biuf":
            values, where = np.unique(raw.astype(np.float64), return_inverse=True)
            raw = np.array(["" if np.isnan(v) else f"{v:.15g}" for v in values], object)[where]
        if field.words is not None:
            raw = np.where(np.equal(field.words, None), raw, field.words)  # type: ignore[call-overload]
        if field.spelled and field.lines is not None and field.kind != "date":
            typed = field.spelled(field.lines)
            raw = np.where(
                [_OWN_SPELLING.fullmatch(cell) is not None for cell in typed], typed, raw
            )
        texts = (cell.decode() if isinstance(cell, bytes) else cell for cell in raw.tolist())
        return np.array(
            ["" if text is None or text != text else str(text).strip() for text in texts]
        )

    def require_numbers(self, source: str) -> None:
        if not self.field.numeric:
            found, remedy = self.field.kind, "Choose a column of plain numbers"
            if word := next(filter(None, () if self.field.words is None else self.field.words), ""):
                found += f", such as {word[:40]!r}"
                if re.match(r"\d\d?[-/.]\d\d?[-/.]\d\d", word):
                    remedy = "If the day and the month could be swapped, write dates as YYYY-MM-DD"
            raise must(f"{source}: {self.label}", "hold numbers", found, remedy)

    def hole_error(self, source: str, rows: Sequence[int], remedy: str) -> UsageError:
        """Say where the first of the holes at `rows` is, and what stands there."""
        row, words = rows[0], self.field.words
        stray, value = None if words is None else words[row], self.values[row]
        found = repr(stray[:60]) if stray else "missing (NaN)" if np.isnan(value) else value
        if np.isfinite(value):
            found = f"{value:.3g}, an instrument's code for overload,"
        return must(
            f"{source}: {self.label}",
            "have a finite number in every row",
            f"{found} at {self.field.place(row)}"
            + (f", the first of {len(rows)} holes" if len(rows) > 1 else ""),
            remedy,
        )


def holes_in(values: Floats) -> NDArray[np.bool_] | None:
    """Where values are missing, infinite or an overload; None if that is nowhere."""
    if values.min() > -_OVERLOAD / 2 and values.max() < _OVERLOAD / 2:
        return None
    holes = ~np.isfinite(values) | np.isclose(np.abs(values), _OVERLOAD, rtol=2e-3)
    return holes if holes.any() else None


def channels(field: Field) -> list[Channel]:
    require_size(field.size, field.name or "the array")
    if field.width > MOST_CHANNELS:
        thing, remedy = f"The count of channels in {field.name}", "Check --transpose"
        raise must(thing, f"be at most {MOST_CHANNELS}", field.width, remedy)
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
    return list(dict.fromkeys(c for picked in select_each(source, selector) for c in picked))


def terms_of(source: Contents, selector: Selector) -> Iterator[str | int]:
    for item in [selector] if isinstance(selector, str | int) else selector:
        if isinstance(item, int):
            yield item
        elif "," not in item or _named(source, item.strip()):
            yield item.strip()
        else:
            yield from map(str.strip, _COMMA.split(item))


def select_each(source: Contents, selector: Selector) -> Iterator[list[Channel]]:
    """The channels of each name, index or pattern in a selector."""
    for term in terms_of(source, selector):
        picked = _by_position(source, str(term)) if isinstance(term, int) else _term(source, term)
        if not picked:
            remedy = f"See `rcsub inspect` for what {source.name} holds"
            raise unknown(
                "column or array", str(term), [f.name for f in source.fields if f.name], remedy
            )
        yield picked


def select_one(source: Contents, selector: Selector, option: str) -> Channel:
    if len(picked := select(source, selector)) != 1:
        raise must(option, "be one column", f"{len(picked)} columns", "Name only one")
    return picked[0]


def wildcards(term: str) -> str:
    """A pattern as a regular expression. Only * and ? are wild, because names hold brackets."""
    return re.escape(re.sub(r"\*+", "*", term.lstrip("/"))).replace(r"\*", ".*").replace(r"\?", ".")


def _channels(fields: Sequence[Field]) -> list[Channel]:
    require_size(sum(field.size for field in fields), "the chosen arrays")
    return [channel for field in fields for channel in channels(field)]


def _of_values(field: Field, indices: Sequence[int]) -> list[Channel]:
    return [Channel(field, field.parts * i + part) for i in indices for part in range(field.parts)]


def _term(source: Contents, term: str) -> list[Channel]:
    if found := _named(source, term):
        return _channels([found])
    if _INDEX.fullmatch(term):
        return _by_position(source, term)
    if (match := SUBSCRIPT.fullmatch(term)) and (found := _named(source, match[1])):
        return _subscripted(found, match[2])
    wild = wildcards(term)
    for pattern in (wild, f"(?i){wild}", f"(?i).*/{wild}") if {"*", "?"} & set(term) else ():
        if matching := [field for field in source.fields if re.fullmatch(pattern, field.name)]:
            return _channels(matching)
    return []


def _named(source: Contents, name: str) -> Field | None:
    """An exact name; else one in another letter case, without its unit, or without its groups."""
    loose = name.lower().lstrip("/")
    tests: list[Callable[[str], bool]] = [
        lambda own: own == name,
        lambda own: own.lower() in (loose, loose.replace(".", "/")),
        lambda own: split_unit(own)[0].lower() == loose,
        lambda own: own.lower().endswith(f"/{loose}"),
        lambda own: split_unit(own)[0].lower().endswith(f"/{loose}"),
        lambda own: re.split(r" ?[\[(/]", own)[0].lower() == loose and source.is_table,
        lambda own: split_unit(own)[0].lower().endswith(f"::{loose}"),
    ]
    for test in tests[:3] if _INDEX.fullmatch(name) else tests:
        if len(found := [field for field in source.fields if test(field.name)]) > 1:
            places = [f"{field.name} (index {source.fields.index(field)})" for field in found[:5]]
            raise must(
                f"{source.name}: the name {name!r}",
                "belong to one column",
                f"shared by {', '.join(places)}",
                "Give an index in its place, or a pattern for all of them",
            )
        if found:
            return found[0]
    return None


def _by_position(source: Contents, term: str) -> list[Channel]:
    """Positions count a table's columns, a file's arrays, or a lone array's columns."""
    first, lone = source.fields[0], len(source.fields) == 1
    places = range(len(channels(first)) // first.parts if lone else len(source.fields))
    index = parse_index(term)
    stop = index if isinstance(index, int) else (index.stop or 1) - 1
    if not -len(places) - isinstance(index, slice) <= stop < len(places):
        raise must(
            f"{source.name}: the index",
            f"be within its {len(places)} columns",
            term,
            "Count from 0; a slice leaves out its end",
        )
    picked = [places[index]] if isinstance(index, int) else places[index]
    return _of_values(first, picked) if lone else _channels([source.fields[i] for i in picked])


def _subscripted(field: Field, subscript: str) -> list[Channel]:
    index = [parse_index(part) for part in subscript.split(",")]
    cut = field.cut_axis if len(index) == len(field.shape) + 1 else None
    if cut is not None and index.pop(cut) != slice(None):
        thing, found = f"The index of {field.name}", f"[{subscript}]"
        raise must(thing, "take every trial", found, "Write : for the axis of the trials")
    if len(index) == len(field.shape) and index[0] == slice(None):
        index = index[1:]  # the time axis, written out as in numpy
    count = len(channels(field)) // field.parts
    try:
        picked = np.arange(count).reshape(field.shape[1:])[tuple(index)]
    except IndexError:
        thing, shape = f"The index of {field.name}", f"fit the axes after time, {field.shape[1:]}"
        raise must(thing, shape, f"[{subscript}]", "Count from 0") from None
    return _of_values(field, np.ravel(picked).tolist())
