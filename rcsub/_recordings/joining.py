"""Joining files that each hold one step, one node or one trial."""

from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

from rcsub._base.errors import must
from rcsub._io.units import ratio, split_unit
from rcsub._recordings.series import TEXT_ROLES, Fold, Roles, Series


def match_channels(pieces: dict[str, Roles], notes: list[str], whole: bool) -> None:
    """Put every file's channels in the first file's order and units; the states only if `whole`."""
    first_name, first = next(iter(pieces.items()))
    if not all("time" in roles for roles in pieces.values()):  # only some headers give a rate
        for roles in pieces.values():
            roles.pop("time", None)
    for name, roles in pieces.items():
        for role in roles.keys() - {"time"} - (set() if whole else {"states"}):
            series = roles[role]
            if whole or len(series.labels) != len(first[role].labels):
                series = _in_order(series, first[role], f"{name}: the set of {role}", first_name)
            roles[role] = _in_units(series, first[role], name, first_name, notes)
        if not whole:  # nodes may measure different things, so only a prefix is converted
            nodes = roles["states"]
            pairs = zip(nodes.units, cycle(first["states"].units))
            like = replace(nodes, units=[unit if ratio(own, unit) else own for own, unit in pairs])
            roles["states"] = _in_units(nodes, like, name, first_name, notes)


def _in_order(series: Series, like: Series, thing: str, first_name: str) -> Series:
    if series.labels == like.labels:
        return series
    for key in (str.lower, lambda label: split_unit(label)[0].lower()):
        wanted, own = ([key(label) for label in one.labels] for one in (like, series))
        if own == wanted:
            return series
        if sorted(own) == sorted(wanted) and len(set(own)) == len(own):
            return series.columns([own.index(label) for label in wanted])
    found = f"different in {', '.join(sorted(set(own) ^ set(wanted))[:5]) or 'order'}"
    raise must(thing, f"be as in {first_name}", found, "Name the columns that they share")


def _in_units(series: Series, like: Series, name: str, first_name: str, notes: list[str]) -> Series:
    if series.units == like.units:
        return series
    factors = []
    for label, own, wanted in zip(like.labels, series.units, like.units, strict=True):
        if (factor := ratio(own, wanted)) is None:
            raise must(
                f"{name}: the unit of {label}",
                f"be {wanted or 'missing'} as in {first_name}, or differ from it by a prefix",
                own or "missing",
                "Save the files with the same units",
            )
        notes += [f"converted {own} to {wanted}, where files differ"] if factor != 1 else []
        factors.append(factor)
    return replace(like, values=series.values * factors)


def _require_same_length(pieces: dict[str, Roles]) -> None:
    (first_name, first), *_ = pieces.items()
    for name, roles in pieces.items():
        if len(roles["states"]) != len(first["states"]):
            raise must(
                f"The length of {name}",
                f"be {len(first['states'])} rows, like that of {first_name}",
                f"{len(roles['states'])} rows",
                "Mend that file, or cut them all with --rows",
            )


def _require_same_values(pieces: dict[str, Roles], role: str, remedy: str) -> Series:
    (first_name, first), *_ = pieces.items()
    for name, roles in pieces.items():
        if not np.allclose(roles[role].values, first[role].values, rtol=1e-12, atol=0):
            raise must(f"{name}: the {role} column", f"be as in {first_name}", "different", remedy)
    return first[role]


def as_steps(pieces: dict[str, Roles]) -> Roles:
    """One file is one time step: its rows are nodes, and its input is constant."""
    _require_same_length(pieces)
    first = next(iter(pieces.values()))
    states = first["states"]
    rows = [str(row) for row in range(len(states))]
    if "labels" in first:
        named = _require_same_values(pieces, "labels", "A node must be the same in every step")
        rows = [f"{value:.10g}" for value in named.values[:, 0]]
    joined = {
        "states": Series(
            np.array([roles["states"].values.T.ravel() for roles in pieces.values()]),
            [
                f"{label}[{row}]" if len(rows) > 1 else label
                for label in states.labels
                for row in rows
            ],
            [unit for unit in states.units for _ in rows],
        )
    }
    for role in first.keys() - {"states", "labels"}:
        for name, roles in pieces.items():
            if role != "time" and np.ptp(roles[role].values, axis=0).any():
                remedy = f"Check --each, or give one value a step with --{role} FILE"
                remedy += " or --input-from-name" if role == "input" else ""
                raise must(f"{name}: the {role}", "be constant within a step", "varying", remedy)
        joined[role] = first[role].with_values(
            np.array(
                [r[role].values[0] + (r[role].origin - first[role].origin) for r in pieces.values()]
            )
        )
    return joined


def as_nodes(pieces: dict[str, Roles]) -> Roles:
    """One file is one node, or a few, measured under the same input."""
    _require_same_length(pieces)
    parts = {name: roles["states"] for name, roles in pieces.items()}
    states = Series(
        np.hstack([part.values for part in parts.values()]),
        [
            f"{Path(name).stem}/{label}" if len(part.labels) > 1 else Path(name).stem
            for name, part in parts.items()
            for label in part.labels
        ],
        [unit for part in parts.values() for unit in part.units],
    )
    return {"states": states} | {
        role: _require_same_values(
            pieces, role, f"Take it from one file, with --{role} FILE::COLUMN"
        )
        for role in next(iter(pieces.values())).keys() - {"states"}
    }


def fits(series: Series, trials: list[Roles]) -> bool:
    """Whether it has a value for every row of all trials together, or of each."""
    rows = [len(trial["states"]) for trial in trials]
    return len(series) == sum(rows) or {len(series)} == set(rows)


def share_out(series: Series, role: str, trials: list[Roles], fold: Fold | None) -> None:
    """Give each trial a series from another file: its own stretch of it, or all of it."""
    samples = [len(trial["states"]) for trial in trials]
    steps = [(count - fold.offset) // fold.samples for count in samples] if fold else samples
    parts = [series.values] * len(trials)
    if lengths := next((n for n in (steps, samples) if sum(n) == len(series)), None):
        parts = np.split(series.values, np.cumsum(lengths)[:-1])
    elif role in TEXT_ROLES and len(series) == len(trials):  # one label a trial
        parts = [np.tile(label, (n, 1)) for label, n in zip(series.values, steps, strict=True)]
    elif len(trials) > 1 and {len(series)} not in (set(steps), set(samples)):
        raise must(
            f"The length of the {role}",
            f"be that of all trials together, {sum(steps)} rows, or that of each",
            f"{len(series)} rows",
            "Cut its file, or put it in each trial's own",
        )
    for trial, values in zip(trials, parts, strict=True):
        trial[role] = series.with_values(values)
