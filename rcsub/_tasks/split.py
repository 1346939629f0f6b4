"""Washout, training and test rows."""

from typing import NamedTuple

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import UsageError
from rcsub._readout.fitting import MIN_ROWS

_LONGEST_DEFAULT_WASHOUT = 500


class Split(NamedTuple):
    """Three runs of rows, in this order, from row 0."""

    washout: int
    train: int
    test: int

    @property
    def rows(self) -> int:
        return sum(self)

    @property
    def training(self) -> slice:
        return slice(self.washout, self.washout + self.train)

    @property
    def testing(self) -> slice:
        return slice(self.washout + self.train, self.rows)


class Rows(NamedTuple):
    """Which rows of a drive are washout, training and test rows.

    Attributes:
        order: The rows that the split counts through; None for all, as they come.
    """

    split: Split
    order: Indices | None

    @property
    def training(self) -> slice | Indices:
        return self.split.training if self.order is None else self.order[self.split.training]

    def ordered(self, values: Floats) -> Floats:
        return values if self.order is None else values[self.order]

    def places(self, count: int) -> Indices:
        """Where each of `count` rows comes in that order. One that is left out counts as first."""
        if self.order is None:
            return np.arange(count)
        places = np.zeros(count, np.intp)
        places[self.order] = np.arange(len(self.order))
        return places


def share_out(rows: int, washout: int | None, train: int | None, test: int | None) -> Split:
    """Split `rows`, keeping the lengths given. By default a tenth (at most 500 rows) is washout,
    and the rest is two thirds training and one third test."""
    if washout is None:
        washout = min(_LONGEST_DEFAULT_WASHOUT, rows // 10)
    rest = rows - washout
    if test is None:
        test = max(rest // 3 if train is None else rest - train, MIN_ROWS)
    if train is None:
        train = max(rest - test, MIN_ROWS)
    split = Split(washout, train, test)
    if split.rows > rows:
        raise UsageError(
            f"The washout, training and test rows must fit in the {rows} rows of data, but they "
            f"are {washout} + {train} + {test} = {split.rows}. Shorten them with "
            "--split WASHOUT,TRAIN,TEST, or use more data."
        )
    return split
