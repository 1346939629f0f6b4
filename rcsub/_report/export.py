"""Tables for spreadsheets and for LaTeX. A label is always text, never a formula or a command."""

import re
from collections.abc import Sequence

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from rcsub._ranking.tables import Table
from rcsub._report import wording
from rcsub._store.records import StudyRecord
from rcsub._tasks.generation import CLIMATE

_AT_MOST_A_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"


def dataframe(study: StudyRecord, tables: Sequence[Table]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "task": table.task,
            "metric": table.metric.name,
            "floor": table.floor,
            "snr": table.snr,
            "rank": row.rank,
            "contender": row.record.contender,
            "role": row.record.role,
            "features": row.record.features,
            **wording.widths(row),
            "median": row.median,
            "low": row.low,
            "high": row.high,
            **wording.medians(study, row),
            **{key: row.details[key] for key in CLIMATE if key in row.details},
            "own_noise_conditions": row.record.own_noise,
            "failed": row.failed,
            "no_echo": row.no_echo,
            "needed_washout": row.needed_washout,
            "versus_next": row.versus_next,
            "versus_baseline": row.versus_baseline,
            **{f"versus_{name}": verdict for name, verdict in [*row.versus.items()][1:]},
            "resampled": study.tasks[table.task].resampled,
            "seconds_per_input": row.duration,
            **study.shared_protocol,
        }
        for table in tables
        for row in table.rows
    ).astype({"rank": "Int64"})


def every_score(study: StudyRecord, tables: Sequence[Table]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "task": table.task,
            "floor": table.floor,
            "snr": table.snr,
            "contender": row.record.contender,
            "features": row.record.features,
            "fold" if study.folds else "search": search,
            "seed": study.seeds[index],
            **{c.key("score"): scores[search, index] for c, scores in row.scores_by.items()},
            "run": run,
            **study.shared_protocol,
        }
        for table in tables
        for row in table.rows
        for search, runs in enumerate(row.record.runs)
        for index, run in enumerate(runs)
    )


def as_csv(frame: pd.DataFrame) -> str:
    def inert(cell: object) -> object:
        formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell)
        return f"'{cell}" if formula and not re.fullmatch(r"-[\d.]+", str(cell)) else cell

    words = {key: frame[key].map(inert) for key in frame.select_dtypes(exclude="number")}
    return str(frame.assign(**words).to_csv(index=False, lineterminator="\n"))


def latex(text: str) -> str:
    escaped = unicode_to_latex(" ".join(text.split()), unknown_char_warning=False)
    # The default font has no bar, and would join two hyphens into a dash.
    return re.sub("-(?=-)", "-{}", escaped).replace("|", r"{\textbar}")


def as_latex(study: StudyRecord, tables: Sequence[Table]) -> str:
    """One `table` for each ranking, in booktabs' style."""
    blocks = [r"% Needs \usepackage{booktabs,graphicx} \usepackage[T1]{fontenc}"]
    for table in tables:
        rows = [wording.columns(table), *(wording.cells(table, row) for row in table.rows)]
        header, *body = [list(map(latex, row)) for row in rows]
        sides = "".join("r" if name in wording.NUMERIC else "l" for name in rows[0])
        tabular = pd.DataFrame(body, columns=header).to_latex(index=False, column_format=sides)
        # A float cannot break across pages, and the choices of many searches would fill one.
        notes = " ".join(f"{note}." for note in wording.footnotes(table, every_search=False))
        caption = f"{wording.heading(table)}. {wording.statistics(study)}"
        blocks.append(
            "\n".join(
                [
                    r"\begin{table*}\centering\small",
                    rf"\caption{{{latex(caption)}}}\smallskip",
                    _AT_MOST_A_LINE,
                    tabular.rstrip() + "}",
                    rf"\par\smallskip\raggedright\scriptsize {latex(notes)}",
                    r"\end{table*}",
                ]
            )
        )
    return "\n\n".join(blocks) + "\n"
