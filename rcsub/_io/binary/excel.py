"""A sheet of a workbook as tab-separated text, so that one set of rules reads both."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from rcsub._base.errors import must, unknown
from rcsub._io.binary.extra import extra
from rcsub._io.field import require_size
from rcsub._io.tables.numbers import is_number

_LEAST_ROWS = 5


def as_text(path: Path, sheet: str | None) -> str:
    with zipfile.ZipFile(path) as archive:
        require_size(sum(item.file_size for item in archive.infolist()), "its contents")
    # The warnings are about styles and other things that are not read.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(extra("openpyxl").load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        pages = {page.title: page for page in book.worksheets if any(_rows(page))}
        if sheet is None and len(pages) > 1:
            pages = {title: page for title, page in pages.items() if _has_table(page)} or pages
        if sheet is None and len(pages) != 1:
            found = f"one of {', '.join(pages)}" if pages else "missing: all are empty"
            raise must("The sheet", "be clear", found, "Name it with --sheet")
        titles = {title.lower(): title for title in pages}
        if sheet is not None and sheet.lower() not in titles:
            raise unknown("sheet", sheet, pages)
        rows = list(_rows(pages[titles[sheet.lower()] if sheet else next(iter(pages))]))
    while not rows[-1]:
        rows.pop()
    width = max(map(len, rows))
    require_size(8 * width * len(rows), f"the sheet's {len(rows)} rows of {width} cells")
    return "\n".join("\t".join(map(_cell, row)) + "\t" * (width - len(row)) for row in rows)


def _has_table(page: Any) -> bool:
    """Whether several rows have numbers, which a sheet of remarks does not."""
    numbered = (row for row in _rows(page) if any(is_number(_cell(value)) for value in row))
    return len(list(islice(numbered, _LEAST_ROWS))) == _LEAST_ROWS


def _rows(page: Any) -> Iterator[tuple[Any, ...]]:
    """Each row up to its last value. Cells beyond that have a style at most."""
    page.reset_dimensions()  # some programs write a wrong size, which would cut the rows
    cells = 0
    for row in page.values:
        cells += len(row)
        require_size(8 * cells, "the sheet, with its empty cells that have a style,")
        filled, end = len(row) - row.count(None), 0
        while filled:
            filled, end = filled - (row[end] is not None), end + 1
        yield row[:end]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.17e}"  # exact, and never mistaken for a grouped number
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    text = "" if value is None else " ".join(str(value).split())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
