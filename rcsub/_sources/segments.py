"""The baseline of a classification: each example's input, averaged over stretches of its length."""

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._model.model import Model
from rcsub._model.parameters import param
from rcsub._sources.taps import Shape

_LADDER = (1, 2, 3, 5, 8, 12, 20, 30, 50, 100, 200)


class SegmentMeans(Model):
    """For each number of stretches, the mean of every channel in each of them."""

    name = "linear"

    width: int = param(..., "The most readings; a stretch gives one for each channel.", ge=1)
    most_stretches: int = param(_LADDER[-1], "A limit on the stretches besides the width.", ge=1)

    def counts(self, n_inputs: int) -> list[int]:
        most = max(min(self.width // n_inputs, self.most_stretches), 1)
        return [*(count for count in _LADDER if count < most), most]

    def labels(self, n_inputs: int) -> list[str]:
        parts = (f"{k + 1}/{count}" for count in self.counts(n_inputs) for k in range(count))
        return [f"u{channel} in {part}" for part in parts for channel in range(n_inputs)]

    def shapes(self, n_inputs: int) -> list[Shape]:
        counts = self.counts(n_inputs)
        ends = n_inputs * np.cumsum([0, *counts])
        return [Shape(np.arange(*ends[i : i + 2]), {"stretches": n}) for i, n in enumerate(counts)]

    def readings(self, example: Floats) -> Floats:
        """The same in every row, however they are pooled. A row is shared where a stretch ends."""
        steps, channels = example.shape
        sums, means = np.vstack([np.zeros(channels), example.cumsum(axis=0)]), []
        for count in self.counts(channels):
            row, share = np.divmod(np.arange(count + 1) * steps, count)
            totals = sums[row] + share[:, None] / count * example[np.minimum(row, steps - 1)]
            means.append(np.diff(totals, axis=0).ravel() * count / steps)
        return np.tile(np.concatenate(means), (steps, 1))
