"""A real device in a closed loop."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NoReturn

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import must
from rcsub._bench.output import Output, Tape
from rcsub._devices.device import Device

REPLAYED = 500
"""How many of the inputs that led to a state are applied again to return to it."""


@dataclass
class _History:
    """Every block that was applied, each with the number of the block before it, or -1."""

    blocks: list[tuple[int, Floats]] = field(default_factory=list)
    tape: Tape | None = None

    def before(self, number: int) -> Floats:
        latest, count = [], 0
        while number >= 0 and count < REPLAYED:
            number, block = self.blocks[number]
            latest.append(block)
            count += len(block)
        return np.concatenate(latest[::-1])[-REPLAYED:]


@dataclass(frozen=True, kw_only=True, eq=False)
class LiveDevice(Device):
    """Its true state is out of reach, so the state here is only the number of the latest block.

    It cannot be rewound. If it has moved on from a state, the inputs that led there bring it back.
    """

    output: Output
    _history: _History = field(default_factory=_History)

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return np.array([-1.0])

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        number, history = int(state[0]), self._history
        if not len(inputs):
            return state, np.empty((0, len(self.labels)))
        is_there = number == len(history.blocks) - 1 and self.output.tape is history.tape
        with self.in_use():
            replay = [] if is_there or number < 0 else [history.before(number)]
            history.tape = Tape()  # where it stands is unknown if this fails
            readings = self.output.measure(np.concatenate([*replay, inputs]))[-len(inputs) :]
            history.blocks.append((number, inputs.copy()))
            history.tape = self.output.tape
        return np.array([len(history.blocks) - 1.0]), readings

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self.output.in_use():
            yield

    def admits(self, inputs: Floats) -> bool:
        return self.output.instrument.admits(inputs)

    def project(self, state: Floats) -> NoReturn:
        found, remedy = "that of a real device", "Use diagnose, which measures its consistency"
        raise must("A state that is pushed or compared", "be simulated", found, remedy)
