"""The parameters of a vortex oscillator, its mask and its feedback line."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import model_validator

import rcsub
from rcsub import Choice, Range, param
from rcsub_vortex._references import TORREJON2017, YAMAGUCHI2020


class Vortex(rcsub.Substrate):
    """The amplitude of one vortex spin-torque oscillator, multiplexed in time.

    The core circles at a share r of the disc's radius. Its power P = r² obeys

        dP/dt = 2 Γ [(I/I_c) (1 - P) P - (1 + Q P) P + P_thermal]
        I(t)  = current + modulation m_i (s + input_offset) + feedback r(t - delay)    (A)

    where m_i is the mask in slot i. The readings are the voltage envelope, volts × r, at the end
    of each slot.
    """

    name = "vortex"
    references = (TORREJON2017, YAMAGUCHI2020)
    figure_colour = "#882255"
    lanes = 8
    family = "Magnets and memristors"
    size_parameters = ("nodes",)
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "no-feedback": {
            "feedback": 0.0,
            "current": 4.1e-3,
            "modulation": 4.2e-3,
            "input_offset": 0.65,
            "slot": 2e-8,
        },
    }

    nodes: int = param(100, "Number of time slots for one input.", ge=1)
    slot: float = param(
        2e-6, "Length of a slot.", unit="s", gt=0, search=Range(1e-8, 4e-6, log=True)
    )
    damping: float = param(4e6, "Γ, the decay rate of r without current.", unit="1/s", gt=0)
    critical_current: float = param(4e-3, "I_c, where oscillation starts.", unit="A", gt=0)
    nonlinearity: float = param(2.0, "Q, the growth of damping with power.", ge=0)
    thermal_power: float = param(1e-4, "Mean r² that heat sustains without current.", ge=0, le=0.1)
    fluctuations: bool = param(
        False, "Whether that heat kicks the core at random, or acts by its mean."
    )
    current: float = param(9.2e-3, "Direct current.", unit="A", search=Range(3.6e-3, 1e-2))
    modulation: float = param(
        4.4e-4,
        "Largest change of current for a unit of input.",
        unit="A",
        ge=0,
        search=Range(5e-5, 6e-3, log=True),
    )
    input_offset: float = param(0.0, "Added to the input before the mask.", search=Range(0, 3))
    mask: Literal["uniform", "binary"] = param(
        "uniform", "Mask values: within ±1, or ±1.", search=Choice("uniform", "binary")
    )
    feedback: float = param(
        -1e-2,
        "Current fed back for a delayed r of 1; 0 opens the loop.",
        unit="A",
        search=Range(-1e-2, 1e-2),
    )
    delay_inputs: int = param(1, "Whole inputs in the delay.", ge=1, search=Range(1, 8, log=True))
    shift: int = param(1, "Slots by which the delay exceeds those inputs.", ge=0)
    volts: float = param(0.02, "Voltage envelope at r = 1.", unit="V", gt=0)
    step: float | None = param(
        None,
        "Longest step of the feedback signal. By default it follows the fastest relaxation.",
        unit="s",
        gt=0,
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        peak = self.current + self._swing + max(self.feedback, 0)
        if peak <= self.critical_current:
            raise rcsub.must(
                "The largest current",
                f"exceed critical_current, {self.critical_current:g} A, for the vortex to move",
                f"{peak:g} A",
                "Raise current or modulation",
            )
        self._steps()
        return self

    def idle_parameters(self) -> dict[str, str]:
        """Without feedback there is no delay, and each slot is solved exactly."""
        idle = ["delay_inputs", "shift"] + ([] if self.fluctuations else ["step"])
        return {} if self.feedback else dict.fromkeys(idle, "feedback=0")

    def own_noise(self) -> dict[str, Any]:
        heat = self.thermal_power
        return {"fluctuations": True, "thermal_power": heat} if heat else {}

    @property
    def n_readings(self) -> int:
        return self.nodes

    def working_bytes(self) -> int:
        return 100 * self.nodes + 32 * self._delay()

    def search_space(self) -> dict[str, Any]:
        """The usual ranges, with currents in proportion to I_c. An open loop stays open."""
        space = super().search_space()
        scale = self.critical_current / type(self).model_fields["critical_current"].default
        for key in ("current", "modulation", "feedback"):
            space[key] = Range(scale * space[key].low, scale * space[key].high, space[key].log)
        if not self.feedback:
            del space["feedback"]
        return space

    def starting_points(self) -> list[dict[str, Any]]:
        """Two nearly linear loops, a current that swings across the threshold, and a long loop."""
        currents = "current", "modulation", "feedback"
        points = (
            (4e-6, 2.2, 1, (2.27, 0.079, -2.5)),
            (4e-6, 2.5, 2, (2.29, 0.055, -2.5)),
            (3e-7, 0.8, 1, (1.125, 0.75, 1.5)),
            (2e-6, 0.0, 3, (2.3, 0.75, -2.5)),
        )
        return [
            {"slot": slot, "input_offset": offset, "delay_inputs": inputs}
            | {
                key: float(f"{share * self.critical_current:.3g}")
                for key, share in zip(currents, shares, strict=True)
            }
            for slot, offset, inputs, shares in points
        ]

    def halved_step(self) -> Self | None:
        if "step" in self.idle_parameters():
            return None
        return self.replace(step=self.slot / cast(Any, self.device()).steps / 2)

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        from rcsub_vortex._device import Oscillator

        mask = rng.uniform(-1, 1, (n_inputs, self.nodes))
        if self.mask == "binary":
            mask = np.copysign(1.0, mask)
        steps = self._steps(n_inputs)
        return Oscillator(
            labels=[f"slot{i}" for i in range(self.nodes)],
            units="V",
            full_scale=self.volts,  # the core at the disc's rim
            duration=self.nodes * self.slot,
            mask=mask * (self.modulation / self.critical_current),
            bias=self.current / self.critical_current,
            offset=self.input_offset,
            feedback=self.feedback / self.critical_current,
            nonlinearity=self.nonlinearity,
            thermal=self.thermal_power,
            fluctuates=self.fluctuations,
            step=self.damping * self.slot / steps,
            steps=steps,
            delay=self._delay(n_inputs),
            volts=self.volts,
        )

    @property
    def _swing(self) -> float:
        return self.modulation * (1 + abs(self.input_offset))

    def _delay(self, n_inputs: int = 1) -> int:
        slots = self.delay_inputs * self.nodes + self.shift
        return slots * self._steps(n_inputs) if self.feedback else 0

    def _steps(self, n_inputs: int = 1) -> int:
        """Steps in one slot. Only the fed-back signal and the thermal kicks need them."""
        if not self.feedback and not self.fluctuations:
            return 1
        swing = n_inputs * self._swing
        excess = abs(self.current - self.critical_current) + swing + abs(self.feedback) / 2
        rate = 2 * self.damping * max(excess / self.critical_current, 1)
        return rcsub.count_steps(
            self.slot, self.step, accurate=0.5 / rate, longest=2 / rate, name="slot", most=1e5
        )
