"""What the lines above a table say: the columns' names and units, and the instrument's settings."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate, islice

from rcsub._io.tables.layout import Layout
from rcsub._io.tables.lines import BLANK, COMMENT, filled, lines_from, split
from rcsub._io.tables.numbers import is_number, is_word
from rcsub._io.units import is_unit, seconds_in, tidy

_MOST_LINES = 500
"""Of those above the rows, the last so many are examined."""
_RULE = re.compile(r"[#%\s]*[-=_*+|~]{3}[-=_*+|~:,;\s]*")
_LABELLED = re.compile(r" *[#%]+ *(?:(columns?|fields)|units?) *[:=] *(.*)", re.IGNORECASE)
_ONE_COLUMN = re.compile(r" *[#%]+ *col(?:umn|\.)? *(\d{1,6}) *[:=] *(.+)", re.IGNORECASE)
_TOKEN = re.compile(r'\{([^{}]*)\}|"([^"]*)"|(\S+(?:\s+[\[(][^\])]*[\])]\S*)?)')
_LEVEL = re.compile(r"type|name|id|parent|scorer|individuals|bodyparts", re.IGNORECASE)
"""What trackers write before each row of a header with several levels."""
_UP_TO_UNIT = re.compile(r"\S.*?[\])](?:(?:,| @) [^()\[\]]*?(?:\d|\([^()]*\)))?(?=\s|$)|\S.*")
"""A name ends with its unit, or with a place after that, as in "Force (N), Point: 2"."""
_ASSIGNED = re.compile(r"\w+ *= *[-+]?\.?\d\S*")
_SERIAL = re.compile(r"\d+|[0-9A-F]{16,}")
_Y_UNITS = re.compile(r"(vertical|y|v)[ _]?units?([ _]label)?:?|units?:?", re.IGNORECASE)
_X_UNITS = re.compile(r"(horizontal|x|h)[ _]?units?([ _]label)?:?", re.IGNORECASE)


@dataclass
class Header:
    """The columns' names and units, for all or for none, and the cells of the other lines."""

    names: list[str] = field(default_factory=list)
    units: list[str] = field(default_factory=list)
    settings: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def read_header(text: str, layout: Layout) -> Header:
    head = re.sub(r"\\\n *[#%]*", " ", text[: layout.start])  # OOMMF continues long lines
    lines = [line for line in head.split("\n")[-_MOST_LINES:] if not _RULE.fullmatch(line)]
    lines = [line for line in lines if not BLANK.fullmatch(line)]
    first_rows = [
        split(row, layout.delimiter) for _, row in islice(lines_from(text, layout.start), 3)
    ]
    header = Header(settings=[_setting(line, layout) for line in lines])
    reader = _Cells(
        layout, max(layout.width, *(len(filled(row)) for row in first_rows)), first_rows
    )
    header.settings += reader.take_side_settings(lines)
    if not _from_labelled_lines(header, lines, reader):
        _from_last_lines(header, lines, reader)
    del header.names[max(layout.width, len(filled(header.names))) :]
    if header.names[:2] == ["Frame", "Sub Frame"]:  # Vicon's rate stands alone on its line
        alone = [cells for cells in header.settings if len(cells) == 1 and is_number(cells[0])]
        header.settings += [["frame rate", *cells] for cells in alone[-1:]]
    return header


def _setting(line: str, layout: Layout) -> list[str]:
    return [line] if layout.delimiter == " " else filled(split(line, layout.delimiter)) or [""]


def stated_units(settings: list[list[str]], layout: Layout) -> dict[int, str]:
    """From settings such as "Vertical Units", which hold one for each column or one for all."""
    units: dict[int, str] = {}
    for key, *values in settings:
        if key in values:  # each channel has a copy of the key
            values = [value for value in values if value not in (key, "")]
        if _X_UNITS.fullmatch(key) and values:
            units[layout.numeric[0]] = tidy(values[0])
        elif _Y_UNITS.fullmatch(key) and values:
            each = dict.fromkeys(layout.numeric[1:], values[0]) if len(values) == 1 else {}
            placed = dict(enumerate(values, 1)) if len(values) >= layout.numeric[-1] else each
            units |= {column: tidy(unit) for column, unit in placed.items()}
    return units


@dataclass(frozen=True)
class _Cells:
    """Cuts a line of a header into one cell for each of `width` columns."""

    layout: Layout
    width: int
    first_rows: list[list[str]]

    def of(self, line: str) -> list[str] | None:
        marker = COMMENT.match(line)
        own = split(line, self.layout.delimiter)
        if marker and (own[0] not in "#%" or len(own) != self.layout.width):  # else it is a name
            line = line[marker.end() :]
        for cells, may_be_short in self._readings(line, bool(marker)):
            # LabVIEW names a last column of comments, which its rows then leave out.
            while len(cells) > self.width and cells[-1] in ("", "Comment"):
                cells.pop()
            if len(cells) == self.width - 1 and self._has_row_names(line[:1] == " "):
                return ["", *cells]
            if len(cells) == self.width or (may_be_short and len(cells) < self.width):
                return cells + [""] * (self.width - len(cells))
        return None

    def names(self, line: str) -> list[str] | None:
        """The cells of a line that names most of the numeric columns."""
        cells = self.of(line)
        if not cells or not self.layout.covers(cells):
            return None
        reaches = len(filled(cells)) > self.layout.numeric[-1]
        return (
            cells
            if reaches or line.count(self.layout.delimiter) >= self.layout.numeric[-1]
            else None
        )

    def take_side_settings(self, lines: list[str]) -> list[list[str]]:
        """Cut off settings to the right of the names: "key = value", or keys above values."""
        delimiter, end = self.layout.delimiter, self.layout.numeric[-1] + 1
        if not lines or any(any(row[end:]) for row in self.first_rows):
            return []
        last = filled(split(lines[-1], delimiter))
        if last[end:] and all(map(_ASSIGNED.fullmatch, last[end:])):
            lines[-1] = delimiter.join(last[:end])
            return [[cell] for cell in last[end:]]
        if len(lines) < 2 or COMMENT.match(lines[-1]):
            return []
        upper, lower = (filled(split(line, delimiter)) for line in lines[-2:])
        if not (end < len(upper) == len(lower) and all(map(is_number, lower[end:]))):
            return []
        lines[-2:] = [delimiter.join(cells[:end]) for cells in (upper, lower)]
        return [list(pair) for pair in zip(upper[end:], lower[end:], strict=True)]

    def _readings(self, line: str, commented: bool) -> Iterator[tuple[list[str], bool]]:
        delimiter = self.layout.delimiter
        if delimiter == "\t" and "\t" not in line and "  " in line:  # names aligned by spaces
            cells = line.split()
            if len(cells) == self.layout.numeric[-1] + 1 > 1 and all(map(is_word, cells)):
                yield cells, True
        if delimiter != " ":
            cells = split(line, delimiter)
            if len(cells) > 1 or not commented:
                yield cells, True
            if delimiter == "," and '"' not in line:  # as in "Displacement (mm), Point 1"
                yield [cell.strip() for cell in re.split(r",(?! )", line)], False
        if delimiter == " " or commented:
            tokens = ["".join(token) for token in _TOKEN.findall(line)]
            if "{" in line or '"' in line:
                yield tokens, False
            for between in (r",?(?:\s{2,}|\t)", "[,;]"):
                yield [cell.strip() for cell in re.split(between, line.strip())], False
            yield tokens, False
            yield _UP_TO_UNIT.findall(line.strip()), False
            yield [line.strip()], False

    def _has_row_names(self, indented: bool) -> bool:
        """R and pandas write no cell above a first column that holds words or counts the rows."""
        counted = ",".join(row[0] for row in self.first_rows)
        counts = counted == "1,2,3" or (counted == "0,1,2" and indented)
        whole = self.layout.numeric[-1] == self.width - 1 and self.width > 2
        return whole and (counts or 0 in self.layout.worded)


def _from_labelled_lines(header: Header, lines: list[str], reader: _Cells) -> bool:
    """Read "# Columns: ..." and "# Units: ...", or a comment for each column."""
    for line in lines:
        if (match := _LABELLED.fullmatch(line)) and (cells := reader.of(f"# {match[2]}")):
            if not match[1]:
                header.units = list(map(tidy, cells))
            elif any(map(is_word, cells)) and reader.layout.covers(cells):
                header.names = cells
    each = {int(m[1]): m[2].strip() for line in lines if (m := _ONE_COLUMN.fullmatch(line))}
    if len(each) == reader.width and not header.names:
        header.names = [each[number] for number in sorted(each)]
    return bool(header.names)


def _from_last_lines(header: Header, lines: list[str], reader: _Cells) -> None:
    """The names are the lowest line that fits, or the one above a line of units."""
    lines = [line for line in lines if not _LABELLED.fullmatch(line)]
    if len(lines) > 1 and _is_remark(lines[-1], lines[-2], reader):
        lines.pop()
    fitting = (
        i
        for i in reversed(range(len(lines))[-3:])
        if reader.names(lines[i]) or _units(reader.of(lines[i]))
    )
    if (lowest := next(fitting, None)) is None:
        return _note_misfit(header, lines, reader)
    at = lowest
    for below in (lowest, lowest - 1):  # Origin has a line of comments below its units
        units = reader.of(lines[below]) if below > 0 else None
        names = reader.names(lines[below - 1]) if units else None
        if units and names and _is_names(names) and (_units(units) or _is_timed(names, units)):
            at, header.units = below - 1, list(map(tidy, units))
            break
    else:
        if at and (units := reader.of(lines[at - 1])) and _units(units, least=1):
            header.units = list(map(tidy, units))
    if names := reader.names(lines[at]):
        above = [reader.of(line) for line in lines[:at][::-1][:8]]
        header.names = _joined(names, above)
    return None


def _is_remark(line: str, above: str, reader: _Cells) -> bool:
    """A comment below the names, such as "# run 1", which has one word a column by chance."""

    def fits(line: str) -> tuple[bool, bool]:
        cells = reader.names(line) or []
        parted = reader.layout.delimiter in line.strip("#% ")
        return bool(cells) and parted, bool(cells) and not any(map(is_number, cells))

    is_comment = bool(COMMENT.match(line)) and not _units(reader.of(line))
    return is_comment and all(fits(above)) and not all(fits(line))


def _note_misfit(header: Header, lines: list[str], reader: _Cells) -> None:
    words = [c for line in lines[-1:] for c in split(line, reader.layout.delimiter) if is_word(c)]
    if len(words) > reader.width and not COMMENT.match(lines[-1]):
        header.notes.append(
            f"the columns go by number, since the {len(words)} names above them do not fit "
            f"their {reader.width}"
        )


def _units(cells: list[str] | None, least: float = 0.6) -> bool:
    """Whether at least that share of a line's cells are units, and none is a number but 1."""
    given = [cell for cell in cells or () if cell and cell != "1"]
    known = sum(map(is_unit, given))
    if not given or any(map(is_number, given)):
        return False
    return known >= least * len(given) and known > 0


def _is_timed(names: list[str], units: list[str]) -> bool:
    """A unit of time below "Time" marks a row of units, though the others may be unknown."""
    pairs = zip(names, units, strict=True)
    return any(name.lower() in ("t", "time") and seconds_in(unit) for name, unit in pairs)


def _is_names(cells: list[str]) -> bool:
    """Whole numbers are names of channels, as in "x-axis,1,2". Others are settings."""
    return all(not is_number(c) or c.isdigit() for c in cells)


def _joined(names: list[str], above: list[list[str] | None]) -> list[str]:
    """Put the higher levels of a header before its names, as far as they tell columns apart."""
    levels = []
    for cells in above:
        if not cells or not any(cells[1:]):
            break
        levels.append(cells)

    def is_serial(cells: list[str]) -> bool:
        serials = (_SERIAL.fullmatch(cell) or _LEVEL.fullmatch(cell) for cell in cells if cell)
        return "ID" in cells[:2] or all(serials)

    for depth, cells in enumerate(sorted(levels, key=is_serial)):
        label = next((cell.lower() for cell in cells[:2] if _LEVEL.fullmatch(cell)), "")
        cells = ["" if i < 2 and cell.lower() == label else cell for i, cell in enumerate(cells)]
        spanning = accumulate(cells, _spanned)
        counts = Counter(names)
        named = label in ("name", "bodyparts")
        bare = not depth and not cells[0]
        longer = [
            f"{group}/{name}"
            if group and name and (counts[name] > 1 or named or (bare and _is_bare(name)))
            else name
            for group, name in zip(spanning, names, strict=True)
        ]
        tells = len({*longer}) > len(counts) and label != "parent"
        if tells or named or (bare and not is_serial(cells) and len(counts) == len(names)):
            names = longer
    return names


def _spanned(left: str, cell: str) -> str:
    """An empty cell belongs to the one on its left, as merged cells do."""
    return cell or left


def _is_bare(name: str) -> bool:
    """A channel's number or an axis, which says little without the group above it."""
    return name.isdigit() or name in ("X", "Y", "Z", "W")
