"""Carrying out a plan: tune, run, and store the study."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import xarray as xr

from rcsub._base.arrays import array_digest, digest
from rcsub._base.errors import StoreError
from rcsub._base.progress import progress
from rcsub._base.version import package_versions
from rcsub._devices.states import ModelRecord
from rcsub._execute.pool import open_pool
from rcsub._model.model import Model
from rcsub._registry.saved import array_variable
from rcsub._run.jobs import metric_record
from rcsub._run.run import Run
from rcsub._store import staging
from rcsub._store.archive import PathLike
from rcsub._store.groups import encode
from rcsub._store.records import StudyRecord, TaskRecord
from rcsub._store.store import Store, open_store
from rcsub._store.summary import refresh_summary
from rcsub._study.ledger import Ledger
from rcsub._study.plan import Row
from rcsub._study.settings import Settings


def existing_store(out: PathLike | None) -> Store | None:
    """Open `out` if anything is there, so that a foreign folder is refused before any work."""
    vacant = out is None or staging.is_vacant(Path(out).expanduser())
    return None if vacant else open_store(out)


def execute(
    rows: list[Row],
    settings: Settings,
    out: PathLike | None,
    *,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
) -> tuple[str, Ledger]:
    """Compute what `out` lacks, and return the study's id with the count of runs."""
    rehearse(rows, settings, existing_store(out))
    models = {id(m): m for row in rows for m in (row.substrate, row.data[0].task) if m}.values()
    with open_pool(models, jobs, scheduler, max(row.job_bytes for row in rows)) as pool:
        ledger = Ledger(open_store(out), pool)
        try:
            _store_arrays(ledger.store, models)
            trials = _tune(rows, settings, ledger, show_progress)
            total = sum(len(row.searches) * len(row.seeds) for row in rows)
            with progress("Running", total, show_progress) as advance:
                ledger.fetch(scored_runs(rows, settings), advance)
        except BaseException:
            pool.close()
            with suppress(StoreError):  # a full disk, say, which the first error has explained
                refresh_summary(ledger.store)
            raise
    refresh_summary(ledger.store)
    return _store_study(ledger.store, _record(rows, settings, ledger.lost), trials), ledger


def rehearse(rows: list[Row], settings: Settings, store: Store | None) -> None:
    """Meet the refusals that only a drawn series or device can give, once for each kind of row."""
    kinds = {(row.record.grid_of or row.record.contender, row.record.task): row for row in rows}
    for row in kinds.values():
        if settings.tune or row.record.role == "baseline":
            row.data[0].task.for_tuning()
        if not store or next(row.runs(row.substrate, row.seeds)).group not in store:
            row.rehearse()


def scored_runs(rows: list[Row], settings: Settings) -> Iterator[Run]:
    """Yield runs so that those of one substrate and seed, which may share a simulation, adjoin.

    Substrates take turns, so that on a first run each worker compiles different kernels.
    """
    lanes: dict[str, list[Iterator[Run]]] = defaultdict(list)
    for row in rows:
        keep = settings.keep_states and row.record.role == "substrate"
        for substrate in row.searches:
            lane = lanes[substrate.fingerprint() if substrate else row.record.contender]
            lane.append(row.runs(substrate, row.seeds, keep_states=keep))
    for same_seed in zip_longest(*chain.from_iterable(lanes.values())):
        yield from filter(None, same_seed)


def _tune(rows: list[Row], settings: Settings, ledger: Ledger, show: bool) -> xr.Dataset:
    if not settings.tune:
        return xr.Dataset()
    from rcsub._study.tuning import tune  # Optuna is slow to import

    return tune(rows, settings, ledger, show)


def _store_arrays(store: Store, models: Iterable[Model]) -> None:
    """Keep array parameters under their hashes, by which the runs' records name them."""
    for array in (array for model in models for array in model.arrays().values()):
        if (group := f"arrays/{array_digest(array)}") not in store:
            store.publish(group, encode(xr.Dataset({"array": array_variable("axis", array)})))


def _record(rows: list[Row], settings: Settings, lost: dict[str, str]) -> StudyRecord:
    for row in rows:
        row.record.runs = [[run.id for run in row.runs(s, row.seeds)] for s in row.searches]
    recorded, trials = rows[0].data[0].recorded is not None, len(rows[0].data)
    searched = any(len(row.searches) > 1 for row in rows)
    resampled: Any = "searches, then seeds" if searched else "seeds"
    if recorded:
        resampled = "trials" if trials > 1 else "blocks of test rows"
    by_width = sorted(rows, key=lambda row: row.record.features)  # delays grow with the width
    tasks = {row.record.task: row.data[0].task for row in by_width}
    return StudyRecord(
        title=settings.title,
        settings=settings.model_dump(mode="json", include=set(Settings.model_fields) - {"title"}),
        seeds=max((row.seeds for row in rows), key=len),
        resampled=resampled,
        recorded=recorded,
        tasks={
            label: TaskRecord(
                task=ModelRecord(**task.record()),
                description=inspect.cleandoc(type(task).__doc__ or task.name),
                metric=metric_record(task.metric),
                baseline=task.baseline.description,
            )
            for label, task in tasks.items()
        },
        rows=[row.record for row in rows],
        lost=lost,
        versions=package_versions(),
    )


def _store_study(store: Store, record: StudyRecord, trials: xr.Dataset) -> str:
    """Store a study under an id that sorts by time, unless it is the latest one already."""
    attributes = record.model_dump(mode="json")
    content = digest(attributes)[:10]
    latest = max(store.names("studies"), default="")
    if latest.endswith(content):
        return latest
    study = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}-{content}"
    store.publish(f"studies/{study}", encode(trials.assign_attrs(attributes)))
    return study
