"""Channels with their values, as they are joined, folded and shifted into place."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import must
from rcsub._io.select import Channel, holes_in
from rcsub._recordings.gaps import Gaps


@dataclass(frozen=True, eq=False)
class Series:
    """Values (time, channel), with a label and a unit for each channel.

    Attributes:
        origin: For a clock, the seconds that were taken off it to keep its digits.
    """

    values: Floats
    labels: list[str]
    units: list[str]
    origin: float = 0.0

    @classmethod
    def of(
        cls,
        picked: Sequence[Channel],
        source: str,
        rows: slice = slice(None),
        gaps: Gaps | None = None,
        role: str = "",
    ) -> Self:
        """Load channels. A hole is an error unless `gaps` fills it, or a state has nothing else."""
        lengths = {channel.field.shape[0]: channel.field for channel in picked}
        if len(lengths) > 1:
            found = " and ".join(f"{n} for {field.name}" for n, field in lengths.items())
            remedy = "Choose fewer arrays; or, if each is a trial, add --trials cells"
            raise must(f"{source}: the number of rows", "be the same in all", found, remedy)
        kept = range(*rows.indices(next(iter(lengths))))
        if not kept:
            raise must(f"{source}: --rows", "keep some rows", "empty", "Widen it")
        for channel in picked:
            channel.require_numbers(source)
        values = np.array([channel.values[rows] for channel in picked]).T
        holes, gaps = holes_in(values), gaps or Gaps()
        for i in () if holes is None else np.flatnonzero(holes.any(axis=0)).tolist():
            assert holes is not None
            if role == "states" and np.isnan(picked[i].values).all():
                continue
            if left := gaps.fill(values[:, i], holes[:, i], role):
                raise picked[i].hole_error(
                    source, [kept[row] for row in left], gaps.remedy(left[0])
                )
        return cls(values, [c.label for c in picked], [c.unit for c in picked])

    def __len__(self) -> int:
        return len(self.values)

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)

    def columns(self, kept: Sequence[int]) -> Self:
        if list(kept) == list(range(len(self.labels))):
            return self
        return type(self)(
            self.values[:, kept], [self.labels[i] for i in kept], [self.units[i] for i in kept]
        )


Roles: TypeAlias = dict[str, Series]
"""The series of one trial: "states", "input", and perhaps "target" and "time"."""

TEXT_ROLES = ("classes", "groups")
"""Further roles, whose series hold the numbers of labels."""


@dataclass(frozen=True)
class Fold:
    """Cuts a trace into steps of `samples`, from `offset`, and each step into `nodes` slots."""

    samples: int
    offset: int = 0
    nodes: int | None = None

    def __post_init__(self) -> None:
        if self.samples < 1 or self.offset < 0:
            found = f"{self.samples} from {self.offset}"
            raise must(
                "--fold", "be 1 or more, from an offset of 0 or more", found, "Count samples"
            )
        if self.nodes is not None and (self.nodes < 1 or self.samples % self.nodes):
            requirement = f"divide the {self.samples} samples of a step"
            raise must("--fold-nodes", requirement, self.nodes, "Leave it out to keep every sample")

    def _steps(self, trace: Series) -> Floats:
        steps = (len(trace) - self.offset) // self.samples
        if steps < 1:
            found = f"{len(trace)} samples long"
            raise must("The trace", "hold at least one step", found, "Check --fold and its offset")
        return trace.values[self.offset :][: steps * self.samples].reshape(steps, self.samples, -1)

    def into_nodes(self, trace: Series, notes: list[str]) -> Series:
        """Each virtual node is the mean of its slot."""
        steps, nodes = self._steps(trace), self.nodes or self.samples
        if rest := (len(trace) - self.offset) % self.samples:
            notes.append(f"left out the last {rest} samples, which are less than a step")
        slots = steps.reshape(len(steps), nodes, self.samples // nodes, -1).mean(axis=2)
        return Series(
            slots.transpose(0, 2, 1).reshape(len(steps), -1),
            [f"{label}[{node}]" for label in trace.labels for node in range(nodes)],
            [unit for unit in trace.units for _ in range(nodes)],
        )

    def held(self, trace: Series, role: str) -> Series:
        """The value at which a trace is held during each step."""
        steps = self._steps(trace)
        level = np.median(steps, axis=1)
        wobble = np.quantile(np.abs(steps - level[:, None]), 0.8, axis=(0, 1))
        if (wobble > 0.2 * level.std(axis=0)).any():
            raise must(
                f"The {role} trace",
                "hold one value through each step",
                "changing within steps, as a masked signal does",
                f"Check --fold-offset, or give one value a step with --{role} FILE",
            )
        return trace.with_values(level)

    def starts(self, trace: Series) -> Series:
        return trace.with_values(self._steps(trace)[:, 0])

    def apply(self, roles: Roles, notes: list[str]) -> Roles:
        """Fold the states, and any other series that was sampled as finely."""
        folded = {"states": self.into_nodes(roles["states"], notes)}
        for role, series in roles.items():
            if role != "states" and len(series) == len(roles["states"]):
                folded[role] = (
                    self.starts(series)
                    if role in ("time", *TEXT_ROLES)
                    else self.held(series, role)
                )
        return roles | folded


def aligned(roles: Roles, offsets: dict[str, int | None], notes: list[str]) -> Roles:
    """Pair row t of the states with row t + offset of each other role.

    Lengths may differ only where an offset was given, and what is left out is noted.
    """
    rows = len(roles["states"])
    first, last = 0, rows
    for role, series in roles.items():
        offset = offsets.get(role)
        if offset is None and len(series) != rows:
            turned = len(series) == len(roles["states"].labels)
            raise must(
                f"The length of the {role}",
                f"be that of the states, {rows} rows",
                f"{len(series)} rows",
                "If time runs along the last axis, add --transpose"
                if turned
                else f"Say which of its rows goes with the first state, as in --{role}-offset 0"
                if role in offsets
                else "Choose another column",
            )
        first, last = max(first, -(offset or 0)), min(last, len(series) - (offset or 0))
    if first >= last:
        raise must("The offsets", "leave some rows in common", "too large for that", "Reduce them")
    cut = {}
    for role, series in roles.items():
        start = first + (offsets.get(role) or 0)
        cut[role] = series.with_values(series.values[start : start + last - first])
        if len(series) > last - first and role != "time":
            notes.append(
                f"uses rows {start}:{start + last - first} of the {len(series)} in the {role}"
            )
    return cut
