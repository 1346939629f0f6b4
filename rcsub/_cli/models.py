"""twin and calibrate: models of a recording."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rcsub
from rcsub._cli.common import AsJson, Seed, Split, numbers, print_result, say
from rcsub._cli.dynamics import Figures

Recording = Annotated[str, Argument(metavar="RECORDING", help="What `rcsub import` made.")]


def twin(
    recording: Recording,
    split: Split = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FOLDER", help="The zarr folder.")] = Path(
        "twin.zarr"
    ),
    as_json: AsJson = False,
) -> None:
    """Fit a statistical model of a recording, to use as a substrate."""
    found = rcsub.twin(
        recording, split=numbers(split, "--split", "WASHOUT,TRAIN,TEST", int), out=out
    )
    print_result(found, as_json)
    say(f"Wrote {out}")


def calibrate(
    substrate: Annotated[str, Argument(metavar="SUBSTRATE", help="The model, at its start.")],
    recording: Recording,
    vary: Annotated[
        list[str], Option(metavar="KEY,...", help="What to fit. KEY=LOW:HIGH gives a range.")
    ],
    gains: Annotated[
        bool, Option("--gains", help="Give each reading a gain and an offset too.")
    ] = False,
    split: Split = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FOLDER", help="Save the calibrated substrate.")
    ] = None,
    figures: Figures = Path("figures"),
    as_json: AsJson = False,
) -> None:
    """Fit a physical model's parameters to a recording."""
    from rcsub._report.files import save_figure

    lengths = numbers(split, "--split", "WASHOUT,TRAIN,TEST", int)
    found = rcsub.calibrate(
        substrate, recording, ",".join(vary), gains=gains, split=lengths, seed=seed
    )
    print_result(found, as_json)
    say(f"Drew {save_figure(found.plot(), figures, f'calibrate-{found.substrate.name}')}")
    if out is not None:
        say(f"Wrote {rcsub.save_substrate(found.substrate, out)}")
