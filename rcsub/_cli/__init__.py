"""The command line: it parses, calls and prints.

Commands import what they need when they run, so that `rcsub --help` loads typer and nothing else.
"""

import sys
from typing import Annotated

import typer

from rcsub._cli import archives, catalogue, dynamics, recordings, studies
from rcsub._errors import RcsubError, UsageError

app = typer.Typer(
    help="Compare reservoir computing substrates, simulated or measured, on equal terms.\n\n"
    "Start with `rcsub compare`.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    studies.compare,
    studies.run,
    studies.show,
    studies.report,
    catalogue.list_,
    catalogue.describe,
    recordings.simulate,
    dynamics.diagnose,
    dynamics.sweep,
    dynamics.reproduce,
    recordings.inspect,
    recordings.import_,
    archives.pack,
    archives.verify,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(catalogue.plugin, name="plugin")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rcsub {version('rcsub')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 on success, 2 for a user's mistake, 130 after Ctrl-C, and 1 otherwise."""
    try:
        app(arguments, prog_name="rcsub")
    except (RcsubError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
