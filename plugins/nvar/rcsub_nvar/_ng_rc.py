"""The experiment `ng-rc`."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_nvar._substrate import NVAR

if TYPE_CHECKING:
    from matplotlib.figure import Figure

START = (17.67715816276679, 12.931379185960404, 43.91404334248268)
STEP, TRAINING_ROWS, FORECAST_ROWS, RIDGE = 0.025, 400, 44, 2.5e-6
_SHOWN_ROWS, _FAILED = 240, 0.1
_SOLVERS: dict[str, dict[str, str | float]] = {
    "their solver": {"method": "RK23"},
    "accurate data": {"method": "DOP853", "rtol": 1e-10, "atol": 1e-10},
}


class NextGeneration(rcsub.Experiment):
    """Gauthier et al. (2021) forecast Lorenz from 400 rows with two taps and their products.

    Their series comes from RK23 at SciPy's default tolerances. The same model is also fitted to an
    accurate series, where it mostly fails. An error is the RMS over 44 steps, over the root of the
    summed variances, and they give its mean over ten windows. After three windows the series
    depends on the processor's round-off, and a rare window diverges, so that mean is partly luck.
    What is judged is the median over 100 windows, or over 500 at the full size.
    """

    name = "ng-rc"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        windows = 500 if setup.full else 100
        runs = {label: _forecasts(lorenz(10 * windows + 15, label), windows) for label in _SOLVERS}
        found = xr.concat(list(runs.values()), "data").assign_coords(data=np.array([*runs], object))
        theirs, accurate = (np.nan_to_num(run["error"].values, nan=np.inf) for run in runs.values())
        errors = theirs.reshape(-1, 10).mean(axis=1)
        error = float(np.median(theirs))
        training = float(runs["their solver"]["training"].mean())
        findings = [
            Finding(
                "training error", training, 9e-5 < training < 1.2e-4, "9e-5 to 1.2e-4", 1.06e-4
            ),
            Finding("forecast error", error, 1.3e-3 < error < 3.5e-3, "1.3e-3 to 3.5e-3"),
            Finding("its mean over the first ten windows", errors[0], published=2.4e-3),
            Finding("the median of such means", np.median(errors)),
            Finding("share of windows with an error above 0.1", np.mean(theirs > _FAILED)),
            Finding("the same on accurate data", np.mean(accurate > _FAILED)),
        ]
        return rcsub.Outcome(findings, {"forecasts": found}, {self.name: _draw(found)})


def lorenz(duration: float, solver: str) -> Floats:
    from scipy.integrate import solve_ivp

    def velocity(_: float, at: Floats) -> list[float]:
        x, y, z = at
        return [10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z]

    times = STEP * np.arange(round(duration / STEP) + 1)
    return np.asarray(
        solve_ivp(velocity, times[[0, -1]], START, t_eval=times, **_SOLVERS[solver]).y.T
    )


def _forecasts(series: Floats, windows: int) -> xr.Dataset:
    """The windows start at t = 5, 15, 25 and so on."""
    norm = np.sqrt(series.var(axis=0).sum())
    firsts = (round((5 + 10 * window) / STEP) for window in range(windows))
    misses, outputs, truths = map(
        np.array, zip(*(forecast(series, row) for row in firsts), strict=True)
    )
    gaps = (outputs - truths)[:, :FORECAST_ROWS]
    return xr.Dataset(
        {
            "training": ("window", np.sqrt(np.square(misses).mean(axis=(1, 2))) / norm),
            "error": ("window", np.sqrt(np.square(gaps).mean(axis=(1, 2))) / norm),
            "output": (("shown", "step", "coordinate"), outputs[:10]),
            "truth": (("shown", "step", "coordinate"), truths[:10]),
        }
    )


def forecast(series: Floats, first: int) -> tuple[Floats, Floats, Floats]:
    """The training residuals, and a free run with its truth. Both start on the last training row.

    Unlike rcsub's readout, theirs fits the increment to raw features, and penalises the constant.
    """
    device, rng = NVAR(taps=2, degree=2).device(3), rcsub.stream(0, "ng-rc")
    last = first + TRAINING_ROWS - 1
    state, readings = device.run(device.initial_state(rng), series[first - 2 : last], rng)
    features = np.column_stack([np.ones(TRAINING_ROWS), readings[1:]])
    increments = np.diff(series[first - 1 : last + 1], axis=0)
    penalised = np.vstack([features, RIDGE**0.5 * np.eye(features.shape[1])])
    weights = np.linalg.lstsq(penalised, np.pad(increments, ((0, features.shape[1]), (0, 0))))[0]
    loop = rcsub.close_loop(device, lambda x: x[:3] + weights[0] + x @ weights[1:], n_feedback=3)
    with np.errstate(all="ignore"):
        _, run = loop.run(loop.start(state, series[last]), np.empty((_SHOWN_ROWS, 0)), rng)
    return features @ weights - increments, run[:, -3:], series[last:][:_SHOWN_ROWS]


def _draw(found: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(2, 2, size=(8.4, 4.8), sharex=True, sharey="row")
    times = STEP * np.arange(_SHOWN_ROWS)
    for label, (top, bottom), colour in zip(_SOLVERS, axes.T, rcsub.COLOURS, strict=False):
        run = found.sel(data=label)
        top.plot(times, run["truth"][0, :, 0], color="black", linewidth=0.8, label="truth")
        top.plot(times, run["output"][0, :, 0], color=colour, label="first free run")
        top.set_title(label.capitalize(), loc="left", fontsize=10)
        top.legend(frameon=False, fontsize=8, ncols=2, loc="upper right")
        distances = np.linalg.norm((run["output"] - run["truth"]).values, axis=2)
        bottom.semilogy(times[1:], distances[:, 1:].T, color=colour, linewidth=0.7, alpha=0.6)
        bottom.axvline(STEP * FORECAST_ROWS, color="grey", linestyle=":")
        bottom.set_xlabel("time; the error is scored up to the dotted line")
    axes[0, 0].set(ylabel="x", ylim=(-25, 32))
    axes[1, 0].set(ylabel="distance, in ten windows", ylim=(1e-5, 1e3))
    return figure
