"""The experiment `gait-switch`."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_salamander._substrate import LIMBS, Salamander

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEGMENTS, INTERVAL = 8, 0.02
SETTLING, WATCHING = 120.0, 5.0
"""Seconds from a random start until a gait is measured, and for which it is."""
RAMP = 30.0
"""Seconds in which the figure's drive rises from 2 to 4."""


class GaitSwitch(rcsub.Experiment):
    """A salamander's spinal cord walks under a weak drive, and swims under a strong one.

    All oscillators of Ijspeert's pattern generator get one drive d. The body's gait is measured at
    drives from 1 to 5, each from a random start, and the drive of the switch is found by bisection.
    """

    name = "gait-switch"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        cord = _Cord(rcsub.stream(setup.seed, "initial state"))
        drives = np.linspace(1, 5, 201 if setup.full else 41).round(9)
        gaits = xr.concat([cord.gait(drive) for drive in drives], "drive")
        ramp = cord.ramp()
        return rcsub.Outcome(
            findings(gaits, cord.switch()),
            {"gaits": gaits, "ramp": ramp},
            {self.name: _draw(gaits, ramp)},
        )


class _Cord:
    """The published network. Its own phases are wanted here, which its readings leave out."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._model = Salamander(preset="ijspeert2007", hold=INTERVAL)
        self._device, self._rng = self._model.device(), rng

    def gait(self, drive: float) -> xr.Dataset:
        """The steady gait. A lag is that of a segment of the left side behind the one before it."""
        phases, sizes = self._follow(np.full(round(WATCHING / INTERVAL) + 1, drive))
        body = phases[:, :-LIMBS]
        frequency = (body[-1] - body[0]) / (math.tau * WATCHING)
        lags = np.angle(np.exp(-1j * np.diff(body[-1, :SEGMENTS])), deg=True)
        return xr.Dataset(
            {
                "frequency": ("oscillator", frequency, {"units": "Hz"}),
                "lag": ("joint", lags, {"units": "°"}),
                "limb_amplitude": sizes[-1, -LIMBS:].max(),
            },
            {"drive": drive},
        )

    def switch(self) -> float:
        """The drive from which the body's wave travels, so that no lag reaches a right angle."""
        walking, swimming = 1.0, 4.9  # so that no step of the search lands on a round number
        while swimming - walking > 1e-5:
            drive = (walking + swimming) / 2
            travels = np.abs(self.gait(drive)["lag"]).max() < 90
            walking, swimming = (walking, drive) if travels else (drive, swimming)
        return (walking + swimming) / 2

    def ramp(self) -> xr.Dataset:
        """Every oscillator's output r (1 + cos θ) while the drive rises."""
        times = INTERVAL * np.arange(round(RAMP / INTERVAL) + 1)
        drives = 2 + 2 * times / RAMP
        phases, sizes = self._follow(drives)
        return xr.Dataset(
            {
                "drive": ("time", drives),
                "output": (("time", "oscillator"), sizes * (1 + np.cos(phases))),
            },
            {"time": ("time", times, {"units": "s"})},
        )

    def _follow(self, drives: Floats) -> tuple[Floats, Floats]:
        """The phases and amplitudes after each drive, once it has settled under the first."""
        inputs = (drives[:, None, None] - self._model.drive) / self._model.amplitude
        settling = inputs[0].repeat(round(SETTLING / INTERVAL), axis=0)
        states = [self._device.run(self._device.initial_state(self._rng), settling, self._rng)[0]]
        for row in inputs:
            states.append(self._device.run(states[-1], row, self._rng)[0])
        phases, sizes, _ = np.split(np.array(states[1:]), 3, axis=1)
        return phases, sizes


def findings(gaits: xr.Dataset, switch: float) -> list[Finding]:
    """The worst departure from each law, over all drives and all oscillators of the body."""
    walk, swim = (gaits.isel(drive=side) for side in (gaits.drive <= 3, gaits.drive > 3))
    departures = [
        ("walking: frequency off 0.2 d, Hz", walk.frequency - 0.2 * walk.drive, 1e-6),
        ("swimming: frequency off 0.2 d + 0.3, Hz", swim.frequency - 0.2 * swim.drive - 0.3, 1e-6),
        ("swimming: lag off 45°", swim.lag - 45, 1e-3),
        ("swimming: amplitude of the limbs", swim.limb_amplitude, 1e-6),
    ]
    rows = []
    for quantity, departure, most in departures:
        worst = float(np.abs(departure.values).max())
        rows.append(Finding(quantity, worst, worst < most, f"below {most:g}"))
    girdle = float(walk.lag.values[:, SEGMENTS // 2 - 1].min())
    return [
        *rows,
        Finding("walking: least lag of segment 5 behind 4, °", girdle, girdle > 90, "above 90"),
        Finding("drive of the switch", switch, abs(switch - 3) < 1e-3, "3 ± 0.001"),
    ]


def _draw(gaits: xr.Dataset, ramp: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(2, 2, size=(8.4, 6.4), height_ratios=(3, 2))
    grid = axes[0, 0].get_gridspec()
    axes[0, 1].remove()
    axes[0, 0].set_subplotspec(grid[0, :])
    _draw_ramp(axes[0, 0], ramp)
    speed, wave = axes[1]
    for colour, gait, drive, side in zip(
        rcsub.COLOURS,
        ("walking", "swimming"),
        (2, 4),
        (gaits.drive <= 3, gaits.drive > 3),
        strict=False,
    ):
        part = gaits.isel(drive=side)
        speed.plot(part.drive, part.frequency.mean("oscillator"), ".", color=colour, label=gait)
        behind = np.cumsum([0, *gaits.lag.sel(drive=drive).values])
        wave.plot(range(1, SEGMENTS + 1), behind, "o-", color=colour, label=f"{gait}, d = {drive}")
    laws = [0.2, 0.6, math.nan, 0.9, 1.3]
    speed.plot([1, 3, 3, 3, 5], laws, color="grey", lw=0.8, zorder=0, label="0.2 d; 0.2 d + 0.3")
    speed.set(xlabel="drive d", ylabel="the body's frequency (Hz)")
    wave.set(xlabel="segment", ylabel="lag behind the head (°)", yticks=range(0, 361, 90))
    for axis in (speed, wave):
        axis.legend(frameon=False, fontsize=9)
    return figure


def _draw_ramp(axis: Any, ramp: xr.Dataset) -> None:
    rows = {f"segment {n + 1}": n for n in range(SEGMENTS)} | {"forelimb": -4, "hindlimb": -2}
    times, walking = ramp.time.values, ramp.drive.values <= 3
    switch = int(walking.sum()) - 1
    for row, oscillator in enumerate(rows.values()):
        trace = 0.85 * ramp.output.values[:, oscillator] - row - 0.35
        axis.plot(times[walking], trace[walking], color=rcsub.COLOURS[0], lw=1.2)
        axis.plot(times[switch:], trace[switch:], color=rcsub.COLOURS[1], lw=1.2)
    axis.axvline(times[switch], color="grey", linestyle=":")
    axis.set_yticks(-np.arange(len(rows)), list(rows))
    axis.set(xlabel="time (s)", xlim=(0, RAMP))
    title = "Outputs of the left side as the drive rises from 2 to 4, passing 3 at the dotted line"
    axis.set_title(title, loc="left", fontsize=10)
