"""simulate, inspect and import: the commands that make state datasets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import rcsub
from rcsub._cli.common import AsJson, Contender, Seed, numbers, print_json, say

if TYPE_CHECKING:
    import xarray as xr

Destination = Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="The zarr folder.")]
InputRange = Annotated[
    str | None, Option(metavar="LOW,HIGH", help="The input values that a device sees as -1 and 1.")
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet or table, of several.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="That of a text file, as in cp1251.")]
Decimal = Annotated[str | None, Option(metavar="MARK", help="The decimal mark, if it is in doubt.")]
Transpose = Annotated[bool, Option("--transpose", help="Time runs along the last axis.")]


def simulate(
    contender: Contender,
    task: Annotated[
        str | None, Option("--task", "-t", metavar="TASK", help="Draw its input.")
    ] = None,
    input: Annotated[
        str | None, Option(metavar="FILE[::COLS]", help="Read the input from a file.")
    ] = None,
    input_range: InputRange = None,
    seed: Seed = 0,
    out: Destination = Path("states.zarr"),
) -> None:
    """Drive one device and stream its states to disk."""
    from rcsub._io.series import read_series

    series = None if input is None else read_series(input)
    bounds: Any = numbers(input_range, "--input-range", "LOW,HIGH", float)
    states = rcsub.simulate(
        contender, series, task=task, seed=seed, input_range=bounds, out=out, show_progress=True
    )
    if series is not None and bounds is None and abs(series).max() > 1:
        say(
            f"Note: the input runs from {series.min():g} to {series.max():g}, and devices are made "
            "for -1 to 1. --input-range LOW,HIGH maps it there."
        )
    if clipped := states.attrs["clipped"]:
        say(f"Note: the device clipped {100 * clipped:.2g} % of its inputs.")
    _say_written(states, out)


def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A file, or a folder of them.")],
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    transpose: Transpose = False,
    as_json: AsJson = False,
) -> None:
    """Show what a lab file holds, and how to import it."""
    from dataclasses import asdict

    from rcsub._io.reader import Reader
    from rcsub._recordings.survey import survey
    from rcsub._report.listings import survey_text

    found = survey(file.expanduser(), Reader(sheet, decimal, encoding), transpose)
    if as_json:
        print_json(asdict(found))
    else:
        print(survey_text(found))


def import_(
    files: Annotated[list[str], Argument(metavar="FILE", help="Files, patterns or a folder.")],
    states: Annotated[
        list[str], Option(metavar="COLS", help="The readings: names, indices, slices or patterns.")
    ],
    input: Annotated[
        list[str] | None,
        Option(metavar="COLS", help="The drive; or FILE or FILE::COLS for another file."),
    ] = None,
    input_from_name: Annotated[
        str | None, Option(metavar="PATTERN", help="The drive is in the files' names: '_{}mA'.")
    ] = None,
    target: Annotated[list[str] | None, Option(metavar="COLS", help="Like --input.")] = None,
    classes: Annotated[
        str | None, Option(metavar="COL", help="Each row's or trial's class; then --input may go.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="COL", help="What is held out together, such as a speaker.")
    ] = None,
    time: Annotated[str | None, Option(metavar="COL", help="The clock.")] = None,
    rate: Annotated[float | None, Option(metavar="HZ", help="The file's rows a second.")] = None,
    exclude: Annotated[list[str] | None, Option(metavar="COLS", help="Never states.")] = None,
    rows: Annotated[str | None, Option(metavar="SLICE", help="Which rows of each file.")] = None,
    each: Annotated[
        str | None, Option(metavar="step|node|trial", help="What each of many files holds.")
    ] = None,
    trials: Annotated[
        str | None,
        Option(
            metavar="HOW", help="Trials in a file: COL, axis:N, cells, separators, clock, none."
        ),
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="COL", help="With --each step, what names the nodes.")
    ] = None,
    allow_gaps: Annotated[
        bool, Option("--allow-gaps", help="With --each step, accept gaps in the numbering.")
    ] = False,
    input_offset: Annotated[
        int | None, Option(metavar="K", help="Pair state t with input t + K.")
    ] = None,
    target_offset: Annotated[
        int | None, Option(metavar="K", help="Pair state t with target t + K.")
    ] = None,
    fold: Annotated[
        int | None, Option(metavar="SAMPLES", help="Fold a trace into steps of this many samples.")
    ] = None,
    fold_offset: Annotated[int, Option(metavar="SAMPLES", help="Where the first step starts.")] = 0,
    fold_nodes: Annotated[
        int | None, Option(metavar="N", help="Average each step into N virtual nodes.")
    ] = None,
    resample: Annotated[
        float | None, Option(metavar="SECONDS", help="Put the rows on an even clock.")
    ] = None,
    bin: Annotated[
        float | None, Option(metavar="SECONDS", help="Count spikes; --states names the electrode.")
    ] = None,
    start: Annotated[
        float | None, Option(metavar="SECONDS", help="The time of the first step or bin.")
    ] = None,
    fill: Annotated[
        int | None, Option(metavar="ROWS", help="Fill gaps up to so long with the last value.")
    ] = None,
    interpolate: Annotated[
        bool, Option("--interpolate", help="Fill and resample along lines, which see ahead.")
    ] = False,
    input_range: InputRange = None,
    sheet: Sheet = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    transpose: Transpose = False,
    citation: Annotated[str | None, Option(metavar="TEXT", help="Stored with the data.")] = None,
    licence: Annotated[
        str | None, Option("--licence", "--license", metavar="TEXT", help="Stored with the data.")
    ] = None,
    out: Destination = Path("recording.zarr"),
) -> None:
    """Turn lab files into a recording that can be compared."""
    options: dict[str, Any] = dict(locals())
    del options["files"], options["out"]
    options |= {
        "input": input[0] if input and len(input) == 1 else input or None,
        "target": target[0] if target and len(target) == 1 else target or None,
        "exclude": exclude or (),
        "input_range": numbers(input_range, "--input-range", "LOW,HIGH", float),
    }
    recording = rcsub.import_recording(files, show_progress=True, **options)
    for note in recording.attrs["notes"]:
        say(f"Note: {note}.")
    rcsub.save_states(recording, out)
    _say_written(recording, out)


def _say_written(states: "xr.Dataset", out: Path) -> None:
    trials = f" in {len(set(states['trial'].values))} trials" if "trial" in states.coords else ""
    say(f"Wrote {out}: {states.sizes['time']} steps{trials}, {states.sizes['node']} nodes.")
