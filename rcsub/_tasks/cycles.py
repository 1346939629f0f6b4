"""Two limit cycles in the plane."""

from typing import Any

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._equations.equations import Equations
from rcsub._model.parameters import param


class _Cycle(Equations):
    name, labels = "cycle", ("x", "y")

    hold: float = param(..., "The time between samples.")
    quadratic: bool = param(..., "Or else van der Pol's.")

    def start(self, p: Any, rng: np.random.Generator) -> tuple[float, ...]:
        return tuple(rng.uniform(0.1, 1, 2))

    @staticmethod
    def rhs(x: Any, p: Any) -> tuple[float, float]:
        (a, b), radius2 = x, x[0] ** 2 + x[1] ** 2
        if p.quadratic:
            return a + b - 5 * a * radius2, -2 * a + b - b * radius2
        return b, -a + (1 - a * a) * b

    @staticmethod
    def read(x: Any) -> Any:
        return x


def cycle_series(
    quadratic: bool, interval: float, samples: int, rng: np.random.Generator
) -> Floats:
    """A stretch of a limit cycle, integrated in steps of at most 0.002."""
    skip = int(np.ceil(rng.uniform(40, 60) / interval))
    device = _Cycle(hold=interval, quadratic=quadratic, step=0.002).device()
    return device.run(device.initial_state(rng), np.zeros((skip + samples - 1, 1)), rng)[1][
        -samples:
    ]
