"""The roles that a file's names give away. A command is offered only if it has worked."""

import re
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from rcsub._base.errors import UsageError
from rcsub._base.paths import command_line
from rcsub._io.clocks import is_clock, is_named_time, keeps_time, time_unit
from rcsub._io.field import Contents, Field
from rcsub._io.reader import Reader
from rcsub._io.select import Channel, channels, select
from rcsub._io.units import seconds_in, split_unit
from rcsub._recordings.importing import import_recording
from rcsub._recordings.picking import require_series
from rcsub._recordings.trials import RUN_NUMBER

_INPUT = re.compile(
    r"(.*/)?((u|in|[vi]_?in)[_/]?\d*|[vi]\(v?in\))|.*(input|drive(?!r)|actuat|stimul|excitation).*"
)
_TARGET = re.compile(r".*(target|teacher|desired).*|(.*/)?y")
_TRIAL = re.compile(r"(.*/)?(trial|run)[ _]?(id|no\.?|number)?")
_ELECTRODE = re.compile(r"(.*/)?(electrode|channel|unit|neuron|cluster)s?([ _]?(id|label))?")
_CHOOSE = "Name the drive, or its file, with --input, and the readings with --states."


@dataclass(frozen=True)
class Guess:
    command: str | None = None
    advice: str | None = None


def guess(path: Path, source: Contents, dead: set[str], reader: Reader, transpose: bool) -> Guess:
    """`dead` names the fields that never vary, or that were too large to look at."""
    options: dict[str, Any] = {key: value for key, value in asdict(reader).items() if value}
    try:
        require_series(source)
        roles = _Roles(source, dead).find()
        if isinstance(roles, str):
            return Guess(advice=roles)
        options |= roles
        import_recording(path, transpose=transpose, **options)
    except UsageError as error:
        return Guess(advice=f"It cannot be imported as it is. {error}")
    words = ["rcsub", "import", f"./{path}" if str(path).startswith("-") else str(path)]
    for option, value in options.items():
        words += [w for one in np.atleast_1d(value).tolist() for w in (f"--{option}", one)]
    names = (f"recording{f'-{number}' if number > 1 else ''}.zarr" for number in count(1))
    words += ["--transpose"] if transpose else []
    return Guess(command_line([*words, "--out", next(n for n in names if not Path(n).exists())]))


def _starred(field: Field) -> str:
    return RUN_NUMBER.sub(r"\1*", field.name, 1)


class _Roles:
    def __init__(self, source: Contents, dead: set[str]) -> None:
        self.source = source
        self.live = [f for f in source.fields if f.numeric and f.name not in dead]

    def find(self) -> dict[str, Any] | str:
        """The options of an import, or why there are none."""
        if not self.live:
            return "It holds no series of numbers that varies and is small enough to look at."
        rows = max(self.live, key=lambda field: field.size).shape[0]
        drives = self._named(_INPUT, self.live)
        runs = {*map(_starred, drives)}
        in_cells = len(runs) == 1 < len(drives) and "*" in min(runs) and not self.source.is_table
        free = [field for field in self.live if in_cells or field.shape[0] == rows]
        times = [f for f in free if is_named_time(f) and self._mostly_rises(f)]
        time = next((f for f in times if seconds_in(time_unit(Channel(f, 0)) or "s")), None)
        free = [
            f for f in free if f not in times and not (f.width == 1 and keeps_time(Channel(f, 0)))
        ]
        roles: dict[str, list[Field]] = {"time": [time] if time else []}
        swept = self._swept(time, [f for f in free if f not in drives]) if time else []
        columns = [field for field in self.source.fields if field.shape == (rows,)]
        roles["trials"] = (self._named(_TRIAL, columns) or swept)[:1]
        roles["input"] = [f for f in self._named(_INPUT, free) if not is_clock(f.values[:, 0])]
        coordinate = any(re.fullmatch("(.*/)?x", f.name.lower()) and f.width == 1 for f in free)
        roles["target"] = [
            field
            for field in self._named(_TARGET, free)
            if field not in roles["input"]
            and not (field.name[-1] in "yY" and (coordinate or field.width > 1))
        ]
        states = [f for f in free if not any(f in own for own in roles.values())]
        if any(len({re.sub(r"\d+", "", f.name) for f in own}) > 1 for own in roles.values()):
            names = ", ".join(f.name for f in (*roles["input"], *roles["target"])[:8])
            return f"The roles cannot be told, since several names fit: {names}. {_CHOOSE}"
        if drives and not in_cells and (misfit := self._misfit(drives, rows)):
            return misfit
        if not roles["input"] or not states:
            return self._advice(time, free, rows)
        if in_cells:
            roles["states"] = states
            return {"trials": "cells"} | {
                role: sorted({*map(_starred, own)}) for role, own in roles.items() if own
            }
        drive = roles["input"][0]
        if len(drive.shape) > 1 and (drive.width > rows or all(len(f.shape) > 2 for f in states)):
            return (
                "The roles cannot be told, since an axis may count steps or trials. "
                f"{_CHOOSE} For trials, add --trials axis:N, with the axes counted from 0."
            )
        options: dict[str, Any] = {
            role: [self._selector(field) for field in own]
            if len(own) > 1
            else self._selector(own[0])
            for role, own in roles.items()
            if own
        }
        ramps = [f for f in states if f in swept or (f.width == 1 and is_clock(f.values[:, 0]))]
        if all(field.shape == (rows,) for field in self.source.fields):
            return options | {"states": "*", "exclude": [self._selector(f) for f in ramps]}
        return options | {"states": [self._selector(f) for f in states if f not in ramps]}

    def _misfit(self, drives: list[Field], rows: int) -> str | None:
        """Why the fields that are called a drive do not go with the largest array as they are."""
        largest = max(self.live, key=lambda field: field.size)
        if len({field.name.rpartition("/")[0] for field in drives}) > 1:
            return (
                "The roles cannot be told, since several groups have a drive. "
                f"{_CHOOSE} If each is a trial, write * for it and add --trials cells."
            )
        if len(drives) == 1 and rows != drives[0].shape[0] == largest.shape[-1]:
            return f"Time seems to run along the last axis of {largest.name}. Add --transpose."
        return None

    @staticmethod
    def _swept(time: Field, fields: list[Field]) -> list[Field]:
        """Those that change exactly where the clock starts again, as a sweep's parameter does."""
        again = np.diff(time.values, axis=0) < 0
        columns = (f for f in fields if f.shape == time.shape and again.any())
        return [f for f in columns if np.array_equal(np.diff(f.values, axis=0) != 0, again)]

    def _advice(self, time: Field | None, free: list[Field], rows: int) -> str:
        columns = [field for field in self.source.fields if field.shape == (rows,)]
        clock = time or next((f for f in free if f.width == 1 and is_clock(f.values[:, 0])), None)
        timed = f"--time {self._quoted(clock)} " if clock else ""
        labels = (
            f for f in self._named(_ELECTRODE, columns) if len({*Channel(f, 0).as_text()}) > 1
        )
        if time and (electrode := next(labels, None)):
            return (
                "This looks like a list of spikes. To count them by electrode, give "
                f"{timed}--states {self._quoted(electrode)} --bin SECONDS, and name a file with "
                "the drive of each bin as --input."
            )
        traces = [field for field in free if field is not clock]
        if len(traces) == 1 == traces[0].width:
            return (
                f"It holds a single trace. To use it as the states, give {timed}--states "
                f"{self._quoted(traces[0])}, and name the drive's file as --input."
            )
        said = "No name says which column is the drive, so the roles cannot be told."
        said += f" The clock may be {timed.strip()}." if clock else ""
        said += f" {_CHOOSE}"
        said += " If a column holds classes, name it with --classes, and no drive is needed."
        if any(len(field.shape) > 2 for field in free):
            said += " If an axis counts trials, add --trials axis:N."
        return said

    @staticmethod
    def _named(hint: re.Pattern[str], fields: list[Field]) -> list[Field]:
        return [field for field in fields if hint.fullmatch(split_unit(field.name)[0].lower())]

    @staticmethod
    def _mostly_rises(field: Field) -> bool:
        steps = np.diff(field.values[:, 0])
        return bool(np.count_nonzero(steps > 0) > 2 * np.count_nonzero(steps < 0))

    def _selector(self, field: Field) -> str:
        """Its name if that picks it alone and can be typed, and else its place."""
        index = self.source.fields.index(field)
        for term in (field.name, str(index)):
            with suppress(UsageError):
                if term.isprintable() and select(self.source, term) == channels(field):
                    return term
        return f"{index}:{index + 1}"

    def _quoted(self, field: Field) -> str:
        return command_line([self._selector(field)])
