"""Importing: which channels of which files play which role."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr

from rcsub._base.errors import must
from rcsub._base.progress import progress
from rcsub._io import files as many
from rcsub._io.formats import Contents, Reader, fields_in
from rcsub._io.select import Selector, other_file, parse_index, select, whole_file
from rcsub._model.code import file_digest
from rcsub._recordings import joining
from rcsub._recordings.assemble import assemble
from rcsub._recordings.series import Fold, Roles, Series, aligned


def import_recording(
    files: Any,
    *,
    input: Selector | Path,
    states: Selector,
    target: Selector | Path | None = None,
    time: Selector | None = None,
    rate: float | None = None,
    exclude: Selector = (),
    rows: str | None = None,
    each: Literal["step", "node", "trial"] | None = None,
    labels: str | None = None,
    allow_gaps: bool = False,
    input_offset: int | None = None,
    target_offset: int | None = None,
    fold: int | None = None,
    fold_offset: int = 0,
    fold_nodes: int | None = None,
    input_range: tuple[float, float] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    transpose: bool = False,
    citation: str | None = None,
    licence: str | None = None,
    show_progress: bool = False,
) -> xr.Dataset:
    """Make a state dataset from lab files, a data frame or a mapping of arrays.

    The keywords are the options of `rcsub import`. What was dropped or noticed is listed in the
    dataset's `notes` attribute.
    """
    recipe = {
        key: _as_json(value)
        for key, value in locals().items()
        if key not in ("files", "show_progress") and value is not None
    }
    _require_coherent(each, labels, fold, bool(fold_offset or fold_nodes))
    if target_offset is not None and target is None:
        raise must("--target", "be given with its offset", "missing", "Add --target COLS")
    selectors = {"input": input, "target": target, "time": time, "labels": labels}
    picker = _Picker(
        Reader(sheet, decimal, transpose),
        {role: _as_json(value) for role, value in selectors.items() if value is not None},
        states,
        exclude,
        _row_slice(rows),
        rows_are_steps=each != "step",
    )
    if isinstance(files, Mapping) or hasattr(files, "columns"):
        paths = []
        pieces = {
            "": picker.roles(picker.reader.source("The data", list(fields_in("", files)), []))
        }
    else:
        paths = many.gather([files] if isinstance(files, str | os.PathLike) else files)
        picker.notes += _check_files(paths, each, allow_gaps)
        pieces = {}
        with progress("Reading", len(paths), show_progress and len(paths) > 1) as advance:
            for path in paths:
                pieces[str(path)] = picker.roles(picker.reader.read(path))
                advance()
    if each in ("step", "trial"):
        joining.match_channels(pieces)
    join = {"step": joining.as_steps, "node": joining.as_nodes}.get(str(each))
    joined = [join(pieces)] if join else list(pieces.values())
    folding = Fold(fold, fold_offset, fold_nodes) if fold is not None else None
    offsets = {"input": input_offset, "target": target_offset}
    for role, (_, series) in picker.outside.items():
        joining.share_out(series, role, joined, folding)
    samples_a_step = (fold or 1) * ((picker.rows_are_steps and picker.rows.step) or 1)
    return assemble(
        [aligned(_folded(roles, folding, picker.notes), offsets, picker.notes) for roles in joined],
        rate and rate / samples_a_step,
        input_range,
        picker.notes,
        recipe=recipe,
        files=_hashes([*paths, *(path for path, _ in picker.outside.values())]) or None,
        citation=citation,
        licence=licence,
    )


def _as_json(value: Any) -> Any:
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_as_json(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _hashes(paths: Iterable[Path]) -> dict[str, str]:
    """By name alone where that tells them apart, so that an archive holds no private folders."""
    unique = list(dict.fromkeys(paths))
    clear = len({path.name for path in unique}) == len(unique)
    return {path.name if clear else str(path): file_digest(path) for path in unique}


def _require_coherent(each: str | None, labels: str | None, fold: int | None, folds: bool) -> None:
    if each not in (None, "step", "node", "trial"):
        raise must("--each", "be step, node or trial", repr(each), "Say what one file holds")
    if labels is not None and each != "step":
        raise must("--each", "be step for --labels to name the nodes", each, "Leave out --labels")
    if folds and fold is None:
        raise must("--fold", "be given with its offset or nodes", "missing", "Add --fold SAMPLES")


def _row_slice(rows: str | None) -> slice:
    index = slice(None) if rows is None else parse_index(rows)
    if not isinstance(index, slice) or (index.step or 1) < 0:
        raise must("--rows", "be a forward slice", repr(rows), "Write START:STOP or ::STEP")
    return index


def _check_files(paths: list[Path], each: str | None, allow_gaps: bool) -> list[str]:
    if len(paths) > 1 and each is None:
        remedy = "Add --each step, --each node or --each trial"
        raise must(f"What each of the {len(paths)} files holds", "be given", "missing", remedy)
    if each == "step":
        many.require_one_series(paths)
    gap = many.numbering_gap(paths)
    if each == "step" and not allow_gaps:
        many.require_no_gap(gap)
    return [gap] if gap else []


@dataclass
class _Picker:
    """Finds each role in a file. A role that names another file is read once, into `outside`."""

    reader: Reader
    selectors: dict[str, Selector]
    states: Selector
    exclude: Selector
    rows: slice
    rows_are_steps: bool
    notes: list[str] = field(default_factory=list)
    outside: dict[str, tuple[Path, Series]] = field(default_factory=dict)

    def roles(self, source: Contents) -> Roles:
        self.notes += source.notes
        picked = {}
        for role, selector in self.selectors.items():
            if role in self.outside:
                continue
            elsewhere = other_file(selector)
            if elsewhere and not any(one.name == selector for one in source.fields):
                self.outside[role] = elsewhere[0], self._read_outside(*elsewhere)
            else:
                picked[role] = select(source, selector)
        taken = {*select(source, self.exclude), *(c for role in picked.values() for c in role)}
        states = [channel for channel in select(source, self.states) if channel not in taken]
        if words := [channel for channel in states if channel.field.kind in ("text", "date")]:
            states = [channel for channel in states if channel not in words]
            self.notes.append(f"left out, as not numbers: {', '.join(c.label for c in words)}")
        if not states:
            remedy = "Check --states: a column with another role is never a state"
            raise must(f"{source.name}: the states", "be some columns", "none", remedy)
        return {"states": Series.of(states, source.name, self.rows, empty_ok=True)} | {
            role: Series.of(channels, source.name, self.rows) for role, channels in picked.items()
        }

    def _read_outside(self, path: Path, selector: str | None) -> Series:
        source = self.reader.read(path)
        self.notes += source.notes
        picked = whole_file(source) if selector is None else select(source, selector)
        return Series.of(picked, source.name, self.rows if self.rows_are_steps else slice(None))


def _folded(roles: Roles, fold: Fold | None, notes: list[str]) -> Roles:
    """Fold the states, and any other series that was sampled as finely."""
    if fold is None:
        return roles
    folded = {"states": fold.into_nodes(roles["states"], notes)}
    for role, series in roles.items():
        if role != "states" and len(series) == len(roles["states"]):
            folded[role] = fold.starts(series) if role == "time" else fold.held(series, role)
    return roles | folded
