"""One series or one array from a file, as tasks and parameters name them."""

from pathlib import Path

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import UsageError, must
from rcsub._io.clocks import is_clock
from rcsub._io.field import Contents
from rcsub._io.reader import Reader
from rcsub._io.select import Channel, Selector, channels, holes_in, select


def other_file(selector: Selector) -> tuple[Path, str | None] | None:
    """Read `FILE` or `FILE::SELECTOR`, if there is such a file."""
    if not isinstance(selector, str):
        return None
    file, _, inner = selector.partition("::")
    path = Path(file).expanduser()
    short = len(file) < 1024 and all(len(part.encode()) < 256 for part in path.parts)
    return (path, inner or None) if short and path.is_file() else None


def whole_file(source: Contents) -> list[Channel]:
    """All of a file that holds one series, or a table of them and nothing else."""
    if len(source.fields) > 1 and not source.is_table:
        why = "one of several arrays"
    else:
        found = select(source, ":")
        odd = (c for c in found if c.field.kind not in ("number", "complex") or is_clock(c.values))
        if len(found) == 1 or not (first := next(odd, None)):
            return found
        why = f"ambiguous, since {first.label} looks like a clock or a label"
    raise must(
        f"The series in {source.name}",
        "be clear",
        why,
        f"Name it as FILE::COLUMN, from: {', '.join(f.name or ':' for f in source.fields[:20])}",
    )


def _picked(spec: str | Path, column: str | None) -> tuple[Contents, list[Channel]]:
    path, inner = other_file(str(spec)) or (Path(str(spec).partition("::")[0]).expanduser(), None)
    source, column = Reader().read(path), column or inner
    if titled := [separator for separator in source.separators if separator.text]:
        found = f"parted at line {titled[0].line} by {titled[0].text[:60]!r}"
        raise must(str(path), "hold one series", found, "Put the part that you want in a file")
    return source, whole_file(source) if column is None else select(source, column)


def _stacked(source: Contents, picked: list[Channel]) -> Floats:
    for channel in picked:
        channel.require_numbers(source.name)
        if (holes := holes_in(channel.values)) is not None:
            raise channel.hole_error(source.name, np.flatnonzero(holes).tolist(), "Mend the file")
    if len({len(channel.values) for channel in picked}) > 1:
        raise UsageError(f"{source.name}: the series must be of one length, but they differ.")
    return np.column_stack([channel.values for channel in picked])


def read_series(spec: str | Path, column: str | None = None) -> Floats:
    """Read `FILE` or `FILE::COLUMNS` as (time, channel)."""
    return _stacked(*_picked(spec, column))


def read_array(spec: str | Path) -> Floats:
    """Read `FILE` or `FILE::NAME` as an array parameter, such as a weight matrix."""
    source, picked = _picked(spec, None)
    if any(channel.field.kind == "complex" for channel in picked):
        raise must(f"The array in {source.name}", "be real", "complex", "Save its real part")
    values, field = _stacked(source, picked), picked[0].field
    return values.reshape(field.shape) if picked == channels(field) else values
