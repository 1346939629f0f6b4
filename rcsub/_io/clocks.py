"""Telling a column that counts time or rows from one that holds readings."""

import re

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._io.field import Contents, Field
from rcsub._io.select import Channel
from rcsub._io.units import is_count, seconds_in, split_unit

_TIME = r"t|(?:\w+[ _])?times?|time[ _]?stamps?|datetime|zeit|temps|tiempo|時間|时间"
_NAMED = re.compile(rf"(?:.*(?:/|::))?(?:{_TIME})(?:[/_, ].*)?|x[-_](?:axis|value)", re.IGNORECASE)
_COUNTER = re.compile(r"(.*/)?((sub )?frame|index|sample|coords|column 0)", re.IGNORECASE)
_TRIAL = re.compile(r"(.*/)?(trial|run)[ _]?(id|no\.?|number)?", re.IGNORECASE)
_SUFFIX = re.compile(r"([/_, ]) *(?:in )?([^/_, ]+)$")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_AMONG_WORDS = re.compile(
    r"(?:(?<![^\W_])|(?<=time)|(?<=\bt))(?P<unit>(?:\d+ ?)?"
    r"(?:[fpnµuμm]s(?:ecs?)?|(?:milli|micro|nano)(?:s|secs?|seconds?)|minutes|hours))(?![^\W_])",
    re.IGNORECASE,
)
"""A unit that cannot be another word. A factor, as in "time_10ms", stays part of it."""
_NO_UNITS = ("abs", "rel", "utc", "raw", "col", "vec", "sim", "out", "exp", "ref", "all", "arr")


def is_clock(values: Floats) -> bool:
    """Whether a series only ever rises. Stamps with few digits may tie."""
    if len(values) <= 10 or (values[1:20] < values[:-1][:19]).any():
        return False
    steps = np.diff(values)
    return bool((steps >= 0).all() and np.count_nonzero(steps) >= min(10, len(values) // 4))


def time_unit(channel: Channel) -> str:
    """A time's unit: the stated one, or part of a name such as "Time/µs" or "t_ms_rel"."""
    label = channel.label
    if channel.unit or (len(label) > 1 and seconds_in(label)):
        return channel.unit or label
    if among := _AMONG_WORDS.search(_CAMEL.sub(" ", label.rpartition("/")[2])):
        return among["unit"]
    if not (match := _SUFFIX.search(label)):
        return ""
    unit, after_time = match[2], re.fullmatch(_TIME, label[: match.start()], re.IGNORECASE)
    if seconds_in(unit) and (after_time or len(unit) > 1 or unit in "sh"):
        return unit
    short = len(unit) <= 3 and not re.search(r"[\d*]", unit) and unit.lower() not in _NO_UNITS
    in_table = match[1] == "/" and channel.field.lines is not None  # else a group may precede it
    return unit if after_time and (in_table or short or not unit.isascii()) else ""


def is_counter(channel: Channel) -> bool:
    return bool(_COUNTER.fullmatch(channel.label)) or is_count(channel.unit)


def is_named_time(field: Field) -> bool:
    """Whether its name, its unit or its kind says that it is a time."""
    if field.width != 1 or field.kind not in ("number", "date"):
        return False
    name = field.label(0)
    timed = field.kind == "date" or bool(seconds_in(field.unit))
    return timed or bool(_NAMED.fullmatch(split_unit(name)[0]))


def keeps_time(channel: Channel) -> bool:
    """Whether it is called a time or a row's number, and behaves as one."""
    named = is_named_time(channel.field) or is_counter(channel) or _TRIAL.fullmatch(channel.label)
    if channel.field.kind != "number" or not named:
        return False
    values = channel.values[np.isfinite(channel.values)]
    again = values[1:] == values[:1]  # a clock may start again, from where it began
    rises = len(values) > 0 and bool(((np.diff(values) >= 0) | again).all())
    return rises or channel.label.lower() == "sub frame"


def own_clock(source: Contents) -> Channel | None:
    """The first column that is called a time and mostly rises, though it may start again."""
    for field in filter(is_named_time, source.fields):
        steps = np.diff(field.values[:, 0])
        if np.count_nonzero(steps > 0) > 2 * np.count_nonzero(steps < 0):
            return Channel(field, 0)
    return None
