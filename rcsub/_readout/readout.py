"""A fitted readout, which can be applied to other states."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats
from rcsub._devices.drive import Drive
from rcsub._readout.columns import in_order
from rcsub._readout.features import Features
from rcsub._readout.ridge import Triangle


@dataclass(frozen=True, eq=False)
class Readout:
    """y = ((x - mean) / scale) @ weights + intercept, for features x.

    Attributes:
        mean, scale: Of each feature, over the training rows.
        weights: Shape (feature, output), for standardised features.
        intercept, penalty: One for each output.
        features: How x is made from the readings. By default it is the readings.
        nodes: The readings' names, if they had any.
        among_more: Whether they were picked from more.
        origin: The substrate and seed that gave them, if known.
        input_range: If the input follows the readings, the values that it sees as -1 and 1.
    """

    mean: Floats
    scale: Floats
    weights: Floats
    intercept: Floats
    penalty: Floats
    features: Features = field(default_factory=Features)
    nodes: tuple[str, ...] | None = None
    among_more: bool = False
    input_range: tuple[Floats, Floats] | None = None
    origin: Any = None
    flat: bool = False
    _rows: Triangle | None = field(default=None, repr=False)

    @property
    def rank(self) -> int | None:
        """How many independent directions the training rows had; None if they were not kept."""
        return self._rows.rank if self._rows else None

    @property
    def columns(self) -> list[str]:
        """The names of the measured values from which the features are made."""
        inputs = [f"input {channel}" for channel in range(self._n_inputs)]
        return [*(self.nodes or map(str, range(self._width - self._n_inputs))), *inputs]

    def __call__(self, features: Floats) -> Floats:
        """Map features, one row or many, to outputs."""
        return (features - self.mean) @ (self.weights / self.scale[:, None]) + self.intercept

    def predict(self, states: xr.Dataset | ArrayLike) -> xr.DataArray:
        """Return an output for every row: (time, output), or (time,) for a flat target.

        Readings are matched by name wherever both they and the training rows have names. If the
        readout also sees the input, an array must end with it, scaled as the device saw it.
        """
        dataset = states if isinstance(states, xr.Dataset) else xr.Dataset()
        if self.input_range is not None and "input" in dataset:
            width, given = self._width - self._n_inputs, dataset["input"]
            drive = Drive(in_order(given, None, self._n_inputs, "The input"), *self.input_range)
            readings = in_order(states, self.nodes, width, "The states", self.among_more)
            readings = np.hstack([readings, drive.scale(drive.input)])
        else:
            names = self.nodes and tuple(self.columns)
            readings = in_order(states, names, self._width, "The states", self.among_more)
        if self.origin and origin_of(dataset) not in (None, self.origin):
            warnings.warn(
                "These states come from another device than the readout was fitted on. "
                "Simulate with the same substrate and seed to get the same device.",
                stacklevel=2,
            )
        coords = {key: dataset[key] for key in ("time", "trial") if key in dataset.coords}
        values = self(
            self.features(readings, coords["trial"].values if "trial" in coords else None)
        )
        outputs = xr.DataArray(values, coords, ("time", "output"), name="prediction")
        return outputs.squeeze("output") if self.flat else outputs

    @property
    def _n_inputs(self) -> int:
        return 0 if self.input_range is None else len(self.input_range[0])

    @property
    def _width(self) -> int:
        centre = self.features.centre
        return len(self.mean) // (self.features.lags + 1) if centre is None else len(centre)


def origin_of(states: xr.Dataset) -> Any:
    attrs = states.attrs
    return (attrs["substrate"], attrs.get("seed")) if attrs.get("substrate") else None
