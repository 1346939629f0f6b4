"""Plain tables for a terminal or a pipe."""

import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len

from rcsub._base.errors import printable
from rcsub._ranking.tables import Table
from rcsub._report import wording
from rcsub._store.records import StudyRecord

LINE = 100


def grid(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> str:
    """Align columns. No cell is ever cut, so a label can be copied back into a command."""
    lines = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])

    def padded(index: int, cell: str) -> str:
        space = " " * (widths[index] - cell_len(cell))
        return space + cell if index in right else cell + space

    gap = " " if sum(widths) + len(widths) - 1 <= LINE < sum(widths) + 2 * len(widths) - 2 else "  "
    return "\n".join(gap.join(padded(*cell) for cell in enumerate(line)).rstrip() for line in lines)


def wrapped(text: str, first: str = "", rest: str = "") -> str:
    return textwrap.fill(
        printable(text),
        LINE,
        initial_indent=first,
        subsequent_indent=rest,
        break_on_hyphens=False,
        break_long_words=False,
    )


def ranking(study: StudyRecord, tables: Sequence[Table]) -> str:
    blocks = [printable(study.title)] if study.title else []
    for table in tables:
        # Verdicts against the yardsticks go below the table, which would else be too wide.
        header = wording.columns(table)[: -len(table.rows[0].versus) or None]
        rows = [wording.cells(table, row)[: len(header)] for row in table.rows]
        right = [index for index, name in enumerate(header) if name in wording.NUMERIC]
        lines = [printable(wording.heading(table)), grid(header, rows, right)]
        lines += [wrapped(line, "  ", "    ") for line in _against_yardsticks(table)]
        lines += [wrapped(note, "  * ", "    ") for note in wording.footnotes(table)]
        blocks.append("\n".join(lines))
    return "\n\n".join([*blocks, wrapped(wording.statistics(study))])


def _against_yardsticks(table: Table) -> Iterator[str]:
    for yardstick in table.rows[0].versus:
        by_verdict = defaultdict(list)
        for row in (row for row in table.rows if row.competes):
            by_verdict[row.versus[yardstick]].append(row.record.contender)
        groups = (f"{verdict} ({', '.join(names)})" for verdict, names in by_verdict.items())
        yield f"vs {yardstick}: {'; '.join(groups)}"
