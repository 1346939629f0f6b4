"""Delimited text, read into columns."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError, counted
from rcsub._io.field import Field, split_unit
from rcsub._io.layout import Layout, find_layout, split
from rcsub._io.numbers import decimal_mark, parse_number

_BLANK = re.compile(r'[\s,;|"\x1a]*')
_SUMMARY = re.compile(
    r"\W*(sum(me)?|total|gesamt|mean|mittelwert|average|avg|median|std|stdev|min|max)\b",
    re.IGNORECASE,
)


def read_table(
    text: str, decimal: str | None = None, delimiter: str | None = None
) -> tuple[list[Field], list[str]]:
    """Return a table's columns, and notes on what was passed over."""
    everything = re.split(r"\r*\n|\r", text)
    numbers = np.array([i + 1 for i, line in enumerate(everything) if not _BLANK.fullmatch(line)])
    lines = [everything[number - 1] for number in numbers]
    if not lines:
        raise UsageError("The file must hold rows of numbers, but it is empty. Check the path.")
    layout = find_layout(lines, delimiter, decimal)
    kept = [i for i in range(layout.start, len(lines)) if not layout.is_comment(lines[i])]
    notes = _passed_over(numbers[kept], layout)
    while kept and _SUMMARY.match(lines[kept[-1]]) and not _SUMMARY.match(lines[kept[0]]):
        notes.append(f"left out the summary on line {numbers[kept.pop()]}")
    if not kept:
        raise UsageError("The file must hold rows of numbers, but it has a header only.")
    body, numbers = [lines[i] for i in kept], numbers[kept]
    if decimal is None:
        rows = (
            (int(n), split(line, layout.delimiter)) for n, line in zip(numbers, body, strict=True)
        )
        plain = layout.delimiter == "," and '"' not in text
        decimal = "." if plain else decimal_mark(rows, point_is_usual=layout.delimiter != ";")
    values, strays = _parse(body, numbers, layout, decimal)
    return list(_columns(values, strays, numbers, layout)), notes


def _passed_over(numbers: np.ndarray, layout: Layout) -> list[str]:
    """Note the blank lines and comments between the lines that hold data."""
    gaps = np.flatnonzero(np.diff(numbers) > 1)
    if not len(gaps) or 1 < len(gaps) == len(numbers) - 1:  # none, or a double-spaced file
        return []
    first = numbers[gaps[0]] + 1
    if layout.width == 1:
        raise UsageError(
            f"A single column must have no gap, but line {first} is blank or a comment, which is "
            "ambiguous: it may be spacing or a missing value. Delete the line, or fill it in."
        )
    return [
        f"passed over blank rows or comments in {counted(len(gaps), 'place')}, from line {first}"
    ]


def _parse(
    body: list[str], numbers: np.ndarray, layout: Layout, decimal: str
) -> tuple[Floats, list[dict[int, str]]]:
    """All cells as numbers, and for each column the cells that are text."""
    strays: list[dict[int, str]] = [{} for _ in range(layout.width)]
    lines: Iterable[str] = body
    if decimal == "," and layout.delimiter != ",":  # a point is then no plain number
        lines = (line.replace(".", "?").replace(",", ".") for line in body)
    with suppress(ValueError):  # numpy reads plain numbers thirty times as fast as the loop below
        between = None if layout.delimiter == " " else layout.delimiter
        values = np.loadtxt(lines, delimiter=between, comments=None, ndmin=2)
        if values.shape == (len(body), layout.width):
            return values, strays
    values = np.full((len(body), layout.width), np.nan)
    for row, line in enumerate(body):
        cells = split(line, layout.delimiter)
        shifted = layout.delimiter == " " and len(cells) < layout.width
        if shifted or any(cells[layout.width :]):
            raise UsageError(
                f"Line {numbers[row]} must have {layout.width} values like the others, but it has "
                f"{len(cells)}: {line[:60]!r}. Mend or delete that line."
            )
        for column, cell in enumerate(cells[: layout.width]):
            if (value := parse_number(cell, decimal)) is None:
                strays[column][row] = cell
            else:
                values[row, column] = value
    return values, strays


def _columns(
    values: Floats, strays: list[dict[int, str]], numbers: np.ndarray, layout: Layout
) -> Iterator[Field]:
    for index, (column, texts) in enumerate(zip(values.T, strays, strict=True)):
        name = layout.names[index] if layout.names else ""
        empty = bool(np.isnan(column).all())
        if not name and empty and not texts and index == layout.width - 1:
            return  # a separator at the end of each line
        unit = layout.units[index] if layout.units else split_unit(name)[1]
        name = name or (f"column {index}" if layout.names else str(index))
        field = replace(Field.of(name, column, unit), lines=numbers, strays=texts)
        if empty and texts:
            field.kind = "text"
            with suppress(ValueError, TypeError, KeyError):
                dates = [datetime.fromisoformat(texts[row]) for row in range(len(column))]
                seconds = np.array([(date - dates[0]).total_seconds() for date in dates])
                field = replace(Field.of(field.name, seconds, "s"), kind="date", lines=numbers)
        yield field
