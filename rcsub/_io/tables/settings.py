"""The sample interval among the settings that an instrument writes above its data."""

import math
import re
from collections.abc import Mapping, Sequence

from rcsub._io.tables.numbers import parse_number
from rcsub._io.units import ratio, seconds_in, tidy

_INTERVAL = r"sampl(?:e|ing)[ _]?(?:interval|period)|(?:x[ _]?)?inc(?:rement)?|delta[ _]?[xt]|dt"
_INTERVAL += r"|time[ _]?(?:step|increment)|hresolution|t_?inc"
_RATE = r"(?:sampl(?:e|ing)|(?:export[ _])?frame)[ _]?(?:rate|freq(?:uency)?)|fs|fps"
_SETTING = re.compile(
    rf"(?:^|\t|[,;] )[#% ]*+(?:(?P<interval>{_INTERVAL})|{_RATE})"
    r"(?: ?[\[(](?P<before>[^\])]{1,9})[\])]|_(?P<suffix>[a-z]{1,3}))?"
    r"(?P<gap>[\s:=]++)(?P<value>\+?\.?\d(?:[.,]?\d)*+\.?(?:e[-+]?\d+)?)"
    r" *(?P<after>[^\s,;]*)(?=\t(?P<next>[^\t]*)|)",
    re.IGNORECASE,
)
_TIME_UNIT = re.compile(r"[#% ]*time[ _]?units?[\s:=]+(\S+)\s*", re.IGNORECASE)


def time_unit_in(rows: Sequence[Sequence[str]]) -> str:
    """What a setting such as "Time unit: ms" says, or nothing."""
    matches = (_TIME_UNIT.fullmatch("\t".join(cells)) for cells in rows)
    return next((tidy(match[1]) for match in matches if match), "")


def interval_in(rows: Sequence[Sequence[str]], decimal: str = ".") -> float | None:
    """Seconds a row, if the settings give one value, as an interval or a rate, in a known unit."""
    lines = ["\t".join(cells) for cells in rows]
    if any(re.match(r"X_Dimension\t(?!Time)", line) for line in lines):  # a LabVIEW spectrum
        return None
    found = [_seconds(match, decimal) for line in lines for match in _SETTING.finditer(line)]
    if not found or not (first := found[0]):
        return None
    return first if all(math.isclose(s or 0, first, rel_tol=1e-3) for s in found) else None


def interval_among(attributes: Mapping[str, object]) -> float | None:
    """The same from attributes, among which "dt_unit" or "time_unit" may go with "dt"."""
    said = {key.lower(): str(value) for key, value in attributes.items()}

    def unit(key: str) -> str:
        stems = (key, "time") if re.fullmatch(_INTERVAL, key) else (key,)
        keys = (f"{stem}{end}" for stem in stems for end in ("_unit", "_units"))
        return next((said[own] for own in keys if own in said), "")

    return interval_in([[key, f"{value} {unit(key)}"] for key, value in said.items()])


def _seconds(match: re.Match[str], decimal: str) -> float | None:
    def size_of(unit: str) -> float | None:
        hertz = re.sub(r"(?i)hz|s(a|amples?)?/s(ec)?|fps|sps", "Hz", unit).replace("K", "k")
        return seconds_in(unit) if match["interval"] else ratio(hertz, "Hz")

    beside = match["next"] or ""
    if "\t" not in match["gap"] and not match["after"] and beside[:1].isdigit():
        return None  # a comma within the number was taken for a separator
    unit = match["after"] or match["before"] or match["suffix"]
    size = size_of(unit) if unit else size_of(beside) or 1
    value = (parse_number(match["value"], decimal) or 0) * (size or 0)
    if not 0 < value < math.inf:
        return None
    return value if match["interval"] else 1 / value
