"""Putting rows, or a list of spikes, on an even clock."""

import math
from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import counted, must
from rcsub._io.field import Contents, Field, require_size
from rcsub._io.files import natural
from rcsub._io.select import Selector, select_one
from rcsub._recordings import clock
from rcsub._recordings.gaps import LEAK
from rcsub._recordings.series import Roles

_ROUNDING = 1e-6
"""Of a step: a stamp this near to a tick is at that tick."""


def _require_step(seconds: float, option: str) -> None:
    if not 0 < seconds < math.inf:
        raise must(option, "be above 0", seconds, "Give the length of a step in seconds")


@dataclass
class Resampling:
    """Gives each tick the last row at or before it. With `interpolate`, the states follow a line
    to the next row; a drive and a target never do."""

    interval: float
    start: float | None = None
    interpolate: bool = False
    rows: int = 0
    ticks: int = 0
    oldest: float = 0.0

    def __post_init__(self) -> None:
        _require_step(self.interval, "--resample")

    def apply(self, roles: Roles) -> Roles:
        clock.require_rising(roles["time"])
        stamps = roles["time"].values[:, 0]
        start, slack = stamps[0] if self.start is None else self.start, _ROUNDING * self.interval
        if not stamps[0] - slack <= start <= stamps[-1]:
            within = f"lie on the clock, from {stamps[0]:g} to {stamps[-1]:g} s"
            raise must("--start", within, start, "Leave it out to start with the first row")
        count = int(min((stamps[-1] - start + slack) / self.interval, 1e18)) + 1
        require_size(8 * count * (len(roles["states"].labels) + 2), "the resampled recording")
        ticks = start + self.interval * np.arange(count)
        last = (np.searchsorted(stamps, ticks + slack, side="right") - 1).clip(0)
        self.rows, self.ticks = self.rows + len(stamps), self.ticks + count
        self.oldest = max(self.oldest, float((ticks - stamps[last]).max()))
        found = {role: series.with_values(series.values[last]) for role, series in roles.items()}
        if self.interpolate:
            lines = [np.interp(ticks, stamps, node) for node in roles["states"].values.T]
            found["states"] = roles["states"].with_values(np.transpose(lines))
        return found | {"time": roles["time"].with_values(ticks[:, None])}

    def notes(self) -> list[str]:
        how = (
            f"along lines between rows, {LEAK}"
            if self.interpolate
            else "each from the last row before"
        )
        held = self.oldest > _ROUNDING * self.interval
        age = f"; the last row was at most {clock.written(self.oldest)} old" if held else ""
        steps = f"{self.ticks} of {clock.written(self.interval)}"
        return [f"resampled {self.rows} rows to {steps}, {how}{age}"]


@dataclass(frozen=True)
class Binning:
    """Row k counts each electrode's spikes from start + k width up to, and without, the next."""

    width: float
    start: float = 0.0

    def __post_init__(self) -> None:
        _require_step(self.width, "--bin")

    def apply(
        self,
        trials: list[Contents],
        time: Selector,
        electrode: Selector,
        steps: int,
        notes: list[str],
    ) -> list[Contents]:
        """Each trial's counts. Silent bins at the end make up the `steps` of the drive."""
        spikes = [self._spikes(trial, time, electrode) for trial in trials]
        names = sorted({name for _, labels in spikes for name in labels.tolist()}, key=natural)
        count = int(max(bins.max() for bins, _ in spikes)) + 1
        if count < 2:
            raise must("The spikes", "span several bins", "fewer", "Check --bin and --start")
        silence = max(np.diff(np.sort(bins)).max(initial=0) for bins, _ in spikes)
        fitting = (n for n in (steps, steps / len(trials)) if count <= n <= count + 2 * silence + 1)
        count = int(next((n for n in fitting if n == int(n)), count))
        require_size(8 * count * len(names) * len(trials), "the counts of spikes")
        total, early = sum(len(b) for b, _ in spikes), sum(int((b < 0).sum()) for b, _ in spikes)
        notes.append(
            f"counted {total - early} spikes of {counted(len(names), 'electrode')} in {count} bins "
            f"of {clock.written(self.width)} from {self.start:g} s"
            + (f", and left out {early} before that" if early else "")
        )
        return [
            Contents(
                trial.name,
                [
                    Field(name, (count,), counts.copy, interval=self.width)
                    for name in names
                    for kept in [bins[(labels == name) & (bins >= 0)].astype(np.intp)]
                    for counts in [np.bincount(kept, minlength=count)]
                ],
            )
            for trial, (bins, labels) in zip(trials, spikes, strict=True)
        ]

    def _spikes(
        self, trial: Contents, time: Selector, electrode: Selector
    ) -> tuple[Floats, np.ndarray]:
        column = select_one(trial, electrode, "With --bin, --states names the electrodes and")
        labels = column.as_text()
        stamps = clock.read_stamps(
            select_one(trial, time, "--time"), trial.name, slice(None), None, []
        )
        if len(labels) != len(stamps) or not all(labels):
            thing, remedy = f"{trial.name}: {column.label}", "Check --states and --time"
            raise must(thing, "name the electrode of every spike", "missing for some", remedy)
        return np.floor((stamps.values[:, 0] - self.start) / self.width + _ROUNDING), labels
