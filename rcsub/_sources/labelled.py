"""The examples of a recording whose rows have classes."""

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from rcsub._base.errors import must
from rcsub._devices.drive import Drive
from rcsub._readout.pooling import Pool, example_edges
from rcsub._sources.inputs import RecordedInput
from rcsub._tasks.classify import Classify
from rcsub._tasks.examples import Examples


def pool_of(states: xr.Dataset) -> Pool:
    """Its trials are the examples if each has one class. Otherwise its rows are."""
    return "row" if "trial" not in states.coords or _change_in_trial(states, "label") else "mean"


def _change_in_trial(states: xr.Dataset, key: str) -> int | None:
    """The first row at which the coordinate `key` changes although the trial goes on."""
    values, trial = states[key].values, states["trial"].values if "trial" in states.coords else None
    goes_on = True if trial is None else trial[1:] == trial[:-1]
    changes = np.flatnonzero((values[1:] != values[:-1]) & goes_on)
    return int(changes[0]) + 1 if len(changes) else None


def _stretches(labels: list[str]) -> tuple[list[list[str]], list[str]]:
    """Where a label is held for many rows, each such stretch is a group. Also gives notes.

    Neighbouring rows are alike, and would tell each other's class.
    """
    rows = np.array(labels)
    starts = np.r_[True, rows[1:] != rows[:-1]]
    shuffled = len(rows) * (1 - np.square(np.unique(rows, return_counts=True)[1] / len(rows)).sum())
    if starts.sum() > shuffled / 2:
        return [], []
    if np.unique(rows[starts], return_counts=True)[1].min() < 2:
        return [], ["a class is one stretch of rows, so a drift of the readings could pass for it"]
    return [list(map(str, starts.cumsum()))], ["each stretch of one label is held out whole"]


def labelled_input(
    states: xr.Dataset, task: Classify, tested: NDArray[np.bool_] | None
) -> tuple[Classify, RecordedInput]:
    """`tested` marks the test rows, if the user chose them."""
    drive, keys = Drive.of(states), [key for key in ("label", "group") if key in states.coords]
    for key in keys if task.pool != "row" else ():
        if row := _change_in_trial(states, key):
            remedy = "Mend it, or classify each row with classify:pool=row"
            raise must(f"The {key}", "hold throughout a trial", f"another from row {row}", remedy)
    if tested is not None and task.test_groups:
        raise must("Either test_groups or --test-on", "choose the test", "both", "Leave out one")
    edges = example_edges(task.pool, drive.trial, len(drive.input))
    labels, *groups = (list(map(str, states[key].values[edges[:-1]])) for key in keys)
    notes = [f"each {'row' if task.pool == 'row' else 'trial'} is an example"]
    if task.pool == "row" and not groups:
        groups, doubt = _stretches(labels)
        notes += doubt
    examples = Examples.of(
        np.diff(edges),
        labels,
        groups[0] if groups else None,
        None if tested is None else tested[edges[:-1]],
        task.test_groups.split("+") if task.test_groups else (),
    )
    task.require_own_split(split := examples.split)
    declared = {"low": drive.low, "high": drive.high}
    own = examples.drive(
        drive.input, trial=drive.trial, **{} if states.attrs.get("range_from_data") else declared
    )
    return task.replace(**split._asdict()), RecordedInput(
        resampled="blocks of test rows", notes=notes, recorded=own, taken=examples.order
    )
