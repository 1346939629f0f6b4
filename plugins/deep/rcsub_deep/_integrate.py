"""Fixed-step integration. Gradients pass through the steps, so they are exact for what ran."""

import math
from collections.abc import Callable
from typing import TypeVar

import jax

State = TypeVar("State")


def iterate(function: Callable[[State], State], state: State, times: int) -> State:
    final: State = jax.lax.scan(lambda x, _: (function(x), None), state, length=times)[0]
    return final


def runge_kutta(field: Callable[[State], State], state: State, time: float, step: float) -> State:
    """Solve dx/dt = field(x) up to `time` by classical RK4, in equal steps of at most `step`."""
    steps = max(1, math.ceil(round(time / step, 9)))
    h = time / steps

    def slope_at(x: State, reach: float, slope: State) -> State:
        return field(jax.tree.map(lambda x, k: x + reach * k, x, slope))

    def advance(x: State) -> State:
        k1 = field(x)
        k2 = slope_at(x, h / 2, k1)
        k3 = slope_at(x, h / 2, k2)
        k4 = slope_at(x, h, k3)
        moved: State = jax.tree.map(
            lambda x, a, b, c, d: x + h / 6 * (a + 2 * b + 2 * c + d), x, k1, k2, k3, k4
        )
        return moved

    return iterate(advance, state, steps)
