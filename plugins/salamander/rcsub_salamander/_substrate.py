"""Ijspeert's coupled oscillators.

They are numbered down the left side from the head, then down the right side, and then come the
limbs: left fore, right fore, left hind and right hind.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Literal

import numpy as np

import rcsub
from rcsub import Floats, Range, param
from rcsub_salamander._references import IJSPEERT2007

LIMBS = 4
LEAST_DRIVE, LIMB_LIMIT, BODY_LIMIT = 1.0, 3.0, 5.0


def body_tone(drive: float) -> tuple[float, float]:
    """The frequency ν, in Hz, and the amplitude R that a drive asks of a body oscillator."""
    active = (drive >= LEAST_DRIVE) & (drive <= BODY_LIMIT)
    return active * (0.2 * drive + 0.3), active * (0.065 * drive + 0.196)


def limb_tone(drive: float) -> tuple[float, float]:
    """The same for a limb, which is slower and falls silent sooner."""
    active = (drive >= LEAST_DRIVE) & (drive <= LIMB_LIMIT)
    return active * 0.2 * drive, active * (0.131 * drive + 0.131)


LARGEST_BODY, LARGEST_LIMB = body_tone(BODY_LIMIT)[1], limb_tone(LIMB_LIMIT)[1]


class Salamander(rcsub.Equations):
    """A salamander's spinal cord: two chains of oscillators along the body, and four for the limbs.

        θi' = 2π νi + Σj rj wij sin(θj - θi - φij)    (rad/s)
        ri'' = rate (rate (Ri - ri) / 4 - ri')    (1/s²)

    An oscillator's drive d = drive + amplitude × w × s sets its frequency ν and amplitude R. For
    the body, ν = 0.2 d + 0.3 Hz and R = 0.065 d + 0.196 while 1 ≤ d ≤ 5. For a limb, ν = 0.2 d Hz
    and R = 0.131 (d + 1) while 1 ≤ d ≤ 3. Outside those ranges both are 0.

    The common phase is never forgotten, so the body is read against the first oscillator's phase:
    the readings are its r, and r (1 + cos Δ) and r sin Δ of the others, where Δ = θi - θ1.
    """

    name, family = "salamander", "Neural models"
    references = (IJSPEERT2007,)
    figure_colour = "#8866CC"
    size_parameters = ("nodes", "segments")
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "ijspeert2007": {
            "segments": 8,
            "coupling": 10.0,
            "limb_coupling": 30.0,
            "rate": 20.0,
            "wiring": "common",
            "drive": 3.0,
            "amplitude": 2.0,
            "hold": 0.2,
        }
    }

    segments: int = param(8, "Pairs of oscillators along the body.", ge=2)
    coupling: float = param(
        10.0,
        "w within the body, and between limbs.",
        unit="1/s",
        gt=0,
        search=Range(0.6, 30, log=True),
    )
    limb_coupling: float = param(30.0, "w from a limb to the body.", unit="1/s", ge=0)
    rate: float = param(
        20.0, "How fast an amplitude follows.", unit="1/s", gt=0, search=Range(2, 40, log=True)
    )
    drive: float = param(
        4.0, "d without input: it walks up to 3, and swims above.", ge=LEAST_DRIVE, le=BODY_LIMIT
    )
    amplitude: float = param(
        0.9, "Largest change of d for a unit of input.", ge=0, search=Range(0.2, 1, log=True)
    )
    wiring: Literal["random", "common"] = param(
        "random", "The input reaches the body with random weights w, or all oscillators with w = 1."
    )
    hold: float = param(
        0.6, "Time that one input is held.", unit="s", gt=0, search=Range(0.08, 2, log=True)
    )

    @property
    def labels(self) -> list[str]:
        body = [f"{side}{n + 1}" for side in ("left", "right") for n in range(self.segments)]
        return [f"{body[0]}.r", *(f"{name}.{part}" for name in body[1:] for part in "xy")]

    @property
    def n_readings(self) -> int:
        return self.nodes * (4 * self.segments - 1)

    @property
    def full_scale(self) -> float:
        """The peak of an output r (1 + cos θ) at the strongest drive."""
        return 2 * LARGEST_BODY

    @property
    def ports(self) -> int:
        return 2 * self.segments + LIMBS

    def input_weights(self, n_inputs: int, rng: np.random.Generator) -> Floats:
        if self.wiring == "common":
            return np.ones((n_inputs, self.ports))
        body = rng.uniform(-1, 1, (n_inputs, 2 * self.segments))
        return np.pad(body / np.abs(body).max(axis=1, keepdims=True), ((0, 0), (0, LIMBS)))

    def constants(self, rng: np.random.Generator) -> Mapping[str, Any]:
        source, target, weight, lag = np.array(list(self._links())).T
        ends = {"source": source.astype(np.uint32), "target": target.astype(np.uint32)}
        return ends | {"weight": weight, "lag": lag}

    def usual_step(self) -> float:
        """One over a bound on the fastest rate. An oscillator has up to three neighbours."""
        body = 6 * self.coupling * LARGEST_BODY + self.limb_coupling * LARGEST_LIMB
        return 1 / max(body, 2 * self.rate, 4 * math.pi * body_tone(BODY_LIMIT)[0])

    def start(self, p: Any, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        """The phases, the amplitudes, and the amplitudes' rates of change."""
        phases = rng.uniform(0, math.tau, self.ports)
        return phases, rng.uniform(0, LARGEST_BODY, self.ports), np.zeros(self.ports)

    @staticmethod
    def rhs(x: Any, u: Any, p: Any, out: Any) -> None:
        (phase, size, growth), (turning, growing, speeding) = x, out
        for i in range(len(phase)):
            drive = p.drive + p.amplitude * u[i]
            frequency, goal = body_tone(drive) if i < 2 * p.segments else limb_tone(drive)
            turning[i], growing[i] = 2 * math.pi * frequency, growth[i]
            speeding[i] = p.rate * (p.rate * (goal - size[i]) / 4 - growth[i])
        for link in range(len(p.lag)):
            i, j = p.target[link], p.source[link]
            turning[i] += size[j] * p.weight[link] * rcsub.sin(phase[j] - phase[i] - p.lag[link])

    @staticmethod
    def constrain(x: Any, out: Any) -> None:
        """A silent amplitude would end as a subnormal number, which slows many processors."""
        for i in range(len(x[0])):
            out[0][i] = x[0][i]
            silent = abs(x[1][i]) + abs(x[2][i]) < 1e-100
            out[1][i] = rcsub.where(silent, 0.0, x[1][i])
            out[2][i] = rcsub.where(silent, 0.0, x[2][i])

    @staticmethod
    def read(x: Any, p: Any, out: Any) -> None:
        phase, size, _ = x
        out[0] = size[0]
        for i in range(1, 2 * p.segments):
            out[2 * i - 1] = size[i] * (1 + rcsub.sin(phase[i] - phase[0] + math.pi / 2))
            out[2 * i] = size[i] * rcsub.sin(phase[i] - phase[0])

    def neutral(self, x: Any, p: Any) -> list[tuple[Floats, Floats, Floats]]:
        """The common phase; and each limb's own, if no input can wake the limbs."""
        shifts, still = [np.ones(self.ports)], np.zeros(self.ports)
        if self.drive - (self.amplitude if self.wiring == "common" else 0) > LIMB_LIMIT:
            shifts += list(np.eye(LIMBS, self.ports, 2 * self.segments))
        return [(shift, still, still) for shift in shifts]

    def _links(self) -> Iterator[tuple[int, int, float, float]]:
        """Each link's source j, its target i, wij, and the lag φij that it asks of its target."""
        n, limb = self.segments, 2 * self.segments
        chains = [(k, k + 1, math.tau / n) for side in (0, n) for k in range(side, side + n - 1)]
        across = [(k, n + k, math.pi) for k in range(n)]
        limbs = [(limb + j, limb + i, math.pi) for j, i in ((0, 1), (2, 3), (0, 2), (1, 3))]
        for j, i, lag in chains + across + limbs:
            yield j, i, self.coupling, lag
            yield i, j, self.coupling, -lag
        for i in range(2 * n):
            side, segment = divmod(i, n)
            yield limb + side + (0 if 2 * segment < n else 2), i, self.limb_coupling, 0.0
