"""Declaring one parameter: its bounds, unit and search range."""

import inspect
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, get_args

from pydantic import Field, GetPydanticSchema
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails, core_schema

from rcsub._base.arrays import Floats, as_floats
from rcsub._model.space import Choice, Range


@dataclass(frozen=True)
class Notes:
    """What rcsub knows about a parameter beyond its type and bounds."""

    unit: str = ""
    search: Range | Choice | None = None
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
    search: Range | Choice | None = None,
    identity: bool = True,
) -> Any:
    """Declare a parameter.

    Args:
        default: Its value when none is given, or a function that makes it; `...` if one must be.
        description: One sentence, shown by `rcsub describe`.
        unit: Its physical unit, if it has one.
        ge, gt, le, lt: Its bounds.
        search: The `Range` or `Choice` that tuning explores, if it is worth tuning.
        identity: False if it cannot change a result, and so stays out of run ids.
    """
    start = {"default_factory" if inspect.isfunction(default) else "default": default}
    field = Field(**start, description=description, ge=ge, gt=gt, le=le, lt=lt)
    field.metadata.append(Notes(unit, search, identity))
    return field


def notes_of(field: FieldInfo) -> Notes:
    return next((item for item in field.metadata if isinstance(item, Notes)), Notes())


def _frozen_array(values: Any) -> Floats:
    array = as_floats(values, "the array")
    if array.flags.writeable or array.base is not None:  # or else another model's, to be shared
        array = array.copy()
    array.flags.writeable = False
    return array


_ARRAY = GetPydanticSchema(lambda *_: core_schema.no_info_plain_validator_function(_frozen_array))

ArrayParam: TypeAlias = Annotated[Floats, _ARRAY]
"""The type of a parameter that is an array. It is copied, frozen, and hashed by content."""


def holds_array(field: FieldInfo) -> bool:
    return _ARRAY in field.metadata or ArrayParam in get_args(field.annotation)


def explain(error: ErrorDetails, key: str) -> str:
    """Put one of pydantic's complaints as "KEY must be ..., but it is ...."."""
    if error["type"] == "value_error":
        return (f"{key}: " if key else "") + str(error["ctx"]["error"])
    if error["type"] == "missing":
        return f"{key} must be given, but it is missing."
    requirement = error["msg"].partition("should ")[2].partition(", unable to")[0]
    return f"{key} must {requirement or 'be valid'}, but it is {error['input']!r}."
