"""What `compare` and `load` return."""

import math
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rcsub._base.errors import must, unknown
from rcsub._devices.states import checked_states, text
from rcsub._ranking.tables import Standing, Table, tables
from rcsub._report import terminal
from rcsub._store.archive import PathLike
from rcsub._store.records import RunRecord, StudyRecord
from rcsub._store.store import Store

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result:
    """A finished study. Print it for the ranking.

    Attributes:
        store, id: Where it is kept.
        study: What was asked for.
        tables: One ranking for each task, width and level of noise.
        computed, reused: How many runs, tuning's included, this call made and found.
    """

    def __init__(self, store: Store, id: str, computed: int = 0, reused: int | None = None) -> None:
        self.store, self.id, self.computed = store, id, computed
        self.study = store.record(f"studies/{id}", StudyRecord)
        self.tables: list[Table] = tables(store, self.study)
        runs = {run for row in self.study.rows for search in row.runs for run in search}
        self.reused = len(runs - self.study.lost.keys()) if reused is None else reused

    @property
    def rows(self) -> list[Standing]:
        return [row for table in self.tables for row in table.rows]

    @cached_property
    def scores(self) -> xr.DataArray:
        """Scores by contender, task and seed; NaN where a run failed or there is none.

        The dimensions `features`, `snr` and `search` follow if the study varied them. Ideal
        readings have an `snr` of infinity.
        """
        return self._cube("scores")

    @cached_property
    def scores_40db(self) -> xr.DataArray:
        """The same, refitted on readings with 1 % noise."""
        return self._cube("scores_40db")

    @property
    def trials(self) -> xr.Dataset:
        """Every tuning trial's parameter values and validation loss."""
        return self.store.get(f"studies/{self.id}").drop_attrs()

    def run(
        self, contender: str, task: str, seed: int | None = None, search: int = 0
    ) -> xr.Dataset:
        """One run's readout, scores by target and excerpt. On a grid, that of the first row."""
        return self.store.get(self._group(contender, task, seed, search))

    def states(
        self, contender: str, task: str, seed: int | None = None, search: int = 0
    ) -> xr.Dataset:
        """One run's state dataset, if the study kept its states."""
        run = self.store.record(self._group(contender, task, seed, search), RunRecord)
        if (group := f"states/{run.simulation}") not in self.store:
            remedy = "Run the same study again with --keep-states"
            raise must(f"The state dataset of {contender}", "have been kept", "not stored", remedy)
        return checked_states(self.store.get(group))

    def to_dict(self) -> dict[str, Any]:
        """The study as strict JSON data, as `--json` prints it."""
        pairs = [
            {"task": table.task, "width": table.width, "snr": table.snr, **asdict(pair)}
            for table in self.tables
            for pair in table.pairs
        ]
        rows = [self._row(row) for row in self.rows]
        counts = {"computed": self.computed, "reused": self.reused}
        return {"rows": rows, "pairs": pairs, **counts, "study": self.id}

    def to_dataframe(self) -> "pd.DataFrame":
        """One line for each row of the tables."""
        from rcsub._report.export import dataframe

        return dataframe(self.study, self.tables)

    def plot(self) -> "Figure":
        """Draw every seed's score, with medians and intervals."""
        from rcsub._report.figures import ranking_figure

        return ranking_figure(self.study, self.tables)

    def report(self, out: PathLike = "report.html", *, assets: PathLike | None = None) -> Path:
        """Write one self-contained HTML page. `assets` is a folder for its figures as PDF, SVG and
        PNG files, and for its tables as CSV and LaTeX."""
        from rcsub._report.page import write_report

        return write_report(self.store, out, assets=assets, study=self.id)

    def __repr__(self) -> str:
        return terminal.ranking(self.study, self.tables)

    def _repr_html_(self) -> str:
        from rcsub._report.page import ranking_html

        return ranking_html(self.study, self.tables)

    def _group(self, contender: str, task: str, seed: int | None, search: int) -> str:
        if task not in self.study.tasks:
            raise unknown("task", task, self.study.tasks)
        rows = {row.contender: row for row in reversed(self.study.rows) if row.task == task}
        if contender not in rows:
            raise unknown("contender", contender, rows)
        runs = rows[contender].runs
        if not 0 <= search < len(runs):
            raise must("search", f"be from 0 to {len(runs) - 1}", search, "Leave it out")
        by_seed = dict(zip(self.study.seeds, runs[search], strict=False))
        if seed is not None and seed not in by_seed:
            raise unknown("seed", str(seed), map(str, by_seed))
        return f"runs/{runs[search][0] if seed is None else by_seed[seed]}"

    def _cube(self, key: str) -> xr.DataArray:
        def place(row: Any) -> tuple[Any, ...]:
            return row.contender, row.task, row.width or 0, math.inf if row.snr is None else row.snr

        in_order = sorted(self.study.rows, key=lambda row: row.role in ("baseline", "ceiling"))
        axes = [list(dict.fromkeys(axis)) for axis in zip(*map(place, in_order), strict=True)]
        searches, seeds = max(len(row.runs) for row in in_order), self.study.seeds
        cube = np.full((*map(len, axes), searches, len(seeds)), np.nan)
        for row in self.rows:
            at = tuple(
                axis.index(value) for axis, value in zip(axes, place(row.record), strict=True)
            )
            cube[at][:, : row.scores.shape[1]] = getattr(row, key)
        scores = xr.DataArray(
            cube,
            {
                "contender": text(axes[0]),
                "task": text(axes[1]),
                "features": axes[2],
                "snr": axes[3],
                "search": range(searches),
                "seed": seeds,
            },
            name="score",
        ).transpose("contender", "task", "seed", ...)
        metrics = text([self.study.tasks[task].metric.name for task in axes[1]])
        single = [dim for dim in scores.dims[3:] if scores.sizes[dim] == 1]
        return scores.squeeze(single, drop=True).assign_coords(metric=("task", metrics))

    def _row(self, row: Standing) -> dict[str, Any]:
        record = row.record
        return {
            "contender": record.contender,
            "task": record.task,
            "metric": row.metric.name,
            "features": record.features,
            "scores": [_finite(score) for score in row.scores.flat],
            **{key: _finite(getattr(row, key)) for key in ("median", "low", "high", "median_40db")},
            "failed": row.failed,
            "role": record.role,
            "rank": row.rank,
            "snr": record.snr,
            **self.study.shared_protocol,
            "resampled": self.study.resampled,
            "versus_next": row.versus_next,
            "versus_baseline": row.versus_baseline,
            "no_echo": row.no_echo,
            "redraws": row.redraws,
            "seconds_per_input": row.duration,
            "tuned": record.chosen,
            "at_edge": record.at_edge,
            "details": row.details,
            "notes": row.notes,
        }


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def load(path: PathLike, study: str | None = None) -> Result:
    """Open the latest study in a store or zip archive, or the one with the id `study`."""
    store = Store(path)
    return Result(store, store.study_id(study))
