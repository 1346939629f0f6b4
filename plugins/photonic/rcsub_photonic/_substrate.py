"""The parameters and presets of a delay-loop reservoir."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self, cast

import numpy as np
from pydantic import model_validator

import rcsub
from rcsub import Choice, Range, param
from rcsub_photonic._references import APPELTANT2011, PAQUOT2012

_STEP, _LONGEST_STEP = 0.625, 1.0
"""The default and the longest substep, in units of the loop's shortest time scale."""
CHARGE = 1.602176634e-19  # C

_MOST_SUBSTEPS = 10_000
_SLOWEST_RESPONSE = 100_000
"""In slots. Beyond it every node reads alike, and the two times are surely in different units."""

_DEFAULTS: dict[str, dict[str, float]] = {
    "sine": {"phase": 2.3, "input_scale": 0.15},
    "mackey-glass": {"gain": 0.6, "input_scale": 0.005},
}
"""The Ikeda defaults would leave these nonlinearities where they have no slope, or no stability."""
_RANGES = {
    "sine": {"phase": Range(1.7, 2.9), "input_scale": Range(2e-3, 2, log=True)},
    "mackey-glass": {"gain": Range(0.3, 0.95), "input_scale": Range(1e-4, 0.4, log=True)},
}

_NEARLY_LINEAR = {
    "ikeda": {"gain": 1.19, "phase": -0.75, "input_scale": 0.013},
    "sine": {"gain": 1.2, "phase": 1.87, "input_scale": 0.01},
    "mackey-glass": {"gain": 0.95, "input_scale": 0.004},
}
"""A faint input, and a loop gain close to 1."""
_SWITCHING = {
    "gain": 0.96,
    "phase": -1.3,
    "input_scale": 0.8,
    "mask": "binary",
    "response_time": 4e-9,
}
"""A bit shifts sin² by half a period, which flips the sign of what circulates: an XOR."""


class Photonic(rcsub.Substrate):
    """Delay loop: one nonlinear node whose time slots act as virtual nodes.

    response_time dx/dt = -x(t) + f(x(t - delay) + input_scale m_i (s + input_offset))

    Each input s is held for `nodes` slots, and the mask m_i weights it in slot i. The delay is
    delay_inputs × nodes + detuning slots. Reading i is x at the end of slot i. Times are in
    seconds. f(z) is gain sin²(z + phase) (ikeda), gain sin(z + phase) (sine) or
    gain z / (1 + z^exponent) (mackey-glass).
    """

    name = "photonic"
    references = (APPELTANT2011, PAQUOT2012)
    figure_colour = "#E69F00"
    family = "Light"
    size_parameters = ("nodes",)
    lineup = True
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paquot2012": {
            "nodes": 50,
            "nonlinearity": "sine",
            "gain": 0.8,
            "phase": 0.0,
            "input_scale": 0.15,
            "response_time": 0.0,
        },
        "appeltant2011": {
            "nodes": 400,
            "nonlinearity": "mackey-glass",
            "gain": 0.55,
            "input_scale": 2.5e-4,
            "mask": "binary",
            "detuning": 0,
            "slot": 2e-9,
        },
        "larger2012": {
            "nodes": 400,
            "nonlinearity": "ikeda",
            "gain": 0.75,
            "phase": 2.796,
            "input_scale": 0.1,
            "mask": "binary",
            "detuning": 0,
            "slot": 52.175e-9,
            "response_time": 240e-9,
        },
    }

    nodes: int = param(100, "Number of virtual nodes: the slots in one clock period.", ge=1)
    nonlinearity: Literal["ikeda", "sine", "mackey-glass"] = param(
        "ikeda", "The function f. It sets the defaults of gain, phase and input_scale."
    )
    gain: float = param(0.95, "Feedback gain: the amplitude of f.", gt=0, search=Range(0.6, 1.2))
    phase: float = param(
        -0.91, "Bias of the ikeda or sine modulator.", unit="rad", search=Range(-1.3, -0.5)
    )
    exponent: int = param(1, "Power in the mackey-glass denominator.", ge=1, le=100)
    input_scale: float = param(
        0.087, "Gain of the masked input.", ge=0, search=Range(1e-3, 1, log=True)
    )
    input_offset: float = param(1.0, "Added to the input before it is masked.")
    mask: Literal["uniform", "binary"] = param(
        "uniform", "Mask values lie in [-1, 1], or are ±1.", search=Choice("uniform", "binary")
    )
    slot: float = param(50e-9, "Duration of one virtual node.", unit="s", gt=0)
    response_time: float = param(
        10e-9,
        "Time constant of the loop's low-pass filter; 0 for none.",
        unit="s",
        ge=0,
        search=Range(1e-9, 20e-9, log=True),
    )
    delay_inputs: int = param(1, "Whole inputs in the delay.", ge=1, search=Range(1, 8, log=True))
    detuning: int = param(1, "Slots by which the delay exceeds those inputs.", ge=0)
    photocurrent: float | None = param(
        None,
        "The photodiode's current at full transmission, for its shot noise; none for no noise.",
        unit="A",
        gt=0,
    )
    substeps: int | None = param(
        None, "Integration steps in a slot; by default, enough for the response time.", ge=1
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (least := self._steps(_LONGEST_STEP)) > _MOST_SUBSTEPS:
            raise rcsub.must(
                "The number of substeps that a slot needs",
                f"be at most {_MOST_SUBSTEPS}",
                f"{least:.3g}",
                "Give slot and response_time in seconds, lower the gain, or set response_time=0",
            )
        if self.response_time > _SLOWEST_RESPONSE * self.slot:
            raise rcsub.must(
                "response_time",
                f"be at most {_SLOWEST_RESPONSE} slots, {_SLOWEST_RESPONSE * self.slot:.3g} s",
                self.response_time,
                "Give slot and response_time in seconds, as in 10e-9",
            )
        if self.substeps is not None and self.substeps < least:
            raise rcsub.must(
                "substeps",
                f"be at least {least} to resolve this response time and gain",
                self.substeps,
                "Leave it out to have it chosen, or set response_time=0 for an instantaneous loop",
            )
        return self

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_nonlinearity(cls, values: dict[str, Any]) -> dict[str, Any]:
        return _DEFAULTS.get(str(values.get("nonlinearity")), {}) | values

    def idle_parameters(self) -> dict[str, str]:
        key = "phase" if self.nonlinearity == "mackey-glass" else "exponent"
        idle = {key: f"nonlinearity={self.nonlinearity}"}
        if self.nonlinearity == "mackey-glass":  # an electronic circuit
            idle["photocurrent"] = idle[key]
        return idle if self.response_time else idle | {"substeps": "response_time=0"}

    def own_noise(self) -> dict[str, Any]:
        return {} if self.nonlinearity == "mackey-glass" else {"photocurrent": 1e-3}

    def _shot_variance(self) -> float:
        """What one substep adds to the variance of x at full transmission.

        A current I has the variance e I / (2 response_time) behind the filter, and e I / slot
        when it is averaged over a slot.
        """
        if self.photocurrent is None:
            return 0.0
        swing = self.gain * (2 if self.nonlinearity == "sine" else 1)
        rate = 1 / self.slot
        if self.response_time:
            renewed = -math.expm1(-2 * self.slot / self._substeps() / self.response_time)
            rate = renewed / (2 * self.response_time)
        return swing**2 * CHARGE * rate / self.photocurrent

    def _steps(self, step: float) -> int:
        """The substeps in a slot, if each lasts at most `step` of the shortest time scale."""
        if not self.response_time:
            return 1
        slope = self.gain
        if self.nonlinearity == "mackey-glass":
            slope *= max(1, (self.exponent - 1) ** 2 / (4 * self.exponent))
        # A steep f turns a change over one response time into a quicker one.
        steps = self.slot / self.response_time * max(1, slope) / step
        return max(1, math.ceil(min(steps, 1e18) - 1e-9))

    def _substeps(self) -> int:
        return self.substeps or self._steps(_STEP)

    @property
    def _delay_slots(self) -> int:
        return self.delay_inputs * self.nodes + self.detuning

    @property
    def n_readings(self) -> int:
        return self.nodes

    def search_space(self) -> dict[str, Any]:
        space = super().search_space() | _RANGES.get(self.nonlinearity, {})
        if self.preset == "paquot2012" and "phase" in space:
            space["phase"] = Range(-0.6, 0.6)
        if self.preset == "larger2012":  # a slow filter, and a phase one period of sin² higher
            space["response_time"] = Range(50e-9, 500e-9, log=True)
            if self.nonlinearity == "ikeda":
                space["phase"] = Range(2.0, 3.0)
        if self.substeps or not self.response_time:  # the step was chosen for this response
            del space["response_time"]
        return space

    def working_bytes(self) -> int:
        return 48 * self._delay_slots * (self._substeps() + 1) + 100 * self.nodes

    def starting_points(self) -> list[dict[str, Any]]:
        """The nearly linear loop, a strongly driven one, a long one, and one that bits switch."""
        linear = _NEARLY_LINEAR[self.nonlinearity] | {"response_time": 1e-9}
        switching = [_SWITCHING] if self.nonlinearity == "ikeda" else []
        return [linear, {"input_scale": 0.4}, {"input_scale": 0.4, "delay_inputs": 3}, *switching]

    def halved_step(self) -> Self:
        return self.replace(substeps=2 * cast(Any, self.device()).substeps)

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        from rcsub_photonic._device import DelayLoop

        mask = rng.uniform(-1, 1, (n_inputs, self.nodes))
        if self.mask == "binary":
            mask = np.copysign(1.0, mask)
        modulator = self.nonlinearity != "mackey-glass"
        substeps = self._substeps()
        return DelayLoop(
            labels=[f"slot{node}" for node in range(self.nodes)],
            units="rad" if modulator else "1",
            full_scale=self.gain,  # the largest value of f
            duration=self.nodes * self.slot,
            mask=self.input_scale * mask,
            input_offset=self.input_offset,
            nonlinearity=self.nonlinearity,
            gain=self.gain,
            phase=self.phase if modulator else 0.0,
            exponent=self.exponent,
            slots=self._delay_slots,
            substeps=substeps,
            step=self.slot / substeps / self.response_time if self.response_time else math.inf,
            shot=self._shot_variance(),
        )
