"""The parameters of a macrospin array, and how one is drawn from them."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import model_validator

import rcsub
from rcsub import Floats, Range, param
from rcsub_spin_torque._references import DEJONG2023

GYROMAGNETIC_RATIO = 1.764e-2  # rad / (Oe ns)
BOLTZMANN = 1.380649e-16  # erg / K
# The 1986 values, which the published trajectory was computed with.
HBAR = 1.05457266e-27  # erg s
CHARGE = 1.60217733e-19  # C

_MOST_MAGNETISATION = 1e4  # emu/cm^3: several times any material's, so more is a value in A/m
_MICROWAVE_ONLY = ("microwave_ratio", "frequency", "input_phase")


class SpinTorque(rcsub.Substrate):
    """Spin-torque oscillators, locked to a microwave whose phase carries the input.

    Each free layer is a unit vector m under the Landau-Lifshitz-Gilbert-Slonczewski equation, in
    CGS units, with its polariser along x:

        dm/dt = -gamma / (1 + alpha^2) [m x b + alpha m x (m x b)]
        b     = [H_z + (H_K - 4 pi M) m_z] e_z + H_x e_x + H_s (e_x x m) + thermal field
        H_x   = bias + input_field w.s + A cos(2 pi f t + input_phase w.s) + sum_j W_j m_x,j
        H_s   = hbar eta I / [2 e (1 + lambda m_x) M V]

    The readings are the components of every m at the end of each input.
    """

    name = "spin-torque"
    references = (DEJONG2023,)
    figure_colour = "#D55E00"
    family = "Magnets and memristors"
    lineup = True
    size_parameters = ("devices", "components")
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "nanomagnets": {
            "current": 0.0,
            "damping": 0.03,
            "field": 900.0,
            "field_spread": 450.0,
            "bias_spread": 200.0,
            "coupling": 10.0,
            "microwave": 0.0,
            "input_field": 30.0,
            "hold": 0.3,
        },
        "dejong2023": {
            "current": 2.5,
            "damping": 0.005,
            "field": 200.0,
            "field_spread": 0.0,
            "coupling": 1.0,
            "microwave": 0.0,
            "input_field": 1.0,
            "hold": 0.01,
            "step": 0.01,
            "renormalise": False,
        },
    }

    devices: int = param(48, "Number of free layers.", ge=1)
    components: Literal["xyz", "xy", "x"] = param(
        "xyz", "Components of each spin that are read. Magnetoresistance gives only x."
    )
    current: float = param(
        1.8, "Current through each device, I.", unit="mA", search=Range(1.4, 2.0)
    )
    field: float = param(500.0, "Mean applied field along z.", unit="Oe")
    field_spread: float = param(
        10.0, "Each device's z field is uniform within this of the mean.", unit="Oe", ge=0
    )
    bias_spread: float = param(
        0.0, "Each device's static x field is uniform within this of zero.", unit="Oe", ge=0
    )
    coupling: float = param(
        0.0, "Spectral radius of the random matrix W that couples devices.", unit="Oe", ge=0
    )
    microwave: float = param(
        150.0,
        "Largest microwave amplitude A. At 0 the oscillators run free.",
        unit="Oe",
        ge=0,
        search=Range(80, 300),
    )
    microwave_ratio: float = param(
        6.0, "Amplitudes are log-uniform down to this many times less.", ge=1, search=Range(2, 6)
    )
    frequency: float = param(1.8, "Microwave frequency, f.", unit="GHz", gt=0, le=1000)
    input_phase: float = param(
        0.36,
        "Microwave phase shift for a unit of weighted input.",
        unit="rad",
        ge=0,
        search=Range(0.01, 3.1, log=True),
    )
    input_field: float = param(0.0, "Field along x for a unit of weighted input.", unit="Oe", ge=0)
    hold: float = param(
        2.7,
        "Time that one input is held; under a microwave, the nearest whole number of periods.",
        unit="ns",
        ge=1e-4,
        le=1e6,
        search=Range(0.5, 12, log=True),
    )
    temperature: float = param(0.0, "Temperature of the thermal field.", unit="K", ge=0)
    damping: float = param(0.01, "Gilbert damping, alpha.", ge=0, le=1)
    magnetisation: float = param(1448.3, "Saturation magnetisation, M.", unit="emu/cm^3", ge=1)
    anisotropy: float = param(18616.0, "Perpendicular anisotropy field, H_K.", unit="Oe")
    polarisation: float = param(0.537, "Spin polarisation, eta.", ge=0, le=1)
    asymmetry: float = param(0.288, "Angular asymmetry of the spin torque, lambda.", gt=-1, lt=1)
    radius: float = param(60.0, "Radius of the free layer.", unit="nm", ge=0.1, le=1e6)
    thickness: float = param(2.0, "Thickness of the free layer.", unit="nm", ge=0.1)
    step: float | None = param(
        None, "Longest RK4 step. By default it follows the fastest precession.", unit="ns", gt=0
    )
    renormalise: bool = param(True, "Whether spins return to unit length after every step.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.microwave and not self._periods:
            requirement = f"reach one microwave period, {1 / self.frequency:.3g} ns"
            raise rcsub.must("hold", requirement, self.hold, "Lengthen it, or raise frequency")
        if self.magnetisation > _MOST_MAGNETISATION:
            requirement = f"be at most {_MOST_MAGNETISATION:g} emu/cm^3"
            remedy = "Divide a value in A/m by 1000"
            raise rcsub.must("magnetisation", requirement, self.magnetisation, remedy)
        if self.temperature and not self.damping:
            remedy = "Damping is what couples a spin to the heat bath, so set it above 0"
            raise rcsub.must("temperature", "be 0 without damping", self.temperature, remedy)
        self._steps(self.input_field + self.coupling)
        return self

    def idle_parameters(self) -> dict[str, str]:
        return {} if self.microwave else dict.fromkeys(_MICROWAVE_ONLY, "microwave=0")

    @property
    def n_readings(self) -> int:
        return self.devices * len(self.components)

    def working_bytes(self) -> int:
        steps = self._steps(self.input_field + self.coupling)
        matrix = 4 * self.devices**2 if self.coupling else 0
        noise = 6 * self.devices * steps if self.temperature else 0
        return 8 * (80 * self.devices + 10 * steps + matrix + noise)

    def own_noise(self) -> dict[str, Any]:
        """Room temperature. Without damping a spin does not feel it."""
        return {"temperature": 300.0} if self.damping else {}

    def mismatched_parameters(self) -> list[str]:
        """The clock and the microwave's frequency are exact; currents, fields and sizes are not."""
        return ["current", "field", "microwave", "input_field", "damping", "radius", "thickness"]

    def search_space(self) -> dict[str, Any]:
        if self.microwave:
            return super().search_space()
        return {
            "input_field": Range(1, 300, log=True),
            "hold": Range(0.01, 1, log=True),
            "damping": Range(0.005, 0.2, log=True),
            "field_spread": Range(0, 480),
            "bias_spread": Range(0, 400),
        }

    def starting_points(self) -> list[dict[str, Any]]:
        """A faint, quick input, which is nearly linear, and a wide swing at a high current."""
        return [
            {"current": 1.85, "microwave": 250.0, "input_phase": 0.07, "hold": 0.5},
            {"current": 2.0, "microwave": 170.0, "microwave_ratio": 2.0}
            | {"input_phase": 2.5, "hold": 2.5},
        ]

    def halved_step(self) -> Self:
        return self.replace(step=self._duration / self._steps(self.input_field + self.coupling) / 2)

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        from rcsub_spin_torque._device import Constants, MacrospinArray

        n = self.devices
        static = np.zeros((3, n))
        static[2] = self.field + self.field_spread * rng.uniform(-1, 1, n)
        static[0] = self.bias_spread * rng.uniform(-1, 1, n)
        microwave = self.microwave / self.microwave_ratio ** rng.random(n)
        weights = rng.uniform(-1, 1, (n_inputs, n))
        coupling = self._draw_coupling(rng)

        from_input = self.input_field * np.abs(weights).sum(axis=0).max()
        from_others = np.linalg.norm(coupling, axis=0).max(initial=0)
        steps = self._steps(from_input + from_others)
        step = self._duration / steps
        phase = np.linspace(0, 2 * np.pi * self._periods, 2 * steps + 1)
        return MacrospinArray(
            labels=[f"m{axis}{i}" for i in range(n) for axis in self.components],
            full_scale=1.0,  # m is a unit vector
            duration=self._duration * 1e-9,
            static=static,
            microwave=microwave,
            carrier=np.column_stack([np.cos(phase), np.sin(phase)]),
            weights=weights,
            coupling=coupling,
            constants=Constants(
                turn=GYROMAGNETIC_RATIO * step / (1 + self.damping**2),
                damping=self.damping,
                anisotropy=self._net_anisotropy,
                spin_field=self._spin_field,
                asymmetry=self.asymmetry,
                input_field=self.input_field,
                input_phase=self.input_phase,
            ),
            thermal_field=math.sqrt(self._thermal_power / step),
            renormalise=self.renormalise,
            components=len(self.components),
        )

    def _draw_coupling(self, rng: np.random.Generator) -> Floats:
        if not self.coupling or self.devices == 1:
            return np.empty((0, 0))
        matrix = rng.uniform(-1, 1, (self.devices, self.devices))
        np.fill_diagonal(matrix, 0)
        return matrix * (self.coupling / float(np.abs(np.linalg.eigvals(matrix)).max()))

    @property
    def _periods(self) -> int:
        return round(self.hold * self.frequency)

    @property
    def _duration(self) -> float:
        """The hold, in ns."""
        return self._periods / self.frequency if self.microwave else self.hold

    @property
    def _moment(self) -> float:
        """M V, in emu."""
        return self.magnetisation * math.pi * self.radius**2 * self.thickness * 1e-21

    @property
    def _net_anisotropy(self) -> float:
        return self.anisotropy - 4 * math.pi * self.magnetisation

    @property
    def _spin_field(self) -> float:
        return HBAR * self.polarisation * self.current * 1e-3 / (2 * CHARGE * self._moment)

    @property
    def _thermal_power(self) -> float:
        """2 alpha k T / (gamma M V) in Oe^2 ns: the fluctuation-dissipation relation."""
        energy = BOLTZMANN * self.temperature
        return 2 * self.damping * energy / (GYROMAGNETIC_RATIO * self._moment)

    def _steps(self, drive: float) -> int:
        """RK4 steps in one hold, if input and coupling add up to `drive` Oe along x."""
        along_z = abs(self.field) + self.field_spread + abs(self._net_anisotropy)
        along_x = self.bias_spread + self.microwave + drive
        strongest = math.hypot(along_x, along_z) + abs(self._spin_field) / (1 - abs(self.asymmetry))
        precession = GYROMAGNETIC_RATIO * strongest
        carrier = 2 * math.pi * self.frequency if self.microwave else 0.0
        diffusion = GYROMAGNETIC_RATIO**2 * self._thermal_power
        # Turning by an angle a in each step, RK4 adds a^5 / 144 to alpha: keep that below 1.5 %.
        angle = min(0.44, (2 * max(self.damping, 1e-4)) ** 0.2)
        # Thermal kicks, of variance `diffusion` times the step, stay near 0.07 rad or below.
        rate = max(max(precession, carrier) / angle, diffusion / 0.005)  # steps a ns
        return rcsub.count_steps(
            self._duration, self.step, accurate=1 / rate, longest=1.5 / rate, unit="ns"
        )
