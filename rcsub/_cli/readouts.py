"""fit and predict: taking a readout to the lab."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rcsub
from rcsub._cli.common import (
    Degree,
    Floor,
    IncludeInput,
    Lags,
    Ridge,
    Snr,
    Split,
    TestOn,
    noise_level,
    numbers,
    say,
    test_of,
)


def fit(
    states: Annotated[str, Argument(metavar="STATES", help="A recording, or simulated states.")],
    task: Annotated[
        str | None, Option("--task", "-t", metavar="TASK", help="[default: its classes or target]")
    ] = None,
    features: Annotated[int | None, Option(metavar="N", help="Keep only so many readings.")] = None,
    ridge: Ridge = None,
    split: Split = None,
    test_on: TestOn = None,
    include_input: IncludeInput = False,
    lags: Lags = 0,
    degree: Degree = 1,
    floor: Floor = None,
    snr: Snr = None,
    weights: Annotated[
        Path | None, Option(metavar="FILE.csv", help="Also write the weights as a plain table.")
    ] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="The zarr folder.")] = Path(
        "readout.zarr"
    ),
) -> None:
    """Fit a readout, print its test score and save it."""
    from rcsub._api.predicting import write_table
    from rcsub._api.states import trials_to_test

    dataset, asked = rcsub.open_states(states), task or "target"
    score = rcsub.evaluate(
        dataset,
        asked,
        features=features,
        ridge=ridge,
        split=numbers(split, "--split", "WASHOUT,TRAIN,TEST", int),
        test_on=test_of(test_on) or trials_to_test(dataset, asked),
        include_input=include_input,
        lags=lags,
        degree=degree,
        floor=floor,
        snr=noise_level(snr),
    )
    print(f"{score.metric.name} on the test: {score.value:.4g}")
    for note in score.notes:
        say(f"Note: {note}.")
    rcsub.save_readout(score.readout, out)
    say(f"Wrote {out}: {len(score.readout.mean)} terms, fitted on {score.split.train} examples.")
    if weights is not None:
        write_table(score.readout.table(), weights)
        say(f"Wrote {weights}")


def predict(
    readout: Annotated[str, Argument(metavar="READOUT", help="What `rcsub fit` saved.")],
    states: Annotated[str, Argument(metavar="STATES", help="A recording, or a lab file.")],
    trials: Annotated[
        str | None, Option(metavar="HOW", help="A lab file's trials.  [default: as in training]")
    ] = None,
    rows: Annotated[str | None, Option(metavar="SLICE", help="Likewise, which rows.")] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE.csv", help="The table.")] = Path(
        "prediction.csv"
    ),
) -> None:
    """Apply a saved readout, and write its outputs as CSV."""
    from rcsub._api.predicting import write_table

    table = rcsub.predict(readout, states, trials=trials, rows=rows)
    write_table(table, out)
    say(f"Wrote {out}: {len(table)} rows.")
