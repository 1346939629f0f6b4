"""What every reader hands back: named columns or arrays, loaded on demand."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must
from rcsub._base.resources import format_bytes

SIZE_LIMIT = 2_000_000_000
"""Bytes, for the files of one import together, and for what is read of a file once unpacked."""

MOST_CHANNELS = 1_000_000


def require_size(size: int, thing: str) -> None:
    if size > SIZE_LIMIT:
        raise must(
            f"The size of {thing}",
            f"be within the limit of {format_bytes(SIZE_LIMIT)}",
            format_bytes(size),
            "Split it, or load the part that you need and pass it to rcsub.recording",
        )


@dataclass(eq=False)
class Field:
    """A column of a table, or an array whose first axis is time.

    Attributes:
        load: Reads the values. Numbers that are missing are NaN.
        kind: "number"; "complex", which has two channels for each value; "date", which is read as
            seconds from `origin`; or a word for what it holds instead.
        interval: Seconds from one row to the next, if the file says so.
        lines: For a table, the file's line for each row.
        words: For a table, the text of the cells that are no numbers, and None for the others.
        spelled: For a table, gives the column's cells in some lines, just as they were typed.
        cut_axis: For one trial of an array, the axis that counted the trials.
    """

    name: str
    shape: tuple[int, ...]
    load: Callable[[], NDArray[Any]]
    unit: str = ""
    kind: str = "number"
    origin: float = 0.0
    interval: float | None = None
    lines: Indices | None = None
    words: NDArray[np.object_] | None = None
    spelled: Callable[[Indices], list[str]] | None = None
    cut_axis: int | None = None

    @classmethod
    def of(cls, name: str, array: NDArray[Any], unit: str = "") -> Self:
        if array.dtype.kind not in "mM":
            return cls(name, squeezed(array.shape), lambda: array, unit, kind_of(array.dtype))
        second, first = np.timedelta64(1, "s"), array.flat[np.isnat(array).argmin()]
        seconds, origin = (array - first) / second, (first - np.zeros_like(first)) / second
        return cls(name, squeezed(array.shape), lambda: seconds, "s", "date", float(origin))

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "complex", "date")

    @property
    def parts(self) -> int:
        return 2 if self.kind == "complex" else 1

    @property
    def width(self) -> int:
        return math.prod(self.shape[1:]) * self.parts

    @property
    def size(self) -> int:
        """Bytes, once it is loaded."""
        return 8 * self.shape[0] * self.width

    @cached_property
    def raw(self) -> NDArray[Any]:
        """The values in their own type and shape."""
        require_size(self.size, self.name)
        return np.asarray(self.load()).reshape(self.shape)

    @cached_property
    def values(self) -> Floats:
        """Shape (time, channel): extra axes are flattened."""
        raw = np.stack([self.raw.real, self.raw.imag], -1) if self.kind == "complex" else self.raw
        return np.asarray(raw, dtype=np.float64).reshape(self.shape[0], self.width)

    def label(self, channel: int) -> str:
        index, part = divmod(channel, self.parts)
        label = self.name or str(index)
        if self.name and len(self.shape) > 1:
            label += f"[{','.join(map(str, np.unravel_index(index, self.shape[1:])))}]"
        return f"{label}.{('real', 'imag')[part]}" if self.kind == "complex" else label

    def transposed(self) -> Self:
        """The same with its last axis as time."""
        shape = (self.shape[-1], *self.shape[:-1])
        return replace(self, shape=shape, load=lambda: np.moveaxis(self.raw, -1, 0))

    def during(self, rows: slice | Indices) -> Self:
        count = len(range(self.shape[0])[rows] if isinstance(rows, slice) else rows)
        return replace(
            self,
            shape=(count, *self.shape[1:]),
            load=lambda: self.raw[rows],
            lines=None if self.lines is None else self.lines[rows],
            words=None if self.words is None else self.words[rows],
        )

    def place(self, row: int) -> str:
        return f"row {row}" if self.lines is None else f"row {row} (line {self.lines[row]})"


@dataclass(frozen=True)
class Separator:
    """Lines that stand between the rows of a table, just before `row`.

    Attributes:
        text: A title or a repeated header. It is empty for blank lines and comments.
    """

    row: int
    line: int
    text: str = ""


@dataclass(frozen=True)
class Contents:
    """The fields of one file, of one trial in it, or of one object in memory.

    Attributes:
        linked: Other files from which some of the fields come.
    """

    name: str
    fields: list[Field]
    notes: list[str] = field(default_factory=list)
    separators: list[Separator] = field(default_factory=list)
    linked: list[Path] = field(default_factory=list)

    @classmethod
    def of(cls, fields: Iterable[Field]) -> Self:
        return cls("", list(fields))

    @property
    def is_table(self) -> bool:
        return self.fields[0].lines is not None

    def named(self, name: str) -> Self:
        if not (fields := [one for one in self.fields if one.shape[0] and one.width]):
            raise must(name, "hold some data", "empty or cut short", "Check the file")
        return replace(self, name=name, fields=fields)

    def transposed(self) -> Self:
        """With time along the last axis of each array, or along the lines of a table."""
        fields = self.fields
        if self.is_table and (columns := [f.values for f in fields if f.kind == "number"]):
            fields = [Field.of("", np.hstack(columns))]
        turned = [one.transposed() if len(one.shape) > 1 else one for one in fields]
        return replace(self, fields=turned, separators=[])


def squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Drop axes of length 1, as in MATLAB's row and column vectors."""
    return tuple(length for length in shape if length != 1) or (1,)


def kind_of(dtype: np.dtype[Any]) -> str:
    return "number" if dtype.kind in "biuf" else "complex" if dtype.kind == "c" else "text"
