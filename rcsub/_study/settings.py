"""What a comparison can be asked for, by flags, by keywords or in a study file."""

import os
import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
import xarray as xr
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rcsub._base.errors import UsageError, must, unknown
from rcsub._base.seeds import SEED_LIMIT
from rcsub._model.parameters import explain
from rcsub._ranking.statistics import FEWEST_SEARCHES
from rcsub._readout.fitting import ReadoutSettings
from rcsub._readout.measurement import FLOOR, Measurement
from rcsub._run.jobs import TUNING_SEEDS

Value = TypeVar("Value")

Seed = Annotated[int, Field(ge=0, lt=SEED_LIMIT)]
Width = Annotated[int, Field(ge=1)]
Decibels = Annotated[float, Field(ge=-100, le=400)]
Noise = Decibels | Literal["ideal"]


def listed(value: Value | list[Value]) -> list[Value]:
    return value if isinstance(value, list) else [value]


class Settings(BaseModel):
    """The settings of a comparison. A list for `features`, `floor` or `snr` runs each in turn."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    title: str | None = Field(default=None, description="The report's heading.")
    seeds: Annotated[int, Field(ge=1, le=1_000_000)] | list[Seed] = Field(
        default=10, description="How many seeds, counted from 0, or a list of them."
    )
    features: Width | list[Width] | None = Field(default=None, description="The readout's width.")
    floor: Decibels | list[Decibels] | None = Field(
        default=None, description="A simulation's noise in dB below full scale; by default 60."
    )
    snr: Noise | list[Noise] | None = Field(
        default=None, description="In its place, noise in dB below each reading's own spread."
    )
    own_noise: bool = Field(
        default=False, description="Judge and tune with each device's own noise."
    )
    mismatch: float = Field(
        default=0, ge=0, lt=1, description="Test a copy whose parameters differ by this share."
    )
    drift: float = Field(
        default=0, ge=0, lt=1, description="Move the readings' gain and offset by this share."
    )
    bits: int | None = Field(default=None, ge=1, le=52, description="The resolution of an ADC.")
    ridge: float | None = Field(
        default=None, ge=0, description="A fixed penalty, as in scikit-learn."
    )
    include_input: bool = Field(default=False, description="Give the readout the input too.")
    lags: int = Field(
        default=0, ge=0, le=10_000, description="Earlier steps that the readout sees."
    )
    degree: int = Field(
        default=1, ge=1, le=20, description="Most factors in a product of readings."
    )
    split: list[Annotated[int, Field(ge=0)]] | None = Field(
        default=None, min_length=3, max_length=3, description="Washout, training and test steps."
    )
    folds: int | None = Field(
        default=None, ge=2, le=1000, description="Cross-validate, with each of so many as the test."
    )
    test_on: str | int | list[int] | None = Field(
        default=None, description="A second recording, or numbers of trials, to be the test."
    )
    tune: int = Field(
        default=0, ge=0, le=10_000, description="Tuning trials for each contender and task."
    )
    searches: int | None = Field(
        default=None, ge=1, le=100, description="How many times the tuning is made; by default 5."
    )
    keep_states: bool = Field(default=False, description="Store every simulation's state dataset.")
    reuse_measurements: bool = Field(
        default=False, description="Score an instrument's earlier measurements in the store again."
    )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.searches or 1) > 1 and not self.tune:
            raise must("tune", "be above 0 to repeat a search", 0, "Add --tune TRIALS")
        if self.folds and self.searches not in (None, self.folds):
            requirement = "be left out with folds, each of which has a search of its own"
            raise must("searches", requirement, self.searches, "Remove one of the two")
        if self.folds and self.test_on is not None:
            raise must("Either folds or test_on", "choose the test", "both", "Leave out one")
        if self.floor is not None and self.snr is not None:
            raise must("Either floor or snr", "set the noise", "both", "Leave out one of the two")
        for key in ("seeds", "features", "floor", "snr"):
            values = listed(getattr(self, key))
            if not values or len(set(values)) < len(values):
                raise must(key, "list one or more distinct values", values, "Mend the list")
        return self

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        """Validate, with the key named in the error."""
        try:
            return cls.model_validate({key: _plain(value) for key, value in values.items()})
        except ValidationError as error:
            # Of a union's complaints, the one that got furthest is about what the user meant.
            faults = error.errors()
            first = [fault for fault in faults if fault["loc"][:1] == faults[0]["loc"][:1]]
            fault = max(first, key=lambda f: (len(f["loc"]), not f["type"].endswith("_type")))
            place = fault["loc"]
            if fault["type"] == "extra_forbidden":
                known = {*cls.model_fields, "contenders", "tasks", "out"}
                raise unknown("setting", str(place[-1]), known) from None
            raise UsageError(explain(fault, _key(place))) from None

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seeds)) if isinstance(self.seeds, int) else self.seeds

    @property
    def search_count(self) -> int:
        return self.folds or self.searches or (FEWEST_SEARCHES if self.tune else 1)

    @property
    def runs_a_row(self) -> int:
        seeds = self.seeds if isinstance(self.seeds, int) else len(self.seeds)
        return self.search_count * (seeds + self.tune * TUNING_SEEDS)

    @property
    def measurements(self) -> list[Measurement]:
        """One for each level of noise."""
        shared = Measurement(
            bits=self.bits, own_noise=self.own_noise, mismatch=self.mismatch, drift=self.drift
        )
        levels: list[Any] = listed(self.floor if self.snr is None else self.snr)
        if self.snr is None:
            return [replace(shared, floor=FLOOR if level is None else level) for level in levels]
        return [replace(shared, snr=None if level == "ideal" else level) for level in levels]

    @property
    def readout(self) -> ReadoutSettings:
        return ReadoutSettings(self.ridge, self.include_input, self.lags, self.degree)


def _key(place: tuple[int | str, ...]) -> str:
    """Write a place as `contenders[0].grid`, without the names of a union's members."""
    members = ("int", "float", "str", "bool")
    parts = [
        p
        for p in place
        if isinstance(p, int) or (re.fullmatch("[a-z]\\w*", p) and p not in members)
    ]
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in parts).lstrip(".")


def _plain(value: Any) -> Any:
    if isinstance(value, xr.Dataset | os.PathLike):
        return "a second recording" if isinstance(value, xr.Dataset) else os.fspath(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list | tuple | range) else value
