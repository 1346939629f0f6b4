"""Many files: their natural order, and gaps in their numbering."""

import glob
import math
import os
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from rcsub._base.errors import UsageError, must
from rcsub._base.paths import is_litter
from rcsub._io.field import require_size
from rcsub._io.text import require_file

_DIGITS = re.compile(r"(\d+)", re.ASCII)


def natural(name: object) -> list[str | int]:
    """A key that sorts scan_2 before scan_10."""
    parts = _DIGITS.split(str(name).lower())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def gather(patterns: Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Expand folders and wildcards, and sort the files in natural order."""
    files: list[Path] = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if path.is_dir():
            found = [file for file in path.glob("[!.]*") if file.is_file()]
        elif not path.exists() and {"*", "?"} & set(str(path)):
            found = [Path(name) for name in glob.glob(str(path).replace("[", "[[]"))]  # noqa: PTH207
        else:
            found = [path]
        found = [file for file in found if file == path or not is_litter(file.name)]
        if not found:
            raise must(str(pattern), "match some files", "matched by none", "Check the path")
        files += found
    if not files:
        raise must("A file", "be given", "missing", "Name one")
    for file in files:
        require_file(file)
    require_size(sum(file.stat().st_size for file in files), f"the {len(files)} files")
    if twice := [file for file, count in Counter(f.resolve() for f in files).items() if count > 1]:
        raise must(str(twice[0]), "be given once", "repeated", "Remove one")
    return sorted(files, key=natural)


def require_one_series(files: list[Path]) -> None:
    """Refuse a file that does not belong, such as a background scan in the same folder."""
    stems = [_DIGITS.split(file.name.lower())[0] for file in files]
    usual, count = Counter(stems).most_common(1)[0]
    if len(files) > count > len(files) / 2:
        odd = next(file for file, stem in zip(files, stems, strict=True) if stem != usual)
        raise must(
            "Every file's name",
            f"start like the others, with {usual!r}",
            repr(odd.name),
            f"Choose the files with a pattern such as '{usual}*'",
        )


def numbering_gap(files: list[Path]) -> str | None:
    """Describe gaps or repeats in the first number that differs among the names."""
    numbers = [[part for part in natural(file) if isinstance(part, int)] for file in files]
    varying = (column for column in zip(*numbers, strict=False) if len(set(column)) > 1)
    counts = Counter(next(varying, ()))
    counter = sorted(counts)
    if 0.8 * len(files) <= len(counter) < len(files):  # fewer would be an outer counter
        return f"the files' numbering has {counts.most_common(1)[0][0]} more than once"
    if len(counter) < 2 or counter[-1] >= 100_000:  # such a number is a date or a time of day
        return None
    stride = math.gcd(*(b - a for a, b in pairwise(counter))) if len(counter) > 2 else 1
    missing = [n for a, b in pairwise(counter) for n in range(a + stride, b, stride)]
    if not missing:
        return None
    listed = ", ".join(map(str, missing[:5])) + (", ..." if len(missing) > 5 else "")
    return f"there is a gap in the files' numbering: {listed} missing"


def require_no_gap(gap: str | None) -> None:
    if gap:
        raise UsageError(
            f"With one file a step the numbering must be unbroken, but {gap}. Later steps would "
            "follow the wrong history. Mend the set of files, or add --allow-gaps if it is right."
        )
