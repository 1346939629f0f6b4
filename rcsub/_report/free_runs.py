"""Figures of closed loops: the error over time, the attractor and the spectrum."""

import math
from typing import TypeAlias

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from rcsub._base.arrays import Floats
from rcsub._closed_loop.free_runs import ESCAPE
from rcsub._ranking.tables import TableRow
from rcsub._report.figures import Styles, short
from rcsub._report.style import new_figure, plain

Runs: TypeAlias = list[tuple[TableRow, xr.Dataset]]

_SIGNAL = "#CCCCCC"


def error_figure(runs: Runs, styles: Styles) -> Figure:
    figure, [[axis]] = new_figure(size=(7.2, 3.2))
    for row, run in runs:
        errors = run["error"].values
        errors = np.where(errors < ESCAPE, errors.clip(1e-16), np.nan)
        axis.semilogy(
            np.arange(len(errors)) + 1,
            errors,
            label=short(row.record.contender),
            linewidth=1,
            **styles.line(row),
        )
    axis.set(xlabel="step of a free run", ylabel="error (standard deviations)", xlim=(0, None))
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure


def orbit_figure(runs: Runs, styles: Styles) -> Figure:
    """Two channels against each other, or a lone one against its own past."""
    columns = min(len(runs), 4)
    lines = math.ceil(len(runs) / columns)
    figure, axes = new_figure(lines, columns, size=(2.4 * columns, 2.5 * lines))
    for axis, (row, run) in zip(axes.flat, runs, strict=False):
        true, own = run["true_orbit"].values, run["orbit"].values
        names = list(map(plain, run["axis"].values))
        if np.array_equal(*true.T):
            lag = _quarter_period(true[:, 0])
            true, own = (np.column_stack([x[lag:, 0], x[:-lag, 0]]) for x in (true, own))
            names = [names[0], f"{lag} steps earlier"]
        axis.plot(*true.T, color=_SIGNAL, linewidth=1.2)
        axis.plot(*own.T, color=styles.colour(row), linewidth=0.4)
        axis.plot(*own[-1], ".", color=styles.colour(row))  # a fixed point draws no line
        margin = 0.15 * np.ptp(true, axis=0)
        low, high = true.min(axis=0) - margin, true.max(axis=0) + margin
        if not ((low < own) & (own < high)).all(axis=1).any():
            gone = "escaped" if np.isnan(own).any() else "left the picture"
            axis.text(0.5, 0.5, gone, ha="center", transform=axis.transAxes)
        axis.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        axis.set_title(short(row.record.contender, 24), loc="left", fontsize=10)
        axis.set_xlabel(names[0], fontsize=9)
        axis.set_ylabel(names[1], fontsize=9)
    for axis in axes.flat[len(runs) :]:
        axis.remove()
    return figure


def _quarter_period(signal: Floats) -> int:
    """The first lag at which it no longer resembles itself."""
    centred, lags = signal - signal.mean(), range(1, max(len(signal) // 4, 2))
    return next((lag for lag in lags if centred[lag:] @ centred[:-lag] <= 0), 1)


def spectrum_figure(runs: Runs, styles: Styles) -> Figure:
    figure, [[axis]] = new_figure(size=(7.2, 3.2))
    frequencies, true = (runs[0][1][key].values[1:] for key in ("frequency", "true_power"))
    axis.loglog(frequencies, true, color=_SIGNAL, linewidth=4, label="signal")
    for row, run in runs:
        label = short(row.record.contender) + (" (escaped)" if run["power"].isnull().any() else "")
        axis.loglog(
            run["frequency"][1:],
            run["power"][1:].clip(1e-300),
            label=label,
            linewidth=1,
            **styles.line(row),
        )
    floor = max(true.min() / 10, true.max() * 1e-9)
    axis.set(xlabel="frequency (cycles a step)", ylabel="power", ylim=(floor, 30 * true.max()))
    figure.legend(loc="outside right upper", frameon=False, fontsize=8)
    return figure
