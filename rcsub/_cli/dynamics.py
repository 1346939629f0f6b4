"""diagnose, sweep and reproduce."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rcsub
from rcsub._cli.common import (
    DEFAULT_STORE,
    AsJson,
    Contender,
    Floor,
    Fresh,
    Jobs,
    Out,
    Scheduler,
    Seed,
    Snr,
    exit_if_lost,
    noise_level,
    numbers,
    print_json,
    print_result,
    say,
)

Figures = Annotated[Path, Option(metavar="DIR", help="The folder for figures.")]


def diagnose(
    contender: Contender,
    only: Annotated[
        str | None,
        Option(metavar="LIST", help="Some of memory,ipc,echo,lyapunov,rank,consistency."),
    ] = None,
    steps: Annotated[
        int | None,
        Option(metavar="T", help="For the processing capacity.  [default: 100000; 10000 if live]"),
    ] = None,
    delays: Annotated[
        str | None,
        Option(
            metavar="D1,D2,...",
            help="Its delays, from 0, for degree 1, 2 and so on.  [default: as far as the memory "
            "reaches, to degree 3]",
        ),
    ] = None,
    binary: Annotated[bool, Option("--binary", help="Drive with random bits.")] = False,
    seed: Seed = 0,
    out: Out = DEFAULT_STORE,
    figures: Figures = Path("figures"),
    as_json: AsJson = False,
) -> None:
    """Measure memory, capacity, echo states, chaos and rank."""
    from rcsub._report.files import save_figure

    form = ",".join(f"D{degree + 1}" for degree in range((delays or "").count(",") + 1))
    found = rcsub.diagnose(
        contender,
        only=None if only is None else [part.strip() for part in only.split(",")],
        steps=steps,
        delays=numbers(delays, "--delays", form, int),
        binary=binary,
        seed=seed,
        out=out,
    )
    print_result(found, as_json)
    say(f"Stored in {out}; drew {save_figure(found.plot(), figures, f'diagnose-{contender}')}")


def sweep(
    contender: Contender,
    vary: Annotated[
        list[str],
        Option(metavar="KEY=START:STOP:COUNT", help="Once or twice. Add :log for a log scale."),
    ],
    task: Annotated[str, Option("--task", "-t", metavar="TASK", help="What to score.")] = "memory",
    seeds: Annotated[int, Option(metavar="K", help="Devices at each point.")] = 3,
    floor: Floor = None,
    snr: Snr = None,
    fresh: Fresh = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = DEFAULT_STORE,
    figures: Figures = Path("figures"),
    as_json: AsJson = False,
) -> None:
    """Vary parameters; draw bifurcations, chaos and a score."""
    from rcsub._report.files import save_figure

    found = rcsub.sweep(
        contender,
        vary,
        task=task,
        seeds=seeds,
        floor=floor,
        snr=noise_level(snr),
        fresh=fresh,
        jobs=jobs,
        scheduler=scheduler,
        out=out,
    )
    print_result(found, as_json)
    figure = save_figure(found.plot(), figures, f"sweep-{contender}-{'-'.join(found.varied)}")
    say(f"{found.computed} runs computed and {found.reused} reused, in {out}; drew {figure}")
    exit_if_lost(found.lost)


def reproduce(
    name: Annotated[
        str | None, Argument(metavar="NAME", help="Leave it out to list the experiments.")
    ] = None,
    full: Annotated[bool, Option("--full", help="The full size, not the quick one.")] = False,
    data: Annotated[Path | None, Option(metavar="DIR", help="The folder of its data.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Out = DEFAULT_STORE,
    figures: Figures = Path("figures"),
    as_json: AsJson = False,
) -> None:
    """Run a published experiment again."""
    from rcsub._report.listings import catalogue, catalogue_text, findings_text

    if name is None:
        listing = {key: catalogue()[key] for key in ("experiments", "failed")}
        if as_json:
            print_json(listing)
        else:
            print(catalogue_text(listing))
        return
    found = rcsub.reproduce(
        name, full=full, seed=seed, data=data, out=out, figures=figures, jobs=jobs
    )
    if as_json:
        print_json(found.to_dict())
    else:
        print(findings_text(found.findings))
    say(f"Stored in {out}" + (f"; drew {', '.join(map(str, found.files))}" if found.files else ""))
