"""A worker's job: perform some runs, and hand back the files that the store should hold."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import digest
from rcsub._base.errors import DivergenceError, UsageError
from rcsub._base.version import package_versions
from rcsub._devices.states import Drive, ModelRecord, text
from rcsub._run.run import (
    Assessment,
    Bench,
    Response,
    Run,
    assess,
    assess_noisy,
    echo_distance,
    without_each_block,
)
from rcsub._sources.baseline import DelayLine
from rcsub._store.groups import Files, encode, encode_attributes
from rcsub._store.records import MetricRecord, RunRecord, TrialRecord
from rcsub._tasks.metrics import Metric

_EXCERPT_ROWS, _EXCERPT_OUTPUTS, _EXCERPT_NODES = 200, 3, 6


@dataclass(frozen=True)
class Delivery:
    """What came of a run: groups to store, in order, or the reason why there are none.

    `refused` marks a reason that is the user's to mend.
    """

    groups: dict[str, Files] = field(default_factory=dict)
    fault: str | None = None
    refused: bool = False


def perform(runs: list[Run]) -> list[Delivery]:
    """Perform runs of one substrate and seed, those with the same drive one after another."""
    bench = Bench()
    ordered = sorted(runs, key=_drive_key) if len(runs) > 2 else runs
    deliveries = {run: _deliver(run, bench) for run in ordered}
    return [deliveries[run] for run in runs]


def _drive_key(run: Run) -> str:
    with suppress(Exception):  # the run itself will report it
        return run.drive().fingerprint()
    return ""


def _deliver(run: Run, bench: Bench) -> Delivery:
    try:
        return Delivery(_trial(run, bench) if run.tuning else _scored(run, bench))
    except UsageError as error:
        return Delivery(fault=str(error), refused=True)
    except Exception as error:  # a plugin's fault must not cost the other runs
        return Delivery(fault=f"{type(error).__name__}: {error}")


def metric_record(metric: Metric) -> MetricRecord:
    worst = metric.worst if math.isfinite(metric.worst) else None
    return MetricRecord(name=metric.name, higher_is_better=metric.higher_is_better, worst=worst)


def _attributes_only(record: RunRecord | TrialRecord) -> Files:
    return encode_attributes(record.model_dump(mode="json"))


def _trial(run: Run, bench: Bench) -> dict[str, Files]:
    record = TrialRecord(contender=str(run.substrate), task=run.task.name, seed=run.seed, loss=None)
    drive = run.drive()
    try:
        loss = assess(run, drive, bench.response(run, drive)).score.loss
        if not math.isfinite(loss):  # an error rate stays finite however wild the output is
            raise DivergenceError(f"The loss must be finite, but it is {loss}.")
        record.loss = loss
    except (DivergenceError, UsageError) as error:  # a corner of the search that cannot work
        record.reason = str(error)
    return {run.group: _attributes_only(record)}


def _scored(run: Run, bench: Bench) -> dict[str, Files]:
    drive = run.drive()
    record = RunRecord(
        contender=run.recorded.name if run.recorded and not run.substrate else str(run.substrate),
        substrate=ModelRecord(**run.substrate.record()) if run.substrate else None,
        recording=run.recorded.fingerprint if run.recorded else None,
        task=ModelRecord(**run.task.record()),
        metric=metric_record(run.task.metric),
        protocol=run.protocol,
        seed=run.seed,
        features=run.features,
        status="diverged",
        redraws=drive.redraws,
        source=run.source,
        versions=package_versions(),
    )
    try:
        response = bench.response(run, drive)
        ideal = assess(run, drive, response)
    except DivergenceError as error:
        return {run.group: _attributes_only(record.model_copy(update={"reason": str(error)}))}
    record = record.model_copy(update=_findings(run, drive, response, ideal))
    groups = {}
    if run.keep_states and run.substrate and response.device:
        states = run.substrate.dataset(response.device, drive, response.readings, run.seed)
        groups[f"states/{record.simulation}"] = encode(states.assign_attrs(task=run.task.record()))
    arrays = _arrays(run, drive, response, ideal).assign_attrs(record.model_dump(mode="json"))
    return groups | {run.group: encode(arrays)}


def _findings(run: Run, drive: Drive, response: Response, ideal: Assessment) -> dict[str, Any]:
    score, noisy = ideal.score, assess_noisy(run, drive, response, ideal)
    details = dict(score.details)
    if (rank := score.readout.rank) is not None:
        details = {"rank": float(rank), **details}
    found: dict[str, Any] = {
        "status": "ok",
        "score": score.value,
        "score_40db": None if noisy is None else noisy.value,
        "echo_distance": echo_distance(run, drive, response),
        # Tasks may share an input and still bring different targets.
        "simulation": response.simulation and digest([response.simulation, drive.target]),
        "details": details,
        "notes": list(score.notes),
    }
    if isinstance(run.substrate, DelayLine):
        details["taps"] = float(len(ideal.keep) // drive.n_channels)
        found["notes"] = []
    if run.recorded:
        found["duration"] = run.recorded.duration
        found["blocks"] = without_each_block(run.task, score)
        found["blocks_40db"] = None if noisy is None else without_each_block(run.task, noisy)
    if response.device:
        found["duration"] = response.device.duration
        found["clipped"] = float(response.device.clipped(drive.scale(drive.input)))
    return found


def _arrays(run: Run, drive: Drive, response: Response, ideal: Assessment) -> xr.Dataset:
    """The readout, the score of each output, and the first test rows for the report."""
    score, readout = ideal.score, ideal.score.readout
    nodes = [response.labels[index] for index in ideal.keep]
    nodes += [f"input {channel}" for channel in range(len(readout.mean) - len(nodes))]
    shown = np.s_[: None if run.task.closed_loop else _EXCERPT_ROWS, :_EXCERPT_OUTPUTS]
    traced = np.linspace(0, len(ideal.keep) - 1, min(_EXCERPT_NODES, len(ideal.keep)), dtype=int)
    traces = ideal.features[run.task.row_split(drive).testing][:_EXCERPT_ROWS, traced]
    return xr.Dataset(
        {
            "score": ("part", score.by_target),
            "weights": (("node", "output"), readout.weights / readout.scale[:, None]),
            "mean": ("node", readout.mean),
            "intercept": ("output", readout.intercept),
            "penalty": ("output", readout.penalty),
            "prediction": (("example", "shown"), score.prediction[shown]),
            "target": (("example", "shown"), score.target[shown]),
            "traces": (("step", "traced"), traces, {"nodes": [nodes[i] for i in traced]}),
        },
        coords={"node": text(nodes), "part": text(score.labels)},
    )
