"""From aligned series to a state dataset, with dead channels dropped and suspect ones flagged."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats
from rcsub._base.errors import counted, must
from rcsub._devices.drive import Drive, require_rows, trial_slices
from rcsub._devices.states import state_dataset, text
from rcsub._io.formats import Reader, fields_in
from rcsub._io.select import is_clock, select
from rcsub._recordings.series import Roles, Series

_SECONDS = {"": 1, "s": 1, "sec": 1, "second": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6}
_SECONDS |= {
    "ns": 1e-9,
    "ps": 1e-12,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
    "day": 86400,
}
_SECONDS |= {"millisecond": 1e-3, "microsecond": 1e-6, "nanosecond": 1e-9}
_SUFFIX = re.compile(r"[/_, ] *([mµμunp]s|min|h)$")
_COPY = 0.9999
"""A channel whose correlation with the input passes this is flagged as a copy of it."""
_PAUSE = 3
"""A clock that jumps by more than this many usual steps is flagged. Less may be jitter."""


def recording(
    states: ArrayLike,
    input: ArrayLike,
    *,
    target: ArrayLike | None = None,
    time: ArrayLike | None = None,
    rate: float | None = None,
    trial: ArrayLike | None = None,
    input_range: tuple[float, float] | None = None,
    citation: str | None = None,
    licence: str | None = None,
) -> xr.Dataset:
    """Make a state dataset from arrays or data frames, whose column names become labels.

    Args:
        states: Shape (time, ...); row t was measured after input t was applied.
        input, target: Shape (time,) or (time, channel).
        time: Seconds, for each row. Or give `rate`, in rows a second.
        trial: A label for each row, if the rows are trials laid end to end.
        input_range: The input values that simulated substrates see as -1 and 1. By default, the
            extremes of the training rows.
        citation, licence: Stored with the data.
    """
    roles = {}
    for role, values in {"states": states, "input": input, "target": target, "time": time}.items():
        if values is not None:
            source = Reader().source(f"The {role}", list(fields_in("", values)), [])
            roles[role] = Series.of(select(source, ":"), source.name, empty_ok=role == "states")
            require_rows(roles[role].values, len(roles["states"]), source.name)
    labels = None if trial is None else np.asarray(trial)
    if labels is not None:
        require_rows(labels, len(roles["states"]), "The trial")
    trials = [
        {role: series.with_values(series.values[rows]) for role, series in roles.items()}
        for rows in trial_slices(labels, len(roles["states"]))
    ]
    return assemble(trials, rate, input_range, [], citation=citation, licence=licence)


def assemble(
    trials: list[Roles],
    rate: float | None,
    input_range: tuple[float, float] | None,
    notes: list[str],
    **attributes: Any,
) -> xr.Dataset:
    joined = {
        role: series.with_values(np.concatenate([trial[role].values for trial in trials]))
        for role, series in trials[0].items()
    }
    input = joined["input"]
    if not np.ptp(input.values, axis=0).any():
        raise must(f"The input {input.labels[0]}", "vary", "constant", "Choose another column")
    states = _live(joined["states"], notes)
    notes += _suspects(states, joined)
    seconds = _seconds(trials, rate)
    notes += _pauses(trials)
    fields: dict[str, Any] = {
        "target": joined["target"].values if "target" in joined else None,
        "trial": np.repeat(np.arange(len(trials)), [len(t["states"]) for t in trials])
        if len(trials) > 1
        else None,
    }
    dataset = state_dataset(
        states.values,
        Drive(input.values, *input_range, **fields)
        if input_range
        else Drive.spanning(input.values, slice(None), **fields),
        labels=_distinct(states.labels),
        units=states.units,
        seconds=seconds,
        notes=list(dict.fromkeys(notes)),
        range_from_data=input_range is None,
        **{key: value for key, value in attributes.items() if value is not None},
    )
    for role, dim in (("input", "channel"), ("target", "output")):
        if role in joined:
            dataset.coords[f"{role}_name"] = (dim, text(joined[role].labels))
            dataset.coords[f"{role}_units"] = (dim, text(joined[role].units))
    return dataset


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(labels[:40]) + (f" and {len(labels) - 40} more" if len(labels) > 40 else "")


def _live(states: Series, notes: list[str]) -> Series:
    holes = np.isnan(states.values)
    empty = holes.all(axis=0)
    if (partly := np.flatnonzero(holes.any(axis=0) & ~empty)).size:
        raise must(
            states.labels[partly[0]],
            "have a number in every row",
            f"missing from row {holes[:, partly[0]].argmax()}, where a whole file lacks it",
            "Leave out that file, or the channel with --exclude",
        )
    constant = np.ptp(states.values, axis=0) == 0
    for kind, dead in (("empty", empty), ("constant", constant)):
        if names := [states.labels[i] for i in np.flatnonzero(dead)]:
            notes.append(f"dropped {counted(len(names), f'{kind} channel')}: {_listed(names)}")
    if (empty | constant).all():
        raise must("Some state channel", "vary", "empty or constant in every one", "Check --states")
    return states.columns(np.flatnonzero(~(empty | constant)).tolist())


def _suspects(states: Series, roles: Roles) -> list[str]:
    def unit_length(values: Floats) -> Floats:
        centred = values - values.mean(axis=0)
        norms = np.linalg.norm(centred, axis=0)
        return np.asarray(centred / np.where(norms > 0, norms, 1))

    notes, readings = [], unit_length(states.values)
    for role in roles.keys() & {"input", "target"}:
        correlation = np.abs(readings.T @ unit_length(roles[role].values)).max(axis=1)
        if copies := [states.labels[i] for i in np.flatnonzero(correlation > _COPY)]:
            notes.append(
                f"{_listed(copies)}: a copy of the {role}, which --exclude would leave out"
            )
    if clocks := [
        label for label, x in zip(states.labels, states.values.T, strict=True) if is_clock(x)
    ]:
        notes.append(f"{_listed(clocks)}: only ever rises, like a clock or a row number")
    return sorted(notes)


def _pauses(trials: list[Roles]) -> list[str]:
    """Rows that a logger lost break the history which every task relies on."""
    notes = []
    for number, trial in enumerate(trials):
        steps = np.diff(trial["time"].values[:, 0]) if "time" in trial else np.empty(0)
        if steps.size and (jumps := np.flatnonzero(steps > _PAUSE * np.median(steps))).size:
            where = f"row {jumps[0] + 1}" + (f" of trial {number}" if len(trials) > 1 else "")
            more = f", the first of {jumps.size} jumps" if jumps.size > 1 else ""
            size = steps[jumps[0]] / np.median(steps)
            notes.append(
                f"the time jumps by {size:.0f} steps at {where}{more}, so rows may be missing"
            )
    return notes[:1]


def _distinct(labels: list[str]) -> list[str]:
    counts = Counter(labels)
    return [f"{label}#{i}" if counts[label] > 1 else label for i, label in enumerate(labels)]


def _seconds(trials: list[Roles], rate: float | None) -> Floats | None:
    """One rising clock: a trial whose own starts again is moved to follow the one before."""
    if "time" not in trials[0]:
        if rate is not None and not 0 < rate < np.inf:
            raise must("The rate", "be above 0", rate, "Give it in samples a second")
        steps = np.arange(sum(len(trial["states"]) for trial in trials), dtype=np.float64)
        return None if rate is None else steps / rate
    if rate is not None:
        raise must("Only one of the time and the rate", "be given", "both", "Leave one out")
    pieces: list[Floats] = []
    for trial in trials:
        seconds = _own_seconds(trial["time"])
        if pieces and seconds[0] <= pieces[-1][-1]:
            step = np.median(np.diff(seconds)) if len(seconds) > 1 else 1.0
            seconds = seconds - seconds[0] + pieces[-1][-1] + step
        pieces.append(seconds)
    return np.concatenate(pieces)


def _own_seconds(time: Series) -> Floats:
    name, remedy = f"The time {time.labels[0]}", "Check --time, or give --rate in its place"
    if len(time.labels) > 1:
        raise must("The time", "be one column", f"{len(time.labels)} columns", remedy)
    suffix = _SUFFIX.search(time.labels[0])
    unit = (time.units[0] or (suffix[1] if suffix else "")).lower().partition(" since ")[0].strip()
    factor = _SECONDS.get(unit) or _SECONDS.get(unit.removesuffix("s") or "?")
    if factor is None:
        raise must(f"The unit of {name[4:]}", "be one of time", repr(time.units[0]), remedy)
    if (stalls := np.flatnonzero(np.diff(time.values[:, 0]) <= 0)).size:
        raise must(name, "rise in every row", f"not rising at row {stalls[0] + 1}", remedy)
    return time.values[:, 0] * factor
