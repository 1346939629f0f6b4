"""`diagnose` and `sweep`, and what they return."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from rcsub._base.arrays import digest
from rcsub._base.errors import must
from rcsub._base.seeds import require_seed
from rcsub._base.threads import one_blas_thread
from rcsub._devices.substrate import Substrate
from rcsub._diagnostics import sweep as sweeping
from rcsub._diagnostics.diagnose import Examination
from rcsub._execute.pool import open_pool
from rcsub._registry import plugins as _registry
from rcsub._report import dynamics as findings
from rcsub._report.terminal import grid, wrapped
from rcsub._store.archive import PathLike
from rcsub._store.store import open_store
from rcsub._study.contenders import ContenderLike, label_of, subject_of
from rcsub._study.settings import Settings
from rcsub._study.study import existing_store
from rcsub._tasks.base import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """One contender's diagnostics. Print it, plot it, or read the curves in `dataset`."""

    dataset: xr.Dataset

    def to_dict(self) -> dict[str, Any]:
        """The figures as strict JSON data; None for what was not measured."""
        return findings.diagnosis_data(self.dataset)

    def plot(self) -> "Figure":
        from rcsub._report.dynamics_figures import diagnosis_figure

        return diagnosis_figure(self.dataset)

    def __repr__(self) -> str:
        attrs = self.dataset.attrs
        lines = [grid([attrs["contender"], "value", ""], findings.diagnosis_rows(self.dataset))]
        return "\n".join(
            lines + [wrapped(n, "  * ", "    ") for n in findings.diagnosis_notes(attrs)]
        )


def diagnose(
    contender: ContenderLike,
    *,
    only: str | Iterable[str] | None = None,
    steps: int = 100_000,
    delays: Sequence[int] = (60, 30, 15),
    binary: bool = False,
    seed: int = 0,
    out: PathLike | None = None,
) -> Diagnosis:
    """Measure why one device, or one recording, computes.

    Args:
        contender: A substrate, its typed form, a state dataset or a path.
        only: Some of "memory", "ipc", "echo", "lyapunov" and "rank".
        steps: How many are simulated for the processing capacity.
        delays: How many, from 0, it searches for degree 1, 2 and so on.
        binary: Drive with random bits in place of uniform input.
        seed: Of the device and its input.
        out: A store, whose report then shows the diagnosis.
    """
    require_seed(seed)
    if steps < 1:
        raise must("steps", "be 1 or more", steps, "Try 100000")
    subject = subject_of(contender)
    existing_store(out)
    label = label_of(contender, subject)
    asked = only.split(",") if isinstance(only, str) else only and list(dict.fromkeys(only))
    with one_blas_thread():
        dataset = Examination(label, subject, steps, delays, binary, seed).perform(asked)
    if out is not None:
        held = (
            subject.fingerprint()
            if isinstance(subject, Substrate)
            else [subject[key].values for key in ("states", "input")]
        )
        name = digest([held, sorted(asked or ()), steps, [*map(int, delays)], binary, int(seed)])
        open_store(out).put(f"diagnostics/{name}", dataset)
    return Diagnosis(dataset)


@dataclass(frozen=True, repr=False)
class Sweep:
    """`dataset` holds `score`, `lyapunov` and `attractor` over the varied parameters and seeds."""

    dataset: xr.Dataset
    computed: int = 0
    reused: int = 0

    @property
    def varied(self) -> list[str]:
        return list(self.dataset.attrs["varied"])

    @property
    def medians(self) -> xr.Dataset:
        """Score and exponent over seeds. A diverged run counts as the worst and as chaotic."""
        return findings.sweep_medians(self.dataset)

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
        return (
            grid(header, cells, range(len(header)))
            + f"\nMedians of {self.dataset.sizes['seed']} seeds."
        )


def sweep(
    substrate: ContenderLike,
    vary: str | Iterable[str] | Mapping[str, Any],
    *,
    task: str | Task = "memory",
    seeds: int | Sequence[int] = 3,
    out: PathLike | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    show_progress: bool = True,
) -> Sweep:
    """Vary one or two parameters, and measure the attractor, the exponent and a task's score.

    `vary` maps parameters to their values, or holds texts like "leak=0.1:1:10". Points that `out`
    holds already are reused. The other arguments are those of `compare`.
    """
    subject = subject_of(substrate)
    if not isinstance(subject, Substrate):
        raise must("What is swept", "be a substrate", "a recording", "Use diagnose for a recording")
    axes, protocol = sweeping.axes_of(subject, vary), _registry.task(task)
    rows = sweeping.rows_of(subject, axes, protocol, Settings.checked({"seeds": seeds}))
    for row in (rows[0], rows[-1]):
        row.rehearse()
    with open_pool([subject, protocol], jobs, scheduler, max(r.job_bytes for r in rows)) as pool:
        store = open_store(out)
        groups, computed = sweeping.probe_all(rows, store, pool, show_progress)
    group, dataset = sweeping.table(label_of(substrate, subject), rows, axes, store, groups)
    store.put(group, dataset)
    return Sweep(dataset, computed, len(groups) - computed)
