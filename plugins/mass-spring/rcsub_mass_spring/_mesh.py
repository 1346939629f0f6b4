"""Where the masses lie and which of them springs join."""

import math

import numpy as np
from numpy.typing import NDArray

from rcsub import Floats


def spring_count(masses: int) -> int:
    """The 3 N - 3 - h edges of a triangulation with the typical number h of points on its hull.

    For N points in a square, h averages 8/3 (ln(N / 2) + Euler's constant).
    """
    return 3 * masses - 3 - round(8 / 3 * (math.log(masses) - math.log(2) + np.euler_gamma))


def draw_mesh(masses: int, rng: np.random.Generator) -> tuple[Floats, NDArray[np.uint32]]:
    """Draw points in the unit square, (mass, 2), and their Delaunay edges, (spring, 2).

    The last two points, the leftmost and the rightmost, are the anchors. The points are redrawn
    until there are `spring_count` edges and none joins the anchors, where it would read nothing.
    """
    from scipy.spatial import ConvexHull, Delaunay

    while True:
        points = rng.random((masses, 2))
        if 3 * masses - 3 - len(ConvexHull(points).vertices) != spring_count(masses):
            continue
        points = points[np.roll(np.argsort(points[:, 0]), -1)]
        sides = Delaunay(points).simplices[:, [[0, 1], [1, 2], [0, 2]]].reshape(-1, 2)
        ends = np.unique(np.sort(sides, axis=1), axis=0)
        if len(ends) == spring_count(masses) and ends[:, 0].max() < masses - 2:
            return points, ends.astype(np.uint32)
