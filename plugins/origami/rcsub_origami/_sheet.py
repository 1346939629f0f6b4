"""The Miura-ori pattern at rest: its vertices, bars and hinges."""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from rcsub import Floats


@dataclass(frozen=True, eq=False)
class Sheet:
    """Vertex (i, j) has the number i × columns + j.

    Attributes:
        points: (vertex, 3), in m.
        bars: The two ends of every edge.
        hinges: The two ends of every inner edge, and the vertices to its left and its right, as
            seen from above. The creases come first, and then the facets' diagonals.
        creases: How many of the hinges are creases.
    """

    points: Floats
    bars: NDArray[np.uint32]
    hinges: NDArray[np.uint32]
    creases: int

    def lengths(self, edges: NDArray[np.uint32]) -> Floats:
        spans = self.points[edges[:, 1]] - self.points[edges[:, 0]]
        return np.asarray(np.linalg.norm(spans, axis=1))


def count_creases(rows: int, columns: int) -> int:
    return (rows - 2) * (columns - 1) + (rows - 1) * (columns - 2)


def miura(rows: int, columns: int, a: float, b: float, sector: float, fold: float) -> Sheet:
    """Parallelograms of sides a and b and acute angle `sector`, each tilted by `fold`, in rad."""
    height = a * math.sin(fold) * math.sin(sector)
    slope = math.cos(fold) * math.tan(sector)
    length, zigzag = math.sqrt(a * a - height * height), b / math.hypot(1, slope)
    i, j = np.divmod(np.arange(rows * columns), columns)
    points = np.c_[j * zigzag * slope, i * length + j % 2 * zigzag, i % 2 * height]

    left_of: dict[tuple[int, int], int] = {}
    diagonals = set()
    for row, column in product(range(rows - 1), range(columns - 1)):
        first = row * columns + column
        ring = [first, first + 1, first + columns + 1, first + columns]  # anticlockwise
        p, q, r, s = ring if column % 2 else ring[1:] + ring[:1]  # so that p and r are the closer
        diagonals.add((min(p, r), max(p, r)))
        left_of |= {(p, q): r, (q, r): p, (r, p): q, (p, r): s, (r, s): p, (s, p): r}
    edges = {(min(edge), max(edge)) for edge in left_of}
    bars = sorted(edges - diagonals) + sorted(diagonals)
    hinges = [
        (p, q, left_of[p, q], left_of[q, p]) for p, q in bars if {(p, q), (q, p)} <= left_of.keys()
    ]
    return Sheet(
        points, np.array(bars, np.uint32), np.array(hinges, np.uint32), len(hinges) - len(diagonals)
    )
