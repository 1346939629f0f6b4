"""The layout of the waveguides."""

import numpy as np
from numpy.typing import NDArray


def swirl(side: int) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """Join the neighbours of a square grid, numbered row by row, so that light turns clockwise.

    It runs right in the top half, down in the right half, left in the bottom and up in the left.
    Returns the node upstream of each node in its row and in its column, (node, 2), and whether
    that node exists.
    """
    row, column = np.divmod(np.arange(side * side), side)
    from_column = np.where(2 * row < side, column - 1, column + 1)
    from_row = np.where(2 * column < side, row + 1, row - 1)
    upstream = np.stack([from_column, from_row], axis=1)
    exists = (upstream >= 0) & (upstream < side)
    sources = np.stack([row * side + from_column, from_row * side + column], axis=1)
    return np.where(exists, sources, 0).astype(np.uint32), exists
