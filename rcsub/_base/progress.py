"""Progress bars, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich import progress as bars
from rich.console import Console


@contextmanager
def progress(description: str, total: int, show: bool = True) -> Iterator[Callable[..., None]]:
    """Show a bar while the block runs, and yield `advance(steps=1, status="")` to move it."""
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        bars.TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True),
        disable=not (show and total),
        redirect_stdout=False,
    )
    job = bar.add_task(description, total=total, status="")
    with nullcontext() if bar.disable else bar:
        yield lambda steps=1, status="": bar.update(job, advance=steps, status=status)
