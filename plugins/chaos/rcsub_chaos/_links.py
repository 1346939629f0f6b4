"""Sparse recurrent weights, held as a list of links into each unit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rcsub import Floats


@dataclass(frozen=True, eq=False)
class Links:
    """Unit i hears unit `sources[i, k]` through `weights[i, k]`. A weight of 0 is no link."""

    sources: NDArray[np.uint32]
    weights: Floats

    @classmethod
    def random(cls, size: int, degree: int, rng: np.random.Generator) -> Self:
        """Link each unit to `degree` others, with normal weights of variance 1 / degree."""
        others = np.sort([rng.choice(size - 1, degree, replace=False) for _ in range(size)])
        sources = others + (others >= np.arange(size)[:, None])
        return cls(sources.astype(np.uint32), rng.normal(0, degree**-0.5, sources.shape))

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        degree = max(1, np.count_nonzero(matrix, axis=1).max())
        sources = np.argsort(matrix == 0, axis=1, kind="stable")[:, :degree]
        return cls(sources.astype(np.uint32), np.take_along_axis(matrix, sources, axis=1))

    @classmethod
    def joined(cls, blocks: Mapping[int, Floats]) -> Self:
        """Set matrices side by side, each starting at the column that is its key."""
        parts = [(start, cls.of(block)) for start, block in blocks.items() if block.size]
        sources = np.hstack([start + part.sources for start, part in parts])
        return cls(sources.astype(np.uint32), np.hstack([part.weights for _, part in parts]))

    def matrix(self) -> Floats:
        matrix = np.zeros((len(self.weights),) * 2)
        np.put_along_axis(matrix, self.sources, self.weights, axis=1)
        return matrix

    def scaled(self, factor: float) -> Self:
        return replace(self, weights=factor * self.weights)

    def with_radius(self, radius: float) -> Self:
        return self.scaled(radius / np.abs(np.linalg.eigvals(self.matrix())).max())
