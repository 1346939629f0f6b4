"""A table's cells and footnotes, as text. The terminal, HTML and LaTeX all say the same."""

import math

import numpy as np

from rcsub._base.errors import counted
from rcsub._ranking.resampling import described, resampling_of
from rcsub._ranking.tables import Table, TableRow
from rcsub._readout.measurement import Condition
from rcsub._store.records import StudyRecord

NUMERIC = ("#", "width", "terms", "median", "at 40 dB")
"""The columns that are aligned to the right."""


def number(value: float | None) -> str:
    """Three significant digits."""
    if value is None or math.isnan(value):
        return "-"
    if math.isinf(value):
        return "failed"
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e6 else f"{value:#.3g}" if value else "0"


def rate(duration: float | None) -> str:
    """Inputs a second, for a device that holds each for `duration`."""
    if not duration:
        return "no physical time"
    power = int(np.clip(math.log10(1 / duration) // 3, 0, 4))
    return f"{1 / duration / 1000**power:.3g} {('', 'k', 'M', 'G', 'T')[power]}Hz"


def heading(table: Table) -> str:
    better = "higher" if table.metric.higher_is_better else "lower"
    width = f", {table.width} features" if table.width else ""
    noise = f", {table.snr:g} dB" if table.snr is not None else ""
    return f"{table.task}{width}{noise}: {table.metric.name}, {better} is better"


def widths(row: TableRow) -> dict[str, int]:
    """How many readings a contender had, and how many terms its readout made of those it kept."""
    keys = "readings", "terms"
    return {key: round(row.details.get(key, row.record.features)) for key in keys}


def columns(table: Table) -> list[str]:
    return list(_cells(table, table.rows[0]))


def cells(table: Table, row: TableRow) -> list[str]:
    return list(_cells(table, row).values())


def _cells(table: Table, row: TableRow) -> dict[str, str]:
    record, last = row.record, table.rows[-1].record
    counts = {"no echo": row.no_echo, "failed": row.failed}
    marks = [f"{count} {mark}" for mark, count in counts.items() if count]
    marks = marks if row.competes else [record.role, *marks]
    readings, terms = widths(row).values()
    found = {
        "#": str(row.rank or ""),
        "contender": record.contender + "".join(f" ({mark})" for mark in marks),
        "width": f"{record.features} of {readings}"
        if "readings" in row.details
        else str(record.features),
        "terms": str(terms) if "terms" in row.details else "",
        "median": number(row.median),
        "interval": f"{number(row.low)} to {number(row.high)}".replace("failed to failed", "-"),
        "at 40 dB": number(row.median_by[Condition.NOISY]),
        "vs next": row.versus_next or "",
    }
    if not any("terms" in other.details for other in table.rows):
        del found["terms"]
    return found | ({f"vs {last.contender}": row.versus_baseline or ""} if last.tested else {})


def footnotes(table: Table, *, every_search: bool = True) -> list[str]:
    notes = []
    for row in table.rows:
        remarks = (*_remarks(row, every_search), *row.notes)
        notes += [f"{row.record.contender}: {note}" for note in remarks]
    if redraws := max(row.redraws for row in table.rows):
        notes.append(
            f"{redraws} divergent input series {'was' if redraws == 1 else 'were'} redrawn"
        )
    if len({row.record.features for row in table.rows}) > 1:
        notes.append("the widths differ; --features N makes them equal")
    if table.judged is Condition.NOISY:
        notes.append("beside a recording, ranks and verdicts go by the score at 40 dB")
    return [note[:-1] if note.endswith(".") else note for note in notes]


def _remarks(row: TableRow, every_search: bool) -> list[str]:
    record = row.record
    if not row.competes:
        taps = row.details.get("taps", 1)
        chosen = f" (median {taps:g})" if record.tested and taps > 1 else ""
        return [record.description + chosen]
    remarks = [
        (f"tuned (search {index + 1}) to " if len(record.chosen) > 1 else "tuned to ")
        + ", ".join(f"{key}={value:.{3 if value % 1 else 6}g}" for key, value in chosen.items())
        for index, chosen in enumerate(record.chosen)
        if every_search or len(record.chosen) == 1
    ]
    if record.at_edge:
        remarks.append(f"at the edge of its search range: {', '.join(record.at_edge)}")
    return remarks


def searches(study: StudyRecord) -> int:
    """How many times the tuning was made; 0 if no contender had anything to tune."""
    return max(len(row.chosen) for row in study.rows)


def said(*sentences: tuple[object, str]) -> str:
    """Join those of the (condition, sentence) pairs whose condition holds."""
    return " ".join(sentence for holds, sentence in sentences if holds)


def features(study: StudyRecord) -> str:
    """What the readout made from the measured readings, if anything."""
    lags, degree = study.shared_protocol["lags"], study.shared_protocol["degree"]
    made = said(
        (lags, f"the readings of {counted(lags, 'earlier step')}"),
        (lags and degree > 1, "and"),
        (degree > 1, f"all products of up to {degree} {'of these values' if lags else 'readings'}"),
    )
    return made and f"Every readout, the baseline's too, also sees {made}, made after any noise."


def statistics(study: StudyRecord) -> str:
    """How the scores, intervals and verdicts came about."""
    bits, ridge = study.settings["bits"], study.settings["ridge"]
    units = {resampling_of(study, task).unit for task in study.tasks}
    return said(
        (bits, f"Readings are rounded to {bits} bits."),
        (study.settings["include_input"], "The readout also sees the input."),
        (features(study), features(study)),
        (ridge is not None, f"The penalty is fixed at {ridge or 0:g}."),
        (True, f"Medians with {described(study)[0]}."),
        (True, "Verdicts are paired tests at 5 %, corrected over all pairs."),
        ("trial" in units, "The recording's trials take the place of seeds."),
        (searches(study) == 1, "One search each, so tuning luck is left out; --searches adds it."),
    )
