"""Making one row of each example."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices

Pool: TypeAlias = Literal["mean", "last", "row"]
"""An example is a trial, of which the mean or the last row counts; or each row is an example."""


def example_edges(pool: Pool, trial: NDArray[Any] | None, rows: int) -> Indices:
    """The first row of each example, and the end of the last."""
    if pool == "row":
        return np.arange(rows + 1)
    changes = () if trial is None else np.flatnonzero(trial[1:] != trial[:-1]) + 1
    return np.array([0, *changes, rows])


def pooled(values: Floats, pool: Pool, edges: Indices) -> Floats:
    if pool != "mean":
        return values[edges[1:] - 1]
    return np.add.reduceat(values[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None]


def rows_of(examples: Indices, edges: Indices) -> Indices:
    """The rows of those examples, end to end."""
    lengths = np.diff(edges)[examples]
    shifts = edges[examples] - np.cumsum(lengths) + lengths
    return np.asarray(np.arange(lengths.sum()) + np.repeat(shifts, lengths))
