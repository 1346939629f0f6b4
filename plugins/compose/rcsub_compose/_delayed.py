"""A substrate that also gets its input of some steps ago."""

import math
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats, param
from rcsub_compose._parts import build


class Delayed(rcsub.Substrate):
    """Any substrate, driven by the input and by a delayed copy of it.

    mix=channels: the inner substrate gets s(t) and s(t - delay) as channels of their own.
    mix=mean:     it gets (s(t) + s(t - delay)) / 2, which needs no further input port.

    The readings are the inner substrate's. The delay is memory outside the device, so tables
    say so and tuning leaves it alone.
    """

    name = "delayed"
    family = "Compositions"

    inner: rcsub.Substrate = param(lambda: rcsub.substrate("esn"), "The substrate that is driven.")
    delay: int = param(1, "Age of the copy.", unit="steps", ge=1)
    mix: Literal["channels", "mean"] = param("channels", "How the copy reaches the device.")

    @property
    def n_readings(self) -> int:
        return self.count_readings(1)

    def count_readings(self, n_inputs: int) -> int:
        return self.inner.count_readings(self._channels(n_inputs))

    def size_is_fixed(self) -> bool:
        return self.inner.size_is_fixed()

    def size_is_given(self) -> bool:
        return self.inner.size_is_given()

    def sized(self, n_readings: int, n_inputs: int = 1) -> Self:
        return self.replace(inner=self.inner.sized(n_readings, self._channels(n_inputs)))

    def table_notes(self) -> list[str]:
        return [
            "a delayed copy of the input gives it memory outside the device",
            *super().table_notes(),
        ]

    def working_bytes(self) -> int:
        return super().working_bytes() + 24 * self.delay

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        inner = build(self.inner, self._channels(n_inputs), rng)
        return DelayedInput(
            labels=inner.labels,
            units=inner.units,
            full_scale=inner.full_scale,
            duration=inner.duration,
            inner=inner,
            line=(self.delay, n_inputs),
            mean=self.mix == "mean",
        )

    def _channels(self, n_inputs: int) -> int:
        return n_inputs if self.mix == "mean" else 2 * n_inputs


@dataclass(frozen=True, kw_only=True, eq=False)
class DelayedInput(rcsub.Device):
    """The state is the inputs in the line, (delay, channel) and oldest first, then the inner's."""

    inner: rcsub.Device
    line: tuple[int, int]
    mean: bool

    def initial_state(self, rng: np.random.Generator) -> Floats:
        inner = self.inner.initial_state(rng)
        return np.concatenate([rng.uniform(-1, 1, self._held), inner])

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        history = np.concatenate([state[: self._held].reshape(self.line), inputs])
        inner, readings = self.inner.run(state[self._held :], self._mixed(inputs, history), rng)
        return np.concatenate([history[len(inputs) :].ravel(), inner]), readings

    def project(self, state: Floats) -> Floats:
        return np.concatenate([state[: self._held], self.inner.project(state[self._held :])])

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        inner = self.inner.perturb(state[self._held :], size, rng)
        return np.concatenate([state[: self._held], inner])

    def neutral_directions(self, state: Floats) -> Floats:
        return np.pad(self.inner.neutral_directions(state[self._held :]), ((0, 0), (self._held, 0)))

    def clipped(self, inputs: Floats) -> float:
        history = np.concatenate([np.zeros(self.line), inputs])
        return self.inner.clipped(self._mixed(inputs, history))

    def reading_order(self, rng: np.random.Generator) -> NDArray[np.intp]:
        return self.inner.reading_order(rng)

    @property
    def _held(self) -> int:
        return math.prod(self.line)

    def _mixed(self, inputs: Floats, history: Floats) -> Floats:
        earlier = history[: len(inputs)]
        return (inputs + earlier) / 2 if self.mean else np.hstack([inputs, earlier])
