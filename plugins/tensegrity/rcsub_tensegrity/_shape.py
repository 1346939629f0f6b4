"""The six-bar tensegrity's shape and cables, for bars of length 1.

The bars' ends are the cyclic permutations of (±1/2, ±1/4, 0). Ends 2b and 2b + 1 belong to bar b,
whose axis points from the second to the first.
"""

from itertools import combinations

import numpy as np

BARS, PASSIVE, MOTORS = 6, 24, 6
PASSIVE_SPAN, MOTOR_SPAN = (3 / 8) ** 0.5, (7 / 8) ** 0.5

CENTRES = np.array([np.roll([0, side, 0], turn) for turn in range(3) for side in (0.25, -0.25)])
AXES = np.eye(3).repeat(2, axis=0)
_ENDS = np.stack([CENTRES + AXES / 2, CENTRES - AXES / 2], axis=1).reshape(-1, 3)


def draw_cables(rng: np.random.Generator) -> list[tuple[int, int]]:
    """The two ends of each passive cable, and then of each motor cable. Every end has one motor."""
    candidates = _pairs(MOTOR_SPAN)
    while True:
        motors: list[tuple[int, int]] = []
        for index in rng.permutation(len(candidates)):
            if not any(end in pair for end in candidates[index] for pair in motors):
                motors.append(candidates[index])
        if len(motors) == MOTORS:
            return _pairs(PASSIVE_SPAN) + motors


def _pairs(span: float) -> list[tuple[int, int]]:
    pairs = combinations(range(len(_ENDS)), 2)
    return [(a, b) for a, b in pairs if abs(np.linalg.norm(_ENDS[a] - _ENDS[b]) - span) < 1e-9]
