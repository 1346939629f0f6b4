"""A study's scores as figures. Each substrate keeps one colour throughout."""

import math
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from rcsub._ranking.tables import Table, TableRow
from rcsub._readout.measurement import Condition
from rcsub._report import wording
from rcsub._report.style import GREY, new_figure, palette, plain
from rcsub._store.records import StudyRecord

_MOST_ROWS, _MOST_PANELS, _MOST_BANDS = 40, 12, 4
_MARKERS = {Condition.IDEAL: "D", Condition.OWN_NOISE: "s", Condition.AT_40_DB: "D"}
_DASHES = ("-", "--", ":", "-.")


class Styles:
    """A colour for each substrate, and a dash pattern for each of its variants."""

    def __init__(self, study: StudyRecord) -> None:
        rows = [row for row in study.rows if row.ranked]
        self._colours = palette(row.family for row in rows)
        self._variants: dict[str, list[str]] = defaultdict(list)
        for family, label in dict.fromkeys((row.family, row.contender) for row in rows):
            self._variants[family].append(label)
        self._yardsticks = list(
            dict.fromkeys(r.contender for r in study.rows[::-1] if not r.ranked)
        )

    def colour(self, row: TableRow) -> str:
        return self._colours[row.record.family] if row.competes else GREY

    def line(self, row: TableRow) -> dict[str, Any]:
        like = self._variants[row.record.family] if row.competes else ["", *self._yardsticks]
        variant = like.index(row.record.contender)
        return {"color": self.colour(row), "linestyle": _DASHES[variant % len(_DASHES)]}


def short(label: str, most: int = 40) -> str:
    return plain(label if len(label) <= most else f"{label[: most // 2]}…{label[1 - most // 2 :]}")


def _log_if_wide(axis: Any, which: str, values: Any) -> None:
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    if len(finite) and finite.min() > 0 and finite.max() > 8 * finite.min():
        getattr(axis, f"set_{which}scale")("log")
        ticks = getattr(axis, f"{which}axis")
        if finite.max() < 200 * finite.min():
            ticks.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ticks.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ticks.set_minor_formatter(NullFormatter())


def ranking_figure(study: StudyRecord, tables: Sequence[Table]) -> Figure:
    """Each replicate's score, the median and its interval, and the medians beside it."""
    tables, styles = tables[:_MOST_PANELS], Styles(study)
    columns = min(len(tables), 2)
    rows, tallest = (
        math.ceil(len(tables) / columns),
        min(max(len(t.rows) for t in tables), _MOST_ROWS),
    )
    size = 7.2 if columns == 1 else 10.5, rows * (1.1 + 0.34 * tallest) + 0.3
    figure, axes = new_figure(rows, columns, size=size)
    for axis, table in zip(axes.flat, tables, strict=False):
        _draw_ranking(axis, table, styles)
    for axis in axes.flat[len(tables) :]:
        axis.remove()
    key: dict[str, dict[str, Any]] = {
        "each run": {"marker": ".", "linestyle": "", "alpha": 0.5},
        "median and interval": {"marker": "o"},
    }
    key |= {f"median, {wording.BESIDE[c]}": look for c, look in _beside(tables).items()}
    handles = [Line2D([], [], color="black", label=label, **look) for label, look in key.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=9)
    return figure


def _beside(tables: Sequence[Table]) -> dict[Condition, dict[str, Any]]:
    """The look of each condition beside the judged one that any row has."""
    held = {c for t in tables for c in t.conditions if any(c in row.median_by for row in t.rows)}
    look = {"linestyle": "", "markerfacecolor": "white", "markersize": 5}
    return {c: look | {"marker": marker} for c, marker in _MARKERS.items() if c in held}


def _draw_ranking(axis: Any, table: Table, styles: Styles) -> None:
    shown = [row for row in table.rows[:_MOST_ROWS] if row.record.tested]
    for y, row in enumerate(shown):
        colour, scores = styles.colour(row), row.scores.ravel()
        heights = y + 0.24 + 0.07 * np.sin(np.arange(len(scores)) * 2.4)
        axis.plot(scores, heights, ".", color=colour, alpha=0.5, markersize=5)
        axis.plot([row.low, row.high], [y, y], color=colour, linewidth=2)
        axis.plot(row.median, y, "o", color=colour)
        for condition, look in _beside([table]).items() if row.competes else ():
            axis.plot(row.median_by.get(condition, math.nan), y - 0.22, color=colour, **look)
        if not row.competes and math.isfinite(row.median):
            axis.axvline(row.median, color=GREY, linewidth=0.6, linestyle=":", zorder=0)
    failed = [f" ({row.failed} failed)" if row.failed else "" for row in shown]
    labels = [short(row.record.contender) + mark for row, mark in zip(shown, failed, strict=True)]
    axis.set_yticks(range(len(shown)), labels)
    axis.set_ylim(len(shown) - 0.4, -0.6)
    if not table.metric.higher_is_better:
        _log_if_wide(
            axis,
            "x",
            [v for row in shown for v in (*row.scores.flat, row.low, *row.median_by.values())],
        )
    title, _, measure = wording.heading(table).rpartition(": ")
    axis.set_title(plain(textwrap.shorten(title, 64, placeholder="…")), loc="left", fontsize=11)
    axis.set_xlabel(plain(measure))
    axis.grid(axis="x", linewidth=0.4, alpha=0.4)


def trend_figures(study: StudyRecord, tables: Sequence[Table]) -> Iterator[tuple[str, Figure]]:
    """The score against each thing that the study varied: width, noise, or a parameter."""
    rows = [row for table in tables for row in table.rows if row.record.tested]
    parameters = dict.fromkeys(key for row in rows for key in row.record.grid)
    for task in study.tasks:
        for varied in ("width", "floor", "SNR", *(f"grid {key}" for key in parameters)):
            curves = _curves([row for row in rows if row.record.task == task], varied)
            if any(len(points) > 1 for points in curves.values()):
                name = varied.removeprefix("grid ")
                yield f"{task} against {name}", _trend(curves, name, Styles(study))


def _curves(rows: list[TableRow], varied: str) -> dict[str, list[tuple[Any, TableRow]]]:
    """Group rows that differ in `varied` alone, under a label that names the rest."""
    places = [
        {
            "width": row.record.width,
            "floor": row.record.floor,
            "SNR": math.inf if row.record.snr is None else row.record.snr,
        }
        | {f"grid {key}": value for key, value in row.record.grid.items()}
        for row in rows
    ]
    curves = defaultdict(list)
    for row, place in zip(rows, places, strict=True):
        if place.get(varied) is not None:
            rest = [
                f"{key.removeprefix('grid ')} {_tick(value)}"
                for key, value in place.items()
                if key != varied and len({other.get(key, value) for other in places}) > 1
            ]
            label = ", ".join([row.record.grid_of or row.record.contender, *rest])
            curves[label].append((place[varied], row))
    return curves


def _trend(curves: dict[str, list[tuple[Any, TableRow]]], name: str, styles: Styles) -> Figure:
    figure, [[axis]] = new_figure(size=(7.2, 3.6))
    values = list(dict.fromkeys(x for points in curves.values() for x, _ in points))
    position = _positions(values)
    used: dict[str, int] = defaultdict(int)
    for label, points in curves.items():
        x, rows = zip(
            *sorted(((position[x], row) for x, row in points), key=lambda p: p[0]), strict=True
        )
        colour = styles.colour(rows[0])
        look = {"color": colour, "linestyle": _DASHES[used[colour] % len(_DASHES)]}
        used[colour] += 1
        axis.plot(
            x, [row.median for row in rows], marker="o", markersize=4, label=short(label), **look
        )
        low, high = [row.low for row in rows], [row.high for row in rows]
        if len(curves) <= _MOST_BANDS:
            axis.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
        else:
            axis.vlines(x, low, high, color=colour, alpha=0.4, linewidth=1)
    metric = rows[0].metric
    if not metric.higher_is_better:
        _log_if_wide(axis, "y", [(r.low, r.high) for points in curves.values() for _, r in points])
    if name not in ("floor", "SNR"):
        _log_if_wide(axis, "x", list(position.values()))
    if len(values) <= 12:
        axis.set_xticks([position[v] for v in values], [plain(_tick(v)) for v in values])
    axis.set_xlabel(
        {
            "width": "readout width",
            "floor": "noise floor (dB below full scale)",
            "SNR": "readout SNR (dB)",
        }.get(name, plain(name))
    )
    axis.set_ylabel(plain(metric.name))
    axis.set_title(short(rows[0].record.task), loc="left", fontsize=11)
    figure.legend(
        *(part[:16] for part in axis.get_legend_handles_labels()),
        loc="outside right upper",
        frameon=False,
        fontsize=8,
    )
    return figure


def _tick(value: Any) -> str:
    return "ideal" if value == math.inf else str(value) if isinstance(value, str) else f"{value:g}"


def _positions(values: list[Any]) -> dict[Any, float]:
    """Numbers stand at their value, "ideal" one step past the rest, and words in a row."""
    if any(isinstance(value, str) for value in values):
        return {value: index for index, value in enumerate(values)}
    finite = sorted(value for value in values if value != math.inf)
    beyond = finite[-1] + (finite[-1] - finite[-2] if len(finite) > 1 else 20) if finite else 0
    return {value: beyond if value == math.inf else value for value in values}
