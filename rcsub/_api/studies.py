"""Running a comparison, from keywords or from a study file."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, ParamSpec, TypeVar

import loky
import xarray as xr

from rcsub._api.result import Result
from rcsub._base.errors import unknown
from rcsub._base.paths import PathLike
from rcsub._registry.specs import TaskLike
from rcsub._sources.resolve import ContenderLike
from rcsub._store.store import existing_store
from rcsub._study.contenders import Contender, contenders_of, tasks_of, tested_on
from rcsub._study.estimate import Estimate, estimate
from rcsub._study.plan import Row, plan
from rcsub._study.runner import Runner
from rcsub._study.settings import Settings
from rcsub._study.study import carry_out
from rcsub._study.study_file import read_study
from rcsub._tasks.base import Task

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def _naming_near_matches(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Answer a misspelt keyword as a study file would."""
    known = inspect.signature(function).parameters

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        for key in keywords.keys() - known.keys():
            raise unknown("setting", key, known)
        return function(*arguments, **keywords)

    return checked


@_naming_near_matches
def compare(
    contenders: ContenderLike | Iterable[ContenderLike] | Mapping[str, ContenderLike] | None = None,
    tasks: TaskLike | Iterable[TaskLike] | Mapping[str, TaskLike] | None = None,
    *,
    seeds: int | Sequence[int] = 10,
    features: int | Sequence[int] | None = None,
    floor: float | Sequence[float] | None = None,
    snr: float | Literal["ideal"] | Sequence[float | Literal["ideal"]] | None = None,
    own_noise: bool = False,
    mismatch: float = 0,
    drift: float = 0,
    bits: int | None = None,
    ridge: float | None = None,
    include_input: bool = False,
    lags: int = 0,
    degree: int = 1,
    split: Sequence[int] | None = None,
    folds: int | None = None,
    test_on: xr.Dataset | PathLike | Sequence[int] | None = None,
    tune: int = 0,
    searches: int | None = None,
    keep_states: bool = False,
    reuse_measurements: bool = False,
    title: str | None = None,
    out: PathLike | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
) -> Result:
    """Put contenders through the same tasks, data, readout and tuning, and rank them.

    Args:
        contenders: Substrates, their typed forms, instruments, state datasets or paths; a mapping
            gives them labels. By default, the core line-up.
        tasks: Likewise. By default narma10 and memory, or classify beside recorded classes.
        seeds: How many, counted from 0, or a list of them.
        features: The readout's width. A list runs each in turn.
        floor: The noise through which simulations are read, in dB below full scale; by default 60.
        snr: In its place, noise in dB below each reading's own spread, on recordings too; or
            "ideal" for none. A list of either runs each level in turn.
        own_noise: Whether to judge and tune with the noise of each device's own physics too.
        mismatch: Test a copy of each device whose parameters differ by this share.
        drift: Let each reading's gain and offset move by this share over the test.
        bits: The resolution of an ADC.
        ridge: A fixed penalty. By default it is chosen on validation rows.
        include_input: Whether the readout sees the input too.
        lags: How many earlier steps' readings it sees too.
        degree: It sees all products of up to this many readings.
        split: The washout, training and test steps.
        folds: Cross-validate, with each of so many parts of the data as the test in turn.
        test_on: A second recording on which to score the one among the contenders, or the numbers
            of its own trials to hold out.
        tune, searches: The trials of a search, and how many each contender gets; by default 5.
        keep_states: Whether to store every simulation's state dataset.
        reuse_measurements: Whether an instrument's earlier measurements in the store may answer.
        title: The report's heading.
        out: The store. Runs that it holds are reused. By default nothing outlives the result.
        fresh: Whether to compute every run again. The store then reuses none of its earlier ones.
        jobs: Worker processes; by default one for each core. 1 works in this process.
        scheduler: A dask `Client`, or a scheduler's address, in place of `jobs`.
        show_progress: Whether to draw progress bars on stderr.
    """
    settings = Settings.checked({k: v for k, v in locals().items() if k in Settings.model_fields})
    entrants = tested_on(contenders_of(contenders), test_on)
    rows = plan(entrants, tasks_of(tasks, entrants), settings)
    return _result(*carry_out(rows, settings, out, jobs, scheduler, show_progress, fresh))


def run_study(
    path: PathLike,
    *,
    out: PathLike | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
) -> Result:
    """Run a study file. The arguments are those of `compare`; `out` overrides the file's."""
    study = read_study(path)
    rows = plan(study.contenders, study.tasks, study.settings)
    return _result(
        *carry_out(rows, study.settings, out or study.out, jobs, scheduler, show_progress, fresh)
    )


def estimate_study(
    path: PathLike, *, out: PathLike | None = None, fresh: bool = False, jobs: int | None = None
) -> Estimate:
    """Count a study file's runs, and measure their time and disk space on a few. Writes nothing."""
    study = read_study(path)
    return _estimate(study.contenders, study.tasks, study.settings, out or study.out, fresh, jobs)


def estimate_comparison(
    contenders: ContenderLike | Iterable[ContenderLike] | Mapping[str, ContenderLike] | None = None,
    tasks: TaskLike | Iterable[TaskLike] | Mapping[str, TaskLike] | None = None,
    *,
    out: PathLike | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> Estimate:
    """The same for the arguments of `compare`. It touches no instrument."""
    entrants = tested_on(contenders_of(contenders), settings.get("test_on"))
    return _estimate(
        entrants, tasks_of(tasks, entrants), Settings.checked(settings), out, fresh, jobs
    )


def _estimate(
    contenders: list[Contender],
    tasks: Mapping[str, Task],
    settings: Settings,
    out: PathLike | None,
    fresh: bool,
    jobs: int | None,
) -> Estimate:
    rows = plan([replace(c, source=c.source.stand_in()) for c in contenders], tasks, settings)
    store = None if fresh else existing_store(out, write=False)
    return estimate(rows, settings, store, jobs or loky.cpu_count())


def _result(study: str, rows: list[Row], runner: Runner) -> Result:
    result = Result(runner.store, study, runner.computed, runner.reused)
    result._sources = [[runs[0].source for runs in row.runs()] for row in rows]
    return result
