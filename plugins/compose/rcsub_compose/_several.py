"""Several substrates, one after another or side by side."""

import bisect
from abc import abstractmethod
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

import rcsub
from rcsub import param
from rcsub_compose._group import Group, Link
from rcsub_compose._parts import build


class _Several(rcsub.Substrate):
    parts: tuple[rcsub.Substrate, ...] = param(
        lambda: (rcsub.substrate("esn"),) * 2, "The substrates, with + between their names."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.parts:
            raise rcsub.must("parts", "list a substrate", "empty", "Write parts=esn+photonic")
        return self

    @abstractmethod
    def _next_channels(self, channels: int, readings: int) -> int:
        """How many channels follow a part that has `channels` and gives `readings`."""

    @property
    def n_readings(self) -> int:
        return self.count_readings(1)

    def count_readings(self, n_inputs: int) -> int:
        return sum(self._counts(self.parts, n_inputs))

    def size_is_fixed(self) -> bool:
        return all(part.size_is_fixed() for part in self.parts)

    def size_is_given(self) -> bool:
        """A part that has no size to give, like a single node, says nothing about the others."""
        chosen = (part.size_is_given() and not _has_no_size(part) for part in self.parts)
        return self.size_is_fixed() or any(chosen)

    def sized(self, n_readings: int, n_inputs: int = 1) -> Self:
        """The parts whose size is open share equally what the others leave."""
        free = [i for i, part in enumerate(self.parts) if not part.size_is_given()]
        free = free or [i for i, part in enumerate(self.parts) if not part.size_is_fixed()]
        if not free:
            raise rcsub.must(
                f"A part of {self}", "have an open size", "fixed in all", "Leave one out"
            )

        def with_shares(total: int) -> list[rcsub.Substrate]:
            parts, channels = list(self.parts), n_inputs
            for i, part in enumerate(parts):
                if i in free:
                    share = -(-total // (len(free) - free.index(i)))
                    parts[i] = part.sized(max(share, 1), channels)
                    total -= parts[i].count_readings(channels)
                channels = self._next_channels(channels, parts[i].count_readings(channels))
            return parts

        def suffices(total: int) -> bool:
            return sum(self._counts(with_shares(total), n_inputs)) >= n_readings

        if suffices(0):  # the others leave nothing, so these take what each part would get
            return self.replace(parts=with_shares(n_readings * len(free) // len(self.parts)))
        return self.replace(
            parts=with_shares(bisect.bisect(range(n_readings), False, key=suffices))
        )

    def _counts(self, parts: Sequence[rcsub.Substrate], channels: int) -> list[int]:
        counts = []
        for part in parts:
            counts.append(part.count_readings(channels))
            channels = self._next_channels(channels, counts[-1])
        return counts


def _has_no_size(part: rcsub.Substrate) -> bool:
    return not part.size_parameters and type(part).sized is rcsub.Substrate.sized


class Parallel(_Several):
    """Substrates side by side, which all get the same input.

    The readings are those of all parts. One input lasts as long as the slowest part holds it.
    """

    name = "parallel"
    family = "Compositions"

    def _next_channels(self, channels: int, readings: int) -> int:
        return channels

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        pairs = zip(self.parts, rng.spawn(len(self.parts)), strict=True)
        return Group.of(
            [build(part, n_inputs, own) for part, own in pairs], [None] * len(self.parts)
        )


class Series(_Several):
    """Substrates in a chain: each reading of one is an input channel of the next.

    s_next(t) = (x(t) - centre) / span, within the same step

    Readings without a unit pass as they are. Those with one are centred, and scaled so that they
    fill [-1, 1] under random input. The readings are those of all parts. One input lasts as long
    as the slowest part holds it.
    """

    name = "series"
    family = "Compositions"

    rescale: Literal["physical", "all", "off"] = param(
        "physical",
        "Which readings are scaled for the next part: those with a unit, all, or none (off).",
    )

    def _next_channels(self, channels: int, readings: int) -> int:
        return readings

    def build(self, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
        devices: list[rcsub.Device] = []
        links: list[Link | None] = []
        for part, own in zip(self.parts, rng.spawn(len(self.parts)), strict=True):
            for_device, for_link = own.spawn(2)
            so_far = devices and Group.of(devices, links)
            links.append(Link.after(so_far, n_inputs, self.rescale, for_link) if so_far else None)
            devices.append(
                build(part, len(devices[-1].labels) if devices else n_inputs, for_device)
            )
        return Group.of(devices, links)
