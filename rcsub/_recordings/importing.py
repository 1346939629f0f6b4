"""Importing: from files and options to a recording."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import xarray as xr

from rcsub._base.errors import UsageError, must
from rcsub._base.progress import progress
from rcsub._io import files as many
from rcsub._io.field import Contents
from rcsub._io.objects import fields_in
from rcsub._io.reader import Reader
from rcsub._io.select import Selector, parse_index
from rcsub._io.text import require_file
from rcsub._model.code import file_digest
from rcsub._recordings import clock, joining
from rcsub._recordings.assemble import assemble
from rcsub._recordings.file_names import NamedDrive
from rcsub._recordings.gaps import Gaps
from rcsub._recordings.picking import Picker, require_series
from rcsub._recordings.resampling import Binning, Resampling
from rcsub._recordings.series import TEXT_ROLES, Fold, Roles, Series, aligned
from rcsub._recordings.trials import Trials


def import_recording(
    files: Any,
    *,
    input: Selector | Path | None = None,
    states: Selector,
    target: Selector | Path | None = None,
    classes: Selector | Path | None = None,
    groups: Selector | Path | None = None,
    time: Selector | None = None,
    rate: float | None = None,
    exclude: Selector = (),
    rows: str | None = None,
    each: Literal["step", "node", "trial"] | None = None,
    trials: str | None = None,
    labels: str | None = None,
    allow_gaps: bool = False,
    input_from_name: str | None = None,
    input_offset: int | None = None,
    target_offset: int | None = None,
    fold: int | None = None,
    fold_offset: int = 0,
    fold_nodes: int | None = None,
    resample: float | None = None,
    bin: float | None = None,
    start: float | None = None,
    fill: int | None = None,
    interpolate: bool = False,
    input_range: tuple[float, float] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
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
    _require_coherent(recipe)
    job = _Import.of(files, recipe)
    joined = job.roles(job.sources(files, show_progress))
    samples_a_step = (fold or 1) * ((each != "step" and job.picker.rows.step) or 1)
    return assemble(
        joined,
        rate and rate / samples_a_step,
        input_range,
        job.picker.notes,
        list(job.picker.texts),
        recipe=recipe,
        files=_by_name(job.digests) or None,
        citation=citation,
        licence=licence,
    )


def read_trials(
    files: Any, recipe: Mapping[str, Any], choose: Callable[[Contents], Mapping[str, Selector]]
) -> list[Roles]:
    """The series of each trial, with no channel dropped. `choose` adds roles by the first file."""
    job = _Import.of(files, recipe)
    sources = job.sources(files, False)
    job.picker.selectors |= choose(first := next(sources))
    return job.roles(chain([first], sources))


_ROLES = ("states", "input", "target", "time", "labels", *TEXT_ROLES)

_NEEDS = {
    "target_offset": ("target",),
    "groups": ("classes",),
    "input_range": ("input", "input_from_name"),
    "fold_offset": ("fold",),
    "fold_nodes": ("fold",),
    "resample": ("time",),
    "bin": ("time",),
    "start": ("resample", "bin"),
    "interpolate": ("resample", "fill"),
}
_EXCLUDE = {
    "input_from_name": ("input",),
    "bin": ("resample", "fold", "fill", "rows", "rate", "transpose"),
}
_NOT_FOR = {"step": ("trials", "fill", "bin"), "node": ("trials", "input_from_name", "bin")}


@dataclass
class _Import:
    """The parts of one import, each of which may be absent, and the order in which they act."""

    reader: Reader
    picker: Picker
    trials: Trials
    each: str | None
    transpose: bool
    allow_gaps: bool
    offsets: dict[str, int | None]
    named_drive: NamedDrive | None
    binning: Binning | None
    resampling: Resampling | None
    fold: Fold | None
    digests: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def of(cls, files: Any, recipe: Mapping[str, Any]) -> Self:
        get, each, interpolate = recipe.get, recipe.get("each"), bool(recipe.get("interpolate"))
        picker = Picker(
            {role: recipe[role] for role in _ROLES if role in recipe},
            get("exclude", ()),
            row_slice(get("rows")),
            Gaps(get("fill", 0), interpolate),
            counts_rows="rate" not in recipe and each != "step",
            must_be_even="fold" in recipe,
            notes=[],
        )
        expected = each == "trial" and _is_one_file(files)
        return cls(
            Reader(get("sheet"), get("decimal"), get("encoding")),
            picker,
            Trials(get("trials"), expected, picker.selectors, picker.notes),
            each,
            get("transpose", False),
            get("allow_gaps", False),
            {role: get(f"{role}_offset") for role in ("input", "target")},
            NamedDrive(recipe["input_from_name"]) if "input_from_name" in recipe else None,
            Binning(recipe["bin"], get("start", 0.0)) if "bin" in recipe else None,
            Resampling(recipe["resample"], get("start"), interpolate)
            if "resample" in recipe
            else None,
            Fold(recipe["fold"], get("fold_offset", 0), get("fold_nodes"))
            if "fold" in recipe
            else None,
        )

    def roles(self, sources: Iterable[Contents]) -> list[Roles]:
        trials = self.trials_of(sources)
        self.picker.require_one_rate()
        return [aligned(roles, self.offsets, self.picker.notes) for roles in trials]

    def sources(self, files: Any, show_progress: bool) -> Iterator[Contents]:
        if _is_in_memory(files):
            yield Contents.of(fields_in("", files)).named("The data")
            return
        paths = many.gather([files] if isinstance(files, str | os.PathLike) else files)
        self.picker.notes += _check_files(paths, self.each, self.allow_gaps)
        if self.named_drive and self.each == "step":
            self.named_drive.require_counter(paths)
        with progress("Reading", len(paths), show_progress and len(paths) > 1) as advance:
            for path in paths:
                yield self._read(path)
                advance()

    def trials_of(self, sources: Iterable[Contents]) -> list[Roles]:
        notes, pieces = self.picker.notes, self._pieces(sources)
        joining.match_channels(pieces, notes, whole=self.each != "node")
        join = {"step": joining.as_steps, "node": joining.as_nodes}.get(str(self.each))
        trials = [join(pieces)] if join else list(pieces.values())
        outside = {role: self._outside(role, trials) for role in self.picker.outside}
        if self.resampling:  # a series that has a value for every row is resampled with them
            for role in [r for r, s in outside.items() if r == "time" or joining.fits(s, trials)]:
                joining.share_out(outside.pop(role), role, trials, None)
            trials = [self.resampling.apply(roles) for roles in trials]
            notes += self.resampling.notes()
        for role, series in outside.items():
            joining.share_out(series, role, trials, self.fold)
        notes += self.picker.gaps.notes()
        for roles in trials if self.fold else ():
            if "time" in roles and len(roles["time"]) == len(roles["states"]):
                clock.require_rising(roles["time"])
                clock.require_even(roles["time"])
        return [self.fold.apply(roles, notes) for roles in trials] if self.fold else trials

    def _read(self, path: Path) -> Contents:
        with ThreadPoolExecutor(1) as beside:
            require_file(path)
            digest = beside.submit(file_digest, path)
            source = self.reader.read(path)
        self.digests |= {path: digest.result()} | {p: file_digest(p) for p in {*source.linked}}
        self.picker.notes += source.notes
        return source

    def _pieces(self, sources: Iterable[Contents]) -> dict[str, Roles]:
        parts: Iterable[tuple[Path, Contents]] = (
            (Path(source.name), part) for source in sources for part in self._parts(source)
        )
        if self.binning:
            paths, spikes = zip(*parts, strict=True)
            parts = zip(paths, self._binned(self.binning, list(spikes)), strict=True)
        pieces = {}
        for path, part in parts:
            roles = pieces[part.name] = self.picker.roles(part)
            if self.named_drive:
                roles["input"] = self.named_drive.of(path, len(roles["states"]))
        if self.named_drive:
            self.picker.notes.append(f"read the input from {len(self.digests)} files' names")
        return pieces

    def _parts(self, source: Contents) -> list[Contents]:
        require_series(source)
        self.picker.find_other_files(source)
        if self.transpose and source.is_table:
            return self.trials.of(source.transposed())
        parts = self.trials.of(source)
        if len(parts) > 1 and self.each in ("step", "node"):
            found = f"parted into {len(parts)} runs"
            raise must(source.name, f"hold one {self.each}", found, "Check --each")
        return [part.transposed() for part in parts] if self.transpose else parts

    def _binned(self, binning: Binning, spikes: list[Contents]) -> list[Contents]:
        picker, selectors = self.picker, self.picker.selectors
        if own := selectors.keys() - {"time", "states"}:
            remedy = f"Give one value a bin with --{min(own)} FILE"
            raise must(f"With --bin, the {min(own)}", "be in another file", "not found", remedy)
        steps = len(self._outside("input", [])) if "input" in picker.outside else 0
        time, electrode, selectors["states"] = selectors.pop("time", ""), selectors["states"], ":"
        picker.counts_bins = True
        return binning.apply(spikes, time, electrode, steps, picker.notes)

    def _outside(self, role: str, trials: list[Roles]) -> Series:
        parts = [self._read(self.picker.outside[role][0])]
        if trials:
            parts = self.trials.laid_end_to_end(parts[0], len(trials), len(trials[0]["states"]))
        if self.transpose:
            parts = [part.transposed() for part in parts]
        rows = slice(None) if self.each == "step" else self.picker.rows
        return self.picker.from_other_file(role, parts, rows)


def _is_in_memory(files: Any) -> bool:
    return isinstance(files, Mapping) or hasattr(files, "columns")


def _is_one_file(files: Any) -> bool:
    """A folder or a pattern that holds only one file still says that each file is a trial."""
    if _is_in_memory(files):
        return True
    named = list(files) if isinstance(files, list | tuple) else [files]
    return (
        len(named) == 1
        and isinstance(named[0], str | os.PathLike)
        and Path(named[0]).expanduser().is_file()
    )


def _as_json(value: Any) -> Any:
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_as_json(item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _by_name(digests: dict[Path, str]) -> dict[str, str]:
    """By name alone where that tells them apart, so that an archive holds no private folders."""
    clear = len({path.name for path in digests}) == len(digests)
    return {path.name if clear else str(path): digest for path, digest in digests.items()}


def _require_coherent(recipe: Mapping[str, Any]) -> None:
    def option(key: str) -> str:
        return f"--{key.replace('_', '-')}"

    given = {key for key, value in recipe.items() if value is not False}
    given -= set() if recipe["fold_offset"] else {"fold_offset"}
    each = recipe.get("each")
    if each not in (None, "step", "node", "trial"):
        raise must("--each", "be step, node or trial", repr(each), "Say what one file holds")
    if "labels" in given and each != "step":
        raise must("--each", "be step for --labels to name the nodes", each, "Leave out --labels")
    if not given & {"input", "input_from_name", "classes"}:
        remedy = "Give --input or --input-from-name; only examples with --classes need none"
        raise must("The input", "be given", "missing", remedy)
    for key in sorted(given):
        if (needs := _NEEDS.get(key)) and not given & set(needs):
            thing = " or ".join(map(option, needs))
            raise must(thing, f"be given with {option(key)}", "missing", "Add it")
        others = [option(other) for other in _EXCLUDE.get(key, ()) if other in given]
        others += [f"--each {each}"] if key in _NOT_FOR.get(str(each), ()) else []
        if others:
            raise UsageError(f"{option(key)} cannot go with {others[0]}. Leave out one of the two.")


def row_slice(rows: str | None) -> slice:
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
