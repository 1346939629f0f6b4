"""A drive that stands only in the names of the files."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcsub._base.errors import must
from rcsub._io.units import is_unit
from rcsub._recordings.series import Series

_NUMBER = r"(?<![\d.,])([-+]?\d+(?:[.,p]\d+)?(?:[eE][-+]?\d+)?)(?![.,]?\d)"


@dataclass(frozen=True)
class NamedDrive:
    """`pattern` is part of a name, with {} for each channel's number, as in "_{}mA"."""

    pattern: str

    def __post_init__(self) -> None:
        if "{}" not in self.pattern:
            remedy = "For scan_7_0.5mA.txt, write '_{}mA'"
            raise must("--input-from-name", "have {} for the number", repr(self.pattern), remedy)

    def of(self, path: Path, rows: int) -> Series:
        """The value in a file's name, for each of its rows."""
        values = [float(re.sub("[,p]", ".", number)) for number in self._match(path).groups()]
        after = [re.split(r"[\W_]", rest)[0] for rest in self.pattern.split("{}")[1:]]
        labels = [f"name[{i}]" for i in range(len(values))] if len(values) > 1 else ["name"]
        return Series(np.tile(values, (rows, 1)), labels, [u if is_unit(u) else "" for u in after])

    def require_counter(self, paths: list[Path]) -> None:
        """Files are sorted by name, so a number before the drive must give their order in time."""
        before = {str(path.parent / path.name[: self._match(path).start(1)]) for path in paths}
        if len(before) < len(paths):
            raise must(
                "The order of the steps",
                "be given by a number that stands before the drive in each name",
                "missing, so the files would be sorted by their drive",
                "Number them as in scan_7_0.5mA.txt",
            )

    def _match(self, path: Path) -> re.Match[str]:
        literal = (re.escape(part).replace(r"\*", ".*?") for part in self.pattern.split("{}"))
        pattern = re.compile(_NUMBER.join(literal))
        match = pattern.search(path.name)
        if not match or pattern.search(path.name, match.end(len(match.groups()))):
            found = "matched twice" if match else "not matched"
            remedy = "Write the text on both sides of the number, as in '_{}mA'"
            raise must(f"The name {path.name!r}", f"match {self.pattern!r} once", found, remedy)
        return match
