"""The experiment `chaotic-flows`."""

from typing import TYPE_CHECKING, Literal

import numpy as np
import xarray as xr
from numpy.lib.npyio import NpzFile

import rcsub
from rcsub import Finding, Floats, param

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILE = "trajectories-30.npz"
WINDOWS = (0, 304, 608, 912, 1216)
_EXPECTED = {"parroting": (0.9, 1.5), "esn": (4, 10), "polynomial": (5, 10)}
"""Median valid periods at the full size, given all coordinates."""


class ChaoticFlows(rcsub.Experiment):
    """Substrates and yardsticks forecast 131 chaotic systems from short contexts.

    The series are Zhang and Gilpin's, at 30 rows a period. Everyone learns from 512 rows, with 100
    ideal readings, and then runs freely for 300. The quick size takes one window of each system,
    and the full size five.
    """

    name = "chaotic-flows"

    substrates: str = param("esn", "The contenders, as in esn+photonic.")
    coordinates: Literal["all", "one", "both"] = param("both", "How many a learner is given.")
    trials: int = param(5, "Tuning trials for each substrate and window.", ge=0)

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        flows = _read(setup)
        ways = ["all", "one"] if self.coordinates == "both" else [self.coordinates]
        each = [self._forecast(flows, given, setup) for given in ways]
        valid = xr.concat(each, "given").assign_coords(given=np.array(ways, object))
        return rcsub.Outcome(
            findings(valid, judged=setup.full),
            {"valid-periods": valid.to_dataset(name="valid")},
            {self.name: _draw(valid)},
        )

    def _forecast(self, flows: dict[str, Floats], given: str, setup: rcsub.Setup) -> xr.DataArray:
        """Valid periods by contender, system and window."""
        from rcsub_chaos._experiments.flow_window import CONTEXT, HORIZON, Window

        starts, channels = WINDOWS[: None if setup.full else 1], None if given == "all" else 1
        tasks = {
            f"{name} {start}": Window(signal=flow[start:][: CONTEXT + HORIZON, :channels])
            for name, flow in flows.items()
            for start in starts
        }
        scores = rcsub.compare(
            self.substrates.split("+"),
            tasks,
            seeds=[setup.seed],
            features=100,
            snr="ideal",
            tune=self.trials,
            searches=1,
            jobs=setup.jobs,
        ).scores
        return xr.DataArray(
            np.nan_to_num(scores.values).reshape(-1, len(flows), len(starts)),
            {
                "contender": scores["contender"].values,
                "system": np.array(list(flows), object),
                "window": list(starts),
            },
        )


def _read(setup: rcsub.Setup) -> dict[str, Floats]:
    from rcsub_chaos._experiments.flow_window import CONTEXT, HORIZON

    places = [setup.data / FILE, setup.data / "chaotic-flows" / FILE] if setup.data else []
    if not (file := next((place for place in places if place.is_file()), None)):
        remedy = "Save the series of y-z-zhang/parroting in it, an array for each system"
        raise rcsub.must(f"The file {FILE}", "be in the folder --data", "not there", remedy)
    try:
        with NpzFile(file) as arrays:  # type: ignore[arg-type]
            flows = {name: rcsub.as_floats(arrays[name], f"{file}: {name}") for name in arrays}
    except rcsub.UsageError:
        raise
    except Exception as error:  # NumPy and zipfile each have their own
        found = f"unreadable ({error})"
        raise rcsub.must(str(file), "hold arrays of numbers", found, "Save it again") from None
    rows = WINDOWS[-1] + CONTEXT + HORIZON
    for name, flow in (flows or {"each array": np.empty(0)}).items():
        if flow.ndim != 2 or len(flow) < rows:
            requirement = f"be (time, coordinate), with {rows} rows or more"
            raise rcsub.must(f"{file}: {name}", requirement, flow.shape, "Save longer series")
    return flows


def findings(valid: xr.DataArray, judged: bool) -> list[Finding]:
    """A system's valid time is its mean over the windows. The best contender comes first."""
    rows = []
    for given, systems in zip(valid["given"].values, valid.mean("window"), strict=True):
        medians, parroting = systems.median("system"), systems.sel(contender="parroting")
        for name in medians.sortby(-medians)["contender"].values:
            median, label = float(medians.sel(contender=name)), f"given {given}, {name}"
            span = _EXPECTED.get(name) if judged and given == "all" else None
            criterion = "{:g} to {:g}".format(*span) if span else ""
            passed = span and span[0] <= median <= span[1]
            rows.append(Finding(f"{label}: median valid periods", median, passed, criterion))
            if name != "parroting":
                wins = float((systems.sel(contender=name) > parroting).mean())
                rows.append(Finding(f"{label}: share of systems won from parroting", wins))
    return rows


def _draw(valid: xr.DataArray) -> "Figure":
    from rcsub_chaos._experiments.flow_window import HORIZON, ROWS_A_PERIOD

    ways = valid.sizes["given"]
    figure, [axes] = rcsub.new_figure(1, ways, size=(1.6 + 3.6 * ways, 3.2), sharey=True)
    for axis, systems in zip(axes, valid.mean("window"), strict=True):
        for own in systems:
            times = np.r_[0, np.sort(own.values)]
            axis.step(
                times, np.linspace(1, 0, len(times)), where="post", label=own["contender"].item()
            )
        seen = "all coordinates" if systems["given"] == "all" else "one coordinate"
        axis.set_title(f"Given {seen}", loc="left", fontsize=10)
        axis.set(xlabel="periods", xlim=(0, HORIZON / ROWS_A_PERIOD - 0.01), ylim=(0, 1.02))
        axis.axhline(0.5, color="grey", linewidth=0.6, linestyle=":")
    axes[0].set_ylabel("share of systems still valid")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return figure
