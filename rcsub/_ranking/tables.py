"""A stored study's runs, summarised: one ranked table for each task, width and level of noise."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._diagnostics.echo import TOLERANCE
from rcsub._ranking.statistics import FEWEST_FOR_INTERVAL, HUGE, Sample, Verdict, verdicts
from rcsub._run.run import BLOCKS
from rcsub._store.records import MetricRecord, RowRecord, RunRecord, StudyRecord
from rcsub._store.store import Store


@dataclass(eq=False)
class Standing:
    """One row of a table. A bound or a median is infinite where failed runs make it so.

    Attributes:
        scores, scores_40db: Shape (search, seed); NaN where a run failed.
        no_echo: How many runs still depended on their initial state after the washout.
        duration: Physical seconds for one input.
        details: The median of each further figure that the runs report.
        versus_next, versus_baseline: Verdicts; None where there is nothing to compare with.
    """

    record: RowRecord
    metric: MetricRecord
    scores: Floats
    scores_40db: Floats
    median: float
    low: float
    high: float
    median_40db: float
    no_echo: int
    redraws: int
    duration: float | None
    details: dict[str, float]
    notes: list[str]
    judged: Sample
    rank: int | None = None
    versus_next: str | None = None
    versus_baseline: str | None = None

    @property
    def failed(self) -> int:
        return int(np.isnan(self.scores).sum())

    @property
    def competes(self) -> bool:
        return self.record.role in ("substrate", "recording")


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
    rows: list[Standing]
    judged_noisy: bool
    pairs: list[Pair] = field(default_factory=list)

    @property
    def metric(self) -> MetricRecord:
        return self.rows[0].metric


def tables(store: Store, study: StudyRecord) -> list[Table]:
    grouped: dict[tuple[str, int | None, float | None], list[RowRecord]] = defaultdict(list)
    for row in study.rows:
        grouped[row.task, row.width, row.snr].append(row)
    found = []
    for (task, width, snr), rows in grouped.items():
        # A simulation's last digits are no match for a measurement, so the noisy score decides.
        noisy = study.recorded and snr is None
        table = Table(task, width, snr, [_standing(store, study, r, noisy) for r in rows], noisy)
        _judge(table)
        found.append(table)
    return sorted(found, key=lambda table: list(study.tasks).index(table.task))


def _standing(store: Store, study: StudyRecord, row: RowRecord, noisy: bool) -> Standing:
    metric = study.tasks[row.task].metric
    ids = [run_id for search in row.runs for run_id in search]
    runs = [None if i in study.lost else store.record(f"runs/{i}", RunRecord) for i in ids]
    done = [run for run in runs if run and run.status == "ok"]

    def column(key: str) -> Floats:
        values = [getattr(run, key, None) for run in runs]
        return np.array(values, dtype=float).reshape(len(row.runs), -1)

    def sample(suffix: str) -> Sample:
        worst = float(np.clip(metric.worst_value, -HUGE, HUGE))
        scores = np.clip(np.nan_to_num(column(f"score{suffix}"), nan=worst), -HUGE, HUGE)
        if study.resampled != "blocks of test rows":
            return Sample(scores)
        blocks = [getattr(run, f"blocks{suffix}", None) or [None] * BLOCKS for run in runs]
        medians = np.median(np.nan_to_num(np.array(blocks, float), nan=worst), axis=0)
        return Sample(scores, medians, drawn=row.role == "substrate")

    plain, at_40db = sample(""), sample("_40db")
    low, high = plain.interval()
    if plain.scores.min() >= 0:  # Student's interval knows nothing of the metric's bounds
        low = max(low, 0.0)
    standing = Standing(
        record=row,
        metric=metric,
        scores=column("score"),
        scores_40db=column("score_40db"),
        median=_unbounded(plain.median),
        low=_unbounded(low),
        high=_unbounded(high),
        median_40db=_unbounded(at_40db.median),
        no_echo=sum((run.echo_distance or 0) > TOLERANCE for run in done),
        redraws=sum(run.redraws for run in runs[: len(row.runs[0])] if run),
        duration=done[0].duration if done else None,
        details={
            key: float(np.median([run.details[key] for run in done if key in run.details]))
            for key in (done[0].details if done else ())
        },
        notes=list(row.notes),
        judged=at_40db if noisy else plain,
    )
    reasons = [run.reason if run else study.lost[i] for i, run in zip(ids, runs, strict=True)]
    standing.notes += _notes(standing, done, [reason for reason in reasons if reason])
    return standing


def _unbounded(value: float) -> float:
    return math.copysign(math.inf, value) if abs(value) >= HUGE / 4 else float(value)


def _notes(row: Standing, done: list[RunRecord], reasons: list[str]) -> list[str]:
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


def _judge(table: Table) -> None:
    direction = -1 if table.metric.higher_is_better else 1
    table.rows.sort(key=lambda row: (not row.competes, direction * row.judged.median))
    tested = [row for row in table.rows if row.record.role != "ceiling"]
    outcomes: dict[tuple[int, int], Any] = {}
    for i, j, p, verdict in verdicts([row.judged for row in tested], table.metric.higher_is_better):
        table.pairs.append(Pair(tested[i].record.contender, tested[j].record.contender, p, verdict))
        outcomes[i, j], outcomes[j, i] = verdict, "worse" if verdict == "better" else verdict
    competing = sum(row.competes for row in tested)
    for i, row in enumerate(tested[:competing]):
        row.rank = i + 1
        row.versus_next = outcomes[i, i + 1] if i + 1 < competing else None
        row.versus_baseline = outcomes.get((i, competing))


def interval_method(study: StudyRecord) -> str:
    """Say what the intervals are, and what was resampled."""
    count = len(study.seeds)
    if study.resampled == "blocks of test rows":
        return f"95 % intervals from {BLOCKS} blocks of test rows, the same for all, and the seeds"
    if (searches := max(len(row.runs) for row in study.rows)) > 1:
        inner = study.resampled.removeprefix("searches, then ")
        return f"95 % intervals from resampling {searches} searches, then {inner}"
    unit = study.resampled[: -1 if count == 1 else None]
    if count < FEWEST_FOR_INTERVAL:
        return f"the range over {count} {unit}, too few for a 95 % interval"
    return f"95 % intervals over {count} {unit}"
