"""FORCE learning on a chaotic network: one waveform, and three cycles chosen by the input."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub import Floats
from rcsub_chaos._experiments.findings import below, reported
from rcsub_chaos._substrate import Chaotic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_WAVE_PERIOD = 1200
_CYCLE_PERIOD = 200
_CYCLES = ("circle", "eight", "knot")
_TOUR = (0, 1, 2, 0, 2, 1, 0)
"""Holds each of the six ordered switches once."""
_HOLD, _SCORED = 2000, 400
_CUE = 0.5


def four_sines(steps: int) -> Floats:
    phase = 2 * np.pi * np.arange(steps) / _WAVE_PERIOD
    sines = np.sin(np.outer(phase, [1, 2, 3, 4]))
    return np.asarray(sines @ np.array([1, 1 / 2, 1 / 6, 1 / 3]) * (1.3 / 1.5))


def cycles(steps: int) -> Floats:
    """Shape (cycle, time, 2)."""
    q = 2 * np.pi * np.arange(steps) / _CYCLE_PERIOD
    angles = np.array([[q, q + np.pi / 2], [q, 2 * q], [3 * q + 0.5, 2 * q]])
    return np.asarray(np.sin(angles).transpose(0, 2, 1))


class Force(rcsub.Experiment):
    """FORCE learning turns a chaotic network into a generator of four sines (Sussillo 2009).

    1,000 units learn for 12 periods and run freely for 12 more, as in the authors' demonstration.
    That is quick already, so `--full` changes nothing.
    """

    name = "force"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        steps = 12 * _WAVE_PERIOD
        network, target = Chaotic(preset="sussillo2009"), four_sines(2 * steps)
        with rcsub.progress("FORCE", 2) as advance:
            generator = rcsub.force(network, target[:steps], seed=setup.seed, check=False)
            advance()
            free = generator.run(steps)
            advance()
        error, output = generator.training_error[:, 0], free.output[:, 0]
        aligned = rcsub.aligned_error(output[-_WAVE_PERIOD:], target[: 2 * _WAVE_PERIOD])
        findings = [
            below("training error (mean absolute)", np.abs(error).mean(), 0.01),
            below("test error (mean absolute)", np.abs(output - target[steps:]).mean(), 0.15),
            reported("phase-aligned NRMSE, last period", aligned),
        ]
        run = xr.Dataset(
            {
                "output": ("time", np.r_[target[1:steps] + error, output]),
                "target": ("time", target[1:]),
                "learning": ("time", np.arange(1, 2 * steps) < steps),
            },
            {"time": ("time", network.dt * np.arange(1, 2 * steps), {"units": "s"})},
        )
        return rcsub.Outcome(findings, {"run": run}, {"force": _draw_force(run)})


class LimitCycles(rcsub.Experiment):
    """One readout holds three limit cycles in a chaotic network, and the input switches them.

    Three copies of the network learn side by side by FORCE, each with its own constant input and
    cycle. One of them then runs freely through all six switches. It has 500 units, or 1,000 with
    `--full`.
    """

    name = "limit-cycles"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        network = Chaotic(form="echo", size=1000 if setup.full else 500, gain=1.5, input_scale=2)
        teacher, cues = cycles(6000), _CUE * np.eye(len(_CYCLES))
        selected = np.repeat(_TOUR, _HOLD)
        with rcsub.progress("FORCE", 2) as advance:
            held = np.repeat(cues[:, None], teacher.shape[1], axis=1)
            generator = rcsub.force(
                network, teacher, held, washout=200, seed=setup.seed, check=False
            )
            advance()
            output = generator.run(len(selected), cues[selected]).output
            advance()
        settled = output.reshape(len(_TOUR), _HOLD, 2)[1:, -_SCORED:]
        references = cycles(_SCORED + _CYCLE_PERIOD)
        findings = [
            below(
                f"phase-aligned NRMSE, {_CYCLES[before]} to {_CYCLES[after]}",
                rcsub.aligned_error(stretch, references[after]),
                0.1,
            )
            for (before, after), stretch in zip(pairwise(_TOUR), settled, strict=True)
        ]
        run = xr.Dataset(
            {"output": (("time", "axis"), output), "selected": ("time", selected)},
            {"time": ("time", network.dt * np.arange(len(selected)), {"units": "s"})},
        )
        return rcsub.Outcome(findings, {"run": run}, {"limit-cycles": _draw_switches(output)})


def _draw_force(run: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(2, 1, size=(9, 4), sharex=True)
    signal, error = axes[:, 0]
    time, frozen = run["time"].values, run["time"].values[run["learning"].values][-1]
    signal.plot(time, run["target"], color="0.75", linewidth=3, label="target")
    signal.plot(time, run["output"], linewidth=1, label="output")
    signal.set(ylabel="output")
    signal.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False)
    signal.set_title("Learning (shaded), then running freely", loc="left")
    error.semilogy(time, np.abs(run["output"] - run["target"]), linewidth=0.6)
    error.set(xlabel="time (s)", ylabel="absolute error", ylim=(1e-5, 3), xlim=(0, time[-1]))
    for axis in (signal, error):
        axis.axvspan(0, frozen, color="0.94", zorder=0)
    return figure


def _draw_switches(output: Floats) -> "Figure":
    figure, axes = rcsub.new_figure(2, 3, size=(8, 5.4), sharex=True, sharey=True)
    targets, stretches = cycles(_CYCLE_PERIOD + 1), output.reshape(len(_TOUR), _HOLD, 2)[1:]
    for axis, (before, after), stretch in zip(axes.flat, pairwise(_TOUR), stretches, strict=True):
        axis.plot(*targets[after].T, color="0.8", linewidth=4, label="target")
        axis.plot(*stretch[:-_SCORED].T, color="0.4", linewidth=0.4, label="after the switch")
        axis.plot(*stretch[-_SCORED:].T, color=rcsub.COLOURS[0], linewidth=1.2, label="settled")
        axis.set(title=f"{_CYCLES[before]} to {_CYCLES[after]}", aspect="equal")
        axis.set(xlabel="output 0", ylabel="output 1", xticks=(-1, 0, 1), yticks=(-1, 0, 1))
        axis.label_outer()
    lines, labels = axis.get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure
