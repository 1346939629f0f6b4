"""Checks of the numbers that layers and schedules are made from."""

import math
from numbers import Integral, Real

import rcsub


def counts(owner: object, *keys: str) -> None:
    """Each of these attributes is a whole number from 1 up."""
    for key in keys:
        value = getattr(owner, key)
        if not isinstance(value, Integral) or value < 1:
            raise refuse(owner, key, "be a whole number from 1 up")


def positive(owner: object, *keys: str) -> None:
    """Each of these attributes is finite and above 0."""
    for key in keys:
        within(owner, key, -math.inf)
        if getattr(owner, key) <= 0:
            raise refuse(owner, key, "be above 0")


def within(owner: object, key: str, low: float, high: float = math.inf) -> None:
    """The attribute is finite, at least `low` and below `high`."""
    value = getattr(owner, key)
    if not isinstance(value, Real) or not math.isfinite(value):
        raise refuse(owner, key, "be a finite number")
    if not low <= float(value) < high:
        raise refuse(
            owner, key, f"be at least {low:g}" + (f" and below {high:g}" if high < math.inf else "")
        )


def refuse(owner: object, key: str, requirement: str, remedy: str = "") -> rcsub.UsageError:
    name = type(owner).__name__
    found = repr(getattr(owner, key))
    return rcsub.must(f"{name}: {key}", requirement, found, remedy or f"See help({name})")
