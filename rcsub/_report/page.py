"""The HTML report: one file, with no script and nothing to fetch."""

import base64
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from rcsub._base.errors import must
from rcsub._base.paths import PathLike, local
from rcsub._ranking.resampling import resampling_of
from rcsub._ranking.tables import Table, TableRow, tables
from rcsub._report import dynamics, export, wording
from rcsub._report.dynamics_figures import diagnosis_figure, sweep_figure
from rcsub._report.excerpts import excerpt_figures
from rcsub._report.figures import Styles, ranking_figure, trend_figures
from rcsub._report.files import rendered, slug
from rcsub._report.methods import methods
from rcsub._store.outputs import require_own_page, write_outputs, write_page
from rcsub._store.records import RunRecord, StudyRecord
from rcsub._store.store import Store

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rcsub._report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["wording"] = wording
_MOST_PAIRS, _MOST_SEEDS = 200, 50


@dataclass
class _Gallery:
    """Turns figures into images for the page, and into files for a paper."""

    for_paper: bool
    names: list[str] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, name: str, caption: str, figure: Figure) -> dict[str, Any]:
        self.names.append(name)
        for kind in ("pdf", "svg", "png") if self.for_paper else ():
            self.files[f"{slug(f'{len(self.names):02}-{name}')}.{kind}"] = rendered(figure, kind)
        data = base64.b64encode(rendered(figure, "svg")).decode()
        return {"name": name, "caption": caption, "data": data, "inches": figure.get_figwidth()}


def ranking_html(study: StudyRecord, ranked: Sequence[Table]) -> str:
    """The tables alone, for a notebook."""
    template = _TEMPLATES.get_template("notebook.html")
    return template.render(study=study, tables=ranked, styles=Styles(study))


def write_report(
    store: PathLike | Store,
    out: PathLike = "report.html",
    *,
    assets: PathLike | None = None,
    study: str | None = None,
) -> Path:
    """Write a store's latest study, or `study`, with its diagnoses and sweeps, as one HTML page.

    `assets` is a folder for the figures as PDF, SVG and PNG, and the tables as CSV and LaTeX. They
    replace those of an earlier report, but no file that was edited since or that is your own.
    """
    store = store if isinstance(store, Store) else Store(store)
    page, folder = local(out), None if assets is None else local(assets)
    if page.is_dir() or page.suffix.lower() not in (".html", ".htm"):
        raise must("The report's name", "end in .html", repr(str(out)), "Try -o report.html")
    require_own_page(page)
    gallery = _Gallery(folder is not None)
    others = store.names("diagnostics") or store.names("sweeps") or _experiments(store)
    context: dict[str, Any] = {"study": None}
    if study or store.names("studies") or not others:
        context = _study(store, store.study_id(study), gallery)
    html = _TEMPLATES.get_template("report.html").render(
        **context,
        diagnoses=list(_diagnoses(store, gallery)),
        sweeps=list(_sweeps(store, gallery)),
        experiments=_experiments(store),
    )
    if folder is not None:
        write_outputs(folder, gallery.files, "report")
    write_page(page, html)
    return page


def _study(store: Store, study_id: str, gallery: _Gallery) -> dict[str, Any]:
    study = store.record(f"studies/{study_id}", StudyRecord)
    ranked, sections = tables(store, study), []
    for number, task in enumerate(study.tasks):
        own = [table for table in ranked if table.task == task]
        figures = [
            gallery.add(f"{task[:40]} ranking", "Every run's score.", ranking_figure(study, own))
        ]
        figures += [
            gallery.add(name, "Medians with their intervals.", figure)
            for name, figure in trend_figures(study, own)
        ]
        best = max(own, key=lambda t: (t.width or 0, t.floor or 0, t.snr is None, t.snr or 0))
        where = f" {wording.heading(best).rpartition(': ')[0]}." if len(own) > 1 else ""
        figures += [
            gallery.add(f"{task[:40]} {name}", caption + where, figure)
            for name, caption, figure in excerpt_figures(store, study, best, traces=number == 0)
        ]
        unit = resampling_of(study, task).unit
        sections.append({"task": task, "unit": unit, "tables": own, "figures": figures})
    paragraphs = methods(study, ranked)
    if gallery.for_paper:
        for name, content in {
            "ranking.csv": export.as_csv(export.dataframe(study, ranked)),
            "scores.csv": export.as_csv(export.every_score(study, ranked)),
            "ranking.tex": export.as_latex(study, ranked),
            "methods.txt": "\n\n".join(paragraphs) + "\n",
        }.items():
            gallery.files[name] = content.encode()
    return {
        "study": study,
        "id": study_id,
        "sections": sections,
        "styles": Styles(study),
        "devices": list(_devices(store, ranked)),
        "methods": paragraphs,
        "most_pairs": _MOST_PAIRS,
        "most_seeds": _MOST_SEEDS,
    }


def _devices(store: Store, ranked: Sequence[Table]) -> Iterator[dict[str, Any]]:
    """Each contender once, and again wherever tuning made it another."""
    rows: dict[Any, TableRow] = {}
    for row in (row for table in ranked for row in table.rows if row.competes):
        rows.setdefault((row.record.contender, row.record.features, str(row.record.chosen)), row)
    for row in rows.values():
        group = f"runs/{row.record.runs[0][0]}"
        substrate = store.record(group, RunRecord).substrate if group in store else None
        yield {
            "row": row,
            "parameters": ", ".join(_typed(substrate.parameters if substrate else {})),
        }


def _typed(parameters: dict[str, Any], prefix: str = "") -> Iterator[str]:
    """A record's parameters as key=value, those of its parts under dotted keys."""
    for key, value in parameters.items():
        items = value if isinstance(value, list) and value else [value]
        if all(isinstance(item, dict) and "parameters" in item for item in items):
            yield f"{prefix}{key}={'+'.join(part['name'] for part in items)}"
            for index, part in enumerate(items):
                place = f"{key}.{index}" if items is value else key
                yield from _typed(part["parameters"], f"{prefix}{place}.")
        elif value is not None:
            yield f"{prefix}{key}={json.dumps(value)}"


def _diagnoses(store: Store, gallery: _Gallery) -> Iterator[dict[str, Any]]:
    for found in (store.get(f"diagnostics/{name}") for name in store.names("diagnostics")):
        label = found.attrs["contender"]
        caption = f"The diagnosis of {label}, seed {found.attrs['seed']}."
        yield {
            "label": label,
            "rows": dynamics.diagnosis_rows(found),
            "notes": dynamics.diagnosis_notes(found.attrs),
            "figure": gallery.add(f"diagnosis {label}", caption, diagnosis_figure(found)),
        }


def _sweeps(store: Store, gallery: _Gallery) -> Iterator[dict[str, Any]]:
    for found in (store.get(f"sweeps/{name}") for name in store.names("sweeps")):
        name = f"{found.attrs['contender']} over {' and '.join(found.attrs['varied'])}"
        caption = (
            f"{name}: one device's attractor, then medians of {found.sizes['seed']} seeds, with "
            f"{dynamics.sweep_noise(found)}."
        )
        yield gallery.add(name, caption, sweep_figure(found))


def _experiments(store: Store) -> dict[str, list[list[str]]]:
    found = {name: store.get(g) for name in store.names("") if (g := f"{name}/findings") in store}
    return {
        name: [
            [
                str(quantity),
                *map(wording.number, (row.measured, row.published)),
                row.criterion,
                wording.passed(row.criterion, row.passed),
            ]
            for quantity, row in table.to_dataframe().iterrows()
        ]
        for name, table in found.items()
    }
