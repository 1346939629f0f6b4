"""The figures of `rcsub reproduce itinerancy`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub_chaos._itinerancy.itinerary import Itinerary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LETTERS = "ABC"
_VISITS_SHOWN = 30


def patterns(data: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(1, 3, size=(8, 3.4), sharey=True)
    for symbol, axis in enumerate(axes[0]):
        drawn = data["output"].values[data["symbol"].values == symbol]
        axis.plot(*data["target"].values[symbol].T, color="0.8", linewidth=4)
        axis.plot(*drawn.T, color=rcsub.COLOURS[symbol], linewidth=0.4)
        axis.set(title=f"{_LETTERS[symbol]}: {len(drawn)} visits", aspect="equal")
        axis.set(xlabel="output 0", ylabel="output 1", xticks=(-1, 0, 1), yticks=(-1, 0, 1))
        axis.label_outer()
    figure.suptitle("What each visit drew after its kick, over the target (grey)")
    return figure


def timeline(runs: Mapping[str, xr.Dataset]) -> "Figure":
    figure, axes = rcsub.new_figure(len(runs), 1, size=(9, 1.25 * len(runs)))
    for axis, (name, run) in zip(axes[:, 0], runs.items(), strict=True):
        symbol = run["symbol"].values
        starts = np.flatnonzero(np.diff(symbol, prepend=-1))[: _VISITS_SHOWN + 1]
        edges, visited = run["time"].values[starts], symbol[starts[:-1]]
        colours = [rcsub.COLOURS[k] for k in visited]
        axis.barh(visited, np.diff(edges), left=edges[:-1], color=colours)
        axis.set(ylabel=name, xlim=(0, edges[-1]), ylim=(2.6, -0.6))
        axis.set_yticks(range(3), _LETTERS)
    axis.set_xlabel("time (s)")
    return figure


def statistics(runs: Mapping[str, xr.Dataset]) -> "Figure":
    figure, axes = rcsub.new_figure(len(runs), 3, size=(9, 5.2), width_ratios=[1, 1, 1.7])
    for (*panels, dwells), (name, run) in zip(axes, runs.items(), strict=True):
        for axis, key in zip(panels, ("designed", "measured"), strict=True):
            axis.imshow(run[key], cmap="Blues", vmin=0, vmax=1.6)
            for (row, column), value in np.ndenumerate(run[key].values):
                axis.text(column, row, f"{value:.2f}", ha="center", va="center")
            axis.set(title=f"{name}, {key}", xlabel="to", ylabel="from")
            axis.set_xticks(range(3), _LETTERS)
            axis.set_yticks(range(3), _LETTERS)
        itinerary = Itinerary.of(run)
        bins = np.linspace(0, itinerary.dwell.max(), 40)
        for symbol, mean in enumerate(itinerary.mean_dwell):
            label = f"{_LETTERS[symbol]}: mean {mean:.2f} s"
            lasted = itinerary.dwell[itinerary.order == symbol]
            dwells.hist(lasted, bins, histtype="step", linewidth=1.3, label=label)
        dwells.axvline(run.attrs["dwell"], color="k", linestyle="--", linewidth=1, label="designed")
        dwells.set(xlabel="dwell (s)", ylabel="visits")
        dwells.legend(frameon=False)
    return figure
