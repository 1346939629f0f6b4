"""A recording's time: in seconds, always rising, and even where steps are counted by it."""

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import must
from rcsub._io.clocks import is_counter, time_unit
from rcsub._io.select import Channel
from rcsub._io.units import seconds_in
from rcsub._recordings.gaps import Gaps
from rcsub._recordings.series import Roles, Series

_REMEDY = "Check --time, or give --rate in its place"
_EPOCH = {"ms": 1e12, "µs": 1e15, "ns": 1e18}
"""From these up to four times as much, a count since 1970 falls between 2001 and 2096."""
_PAUSE = 3
"""A clock that jitters is flagged where it jumps by more than this many usual steps."""
_ASTRAY = 0.45
"""How many samples a stamp may lie from an even clock. One lost sample gives 0.5 or more."""


def written(seconds: float) -> str:
    sizes = {"s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9, "ps": 1e-12}
    unit = next((unit for unit, size in sizes.items() if seconds >= 0.9999 * size), "ps")
    return f"{seconds / sizes[unit]:.4g} {unit}"


def by_interval(interval: float, count: int, rows: slice, notes: list[str]) -> Series:
    notes.append(f"the header gives a sample every {written(interval)}")
    return Series(interval * np.arange(count, dtype=np.float64)[rows, None], ["time"], ["s"])


def read_clock(
    channel: Channel, source: str, rows: slice, gaps: Gaps | None, notes: list[str]
) -> Series:
    """A column of times as seconds that do not tie, or one of row numbers by the header's rate."""
    field = channel.field
    if field.interval and is_counter(channel) and not seconds_in(time_unit(channel)):
        time = by_interval(field.interval, field.shape[0], rows, notes)
        counts = channel.values[rows, None] - channel.values[0]
        # Numbers that skip tell of lost frames. Those that tie have sub-frames, one a row.
        rising = (np.diff(channel.values) > 0).all()
        return time.with_values(field.interval * counts) if rising else time
    time = read_stamps(channel, source, rows, gaps, notes)
    size = seconds_in(time_unit(channel)) or 1
    stamps = time.values[:, 0] / size  # as they were written, for their digits
    spread = _untied(stamps, channel.label, notes)
    return time if spread is stamps else time.with_values(size * spread[:, None])


def without_unit(channel: Channel, rows: slice) -> Series:
    """A clock that only has to be even, so that a unit which is not understood does no harm."""
    stamps = _untied(channel.values[rows], channel.label, [])
    return Series(stamps[:, None] * (seconds_in(time_unit(channel)) or 1), [channel.label], ["s"])


def read_stamps(
    channel: Channel, source: str, rows: slice, gaps: Gaps | None, notes: list[str]
) -> Series:
    """A column of times as seconds, in any order."""
    field, unit = channel.field, time_unit(channel)
    time = Series.of([channel], source, rows, gaps, "time")
    values, origin = time.values, field.origin
    for guess, least in _EPOCH.items():
        if least <= values.min() and values.max() < 4 * least and unit in ("", guess):
            notes += [] if unit else [f"took {channel.label} as {guess} since 1970"]
            whole = field.raw.dtype.kind in "iu" and field.width == 1  # which floats would round
            stamps = field.raw[rows, None].astype(np.int64) if whole else values
            unit, values = guess, (stamps - stamps[0]).astype(np.float64)
            origin = float(stamps[0, 0]) * (seconds_in(unit) or 1)
            break
    if (size := seconds_in(unit or "s")) is None:
        raise must(
            f"{source}: the unit of {channel.label}",
            "be a unit of time, such as s, ms, µs or min",
            repr(unit),
            _REMEDY + ("" if unit.isascii() else "; if it is garbled, name the file's --encoding"),
        )
    return Series(values * size, time.labels, ["s"], origin)


def _untied(stamps: Floats, name: str, notes: list[str]) -> Floats:
    """Spread stamps that tie because they were written with too few digits."""
    steps = np.diff(stamps)
    if (steps > 0).all() or (steps < 0).any() or not steps.any():
        return stamps
    notes.append(f"some stamps of {name} tie, and were spread evenly")
    line = _line(stamps)
    if (np.abs(stamps - line) <= _last_digit(stamps)).all():
        return line
    ticks = np.flatnonzero(np.diff(stamps, prepend=-np.inf))
    end = stamps[-1] + (len(stamps) - ticks[-1]) * np.ptp(stamps) / ticks[-1]
    return np.asarray(np.interp(range(len(stamps)), [*ticks, len(stamps)], [*stamps[ticks], end]))


def _line(stamps: Floats) -> Floats:
    rows = np.arange(len(stamps)) - (len(stamps) - 1) / 2
    return np.asarray(stamps.mean() + rows * (rows @ (stamps - stamps[0])) / (rows @ rows))


def _last_digit(stamps: Floats) -> Floats:
    """What one unit in the last place of each stamp is worth."""

    def coarsest(scale: Floats) -> Floats:
        fitting = (
            unit
            for unit in (scale / 10**digits for digits in range(8))
            if np.abs(stamps / unit - np.round(stamps / unit)).max() < 1e-6
        )
        return next(fitting, 0 * scale)

    decade = 10 ** np.floor(np.log10(np.abs(stamps).clip(1e-300)))
    single = stamps.clip(-1e38, 1e38).astype(np.float32)
    in_binary = np.spacing(np.abs(single)) * np.array_equal(single, stamps)
    return np.asarray(np.max([coarsest(decade), coarsest(0 * decade + decade.max()), in_binary], 0))


def require_rising(time: Series) -> None:
    if (stalls := np.flatnonzero(np.diff(time.values[:, 0]) <= 0)).size:
        again = time.values[stalls[0] + 1, 0] < time.values[stalls[0], 0]
        remedy = _REMEDY + ("; if a new trial starts there, add --trials clock" if again else "")
        found = f"not rising at row {stalls[0] + 1}"
        raise must(f"The clock {time.labels[0]!r}", "rise from row to row", found, remedy)


def require_even(time: Series) -> None:
    """Folding counts samples, so one too many or too few shifts every later step."""
    stamps = time.values[:, 0]
    if len(stamps) < 3 or np.abs(stamps - _line(stamps)).max() <= _ASTRAY * np.ptp(stamps) / (
        len(stamps) - 1
    ):
        return
    steps = np.diff(stamps)
    usual = float(np.median(steps))
    row = int(np.abs(steps - usual).argmax())
    raise must(
        f"The clock {time.labels[0]!r}",
        "tick evenly for --fold, which counts samples",
        f"uneven: its usual step is {written(usual)}, and the one to row {row + 1} is "
        f"{written(steps[row])}",
        f"Add --time with --resample {usual:.6g} to put the samples on an even clock; or, if every "
        "step has its full count of samples all the same, give --rate in place of --time",
    )


def remarks(trials: list[Roles]) -> list[str]:
    """Rows that a logger lost, or that a solver added, break the history that tasks rely on."""
    for number, trial in enumerate(trials):
        steps = np.diff(trial["time"].values[:, 0]) if "time" in trial else np.empty(0)
        if not steps.size:
            continue
        steps = steps / np.median(steps)
        regular = len(steps) > 10 and np.mean(np.abs(steps - 1) < 0.02) > 0.9
        of_trial = f" of trial {number}" if len(trials) > 1 else ""
        if (jumps := np.flatnonzero(steps > (1.5 if regular else _PAUSE))).size:
            more = f", the first of {jumps.size} jumps" if jumps.size > 1 else ""
            where = f"row {jumps[0] + 1}{of_trial}{more}"
            return [
                f"the time jumps by {steps[jumps[0]]:.0f} steps at {where}, so rows may be missing"
            ]
        if (short := np.flatnonzero(steps < 1 / (1.5 if regular else _PAUSE))).size:
            return [
                f"the time steps are uneven: {short.size} are short, from row {short[0] + 1}"
                f"{of_trial}; --resample evens them"
            ]
    return []


def one_clock(trials: list[Roles], rate: float | None) -> Floats | None:
    """Seconds for all rows: a trial whose clock starts again is moved to follow the one before."""
    if "time" not in trials[0]:
        if rate is not None and not 0 < rate < np.inf:
            raise must("The rate", "be above 0", rate, "Give it in samples a second")
        return None if rate is None else np.arange(sum(len(t["states"]) for t in trials)) / rate
    if rate is not None:
        raise must("Only one of the time and the rate", "be given", "both", "Leave one out")
    pieces: list[Floats] = []
    for time in (trial["time"] for trial in trials):
        require_rising(time)
        seconds = time.values[:, 0] + (time.origin - trials[0]["time"].origin)
        if pieces and seconds[0] <= pieces[-1][-1]:
            step = np.median(np.diff(seconds)) if len(seconds) > 1 else 1.0
            seconds = seconds - seconds[0] + pieces[-1][-1] + step
        pieces.append(seconds)
    return np.concatenate(pieces)
