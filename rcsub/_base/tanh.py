"""A tanh for kernels."""

import math

from rcsub._base.jit import jit

_PADE = tuple(math.comb(16, k) / math.perm(32, k) for k in range(16, -1, -1))
"""P, highest power first, where P(x) / P(-x) is the Padé approximant of exp(x)."""
_EVEN, _ODD = _PADE[::2], _PADE[1::2]


@jit
def tanh(x: float) -> float:
    """tanh to 1e-15 relative, in plain arithmetic so that a loop over it vectorises.

    tanh(x / 2) is P's odd part over its even part, and the addition formula doubles the argument.
    Every term is positive, so nothing cancels.
    """
    even, odd = _EVEN[0], _ODD[0]
    for coefficient in _EVEN[1:]:
        even = even * (x * x) + coefficient
    for coefficient in _ODD[1:]:
        odd = odd * (x * x) + coefficient
    odd *= abs(x)
    y = 2.0 * odd * even / (odd * odd + even * even)
    return math.copysign(1.0 if (y > 1.0) | (abs(x) > 19.0) else y, x)  # NaN fails both tests
