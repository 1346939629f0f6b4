"""What every reader hands back: named columns or arrays, loaded on demand."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats
from rcsub._base.errors import must
from rcsub._base.resources import format_bytes

SIZE_LIMIT = 2_000_000_000
"""Bytes, for the files of one import together, and for any one array once it is unpacked."""

_UNIT = re.compile(r"\s*(?:\[([^\[\]]+)\]|\(([^()]+)\))$")


def require_size(size: int, thing: str) -> None:
    if size > SIZE_LIMIT:
        raise must(
            f"The size of {thing}",
            f"be within the limit of {format_bytes(SIZE_LIMIT)}",
            format_bytes(size),
            "Split it, or load the part that you need and pass it to rcsub.recording",
        )


def split_unit(name: str) -> tuple[str, str]:
    """Read "Time [s]" or "Time (s)" as a stem and a unit. A number in brackets is an index."""
    match = _UNIT.search(name)
    unit = (match[1] or match[2]).strip() if match else ""
    return (name[: match.start()], unit) if match and re.search(r"[^\d\s,]", unit) else (name, "")


@dataclass(eq=False)
class Field:
    """A column of a table, or an array whose first axis is time.

    Attributes:
        load: Reads the values. Those that are missing, or are not numbers, are NaN.
        kind: "number"; "date", which is read as seconds; or a word for what it holds instead.
        lines: For a table, the file's line for each row.
        strays: For a table, the text that stands where a number should, by row.
    """

    name: str
    shape: tuple[int, ...]
    load: Callable[[], NDArray[Any]]
    unit: str = ""
    kind: str = "number"
    lines: NDArray[np.intp] | None = None
    strays: dict[int, str] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, array: NDArray[Any], unit: str = "") -> "Field":
        if array.dtype.kind in "mM":
            seconds = (array - array.flat[0]) / np.timedelta64(1, "s")
            return cls(name, squeezed(array.shape), lambda: seconds, "s", "date")
        return cls(name, squeezed(array.shape), lambda: array, unit, kind_of(array.dtype))

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:])

    @cached_property
    def values(self) -> Floats:
        """Shape (time, channel): extra axes are flattened."""
        require_size(8 * math.prod(self.shape), self.name)
        return np.asarray(self.load(), dtype=np.float64).reshape(self.shape[0], self.width)

    def label(self, channel: int) -> str:
        if len(self.shape) == 1:
            return self.name
        return f"{self.name}[{','.join(map(str, np.unravel_index(channel, self.shape[1:])))}]"

    def transposed(self) -> "Field":
        """The same with its last axis as time."""
        return Field(
            self.name,
            (self.shape[-1], *self.shape[:-1]),
            lambda: np.moveaxis(self.values.reshape(self.shape), -1, 0),
            self.unit,
            self.kind,
        )

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"row {row} (line {self.lines[row]})"


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Drop axes of length 1, as in MATLAB's row and column vectors."""
    return tuple(length for length in shape if length != 1) or (1,)


def kind_of(dtype: np.dtype[Any]) -> str:
    return "number" if dtype.kind in "biuf" else "complex" if dtype.kind == "c" else "text"
