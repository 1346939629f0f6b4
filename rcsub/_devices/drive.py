"""The drive: an input series, and how a device is to be given it."""

from collections.abc import Mapping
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
        lead_in: Steps at `low` that bring the device to rest before row 0. If there are any,
            every trial starts from that rest; otherwise from a new random state.
        redraws: How many series were discarded before this one.
        drawn_by: For a state dataset's drive, the record of the task that drew it, if any.
    """

    input: Floats
    low: float | Floats = -1.0
    high: float | Floats = 1.0
    target: Floats | None = None
    trial: Indices | None = None
    lead_in: int = 0
    redraws: int = 0
    drawn_by: Mapping[str, Any] | None = None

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
        """Recover the drive of a state dataset."""
        return cls(
            states["input"].values,
            states["input_low"].values,
            states["input_high"].values,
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
        return replace(
            self,
            input=self.input[:rows],
            target=None if self.target is None else self.target[:rows],
            trial=None if self.trial is None else self.trial[:rows],
        )

    def reordered(self, rows: Indices) -> Self:
        """Return it with whole trials in another order."""
        lengths = [each.stop - each.start for each in trial_slices(self.trial, len(self.input))]
        return replace(
            self,
            input=self.input[rows],
            target=None if self.target is None else self.target[rows],
            trial=np.repeat(np.arange(len(lengths)), lengths)[rows],
        )

    def fingerprint(self) -> str:
        """Hash what a device feels, so that tasks with one drive can share a simulation."""
        return digest([self.input, self.low, self.high, self.trial, self.lead_in])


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
