"""The parameters that a calibration varies, each as a coordinate of about unit size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from rcsub._base.errors import must
from rcsub._devices.substrate import Substrate
from rcsub._model.model import owner

Vary: TypeAlias = str | Sequence[str] | Mapping[str, tuple[float, float] | None]

_REACH = 3.0
"""Unless a range is given, the first search goes from a third of a value to three times it."""
_MOST = 12


@dataclass(frozen=True)
class Unknown:
    """One parameter. Its coordinate is a logarithm where it cannot be negative.

    Attributes:
        scale: What a coordinate of 1 adds to the value; 0 on a logarithmic scale.
        start, searched, bounds: As coordinates.
    """

    key: str
    scale: float
    start: float
    searched: tuple[float, float]
    bounds: tuple[float, float]

    def value(self, coordinate: float) -> float:
        return float(coordinate * self.scale if self.scale else math.exp(min(coordinate, 700)))


def unknowns_of(model: Substrate, vary: Vary) -> list[Unknown]:
    """`vary` names them as in "damping,force=0.01:0.5", or maps each to its range."""
    words = vary.split(",") if isinstance(vary, str) else vary
    pairs = list(words.items()) if isinstance(words, Mapping) else [_typed(w) for w in words]
    if not 0 < len(dict(pairs)) == len(pairs) <= _MOST:
        requirement = f"name from 1 to {_MOST} different parameters"
        raise must("vary", requirement, repr(vary), "Write it as in damping,force")
    return [_unknown(model, key, span) for key, span in pairs]


def _typed(word: str) -> tuple[str, tuple[float, float] | None]:
    key, equals, span = word.strip().partition("=")
    try:
        low, high = map(float, span.split(":")) if equals else (0, 0)
    except ValueError:
        raise must("A range", "be KEY=LOW:HIGH", repr(word), "Mend it, or give KEY alone") from None
    return key, (low, high) if equals else None


def _unknown(model: Substrate, key: str, span: tuple[float, float] | None) -> Unknown:
    part, name = owner(model, key)
    value, notes = getattr(part, name), type(part).model_fields[name].metadata
    if not isinstance(value, float):
        remedy = f"Vary another, or give it a start as in {model.name}:{key}=0.5"
        raise must(f"The parameter {key}", "be a real number", repr(value), remedy)

    def bound(default: float, *names: str) -> Any:
        return next((getattr(n, a) for n in notes for a in names if hasattr(n, a)), default)

    low, high = bound(-math.inf, "gt", "ge"), bound(math.inf, "lt", "le")
    if span is not None:
        if np.shape(span) != (2,):
            raise must(f"The range of {key}", "be (low, high)", span, "Mend it, or give None")
        if not (low <= span[0] < span[1] <= high and math.isfinite(span[1] - span[0])):
            requirement = f"rise, and lie within {low:g} to {high:g}"
            raise must(f"The range of {key}", requirement, span, "Mend it")
        low, high = span
        value = value if low < value < high else (low + high) / 2
    elif not value:
        raise must(f"The start of {key}", "show its size", 0, f"Give a range, as in {key}=0:1")
    searched = span or sorted(min(max(value * f, low), high) for f in (1 / _REACH, _REACH))
    scale = 0.0 if low >= 0 and searched[0] > 0 else searched[1] - searched[0]
    start, *ends = (
        x / scale if scale else math.log(x) if x > 0 else -math.inf
        for x in (value, *searched, low, high)
    )
    return Unknown(key, scale, start, (ends[0], ends[1]), (ends[2], ends[3]))
