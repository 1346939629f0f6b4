"""The state dataset: what every substrate and every recording hands to the readout."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rcsub._base.arrays import Floats, Indices, as_floats, as_series, digest
from rcsub._base.errors import UsageError, must
from rcsub._base.resources import require_memory
from rcsub._base.version import package_versions
from rcsub._model.model import explain

FORMAT = 1
"""The version of the layout of state datasets and stores."""


class ModelRecord(BaseModel):
    """A substrate or a task with every parameter resolved."""

    name: str
    version: int
    parameters: dict[str, Any]


class StateAttributes(BaseModel):
    """The attributes of a state dataset: states(time, node), input(time, channel), and perhaps
    target(time, output) and a trial(time) coordinate."""

    model_config = ConfigDict(extra="allow")

    rcsub_format: int = Field(ge=1, description="Version of the layout.")
    kind: Literal["states"]
    versions: dict[str, str] = Field(default={}, description="The packages that made it.")
    substrate: ModelRecord | None = Field(default=None, description="What was simulated.")
    task: ModelRecord | None = Field(default=None, description="The task that drew the input.")
    seed: int | None = Field(
        default=None, description="The seed of device, initial state and noise."
    )
    clipped: float = Field(default=0, description="Share of input values that the device clipped.")
    redraws: int = Field(
        default=0, description="Input series discarded because their target diverged."
    )
    recipe: dict[str, Any] | None = Field(default=None, description="How a recording was imported.")
    files: dict[str, str] | None = Field(default=None, description="SHA-256 of each file imported.")
    notes: list[str] = Field(default=[], description="What the import dropped or noticed.")
    range_from_data: bool = Field(
        default=False, description="Whether input_low and input_high are just the input's extremes."
    )
    citation: str | None = None
    licence: str | None = None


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
        recorded: Whether it comes from a state dataset, and so may be in any unit.
        drawn_by: For a recorded drive that a task drew, that task's record.
    """

    input: Floats
    low: float | Floats = -1.0
    high: float | Floats = 1.0
    target: Floats | None = None
    trial: Indices | None = None
    lead_in: int = 0
    redraws: int = 0
    recorded: bool = False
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
            recorded=True,
            drawn_by=states.attrs.get("task"),
        )

    @property
    def n_channels(self) -> int:
        return int(self.input.shape[1])

    def scale(self, values: Floats) -> Floats:
        """Map inputs to the device's units: s = (2 u - high - low) / (high - low)."""
        return (2 * values - (self.high + self.low)) / (self.high - self.low)

    def head(self, rows: int) -> Self:
        """Return the first `rows` rows."""
        return replace(
            self,
            input=self.input[:rows],
            target=None if self.target is None else self.target[:rows],
            trial=None if self.trial is None else self.trial[:rows],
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


def text(labels: Sequence[str]) -> NDArray[np.object_]:
    """Labels in the one string type that zarr stores without a warning."""
    return np.array([str(label) for label in labels], dtype=object)


def state_dataset(
    readings: Floats,
    drive: Drive,
    *,
    labels: Sequence[str],
    units: str | Sequence[str] = "1",
    seconds: Floats | None = None,
    **attributes: Any,
) -> xr.Dataset:
    """Assemble a state dataset. Row t of `readings` is taken after input t was applied."""
    require_rows(readings, len(drive.input), "The states")
    states = xr.Dataset(
        {"states": (("time", "node"), readings), "input": (("time", "channel"), drive.input)},
        coords={
            "time": ("time", np.arange(len(readings)), {"units": "step"})
            if seconds is None
            else ("time", seconds, {"units": "s"}),
            "node": text(labels),
            "units": ("node", text([units] * len(labels) if isinstance(units, str) else units)),
            "input_low": ("channel", drive.low),
            "input_high": ("channel", drive.high),
        },
        attrs={
            "rcsub_format": FORMAT,
            "kind": "states",
            "versions": dict(package_versions()),
            "redraws": drive.redraws,
            **attributes,
        },
    )
    if drive.target is not None:
        states["target"] = (("time", "output"), drive.target)
    if drive.trial is not None:
        states.coords["trial"] = ("time", drive.trial)
    return states


def require_format(found: object, thing: str) -> None:
    if isinstance(found, int) and found > FORMAT:
        raise must(
            f"The format of {thing}",
            f"be {FORMAT} or older for this rcsub",
            f"{found}, which is newer",
            "Upgrade rcsub to open it",
        )


def in_memory(dataset: xr.Dataset, thing: str) -> xr.Dataset:
    """Load what a dataset has left on disk, unless it is too much."""
    remedy = "Open it with xarray.open_zarr, and take the rows that you need with isel(time=...)"
    require_memory(dataset.nbytes, thing, remedy)
    return dataset.compute()


def checked_states(states: object, thing: str = "The state dataset") -> xr.Dataset:
    """Return a state dataset in memory with time first, or say how it breaks the schema.

    Only `states` and `input` must be there, so that a dataset built by hand will do.
    """
    remedy = "Make one with rcsub.simulate or rcsub.recording"
    if not isinstance(states, xr.Dataset):
        raise must(thing, "be an xarray Dataset", f"a {type(states).__name__}", remedy)
    require_format(states.attrs.get("rcsub_format"), thing)
    states = in_memory(states, thing).assign_attrs(
        {"rcsub_format": FORMAT, "kind": "states"} | states.attrs
    )
    layout = {"states": "node", "input": "channel"} | (
        {"target": "output"} if "target" in states else {}
    )
    for key, across in layout.items():
        if key in states and states[key].dims == ("time",):
            states[key] = states[key].expand_dims(across)
        if key not in states or set(states[key].dims) != {"time", across}:
            found = f"{key}{states[key].dims}" if key in states else "missing"
            raise must(f"{thing}: {key}", f"be there as {key}(time, {across})", found, remedy)
        series = states[key].transpose("time", across)
        states[key] = series.copy(data=as_series(series.values, f"{thing}: {key}"))
    if not {"input_low", "input_high"} <= states.variables.keys():
        span = Drive.spanning(states["input"].values, slice(None))
        bounds = {"input_low": ("channel", span.low), "input_high": ("channel", span.high)}
        states = states.assign_coords(bounds).assign_attrs(range_from_data=True)
    try:
        StateAttributes.model_validate(states.attrs)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{thing}: {explain(fault, str(fault['loc'][0]))} {remedy}.") from None
    return states
