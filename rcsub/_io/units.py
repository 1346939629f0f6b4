"""Units as they stand in headers: finding them in names, and converting between their prefixes."""

import re
from functools import lru_cache

HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
"""Turns the wide characters of East Asian keyboards, and the minus sign, into plain ones."""

_PREFIXES = {"f": -15, "p": -12, "n": -9, "µ": -6, "u": -6, "μ": -6, "m": -3, "c": -2, "": 0}
_PREFIXES |= {"k": 3, "M": 6, "G": 9, "T": 12}
_SYMBOL = re.compile(
    rf"([{''.join(_PREFIXES)}]?)(s|V|A|Hz|Ω|Ω|[Oo]hms?|T|Oe|m|N|K|W|S|Pa|rad|J|F|H|g|eV|Vpp|Vrms)"
)
_SPELLED_PREFIXES = {"femto": "f", "pico": "p", "nano": "n", "micro": "µ", "milli": "m"}
_SPELLED_PREFIXES |= {"centi": "c", "kilo": "k", "mega": "M", "giga": "G"}
_SPELLED_UNITS = {"second": "s", "sec": "s", "volt": "V", "ampere": "A", "amp": "A", "hertz": "Hz"}
_SPELLED_UNITS |= {"meter": "m", "metre": "m", "watt": "W", "tesla": "T", "newton": "N"}
_SPELLED = re.compile(
    rf"(?:({'|'.join(_SPELLED_PREFIXES)})[- ]?|(?-i:([fpnµuμmk])))?({'|'.join(_SPELLED_UNITS)})s?",
    re.IGNORECASE,
)
_LONG_TIMES = {
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hr": 3600,
    "hour": 3600,
    "d": 86400,
    "day": 86400,
}
_COUNT = re.compile(r"sequence|(sample|frame|step|point|count)s?|index", re.IGNORECASE)
_OTHER = re.compile(
    r"-+|%|a\.? ?u\.?|arb\.?( ?units?)?|deg(ree)?s? ?C?|°[CF]?|dB[mV]?|px|pixels?|rpm"
)
_BRACKETED = re.compile(r"\[.*\]|\(.*\)|\{.*\}")
_IN_NAME = re.compile(r"(?<!\s)\s*+(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))(?=$|,\s)")
_PROBE = re.compile(r"([VI])[a-z]?\(([^()]+)\)")


def tidy(unit: str) -> str:
    """A unit without its brackets, and as a symbol if it was spelled out: "Volts" is "V"."""
    unit = unit.translate(HALF_WIDTH).strip()
    unit = unit[1:-1].strip() if _BRACKETED.fullmatch(unit) else unit
    if spelled := _SPELLED.fullmatch(unit):
        prefix = spelled[2] or _SPELLED_PREFIXES.get((spelled[1] or "").lower(), "")
        return prefix + _SPELLED_UNITS[spelled[3].lower()]
    return unit if unit.strip("-") else ""


def is_unit(cell: str) -> bool:
    """Whether a header's cell is a unit that is known, or is bracketed like one."""
    parts = re.split(r"[/*·.]", re.sub(r"\^?-?[\d²³]", "", tidy(cell)))
    known = all(_SYMBOL.fullmatch(part) or _OTHER.fullmatch(part) for part in parts)
    named = _OTHER.fullmatch(cell) or is_count(cell) or cell in ("min", "h")
    return bool(_BRACKETED.fullmatch(cell) or named or (known and not re.search(r"[A-Z]\d", cell)))


def is_count(unit: str) -> bool:
    return bool(_COUNT.fullmatch(unit))


def ratio(unit: str, to: str) -> float | None:
    """How many of `to` make one `unit`; None unless the two differ by a prefix at most."""
    if unit == to:
        return 1.0
    own, other = (_SYMBOL.fullmatch(re.sub("[Oo]hms?|Ω", "Ω", tidy(u))) for u in (unit, to))
    if not (own and other and own[2] == other[2]):
        return None
    return 10.0 ** (_PREFIXES[own[1]] - _PREFIXES[other[1]])


def seconds_in(unit: str) -> float | None:
    """The length of a unit of time, in any letter case. NetCDF adds "since" and a date."""
    unit = unit.lower().partition(" since ")[0].strip(" .")
    unit = re.sub(r"^(milli|micro|nano)s$", r"\1seconds", unit)  # as on an Arduino
    return _LONG_TIMES.get(unit.removesuffix("s")) or ratio(unit, "s")


@lru_cache(maxsize=65536)
def split_unit(name: str) -> tuple[str, str]:
    """Read "Time [s]" or "Time (s)" as a stem and a unit.

    A number in brackets is an index, and in SPICE's "V(out)" and "I(R1)" they hold a place.
    """
    if probe := _PROBE.fullmatch(name):
        unit = "V" if probe[1] == "V" else "A"
        if not is_unit(probe[2]) or probe[2] == probe[2].lower():
            return name, unit
    if not (match := _IN_NAME.search(name.translate(HALF_WIDTH))):
        return name, ""
    unit = match[1] or match[2] or ""
    if re.fullmatch(r"[\d\s,]+", unit):
        return name, ""
    return name[: match.start()] + name[match.end() :], tidy(unit)
