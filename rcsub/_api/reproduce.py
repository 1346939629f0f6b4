"""Running a registered experiment and keeping what it made."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
import xarray as xr

from rcsub._base.arrays import digest
from rcsub._base.errors import must
from rcsub._base.paths import PathLike, local
from rcsub._base.seeds import require_seed
from rcsub._base.version import package_versions
from rcsub._devices.states import text
from rcsub._registry.experiment import Experiment, Outcome, Setup
from rcsub._registry.specs import create
from rcsub._store.outputs import write_outputs
from rcsub._store.store import Store


@dataclass(frozen=True)
class Reproduction(Outcome):
    """An experiment's outcome, and the figure files that were written."""

    files: tuple[Path, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        rows = [
            {
                "quantity": finding.quantity,
                "measured": float(finding.measured) if np.isfinite(finding.measured) else None,
                "published": finding.published,
                "criterion": finding.criterion,
                "passed": finding.passed,
            }
            for finding in self.findings
        ]
        return {"rows": rows, "figures": [str(file) for file in self.files]}


def reproduce(
    name: str | Experiment,
    *,
    full: bool = False,
    seed: int = 0,
    data: PathLike | None = None,
    out: PathLike = "study.zarr",
    figures: PathLike | None = None,
    jobs: int | None = None,
) -> Reproduction:
    """Run an experiment and store its arrays in `out`, under the experiment's name.

    Args:
        name: As listed by `rcsub reproduce`, perhaps with `:key=value` settings.
        full: Use the full size in place of the quick one.
        seed: The source of all its randomness.
        data: The folder of its outside data, if it needs any.
        out: The store.
        figures: A folder for its figures; by default they are only returned.
        jobs: Worker processes, if it runs studies; by default one for each core.
    """
    experiment = cast(Experiment, create("experiment", name, {}))
    require_seed(seed)
    folder = None if data is None else Path(data).expanduser()
    if folder is not None and not folder.is_dir():
        raise must(f"The data folder {data}", "exist", "not there", "Check --data")
    store = Store(out, write=True)
    outcome = experiment.run(Setup(store, full, seed, folder, jobs))
    origin = {
        "experiment": experiment.record(),
        "seed": seed,
        "full": full,
        "versions": package_versions(),
    }
    for key, dataset in {**outcome.datasets, "findings": _table(outcome)}.items():
        _put(store, experiment.name, key, dataset.assign_attrs({**dataset.attrs, **origin}))
    variant = str(experiment).removeprefix(experiment.name)
    variant += ("-full" if full else "") + (f"-seed{seed}" if seed else "")
    files = () if figures is None else _draw(outcome, local(figures), experiment.name, variant)
    return Reproduction(outcome.findings, outcome.datasets, outcome.figures, files)


def _put(store: Store, name: str, key: str, dataset: xr.Dataset) -> None:
    """Store a dataset, and set aside one that another size, seed or setting had made."""

    def variant(attributes: Mapping[Any, Any]) -> str:
        return digest([attributes.get(part) for part in ("experiment", "seed", "full")])[:8]

    group = f"{name}/{key}"
    if group in store and (earlier := variant(store.attributes(group))) != variant(dataset.attrs):
        store.put(f"{name}/earlier/{earlier}/{key}", store.get(group))
    store.put(group, dataset)


def _table(outcome: Outcome) -> xr.Dataset:
    rows = outcome.findings
    return xr.Dataset(
        {
            "measured": ("quantity", np.array([row.measured for row in rows], dtype=float)),
            "published": ("quantity", np.array([row.published for row in rows], dtype=float)),
            "criterion": ("quantity", text([row.criterion for row in rows])),
            "passed": ("quantity", np.array([row.passed for row in rows], dtype=float)),
        },
        coords={"quantity": text([row.quantity for row in rows])},
    )


def _draw(outcome: Outcome, folder: Path, prefix: str, variant: str) -> tuple[Path, ...]:
    from matplotlib.figure import Figure

    from rcsub._report.files import rendered, slug

    files = {}
    for key, figure in outcome.figures.items():
        stem = slug((prefix if key == prefix else f"{prefix}-{key}") + variant)
        if isinstance(figure, Figure):
            files[f"{stem}.png"] = rendered(figure, "png", figure.dpi)
        else:
            with tempfile.TemporaryDirectory() as scratch:  # an animation needs a path
                figure.save(gif := Path(scratch, "figure.gif"), writer="pillow")
                files[f"{stem}.gif"] = gif.read_bytes()
    write_outputs(folder, files)
    return tuple(folder / name for name in files)
