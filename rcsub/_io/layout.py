"""The shape of a text table: its separator, its header, and which lines are data."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rcsub._base.errors import UsageError
from rcsub._io.numbers import is_number, is_text

_DELIMITERS = ("\t", ";", "|", ",", " ")
_SAMPLE = 40
_COMMENT = re.compile(r" *[#%]+ *")
_FAULT = re.compile(r"#[^\s]+|\*+|[-+]?(ovld|ovf|ol|over(flow|load|range)?|err:\d+)", re.IGNORECASE)
"""What instruments and spreadsheets write in place of a number."""
_COMMA_NUMBER = re.compile(r"\s*[-+]?\d+(,\d+)?([eE][-+]?\d+)?\s*")
_WHOLE = re.compile(r"[-+]?\d+")
_UNIT = re.compile(
    r"\[.*\]|\(.*\)|-?|%|a\.? ?u\.?|deg|sec(ond)?s?|volts?|dBm?|°C"
    r"|[pnuµμmckMG]?(s|V|A|Hz|Ω|[Oo]hm|T|Oe|m|N|K|W|S|Pa|rad)"
)


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " " and '"' not in line:
        return line.split()
    line = " ".join(line.split()) if delimiter == " " else line
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


@dataclass(frozen=True)
class Layout:
    """A table's `width` columns, of which `numeric` hold numbers, from line index `start`."""

    delimiter: str
    width: int
    numeric: list[int]
    start: int = 0
    names: list[str] | None = None
    units: list[str] | None = None

    def is_comment(self, line: str) -> bool:
        """A line that starts with # or %, unless it is a row whose first cell is a fault."""
        if not _COMMENT.match(line):
            return False
        cells = split(line, self.delimiter)
        if self.width == 1:
            return not _FAULT.fullmatch(line.strip())
        return len(cells) != self.width or not any(map(is_number, cells[1:]))

    def header_in(self, line: str) -> list[str] | None:
        """The cells of a line that names most of the numeric columns."""
        cells = self._header_cells(line)
        if (marker := _COMMENT.match(line)) and (len(cells) != self.width or cells[0] not in "#%"):
            cells = self._header_cells(line[marker.end() :])
        # LabVIEW names a last column of comments, which its rows then leave out.
        while len(cells) > self.width and cells[-1] in ("", "Comment"):
            cells.pop()
        if not self.numeric[-1] < len(cells) <= self.width:
            return None
        cells += [""] * (self.width - len(cells))
        return cells if 2 * sum(bool(cells[i]) for i in self.numeric) > len(self.numeric) else None

    def is_row(self, line: str) -> bool:
        """Whether a line is data, sound or with faults in it, and not a title or a header."""
        cells = split(line, self.delimiter)
        within = [cells[i] for i in self.numeric if i < len(cells)]
        words = [is_text(cell) and not _FAULT.fullmatch(cell) for cell in within]
        if self.is_comment(line) or not any(within) or (self.width == 1 and line[0] in "#%"):
            return False
        # In a header such as "time, 1.0, 1.5", the words come first.
        stray = len(within) == len(self.numeric) and not words[0] and is_number(within[0])
        return not any(words) or (stray and 2 * sum(words) <= len(words))

    def _header_cells(self, line: str) -> list[str]:
        if self.delimiter != " ":
            return split(line, self.delimiter) or [""]
        joined = re.sub(r"\s+(?=[\[(])", "\0", line.strip())  # keeps "Time [s]" together
        return [cell.replace("\0", " ") for cell in split(joined, " ")] or [""]


def find_layout(lines: Sequence[str], delimiter: str | None, decimal: str | None) -> Layout:
    middle = lines[len(lines) // 2 :][: 5 * _SAMPLE]
    sample = [line for line in middle if not _COMMENT.match(line)][:_SAMPLE] or lines[-1:]
    layout = _layout(lines, delimiter or _delimiter(sample), sample)
    if layout.delimiter == "," and decimal != "." and _commas_are_decimal(lines, layout, decimal):
        return _layout(lines, "\t", sample)
    return layout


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


def _layout(lines: Sequence[str], delimiter: str, sample: Sequence[str]) -> Layout:
    """Find the first row of data, and the header above it. What is above that is a title."""
    rows = [split(line, delimiter) for line in sample]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    table = Layout(
        delimiter, width, [i for i in range(width) if any(is_number(r[i]) for r in rows)]
    )
    start = next((i for i, line in enumerate(lines) if table.is_row(line)), None)
    if start is None:
        raise UsageError(
            f"The file must hold rows of numbers, but a typical line is {sample[0][:60]!r}. "
            "Save it with commas, semicolons, tabs or spaces between plain numbers."
        )

    def header(index: int) -> list[str] | None:
        return table.header_in(lines[index]) if index >= 0 else None

    # A line with numbers in it, below a header, is data with a word in its first cell.
    first = start
    while (cells := header(first - 1)) and any(is_number(cells[i]) for i in table.numeric):
        first -= 1
    if header(first - 1) and not _COMMENT.match(lines[start - 1]):
        start = first
    names, above = header(start - 1), header(start - 2)
    units = split(lines[start - 1], delimiter)
    if above and all(map(_UNIT.fullmatch, units)) and not any(map(is_number, above)):
        units = [unit.strip("[]()") for unit in units] + [""] * width
        return replace(table, start=start, names=above, units=units)
    if names is None and _is_numbering(
        [split(line, delimiter) for line in lines[start:][:_SAMPLE]]
    ):
        start, names = start + 1, split(lines[start], delimiter)
    return replace(table, start=start, names=names)


def _counts(cells: list[str]) -> bool:
    whole = all(map(_WHOLE.fullmatch, cells))
    return whole and all(int(b) == int(a) + 1 for a, b in pairwise(cells))


def _is_numbering(rows: list[list[str]]) -> bool:
    """Whether the first row is a header like the 0, 1, 2, ... that pandas gives an array."""
    first, indexed = rows[0], rows[0][0] == ""
    names = first[indexed:]
    if len(first) < 2 or len(rows) < 2 or names[0] not in ("0", "1") or not _counts(names):
        return False
    if indexed or not any(_WHOLE.fullmatch(cell) for row in rows[1:] for cell in row):
        return True
    if len(first) > 2 and not _counts(rows[1]):
        raise UsageError(
            f"The first row, {', '.join(first[:4])}, must be clear, but it is ambiguous: it may "
            "number the columns or be data. Put a line of names above the data."
        )
    return False


def _commas_are_decimal(lines: Sequence[str], layout: Layout, decimal: str | None) -> bool:
    """Whether lines such as `1,5` are one column with decimal commas, and not two of integers."""
    body = lines[layout.start :]
    if any("." in line for line in body):
        return False
    telling = any(re.search(r",0\d|-0,|,\d+[eE]", line) for line in body)
    if not all(map(_COMMA_NUMBER.fullmatch, body)):
        if telling and not layout.names and layout.width % 2 == 0 and '"' not in body[0]:
            raise UsageError(
                "Commas must separate columns or decimals, but here they seem to do both. "
                "Save the file with semicolons between the columns."
            )
        return False
    if layout.names:  # such as "Voltage, V"
        return telling and bool(_UNIT.fullmatch(layout.names[-1]))
    if decimal or layout.start or telling:
        return True
    raise UsageError(
        f"The comma in {body[0].strip()!r} must be clear, but it is ambiguous: it may mark "
        "decimals or part two columns. Add a header line, or give --decimal to `rcsub import`."
    )
