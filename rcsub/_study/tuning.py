"""Equal tuning: the same number of Optuna trials for everyone, on validation rows alone."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
import xarray as xr

from rcsub._base.errors import UsageError
from rcsub._base.progress import progress
from rcsub._base.seeds import SEED_LIMIT
from rcsub._devices.states import text
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Range
from rcsub._run.run import TUNING_SEEDS, Run
from rcsub._store.records import TrialRecord
from rcsub._study.ledger import Ledger, Stages
from rcsub._study.plan import Row
from rcsub._study.sampler import GaussianProcessSampler, share
from rcsub._study.settings import Settings

_EDGE = 0.02
"""A choice within this share of its range from either end is reported as sitting at the edge."""


@dataclass
class Search:
    """One seeded search for one row. Its first trial is the preset."""

    row: Row
    index: int
    space: dict[str, Range]
    history: list[tuple[dict[str, float], float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        assert self.row.substrate is not None
        self._preset: Substrate = self.row.substrate
        self._distributions: dict[str, Any] = {
            key: optuna.distributions.IntDistribution(int(span.low), int(span.high), span.log)
            if type(self._preset).model_fields[key].annotation in (int, int | None)
            else optuna.distributions.FloatDistribution(span.low, span.high, span.log)
            for key, span in self.space.items()
        }
        sampler = GaussianProcessSampler(self._distributions, self.index)
        self._study = optuna.create_study(sampler=sampler)
        self._values = {key: getattr(self._preset, key) for key in self.space}
        self._trial: Any = None
        if all(
            v is not None and self.space[k].low <= v <= self.space[k].high
            for k, v in self._values.items()
        ):
            self._study.enqueue_trial(self._values)
            self._trial = self._study.ask(self._distributions)

    def ask(self) -> list[Run]:
        """The runs of the next trial; none if the substrate refuses its values."""
        if self.history:
            self._trial = self._study.ask(self._distributions)
            self._values = self._trial.params
        first = SEED_LIMIT + self.index * TUNING_SEEDS
        try:
            substrate = self._with(self._values)
        except UsageError:
            return []
        seeds = range(first, first + TUNING_SEEDS)
        return list(self.row.for_tuning().runs(substrate, seeds, tuning=True))

    def tell(self, losses: list[float]) -> None:
        loss = float(np.mean(losses)) if losses else math.inf
        self.history.append((self._values, loss))
        if self._trial is not None:  # a preset outside the ranges is scored, but not modelled
            self._study.tell(self._trial, loss)

    @property
    def best(self) -> dict[str, float]:
        return min(self.history, key=lambda trial: trial[1])[0]

    def conclude(self) -> None:
        """Write the choice into the row."""
        record = self.row.record
        self.row.searches.append(self._with(self.best))
        record.chosen.append({key: value for key, value in self.best.items() if value is not None})
        for key, value in record.chosen[-1].items():
            if _at_edge(value, self.space[key]) and key not in record.at_edge:
                record.at_edge.append(key)

    def _with(self, values: dict[str, float]) -> Substrate:
        changed = {k: v for k, v in values.items() if v != getattr(self._preset, k)}
        return self._preset.replace(**changed)


def _at_edge(value: float, span: Range) -> bool:
    return not (span.low < value < span.high and _EDGE < share(value, span) < 1 - _EDGE)


def tune(rows: list[Row], settings: Settings, ledger: Ledger, show: bool) -> xr.Dataset:
    """Tune every row that has free parameters, and return the table of trials."""
    for row in rows:
        if row.record.role == "substrate" and not row.open_ranges:
            row.record.notes.append("not tuned: it has no free parameter with a search range")
        elif row.open_ranges and (snr := row.for_tuning().protocol.snr) != row.protocol.snr:
            row.record.notes.append(f"tuned at {snr:g} dB, where it is judged")
    with _quiet_optuna():
        searches = [
            Search(row, index, row.open_ranges)
            for row in rows
            if row.open_ranges
            for index in range(settings.searches)
        ]
        with progress("Tuning", len(searches) * settings.tune * TUNING_SEEDS, show) as advance:
            ledger.pursue((_trials(s, settings.tune, ledger, advance) for s in searches), advance)
    for search in searches:
        search.row.searches = []
    for search in searches:
        search.conclude()
    return _trial_table(searches, rows)


def _trials(search: Search, count: int, ledger: Ledger, advance: Callable[..., None]) -> Stages:
    """Trials are stored and samplers seeded, so a search resumes without simulating again."""
    for _ in range(count):
        runs = search.ask()
        yield runs
        advance(TUNING_SEEDS - len(runs))
        search.tell([_loss(run, ledger) for run in runs])


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)


def _loss(run: Run, ledger: Ledger) -> float:
    loss = None if run.id in ledger.lost else ledger.store.record(run.group, TrialRecord).loss
    return math.inf if loss is None else loss


def _trial_table(searches: list[Search], rows: list[Row]) -> xr.Dataset:
    """Every trial of a study. `row` counts the study's rows; a parameter not searched is NaN."""
    names = sorted({key for search in searches for key in search.space})
    trials = [
        (rows.index(search.row), search.index, number, loss, [values.get(key) for key in names])
        for search in searches
        for number, (values, loss) in enumerate(search.history)
    ]
    if not trials:
        return xr.Dataset()
    row, search, number, loss, values = zip(*trials, strict=True)
    return xr.Dataset(
        {
            "loss": ("trial", np.array(loss)),
            "value": (("trial", "parameter"), np.array(values, dtype=float)),
        },
        coords={
            "parameter": text(names),
            "row": ("trial", np.array(row)),
            "contender": ("trial", text([rows[i].record.contender for i in row])),
            "task": ("trial", text([rows[i].record.task for i in row])),
            "search": ("trial", np.array(search)),
            "number": ("trial", np.array(number)),
        },
    )
