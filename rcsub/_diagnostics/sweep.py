"""A substrate over a range of one or two parameters: its attractor, its chaos and its score."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, as_floats, digest
from rcsub._base.errors import DivergenceError, RcsubError, must, unknown
from rcsub._base.progress import progress
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT, Drive
from rcsub._devices.substrate import Substrate, respond
from rcsub._diagnostics.lyapunov import lyapunov_exponent
from rcsub._execute.pool import Died, Pool
from rcsub._model.model import notes_of
from rcsub._run.jobs import metric_record
from rcsub._run.run import Bench, Run, assess
from rcsub._store.groups import encode_attributes
from rcsub._store.store import Store
from rcsub._study.contenders import Contender
from rcsub._study.plan import Row, plan
from rcsub._study.settings import Settings
from rcsub._tasks.base import Task

_RANGE = re.compile(r"([\w-]+)\s*=([^:]+):([^:]+):\s*(\d+)\s*(:\s*log)?")
_MOST_POINTS = 100_000
_SETTLING, _SAMPLES, _LYAPUNOV_STEPS = 1000, 64, 2500


def axes_of(
    substrate: Substrate, vary: str | Iterable[str] | Mapping[str, Any]
) -> dict[str, Floats]:
    """Read `KEY=START:STOP:COUNT[:log]` texts, or a mapping from keys to values."""
    specs = [vary] if isinstance(vary, str) else vary
    pairs = list(specs.items() if isinstance(specs, Mapping) else map(_parse, specs))
    if len(dict(pairs)) != len(pairs) or len(pairs) not in (1, 2):
        found = [key for key, _ in pairs]
        raise must("What is varied", "be one or two different parameters", found, "Check --vary")
    fields = type(substrate).model_fields
    axes: dict[str, Any] = {}
    for key, values in pairs:
        if key not in fields:
            raise unknown(f"{substrate.name} parameter", key, fields)
        if key in substrate.model_fields_set:
            raise must(key, "be either set or varied", "both", f"Take it out of {substrate}")
        whole = fields[key].annotation in (int, int | None)
        numbers = as_floats(values, f"The values of {key}")
        axes[key] = np.unique(np.rint(numbers).astype(np.int64) if whole else numbers)
    if not 0 < (count := math.prod(map(len, axes.values()))) <= _MOST_POINTS:
        raise must("The number of points", f"be from 1 to {_MOST_POINTS}", count, "Change COUNT")
    return axes


def _parse(spec: str) -> tuple[str, Floats]:
    with suppress(ValueError):
        if (match := _RANGE.fullmatch(spec.strip())) and int(match[4]) <= _MOST_POINTS:
            start, stop = float(match[2]), float(match[3])
            if math.isfinite(stop - start) and (not match[5] or start * stop > 0):
                space = np.geomspace if match[5] else np.linspace
                # Rounded, so that a finer sweep finds the points of a coarser one in the store.
                values = [float(f"{value:.12g}") for value in space(start, stop, int(match[4]))]
                return match[1].replace("-", "_"), np.array(values)
    requirement = f"be KEY=START:STOP:COUNT, with COUNT up to {_MOST_POINTS} and perhaps :log"
    raise must("--vary", requirement, repr(spec), "Try spectral_radius=0.1:2:20")


def rows_of(
    substrate: Substrate, axes: dict[str, Floats], task: Task, settings: Settings
) -> list[Row]:
    """One row for each point, at the substrate's own width."""
    points = itertools.product(*(values.tolist() for values in axes.values()))
    variants = [substrate.replace(**dict(zip(axes, point, strict=True))) for point in points]
    fixed = [_with_own_size(variant) for variant in variants]
    contenders = [Contender(str(index), variant) for index, variant in enumerate(fixed)]
    return plan(contenders, {task.name: task}, settings)[:-1]


def _with_own_size(substrate: Substrate) -> Substrate:
    if substrate.size_is_fixed():
        return substrate
    key = substrate.size_parameters[0]
    return substrate.replace(**{key: getattr(substrate, key)})


def _probe(runs: list[Run]) -> list[dict[str, Any]]:
    """The score, the exponent under the task's drive, and the attractor without input."""
    [run] = runs
    assert run.substrate is not None
    drive = run.drive()
    device = run.substrate.device(drive.n_channels, run.seed)
    found: dict[str, Any] = {"kind": "probe", "score": None, "lyapunov": "nan", "attractor": None}
    with suppress(DivergenceError):
        found["score"] = assess(run, drive, Bench().response(run, drive)).score.value
    with suppress(DivergenceError):
        inputs = drive.scale(drive.input[:_LYAPUNOV_STEPS])
        found["lyapunov"] = str(lyapunov_exponent(device, inputs, seed=run.seed))  # may be -inf
    with suppress(DivergenceError):
        silence = Drive(np.zeros((_SETTLING + _SAMPLES, drive.n_channels)))
        found["attractor"] = respond(device, silence, run.seed)[_SETTLING:, 0].tolist()
    return [found | {"reading": device.labels[0]}]


def probe_all(rows: list[Row], store: Store, pool: Pool, show: bool) -> tuple[list[str], int]:
    """Store each point's probes. Returns their groups, and how many were computed."""
    runs = [run for row in rows for run in row.runs(row.substrate, row.seeds)]
    missing = [run for run in runs if f"probes/{run.id}" not in store]
    dead = 0
    with progress("Sweeping", len(missing), show) as advance:
        for run, found in pool.map_batches(_probe, ([run] for run in missing)):
            if isinstance(found, Died):
                dead += 1
            else:
                store.publish(f"probes/{run.id}", encode_attributes(found))
            advance()
    if dead:
        raise RcsubError(f"The workers of {dead} runs died twice. The same command tries again.")
    return [f"probes/{run.id}" for run in runs], len(missing)


def table(
    label: str, rows: list[Row], axes: dict[str, Floats], store: Store, groups: list[str]
) -> tuple[str, xr.Dataset]:
    """The sweep as one dataset, and the group that it belongs in."""
    probes = [store.attributes(group) for group in groups]
    dims, shape = (*axes, "seed"), (*map(len, axes.values()), len(rows[0].seeds))
    first, task = rows[0].substrate, rows[0].data[0].task
    assert first is not None
    samples = [probe["attractor"] or [math.nan] * _SAMPLES for probe in probes]
    units = {key: notes_of(type(first).model_fields[key]).unit for key in axes}
    dataset = xr.Dataset(
        {
            "score": (dims, np.array([p["score"] for p in probes], dtype=float).reshape(shape)),
            "lyapunov": (dims, np.reshape([float(p["lyapunov"]) for p in probes], shape)),
            "attractor": ((*dims, "sample"), np.reshape(samples, (*shape, _SAMPLES))),
        },
        coords={key: (key, axes[key], {"units": units[key]}) for key in axes}
        | {"seed": ("seed", np.array(rows[0].seeds), {})},
        attrs={
            "rcsub_format": FORMAT,
            "kind": "sweep",
            "contender": label,
            "varied": list(axes),
            "task": task.name,
            "metric": metric_record(task.metric).model_dump(),
            "reading": probes[0]["reading"],
            "versions": package_versions(),
        },
    )
    return f"sweeps/{digest(groups)}", dataset
