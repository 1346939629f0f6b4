"""What tuning may try for a parameter. The search sees each as a place from 0 to 1."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

from pydantic.fields import FieldInfo

_EDGE = 0.02
"""A value within this share of its range from either end is reported as sitting at the edge."""


@dataclass(frozen=True)
class Range:
    """The values that tuning may try for a number. `log` spreads them evenly in the logarithm.

    rcsub sets `whole` by itself, for a parameter that is an integer.
    """

    low: float
    high: float
    log: bool = False
    whole: bool = False

    ordered: ClassVar[bool] = True

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}" + (" (log)" if self.log else "")

    def __contains__(self, value: Any) -> bool:
        return value is not None and bool(self.low <= value <= self.high)

    @property
    def ends(self) -> tuple[Any, ...]:
        """The values at which it must be valid; none if it is empty."""
        return (
            (self.low, self.high) if self.low < self.high and (self.low > 0 or not self.log) else ()
        )

    def for_field(self, field: FieldInfo) -> "Range":
        return Range(int(self.low), int(self.high), self.log, True) if is_whole(field) else self

    def place(self, value: Any) -> float:
        low, middle, high = (math.log(x) if self.log else x for x in (self.low, value, self.high))
        return float((middle - low) / (high - low))

    def at(self, place: float) -> Any:
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.log else low + place * (high - low)
        # Short numbers can be typed again, and round-off cannot change a replayed search.
        digits = 2 - math.floor(math.log10(min(value, high - low) if self.log else high - low))
        value = float(min(max(round(value, digits), low), high))
        return round(value) if self.whole else value

    def at_edge(self, value: Any) -> bool:
        return not (self.low < value < self.high and _EDGE < self.place(value) < 1 - _EDGE)


class Choice:
    """The words that tuning may try for a parameter, as in Choice("random", "ring")."""

    ordered: ClassVar[bool] = False

    def __init__(self, *options: str) -> None:
        self.ends = options

    def __repr__(self) -> str:
        return " or ".join(self.ends)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choice) and other.ends == self.ends

    def __hash__(self) -> int:
        return hash(self.ends)

    def __contains__(self, value: Any) -> bool:
        return value in self.ends

    def for_field(self, field: FieldInfo) -> "Choice":
        return self

    def place(self, value: Any) -> float:
        return (self.ends.index(value) + 0.5) / len(self.ends)

    def at(self, place: float) -> Any:
        return self.ends[min(int(place * len(self.ends)), len(self.ends) - 1)]

    def at_edge(self, value: Any) -> bool:
        return False


Space: TypeAlias = dict[str, Range | Choice]


def is_whole(field: FieldInfo) -> bool:
    return field.annotation in (int, int | None)
