"""The functions that tie the floors together: simulate, evaluate, compare, run_study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import loky
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from rcsub._api.result import Result
from rcsub._base.arrays import as_series
from rcsub._base.errors import must
from rcsub._base.seeds import stream
from rcsub._base.threads import one_blas_thread
from rcsub._devices.states import Drive, checked_states
from rcsub._devices.substrate import Substrate
from rcsub._registry import plugins as _registry
from rcsub._run.run import Bench, assess
from rcsub._store import staging
from rcsub._store.archive import PathLike
from rcsub._store.datasets import open_states
from rcsub._store.store import Store
from rcsub._store.streaming import stream_states
from rcsub._study.contenders import Contender, ContenderLike, contenders_of, subject_of
from rcsub._study.estimate import Estimate, estimate
from rcsub._study.plan import Row, plan, tasks_of
from rcsub._study.settings import Settings
from rcsub._study.study import execute, rehearse
from rcsub._study.study_file import read_study
from rcsub._tasks.base import Score, Task

TaskLike: TypeAlias = str | Task | type[Task]

_BYTES_A_STEP = 64
"""What the input, the time and their copies take, which stay in memory even when streaming."""


def simulate(
    substrate: ContenderLike,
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
            inputs as they are.
        out: A folder to stream the readings to, a block at a time. The dataset that is returned
            then reads them from there as they are used.
        show_progress: Whether to draw a progress bar on stderr while streaming.
    """
    subject = subject_of(substrate)
    if not isinstance(subject, Substrate):
        remedy = "Score it with evaluate or compare"
        raise must(
            "What is simulated", "be a substrate", "a recording, which takes no drive", remedy
        )
    if (inputs is None) == (task is None):
        found = "neither" if task is None else "both"
        raise must("Either an input or a task", "be given", found, "Give exactly one")
    attributes = {}
    if inputs is not None:
        bounds: Any = (-1, 1) if input_range is None else input_range
        drive = Drive(as_series(inputs, "The input"), *bounds)
    elif input_range is not None:
        raise must("The input range", "be the task's own", "given too", "Leave it out")
    else:
        assert task is not None
        protocol = _registry.task(task).resolved(subject.n_readings)
        subject.require_memory(_BYTES_A_STEP * protocol.split.rows)
        drive, attributes = protocol.drive(stream(seed, "data")), {"task": protocol.record()}
    with one_blas_thread():
        if out is None:
            return subject.simulate(drive, seed).assign_attrs(attributes)
        return stream_states(subject, drive, seed, attributes, out, show_progress)


def evaluate(
    states: xr.Dataset | PathLike,
    task: TaskLike,
    *,
    split: Sequence[int] | None = None,
    features: int | None = None,
    ridge: float | None = None,
    snr: float | None = None,
    bits: int | None = None,
    include_input: bool = False,
    seed: int | None = None,
) -> Score:
    """Score a state dataset, simulated or recorded, on any task that it can answer.

    The settings are those of `compare`. `seed` draws the noise and the subset of readings, and
    is by default the dataset's own. Each trial is scored by itself, and the result is their
    median, carrying the arrays of the trial nearest to it.
    """
    dataset = open_states(states) if isinstance(states, str | Path) else checked_states(states)
    if any(isinstance(value, list | tuple | Mapping) for value in (task, features, snr)):
        raise must("Each of task, features and snr", "be one", "a list", "Use compare for several")
    seeds = [dataset.attrs.get("seed") or 0 if seed is None else seed]
    settings = Settings.checked(
        {"seeds": seeds, "split": split, "features": features, "ridge": ridge, "snr": snr}
        | {"bits": bits, "include_input": include_input}
    )
    row = plan([Contender("the state dataset", dataset)], tasks_of(task), settings)[0]
    trials = len(row.data)  # a run's seed also picks its trial, by the remainder
    first = settings.seed_list[0] * trials
    with one_blas_thread():
        scores = [
            assess(run, run.drive(), Bench().response(run, run.drive())).score
            for run in row.runs(None, range(first, first + trials))
        ]
    median = float(np.median(scores))
    nearest = min(scores, key=lambda score: abs(score - median))
    each = {f"trial {i}": score.value for i, score in enumerate(scores) if len(scores) > 1}
    notes = [*nearest.notes, *row.record.notes]
    return replace(nearest, value=median, details={**nearest.details, **each}, notes=notes)


def compare(
    contenders: ContenderLike | Iterable[ContenderLike] | Mapping[str, ContenderLike] | None = None,
    tasks: TaskLike | Iterable[TaskLike] | Mapping[str, TaskLike] | None = None,
    *,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
    **settings: Any,
) -> Result:
    """Put contenders through the same tasks, data, readout and tuning, and rank them.

    Args:
        contenders: Substrates, their typed forms, state datasets or paths; a mapping gives them
            labels. By default, the core line-up.
        tasks: Likewise. By default, narma10 and memory.
        out: The store. Runs that it holds are reused. By default nothing outlives the result.
        jobs: Worker processes; by default one for each core. 1 works in this process.
        scheduler: A dask `Client`, or a scheduler's address, in place of `jobs`.
        show_progress: Whether to draw progress bars on stderr.
        **settings: As in a study file: seeds (10), features, snr, bits, ridge, include_input,
            split, tune, searches, keep_states and title.
    """
    checked = Settings.checked(settings)
    rows = plan(contenders_of(contenders), tasks_of(tasks), checked)
    return _carry_out(rows, checked, out, jobs, scheduler, show_progress)


def run_study(
    path: PathLike,
    *,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
) -> Result:
    """Run a study file. The arguments are those of `compare`; `out` overrides the file's."""
    study = read_study(path)
    rows = plan(study.contenders, study.tasks, study.settings)
    return _carry_out(rows, study.settings, out or study.out, jobs, scheduler, show_progress)


def estimate_study(
    path: PathLike, *, out: PathLike | None = None, jobs: int | None = None
) -> Estimate:
    """Count a study file's runs, and measure their time and disk space on a few. Writes nothing."""
    study = read_study(path)
    rows = plan(study.contenders, study.tasks, study.settings)
    target = Path(out or study.out).expanduser()
    store = None if staging.is_vacant(target) else Store(target)
    rehearse(rows, study.settings, store)
    return estimate(rows, study.settings, store, jobs or loky.cpu_count())


def _carry_out(
    rows: list[Row],
    settings: Settings,
    out: PathLike | None,
    jobs: int | None,
    scheduler: Any,
    show: bool,
) -> Result:
    study, ledger = execute(rows, settings, out, jobs=jobs, scheduler=scheduler, show_progress=show)
    return Result(ledger.store, study, ledger.computed, ledger.reused)
