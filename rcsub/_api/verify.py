"""Checking an archive: every checksum, every schema, and on request every number."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from rcsub._base.errors import RcsubError, StoreError, UsageError, printable
from rcsub._base.paths import PathLike
from rcsub._base.progress import progress
from rcsub._base.threads import one_blas_thread
from rcsub._devices.states import checked_states
from rcsub._readout.fitting import ReadoutSettings
from rcsub._readout.measurement import Measurement
from rcsub._registry.saved import restore_from
from rcsub._run.run import Replicate, Run, score
from rcsub._sources.inputs import FoldedInput, TaskInput
from rcsub._sources.resolve import stored_source
from rcsub._store.archive import kind_of, locate, require_checkable, walk
from rcsub._store.batches import Batch
from rcsub._store.groups import (
    METADATA,
    Location,
    checked_files,
    damaged,
    is_sealed,
    open_dataset,
    read_file,
)
from rcsub._store.records import RowRecord, RunRecord, StudyRecord, TrialRecord
from rcsub._store.store import FOLDER_DOCUMENT, ROOT_DOCUMENTS, Store
from rcsub._tasks.base import Task

TOLERANCE = 1e-6
"""A rerun's score may differ by this share: another BLAS rounds differently."""
_SCHEMAS: dict[str, Any] = {"runs": RunRecord, "trials": TrialRecord}


@dataclass
class Verification:
    """What `verify` found.

    Attributes:
        checked: How many groups were read.
        faults: For each damaged group, or run that came out differently, what is wrong.
        differences: For each run simulated again, the relative difference in its score.
        skipped: For each run that could not be simulated again, why not.
    """

    checked: int = 0
    faults: dict[str, str] = field(default_factory=dict)
    differences: dict[str, float] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return not self.faults

    def __str__(self) -> str:
        lines = [
            *self.faults.values(),
            f"{self.checked} groups checked; {len(self.faults)} faults.",
        ]
        if self.differences:
            lines.append(
                f"{len(self.differences)} runs simulated again; the largest relative difference "
                f"in a score is {max(self.differences.values()):.2g}."
            )
        lines += [
            f"{n} runs not simulated again: {why}"
            for why, n in Counter(self.skipped.values()).items()
        ]
        return printable("\n".join(lines))


def verify(path: PathLike, *, rerun: bool = False, show_progress: bool = True) -> Verification:
    """Check a store, a state dataset or a saved substrate, in a folder or in a zip archive.

    With `rerun`, also simulate each run again and compare its score with the stored one.
    """
    root, found = locate(path), Verification()
    if is_sealed(root):
        found.checked = 1
        try:
            _check_dataset(root, str(path))
        except RcsubError as error:
            found.faults["/"] = str(error)
        return found
    require_checkable(root)
    store = Store(path)
    groups = list(walk(root))
    with progress("Checking", len(groups), show_progress) as advance:
        for name, sealed in groups:
            if not any(name.startswith(f"{faulty}/") for faulty in found.faults if "/" in faulty):
                found.checked += 1
                found.faults |= dict(_faults(store, name, sealed))
            advance()
    for kind in _SCHEMAS:
        for name in (f"{kind}/{run}" for run in store.names(kind)):
            with suppress(StoreError):  # its group or its batch has been named already
                store.attributes(name)
                found.faults |= dict(_schema_faults(store, name))
    if rerun:
        whole = [f"runs/{run}" for run in store.names("runs") if f"runs/{run}" not in found.faults]
        with progress("Running again", len(whole), show_progress) as advance, one_blas_thread():
            for name in whole:
                _rerun(store, name, found)
                advance()
    return found


def _faults(store: Store, name: str, sealed: bool) -> Iterator[tuple[str, str]]:
    group = store.root / name if name else store.root
    folder, _, leaf = name.partition("/")
    try:
        if not sealed:
            _check_folder(group, [FOLDER_DOCUMENT] if name else [*ROOT_DOCUMENTS.values()])
            return
        _check_dataset(group, name)
        if folder == "batches":
            Batch(group)
        study = store.record(name, StudyRecord) if folder == "studies" and leaf else None
    except RcsubError as error:
        if group.exists():  # a writer may have merged this batch into another meanwhile
            yield name or "/", str(error)
        return
    yield from _misplaced(store, name, study) if study else ()


def _schema_faults(store: Store, name: str) -> Iterator[tuple[str, str]]:
    try:
        store.record(name, _SCHEMAS[name.partition("/")[0]])
    except RcsubError as error:
        yield name, str(error)


def _misplaced(store: Store, name: str, study: StudyRecord) -> Iterator[tuple[str, str]]:
    """Runs that a study lacks, or that are not the ones it names: format 1 ties none to its id."""
    held = set(store.names("runs"))
    intact = not store.has_damaged_batches("runs")
    for row in study.rows:
        places = (pair for search in row.runs for pair in zip(search, study.seeds, strict=False))
        for run, seed in (pair for pair in places if pair[0] not in study.lost):
            if run not in held and intact:
                yield f"runs/{run}", f"runs/{run} is missing, but {name} needs it."
            with suppress(StoreError):
                found = store.record(f"runs/{run}", RunRecord) if run in held else None
                if found and not _answers(found, row, seed, study):
                    yield (
                        f"runs/{run}",
                        f"runs/{run} is not the run that {name} needs, but a copy of another.",
                    )


def _answers(run: RunRecord, row: RowRecord, seed: int, study: StudyRecord) -> bool:
    family = run.substrate.name if run.substrate else row.family
    asked = row.family, study.tasks[row.task].task.name, seed, row.features
    return (family, run.task.name, run.seed, run.features) == asked


def _check_dataset(group: Location, name: str) -> None:
    """Check a file at a time, so that a dataset larger than the memory can be verified."""
    for _ in checked_files(group):
        pass
    if kind_of(group) == "states":
        checked_states(open_dataset(group).head(time=1), name)


def _check_folder(group: Location, expected: Sequence[bytes]) -> None:
    if read_file(group, METADATA) not in expected:
        raise damaged(group, f"its checksums are missing, or {METADATA} was changed")


def _rerun(store: Store, name: str, found: Verification) -> None:
    try:
        record = store.record(name, RunRecord)
    except StoreError:
        found.skipped[name] = "its batch is damaged"
        return
    if record.recording:
        found.skipped[name] = "its input came from a recording"
        return
    asked, input = record.protocol, TaskInput()
    input = FoldedInput(whole=input, fold=record.fold) if record.fold else input
    try:
        result = score(
            Run(
                stored_source(store, record),
                cast(Task, restore_from(store, "task", record.task, record.own_classes)),
                Measurement(record.features, **asked.model_dump(include={*vars(Measurement())})),
                ReadoutSettings(**asked.model_dump(include={*vars(ReadoutSettings())})),
                Replicate(record.seed, input),
            )
        )
    except (UsageError, StoreError) as error:
        found.skipped[name] = str(error)
        return
    now = None if result.failure else result.score.value
    if now is None or record.score is None:
        difference = float(now != record.score)
    else:
        difference = abs(now - record.score) / (max(abs(now), abs(record.score)) or 1)
    found.differences[name] = difference
    if difference > TOLERANCE:
        found.faults[name] = (
            f"{name} ({record.contender}, {record.task.name}, seed {record.seed}) is stored as "
            f"{record.score}, but now gives {now}."
        )
