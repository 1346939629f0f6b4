"""Numbers as people write them, and which sign marks their decimals."""

import math
import re
from collections.abc import Iterable

from rcsub._base.errors import UsageError
from rcsub._io.units import HALF_WIDTH

MISSING = {"", "nan", "-nan", "+nan", "na", "n/a", "#n/a", "null", "none", "-", "--"}
FAULT = re.compile(
    r"#[^\s]+|\*+|[-+]?(ovld|ovf|ol|over(flow|load|range)?|err(or|:\d+)?|1\.#\w+)", re.IGNORECASE
)
"""What instruments and spreadsheets write in place of a number."""

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING, math.nan)
_SPACES = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE} '’"
_PLAIN = {
    mark: re.compile(
        rf"[-+]?((\d+([{mark}]\d*)?|[{mark}]\d+)([ed][-+]?\d+)?|inf(inity)?)", re.ASCII
    )
    for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other}{_SPACES}]\d{{3}})+([{mark}]\d*)?", re.ASCII)
    for mark, other in (".,", ",.")
}
_REAL = r"(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?"
_COMPLEX = re.compile(rf"\(?[-+]?{_REAL}[-+]{_REAL}[ij]\)?", re.ASCII | re.IGNORECASE)


def parse_number(cell: str, decimal: str) -> float | None:
    """The value of a cell: NaN if it is marked as missing, None if it is text."""
    cell = cell.strip().lower() if cell.isascii() else cell.translate(HALF_WIDTH).strip().lower()
    if _PLAIN[decimal].fullmatch(cell):
        return float(cell.replace(",", ".").replace("d", "e"))
    if _GROUPED[decimal].fullmatch(cell):
        return float(re.sub(rf"[^-\d{decimal}]", "", cell).replace(",", "."))
    return _WORDS.get(cell)


def parse_complex(cell: str) -> complex | None:
    """The value of "1+2i", as MATLAB and COMSOL write it, or of NumPy's "(1+2j)"."""
    return complex(cell.lower().replace("i", "j").strip("()")) if _COMPLEX.fullmatch(cell) else None


def is_text(cell: str) -> bool:
    real = parse_number(cell, ".") is not None or parse_number(cell, ",") is not None
    return not real and parse_complex(cell) is None


def is_number(cell: str) -> bool:
    return not is_text(cell) and cell.strip().lower() not in MISSING


def is_word(cell: str) -> bool:
    """Text that does not stand for a missing number."""
    return is_text(cell) and not FAULT.fullmatch(cell)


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
