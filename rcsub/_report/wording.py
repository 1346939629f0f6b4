"""A table's cells and footnotes, as text. The terminal, HTML and LaTeX all say the same."""

import math

import numpy as np

from rcsub._ranking.tables import Standing, Table, interval_method
from rcsub._store.records import StudyRecord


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


def columns(table: Table) -> list[str]:
    names = ["#", "contender", "width", "median", "interval", "at 40 dB", "vs next"]
    baseline = table.rows[-1].record
    return names + [f"vs {baseline.contender}"] * (baseline.role == "baseline")


def cells(table: Table, row: Standing) -> list[str]:
    marks = f" ({row.no_echo} no echo)" * bool(row.no_echo) + f" ({row.failed} failed)" * bool(
        row.failed
    )
    role = "" if row.competes else f" ({row.record.role})"
    return [
        str(row.rank or ""),
        row.record.contender + role + marks,
        str(row.record.features),
        number(row.median),
        f"{number(row.low)} to {number(row.high)}".replace("failed to failed", "-"),
        number(row.median_40db),
        row.versus_next or "",
        row.versus_baseline or "",
    ][: len(columns(table))]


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
    if table.judged_noisy:
        notes.append("beside a recording, ranks and verdicts go by the score at 40 dB")
    return [note[:-1] if note.endswith(".") else note for note in notes]


def _remarks(row: Standing, every_search: bool) -> list[str]:
    record = row.record
    if not row.competes:
        taps = row.details.get("taps", 1)
        return [
            record.description + f" (median {taps:g})" * (record.role == "baseline" and taps > 1)
        ]
    remarks = [
        f"tuned{f' (search {index + 1})' * (len(record.chosen) > 1)} to "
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


def statistics(study: StudyRecord) -> str:
    """How the scores, intervals and verdicts came about."""
    bits, ridge = study.settings["bits"], study.settings["ridge"]
    return (
        f"Readings are rounded to {bits} bits. " * bool(bits)
        + "The readout also sees the input. " * bool(study.settings["include_input"])
        + ("" if ridge is None else f"The penalty is fixed at {ridge:g}. ")
        + f"Medians with {interval_method(study)}. "
        "Verdicts are paired tests at 5 %, corrected over all pairs."
        + " The recording's trials take the place of seeds." * (study.resampled == "trials")
        + " One search each, so tuning luck is left out; --searches adds it."
        * (searches(study) == 1)
    )
