"""Numbers as people write them, and which sign marks their decimals."""

import math
import re
from collections.abc import Iterable

from rcsub._base.errors import UsageError

_MISSING = {"", "nan", "-nan", "+nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(_MISSING, math.nan)
_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE} '’"
_PLAIN = {
    mark: re.compile(rf"[-+]?((\d+[{mark}]?\d*|[{mark}]\d+)([ed][-+]?\d+)?|inf(inity)?)", re.ASCII)
    for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+([{mark}]\d*)?", re.ASCII)
    for mark, other in (".,", ",.")
}


def parse_number(cell: str, decimal: str) -> float | None:
    """The value of a cell: NaN if it is marked as missing, None if it is text."""
    cell = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if _PLAIN[decimal].fullmatch(cell):
        return float(cell.replace(",", ".").replace("d", "e"))
    if _GROUPED[decimal].fullmatch(cell):
        return float(re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", "."))
    return _WORDS.get(cell)


def is_text(cell: str) -> bool:
    return parse_number(cell, ".") is None and parse_number(cell, ",") is None


def is_number(cell: str) -> bool:
    return not is_text(cell) and cell.strip().lower() not in _MISSING


def decimal_mark(rows: Iterable[tuple[int, list[str]]], point_is_usual: bool) -> str:
    """Find the mark from the first cell that can be read in only one way.

    `1,234` and `1.234` can be read in two. If no cell settles it, that is an error, except for a
    point in a file whose kind of separator goes with decimal points.
    """
    doubt = None
    for line, cells in rows:
        for cell in cells:
            if "," not in cell and "." not in cell:
                continue
            marks = [mark for mark in ".," if parse_number(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0]
            if marks and not doubt and not ("." in cell and point_is_usual):
                doubt = line, cell.strip()
    if doubt:
        raise UsageError(
            f"The decimal mark must be clear, but {doubt[1]!r} on line {doubt[0]} is ambiguous: "
            "it may hold decimals or thousands. Give --decimal , or --decimal . to `rcsub import`, "
            "or save the file with more decimals."
        )
    return "."
