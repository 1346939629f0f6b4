"""Which channels of a file play which role."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from rcsub._base.errors import must
from rcsub._io.clocks import is_counter, keeps_time, own_clock, time_unit
from rcsub._io.field import Contents, Field
from rcsub._io.select import Channel, Selector, select, select_each
from rcsub._io.series import other_file, whole_file
from rcsub._io.units import seconds_in
from rcsub._recordings import clock
from rcsub._recordings.gaps import Gaps
from rcsub._recordings.series import TEXT_ROLES, Roles, Series

_SAME_RATE = 0.01


@dataclass
class Picker:
    """Finds each role in a file, or in one trial of it.

    Attributes:
        selectors: By role. Those that name another file are moved to `outside`.
        counts_rows: Whether rows are samples at a rate that the user did not give.
        must_be_even: Whether those samples will be folded.
        counts_bins: Whether the rows are bins of spikes, whose interval no header gave.
        texts: The labels that were met. A series of them holds their numbers in here.
        intervals: For each role, the seconds between its rows, where a file tells them.
    """

    selectors: dict[str, Selector]
    exclude: Selector
    rows: slice
    gaps: Gaps
    counts_rows: bool
    must_be_even: bool
    notes: list[str]
    outside: dict[str, tuple[Path, str | None]] = field(default_factory=dict)
    counts_bins: bool = False
    texts: dict[str, int] = field(default_factory=dict)
    intervals: dict[str, tuple[float, int]] = field(default_factory=dict)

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
            roles["time"] = self._by_header(source, sampled)
        return roles

    def require_one_rate(self) -> None:
        """Refuse to pair row by row what was sampled at two rates."""
        own, rows = self.intervals.get("states", (0, 0))
        for role, (other, count) in self.intervals.items():
            if own and count == rows and abs(other / own - 1) > _SAME_RATE:
                raise must(
                    f"The time between the rows of the {role}",
                    f"be that of the states, {clock.written(own)}",
                    clock.written(other),
                    "Resample one of the two; or, if their rows do belong together, give --rate",
                )

    def _by_header(self, source: Contents, sampled: Field) -> Series:
        """The file's own clock wins over its header, and its frame numbers show lost frames."""
        interval, rows = cast(float, sampled.interval), sampled.shape[0]
        columns = (Channel(f, 0) for f in source.fields if source.is_table and f.shape == (rows,))
        whole = [c for c in columns if keeps_time(c) and np.isfinite(c.values).all()]
        if (own := _interval(source, sampled)) and abs(own / interval - 1) > _SAME_RATE:
            said = f"a sample every {clock.written(own)}, and not every {clock.written(interval)}"
            self.notes.append(f"its clock gives {said} as its header does")
            return clock.by_interval(own, rows, self.rows, [])
        if counter := next((c for c in whole if is_counter(c) and c.field.interval), None):
            return clock.read_clock(counter, source.name, self.rows, self.gaps, self.notes)
        return clock.by_interval(interval, rows, self.rows, [] if self.counts_bins else self.notes)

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
        if role not in ("time", *TEXT_ROLES):
            if self.counts_rows and (interval := _interval(source, picked[0].field)):
                self.intervals.setdefault(role, (interval, picked[0].field.shape[0]))
            return Series.of(picked, source.name, rows, self.gaps, role)
        if len(picked) > 1:
            raise must(f"--{role}", "be one column", f"{len(picked)} columns", "Name only one")
        if role in TEXT_ROLES:
            return self._numbered(picked[0], source.name, rows)
        return clock.read_clock(picked[0], source.name, rows, self.gaps, self.notes)

    def _numbered(self, channel: Channel, source: str, rows: slice) -> Series:
        labels = channel.as_text()
        if (holes := labels[rows] == "").any():
            place = channel.field.place(range(len(labels))[rows][holes.argmax()])
            thing, remedy = f"{source}: {channel.label}", "Label it, or leave it out with --rows"
            raise must(thing, "have a label in every row", f"missing at {place}", remedy)
        names, which = np.unique(labels[rows], return_inverse=True)
        numbers = [self.texts.setdefault(name, len(self.texts)) for name in names.tolist()]
        return Series(np.array(numbers, float)[which, None], [channel.label], [""])

    def _states(self, source: Contents, taken: set[Channel]) -> list[Channel]:
        """What has another role is never a state, and a pattern picks no text, clock or scalar."""
        states: dict[Channel, None] = {}
        words, clocks, scalars = [], [], []
        for picked in select_each(source, self.selectors["states"]):
            longest = max(channel.field.shape[0] for channel in picked)
            for channel in (c for c in picked if c not in taken):
                if channel.field.kind not in ("number", "complex"):
                    words += [channel.label] if channel.field.kind in ("text", "date") else []
                elif channel.field.shape[0] == 1 < longest:
                    scalars.append(channel.label)
                elif len(picked) > 1 and keeps_time(channel):
                    clocks.append(channel.label)
                else:
                    states[channel] = None
        reasons = {"not numbers": words, "a clock or a row's number": clocks, "one value": scalars}
        for why, labels in reasons.items():
            self.notes += [f"left out, as {why}: {', '.join(labels[:40])}"] if labels else []
        if not states:
            remedy = "Check --states: text, and a column with another role, is never a state"
            raise must(f"{source.name}: the states", "be some columns of numbers", "none", remedy)
        return list(states)


def _interval(source: Contents, sampled: Field) -> float | None:
    """Seconds between a field's rows: by a table's clock that has a unit, or else by its header."""
    own = own_clock(source) if source.is_table else None
    if own and (size := seconds_in(time_unit(own))):
        steps = np.diff(own.values[np.isfinite(own.values)])
        if (steps >= 0).all():
            return float(np.median(steps) if steps.all() else steps.mean()) * size
    return sampled.interval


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
            f"Use it as a device, with the contender pulse-table:path={source.name}",
        )
