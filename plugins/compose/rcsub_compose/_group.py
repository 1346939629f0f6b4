"""Several devices that run as one."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats

_SETTLING, _CALIBRATION = 200, 300
_RUNAWAY = 1e6
"""An input beyond this is never applied: a device may not survive it."""


@dataclass(frozen=True, eq=False)
class Link:
    """Maps a part's readings x to the next part's input, (x - centre) / span."""

    centre: Floats
    span: Floats

    @classmethod
    def after(cls, chain: "Group", n_inputs: int, rescale: str, rng: np.random.Generator) -> Self:
        """Calibrate the link from a chain's last part. Readings of one unit share a span, as they
        would an amplifier, so that a faint one stays faint."""
        units = np.array(chain.parts[-1].each_unit())
        scaled = units != "1" if rescale == "physical" else np.full(len(units), rescale == "all")
        centre, span = np.zeros(len(units)), np.ones(len(units))
        if scaled.any():
            inputs = rng.uniform(-1, 1, (_SETTLING + _CALIBRATION, n_inputs))
            with np.errstate(all="ignore"):
                readings = chain.run(chain.initial_state(rng), inputs, rng)[1]
                settled = readings[_SETTLING:, -len(units) :]
                centre[scaled] = settled.mean(axis=0)[scaled]
                for unit in set(units[scaled]):
                    span[units == unit] = np.abs(settled - centre)[:, units == unit].max() or 1
            if not np.isfinite([centre, span]).all():
                raise rcsub.DivergenceError(
                    f"Part {len(chain.parts) - 1} of the series must stay finite under random "
                    "input, but it diverged. Lower its gain."
                )
        return cls(centre, span)


@dataclass(frozen=True, kw_only=True, eq=False)
class Group(rcsub.Device):
    """The state is that of each part in turn, and so are the readings.

    Attributes:
        links: For each part, the link from the one before; None if it gets the input.
        places: Where each part's state lies.
    """

    parts: Sequence[rcsub.Device]
    links: Sequence[Link | None]
    places: Sequence[slice]

    @classmethod
    def of(cls, parts: Sequence[rcsub.Device], links: Sequence[Link | None]) -> Self:
        sizes = [len(part.initial_state(np.random.default_rng(0))) for part in parts]
        return cls(
            labels=[f"{i}.{label}" for i, part in enumerate(parts) for label in part.labels],
            units=[unit for part in parts for unit in part.each_unit()],
            full_scale=[scale for part in parts for scale in part.each_full_scale()],
            duration=max(part.duration or 0 for part in parts) or None,
            parts=tuple(parts),
            links=tuple(links),
            places=[slice(*ends) for ends in pairwise([0, *accumulate(sizes)])],
        )

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return np.concatenate([part.initial_state(rng) for part in self.parts])

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Noise is drawn in time order, and within a step part by part, so pieces equal the whole.

        While at most one part draws any, running each over the whole block comes to the same.
        """
        start = rng.bit_generator.state
        if whole := self._through(state, inputs, rng):
            return whole
        rng.bit_generator.state = start
        readings = np.empty((len(inputs), len(self.labels)))
        for row in range(len(inputs)):
            step = self._through(state, inputs[row : row + 1], rng)
            assert step is not None
            state, readings[row : row + 1] = step
        return state, readings

    def project(self, state: Floats) -> Floats:
        pairs = zip(self.parts, self.places, strict=True)
        return np.concatenate([part.project(state[place]) for part, place in pairs])

    def perturb(self, state: Floats, size: float, rng: np.random.Generator) -> Floats:
        pairs, each = zip(self.parts, self.places, strict=True), size / len(self.parts) ** 0.5
        return np.concatenate([part.perturb(state[place], each, rng) for part, place in pairs])

    def neutral_directions(self, state: Floats) -> Floats:
        pairs = zip(self.parts, self.places, strict=True)
        each = [(part.neutral_directions(state[at]), at) for part, at in pairs]
        return np.vstack([np.pad(d, ((0, 0), (at.start, len(state) - at.stop))) for d, at in each])

    def clipped(self, inputs: Floats) -> float:
        pairs = zip(self.parts, self.links, strict=True)
        return max(part.clipped(inputs) for part, link in pairs if link is None)

    def reading_order(self, rng: np.random.Generator) -> NDArray[np.intp]:
        """Every part gives up the same share of its readings, each in its own order."""
        places = [
            (np.argsort(part.reading_order(rng)) + 0.5) / len(part.labels) for part in self.parts
        ]
        return np.argsort(np.concatenate(places), kind="stable")

    def _through(
        self, state: Floats, inputs: Floats, rng: np.random.Generator
    ) -> tuple[Floats, Floats] | None:
        """Run each part over the block in turn; None if that drew noise out of time order."""
        states, readings, noisy = [], [inputs], 0
        for part, link, place in zip(self.parts, self.links, self.places, strict=True):
            given = inputs if link is None else (readings[-1] - link.centre) / link.span
            sound = (np.abs(given) < _RUNAWAY).all(axis=1, keepdims=True)
            before = len(inputs) > 1 and repr(rng.bit_generator.state)
            own, read = part.run(
                state[place], given if sound.all() else np.where(sound, given, 0.0), rng
            )
            noisy += bool(before) and before != repr(rng.bit_generator.state)
            if noisy > 1:
                return None
            states.append(own)
            readings.append(read if sound.all() else np.where(sound, read, np.nan))
        return np.concatenate(states), np.hstack(readings[1:])
