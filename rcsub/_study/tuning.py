"""Equal tuning: the same number of Optuna trials for everyone, on validation rows alone."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from rcsub._errors import UsageError
from rcsub._params import Range
from rcsub._seeds import SEED_LIMIT
from rcsub._states import text
from rcsub._store.records import TrialRecord
from rcsub._study.ledger import Ledger
from rcsub._study.plan import Row
from rcsub._study.run import Run
from rcsub._substrate import Substrate

TUNING_SEEDS = 3
_EDGE = 0.02
"""A choice within this share of its range from either end is reported as sitting at the edge."""


def open_ranges(row: Row) -> dict[str, Range]:
    """What tuning may vary: never what the user set, nor what changes the width."""
    substrate = row.substrate
    if substrate is None:
        return {}
    closed = {*substrate.model_fields_set, *substrate.size_parameters}
    return {key: span for key, span in substrate.search_space().items() if key not in closed}


@dataclass
class Search:
    """One seeded search for one row. Its first trial is the preset."""

    row: Row
    index: int
    space: dict[str, Range]
    history: list[tuple[dict[str, float], float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        import optuna

        assert self.row.substrate is not None
        self._preset: Substrate = self.row.substrate
        self._distributions: dict[str, Any] = {
            key: optuna.distributions.IntDistribution(int(span.low), int(span.high), span.log)
            if type(self._preset).model_fields[key].annotation in (int, int | None)
            else optuna.distributions.FloatDistribution(span.low, span.high, span.log)
            for key, span in self.space.items()
        }
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
            sampler = optuna.samplers.TPESampler(seed=self.index, multivariate=True)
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
        return list(self.row.runs(substrate, range(first, first + TUNING_SEEDS), tuning=True))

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
    if not span.low < value < span.high:
        return True
    low, middle, high = (math.log(x) if span.log else x for x in (span.low, value, span.high))
    return min(middle - low, high - middle) < _EDGE * (high - low)


def tune(searches: list[Search], trials: int, ledger: Ledger, advance: Callable[[], None]) -> None:
    """Step all searches together, so that their trials fill the workers.

    Trials are stored and samplers seeded, so an interrupted search replays without simulating.
    """
    for _ in range(trials):
        asked = [search.ask() for search in searches]
        runs = sorted((run for trial in asked for run in trial), key=lambda r: (r.subject, r.seed))
        ledger.fetch(runs, advance)
        for search, trial in zip(searches, asked, strict=True):
            search.tell([_loss(run, ledger) for run in trial])
            for _ in range(TUNING_SEEDS - len(trial)):
                advance()
    for search in searches:
        search.row.searches = []
    for search in searches:
        search.conclude()


def _loss(run: Run, ledger: Ledger) -> float:
    loss = None if run.id in ledger.lost else ledger.store.record(run.group, TrialRecord).loss
    return math.inf if loss is None else loss


def trial_table(searches: list[Search], rows: list[Row]) -> xr.Dataset:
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
