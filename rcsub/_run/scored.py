"""The job of a scored run, and what the store keeps of it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

import numpy as np
import xarray as xr

from rcsub._base.arrays import digest
from rcsub._base.errors import DivergenceError
from rcsub._base.version import package_versions
from rcsub._devices.device import Device
from rcsub._devices.drive import Drive
from rcsub._devices.states import text
from rcsub._readout.measurement import Condition
from rcsub._run.jobs import Groups, Job
from rcsub._run.run import LastResponse, Run, RunResult, score
from rcsub._store.records import MetricRecord, RunRecord

_EXCERPT_ROWS, _EXCERPT_OUTPUTS, _EXCERPT_NODES = 200, 3, 6


class ScoredRun(Job):
    """The score under every condition, with the readout and an excerpt."""

    folder = "runs"

    def perform(self, shared: LastResponse) -> Groups:
        run = replace(self.run, also=[Condition.NOISY])
        result = score(run, shared)
        fields = {
            "contender": str(run.source),
            "recording": run.replicate.input.fingerprint,
            **run.source.run_fields(),
            "task": run.task.record(),
            "metric": MetricRecord.of(run.task.metric),
            "protocol": vars(run.measurement) | vars(run.readout),
            "seed": run.replicate.seed,
            "features": run.measurement.width,
            "redraws": result.drive.redraws,
            "source": self.code,
            "own_classes": self.own_classes,
            "versions": package_versions(),
        }
        if result.failure:
            status = "diverged" if isinstance(result.failure, DivergenceError) else "failed"
            fields |= {"status": status, "reason": str(result.failure)}
        else:
            fields |= {
                "status": "ok",
                **_findings(run, result),
                "simulation": self._name(result.drive),
            }
        arrays = xr.Dataset() if result.failure else _arrays(run, result)
        return {self.id: arrays.assign_attrs(RunRecord(**fields).model_dump(mode="json"))}

    def _name(self, drive: Drive) -> str | None:
        """Of its state dataset. Tasks may share an input and still bring different targets."""
        name = digest([self.batch, drive.fingerprint(), drive.target])
        return name if self.run.source.simulates else None


class ScoredRunWithStates(ScoredRun):
    """The same, and the whole state dataset."""

    def perform(self, shared: LastResponse) -> Groups:
        own, run, seed = super().perform(shared), self.run, self.run.replicate.seed
        kept = {}
        for group in self.needs(own[self.id].attrs):
            response = shared.get(run.source, drive := run.drive(), seed)
            device, substrate = cast(Device, response.device), run.source.as_substrate("kept")
            states = substrate.dataset(device, drive, response.readings, seed)
            kept[group] = states.assign_attrs(task=run.task.record())
        return kept | own

    def needs(self, attributes: Mapping[str, Any]) -> list[str]:
        return [f"states/{attributes['simulation']}"] if attributes["simulation"] else []


def _findings(run: Run, result: RunResult) -> dict[str, Any]:
    drive, response, asked, kind = result.drive, result.response, result.score, run.task.task_kind()
    assert response is not None
    washout, rank = kind.rows(run.task.split, drive).washout, asked.readout.rank
    found: dict[str, Any] = {
        "echo_distance": run.source.echo_distance(response, drive, washout, run.replicate.seed),
        "clipped": response.device.clipped(drive.scale(drive.input)) if response.device else 0,
        "duration": response.duration,
        "details": ({} if rank is None else {"rank": rank}) | dict(asked.details),
        "notes": list(asked.notes),
    }
    for condition, each in result.scores.items():
        found[condition.key("score")] = each.value
        with np.errstate(all="ignore"):
            blocks = kind.without_each_block(each, kind.count_blocks(run.replicate.input.blocks))
        found[condition.key("blocks")] = [v if math.isfinite(v) else None for v in blocks] or None
    return found


def _arrays(run: Run, result: RunResult) -> xr.Dataset:
    """The readout, the score of each output, and the first test rows for the report."""
    found, seen, kind = result.score, result.observation, run.task.task_kind()
    assert seen is not None
    readout, features, width = found.readout, seen.features, len(seen.sensor.keep)
    shown = np.s_[: None if kind.closes_loop else _EXCERPT_ROWS, :_EXCERPT_OUTPUTS]
    traced = np.linspace(0, width - 1, min(_EXCERPT_NODES, width), dtype=int)
    traces = seen.values[kind.rows(seen.split, seen.drive).testing][:_EXCERPT_ROWS, traced]
    arrays = xr.Dataset(
        {
            "score": ("part", found.by_target),
            "weights": (("node", "output"), readout.weights / readout.scale[:, None]),
            "mean": ("node", readout.mean),
            "intercept": ("output", readout.intercept),
            "penalty": ("output", readout.penalty),
            "prediction": (("example", "shown"), found.prediction[shown].copy()),
            "target": (("example", "shown"), found.target[shown].copy()),
            "traces": (("step", "traced"), traces, {"nodes": [readout.columns[i] for i in traced]}),
        },
        coords={"node": text(features.names(readout.columns)), "part": text(found.labels)},
    )
    if features.centre is not None:
        arrays = arrays.assign(
            centre=("reading", features.centre), spread=("reading", features.spread)
        )
        arrays.coords["reading"] = text(readout.columns)
    return arrays
