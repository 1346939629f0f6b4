"""What a calibration found."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rcsub._devices.substrate import Substrate
from rcsub._report.style import new_figure, plain
from rcsub._report.terminal import grid, wrapped
from rcsub._report.wording import number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SHOWN_ROWS = 120


@dataclass(frozen=True, repr=False)
class Calibration:
    """A model fitted to a recording. Print it, plot it, or use its `substrate`.

    Attributes:
        start, values: Of each varied parameter, before and after.
        intervals: At 95 %; None for a parameter that the data do not fix.
        held_out: The `recorded` and the `model` readings on the held-out rows, and each reading's
            NMSE there as `error`.
    """

    substrate: Substrate
    start: dict[str, float]
    values: dict[str, float]
    intervals: dict[str, tuple[float, float] | None]
    held_out: xr.Dataset
    notes: list[str]

    @property
    def error(self) -> float:
        """The median reading's NMSE on the held-out rows."""
        return float(self.held_out["error"].median())

    def to_dict(self) -> dict[str, Any]:
        return {
            "parameters": {
                key: {"start": self.start[key], "value": value, "interval": self.intervals[key]}
                for key, value in self.values.items()
            },
            "error": self.error if math.isfinite(self.error) else None,
            "notes": self.notes,
        }

    def plot(self) -> "Figure":
        """The best, the median and the worst reading on the first held-out rows."""
        ranked = self.held_out.sortby("error").isel(time=slice(_SHOWN_ROWS))
        places = np.unique(np.linspace(0, ranked.sizes["node"] - 1, 3).round().astype(int))
        figure, axes = new_figure(len(places), 1, size=(7.5, 0.8 + 1.6 * len(places)), sharex=True)
        for axis, place in zip(axes[:, 0], places, strict=True):
            one = ranked.isel(node=place)
            axis.plot(one["recorded"].values, ".", color="black", markersize=4, label="recorded")
            axis.plot(one["model"].values, linewidth=1, label="calibrated model")
            title = f"{plain(str(one['node'].item()))}: NMSE {number(float(one['error']))}"
            axis.set_title(title, loc="left", fontsize=10)
            unit = str(one["units"].item())
            axis.set_ylabel("reading" if unit in ("", "1") else plain(unit))
        axes[-1, 0].set_xlabel("held-out row")
        figure.legend(
            *axes[0, 0].get_legend_handles_labels(),
            loc="outside upper right",
            ncols=2,
            frameon=False,
        )
        return figure

    def __repr__(self) -> str:
        rows = [
            [key, f"{self.start[key]:.5g}", f"{value:.5g}", _interval(self.intervals[key])]
            for key, value in self.values.items()
        ]
        return "\n".join(
            [
                grid(["parameter", "start", "fitted", "95 % interval"], rows, [1, 2]),
                f"Held-out NMSE of the median reading: {number(self.error)}",
                *(wrapped(note, "  * ", "    ") for note in self.notes),
            ]
        )


def _interval(ends: tuple[float, float] | None) -> str:
    return "not determined" if ends is None else "{:.5g} to {:.5g}".format(*ends)
