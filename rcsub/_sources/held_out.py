"""Fitting on some trials of a recording, and scoring on other trials or on another recording."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import counted, must
from rcsub._devices.drive import Drive, trial_slices
from rcsub._readout.columns import interval_of, require_interval, require_units, units_of
from rcsub._readout.fitting import MIN_ROWS
from rcsub._readout.pooling import example_edges, rows_of
from rcsub._tasks.base import Task

_SAME_DRIVE, _LEAST_OVERLAP = 0.95, 20
"""Two drives are one if they correlate so well, over so many rows and over half of the shorter."""


def _edges(states: xr.Dataset) -> Indices:
    trial = states["trial"].values if "trial" in states.coords else None
    return example_edges("mean", trial, states.sizes["time"])


def parted(states: xr.Dataset, trials: Sequence[int]) -> tuple[xr.Dataset, xr.Dataset]:
    """Its other trials, and those with these numbers, which count from 0 or back from -1."""
    count = len(edges := _edges(states)) - 1
    if count == 1:
        remedy = "Import it with its trials, or name a second recording"
        raise must("The recording", "have several trials to be tested on some", "one trial", remedy)
    for number in (number for number in trials if not -count <= number < count):
        raise must("A test trial", f"be from 0 to {count - 1}", number, "Count from 0")
    tested = np.isin(np.arange(count), np.mod(trials, count))
    if tested.all() or not tested.any():
        found = f"{tested.sum()} of {count}"
        raise must("The number of test trials", "leave some for each use", found, "Name others")
    numbered = states.assign_coords(trial=("time", np.repeat(range(count), np.diff(edges))))
    first, second = (rows_of(np.flatnonzero(part), edges) for part in (~tested, tested))
    return numbered.isel(time=first), numbered.isel(time=second)


def matched(states: xr.Dataset, test: xr.Dataset, name: str) -> tuple[xr.Dataset, xr.Dataset]:
    """Both, with the same nodes in the same order, once they are found to be of one kind."""
    nodes = states["node"].values
    if lacking := [
        str(node) for node in nodes if node not in test.indexes.get("node", test["node"])
    ]:
        found = f"without {', '.join(lacking[:10])}"
        remedy = "Import both with the same channels; `import` names those that it drops"
        raise must(name, f"have all {len(nodes)} nodes of the fitted recording", found, remedy)
    test = test.sel(node=nodes) if "node" in test.coords else test.isel(node=nodes)
    own, other = (dict(zip(nodes, units_of(each) or (), strict=False)) for each in (states, test))
    require_units(other, own, "the fitted recording")
    for role, dim in (("input", "channel"), ("target", "output")):
        if role in states and test.sizes.get(dim) != states.sizes[dim]:
            requirement = f"have {counted(states.sizes[dim], 'column')}, as in the fitted recording"
            found = counted(test.sizes[dim], "column") if role in test else "missing"
            raise must(f"The {role} of {name}", requirement, found, "Import both alike")
        if role in states and f"{role}_name" in states.coords and f"{role}_name" in test.coords:
            test = _same_columns(states, test, role, dim)
    if "label" in states.coords and "label" not in test.coords:
        raise must(
            f"The list of classes of {name}", "be there", "missing", "Import it with --classes"
        )
    require_interval(interval_of(test), interval_of(states), "the fitted recording")
    if np.array_equal(states["states"].values, test["states"].values):
        raise must(name, "be another recording", "the fitted one", "Leave out --test-on")
    return states, test


def _same_columns(states: xr.Dataset, test: xr.Dataset, role: str, dim: str) -> xr.Dataset:
    """Columns go by name if both have the same names, and else by place."""
    names, own = (each[f"{role}_name"].values.tolist() for each in (states, test))
    if sorted(own) == sorted(names) and len(set(own)) == len(own):
        test = test.isel({dim: [own.index(name) for name in names]})
    wanted, found = (
        dict(zip(names, each[f"{role}_units"].values, strict=True)) for each in (states, test)
    )
    require_units(found, wanted, "the fitted recording")
    return test


def joined(states: xr.Dataset, test: xr.Dataset) -> xr.Dataset:
    """The trials of both, end to end. All that does not run along time is the first's."""
    along = {
        key: v.dims
        for key, v in states.variables.items()
        if "time" in v.dims and key in test.variables
    }
    both = {
        key: (dims, np.concatenate([states[key], test[key]]), states[key].attrs)
        for key, dims in along.items()
    }
    lengths = np.r_[np.diff(_edges(states)), np.diff(_edges(test))]
    both["trial"] = ("time",), np.repeat(range(len(lengths)), lengths), {}
    whole = states.drop_dims("time").assign(
        {k: v for k, v in both.items() if k in states.data_vars}
    )
    whole = whole.assign_coords({k: v for k, v in both.items() if k not in states.data_vars})
    same_task = states.attrs.get("task") == test.attrs.get("task")
    notes = [*states.attrs.get("notes", []), *test.attrs.get("notes", [])]
    return whole.assign_attrs(notes=notes, task=states.attrs.get("task") if same_task else None)


def rows_for(
    task: Task, width: int, drive: Drive, first_test_row: int
) -> tuple[Task, Indices, list[str]]:
    """The task at its lengths, the rows in their order, and notes. Each trial has a washout."""
    if task.train or task.test:
        remedy = f"Leave out --split, and set a washout as {task.name}:washout=STEPS"
        raise must("The training and test length", "follow from --test-on", "given", remedy)
    trials = trial_slices(drive.trial, len(drive.input))
    sides = [[rows for rows in trials if (rows.start >= first_test_row) == side] for side in (0, 1)]
    shortest = min(rows.stop - rows.start for rows in trials)
    task = task.resolved(width, max(shortest, (task.washout or 0) + task.lookahead + 3 * MIN_ROWS))
    washout = task.task_kind().settled(task.split).washout
    if shortest <= washout + task.lookahead:
        requirement = f"be longer than the {washout + task.lookahead} rows that {task.name} loses"
        raise must("Every trial", requirement, f"{shortest} rows long", "Shorten the washout")
    notes = [f"fitted on {counted(len(sides[0]), 'trial')}, and tested on {len(sides[1])} more"]
    for longest in (max(side, key=lambda rows: rows.stop - rows.start) for side in sides):
        task.accept(drive.during(longest))
        notes += task.remarks(drive.during(longest))
    usable = np.zeros(len(drive.input), bool)
    for rows in trials:
        usable[rows.start + washout : rows.stop - task.lookahead] = True
    if _leave_out_repeats(usable, drive.input[:, 0], *sides):
        notes.append(
            "a test trial had the drive of a training trial, whose target a readout could learn by "
            "heart, so only its last third was tested, and that stretch was not fitted"
        )
    training, testing = np.split(np.flatnonzero(usable), [usable[:first_test_row].sum()])
    task = task.replace(washout=washout, train=len(training), test=len(testing))
    return task, np.r_[:washout, training, testing], notes


def _leave_out_repeats(
    usable: NDArray[np.bool_], u: Floats, training: list[slice], testing: list[slice]
) -> bool:
    """Where two trials share a drive, unmark rows so that no stretch of it has both uses."""
    known, shared = _Drives([u[rows] for rows in training]), False
    for test in testing:
        if matches := known.matches(u[test]):
            rows, shared = np.flatnonzero(usable[test]), True
            cut = rows[2 * len(rows) // 3]
            usable[test][:cut] = False
            for trial, lag in matches:
                usable[training[trial]][max(cut + lag, 0) : max(rows[-1] + 1 + lag, 0)] = False
    return shared


class _Drives:
    """The training trials' drives, padded to one length, to be compared at every lag at once."""

    def __init__(self, drives: list[Floats]) -> None:
        self._lengths = np.array([len(u) for u in drives])[:, None]
        self._padded = np.array(
            [np.pad(u - u.mean(), (0, self._lengths.max() - len(u))) for u in drives]
        )

    def matches(self, u: Floats) -> list[tuple[int, int]]:
        """Each trial that has this drive, and by how many rows later."""
        from scipy.signal import fftconvolve

        def sums(a: Floats, b: Floats) -> Floats:
            return np.asarray(fftconvolve(a, b[None, ::-1], axes=1))

        u, held = u - u.mean(), (np.arange(self._padded.shape[1]) < self._lengths).astype(float)
        energies = sums(self._padded**2, np.ones(len(u))) * sums(held, u**2)
        least = np.maximum(np.minimum(self._lengths, len(u)) / 2, _LEAST_OVERLAP)
        overlap = sums(held, np.ones(len(u)))
        alike = sums(self._padded, u) / np.sqrt(np.maximum(energies, 1e-300))
        # Of the lags at which a periodic drive matches, the one with the longest overlap counts.
        same = (overlap > least - 0.5) & (alike > _SAME_DRIVE) & (energies > 0)
        best = np.where(same, alike + 1e-3 * overlap / len(u), 0).argmax(axis=1)
        return [(int(i), int(best[i]) - len(u) + 1) for i in np.flatnonzero(same.any(axis=1))]
