"""A substrate over a range of one or two parameters: its attractor, its chaos and its score."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import xarray as xr

from rcsub._base.arrays import Floats, as_floats, digest
from rcsub._base.errors import must
from rcsub._base.paths import PathLike
from rcsub._base.version import package_versions
from rcsub._devices.states import FORMAT
from rcsub._devices.substrate import Substrate
from rcsub._diagnostics.probe import SAMPLES, Probe
from rcsub._model.model import owner
from rcsub._model.parameters import notes_of
from rcsub._model.space import is_whole
from rcsub._registry.specs import TaskLike
from rcsub._report.dynamics import sweep_medians, sweep_noise
from rcsub._report.terminal import grid, wrapped
from rcsub._sources.resolve import ContenderLike
from rcsub._sources.simulation import Simulation
from rcsub._store.records import MetricRecord
from rcsub._study.contenders import Contender, labelled_task
from rcsub._study.plan import Row, RowMaker, require_few_runs
from rcsub._study.runner import open_runner
from rcsub._study.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RANGE = re.compile(r"([\w.-]+)\s*=([^:]+):([^:]+):\s*(\d+)\s*(:\s*log)?")
_MOST_POINTS = 10_000
_MOST_REASONS = 3


@dataclass(frozen=True, repr=False)
class Sweep:
    """`dataset` holds `score`, `lyapunov` and `attractor` over the varied parameters and seeds.

    `lost` has the reason for each run that gave no result, which counts as failed.
    """

    dataset: xr.Dataset
    computed: int = 0
    reused: int = 0
    lost: Mapping[str, str] = field(default_factory=dict)

    @property
    def varied(self) -> list[str]:
        return list(self.dataset.attrs["varied"])

    @property
    def medians(self) -> xr.Dataset:
        """Score and exponent over seeds. A diverged run counts as the worst and as chaotic."""
        return sweep_medians(self.dataset)

    def to_dict(self) -> dict[str, Any]:
        points = self.medians.to_dataframe().reset_index().to_dict("records")
        rows = [{k: v if math.isfinite(v) else None for k, v in point.items()} for point in points]
        return {"rows": rows, "computed": self.computed, "reused": self.reused}

    def plot(self) -> "Figure":
        from rcsub._report.dynamics_figures import sweep_figure

        return sweep_figure(self.dataset)

    def __repr__(self) -> str:
        frame = self.medians.to_dataframe().reset_index()[
            [*self.varied, "lyapunov", "score", "failed"]
        ]
        attrs = self.dataset.attrs
        header = [
            *self.varied,
            "exponent a step",
            f"{attrs['task']} ({attrs['metric']['name']})",
            "failed",
        ]
        cells = [[f"{value:.4g}" for value in row] for row in np.asarray(frame, dtype=float)]
        lines = [grid(header, cells, range(len(header)))]
        lines += [
            wrapped(f"A run failed: {why}", "  * ", "    ") for why in attrs.get("reasons", ())
        ]
        return "\n".join(
            [
                *lines,
                f"Medians of {self.dataset.sizes['seed']} seeds, with {sweep_noise(self.dataset)}.",
            ]
        )


def sweep(
    substrate: ContenderLike,
    vary: str | Iterable[str] | Mapping[str, Any],
    *,
    task: TaskLike = "memory",
    seeds: int | Sequence[int] = 3,
    floor: float | None = None,
    snr: float | Literal["ideal"] | None = None,
    out: PathLike | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
) -> Sweep:
    """Vary one or two parameters, and measure the attractor, the exponent and a task's score.

    `vary` maps parameters to their values, or holds texts like "leak=0.1:1:10". Points that `out`
    holds already are reused. The other arguments are those of `compare`.
    """
    whole = Contender.of(substrate)
    swept = whole.source.as_substrate("swept")
    label, made = labelled_task(task)
    axes, rows = _axes(swept, vary), []
    settings = Settings.checked({"seeds": seeds, "floor": floor, "snr": snr})
    maker = RowMaker(label, made, settings, whole.source)
    require_few_runs(math.prod(map(len, axes.values())), settings.runs_a_row)
    for point in itertools.product(*(values.tolist() for values in axes.values())):
        source = Simulation(swept.replace(**dict(zip(axes, point, strict=True))))
        rows.append(maker.alone(Contender(whole.label, source)))
    with open_runner(rows, Probe, out, jobs, scheduler, show_progress, fresh=fresh) as runner:
        probes = [runner.job(Probe, run) for row in rows for run in row.runs()[0]]
        answers = runner.answers("Sweeping", probes)
    found = [a or {"reason": runner.lost[p.id]} for a, p in zip(answers, probes, strict=True)]
    dataset = _table(whole.label, swept, rows[0], axes, found)
    runner.store.put(f"sweeps/{digest([probe.id for probe in probes])}", dataset)
    return Sweep(dataset, runner.computed, runner.reused, runner.lost)


def _axes(substrate: Substrate, vary: str | Iterable[str] | Mapping[str, Any]) -> dict[str, Floats]:
    """Read `KEY=START:STOP:COUNT[:log]` texts, or a mapping from keys to values."""
    specs = [vary] if isinstance(vary, str) else vary
    pairs = list(specs.items() if isinstance(specs, Mapping) else map(_parse, specs))
    if len(dict(pairs)) != len(pairs) or len(pairs) not in (1, 2):
        found = [key for key, _ in pairs]
        raise must("What is varied", "be one or two different parameters", found, "Check --vary")
    axes: dict[str, Any] = {}
    for key, values in pairs:
        part, name = owner(substrate, key)
        if name in part.model_fields_set:
            raise must(key, "be either set or varied", "both", f"Take it out of {substrate}")
        whole = is_whole(type(part).model_fields[name])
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


def _table(
    label: str, substrate: Substrate, row: Row, axes: dict[str, Floats], probes: list[Any]
) -> xr.Dataset:
    dims, shape = (*axes, "seed"), (*map(len, axes.values()), len(row.seeds))
    samples = [probe.get("attractor") or [math.nan] * SAMPLES for probe in probes]
    places = {key: owner(substrate, key) for key in axes}
    units = {
        key: notes_of(type(part).model_fields[name]).unit for key, (part, name) in places.items()
    }
    reasons = dict.fromkeys(probe["reason"] for probe in probes if "reason" in probe)

    def column(key: str) -> tuple[tuple[str, ...], Floats]:
        return dims, np.array([probe.get(key) for probe in probes], dtype=float).reshape(shape)

    return xr.Dataset(
        {
            "score": column("score"),
            "lyapunov": column("lyapunov"),
            "attractor": ((*dims, "sample"), np.reshape(samples, (*shape, SAMPLES))),
        },
        coords={key: (key, axes[key], {"units": units[key]}) for key in axes}
        | {"seed": ("seed", np.array(row.seeds), {})},
        attrs={
            "rcsub_format": FORMAT,
            "kind": "sweep",
            "contender": label,
            "varied": list(axes),
            "task": row.task.name,
            "floor": row.record.floor,
            "snr": row.record.snr,
            "metric": MetricRecord.of(row.task.metric).model_dump(),
            "reading": next((probe["reading"] for probe in probes if "reading" in probe), ""),
            "reasons": list(reasons)[:_MOST_REASONS],
            "versions": package_versions(),
        },
    )
