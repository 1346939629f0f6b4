"""A stored study's runs, summarised: one ranked table for each task, width and level of noise."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._devices.device import ECHO_TOLERANCE
from rcsub._ranking.resampling import Resampling, resampling_of
from rcsub._ranking.statistics import HUGE, Sample, Verdict, verdicts
from rcsub._readout.measurement import Condition
from rcsub._store.records import MetricRecord, RowRecord, RunRecord, StudyRecord
from rcsub._store.store import Store


@dataclass(eq=False)
class TableRow:
    """One row of a table. A bound or a median is infinite where failed runs make it so.

    Attributes:
        scores_by, median_by: For each condition, the scores as (search, seed), NaN where a run
            failed, and their median. `scores`, `median`, `low` and `high` are those as asked.
        no_echo: How many runs still depended on their initial state after the washout.
        duration: Physical seconds for one input.
        details: The median of each further figure that the runs report.
        versus_next, versus_baseline: Verdicts; None where there is nothing to compare with.
    """

    record: RowRecord
    metric: MetricRecord
    scores_by: dict[Condition, Floats]
    median_by: dict[Condition, float]
    low: float
    high: float
    no_echo: int
    redraws: int
    duration: float | None
    details: dict[str, float]
    notes: list[str]
    rank: int | None = None
    versus_next: str | None = None
    versus_baseline: str | None = None

    @property
    def scores(self) -> Floats:
        return self.scores_by[Condition.ASKED]

    @property
    def median(self) -> float:
        return self.median_by[Condition.ASKED]

    @property
    def failed(self) -> int:
        return int(np.isnan(self.scores).sum())

    @property
    def competes(self) -> bool:
        return self.record.ranked


@dataclass(frozen=True)
class Pair:
    """A paired test. If the verdict is "better", `first` is better than `second`."""

    first: str
    second: str
    p: float
    verdict: Verdict


@dataclass(eq=False)
class Table:
    """The rows that were compared with each other, best first and the baseline last."""

    task: str
    width: int | None
    snr: float | None
    rows: list[TableRow]
    pairs: list[Pair] = field(default_factory=list)

    @property
    def metric(self) -> MetricRecord:
        return self.rows[0].metric

    @property
    def judged(self) -> Condition:
        """The condition by which its ranks and verdicts go."""
        return self.rows[0].record.judged


def tables(store: Store, study: StudyRecord) -> list[Table]:
    grouped: dict[tuple[str, int | None, float | None], list[RowRecord]] = defaultdict(list)
    for row in study.rows:
        grouped[row.task, row.width, row.snr].append(row)
    found = []
    for place, records in grouped.items():
        resampling = resampling_of(study, place[0])
        samples = dict(_summarised(store, study, record, resampling) for record in records)
        found.append(Table(*place, list(samples)))
        _judge(found[-1], samples, resampling)
    return sorted(found, key=lambda table: list(study.tasks).index(table.task))


def _summarised(
    store: Store, study: StudyRecord, row: RowRecord, resampling: Resampling
) -> tuple[TableRow, Sample]:
    """The row, and the sample by which it is judged."""
    metric = study.tasks[row.task].metric
    ids = [run_id for search in row.runs for run_id in search]
    runs = [None if i in study.lost else store.record(f"runs/{i}", RunRecord) for i in ids]
    done = [run for run in runs if run and run.status == "ok"]

    worst = float(np.clip(metric.worst_value, -HUGE, HUGE))
    scores, samples = {}, {}
    for condition in Condition:
        values = [run and run.figure("score", condition) for run in runs]
        scores[condition] = np.array(values, dtype=float).reshape(len(row.runs), -1)
        blocks = [
            (run and run.figure("blocks", condition)) or [None] * resampling.blocks for run in runs
        ]
        samples[condition] = Sample(
            np.clip(np.nan_to_num(scores[condition], nan=worst), -HUGE, HUGE),
            np.median(np.nan_to_num(np.array(blocks, float), nan=worst), axis=0),
            row.drawn,
        )
    low, high = resampling.interval(samples[Condition.ASKED])
    if samples[Condition.ASKED].scores.min() >= 0:  # Student's interval knows no metric's bounds
        low = max(low, 0.0)
    if not metric.higher_is_better:
        high = min(high, max(worst, samples[Condition.ASKED].scores.max()))
    summary = TableRow(
        record=row,
        metric=metric,
        scores_by=scores,
        median_by={condition: _unbounded(each.median) for condition, each in samples.items()},
        low=_unbounded(low),
        high=_unbounded(high),
        no_echo=sum((run.echo_distance or 0) > ECHO_TOLERANCE for run in done),
        redraws=sum(run.redraws for run in runs[: len(row.runs[0])] if run),
        duration=done[0].duration if done else None,
        details={
            key: float(np.median([run.details[key] for run in done if key in run.details]))
            for key in dict.fromkeys(key for run in done for key in run.details)
        },
        notes=[*row.remarks, *row.notes],
    )
    reasons = [run.reason if run else study.lost[i] for i, run in zip(ids, runs, strict=True)]
    summary.notes += _notes(summary, done, [reason for reason in reasons if reason])
    return summary, samples[row.judged]


def _unbounded(value: float) -> float:
    return math.copysign(math.inf, value) if abs(value) >= HUGE / 4 else float(value)


def _notes(row: TableRow, done: list[RunRecord], reasons: list[str]) -> list[str]:
    total, notes = row.scores.size, []
    if reasons:
        notes.append(f"{len(reasons)} of {total} runs failed and count as the worst. {reasons[0]}")
    if row.no_echo:
        notes.append(
            f"no echo states in {row.no_echo} of {total} runs: after the washout the readings "
            "still depend on the initial state"
        )
    if clipped := max((run.clipped for run in done), default=0):
        notes.append(f"clipped up to {100 * clipped:.2g} % of its inputs")
    remarks = Counter(note for run in done for note in run.notes)
    return notes + [f"{note} ({count} of {total} runs)" for note, count in remarks.items()]


def _judge(table: Table, samples: dict[TableRow, Sample], resampling: Resampling) -> None:
    direction = -1 if table.metric.higher_is_better else 1
    table.rows.sort(key=lambda row: (not row.competes, direction * samples[row].median))
    tested = [row for row in table.rows if row.record.tested]
    outcomes: dict[tuple[int, int], Any] = {}
    judged = [samples[row] for row in tested]
    for i, j, p, verdict in verdicts(judged, resampling.test, table.metric.higher_is_better):
        table.pairs.append(Pair(tested[i].record.contender, tested[j].record.contender, p, verdict))
        outcomes[i, j], outcomes[j, i] = verdict, "worse" if verdict == "better" else verdict
    competing = sum(row.competes for row in tested)
    for i, row in enumerate(tested[:competing]):
        row.rank = i + 1
        row.versus_next = outcomes[i, i + 1] if i + 1 < competing else None
        row.versus_baseline = outcomes.get((i, competing))
