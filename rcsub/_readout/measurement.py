"""What stands between a device and its readout: a choice of readings, noise, and an ADC."""

from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property

import numpy as np

from rcsub._base.arrays import Floats, Indices


@dataclass(frozen=True)
class Measurement:
    """How a source is read.

    Attributes:
        width: How many of its readings are kept; None for all.
        snr: White noise on each reading, in dB below its standard deviation; None for none.
        bits: The resolution of an ADC; None for none.
    """

    width: int | None = None
    snr: float | None = None
    bits: int | None = None


class Condition(StrEnum):
    """A coordinate of every score: the measurement that was asked for, or the same at 40 dB."""

    ASKED = "asked"
    NOISY = "40db"

    def applied(self, asked: Measurement) -> Measurement:
        return asked if self is Condition.ASKED else replace(asked, snr=40.0)

    def key(self, figure: str) -> str:
        """The name of a figure under this condition in flat tables, as in `median_40db`."""
        return figure if self is Condition.ASKED else f"{figure}_{self}"


@dataclass(frozen=True, eq=False)
class Sensor:
    """A calibrated measurement, which reads a device in open and in closed loop.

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
