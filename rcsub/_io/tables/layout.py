"""The shape of a text table: its separator, its columns, and where its rows begin."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from rcsub._base.errors import UsageError
from rcsub._io.tables.lines import COMMENT, filled, lines_from, split
from rcsub._io.tables.numbers import FAULT, is_number, is_text, is_word, parse_number
from rcsub._io.units import is_unit

_DELIMITERS = ("\t", ";", "|", ",", " ")
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 40, 50_000
_LOOK_AHEAD = 60
"""How many lines of a header may look like rows with holes."""
_STARTS_AS_NUMBER = re.compile(r'[\s,;|"(]*[-+]?\.?\d')
_COMMA_NUMBER = re.compile(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*")
_WHOLE = re.compile(r"[-+]?\d+")


@dataclass(frozen=True)
class Layout:
    """A table of `width` columns whose rows begin at the offset `start`.

    Attributes:
        numeric, worded: The columns in which typical rows have numbers, and those with text only.
    """

    delimiter: str
    width: int
    numeric: list[int]
    worded: list[int]
    start: int = 0

    def readings(self, cells: list[str]) -> list[str]:
        """The cells of the numeric columns that are not empty."""
        return [cells[i] for i in self.numeric if i < len(cells) and cells[i]]

    def is_comment(self, line: str) -> bool:
        """A line that starts with # or %, unless it is a row whose first cell is a fault."""
        if not COMMENT.match(line):
            return False
        cells = split(line, self.delimiter)
        if self.width == 1:
            return not FAULT.fullmatch(line.strip())
        if FAULT.fullmatch(cells[0]) and len(cells) > 1 and not any(map(is_word, cells)):
            return False
        return len(cells) != self.width or not any(map(is_number, cells[1:]))

    def is_row(self, line: str) -> bool:
        """Whether a line is data, sound or with faults in it, and not a title or a header."""
        cells = split(line, self.delimiter)
        readings = self.readings(cells)
        if self.is_comment(line) or not readings or (self.width == 1 and line[0] in "#%"):
            return False
        words = list(map(is_word, readings))
        # In a header such as "time, 1.0, 1.5", the words come first.
        stray = len(cells) > self.numeric[-1] and is_number(cells[self.numeric[0]])
        return not any(words) or (stray and 2 * sum(words) <= len(words))

    def covers(self, cells: list[str]) -> bool:
        return 2 * len(self.readings(cells)) > len(self.numeric)


def find_layout(text: str, delimiter: str | None, decimal: str | None) -> Layout:
    sample = _sample(text)
    layout = _layout(text, delimiter or _delimiter(sample), sample)
    if layout.delimiter == "," and decimal != "." and _commas_are_decimal(text, layout, decimal):
        return _layout(text, "\t", sample)
    return layout


def _few(lines: Iterator[tuple[int, str]], count: int) -> list[str]:
    """Up to `count` lines, and fewer of very long ones."""
    found, size = [], 0
    for _, line in islice(lines, count):
        found.append(line)
        if (size := size + len(line)) > count * _SAMPLE_CHARACTERS / _SAMPLE_LINES and len(
            found
        ) > 4:
            break
    return found


def _sample(text: str) -> list[str]:
    """Typical rows: those from the middle on, or from the whole of a short file."""
    middle = text.rfind("\n", 0, len(text) // 2) + 1
    for start in (middle, 0):
        lines = _few(lines_from(text, start), 5 * _SAMPLE_LINES)
        rows = [line for line in lines if not COMMENT.match(line)]
        numbered = list(filter(_STARTS_AS_NUMBER.match, rows))
        if rows and 4 * len(numbered) >= len(rows):
            return numbered[-_SAMPLE_LINES:]
        if any(re.search(r"\d", row) for row in rows):
            return rows[:_SAMPLE_LINES]
    if not lines:
        raise UsageError("The file must hold rows of numbers, but it is empty. Check the path.")
    return lines[-1:]


def _delimiter(sample: Sequence[str]) -> str:
    """The separator that turns most of the text into numbers; a tab for a single column."""

    def share(delimiter: str, filled: bool = False) -> float:
        rows = [[c for c in split(line[:1000], delimiter) if c or not filled] for line in sample]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return 0.0
        cells = [cell for row in rows for cell in row]
        return sum(len(cell) for cell in cells if not is_text(cell)) / (sum(map(len, cells)) or 1)

    # Commas and spaces also occur within cells, so the others go first.
    plain = (delimiter for delimiter in "\t;|" if share(delimiter, filled=True))
    return next(plain, None) or max(_DELIMITERS, key=share)


def _layout(text: str, delimiter: str, sample: Sequence[str]) -> Layout:
    rows = [split(line, delimiter) for line in sample]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    numeric = [i for i, cells in enumerate(columns) if any(map(is_number, cells))]
    worded = [i for i in sorted({*range(width)} - {*numeric}) if any(map(is_word, columns[i]))]
    table = Layout(delimiter, width, numeric, worded)
    first = (
        next((start for start, line in lines_from(text) if table.is_row(line)), None)
        if numeric
        else None
    )
    if first is None:
        raise UsageError(
            f"The file must hold rows of numbers, but a typical line is {sample[0][:60]!r}. "
            "Save it with commas, semicolons, tabs or spaces between plain numbers."
        )
    start = _past_settings(text, first, table, rows)
    return replace(table, start=_past_numbering(text, _with_marked_rows(text, start, table), table))


def _past_settings(text: str, first: int, table: Layout, typical: list[list[str]]) -> int:
    """Lines such as a lone rate, or "Samples 40 40", are no rows if a header follows them."""

    def form(cells: list[str]) -> list[tuple[int, bool]]:
        return [(i, cell[0].isdigit()) for i, cell in enumerate(cells) if is_word(cell)]

    forms, start = [form(cells) for cells in typical], None
    for offset, line in islice(lines_from(text, first), _LOOK_AHEAD):
        cells = split(line, table.delimiter)
        if table.is_row(line):
            start = offset if start is None else start
            fits = table.numeric[-1] < len(cells) and len(filled(cells)) <= table.width
            if fits and table.covers(cells) and form(cells) in forms:
                break
        elif len({*filter(is_word, cells)}) > 1 and table.readings(cells):
            start = None
    return first if start is None else start


def _with_marked_rows(text: str, start: int, table: Layout) -> int:
    """A line with numbers in it, below a header, is data with a word in its first cell."""
    above = list(lines_from(text[:start]))
    first = start
    for offset, line in reversed(above):
        cells = split(line, table.delimiter)
        within = table.covers(cells) and len(filled(cells)) <= table.width
        if not within or (first == start and COMMENT.match(line)):
            return start
        if not any(map(is_number, table.readings(cells))):
            return first
        first = offset
    return start


def _counts(cells: Sequence[str]) -> bool:
    whole = all(_WHOLE.fullmatch(cell) and len(cell) < 20 for cell in cells)
    return whole and all(int(b) == int(a) + 1 for a, b in pairwise(cells))


def _labels_columns(first: list[str], second: list[str], table: Layout) -> bool:
    """Whether electrodes or wavelengths, in order, stand beside a name or above an index."""
    cells = table.readings(first)
    numbers = [n for cell in cells if (n := parse_number(cell, ".")) is not None]
    beside = any(map(is_word, cells)) or (first[0] == "" and second[0] in ("0", "1"))
    return beside and len(numbers) > 1 and all(a < b for a, b in pairwise(numbers))


def _past_numbering(text: str, start: int, table: Layout) -> int:
    """A first row of rising numbers, like the 0, 1, 2 that pandas gives an array, is a header."""
    above = [split(line, table.delimiter) for _, line in lines_from(text[:start])]
    rows = [split(line, table.delimiter) for line in _few(lines_from(text, start), _SAMPLE_LINES)]
    first, indexed = rows[0], rows[0][0] == ""
    names = first[indexed:]
    if any(map(table.covers, above[-2:])) or len(first) < 2 or len(rows) < 2:
        return start
    if _labels_columns(first, rows[1], table):
        return text.index("\n", start) + 1
    if names[0] not in ("0", "1") or not _counts(names):
        return start
    whole = any(_WHOLE.fullmatch(cell) for row in rows[1:] for cell in row)
    if (indexed and rows[1][0]) or not whole:
        return text.index("\n", start) + 1
    if len(first) > 2 and not _counts(rows[1]):
        raise UsageError(
            f"The first row, {', '.join(first[:4])}, must be clear, but it is ambiguous: it may "
            "number the columns or be data. Put a line of names above the data."
        )
    return start


def _commas_are_decimal(text: str, layout: Layout, decimal: str | None) -> bool:
    """Whether lines such as `1,5` are one column with decimal commas, and not two of integers."""
    if text.find(".", layout.start) >= 0:
        return False
    body = _few(lines_from(text, layout.start), 10_000)
    above = [split(line, ",") for _, line in lines_from(text[: layout.start])]
    names = next((c for c in above[-1:] if layout.covers(c) and len(c) >= layout.width), None)
    telling = any(re.search(r",0\d|-0,|,\d+[eE]", line) for line in body)
    if not all(map(_COMMA_NUMBER.fullmatch, body)):
        if telling and not names and layout.width % 2 == 0 and '"' not in body[0]:
            raise UsageError(
                "Commas must separate columns or decimals, but here they seem to do both. "
                "Save the file with semicolons between the columns."
            )
        return False
    if names:  # such as "Voltage, V"
        return telling and is_unit(names[-1])
    if decimal or above or telling:
        return True
    raise UsageError(
        f"The comma in {body[0].strip()!r} must be clear, but it is ambiguous: it may mark "
        "decimals or part two columns. Add a header line, or give --decimal to `rcsub import`."
    )
