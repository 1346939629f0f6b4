"""Solvers with a fixed step. They know nothing of an equation but how to ask for its rates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Solver:
    """One step of dx/dt = f.

    Attributes:
        order: Halving the step divides the error by 2 to this power.
        stepper: Makes the step from `rate(out, t, x, past, given)` and `add(out, x, a, k)`, which
            is x + a k. Both may write into `out`, one of the `work` states. The step gets the
            delayed state at its start, middle and end, and returns the new state and `dense`.
        weights: The state at the share θ of a step of length h is the sum of these times the
            state before the step and the members of `dense`.
    """

    name: str
    order: int
    stepper: Callable[[Any, Any], Callable[..., Any]]
    weights: Callable[[float, float], Sequence[float]]


def _heun(rate: Any, add: Any) -> Callable[..., Any]:
    def step(x: Any, t: float, h: float, past: Any, given: Any, work: Any) -> Any:
        first = rate(work[0], t, x, past[0], given)
        second = rate(work[1], t + h, add(work[2], x, h, first), past[2], given)
        x = add(x, add(x, x, h / 2, first), h / 2, second)
        return x, (x,)

    return step


def _rk4(rate: Any, add: Any) -> Callable[..., Any]:
    def step(x: Any, t: float, h: float, past: Any, given: Any, work: Any) -> Any:
        k1 = rate(work[0], t, x, past[0], given)
        k2 = rate(work[1], t + h / 2, add(work[4], x, h / 2, k1), past[1], given)
        k3 = rate(work[2], t + h / 2, add(work[4], x, h / 2, k2), past[1], given)
        k4 = rate(work[3], t + h, add(work[4], x, h, k3), past[2], given)
        x = add(x, add(x, add(x, add(x, x, h / 6, k1), h / 3, k2), h / 3, k3), h / 6, k4)
        return x, (x, k1, k4)

    return step


def _line(share: float, h: float) -> Sequence[float]:
    return 1 - share, share


def _hermite(share: float, h: float) -> Sequence[float]:
    rise, rest = share**2 * (3 - 2 * share), 1 - share
    return 1 - rise, rise, h * share * rest**2, -h * share**2 * rest


HEUN = Solver("Heun", 2, _heun, _line)
"""Two evaluations a step, for equations in which noise or a short slot sets the step."""
RK4 = Solver("RK4", 4, _rk4, _hermite)
"""The classical Runge-Kutta method, with four evaluations a step."""
