"""The baseline row: a delay line, which goes through the same pipeline as any substrate."""

from dataclasses import dataclass

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._devices.substrate import Device, Substrate
from rcsub._model.model import param
from rcsub._tasks.base import Baseline

_TAP_LADDER = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200, 400, 1000)


@dataclass(frozen=True, kw_only=True, eq=False)
class _Register(Device):
    """The state is the last `depth` inputs, newest first; the readings leave out `skipped`."""

    depth: int
    channels: int
    skipped: int

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return np.zeros(self.depth * self.channels)

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        history = np.concatenate([inputs[::-1].ravel(), state])
        if len(inputs) == 1:  # a closed loop's step
            return history[: len(state)], history[None, self.skipped : len(state)]
        windows = np.lib.stride_tricks.sliding_window_view(history, len(state))
        rows = windows[:: self.channels][len(inputs) - 1 :: -1]
        return rows[-1].copy(), rows[:, self.skipped :].copy()


class DelayLine(Substrate):
    """The latest inputs, unchanged."""

    name = "linear"

    width: int = param(..., "The most readings; a tap holds one for each channel.", ge=1)
    first_delay: int = param(0, "The age of the newest tap.", unit="steps", ge=0)
    most_taps: int | None = param(None, "A limit on the taps besides the width.", ge=1)
    choose: bool = param(True, "Whether the number of taps is chosen on validation rows.")

    @classmethod
    def of(cls, baseline: Baseline, width: int) -> "DelayLine":
        return cls(
            width=width,
            first_delay=baseline.first_delay,
            most_taps=baseline.most_taps,
            choose=not baseline.ceiling,
        )

    @property
    def n_readings(self) -> int:
        return self.width

    def taps(self, channels: int) -> int:
        return max(min(self.width // channels, self.most_taps or self.width), 1)

    def tap_choices(self, channels: int) -> list[int]:
        most = self.taps(channels)
        return [*(taps for taps in _TAP_LADDER if self.choose and taps < most), most]

    def build(self, n_inputs: int, rng: np.random.Generator) -> Device:
        delays = range(self.first_delay, self.first_delay + self.taps(n_inputs))
        return _Register(
            labels=[f"u{channel}(t-{delay})" for delay in delays for channel in range(n_inputs)],
            depth=delays.stop,
            channels=n_inputs,
            skipped=self.first_delay * n_inputs,
        )
