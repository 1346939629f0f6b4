"""Figures from the arrays of single runs: predictions, state traces and memory curves."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from rcsub._ranking.tables import Table, TableRow
from rcsub._report.confusion import confusion_figure
from rcsub._report.figures import Styles, short
from rcsub._report.free_runs import error_figure, orbit_figure, spectrum_figure
from rcsub._report.style import new_figure, plain
from rcsub._store.records import StudyRecord
from rcsub._store.store import Store

_MOST_CONTENDERS, _MOST_RUNS, _STEPS = 12, 10, 120


def excerpt_figures(
    store: Store, study: StudyRecord, table: Table, traces: bool
) -> Iterator[tuple[str, str, Figure]]:
    """Yield the name, caption and figure of each excerpt of one table."""
    styles, parts = Styles(study), study.tasks[table.task].parts
    rows = [row for row in table.rows if np.isfinite(row.scores).any()][:_MOST_CONTENDERS]
    typical = [(row, store.get(f"runs/{_nearest_to_median(row)[0]}")) for row in rows]
    if parts == "delays" and any(row.competes for row in rows):
        caption = f"r² against delay: the median of up to {_MOST_RUNS} runs."
        yield "memory curves", caption, _memory_curves(store, rows, styles)
    elif typical and "confusion" in typical[0][1]:
        caption = "The share of each class's test examples that got each name, over a row's runs."
        yield (
            "confusion",
            caption,
            confusion_figure([(r, _confusion(store, r)) for r in rows], styles),
        )
    elif typical:
        caption = "Prediction (colour) and target (black) on test rows, in a run near the median."
        yield (
            "predictions",
            caption,
            _panels(typical, styles, partial(_draw_prediction, free=parts == "starts")),
        )
    if typical and "error" in typical[0][1]:
        caption = (
            "The median over the starts, in a run near the median. A run that strays is ended."
        )
        yield "error over time", caption, error_figure(typical, styles)
    if typical and "orbit" in typical[0][1]:
        caption = "The end of a long free run (colour) over the signal (grey), in the same runs."
        yield "attractors", caption, orbit_figure(typical, styles)
        caption = "The first channel's power in that long free run, and in the signal (grey)."
        yield "spectra", caption, spectrum_figure(typical, styles)
    if traces and (devices := [pair for pair in typical if pair[0].competes]):
        caption = "Six readings of each device on the first test rows, standardised."
        yield "state traces", caption, _panels(devices, styles, _draw_traces)


def _nearest_to_median(row: TableRow) -> list[str]:
    """The ids of the runs that gave a score, the most typical first."""
    ids, scores = [run for search in row.record.runs for run in search], row.scores.ravel()
    order = np.argsort(np.abs(scores - np.nanmedian(scores)))
    return [ids[i] for i in order if np.isfinite(scores[i])]


def _confusion(store: Store, row: TableRow) -> xr.DataArray:
    """Summed over every search or fold of the first few seeds."""
    ids = np.array(row.record.runs).T[np.isfinite(row.scores.T)][: _MOST_RUNS * len(row.scores)]
    each = [store.get(f"runs/{run}")["confusion"] for run in ids]
    return sum(each[1:], each[0])


def _panels(runs: list[tuple[TableRow, xr.Dataset]], styles: Styles, draw: Any) -> Figure:
    columns = min(len(runs), 2)
    rows = math.ceil(len(runs) / columns)
    figure, axes = new_figure(rows, columns, size=(9.0, 0.4 + 1.7 * rows))
    for index, (axis, (row, run)) in enumerate(zip(axes.flat, runs, strict=False)):
        label = draw(axis, run, styles.colour(row))
        axis.set_title(short(row.record.contender), loc="left", fontsize=10)
        axis.set_xlabel(label if index >= len(runs) - columns else "", fontsize=9)
    for axis in axes.flat[len(runs) :]:
        axis.remove()
    return figure


def _draw_prediction(axis: Any, run: xr.Dataset, colour: str, free: bool) -> str:
    target, prediction = (run[key].values[:, 0] for key in ("target", "prediction"))
    shown = slice(None if free else _STEPS)
    axis.plot(target[shown], color="black", linewidth=0.7)
    axis.plot(prediction[shown], color=colour, linewidth=1.2, alpha=0.9)
    margin = 0.4 * np.ptp(target[shown]) or 1
    axis.set_ylim(target[shown].min() - margin, target[shown].max() + margin)
    return "step of a free run" if free else "test example"


def _draw_traces(axis: Any, run: xr.Dataset, colour: str) -> str:
    traces = run["traces"].values[:_STEPS]
    spread = traces.std(axis=0)
    scaled = (traces - traces.mean(axis=0)) / np.where(spread > 0, spread, 1)
    offsets = -4 * np.arange(traces.shape[1])
    axis.plot(scaled + offsets, color=colour, linewidth=0.8)
    axis.set_yticks(
        offsets, [plain(node[-16:]) for node in run["traces"].attrs["nodes"]], fontsize=7
    )
    return "step"


def _memory_curves(store: Store, rows: list[TableRow], styles: Styles) -> Figure:
    figure, [[axis]] = new_figure(size=(7.2, 3.2))
    reach = 10
    for row in (row for row in rows if row.record.tested):
        runs = _nearest_to_median(row)[:_MOST_RUNS]
        curves = [store.get(f"runs/{run}")["score"].values for run in runs]
        curve = np.median([c[: min(map(len, curves))] for c in curves], axis=0)
        label = short(row.record.contender)
        axis.plot(np.arange(1, len(curve) + 1), curve, label=label, **styles.line(row))
        reach = max(reach, np.flatnonzero(curve > 0.005).max(initial=0) + 5)
    axis.set(xlabel="delay (steps)", ylabel="r²", xlim=(0, reach), ylim=(-0.02, 1.03))
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure
