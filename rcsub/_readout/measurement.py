"""What stands between a device and its readout: a choice of readings, noise, and an ADC."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.seeds import stream

REFERENCE_SNR = 40.0
"""Every score is also given at this signal-to-noise ratio in dB: noise of 1 % of each reading."""


def subset(available: int, wanted: int, seed: int) -> Indices:
    """Choose `wanted` readings. For one seed, a narrower choice lies within a wider one."""
    return np.sort(stream(seed, "features").permutation(available)[:wanted])


@dataclass(frozen=True, eq=False)
class Sensor:
    """Turns a device's readings into the readout's features, in open and in closed loop.

    Attributes:
        keep: Which readings are measured.
        noise: The standard deviation of the white noise added to each, if any.
        adc: The lowest level, the step between levels, and the number of steps, if any.
        include_input: Whether the input, which is known exactly, joins the features.
    """

    keep: Indices
    noise: Floats | None = None
    adc: tuple[Floats, Floats, int] | None = None
    include_input: bool = False

    @classmethod
    def calibrated(
        cls,
        training: Floats,
        keep: Indices,
        *,
        snr: float | None = None,
        bits: int | None = None,
        include_input: bool = False,
    ) -> "Sensor":
        """Set the noise to 10^(-snr / 20) of each reading's standard deviation, and spread an
        ADC's 2^bits levels over each reading's range. Both come from `training` rows alone."""
        noise = adc = None
        if snr is not None:
            noise = training.take(keep, axis=1).std(axis=0) * 10 ** (-snr / 20)
        if bits is not None:
            low, span = training[:, keep].min(axis=0), np.ptp(training[:, keep], axis=0)
            adc = low, span / (2**bits - 1), 2**bits - 1
        return cls(keep, noise, adc, include_input)

    @cached_property
    def _leading(self) -> bool:
        """Whether the first readings are kept, in order, so that none needs copying."""
        return np.array_equal(self.keep, np.arange(len(self.keep)))

    def __call__(self, readings: Floats, inputs: Floats, rng: np.random.Generator) -> Floats:
        features = (
            readings[..., : len(self.keep)] if self._leading else readings.take(self.keep, -1)
        )
        features.flags.writeable = False  # other runs share these readings
        if self.noise is not None:
            noise = rng.standard_normal(features.shape)
            noise *= self.noise
            features = np.add(features, noise, out=noise)
        if self.adc is not None:
            low, step, steps = self.adc
            levels = np.rint((features - low) / np.where(step > 0, step, 1.0))
            features = low + step * np.clip(levels, 0, steps)
        return np.concatenate([features, inputs], axis=-1) if self.include_input else features
