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

_INPUT = re.compile(
    r"(.*/)?((u|in|[vi]_?in)_?\d*|[vi]\(v?in\))|.*(input|drive(?!r)|actuat|stimul|excitation).*"
)
_TARGET = re.compile(r".*(target|teacher|desired).*|(.*/)?y")
_TRIAL = re.compile(r"(.*/)?(trial|run)[ _]?(id|no\.?|number)?")
_ELECTRODE = re.compile(r"(.*/)?(electrode|channel|unit|neuron|cluster)s?([ _]?(id|label))?")
_CHOOSE = "Name the drive, or its file, with --input, and the readings with --states."
_NUMBERED = re.compile(r"(?<![^/])\d+(?![^/])")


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


class _Roles:
    def __init__(self, source: Contents, dead: set[str]) -> None:
        self.source = source
        self.live = [f for f in source.fields if f.numeric and f.name not in dead]

    def find(self) -> dict[str, Any] | str:
        """The options of an import, or why there are none."""
        if not self.live:
            return "It holds no series of numbers that varies and is small enough to look at."
        rows = max(self.live, key=lambda field: field.size).shape[0]
        runs = {_NUMBERED.sub("*", f.name, 1) for f in self._named(_INPUT, self.live)}
        in_cells = len(runs) == 1 < len(self._named(_INPUT, self.live)) and "*" in min(runs)
        free = [field for field in self.live if in_cells or field.shape[0] == rows]
        times = [f for f in free if is_named_time(f) and self._mostly_rises(f)]
        time = next((f for f in times if seconds_in(time_unit(Channel(f, 0)) or "s")), None)
        free = [
            f for f in free if f not in times and not (f.width == 1 and keeps_time(Channel(f, 0)))
        ]
        roles: dict[str, list[Field]] = {"time": [time] if time and not in_cells else []}
        roles["trials"] = self._named(
            _TRIAL, [f for f in self.source.fields if f.shape == (rows,)]
        )[:1]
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
        if not roles["input"] or not states:
            return self._advice(time, free, rows)
        if in_cells:
            roles["states"] = states
            return {"trials": "cells"} | {
                role: sorted({_NUMBERED.sub("*", f.name, 1) for f in own})
                for role, own in roles.items()
                if own
            }
        if len(roles["input"][0].shape) > 1 and all(len(f.shape) > 2 for f in states):
            return (
                "The roles cannot be told, since the first axis may count steps or trials. "
                f"{_CHOOSE} For trials, add --trials axis:0."
            )
        options: dict[str, Any] = {
            role: [self._selector(field) for field in own]
            if len(own) > 1
            else self._selector(own[0])
            for role, own in roles.items()
            if own
        }
        ramps = [f for f in states if f.width == 1 and is_clock(f.values[:, 0])]
        if all(field.shape == (rows,) for field in self.source.fields):
            return options | {"states": "*", "exclude": [self._selector(f) for f in ramps]}
        return options | {"states": [self._selector(f) for f in states if f not in ramps]}

    def _advice(self, time: Field | None, free: list[Field], rows: int) -> str:
        columns = [field for field in self.source.fields if field.shape == (rows,)]
        clock = time or next((f for f in free if f.width == 1 and is_clock(f.values[:, 0])), None)
        timed = f"--time {self._quoted(clock)} " if clock else ""
        if time and (electrode := self._named(_ELECTRODE, columns)):
            return (
                "This looks like a list of spikes. To count them by electrode, give "
                f"{timed}--states {self._quoted(electrode[0])} --bin SECONDS, and name a file with "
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
