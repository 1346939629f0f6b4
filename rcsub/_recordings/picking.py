"""Which channels of a file play which role."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rcsub._base.errors import must
from rcsub._io.clocks import keeps_time, own_clock
from rcsub._io.field import Contents
from rcsub._io.select import Channel, Selector, select, select_each
from rcsub._io.series import other_file, whole_file
from rcsub._recordings import clock
from rcsub._recordings.gaps import Gaps
from rcsub._recordings.series import Roles, Series


@dataclass
class Picker:
    """Finds each role in a file, or in one trial of it.

    Attributes:
        selectors: By role. Those that name another file are moved to `outside`.
        counts_rows: Whether rows are samples at a rate that the user did not give.
        must_be_even: Whether those samples will be folded.
    """

    selectors: dict[str, Selector]
    exclude: Selector
    rows: slice
    gaps: Gaps
    counts_rows: bool
    must_be_even: bool
    notes: list[str]
    outside: dict[str, tuple[Path, str | None]] = field(default_factory=dict)

    def find_other_files(self, source: Contents) -> None:
        for role, selector in list(self.selectors.items()):
            own = role == "states" or any(one.name == selector for one in source.fields)
            if not own and (elsewhere := other_file(selector)):
                self.outside[role] = elsewhere
                del self.selectors[role]

    def roles(self, source: Contents) -> Roles:
        picked = {
            role: select(source, selector)
            for role, selector in self.selectors.items()
            if role != "states"
        }
        taken = {*select(source, self.exclude), *(c for role in picked.values() for c in role)}
        picked = {"states": self._states(source, taken)} | picked
        roles = {role: self._series(source, role, own, self.rows) for role, own in picked.items()}
        if "time" in roles or "time" in self.outside or not self.counts_rows:
            return roles
        sampled = picked["states"][0].field
        if self.must_be_even and source.is_table and (evident := own_clock(source)):
            stamps = evident.values[self.rows]
            if np.isfinite(stamps).all() and (np.diff(stamps) >= 0).all():
                clock.require_even(clock.without_unit(evident, self.rows))
        if sampled.interval:
            roles["time"] = clock.by_interval(
                sampled.interval, sampled.shape[0], self.rows, self.notes
            )
        return roles

    def from_other_file(self, role: str, parts: list[Contents], rows: slice) -> Series:
        selector = self.outside[role][1]
        each = [
            self._series(
                part, role, whole_file(part) if selector is None else select(part, selector), rows
            )
            for part in parts
        ]
        return each[0].with_values(np.concatenate([series.values for series in each]))

    def _series(self, source: Contents, role: str, picked: list[Channel], rows: slice) -> Series:
        if role != "time":
            return Series.of(picked, source.name, rows, self.gaps, role)
        if len(picked) > 1:
            raise must("The time", "be one column", f"{len(picked)} columns", "Check --time")
        return clock.read_clock(picked[0], source.name, rows, self.gaps, self.notes)

    def _states(self, source: Contents, taken: set[Channel]) -> list[Channel]:
        """What has another role is never a state, and a pattern picks no text and no clock."""
        states: dict[Channel, None] = {}
        words, clocks = [], []
        for picked in select_each(source, self.selectors["states"]):
            for channel in (c for c in picked if c not in taken):
                if channel.field.kind not in ("number", "complex"):
                    words += [channel.label] if channel.field.kind in ("text", "date") else []
                elif len(picked) > 1 and keeps_time(channel):
                    clocks.append(channel.label)
                else:
                    states[channel] = None
        for why, labels in (("not numbers", words), ("a clock or a row's number", clocks)):
            self.notes += [f"left out, as {why}: {', '.join(labels[:40])}"] if labels else []
        if not states:
            remedy = "Check --states: text, and a column with another role, is never a state"
            raise must(f"{source.name}: the states", "be some columns of numbers", "none", remedy)
        return list(states)


def lookup_column(source: Contents) -> str | None:
    """The column that lists each pulse pattern once, if the file is a table of responses."""
    listing = (f for f in source.fields if f.kind == "bit patterns")
    return next((f.name for f in listing if len(np.unique(f.raw)) == f.shape[0]), None)


def require_series(source: Contents) -> None:
    if column := lookup_column(source):
        raise must(
            source.name,
            "be a series in time",
            f"a lookup table, with one row for each pulse pattern in {column!r}",
            "Import a recording of the device under a sequence of inputs",
        )
