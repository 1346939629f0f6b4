"""The state dataset: what every substrate and every recording hands to the readout."""

import json
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rcsub._base.arrays import Floats, as_series
from rcsub._base.errors import UsageError, must
from rcsub._base.resources import require_memory
from rcsub._base.version import package_versions
from rcsub._devices.drive import Drive, require_rows
from rcsub._model.model import ModelRecord
from rcsub._model.parameters import explain

FORMAT = 1
"""The version of the layout of state datasets and of records."""

STORE_FORMAT = 2
"""The version of the layout of a store, which keeps runs in batches since 2."""

_AS_JSON = "json_attributes"


class StateAttributes(BaseModel):
    """The attributes of a state dataset: states(time, node), input(time, channel), and perhaps
    target(time, output) and the coordinates trial(time), label(time) and group(time). One whose
    rows have a label, which is their class, needs no input."""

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


class StateDataset(xr.Dataset):  # type: ignore[no-untyped-call]
    """An xarray Dataset whose attributes can go into NetCDF too, which has no nested ones."""

    __slots__ = ()

    @classmethod
    def of(cls, dataset: xr.Dataset) -> Self:
        return cls(dataset.data_vars, dataset.coords, dataset.attrs)

    @classmethod
    def from_netcdf(cls, dataset: xr.Dataset) -> Self:
        attributes = {
            k: v.tolist() if hasattr(v, "tolist") else v for k, v in dataset.attrs.items()
        }
        nested = json.loads(attributes.pop(_AS_JSON, "[]"))
        parsed = {key: json.loads(attributes[key]) for key in nested}
        labels = {
            k: (v.dims, text(v.values)) for k, v in dataset.coords.items() if v.dtype.kind in "OU"
        }
        return cls(dataset.data_vars, dataset.assign_coords(labels).coords, attributes | parsed)

    def to_netcdf(self, *arguments: Any, **options: Any) -> Any:
        nested = [
            k for k, v in self.attrs.items() if v is None or isinstance(v, dict | list | bool)
        ]
        flat = {key: json.dumps(self.attrs[key]) for key in nested} | {_AS_JSON: json.dumps(nested)}
        plain = xr.Dataset(self.data_vars, self.coords, self.attrs | flat)
        return plain.to_netcdf(*arguments, **options)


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
    states = StateDataset(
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
    if isinstance(found, int) and found > STORE_FORMAT:
        raise must(
            f"The format of {thing}",
            f"be {STORE_FORMAT} or older for this rcsub",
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
    states = StateDataset.of(in_memory(states, thing)).assign_attrs(
        {"rcsub_format": FORMAT, "kind": "states"} | states.attrs
    )
    driven = "input" in states or "label" not in states.coords
    layout = {"states": "node"} | ({"input": "channel"} if driven else {})
    layout |= {"target": "output"} if "target" in states else {}
    for key, across in layout.items():
        if key in states and states[key].dims == ("time",):
            states[key] = states[key].expand_dims(across)
        if key not in states or set(states[key].dims) != {"time", across}:
            found = f"{key}{states[key].dims}" if key in states else "missing"
            raise must(f"{thing}: {key}", f"be there as {key}(time, {across})", found, remedy)
        series = states[key].transpose("time", across)
        states[key] = series.copy(data=as_series(series.values, f"{thing}: {key}"))
    if driven and not {"input_low", "input_high"} <= states.variables.keys():
        span = Drive.spanning(states["input"].values, slice(None))
        bounds = {"input_low": ("channel", span.low), "input_high": ("channel", span.high)}
        states = states.assign_coords(bounds).assign_attrs(range_from_data=True)
    try:
        StateAttributes.model_validate(states.attrs)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{thing}: {explain(fault, str(fault['loc'][0]))} {remedy}.") from None
    return states
