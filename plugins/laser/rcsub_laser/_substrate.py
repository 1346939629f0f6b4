"""The Lang-Kobayashi equations, in ns and with densities in units of 1e20 per m³."""

import cmath
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

import rcsub
from rcsub import Range, param
from rcsub_laser._references import BRUNNER2013

GAIN, TRANSPARENT, PHOTON_LIFE, CARRIER_LIFE = 0.084, 1.4e4, 1.927e-3, 2.04
THRESHOLD = TRANSPARENT + 1 / (GAIN * PHOTON_LIFE)


class Laser(rcsub.Equations):
    """A semiconductor laser with delayed feedback, into which modulated light is injected.

        E' = (1 + iα)(g - 1/τp) E / 2 - 2πi Δf E + κ exp(-iφ) E(t - τ) + injection A
        N' = (pump N_th - N) / τs - g |E|²,    g = G (N - N0) / (1 + ε |E|²)

    Times are in ns, and the densities of photons, |E|², and of carriers, N, in 1e20 per m³. A is
    exp(iz), or √max(1 + z, 0) if its power is modulated, with z = depth × mask × (s + input_offset)
    for the input s. The readings are |E|² at the end of each slot. Their full scale is the
    brightest steady state, in which the feedback and the injected light arrive in phase and ε = 0.
    Then r = |E| solves (1/τp - 2κ - 2 injection / r)(1 + G τs r²) = G (pump N_th - N0).
    """

    name, family, labels, units = "laser", "Light", ("power",), "1e20/m³"
    references = (BRUNNER2013,)
    figure_colour = "#CC3311"
    solver, time_unit = rcsub.HEUN, 1e-9
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "brunner2013": {"nodes": 388, "slot": 0.2, "extra": 0, "by_power": True, "depth": 0.3}
        | {"pump": 0.99, "feedback": 15, "phase": 2.5, "detuning": -2, "delay_inputs": 1},
    }

    nodes: int = param(100, "Virtual nodes.", ge=1)
    slot: float = param(0.05, "A slot's length.", unit="ns", ge=1e-3, search=Range(0.02, 0.2, True))
    delay_inputs: int = param(1, "Whole inputs in the delay.", ge=1, search=Range(1, 8, log=True))
    extra: float = param(1, "Slots by which the delay exceeds those inputs.", ge=0)
    pump: float = param(0.99, "The current, over the threshold's.", ge=0, search=Range(0.9, 1.02))
    feedback: float = param(18, "The strength κ.", unit="1/ns", ge=0, le=250, search=Range(2, 22))
    phase: float = param(2.5, "The feedback's φ.", unit="rad", search=Range(0, 6.28))
    injection: float = param(31.8, "The injection's strength.", unit="√(1e20/m³)/ns", ge=0)
    detuning: float = param(-3.6, "Δf, of the injected light.", unit="GHz", search=Range(-5, 1))
    depth: float = param(0.1, "The modulation depth.", ge=0, search=Range(0.02, 1.5, log=True))
    by_power: bool = param(False, "Whether the injected power is modulated, and not the phase.")
    input_offset: float = param(1, "Added to the input before the mask.")
    alpha: float = param(3, "The linewidth enhancement factor α.")
    saturation: float = param(0.002, "The gain's ε.", unit="1e-20 m³", ge=0)
    emission: float = param(0, "Share of spontaneous emission in the mode.", ge=0, le=1)

    delay = property(lambda self: (self.delay_inputs * self.nodes + self.extra) * self.slot)

    @property
    def full_scale(self) -> float | None:
        loss, a, c = 1 / PHOTON_LIFE - 2 * self.feedback, 2 * self.injection, GAIN * CARRIER_LIFE
        r = np.roots([c * loss, -c * a, loss - GAIN * (self.pump * THRESHOLD - TRANSPARENT), -a])
        return float(r[r.imag == 0].real.max() ** 2) or None

    def start(self, p: Any, rng: np.random.Generator) -> tuple[complex, float]:
        return complex(*rng.normal(0, 0.3, 2)), min(p.pump, 1) * THRESHOLD

    @staticmethod
    def rhs(x: Any, u: float, past: Any, p: Any) -> tuple[complex, float]:
        (field, carriers), z, power = x, p.depth * u, x[0].real ** 2 + x[0].imag ** 2
        gain = GAIN * (carriers - TRANSPARENT) / (1 + p.saturation * power)
        net = (gain - 1 / PHOTON_LIFE) / 2
        growth = complex(net, p.alpha * net - 2 * np.pi * p.detuning)
        injected = p.injection * (max(1 + z, 0) ** 0.5 + 0j if p.by_power else cmath.rect(1.0, z))
        light = growth * field + cmath.rect(p.feedback, -p.phase) * past[0] + injected
        return light, (p.pump * THRESHOLD - carriers) / CARRIER_LIFE - gain * power

    @staticmethod
    def read(x: Any) -> float:
        return float(abs(x[0]) ** 2)

    @staticmethod
    def noise(p: Any) -> tuple[float, float]:
        return (p.emission * THRESHOLD / CARRIER_LIFE) ** 0.5, 0.0

    def starting_points(self) -> list[dict[str, Any]]:
        """A deep modulation in a weak loop and in a long one, and a loop that hardly forgets."""
        weak = {"slot": 0.04, "pump": 1.01, "feedback": 10, "phase": 2, "detuning": 0.5}
        lasting = {"slot": 0.18, "pump": 1.02, "feedback": 22, "phase": 4.5, "detuning": -5}
        return [weak | {"depth": 1.3}, {"depth": 0.8, "delay_inputs": 3}, lasting]

    def own_noise(self) -> dict[str, Any]:
        return {"emission": 1e-6}

    def usual_step(self) -> float:
        return 0.11 / max(88, self.feedback + self.injection + 2 * np.pi * abs(self.detuning))
