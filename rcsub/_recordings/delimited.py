"""Delimited text: finding the separator, the header and the rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np

from rcsub._arrays import Floats
from rcsub._errors import UsageError
from rcsub._recordings.field import Field, split_unit
from rcsub._recordings.numbers import decimal_mark, is_number, is_text, parse_number

_DELIMITERS = ("\t", ";", "|", ",", " ")
_SAMPLE = 40
_BLANK = re.compile(r'[\s,;|"\x1a]*')
_COMMENT = re.compile(r"\s*[#%]+\s*(?!N/A|DIV/0|VALUE!|NUM!|REF!|NAME\?)")
_COMMA_NUMBER = re.compile(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*")
_UNIT_CELL = re.compile(
    r"\[.*\]|\(.*\)|-?|%|a\.? ?u\.?|deg|sec(ond)?s?|volts?|dBm?|°C"
    r"|[pnuµμmckMG]?(s|V|A|Hz|Ω|[Oo]hm|T|Oe|m|N|K|W|S|Pa|rad)"
)


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " " and '"' not in line:
        return line.split()
    line = " ".join(line.split()) if delimiter == " " else line
    return [
        cell.strip()
        for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]


def _delimiter(sample: Sequence[str]) -> str:
    """The separator that turns most of the text into numbers; a tab for a single column."""

    def share(delimiter: str, filled: bool = False) -> float:
        rows = [[cell for cell in split(line, delimiter) if cell or not filled] for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return 0.0
        cells = [cell for row in rows for cell in row]
        return sum(len(cell) for cell in cells if not is_text(cell)) / sum(map(len, cells))

    # Commas and spaces also occur within cells, so the others go first.
    plain = (delimiter for delimiter in "\t;|" if share(delimiter, filled=True))
    return next(plain, None) or max(_DELIMITERS, key=share)


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    width: int
    start: int
    names: list[str] | None = None
    units: list[str] | None = None


def _layout(lines: Sequence[str], delimiter: str, sample: Sequence[str]) -> _Layout:
    """Find the first row of data, and the header above it. What is above that is a title."""
    rows = [split(line, delimiter) for line in sample]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    numeric = [i for i in range(width) if any(is_number(row[i]) for row in rows)]

    def is_data(line: str) -> bool:
        cells = split(line, delimiter)
        within = [cells[i] for i in numeric if i < len(cells)]
        return not _COMMENT.match(line) and not any(map(is_text, within))

    start = next((i for i, line in enumerate(lines) if is_data(line)), None)
    if start is None or not numeric:
        raise UsageError(
            f"The file must hold rows of numbers, but a typical line is {sample[0][:60]!r}. "
            "Save it with commas, semicolons, tabs or spaces between plain numbers."
        )

    def header(index: int) -> list[str] | None:
        """The cells of a line that names most of the numeric columns."""
        cells = _header_cells(lines[index], delimiter) if index >= 0 else []
        while len(cells) > width and not cells[-1]:
            cells.pop()
        if not numeric[-1] < len(cells) <= width:
            return None
        cells += [""] * (width - len(cells))
        return cells if 2 * sum(bool(cells[i]) for i in numeric) > len(numeric) else None

    # A row with text among its numbers, below a header, is data with a fault in it.
    faulty = start
    while (cells := header(faulty - 1)) and any(is_number(cells[i]) for i in numeric):
        faulty -= 1
    if faulty < start and header(faulty - 1) and not _COMMENT.match(lines[start - 1]):
        start = faulty
    names, above = header(start - 1), header(start - 2)
    last = _header_cells(lines[start - 1], delimiter) if start else []
    if above and all(map(_UNIT_CELL.fullmatch, last)) and not any(map(is_number, above)):
        units = [cell.strip("[]()") for cell in last] + [""] * width
        return _Layout(delimiter, width, start, above, units)
    if names is None and _is_numbering(first := split(lines[start], delimiter), rows):
        return _Layout(delimiter, width, start + 1, first)
    return _Layout(delimiter, width, start, names)


def _header_cells(line: str, delimiter: str) -> list[str]:
    comment = _COMMENT.match(line)
    line = line[comment.end() :] if comment else line
    if delimiter != " ":
        return split(line, delimiter)
    cells = split(re.sub(r"\s+(?=[\[(])", "\0", line.strip()), " ")  # keeps "Time [s]" together
    return [cell.replace("\0", " ") for cell in cells]


def _is_numbering(first: list[str], rows: list[list[str]]) -> bool:
    """Whether a first row is the header 0, 1, 2, ... that pandas gives an unnamed array."""
    cells = first[1:] if first[0] == "" else first
    counts = cells == [str(i) for i in range(len(cells))] and len(first) > 1
    return counts and all(not cell.lstrip("-").isdigit() for cell in rows[-1][-len(cells) :])


def _resolve_comma(lines: Sequence[str], layout: _Layout, decimal: str | None) -> bool:
    """Whether lines such as `1,5` are one column with decimal commas, and not two of integers."""
    body = lines[layout.start :]
    if layout.delimiter != "," or layout.names or decimal == ".":
        return False
    if not all(map(_COMMA_NUMBER.fullmatch, body)):
        whole = layout.width % 2 == 0 and not any("." in line for line in body)
        if whole and any(re.search(r",0\d", line) for line in body):
            raise UsageError(
                "Commas must separate columns or decimals, but here they seem to do both. "
                "Save the file with semicolons between the columns."
            )
        return False
    if decimal or layout.start or any(re.search(r",0\d|-0,|[eE]", line) for line in body):
        return True
    raise UsageError(
        f"The comma in {body[0].strip()!r} must be clear, but it is ambiguous: it may mark "
        "decimals or part two columns. Add a header line, or give --decimal to `rcsub import`."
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
    live = [line for line in lines[len(lines) // 2 :][: 5 * _SAMPLE] if not _COMMENT.match(line)]
    sample = live[:_SAMPLE] or lines[-1:]
    layout = _layout(lines, delimiter or _delimiter(sample), sample)
    if _resolve_comma(lines, layout, decimal):
        layout, decimal = _layout(lines, "\t", sample), decimal or ","
    kept = [i for i in range(layout.start, len(lines)) if not _COMMENT.match(lines[i])]
    if not kept:
        raise UsageError("The file must hold rows of numbers, but it has a header only.")
    notes = _blank_rows(numbers[layout.start - bool(layout.names) :], layout)
    body, numbers = [lines[i] for i in kept], numbers[kept]
    if decimal is None:
        rows = (
            (int(n), split(line, layout.delimiter)) for n, line in zip(numbers, body, strict=True)
        )
        plain = layout.delimiter == "," and '"' not in text
        decimal = "." if plain else decimal_mark(rows, point_is_usual=layout.delimiter != ";")
    values, strays = _parse(body, numbers, layout, decimal)
    return list(_columns(values, strays, numbers, layout)), notes


def _blank_rows(numbers: np.ndarray, layout: _Layout) -> list[str]:
    data = numbers[bool(layout.names) :]
    gaps = np.flatnonzero(np.diff(data) > 1)
    if not len(gaps) or len(gaps) == len(data) - 1:  # none, or a file that is double-spaced
        return []
    first = data[gaps[0]] + 1
    if layout.width == 1:
        raise UsageError(
            f"A single column must have no blank row, but line {first} is blank, which is "
            "ambiguous: it may be spacing or a missing value. Delete the line, or fill it in."
        )
    return [
        f"passed over blank rows in {len(gaps)} place{'s' * (len(gaps) > 1)}, from line {first}"
    ]


def _parse(
    body: list[str], numbers: np.ndarray, layout: _Layout, decimal: str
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
    values: Floats, strays: list[dict[int, str]], numbers: np.ndarray, layout: _Layout
) -> Iterator[Field]:
    for index, (column, texts) in enumerate(zip(values.T, strays, strict=True)):
        name = layout.names[index] if layout.names else ""
        empty = bool(np.isnan(column).all())
        if not name and empty and not texts and index == layout.width - 1:
            return  # a separator at the end of each line
        unit = layout.units[index] if layout.units else split_unit(name)[1]
        field = replace(Field.of(name or str(index), column, unit), lines=numbers, strays=texts)
        if empty and texts:
            field.kind = "text"
            with suppress(ValueError, TypeError, KeyError):
                dates = [datetime.fromisoformat(texts[row]) for row in range(len(column))]
                seconds = np.array([(date - dates[0]).total_seconds() for date in dates])
                field = replace(Field.of(field.name, seconds, "s"), kind="date", lines=numbers)
        yield field
