"""Filling short runs of holes, on request."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats
from rcsub._base.errors import counted, must

LEAK = "so a row may know of a later one, which flatters a forecast"


@dataclass
class Gaps:
    """Fills runs of at most `longest` holes with the last value before them, and counts them.

    With `interpolate`, states follow a line to the next value. A drive and a target never do,
    and a clock always does.
    """

    longest: int = 0
    interpolate: bool = False
    values: int = 0
    runs: int = 0

    def __post_init__(self) -> None:
        if self.longest < 0:
            raise must("--fill", "be 0 or more", self.longest, "Count rows")

    def remedy(self, first_row: int) -> str:
        if not first_row and not self.longest:  # no value comes before it
            return "Mend the file, leave that channel out, or start at a later row with --rows"
        if self.longest:
            return (
                f"--fill {self.longest} fills no longer gap, and none at the start. Raise it, or "
                "leave that channel or those rows out"
            )
        return (
            "Mend the file, leave that channel or those rows out, or fill short gaps with --fill 1"
        )

    def fill(self, values: Floats, holes: NDArray[np.bool_], role: str) -> list[int]:
        """Fill one channel in place, or return the rows that cannot be."""
        starts, stops = np.flatnonzero(np.diff(holes, prepend=False, append=False)).reshape(-1, 2).T
        refused = (stops - starts > self.longest) | (starts == 0)
        refused |= (stops == len(holes)) & (role == "time")
        rows = np.flatnonzero(holes)
        if refused.any():
            return list(rows[np.repeat(refused, stops - starts)].tolist())
        if role == "time" or (self.interpolate and role == "states"):
            values[rows] = np.interp(rows, np.flatnonzero(~holes), values[~holes])
        else:
            values[rows] = np.repeat(values[starts - 1], stops - starts)
        self.values, self.runs = self.values + len(rows), self.runs + len(starts)
        return []

    def notes(self) -> list[str]:
        how = (
            f"along a line to the next value, {LEAK}"
            if self.interpolate
            else "with the last value before"
        )
        filled = f"filled {counted(self.values, 'hole')}, in {counted(self.runs, 'gap')}, {how}"
        return [filled] if self.values else []
