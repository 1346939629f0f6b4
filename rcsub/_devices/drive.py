"""The drive: an input series, and how a device is to be given it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from rcsub._base.arrays import Floats, Indices, as_floats, as_series, digest
from rcsub._base.errors import must

_MOST_RMS, _MOST_PEAK = 1.5, 10.0
"""Beyond either, in half-ranges from the middle, an input is far outside its range."""


@dataclass(frozen=True, eq=False)
class Drive:
    """An input series in its own units, and the range that a device sees as [-1, 1].

    Attributes:
        input: Shape (time, channel), or (time,) for one channel.
        low, high: The input values that map to -1 and 1; one number, or one for each channel.
        target: Shape (time, output), for a target that cannot be computed from the input.
        trial: A number for each row, if the rows are trials laid end to end.
        lead_in: Steps of constant input that bring the device to rest before row 0. If there are
            any, every trial starts from that rest; otherwise from a new random state.
        redraws: How many series were discarded before this one.
        drawn_by: For a state dataset's drive, the record of the task that drew it, if any.
        rest: The input during the lead-in; by default `low`.
        group: A number for each row, if examples that belong together, as one speaker's do, must
            be held out together.
        outputs: A name for each column of the target, such as its class.
    """

    input: Floats
    low: float | Floats = -1.0
    high: float | Floats = 1.0
    target: Floats | None = None
    trial: Indices | None = None
    lead_in: int = 0
    redraws: int = 0
    drawn_by: Mapping[str, Any] | None = None
    rest: float | Floats | None = None
    group: Indices | None = None
    outputs: Sequence[str] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "input", as_series(self.input, "The input"))
        for key in ("low", "high"):
            bound = as_floats(getattr(self, key), "The input range")
            if bound.size not in (1, self.n_channels):
                raise must(
                    "The input range",
                    f"hold one bound, or one for each of {self.n_channels} channels",
                    f"{bound.size} long",
                    "Give (low, high)",
                )
            object.__setattr__(self, key, np.broadcast_to(bound.ravel(), self.n_channels).copy())
        if np.any(self.low >= self.high):
            found = f"from {self.low} to {self.high}"
            raise must("The input range", "rise", found, "Give (low, high) with low below high")
        if self.target is not None:
            object.__setattr__(self, "target", as_series(self.target, "The target"))
            require_rows(self.target, len(self.input), "The target")

    @classmethod
    def spanning(cls, input: ArrayLike, rows: slice | Indices, **fields: Any) -> Self:
        """Make a drive whose range is that of its training `rows`, channel by channel."""
        series = as_series(input, "The input")
        low, high = series[rows].min(axis=0), series[rows].max(axis=0)
        flat = low == high  # a constant channel maps to 0
        return cls(series, low - flat, high + flat, **fields)

    @classmethod
    def of(cls, states: xr.Dataset) -> Self:
        """Recover the drive of a state dataset. One that holds only classes had a constant one."""
        series: list[Any] = [np.zeros(states.sizes["time"]), -1.0, 1.0]
        if "input" in states:
            series = [states[key].values for key in ("input", "input_low", "input_high")]
        named = "target" in states and "target_name" in states.coords
        return cls(
            series[0],
            series[1],
            series[2],
            outputs=list(map(str, states["target_name"].values)) if named else None,
            target=states["target"].values if "target" in states else None,
            trial=states["trial"].values if "trial" in states.coords else None,
            redraws=states.attrs.get("redraws", 0),
            drawn_by=states.attrs.get("task"),
        )

    @property
    def n_channels(self) -> int:
        return int(self.input.shape[1])

    def scale(self, values: Floats) -> Floats:
        """Map inputs to the device's units: s = (2 u - high - low) / (high - low)."""
        return (2 * values - (self.high + self.low)) / (self.high - self.low)

    def require_in_range(self, rows: slice, remedy: str) -> None:
        """Refuse an input that would saturate a device. Normal noise of unit variance passes."""
        scaled = self.scale(self.input[rows])
        size = np.maximum(
            np.linalg.norm(scaled, axis=0) / len(scaled) ** 0.5 / _MOST_RMS,
            np.abs(scaled).max(axis=0) / _MOST_PEAK,
        )
        if size[channel := int(size.argmax())] > 1:
            values, low, high = self.input[rows, channel], np.ravel(self.low), np.ravel(self.high)
            raise must(
                "The input" if self.n_channels == 1 else f"Channel {channel} of the input",
                f"lie near [{low[channel]:g}, {high[channel]:g}], the range that devices are made "
                "for",
                f"spread from {values.min():.3g} to {values.max():.3g}",
                remedy,
            )

    def head(self, rows: int) -> Self:
        """Return the first `rows` rows."""
        return self.during(slice(rows))

    def during(self, rows: slice | Indices) -> Self:
        """Return those rows. In any order of them, two trials stay two."""
        trial = self.trial
        if trial is not None and not isinstance(rows, slice):
            trial = np.cumsum(np.r_[0, trial[1:] != trial[:-1]])
        by_row: dict[str, Any] = {"target": self.target, "trial": trial, "group": self.group}
        cut = {key: values[rows] for key, values in by_row.items() if values is not None}
        return replace(self, input=self.input[rows], **cut)

    def resting(self) -> Floats:
        """The lead-in, as the device sees it."""
        level = -1.0 if self.rest is None else self.scale(np.asarray(self.rest))
        return np.full((self.lead_in, self.n_channels), level)

    def fingerprint(self) -> str:
        """Hash what a device feels, so that tasks with one drive can share a simulation."""
        return digest([self.input, self.low, self.high, self.trial, self.resting()])


def require_rows(values: NDArray[Any], rows: int, thing: str) -> None:
    if len(values) != rows:
        raise must(
            thing,
            f"have {rows} rows, one for each time step",
            f"{len(values)} rows long",
            "Cut them to the same steps",
        )


def trial_slices(trial: NDArray[Any] | None, rows: int) -> list[slice]:
    """The rows of each trial."""
    edges = [] if trial is None else (np.flatnonzero(trial[1:] != trial[:-1]) + 1).tolist()
    return [slice(*pair) for pair in zip([0, *edges], [*edges, rows], strict=True)]
