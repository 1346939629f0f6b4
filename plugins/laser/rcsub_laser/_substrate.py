"""The Lang-Kobayashi equations, in ns and with densities in units of 1e20 per m³."""

import cmath
from typing import Any

import numpy as np

import rcsub
from rcsub import Range, param

GAIN, TRANSPARENT, PHOTON_LIFE, CARRIER_LIFE = 0.084, 1.4e4, 1.927e-3, 2.04
THRESHOLD = TRANSPARENT + 1 / (GAIN * PHOTON_LIFE)


class Laser(rcsub.Equations):
    """A semiconductor laser with delayed feedback, into which modulated light is injected.

    E' = (1 + iα)(g - 1/τp) E / 2 - 2πi Δf E + κ exp(-iφ) E(t - τ) + injection A
    N' = (pump N_th - N) / τs - g |E|²,    g = G (N - N0) / (1 + ε |E|²)

    A is exp(iz), or √(1 + z) if its power is modulated, with z = depth × mask × (s + input_offset).
    The readings are the photon density |E|² at the end of each slot.
    """

    name, family, labels, units = "laser", "Light", ("power",), "1e20/m³"
    solver, time_unit = rcsub.HEUN, 1e-9

    nodes: int = param(100, "Virtual nodes.", ge=1)
    slot: float = param(0.05, "The time for each.", unit="ns", gt=0, search=Range(0.02, 0.2, True))
    extra: float = param(1, "Slots by which the delay exceeds one input.", ge=0)
    pump: float = param(0.99, "The current, over the threshold's.", ge=0, search=Range(0.9, 1.02))
    feedback: float = param(15, "The rate κ.", unit="1/ns", ge=0, search=Range(2, 22))
    phase: float = param(2.5, "The feedback's φ.", unit="rad", search=Range(0, 6.28))
    injection: float = param(31.8, "κi √I, the injected field's rate.", unit="1/ns", ge=0)
    detuning: float = param(-2, "Its frequency less the laser's.", unit="GHz", search=Range(-5, 1))
    depth: float = param(0.1, "Of its modulation.", ge=0, search=Range(0.02, 1.5, log=True))
    by_power: bool = param(False, "Whether its power is modulated, and not its phase.")
    input_offset: float = param(1, "Added to the input before the mask.")
    alpha: float = param(3, "The linewidth enhancement factor α.")
    saturation: float = param(0.002, "The gain's ε.", unit="1e-20 m³", ge=0)
    emission: float = param(0, "The share of spontaneous emission that enters the mode.", ge=0)

    delay = property(lambda self: (self.nodes + self.extra) * self.slot)

    def start(self, p: Any, rng: np.random.Generator) -> tuple[complex, float]:
        return complex(*rng.normal(0, 0.3, 2)), min(p.pump, 1) * THRESHOLD

    @staticmethod
    def rhs(x: Any, u: float, past: Any, p: Any) -> tuple[complex, float]:
        (field, carriers), z, power = x, p.depth * u, x[0].real ** 2 + x[0].imag ** 2
        gain = GAIN * (carriers - TRANSPARENT) / (1 + p.saturation * power)
        growth = (1 + 1j * p.alpha) * (gain - 1 / PHOTON_LIFE) / 2 - 2j * np.pi * p.detuning
        injected = p.injection * (max(1 + z, 0) ** 0.5 + 0j if p.by_power else cmath.rect(1.0, z))
        light = growth * field + cmath.rect(p.feedback, -p.phase) * past[0] + injected
        return light, (p.pump * THRESHOLD - carriers) / CARRIER_LIFE - gain * power

    @staticmethod
    def read(x: Any) -> float:
        return float(abs(x[0]) ** 2)

    @staticmethod
    def noise(p: Any) -> tuple[float, float]:
        return (p.emission * THRESHOLD / CARRIER_LIFE) ** 0.5, 0.0

    def own_noise(self) -> dict[str, Any]:
        return {"emission": 1e-6}

    def usual_step(self) -> float:
        return 1.25e-3
