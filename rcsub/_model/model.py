"""Frozen, validated parameter sets: the base of substrates, tasks and experiments."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, TypeAlias, get_args

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetPydanticSchema,
    ValidationError,
    field_validator,
)
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, core_schema

from rcsub._base.arrays import Floats, array_digest, as_floats, digest
from rcsub._base.errors import UsageError, must, unknown
from rcsub._model.code import note_loaded, path_digest


@dataclass(frozen=True)
class Range:
    """The values that tuning may try for a number. `log` spreads them evenly in the logarithm."""

    low: float
    high: float
    log: bool = False

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}{' (log)' * self.log}"


@dataclass(frozen=True)
class Notes:
    """What rcsub knows about a parameter beyond its type and bounds."""

    unit: str = ""
    search: Range | None = None
    identity: bool = True


def param(
    default: Any,
    description: str,
    *,
    unit: str = "",
    ge: float | None = None,
    gt: float | None = None,
    le: float | None = None,
    lt: float | None = None,
    search: Range | None = None,
    identity: bool = True,
) -> Any:
    """Declare a parameter.

    Args:
        default: Its value when none is given; `...` if one must be.
        description: One sentence, shown by `rcsub describe`.
        unit: Its physical unit, if it has one.
        ge, gt, le, lt: Its bounds.
        search: The range that tuning explores, if it is worth tuning.
        identity: False if it cannot change a result, and so stays out of run ids.
    """
    field = Field(default, description=description, ge=ge, gt=gt, le=le, lt=lt)
    field.metadata.append(Notes(unit, search, identity))
    return field


def notes_of(field: FieldInfo) -> Notes:
    return next((item for item in field.metadata if isinstance(item, Notes)), Notes())


def _frozen_array(values: Any) -> Floats:
    array = as_floats(values, "the array").copy()
    array.flags.writeable = False
    return array


_ARRAY = GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(_frozen_array))

ArrayParam: TypeAlias = Annotated[Floats, _ARRAY]
"""The type of a parameter that is an array. It is copied, frozen, and hashed by content."""


def holds_array(field: FieldInfo) -> bool:
    return _ARRAY in field.metadata or ArrayParam in get_args(field.annotation)


class Model(BaseModel):
    """A named, versioned, frozen set of parameters. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]
    version: ClassVar[int] = 1
    """Raise this when the same parameters come to mean another model."""

    def __init__(self, **parameters: Any) -> None:
        if not hasattr(type(self), "name"):
            remedy = 'Add a line such as name = "mine" to the class'
            raise must(f"{type(self).__name__}.name", "be set", "missing", remedy)
        try:
            super().__init__(**parameters)
        except ValidationError as error:
            raise UsageError(self._explain(error.errors()[0])) from None

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        note_loaded(cls)

    @field_validator("*")
    @classmethod
    def _anchor_paths(cls, value: Any) -> Any:
        """A path keeps its meaning in a worker, and after a study file's folder is left."""
        return value.expanduser().absolute() if isinstance(value, Path) else value

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        key = str(error["loc"][0]) if error["loc"] else ""
        if error["type"] == "extra_forbidden":
            return str(unknown(f"{cls.name} parameter", key, cls.model_fields))
        return (
            f"{cls.name}: {explain(error, key)}"
            if error["type"] == "value_error"
            else f"{cls.name}: {explain(error, key)} See `rcsub describe {cls.name}`."
        )

    @property
    def parameters(self) -> dict[str, Any]:
        """Every parameter, defaults included."""
        return {key: getattr(self, key) for key in type(self).model_fields}

    @property
    def given(self) -> dict[str, Any]:
        """The parameters that were set explicitly."""
        return {
            key: value for key, value in self.parameters.items() if key in self.model_fields_set
        }

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy with some parameters changed."""
        return type(self)(**self.given | changes)

    def record(self) -> dict[str, Any]:
        """The name, version and parameters as JSON data; an array appears as its hash."""
        parameters = {key: _as_json(value) for key, value in self.parameters.items()}
        return {"name": self.name, "version": self.version, "parameters": parameters}

    def arrays(self) -> dict[str, Floats]:
        """The parameters that are arrays."""
        return {k: v for k, v in self.parameters.items() if isinstance(v, np.ndarray)}

    def fingerprint(self) -> str:
        """Hash the name, the version and every parameter that can change a result."""
        fields = type(self).model_fields
        values = {
            key: path_digest(value) if isinstance(value, Path) else _as_json(value)
            for key, value in self.parameters.items()
            if notes_of(fields[key]).identity
        }
        return digest([self.name, self.version, values])

    def __str__(self) -> str:
        """The form that is typed on the command line: `name:key=value,key=value`."""
        pairs = ",".join(f"{key}={_as_text(value)}" for key, value in self.given.items())
        return f"{self.name}:{pairs}" if pairs else self.name

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.fingerprint() == other.fingerprint()

    def __hash__(self) -> int:
        return hash(self.fingerprint())


def explain(error: ErrorDetails, key: str) -> str:
    """Put one of pydantic's complaints as "KEY must be ..., but it is ...."."""
    if error["type"] == "value_error":
        return f"{key}: " * bool(key) + str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"{key} must be given, but it is missing."
    requirement = error["msg"].partition("should ")[2].partition(", unable to")[0]
    return f"{key} must {requirement or 'be valid'}, but it is {error['input']!r}."


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"array": array_digest(value), "shape": list(value.shape)}
    if isinstance(value, BaseModel):
        return _as_json(dict(value))
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    return str(value) if isinstance(value, Path | complex) else value


def _as_text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"<{'x'.join(map(str, value.shape))} {array_digest(value)[:6]}>"
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
