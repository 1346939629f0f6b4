"""Where the wires fall, where they cross, and which of them the electrodes touch."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from rcsub import Floats


class Layout(NamedTuple):
    """The cluster of wires that carries the current.

    Attributes:
        wires: Their two tips, (wire, tip, 2), in m.
        ends: The two wires of each junction, (junction, 2).
        pads: The electrodes' places, (electrode, 2), in m: sources, ground, then probes.
        touched: The wire under each electrode.
    """

    wires: Floats
    ends: NDArray[np.intp]
    pads: Floats
    touched: list[int]


def drop_wires(
    count: int, side: float, length: float, spread: float, rng: np.random.Generator
) -> Floats:
    """Straight wires of uniform centre and angle, and of a normal length that is kept positive."""
    centres, angles = side * rng.random((count, 2)), np.pi * rng.random(count)
    halves = np.abs(rng.normal(length, spread, (count, 1))) / 2
    reach = halves * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return np.stack([centres - reach, centres + reach], axis=1)


def crossings(wires: Floats) -> NDArray[np.intp]:
    """The pairs of wires that cross, (junction, 2), in order."""
    along = wires[:, 1] - wires[:, 0]
    longest = np.linalg.norm(along, axis=1).max()
    pairs = KDTree(wires.mean(axis=1)).query_pairs(longest, output_type="ndarray")
    for _ in range(2):  # each must have its tips on opposite sides of the other
        a, b = pairs.T
        tips = wires[b] - wires[a, :1]
        sides = along[a, :1] * tips[..., 1] - along[a, 1:] * tips[..., 0]
        pairs = pairs[np.sign(sides).prod(axis=1) < 0, ::-1]
    return np.asarray(pairs[np.lexsort(pairs.T[::-1])], np.intp)


def place_pads(sources: int, probes: int, side: float) -> Floats:
    """Sources in the left half, the ground on the right, and probes all over the square.

    Steps of the golden ratio spread any number of points evenly.
    """
    golden, i, j = (math.sqrt(5) - 1) / 2, np.arange(sources), np.arange(probes) + 0.5
    left = np.stack([0.1 + 0.4 * (i * golden % 1), (i + 0.5) / sources], axis=1)
    everywhere = np.stack([j / probes, j * golden % 1], axis=1)
    return np.asarray(side * np.vstack([left, [0.9, 0.5], everywhere]))


def connect(wires: Floats, pads: Floats, reach: float) -> Layout | None:
    """Let each electrode touch the nearest wire of the largest cluster that no other touches.

    Returns None if one of them has no such wire within `reach`.
    """
    ends = crossings(wires)
    graph = coo_array((np.ones(len(ends)), tuple(ends.T)), shape=(len(wires),) * 2)
    clusters = connected_components(graph, directed=False)[1]
    kept = clusters == np.bincount(clusters).argmax()
    wires, ends = wires[kept], (np.cumsum(kept) - 1)[ends[kept[ends[:, 0]]]]

    along, touched = wires[:, 1] - wires[:, 0], list[int]()
    for pad in pads:
        away = pad - wires[:, 0]
        share = np.clip(np.sum(away * along, axis=1) / np.sum(along**2, axis=1), 0, 1)
        distance = np.linalg.norm(away - share[:, None] * along, axis=1)
        distance[touched] = np.inf
        if distance.min() > reach:
            return None
        touched.append(int(distance.argmin()))
    return Layout(wires, ends, pads, touched)
