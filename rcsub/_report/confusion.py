"""Confusion matrices."""

import math

import numpy as np
import xarray as xr
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from rcsub._ranking.tables import TableRow
from rcsub._report.figures import Styles, short
from rcsub._report.style import new_figure, plain

_MOST_WRITTEN, _MOST_NAMED = 12, 30


def confusion_figure(counts: list[tuple[TableRow, xr.DataArray]], styles: Styles) -> Figure:
    """A panel for each row, in per cent of each true class."""
    columns = min(len(counts), 3)
    lines = math.ceil(len(counts) / columns)
    figure, axes = new_figure(lines, columns, size=(3.2 * columns, 3.2 * lines))
    for axis, (row, count) in zip(axes.flat, counts, strict=False):
        shares = 100 * count.values / np.maximum(count.values.sum(axis=1, keepdims=True), 1)
        colours = LinearSegmentedColormap.from_list("", ["white", styles.colour(row)])
        axis.imshow(shares, cmap=colours, vmin=0, vmax=100)
        names = [plain(n if len(n) <= 12 else f"{n[:11]}…") for n in count["class"].values]
        if len(names) <= _MOST_NAMED:
            size, turn = (
                8 if len(names) <= _MOST_WRITTEN else 5,
                max(map(len, names)) * len(names) > 30,
            )
            axis.set_xticks(range(len(names)), names, rotation=90 if turn else 0, fontsize=size)
            axis.set_yticks(range(len(names)), names, fontsize=size)
        for true, named in np.argwhere(shares >= 0.5) if len(names) <= _MOST_WRITTEN else ():
            look = {"color": "white" if shares[true, named] > 60 else "black", "fontsize": 7}
            axis.text(named, true, f"{shares[true, named]:.0f}", ha="center", va="center", **look)
        axis.set_title(short(row.record.contender, 34), loc="left", fontsize=10)
        axis.set_xlabel("named as (%)", fontsize=9)
    for axis in axes[:, 0]:
        axis.set_ylabel("true class", fontsize=9)
    for axis in axes.flat[len(counts) :]:
        axis.remove()
    return figure
