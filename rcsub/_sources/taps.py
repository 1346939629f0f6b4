"""Past inputs and their products, in every shape among which validation rows choose."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, islice, zip_longest
from typing import NamedTuple

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._devices.device import Device
from rcsub._model.model import Model
from rcsub._model.parameters import param
from rcsub._readout.features import Features

_TAP_LADDER = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 400, 1000)
_SMALL_TAPS = {2: (1, 2, 4), 3: (1, 2), 4: (), 5: ()}
"""For each degree that is tried, the numbers of taps that are tried beside the largest."""


class Shape(NamedTuple):
    """Some of a register's readings, and the figures that describe them."""

    keep: Indices
    details: dict[str, float]


@dataclass(frozen=True, kw_only=True, eq=False)
class Register(Device):
    """The state is the last `depth` inputs, newest first.

    The readings are those of them at `read`, and then for each table of `factors` a product of
    those readings for each of its rows.
    """

    depth: int
    channels: int
    read: Indices
    factors: Sequence[Indices] = ()
    shapes: Sequence[Shape]

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return np.zeros(self.depth * self.channels)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        history = np.concatenate([inputs[::-1].ravel(), state])
        newest = self.channels * np.arange(len(inputs) - 1, -1, -1)
        taps = history[newest[:, None] + self.read]
        if self.factors:
            taps = np.hstack([taps, *(taps.take(table.T, 1).prod(1) for table in self.factors)])
        return history[: len(state)].copy(), taps


class DelayLine(Model):
    """The latest inputs, unchanged."""

    name = "linear"

    width: int = param(..., "The most readings; a tap holds one for each channel.", ge=1)
    first_delay: int = param(0, "The age of the newest tap.", unit="steps", ge=0)
    most_taps: int | None = param(None, "A limit on the taps besides the width.", ge=1)
    choose: bool = param(True, "Whether the number of taps is chosen on validation rows.")
    stride: int = param(1, "The steps between taps, which the readout's lags fill.", ge=1)

    def count_taps(self, n_inputs: int) -> int:
        return max(min(self.width // n_inputs, self.most_taps or self.width), 1)

    def build(self, n_inputs: int) -> Register:
        most = self.count_taps(n_inputs)
        delays = self.first_delay + self.stride * np.arange(most)
        counts = [taps for taps in _TAP_LADDER if self.choose and taps < most]
        return Register(
            labels=[f"u{channel}(t-{delay})" for delay in delays for channel in range(n_inputs)],
            depth=delays[-1] + 1,
            channels=n_inputs,
            read=(n_inputs * delays[:, None] + np.arange(n_inputs)).ravel(),
            shapes=[
                Shape(np.arange(taps * n_inputs), {"taps": taps * self.stride})
                for taps in (*counts, most)
            ],
        )


class ProductLine(DelayLine):
    """The latest inputs, and the products of the newest of them."""

    name = "polynomial"

    def build(self, n_inputs: int) -> Register:
        line = super().build(n_inputs)
        sizes = list(self._sizes(n_inputs))
        tables = [
            np.array(list(islice(_products(degree), count)))
            for degree, count in enumerate(
                map(max, zip_longest(*(s for _, s in sizes), fillvalue=0)), 1
            )
            if degree > 1 and count
        ]
        firsts = np.cumsum([0, len(line.labels), *map(len, tables)])
        shapes = [
            Shape(
                np.concatenate(
                    [first + np.arange(n) for first, n in zip(firsts, counts, strict=False)]
                ),
                {
                    "taps": counts[0] // n_inputs * self.stride,
                    "product_taps": taps * self.stride,
                    "degree": len(counts),
                },
            )
            for taps, counts in sizes
        ]
        products = ["*".join(line.labels[i] for i in row) for table in tables for row in table]
        return replace(line, labels=[*line.labels, *products], factors=tables, shapes=shapes)

    def _sizes(self, n_inputs: int) -> Iterator[tuple[int, list[int]]]:
        """Each shape's multiplied taps, and its number of terms of degree 1, 2 and so on.

        Each is tried alone, and with as many older inputs as the width has room for.
        """
        most = self.count_taps(n_inputs)
        if Features(degree=2).count(n_inputs) > self.width:  # even one tap has too many products
            yield 1, [n_inputs, max(self.width - n_inputs, 0)]
        for degree, few in _SMALL_TAPS.items():
            count = Features(degree=degree).count
            fitting = [n for n in range(1, most + 1) if count(n * n_inputs) <= self.width]
            for taps in sorted({*few, *fitting[-2 if degree == 2 else -1 :]} & {*fitting}):
                products = [math.comb(taps * n_inputs + d - 1, d) for d in range(2, degree + 1)]
                room = min((self.width - sum(products)) // n_inputs, most)
                for linear in sorted({taps, room}) if taps in few else [room]:
                    yield taps, [linear * n_inputs, *products]


def _products(degree: int) -> Iterator[tuple[int, ...]]:
    """The factors of every product of that degree, by the age of the oldest."""
    for oldest in itertools.count():
        for others in combinations_with_replacement(range(oldest + 1), degree - 1):
            yield (*others, oldest)
