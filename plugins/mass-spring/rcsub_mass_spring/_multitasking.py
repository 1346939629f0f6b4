"""The experiment `multitasking`."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_mass_spring._bodies import body_seeds, draw_body, median_body
from rcsub_mass_spring._substrate import MassSpring

if TYPE_CHECKING:
    from matplotlib.figure import Figure

HOLD = 0.001  # s
WASHOUT, TEST, SHOWN = 30_000, 15_000, 2000  # steps
_FREQUENCIES = (2.11, 3.73, 4.33)  # Hz

BODY: dict[str, Any] = {"k1": 100, "k3": 200, "d1": 1, "d3": 2, "drag": 3, "force": 3}

# Each task, the amplitude of its input, and the NMSE that the median body must stay below.
_TASKS = {
    "Volterra": ("volterra", 1.0, 0.01),
    "NARMA2": ("narma-sines:order=2", 0.2, 0.2),
    "NARMA10": ("narma-sines:order=10", 0.2, 0.2),
}


class Multitasking(rcsub.Experiment):
    """One mass-spring body computes three nonlinear filters at once, with a readout for each.

    After Hauser et al. (2011). A product of three sines shakes the body, and linear readouts of the
    same spring extensions give a Volterra filter, NARMA2 and NARMA10. The control is a linear
    filter of the input with as many taps as the body has springs.
    """

    name = "multitasking"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        # The input repeats after 100 s, so longer training would include the test rows.
        count, training = (25, 80_000) if setup.full else (5, 30_000)
        time = HOLD * np.arange(WASHOUT + training + TEST)
        drive = np.sin(2 * np.pi * np.outer(time, _FREQUENCIES)).prod(axis=1, keepdims=True)
        targets = np.column_stack(
            [rcsub.task(task).targets(scale * drive) for task, scale, _ in _TASKS.values()]
        )
        body, seeds = MassSpring(**BODY, hold=HOLD), body_seeds(setup.seed, count)
        outputs = []
        with rcsub.progress("Bodies", count) as advance:
            for seed in seeds:
                states = rcsub.simulate(body, drive, seed=seed)["states"].values
                outputs.append(_predict(states, targets))
                advance()
        padded = np.pad(drive[:, 0], (body.n_readings - 1, 0))
        taps = np.lib.stride_tricks.sliding_window_view(padded, body.n_readings)
        truth = targets[-TEST:]
        errors = [rcsub.NMSE.by_target(output, truth) for output in outputs]
        found = xr.Dataset(
            {
                "input": ("time", drive[-TEST:, 0]),
                "target": (("time", "task"), truth),
                "output": (("body", "time", "task"), np.array(outputs)),
                "nmse": (("body", "task"), np.array(errors)),
                "linear_nmse": ("task", rcsub.NMSE.by_target(_predict(taps, targets), truth)),
            },
            coords={
                "time": ("time", time[-TEST:], {"units": "s"}),
                "task": np.array(list(_TASKS), dtype=object),
                "body": seeds,
            },
        )
        return rcsub.Outcome(_findings(found), {"test": found}, {self.name: _draw(found, body)})


def _predict(features: Floats, targets: Floats) -> Floats:
    """Fit a readout for each target on the training rows, and apply it to the test rows."""
    return rcsub.fit(features[:-TEST], targets[:-TEST], washout=WASHOUT)(features[-TEST:])


def _findings(found: xr.Dataset) -> list[Finding]:
    rows = []
    for task, (_, _, limit) in _TASKS.items():
        error = float(found["nmse"].sel(task=task).median())
        linear = float(found["linear_nmse"].sel(task=task))
        rows += [
            Finding(f"{task}: NMSE of the median body", error, error < limit, f"below {limit:g}"),
            Finding(f"{task}: NMSE of a linear filter", linear, linear > error, "above the body's"),
        ]
    return rows


def _draw(found: xr.Dataset, body: MassSpring) -> "Figure":
    shown = found.isel(body=median_body(found["nmse"].mean("task").values), time=slice(SHOWN))
    figure, axes = rcsub.new_figure(4, 2, size=(9, 5.4), sharex="col", width_ratios=(1, 2.3))
    for axis in axes[:, 0]:
        axis.remove()
    picture = figure.add_subplot(axes[0, 1].get_gridspec()[:, 0])
    draw_body(picture, body.device(1, int(shown["body"])), {"driven": slice(1)})
    axes[0, 1].plot(shown["time"], shown["input"], color="black", linewidth=1)
    axes[0, 1].set_title("Input", loc="left", fontsize=10)
    for axis, task, colour in zip(axes[1:, 1], _TASKS, rcsub.COLOURS, strict=False):
        one = shown.sel(task=task)
        axis.plot(one["time"], one["target"], color="lightgrey", linewidth=4)
        axis.plot(one["time"], one["output"], color=colour, linewidth=1.2)
        title = f"{task}: readout on target, NMSE {float(one['nmse']):.2g}"
        axis.set_title(title, loc="left", fontsize=10)
    axes[-1, 1].set_xlabel("time (s)")
    return figure
