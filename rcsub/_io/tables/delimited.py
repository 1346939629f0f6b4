"""Delimited text, read into columns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import islice, pairwise
from typing import cast

import numpy as np

from rcsub._base.arrays import Indices
from rcsub._base.errors import UsageError, counted, must, unknown
from rcsub._io.clocks import is_named_time, time_unit
from rcsub._io.field import Contents, Field, Separator
from rcsub._io.select import Channel
from rcsub._io.tables.body import Body
from rcsub._io.tables.columns import column_field
from rcsub._io.tables.header import Header, read_header, stated_units
from rcsub._io.tables.layout import Layout, find_layout
from rcsub._io.tables.lines import BLANK, lines_from, one_row_a_line, split
from rcsub._io.tables.numbers import decimal_mark
from rcsub._io.tables.settings import interval_in, time_unit_in
from rcsub._io.units import is_unit, split_unit, tidy

_SUMMARY = re.compile(
    r"\W*(sum(me)?|total|gesamt|mean|mittelwert|average|avg|median|min|max"
    r"|std?|std?dev|sd|sem|variance)\b",
    re.IGNORECASE,
)
_SECTION = re.compile(r'\n[,;\t ]*+\n(?:[,;\t ]*+\n)*+(?=[#% "]*+[^\W\d])')
_LEAST_LINES, _MOST_SECTIONS = 8, 50
_MOST_SETTINGS = 60


def read_table(
    text: str, decimal: str | None = None, delimiter: str | None = None, sheet: str | None = None
) -> Contents:
    text = one_row_a_line(text)
    whole = None
    with suppress(UsageError):
        whole = _read(text, decimal, delimiter, 0)
        lines = cast(Indices, whole.fields[0].lines)
        if lines[0] <= _LEAST_LINES and not whole.separators and not whole.notes:
            return whole  # one unbroken table, as most files are, is spared the search
    start, end = _chosen_table(text, decimal, delimiter, sheet)
    if whole and end - start == len(text):
        return whole
    return _read(text[start:end], decimal, delimiter, text.count("\n", 0, start))


def _read(text: str, decimal: str | None, delimiter: str | None, above: int) -> Contents:
    layout = find_layout(text, delimiter, decimal)
    header = read_header(text, layout)
    decimal = decimal or _decimal_mark(text, layout, above)
    end, summaries = _without_summary(text, layout)
    head = [line for _, line in lines_from(text[: layout.start])]
    body = Body(layout, max(layout.width, len(header.names)), decimal, head)
    after = body.read(text, layout.start, end, above + text.count("\n", 0, layout.start) + 1)
    if not body.count:
        raise UsageError("The file must hold rows of numbers, but it has a header only.")
    separators, notes = _separators(body)
    notes += [f"left out the summary from line {after}"] if summaries else []
    fields, all_lines = _fields(body, header), cache(lambda: text.split("\n"))

    def spelled(column: int, lines: Indices) -> list[str]:
        rows = (split(all_lines()[line - above - 1], layout.delimiter) for line in lines.tolist())
        return [cells[column] if column < len(cells) else "" for cells in rows]

    for column, field in enumerate(fields):
        field.spelled = partial(spelled, column)
    return Contents("", fields, header.notes + notes, separators)


def _chosen_table(
    text: str, decimal: str | None, delimiter: str | None, sheet: str | None
) -> tuple[int, int]:
    """The offsets of the table to read. A blank line and other names start another one."""
    edges = [0, *(match.end() for match in _SECTION.finditer(text)), len(text)]
    tables: dict[int, tuple[str, list[str]]] = {}
    titles: set[str] = set()
    for start, end in pairwise(edges if len(edges) > 2 else []):
        lines = [line for _, line in islice(lines_from(text[start:end][:200_000]), _LEAST_LINES)]
        title = re.sub(r"\d+", "", lines[0]) if lines else ""
        if len(lines) < _LEAST_LINES or title in titles or len(titles) > _MOST_SECTIONS:
            continue
        titles.add(title)
        with suppress(UsageError):
            layout = find_layout(text[start:end], delimiter, decimal)
            names = read_header(text[start:end], layout).names
            if 0 in layout.numeric and names and names not in (n for _, n in tables.values()):
                tables[start] = split(lines[0], layout.delimiter)[0].strip("#% "), names
    if len(tables) < 2:
        return 0, len(text)
    listed = [title for title, _ in tables.values()]
    if len({*listed}) < len(listed):
        listed = [str(number) for number in range(len(listed))]
    if sheet is None:
        found = f"one of {len(listed)} in this file: {', '.join(listed)}"
        raise must("The table to read", "be clear", found, "Name it with --sheet")
    spans = dict(zip(map(str.lower, listed), pairwise([*tables, len(text)]), strict=True))
    if sheet.lower() not in spans:
        raise unknown("table", sheet, listed)
    return spans[sheet.lower()]


def _decimal_mark(text: str, layout: Layout, above: int) -> str:
    if layout.delimiter == "," and text.find('"', layout.start) < 0:
        return "."

    def rows() -> Iterator[tuple[int, list[str]]]:
        number, last = above + 1, 0
        for offset, line in islice(lines_from(text, layout.start), 10_000):
            number, last = number + text.count("\n", last, offset), offset
            if ("." in line or "," in line) and layout.is_row(line):
                yield number, split(line, layout.delimiter)

    return decimal_mark(rows(), point_is_usual=layout.delimiter != ";")


def _without_summary(text: str, layout: Layout) -> tuple[int, bool]:
    """Where the rows end, and whether a sum or a mean follows them."""
    end, found = len(text), False
    while end > layout.start:
        start = text.rfind("\n", 0, end) + 1
        summary = _SUMMARY.match(text, start, end) and not _SUMMARY.match(text, layout.start)
        if not summary and not BLANK.fullmatch(text, start, end):
            break
        end, found = start - 1, found or bool(summary)
    return end, found


def _separators(body: Body) -> tuple[list[Separator], list[str]]:
    """Those between rows, unless the file is just double-spaced, and notes on the others."""
    notes = [
        f"left out the text below the rows, from line {last.line}"
        for last in body.separators[-1:]
        if last.row == body.count and last.text and not body.layout.is_comment(last.text)
    ]
    between = [one for one in body.separators if 0 < one.row < body.count]
    if 1 < len(between) == body.count - 1:
        between = [one for one in between if one.text]
    if body.layout.width == 1 and (blank := [one for one in between if not one.text]):
        raise UsageError(
            f"A single column must have no gap, but line {blank[0].line} is blank or a comment, "
            "which is ambiguous: it may be spacing or a missing value. Delete the line, or fill "
            "it in."
        )
    return between, notes


def passed_over(separators: list[Separator]) -> list[str]:
    what = "lines of text" if any(one.text for one in separators) else "blank rows or comments"
    places = counted(len(separators), "place")
    return [f"passed over {what} in {places}, from line {one.line}" for one in separators[:1]]


def _fields(body: Body, header: Header) -> list[Field]:
    layout, lines = body.layout, body.lines()
    names = header.names + [""] * (body.width - len(header.names))
    fields = [
        column_field(names[i] or (f"column {i}" if header.names else str(i)), numbers, words)
        for i, (numbers, words) in enumerate(body.columns())
    ]
    while len(fields) > layout.numeric[-1] + 1 and _is_empty(fields[-1]):
        if names[len(fields) - 1] and len(fields) <= layout.width:
            break
        fields.pop()  # a separator at the end of each line
    settings = header.settings + (_side_settings(fields, layout) if not header.names else [])
    interval = interval_in(settings, body.decimal)
    units = stated_units(settings, layout) | dict(filter(lambda u: u[1], enumerate(header.units)))
    for i, field in enumerate(fields):
        field.lines, field.interval = lines, interval
        spelled = tidy(field.name) if tidy(field.name) != field.name and is_unit(field.name) else ""
        own = split_unit(field.name)[1] or spelled
        # Brackets may hold something else, as in "Time (Channel 1)".
        field.unit = field.unit or (own if is_unit(own) else units.get(i, "") or own)
        if is_named_time(field) and not time_unit(Channel(field, 0)):
            field.unit = time_unit_in(settings)
    return fields


def _is_empty(field: Field) -> bool:
    return field.words is None and bool(np.isnan(field.raw).all())


def _side_settings(fields: list[Field], layout: Layout) -> list[list[str]]:
    """Tektronix writes its settings to the left of the first rows. Mark those columns."""
    side = fields[: layout.numeric[0]]
    if len(side) < 2 or side[0].words is None or layout.worded:
        return []

    def cell(field: Field, row: int) -> str:
        word = None if field.words is None else field.words[row]
        return word or ("" if np.isnan(field.raw[row]) else repr(float(field.raw[row])))

    rows = range(min(side[0].shape[0], _MOST_SETTINGS))
    settings = [[text for field in side if (text := cell(field, row))] for row in rows]
    for field in side:
        field.kind = "settings"
    return list(filter(None, settings))
