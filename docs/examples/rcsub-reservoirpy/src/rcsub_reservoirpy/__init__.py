"""ReservoirPy's reservoir as an rcsub substrate, and a task of our own."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

import rcsub
from rcsub import Floats, Range, param


class ReservoirPy(rcsub.Substrate):
    """ReservoirPy's leaky tanh reservoir."""

    name = "reservoirpy"
    size_parameters = ("units",)

    units: int = param(100, "Number of units.", ge=20)
    sr: float = param(0.9, "Spectral radius.", gt=0, search=Range(0.1, 1.5))
    lr: float = param(1.0, "Leak rate.", gt=0, le=1, search=Range(0.1, 1))
    input_scaling: float = param(0.1, "Input gain.", gt=0, search=Range(0.003, 2, log=True))
    bias: float = param(0.5, "Biases are uniform within ± this.", ge=0, search=Range(0, 1.5))

    @property
    def n_readings(self) -> int:
        return self.units

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        from reservoirpy.nodes import Reservoir

        node = Reservoir(
            self.units,
            sr=self.sr,
            lr=self.lr,
            input_scaling=self.input_scaling,
            input_connectivity=1,
            bias=rng.uniform(-self.bias, self.bias, self.units),
            seed=rng,
        )
        node.initialize(np.zeros((1, n_inputs)))
        return Wrapped(labels=[f"x{unit}" for unit in range(self.units)], node=node)


@dataclass(frozen=True, kw_only=True, eq=False)
class Wrapped(rcsub.Device):
    node: Any

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, len(self.labels))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        node = copy.copy(self.node)  # a node keeps its state, and a device must not
        node.state = {"out": state}
        readings = node.run(inputs)
        return readings[-1].copy(), readings


class DelayedProduct(rcsub.Task):
    """The product of the present input and an earlier one: y(t) = u(t) u(t - delay)."""

    name = "delayed-product"
    input_range = (-1.0, 1.0)

    delay: int = param(5, "The age of the earlier input.", unit="steps", ge=1)

    def drive(self, rng: np.random.Generator) -> rcsub.Drive:
        return rcsub.Drive(rng.uniform(-1, 1, self.split.rows), low=-1, high=1)

    def targets(self, input: Floats) -> Floats:
        earlier = np.pad(input, ((self.delay, 0), (0, 0)))[: len(input)]
        return input * earlier


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [ReservoirPy]


@rcsub.hookimpl
def rcsub_tasks() -> list[type[rcsub.Task]]:
    return [DelayedProduct]
