"""The parameters of a passive photonic chip, and how one is drawn from them."""

import math
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

import rcsub
from rcsub import Choice, Range, param
from rcsub_photonic_chip._references import VANDOORNE2014
from rcsub_photonic_chip._swirl import swirl

LIGHT_SPEED = 299_792_458.0
CHARGE = 1.602176634e-19  # C
MOST_LOSS = 40.0  # dB in one waveguide; more is a mistake of units


class PhotonicChip(rcsub.Substrate):
    """A passive network of waveguides, in which coherent light interferes, read by photodiodes.

    Neighbours on a square grid are joined by spirals of one delay d. The field at node i is

        a_i(t) = Σ_j W_ij a_j(t - d) + w_i E(s(t))    (√W)

    where W holds the splitters, losses and random phases, and E is the modulated laser. The only
    nonlinearity is the photodiodes', whose currents (A) follow |a_i|² and are the readings.
    """

    name = "photonic-chip"
    references = (VANDOORNE2014,)
    figure_colour = "#999933"
    family = "Light"
    size_parameters = ("side",)

    side: int = param(4, "Nodes along each side of the grid.", ge=2)
    length: float = param(0.02, "Length of each waveguide.", unit="m", gt=0)
    group_index: float = param(4.2, "Speed of light over that of a pulse in a waveguide.", ge=1)
    loss: float = param(
        10.0, "Propagation loss.", unit="dB/m", ge=0, search=Range(10, 300, log=True)
    )
    tap: float = param(
        0.08,
        "Share of the power that each node's input and output coupler passes across.",
        gt=0,
        lt=1,
        search=Range(0.01, 0.5, log=True),
    )
    delay_ticks: int = param(
        2, "Ticks in one waveguide's delay.", ge=1, le=10_000, search=Range(2, 12, log=True)
    )
    hold_ticks: int = param(2, "Ticks that one input is held.", ge=1, le=10_000, search=Range(1, 8))
    power: float = param(0.01, "Laser power that each channel brings to the chip.", unit="W", gt=0)
    modulation: Literal["amplitude", "phase"] = param(
        "amplitude", "What carries the input.", search=Choice("amplitude", "phase")
    )
    depth: float = param(
        0.88,
        "The input's range lowers the amplitude by this share, or turns the phase by this times π.",
        gt=0,
        le=2,
        search=Range(0.1, 2),
    )
    responsivity: float = param(1.0, "Photocurrent for a unit of power.", unit="A/W", gt=0)
    bandwidth: float = param(
        25e9,
        "The photodiodes' first-order cut-off.",
        unit="Hz",
        gt=0,
    )
    shot_noise: bool = param(False, "Whether the photocurrents carry their shot noise.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.length > 1:
            requirement, found = "be at most 1 m, to fit on a chip", f"{self.length:g} m"
            raise rcsub.must("length", requirement, found, "Give length in m, as in 0.02")
        if (loss := self.loss * self.length) > MOST_LOSS:
            raise rcsub.must(
                "The loss of one waveguide, loss × length,",
                f"be at most {MOST_LOSS:g} dB for light to join the nodes",
                f"{loss:.3g} dB",
                "Give length in m and loss in dB/m",
            )
        return self

    @property
    def n_readings(self) -> int:
        return self.side**2

    def working_bytes(self) -> int:
        return self.side**2 * (300 + 64 * self.delay_ticks)

    def own_noise(self) -> dict[str, Any]:
        return {"shot_noise": True, "power": self.power}

    def table_notes(self) -> list[str]:
        kept = math.exp(-2 * math.pi * self.bandwidth * self.hold_ticks * self._tick)
        return ["slow photodiodes give it memory outside the chip"] if kept > 0.01 else []

    @property
    def _tick(self) -> float:
        return self.length * self.group_index / LIGHT_SPEED / self.delay_ticks

    def search_space(self) -> dict[str, Any]:
        """The usual ranges, with holds of up to four times its own `delay_ticks`."""
        space = super().search_space() | {"hold_ticks": Range(1, min(4 * self.delay_ticks, 10_000))}
        if "hold_ticks" in self.given:  # finer ticks would change the input rate that was chosen
            del space["delay_ticks"]
        return space

    def starting_points(self) -> list[dict[str, Any]]:
        """A shallow modulation, which the photodiodes pass nearly linearly, and a fast deep one."""
        shallow = {"tap": 0.058, "hold_ticks": 1, "modulation": "phase", "depth": 0.47}
        return [shallow, shallow | {"delay_ticks": 6, "depth": 1.5}]

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        from rcsub_photonic_chip._device import Chip

        nodes = self.side**2
        sources, exists = swirl(self.side)
        combined = exists.sum(axis=1, keepdims=True)
        split = np.bincount(sources[exists], minlength=nodes)[sources]
        # A round from node to node passes one output coupler and one input coupler.
        passed = (1 - self.tap) * 10 ** (-self.loss * self.length / 20)
        phases = np.exp(2j * np.pi * rng.random((nodes, 2)))
        tick, fed = self._tick, self.responsivity * self.tap * self.power / nodes
        amperes = self.responsivity * self.tap**2 * self.power / nodes
        # A current I has the variance e I π bandwidth, of which a hold renews this share.
        renewed = -math.expm1(-4 * math.pi * self.bandwidth * self.hold_ticks * tick)
        shot = CHARGE * math.pi * self.bandwidth * renewed / amperes
        return Chip(
            labels=[f"diode{i // self.side}-{i % self.side}" for i in range(nodes)],
            units="A",
            full_scale=n_inputs * fed,  # a passive chip gives back no more light than a node is fed
            duration=self.hold_ticks * tick,
            sources=sources,
            gains=exists * passed * phases / np.sqrt(combined * split),
            feeds=np.exp(2j * np.pi * rng.random((n_inputs, nodes))),
            by_phase=self.modulation == "phase",
            depth=self.depth,
            response=-math.expm1(-2 * math.pi * self.bandwidth * tick),
            amperes=amperes,
            shot=shot if self.shot_noise else 0.0,
            hold_ticks=self.hold_ticks,
            delay_ticks=self.delay_ticks,
        )
