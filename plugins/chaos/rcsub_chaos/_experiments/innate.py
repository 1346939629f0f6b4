"""Innate training: a timed response and two drawings from a network that stays chaotic."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_chaos._experiments.findings import above, below, reported
from rcsub_chaos._innate.cued import Cued
from rcsub_chaos._innate.training import train_innate, train_outputs
from rcsub_chaos._training import nmse, resampled

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRIALS, _SHOWN_UNITS = 10, 3
_PUSH, _AFTER, _TAIL = 0.5, 2.0, 0.15
_TIMING_PUSHED_AT, _DRAWING_PUSHED_AT = 0.5, 0.2
_CONDITIONS = ("before training", "after training", "after training, pushed")


def drawings() -> list[Floats]:
    """A heart, and three loops of cursive."""
    q = np.linspace(0, 2 * np.pi, 1000)
    heart = [np.sin(q) ** 3, np.cos(np.outer(q, [1, 2, 3, 4])) @ np.array([13, -5, -2, -1]) / 16]
    loops = [q / np.pi - 1 + 0.35 * np.sin(3 * q), -0.7 * np.cos(3 * q)]
    return [np.column_stack(heart), np.column_stack(loops)]


class Innate(rcsub.Experiment):
    """Innate training makes a chaotic trajectory stable enough to time and draw (Laje 2013).

    400 units time 1 s, and 400 more draw two curves. With `--full` there are 800 each at the
    gain of the authors' scripts, the interval is 2 s, and the drawings take 1.3 s.
    """

    name = "innate"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        timer, writer = Cued(), Cued(cues=2, window=0.7)
        if setup.full:
            timer = Cued(size=800, window=2 + _TAIL, gain=1.5, min_exponent=0.02)
            writer = Cued(size=800, cues=2, window=1.3, gain=1.5, input_scale=2, min_exponent=0.01)
        findings, timing = _timing(timer, setup.seed)
        more, drawing = _drawing(writer, setup.seed)
        return rcsub.Outcome(
            findings + more,
            {"timing": timing, "drawing": drawing},
            {"innate": _draw_timing(timing), "drawing": _draw_curves(drawing)},
        )


def _before_and_after(network: Cued, curves: list[Floats], seed: int) -> tuple[Cued, Cued]:
    """Any error is accepted here, so that a miss shows in the findings and the figures."""
    untrained = network.drawn(seed)
    trained = train_innate(untrained, tolerance=None, seed=seed)
    return (
        train_outputs(untrained, curves, tolerance=None, seed=seed),
        train_outputs(trained, curves, tolerance=None, seed=seed),
    )


def _conditions(
    before: Cued, after: Cued, cue: int, beyond: float, at: float, seed: int
) -> xr.Dataset:
    runs = []
    for network, push in ((before, 0), (after, 0), (after, _PUSH)):
        run = network.trials(cue, _TRIALS, after=beyond, push=push, push_at=at, seed=seed)
        run["spread"] = run["rates"].var("trial").mean("unit") ** 0.5
        runs.append(run.isel(unit=slice(-_SHOWN_UNITS, None)).copy(deep=True))
    return xr.concat(runs, "condition").assign_coords(condition=np.array(_CONDITIONS, object))


def _timing(network: Cued, seed: int) -> tuple[list[Finding], xr.Dataset]:
    target = network.peak(network.window - _TAIL)
    before, after = _before_and_after(network, [target], seed)
    data = _conditions(before, after, 0, _AFTER, _TIMING_PUSHED_AT, seed)
    scored = data["output"].values[:, :, data["in_window"].values, 0]
    r2 = [float(np.mean(np.corrcoef(target, trials)[0, 1:] ** 2)) for trials in scored]
    findings = [
        below("timing R², before training", r2[0], 0.4),
        above("timing R², after training", r2[1], 0.95),
        reported("timing R², after training, pushed", r2[2]),
        above("exponent on the trajectory, before (1/s)", before.exponent(0, seed=seed), 1),
        below("exponent on the trajectory, after (1/s)", after.exponent(0, seed=seed), 1),
        reported("exponent away from it, before (1/s)", before.exponent(seed=seed)),
        reported("exponent away from it, after (1/s)", after.exponent(seed=seed)),
    ]
    return findings, data.assign(target=("step", target))


def _drawing(network: Cued, seed: int) -> tuple[list[Finding], xr.Dataset]:
    before, after = _before_and_after(network, drawings(), seed)
    cues = [
        _conditions(before, after, cue, 0, _DRAWING_PUSHED_AT, seed) for cue in range(network.cues)
    ]
    data = xr.concat(cues, "cue").isel(time=cues[0]["in_window"].values)[["output"]]
    targets = resampled(drawings(), network.cues, "cue", data.sizes["time"])
    errors = [max(map(nmse, drawn, targets)) for drawn in data["output"].values.swapaxes(0, 1)]
    findings = [
        reported("NMSE of the worse drawing, before training", errors[0]),
        below("NMSE of the worse drawing, after training", errors[1], 0.05),
        reported("NMSE of the worse drawing, pushed", errors[2]),
    ]
    return findings, data.assign(target=(("cue", "time", "axis"), targets))


def _draw_timing(data: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(3, 3, size=(10, 6), sharex=True, sharey="row")
    time, window = data["time"].values, data["time"].values[data["in_window"].values]
    for (rates, output, spread), name in zip(axes.T, _CONDITIONS, strict=True):
        run = data.sel(condition=name)
        for unit, traces in enumerate(run["rates"].values[:5].T):
            rates.plot(time, traces + 2.3 * unit, color=rcsub.COLOURS[unit], linewidth=0.5)
        rates.set(title=name, yticks=[])
        output.plot(window, data["target"], color="0.7", linewidth=3.5)
        output.plot(window, run["output"].values[:, data["in_window"], 0].T, "k", linewidth=0.3)
        spread.semilogy(time, run["spread"], color="k", linewidth=0.8)
        spread.set(xlabel="time after the cue (s)", xlim=time[[0, -1]], ylim=(3e-3, 1))
        for axis in (rates, output, spread):
            axis.axvspan(0, window[-1], color="0.94", zorder=0)
    for axis in axes[:, -1]:
        axis.axvline(_TIMING_PUSHED_AT, color=rcsub.COLOURS[4], linewidth=0.8, linestyle="--")
    labels = ("three units, five trials", "output and target", "spread between trials")
    for axis, label in zip(axes[:, 0], labels, strict=True):
        axis.set_ylabel(label)
    figure.suptitle("Shaded: the trained window. Thick grey: the target. Dashed: the push.")
    return figure


def _draw_curves(data: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(data.sizes["cue"], 3, size=(8, 5), sharex=True, sharey=True)
    for (cue, condition), axis in np.ndenumerate(axes):
        axis.plot(*data["target"].values[cue].T, color="0.8", linewidth=4)
        axis.plot(*data["output"].values[cue, condition].T, color=rcsub.COLOURS[cue], linewidth=0.5)
        axis.set(title="" if cue else _CONDITIONS[condition], aspect="equal")
        axis.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.3), xticks=(-1, 0, 1), yticks=(-1, 0, 1))
        axis.set(xlabel="output 0", ylabel=f"cue {cue}: output 1")
        axis.label_outer()
    figure.suptitle(f"{_TRIALS} trials over the target (grey)")
    return figure
