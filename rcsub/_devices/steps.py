"""Cutting a stretch of time into integration steps."""

import math

from rcsub._base.errors import must


def count_steps(
    span: float,
    step: float | None,
    *,
    accurate: float,
    longest: float,
    unit: str = "s",
    name: str = "hold",
    most: float = 1e7,
) -> int:
    """Return the fewest equal steps that fill `span` and are no longer than `step`.

    Args:
        step: The substrate's parameter of that name. None stands for `accurate`.
        longest: A step beyond this would give a plausible wrong number, and is refused.
        unit, name: Of the times, and of the parameter behind `span`, for messages.
        most: More steps than this are refused, as a likely mistake of units.
    """
    wanted = accurate if step is None else step
    needed = span / wanted if wanted else math.inf
    if not needed <= most:
        thing, remedy = f"The number of steps in one {name}", f"Shorten {name}, or check the units"
        raise must(
            thing, f"be at most {most:g}", f"{needed:.3g}", f"{remedy} (times are in {unit})"
        )
    steps = max(1, math.ceil(round(needed, 9)))
    if span / steps > longest:
        requirement = f"be below {longest:.3g} {unit} to resolve the fastest motion"
        raise must("step", requirement, step, "Shorten it, or give step=none")
    return steps
