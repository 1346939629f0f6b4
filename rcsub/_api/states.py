"""Making one state dataset, and scoring one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rcsub._base.arrays import as_series
from rcsub._base.errors import must
from rcsub._base.paths import PathLike
from rcsub._base.threads import one_blas_thread
from rcsub._devices.drive import Drive
from rcsub._devices.states import checked_states
from rcsub._readout.columns import interval_of
from rcsub._readout.readout import origin_of
from rcsub._registry import specs
from rcsub._registry.specs import SubstrateLike, TaskLike
from rcsub._run.run import score
from rcsub._sources.inputs import TaskInput, require_task_in_range
from rcsub._sources.recording import Recording
from rcsub._sources.resolve import substrate_of
from rcsub._store.datasets import open_states
from rcsub._store.streaming import stream_states
from rcsub._study.contenders import Contender, labelled_task, tested_on
from rcsub._study.plan import RowMaker
from rcsub._study.settings import Settings
from rcsub._tasks.kinds import Score

_BYTES_A_STEP = 64
"""What the input, the time and their copies take, which stay in memory even when streaming."""


def simulate(
    substrate: SubstrateLike,
    inputs: ArrayLike | None = None,
    *,
    task: TaskLike | None = None,
    seed: int = 0,
    input_range: tuple[ArrayLike, ArrayLike] | None = None,
    out: PathLike | None = None,
    show_progress: bool = False,
) -> xr.Dataset:
    """Drive one device and return its state dataset.

    Args:
        substrate: A substrate, its typed form such as "esn:size=200", or a saved one's path.
        inputs: Shape (time,) or (time, channel).
        task: In place of `inputs`, a task whose input to draw.
        seed: The same seed gives the same device, whatever the input.
        input_range: The (low, high) that the device sees as -1 and 1. By default it sees the
            inputs as they are, and refuses them if they lie far outside [-1, 1].
        out: A folder to stream the readings to, a block at a time. The dataset that is returned
            then reads them from there as they are used.
        show_progress: Whether to draw a progress bar on stderr while streaming.
    """
    made = substrate_of(substrate, "simulated")
    if (inputs is None) == (task is None):
        found = "neither" if task is None else "both"
        raise must("Either an input or a task", "be given", found, "Give exactly one")
    attributes = {}
    if inputs is not None:
        bounds: Any = (-1, 1) if input_range is None else input_range
        drive = Drive(as_series(inputs, "The input"), *bounds)
        if input_range is None:
            remedy = "Give input_range=(low, high), or --input-range, to have it mapped there"
            drive.require_in_range(slice(None), remedy)
    elif input_range is not None:
        raise must("The input range", "be the task's own", "given too", "Leave it out")
    else:
        assert task is not None
        protocol = specs.task(task).resolved(made.n_readings)
        made.require_memory(_BYTES_A_STEP * protocol.split.rows)
        drive, attributes = TaskInput().sound_drive(protocol, seed), {"task": protocol.record()}
        require_task_in_range(protocol, drive)
    with one_blas_thread():
        if out is None:
            return made.simulate(drive, seed).assign_attrs(attributes)
        return stream_states(made, drive, seed, attributes, out, show_progress)


def evaluate(
    states: xr.Dataset | PathLike,
    task: TaskLike,
    *,
    split: Sequence[int] | None = None,
    test_on: xr.Dataset | PathLike | Sequence[int] | None = None,
    features: int | None = None,
    ridge: float | None = None,
    floor: float | None = None,
    snr: float | Literal["ideal"] | None = None,
    drift: float = 0,
    bits: int | None = None,
    include_input: bool = False,
    lags: int = 0,
    degree: int = 1,
    seed: int | None = None,
) -> Score:
    """Score a state dataset, simulated or recorded, on any task that it can answer.

    The settings are those of `compare`, so simulated states are read through the noise floor unless
    `snr` is "ideal", and measured ones as they are.

    `seed` draws the noise and the subset of readings, and is by default the dataset's own. Each
    trial of a series is scored by itself, and the result is their median, carrying the arrays of
    the trial nearest to it. With `test_on`, one readout is fitted on all untested trials.
    """
    dataset = open_states(states) if isinstance(states, str | Path) else checked_states(states)
    if any(isinstance(value, list | tuple | Mapping) for value in (task, features, floor, snr)):
        raise must(
            "Each of task, features, floor and snr", "be one", "a list", "Use compare for several"
        )
    seeds = [dataset.attrs.get("seed") or 0 if seed is None else seed]
    settings = Settings.checked(
        {"seeds": seeds, "split": split, "features": features, "ridge": ridge, "snr": snr}
        | {"bits": bits, "include_input": include_input, "lags": lags, "degree": degree}
        | {"floor": floor, "drift": drift}
    )
    source = Recording(dataset, "the state dataset")
    [contender] = tested_on([Contender(str(source), source)], test_on)
    row = RowMaker(*labelled_task(task), settings, contender.source).alone(contender)
    with one_blas_thread():
        scores = [score(run).score for run in row.each_input(settings.seed_list[0])]
    median = float(np.median(scores))
    nearest = min(scores, key=lambda found: abs(found - median))
    each = {f"trial {i}": found.value for i, found in enumerate(scores) if len(scores) > 1}
    keys = ("input_name", "input_units") if include_input and "input_name" in dataset.coords else ()
    named = [list(map(str, dataset[key].values)) for key in keys]
    return replace(
        nearest,
        value=median,
        readout=replace(
            nearest.readout,
            origin=origin_of(dataset),
            inputs=dict(zip(*named, strict=True)) if named else None,
            interval=interval_of(dataset),
            recipe=dataset.attrs.get("recipe"),
        ),
        details={**nearest.details, **each},
        notes=[*nearest.notes, *row.record.notes],
    )


def trials_to_test(states: xr.Dataset, task: TaskLike) -> list[int] | None:
    """The last third of a series' trials, so that one readout is fitted on all the others."""
    source = Recording(states)
    count = len(source.trials())
    if count == 1 or source.adapted(specs.task(task)).task_kind().by_trial:
        return None
    return list(range(count - max(round(count / 3), 1), count))
