"""Where the masses lie and which springs join them, in SI units: x is forward, y left and z up."""

from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from rcsub import Floats

RINGS, SPACING, RADIUS, HEIGHT = 6, 0.04, 0.04, 0.13
OVERHANG, REACH, STRADDLE = 0.06, 0.03, 0.12
"""How far an end mass and a foot lie beyond the last ring, and a foot to the side."""

SIDES = ("top", "left", "bottom", "right")
TOP, LEFT, BOTTOM, RIGHT = range(4)
TAIL, HEAD = 4 * RINGS, 4 * RINGS + 1
FEET = range(HEAD + 1, HEAD + 5)
"""Mass 4 i + side belongs to ring i, from the rear. The rear feet come first, left first."""

MASSES = np.array([0.03] * (4 * RINGS) + [0.24] * 2 + [0.05] * 4)


def _places() -> Floats:
    half = SPACING * (RINGS - 1) / 2
    around = [(0, RADIUS), (RADIUS, 0), (0, -RADIUS), (-RADIUS, 0)]
    rings = [(SPACING * i - half, y, HEIGHT + z) for i in range(RINGS) for y, z in around]
    ends = [(end * (half + OVERHANG), 0, HEIGHT) for end in (-1, 1)]
    feet = [(end * (half + REACH), side * STRADDLE, 0) for end in (-1, 1) for side in (1, -1)]
    return np.array(rings + ends + feet)


class Link(NamedTuple):
    """A spring of the spine, from a side of one ring to the same or a nearby side of the next."""

    segment: int
    rear: int
    front: int


LINKS = [
    Link(segment, side, (side + turn) % 4)
    for segment, side, turn in product(range(RINGS - 1), range(4), (0, 1, -1))
]
SPINE = [(4 * segment + rear, 4 * segment + 4 + front) for segment, rear, front in LINKS]

_ENDS = ((TAIL, 0, FEET[:2]), (HEAD, 4 * (RINGS - 1), FEET[2:]))
FRAME = [pair for i in range(RINGS) for pair in combinations(range(4 * i, 4 * i + 4), 2)]
FRAME += [(end, ring + side) for end, ring, _ in _ENDS for side in range(4)]
LEGS = [
    (foot, mass)
    for end, ring, feet in _ENDS
    for foot, near in zip(feet, (LEFT, RIGHT), strict=True)
    for mass in (end, ring + TOP, ring + BOTTOM, ring + near)
]
LEGS += [(left, right) for _, _, (left, right) in _ENDS]

PLACES = _places()
PAIRS = np.array(SPINE + FRAME + LEGS)
"""The two masses of each spring. Those of the spine come first."""
_SPANS = PLACES[PAIRS[:, 1]] - PLACES[PAIRS[:, 0]]
LENGTHS = np.linalg.norm(_SPANS, axis=1)


def by_part(spine: float, frame: float, legs: float) -> Floats:
    """One value for each spring."""
    return np.repeat([spine, frame, legs], [len(SPINE), len(FRAME), len(LEGS)]).astype(float)


def largest_rate(coefficients: Floats) -> float:
    """The largest eigenvalue of M⁻¹K at rest: ω² for stiffnesses, and a decay rate for dampers."""
    stretch = np.zeros((len(PAIRS), len(MASSES), 3))
    for masses, sign in zip(PAIRS.T, (-1, 1), strict=True):
        weights = sign * np.sqrt(coefficients / MASSES[masses]) / LENGTHS
        stretch[np.arange(len(PAIRS)), masses] = weights[:, None] * _SPANS
    return float(np.linalg.norm(stretch.reshape(len(PAIRS), -1), 2) ** 2)
