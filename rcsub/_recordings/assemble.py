"""From aligned series to a state dataset, with dead channels dropped and suspect ones flagged."""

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
from rcsub._io.clocks import is_clock
from rcsub._io.field import Contents
from rcsub._io.objects import fields_in
from rcsub._io.select import select, select_one
from rcsub._io.series import as_labels
from rcsub._recordings import clock
from rcsub._recordings.series import TEXT_ROLES, Roles, Series

_ENOUGH_ROWS = 100_000
_COPY = 0.9999
"""A channel whose correlation with the input passes this is flagged as a copy of it."""


def recording(
    states: ArrayLike,
    input: ArrayLike | None = None,
    *,
    target: ArrayLike | None = None,
    time: ArrayLike | None = None,
    rate: float | None = None,
    trial: ArrayLike | None = None,
    classes: ArrayLike | None = None,
    groups: ArrayLike | None = None,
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
        classes: The class of each row, or of each trial. With them the input may be left out.
        groups: Likewise, what must be held out together, such as a speaker's examples.
        input_range: The input values that simulated substrates see as -1 and 1. By default, the
            extremes of the training rows.
        citation, licence: Stored with the data.
    """
    if classes is None and (input is None or groups is not None):
        thing = "The input" if groups is None else "The list of classes"
        raise must(thing, "be given", "missing", "Only examples with classes need no input")
    roles: Roles = {}
    notes: list[str] = []
    for role, values in {"states": states, "input": input, "target": target, "time": time}.items():
        if values is not None:
            source = Contents.of(fields_in("", values)).named(f"The {role}")
            if role == "time":
                stamps = select_one(source, ":", source.name)
                roles[role] = clock.read_clock(stamps, source.name, slice(None), None, notes)
            else:
                roles[role] = Series.of(select(source, ":"), source.name, role=role)
            require_rows(roles[role].values, len(roles["states"]), source.name)
    labels = None if trial is None else np.asarray(trial)
    if labels is not None:
        require_rows(labels, len(roles["states"]), "The trial")
    each, texts = trial_slices(labels, len(roles["states"])), dict[str, int]()
    for role, given in zip(TEXT_ROLES, (classes, groups), strict=True):
        if given is not None:
            numbers = [texts.setdefault(name, len(texts)) for name in as_labels(given, role)]
            counts = [rows.stop - rows.start for rows in each] if len(numbers) == len(each) else 1
            roles[role] = Series(np.repeat(numbers, counts)[:, None].astype(float), [role], [""])
            require_rows(roles[role].values, len(roles["states"]), f"The list of {role}")
    trials = [
        {role: series.with_values(series.values[rows]) for role, series in roles.items()}
        for rows in each
    ]
    return assemble(
        trials, rate, input_range, notes, list(texts), citation=citation, licence=licence
    )


def assemble(
    trials: list[Roles],
    rate: float | None,
    input_range: tuple[float, float] | None,
    notes: list[str],
    texts: Sequence[str],
    **attributes: Any,
) -> xr.Dataset:
    """`texts` are the labels for which the series of classes and groups hold numbers."""
    joined = {
        role: series.with_values(np.concatenate([trial[role].values for trial in trials]))
        if len(trials) > 1
        else series
        for role, series in trials[0].items()
    }
    if "input" in joined:
        joined["input"] = _driven(joined["input"], notes)
    states = _live(joined["states"], notes)
    input = joined.get("input", states.columns([0]))  # without one, a stand-in that is dropped
    notes += _suspects(states, joined)
    seconds = clock.one_clock(trials, rate)
    notes += clock.remarks(trials)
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
    for role, name in zip(TEXT_ROLES, ("label", "group"), strict=True):
        if role in joined:
            dataset.coords[name] = "time", text(texts)[joined[role].values[:, 0].astype(np.intp)]
    return dataset if "input" in joined else dataset.drop_dims("channel")


def _listed(labels: Sequence[str]) -> str:
    return ", ".join(labels[:40]) + (f" and {len(labels) - 40} more" if len(labels) > 40 else "")


def _driven(input: Series, notes: list[str]) -> Series:
    varies = np.ptp(input.values, axis=0) > 0
    if not varies.any():
        raise must(f"The input {input.labels[0]}", "vary", "constant", "Choose another column")
    if idle := [input.labels[i] for i in np.flatnonzero(~varies)]:
        notes.append(f"dropped {counted(len(idle), 'constant input channel')}: {_listed(idle)}")
    return input.columns(np.flatnonzero(varies).tolist())


def _live(states: Series, notes: list[str]) -> Series:
    spread = np.ptp(states.values, axis=0)
    empty, constant = np.isnan(spread), spread == 0
    for i in np.flatnonzero(empty):
        if not (holes := np.isnan(states.values[:, i])).all():
            raise must(
                states.labels[i],
                "have a number in every row",
                f"missing from row {holes.argmax()}, where a whole file lacks it",
                "Leave out that file, or the channel with --exclude",
            )
    for kind, dead in (("empty", empty), ("constant", constant)):
        if names := [states.labels[i] for i in np.flatnonzero(dead)]:
            notes.append(f"dropped {counted(len(names), f'{kind} channel')}: {_listed(names)}")
    if (empty | constant).all():
        raise must("Some state channel", "vary", "empty or constant in every one", "Check --states")
    return states.columns(np.flatnonzero(~(empty | constant)).tolist())


def _suspects(states: Series, roles: Roles) -> list[str]:
    def centred(values: Floats) -> tuple[Floats, Floats]:
        values = values[:: len(values) // _ENOUGH_ROWS + 1]
        values = values - values.mean(axis=0)
        return values, np.sqrt(np.einsum("ij,ij->j", values, values))

    notes, (readings, norms) = [], centred(states.values)
    for role in roles.keys() & {"input", "target"}:
        other, other_norms = centred(roles[role].values)
        copied = (np.abs(readings.T @ other) > _COPY * np.outer(norms, other_norms)).any(axis=1)
        if copies := [states.labels[i] for i in np.flatnonzero(copied)]:
            notes.append(
                f"{_listed(copies)}: a copy of the {role}, which --exclude would leave out"
            )
    for series in (states, *([roles["input"]] if "input" in roles else [])):
        if clocks := [
            n for n, x in zip(series.labels, series.values.T, strict=True) if is_clock(x)
        ]:
            notes.append(f"{_listed(clocks)}: only ever rises, like a clock or a row number")
    if len(states) > 10 and not states.values[-3:].any():
        zeros = int(states.values[::-1].any(axis=1).argmax())
        notes.append(f"the last {zeros} rows are 0 in every channel, as if they were never written")
    return sorted(notes)


def _distinct(labels: list[str]) -> list[str]:
    counts = Counter(labels)
    return [f"{label}#{i}" if counts[label] > 1 else label for i, label in enumerate(labels)]
