"""What a column holds beside plain numbers: complex ones, dates, times of day or bit patterns."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from rcsub._io.field import Field
from rcsub._io.tables.numbers import is_word, parse_complex

_DATE = re.compile(r"\d{1,4}[-/. ]\w{1,9}[-/. ]\d{1,4}([ T_]+\d\d?:\d\d.*)?")
_TIME_OF_DAY = (
    r"^(?:(\d{1,6}) days?,? )?(?:(\d{1,6}):(?=\d\d:)|(?=\d\d?:\d\d[.,]))"
    r"(\d\d?):(\d\d(?:[.,]\d+)?) ?([AaPp][Mm])?$"
)
_FRACTION = r"(?<=\d:\d\d:\d\d)(?:,|:(?=\d{3}\b))"
"""What may stand for the point after the seconds, as in 10:00:00,5 and 10:00:00:500."""
_DAY = 86400


def column_field(name: str, numbers: NDArray[Any], words: NDArray[np.object_] | None) -> Field:
    field = Field.of(name, numbers)
    if words is None:
        field.kind = "bit patterns" if _are_bits(numbers) else "number"
        return field
    written = pd.Series(words, dtype=object).dropna()
    first = next((word.strip() for word in written if is_word(word) or parse_complex(word)), None)
    if first is None:  # faults only
        pass
    elif parse_complex(first) is not None:
        parsed = [parse_complex(word.strip()) for word in written]
        values = numbers.astype(np.complex128)
        values[written.index] = [np.nan if value is None else value for value in parsed]
        field = Field.of(name, values)
    elif np.isnan(numbers).all():
        cells = pd.Series(words, dtype=object).str.strip()
        if re.search(_FRACTION, first):
            cells, first = (
                cells.str.replace(_FRACTION, ".", regex=True),
                re.sub(_FRACTION, ".", first),
            )
        times = _times_of_day(cells) if re.match(_TIME_OF_DAY, first) else _dates(cells, first)
        field.kind = "text"
        field = field if times is None else Field.of(name, times)
    field.words = words
    return field


def _are_bits(numbers: NDArray[Any]) -> bool:
    """Patterns such as 0110, which a spreadsheet may have robbed of their leading zeros."""
    if not all(re.fullmatch(r"[01]+\.0", str(float(value))) for value in numbers[:20]):
        return False
    patterns = [str(float(value)) for value in pd.unique(numbers)[:5000]]
    plain = all(re.fullmatch(r"[01]+\.0", pattern) for pattern in patterns)
    return plain and len(patterns) >= 4 and any(pattern.count("1") > 1 for pattern in patterns)


def _times_of_day(cells: Any) -> NDArray[Any]:
    """H:MM:SS, perhaps after "2 days", or MM:SS.F. A long step back starts a new day or hour."""
    parts = cells.str.extract(_TIME_OF_DAY)
    days, hours, minutes, seconds = (parts[i].str.replace(",", ".").astype(float) for i in range(4))
    # Without hours, only a fall from the last minute to the first is no new trial.
    period, fall = (3600, 3540) if hours.isna().all() else (_DAY, _DAY / 2)
    half = parts[4].fillna("").str.lower()
    hours = hours.fillna(0).where(half == "", hours % 12 + 12 * (half == "pm"))
    total = _DAY * days.fillna(0) + 3600 * hours + 60 * minutes + seconds
    total += period * (total.ffill().diff() < -fall).cumsum()
    return np.asarray(pd.to_timedelta(total.round(9), unit="s"))


def _dates(cells: Any, first: str) -> NDArray[Any] | None:
    """None unless they are dates whose steps are the same, whichever is the day and the month."""
    if not _DATE.fullmatch(first):
        return None
    with warnings.catch_warnings(action="ignore"):
        guessed = {pd.tseries.api.guess_datetime_format(first, day) for day in (True, False)}
        formats = ["ISO8601"] if re.match(r"\d{4}", first) else sorted(guessed - {None})
        read = [pd.to_datetime(cells, format=form, utc=True, errors="coerce") for form in formats]
    fewest = min((dates.isna().sum() for dates in read), default=len(cells))
    best = [dates.dt.tz_convert(None) for dates in read if dates.isna().sum() == fewest]
    if 2 * fewest > len(cells) or not all(d.diff().equals(best[0].diff()) for d in best):
        return None
    return np.asarray(best[0])
