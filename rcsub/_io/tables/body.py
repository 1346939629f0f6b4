"""The rows of a table as columns. pandas reads plain stretches, and the rest goes line by line."""

import io
import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rcsub._base.arrays import Indices
from rcsub._base.errors import UsageError
from rcsub._io.field import Separator, require_size
from rcsub._io.tables.layout import Layout
from rcsub._io.tables.lines import BLANK, filled, split
from rcsub._io.tables.numbers import MISSING, is_number, is_word, parse_number

_STRETCHES = (3_000_000, 300_000, 30_000)
"""Characters. A stretch that is not plain is tried again in shorter ones."""
_THREADS = min(4, os.cpu_count() or 1)
_LONG_WHOLE = re.compile(r"[0-9]{16,18}|[1-8][0-9]{18}")
"""Such as nanoseconds since 1970, which a float would round."""
_SPELLINGS = sorted({s for word in MISSING for s in (word, word.upper())} | {"NaN", "None"})
_EXACT = {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}


@dataclass(frozen=True)
class _Rows:
    """A stretch of the table. `words` holds, by column, the text that is no number."""

    numbers: list[NDArray[Any]]
    words: dict[int, NDArray[np.object_]]
    lines: Indices


@dataclass
class Body:
    """Collects the rows of a table, and the lines that stand between them.

    Attributes:
        head: The lines above the table, which some instruments write again before each run.
    """

    layout: Layout
    width: int
    decimal: str
    head: list[str]
    separators: list[Separator] = field(default_factory=list)
    count: int = 0
    _stretches: list[_Rows] = field(default_factory=list)

    def read(self, text: str, start: int, end: int, line: int, level: int = 0) -> int:
        """Add what lies between two offsets, from that line on. Return the next line's number."""
        size, spans = _STRETCHES[level] * max(1, min(self.width // 30, 4)), []  # columns cost time
        while start < end:
            stop = text.find("\n", start + size, end)
            spans.append((start, end if stop < 0 else stop))
            start = spans[-1][1] + 1
        with ThreadPoolExecutor(_THREADS) as threads:  # pandas parses without Python's lock
            plain = list(threads.map(lambda span: self._plain(text[slice(*span)]), spans))
        for (start, stop), rows in zip(spans, plain, strict=True):
            if rows:
                np.add(rows.lines, line, out=rows.lines)
                line += self._add(rows)
            elif stop - start > _STRETCHES[-1] and level + 1 < len(_STRETCHES):
                line = self.read(text, start, stop, line, level + 1)
            else:
                lines = text[start:stop].split("\n")
                self._add(self._by_line(lines, line))
                line += len(lines)
        return line

    def lines(self) -> Indices:
        return np.concatenate([rows.lines for rows in self._stretches])

    def columns(self) -> Iterator[tuple[NDArray[Any], NDArray[np.object_] | None]]:
        """Each column's numbers, and its words if it has any."""
        for i in range(self.width):
            numbers = np.concatenate([rows.numbers[i] for rows in self._stretches])
            if any(i in rows.words for rows in self._stretches):
                each = [r.words.get(i, np.full(len(r.lines), None)) for r in self._stretches]
                yield numbers, np.concatenate(each)
            else:
                yield numbers, None

    def _add(self, rows: _Rows) -> int:
        self.count += len(rows.lines)
        require_size(8 * self.count * self.width, "the table")
        self._stretches.append(rows)
        return len(rows.lines)

    def _plain(self, stretch: str) -> _Rows | None:
        """The rows, unless a line is blank, or too long, or has text where numbers belong."""
        spaced, worded = self.layout.delimiter == " ", self.layout.worded
        if "\0" in stretch or self.layout.delimiter == self.decimal:
            return None
        try:
            frame = pd.read_csv(
                io.BytesIO(stretch.encode(errors="replace")),
                sep=r"\s+" if spaced else self.layout.delimiter,
                header=None,
                decimal=self.decimal,
                dtype=dict.fromkeys(worded, object) or None,
                na_values=[word for word in _SPELLINGS if word or not spaced],
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=" " in stretch,  # which slows it
                low_memory=False,
                **_EXACT,
            )
        except (ValueError, OverflowError):
            return None
        columns = [column.to_numpy() for _, column in frame.items()]
        swallowed = '"' in stretch and len(frame) != stretch.count("\n") + 1
        if swallowed or stretch.endswith("\n") or len(columns) < self.layout.width:
            return None
        if any(c.dtype.kind not in "if" for i, c in enumerate(columns) if i not in worded):
            return None
        nothing = np.full(len(frame), np.nan)
        words = {i: frame[i].to_numpy(object, na_value=None) for i in worded}
        numbers = [nothing if i in words else column for i, column in enumerate(columns)]
        if not all(np.isnan(beyond).all() for beyond in numbers[self.width :]):
            return None
        empty = np.isnan(numbers[self.layout.numeric[0]])
        if empty.any() and np.isnan([numbers[i][empty] for i in self.layout.numeric]).all(0).any():
            return None
        numbers += [nothing] * (self.width - len(numbers))
        return _Rows(numbers, words, np.arange(len(frame)))

    def _by_line(self, lines: list[str], first: int) -> _Rows:
        rows: list[list[str]] = []
        numbered = []
        for number, line in enumerate(lines, first):
            cells = split(line, self.layout.delimiter)
            if (title := self._between(line, cells, number)) is not None:
                self._separate(Separator(self.count + len(rows), number, title))
                continue
            shifted = self.layout.delimiter == " " and len(cells) < self.layout.width
            if shifted or any(cells[self.width :]):
                raise UsageError(
                    f"Line {number} must have {self.layout.width} values like the others, but it "
                    f"has {len(cells)}: {line[:60]!r}. Mend or delete that line."
                )
            rows.append(cells[: self.width] + [""] * (self.width - len(cells)))
            numbered.append(number)
        numbers, words = [], {}
        for i, cells_ in enumerate(zip(*rows, strict=True) if rows else [()] * self.width):
            values = [parse_number(cell, self.decimal) for cell in cells_]
            if None in values or i in self.layout.worded:
                labels = i in self.layout.worded
                keep = [v is None or (labels and v == v) for v in values]
                words[i] = np.where(keep, np.array(cells_, object), None)  # type: ignore[call-overload]
            exact = cells_ and all(map(_LONG_WHOLE.fullmatch, cells_))
            numbers.append(np.array(cells_, np.int64) if exact else np.array(values, np.float64))
        return _Rows(numbers, words, np.array(numbered, np.intp))

    def _separate(self, separator: Separator) -> None:
        """Lines that follow one another are one separator, known by the first with a title."""
        if not self.separators or self.separators[-1].row != separator.row:
            self.separators.append(separator)
        elif separator.text and not self.separators[-1].text:
            self.separators[-1] = separator

    def _between(self, line: str, cells: list[str], number: int) -> str | None:
        """None for a row. Else its text, or nothing for a blank line or a comment."""
        layout = self.layout
        if BLANK.fullmatch(line):
            return ""
        if line.strip() in self._head_lines:
            return line.strip()
        if layout.is_comment(line):
            return ""
        first = next((i for i, cell in enumerate(cells) if cell), 0)
        if layout.width == 1 or not is_word(cells[first]):
            return None
        readings, lone = layout.readings(cells), len(filled(cells)) <= layout.numeric[-1]
        if first in layout.worded:
            dated = cells[first][0].isdigit()
            if dated or (len(cells) >= layout.width and not all(map(is_word, readings or [""]))):
                return None
        elif first == 0 and cells[0] in self._keys:
            return line.strip()
        if any(map(is_number, readings)):
            spaced = layout.delimiter == " " and len(cells) != layout.width
            return (
                line.strip() if spaced or (lone and not layout.covers(["", *cells[1:]])) else None
            )
        if lone or len(filled(cells)) > self.width or len(readings) < len(layout.numeric):
            return line.strip()
        if len({*readings}) == 1:
            return None  # the same fault in every column
        raise UsageError(
            f"Line {number} must be a row of the table above it, but it is another header: "
            f"{line[:60]!r}. Put each table in a file of its own, or a blank line between them."
        )

    def __post_init__(self) -> None:
        self._head_lines = {line.strip() for line in self.head}
        self._keys = {split(line, self.layout.delimiter)[0] for line in self.head}
