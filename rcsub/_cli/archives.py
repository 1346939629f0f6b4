"""pack and verify."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import rcsub
from rcsub._cli.common import DEFAULT_STORE, AsJson, StorePath, print_json, say


def pack(
    store: StorePath, out: Annotated[Path, Argument(metavar="OUT.zip", help="A new file.")]
) -> None:
    """Write a store as one zip archive, which commands read in place."""
    say(f"Wrote {rcsub.pack(store, out)}")


def verify(
    store: StorePath = DEFAULT_STORE,
    rerun: Annotated[
        bool, Option("--rerun", help="Also simulate each run again, and compare the scores.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check a store for damage."""
    found = rcsub.verify(store, rerun=rerun)
    if as_json:
        print_json({"ok": found.ok, **vars(found)})
    else:
        print(found)
    if not found.ok:
        raise Exit(1)
