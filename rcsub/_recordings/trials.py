"""Trials within one file: along an axis, in cells, by a column, or between separators."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise

import numpy as np

from rcsub._base.arrays import Indices
from rcsub._base.errors import UsageError, must
from rcsub._devices.drive import trial_slices
from rcsub._io.clocks import own_clock
from rcsub._io.field import Contents, Field
from rcsub._io.files import natural
from rcsub._io.select import SUBSCRIPT, Selector, select, select_one, terms_of, wildcards
from rcsub._io.tables.delimited import passed_over

_WAYS = "--trials COLUMN, axis:N, cells, separators or clock"
_AXIS = re.compile(r"axis[:= ]?(-?\d)")
RUN_NUMBER = re.compile(
    r"((?:^|/)(?:(?:trial|run|rep(?:eat|etition)?|sweep|shot|episode|segment)[-_ ]?)?)\d+(?=/|$)",
    re.IGNORECASE,
)
"""The number of a cell, as in "runs/3/x", or of a group that is called a run, as in "run_3/x"."""

Rows = slice | Indices


@dataclass
class Trials:
    """Cuts files into their trials.

    Attributes:
        way: What `--trials` says, or None to go by the file.
        expected: Whether the user said that the file holds trials, but not how.
        selectors: Those of the roles that lie in the file, by role.
        axis: The axis that was cut, for arrays in other files to follow.
    """

    way: str | None
    expected: bool
    selectors: dict[str, Selector]
    notes: list[str] = field(default_factory=list)
    axis: int | None = None

    def of(self, source: Contents) -> list[Contents]:
        way = self.way or self._evident_way(source)
        own = any(one.name == way for one in source.fields)
        if way == "none" and not own:
            self.notes += passed_over(source.separators)
            return [source]
        if way == "cells" and not own:
            parts, how = self._in_cells(source), "in cells"
        elif axis := _AXIS.fullmatch(way):
            parts, how = self._along_axis(source, int(axis[1])), f"along axis {axis[1]}"
        else:
            cut = {"separators": _between_separators, "clock": self._by_clock}.get(
                "" if own else way
            )
            rows, how = cut(source) if cut else _by_column(source, way)
            count = select(source, self.selectors["states"])[0].field.shape[0]
            parts = [
                [f.during(r) if f.shape[0] == count else f for f in source.fields] for r in rows
            ]
            if not cut:
                column = select_one(source, way, "--trials").field.name
                for one in (f for part in parts for f in part if f.name == column and f.width == 1):
                    one.kind = "the trial's label"
        self.notes.append(f"found {len(parts)} trials {how}")
        return [
            replace(source, name=f"{source.name}, trial {number}", fields=fields, separators=[])
            for number, fields in enumerate(parts)
        ]

    def _evident_way(self, source: Contents) -> str:
        """Lines that part a table are trusted, unless its clock runs on across them."""
        keys = self._cell_keys(source, "states")
        if len(keys) > 1 and (self.expected or self._are_runs(source, keys)):
            return "cells"
        titled = [one for one in source.separators if one.text]
        restarts = self._restarts(source)
        again = set() if restarts is None else {*restarts.tolist()}
        if again and again <= {one.row for one in source.separators}:
            return "clock"
        if titled and not self.expected and not self._runs_on(source):
            raise UsageError(
                f"{source.name}: line {titled[0].line}, {titled[0].text[:60]!r}, must have a clear "
                "meaning, but it is ambiguous: a new trial may start there, or the same may go on. "
                "Add --trials separators or --trials none."
            )
        if len(_marker_rows(source)) or (self.expected and source.separators):
            return "separators"
        if again and self.expected:
            return "clock"
        if again:
            self.notes.append(f"its clock starts again at row {min(again)}; see --trials clock")
        return self._evident_axis(source) if self.expected else "none"

    def _evident_axis(self, source: Contents) -> str:
        shape = select(source, self.selectors["states"])[0].field.shape
        drive = self.selectors.get("input")
        other = None if drive is None else select(source, drive)[0].field.shape
        each = other is not None and len(shape) > 1 and other[:2] == shape[:2]
        shared = len(shape) > 2 and (other is None or other[0] == shape[1] != shape[0])
        if each or shared:
            return "axis:0"
        raise must(
            f"With --each trial and one file, the place of the trials in {source.name}",
            "be clear",
            "not",
            f"Name it with {_WAYS}; or leave out --each if the file is one trial",
        )

    def _stamps(self, source: Contents) -> np.ndarray | None:
        if "time" in self.selectors:
            time = select(source, self.selectors["time"])[0]
            return time.values if time.field.numeric else None
        clock = own_clock(source) if source.is_table else None
        return None if clock is None else clock.values

    def _restarts(self, source: Contents) -> Indices | None:
        stamps = self._stamps(source)
        return None if stamps is None else np.flatnonzero(np.diff(stamps) < 0) + 1

    def _runs_on(self, source: Contents) -> bool:
        if (stamps := self._stamps(source)) is None:
            return False
        steps = np.diff(stamps)
        across = steps[[one.row - 1 for one in source.separators if one.text]]
        return bool(((across > 0) & (across < 1.5 * np.median(steps))).all())

    def _by_clock(self, source: Contents) -> tuple[Sequence[Rows], str]:
        if (stamps := self._stamps(source)) is None:
            raise must("The clock", "be known for --trials clock", "not", "Name it with --time")
        edges = [0, *(np.flatnonzero(np.diff(stamps) < 0) + 1).tolist(), len(stamps)]
        return [slice(*pair) for pair in pairwise(edges)], "where the clock starts again"

    def _along_axis(self, source: Contents, axis: int) -> list[list[Field]]:
        states = select(source, self.selectors["states"])[0].field
        if len(shape := states.shape) < 2 or not -len(shape) <= axis < len(shape):
            thing = f"For trials along axis {axis}, {states.name or 'the array'}"
            raise must(
                thing, "have that axis and one for time", f"of shape {shape}", "Count from 0"
            )
        self.axis = -1 if axis == len(shape) - 1 else axis
        count, steps = shape[axis], np.delete(shape, axis)[0]
        return [
            [_trial_of(f, self.axis, k, count, steps) for f in source.fields] for k in range(count)
        ]

    def laid_end_to_end(self, source: Contents, count: int, steps: int) -> list[Contents]:
        """Another file, cut like the first if its arrays have the axis of `count` trials."""
        axis = self.axis
        if axis is None or not any(_has_trials(f, axis, count, steps) for f in source.fields):
            return [source]
        fields = source.fields
        if source.is_table:
            fields = [Field.of("", np.hstack([column.values for column in fields]))]
        cut = ([_trial_of(f, axis, k, count, steps) for f in fields] for k in range(count))
        return [replace(source, fields=part) for part in cut]

    def _cell_keys(self, source: Contents, role: str) -> dict[str, dict[Field, str]]:
        """By what a pattern's first * stands for, the fields, and their names with a * there."""
        keys: dict[str, dict[Field, str]] = {}
        selector = self.selectors.get(role, ())
        for term in () if source.is_table else map(str, terms_of(source, selector)):
            subscripted = SUBSCRIPT.fullmatch(term)
            pattern = wildcards(subscripted[1] if subscripted else term).replace(
                ".*", "([^/]*?)", 1
            )
            for one in source.fields if "*" in term else ():
                if match := re.fullmatch(pattern, one.name):
                    start, stop = match.span(1)
                    keys.setdefault(match[1], {})[one] = f"{one.name[:start]}*{one.name[stop:]}"
        return keys

    def _are_runs(self, source: Contents, keys: dict[str, dict[Field, str]]) -> bool:
        """Numbered cells that each have a drive of their own are not one wide reservoir."""
        numbered = all(
            RUN_NUMBER.fullmatch(part.replace("*", key))
            for key, own in keys.items()
            for name in own.values()
            for part in name.split("/")
            if "*" in part
        )
        return numbered and self._cell_keys(source, "input").keys() == keys.keys()

    def _in_cells(self, source: Contents) -> list[list[Field]]:
        by_role = {role: self._cell_keys(source, role) for role in self.selectors}
        if not by_role["states"]:
            remedy = "Write * for the trial, as in --states 'runs/*/x'"
            raise must("--states", "be a pattern for --trials cells", "matched by no cell", remedy)
        keyed = {one for keys in by_role.values() for own in keys.values() for one in own}
        shared, parts = [one for one in source.fields if one not in keyed], []
        for key in sorted(by_role["states"], key=natural):
            own = {f: name for keys in by_role.values() for f, name in keys.get(key, {}).items()}
            parts.append([replace(one, name=name) for one, name in own.items()] + shared)
        return parts


def _has_trials(field: Field, axis: int, count: int, steps: int) -> bool:
    if len(field.shape) == 1:
        return field.shape[0] == count != steps
    return -len(field.shape) <= axis < len(field.shape) and field.shape[axis] == count


def _trial_of(field: Field, axis: int, number: int, count: int, steps: int) -> Field:
    """One trial of an array. One value a trial holds throughout it, and the rest is shared."""
    if not _has_trials(field, axis, count, steps):
        return field
    if len(field.shape) == 1:
        return field.during(np.full(steps, number))
    shape = tuple(np.delete(field.shape, axis).tolist())
    load = partial(lambda whole: np.moveaxis(whole.raw, axis, 0)[number], field)
    return replace(field, shape=shape, load=load, cut_axis=axis)


def _by_column(source: Contents, name: str) -> tuple[Sequence[Rows], str]:
    """A trial lasts while its label does, unless the trials take turns row by row."""
    column = select_one(source, name, "--trials")
    labels = column.as_text()
    if not all(labels):
        found = f"empty at {column.field.place(int(np.argmin(labels != '')))}"
        raise must(f"{source.name}: {column.label}", "name each row's trial", found, "Fill it in")
    rows: Sequence[Rows] = trial_slices(labels, len(labels))
    if len(rows) == len(labels) > 1:
        rows = [np.flatnonzero(labels == label) for label in dict.fromkeys(labels.tolist())]
    if len(rows) == len(labels) > 1:
        thing, remedy = f"{source.name}: {column.label}", "Check --trials"
        raise must(thing, "be the same through a trial", "different in every row", remedy)
    return rows, f"by {column.label}"


def _between_separators(source: Contents) -> tuple[Sequence[Rows], str]:
    markers, count = _marker_rows(source), source.fields[0].shape[0]
    lines = [one for one in source.separators if one.text] or source.separators
    if not len(markers) and not lines:
        raise must(source.name, "have separator rows", "without any", f"Choose from {_WAYS}")
    edges = sorted({0, count, *markers.tolist(), *(markers + 1).tolist(), *(s.row for s in lines)})
    rows = [slice(*pair) for pair in pairwise(edges) if pair[0] not in markers]
    if not len(markers):
        return rows, f"between separators, from line {lines[0].line}"
    value = source.fields[0].values[markers[0], 0]
    return rows, f"between {len(markers)} rows of {value:g}, which --trials none would keep as data"


def _marker_rows(source: Contents) -> Indices:
    """Lone rows with one value in every column, where readings are otherwise never so round."""
    none = np.empty(0, np.intp)
    if (
        not source.is_table
        or len(source.fields) < 2
        or any(f.kind != "number" for f in source.fields)
    ):
        return none
    first, *others = (one.values[:, 0] for one in source.fields)
    rows = np.flatnonzero(first == others[-1])
    for column in others:
        rows = rows[column[rows] == first[rows]]
    if len(rows) < 2 or np.ptp(first[rows]) or np.diff(rows).min() < 3:
        return none
    elsewhere = [np.count_nonzero(c == first[rows[0]]) - len(rows) for c in (first, *others)]
    # A drive with a few levels meets its own value as a reading, by design and not by chance.
    varied = all(len(np.unique(c[:1000])) > min(len(c), 1000) / 4 for c in (first, *others))
    return rows if varied and max(elsewhere) <= len(first) / 50 + 1 else none
