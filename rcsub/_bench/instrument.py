"""The description of a real device: its limits, its readings and its knobs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import Floats, as_floats, digest
from rcsub._base.errors import must, unknown
from rcsub._bench.link import FunctionLink, Link
from rcsub._model.space import Range

_ROUND_OFF = 1e-12
"""How far an input that stands for the end of its range may lie beyond 1."""
_MOST_RAMP_STEPS = 10_000


@dataclass(frozen=True)
class Knob:
    """A setting of a real device, which `tune` searches as it does a model's parameter.

    Attributes:
        set: Sets it. It is called before every measurement, and never beyond the `limits`.
        limits: The lowest and the highest safe value.
        value: The value without tuning; by default the middle.
        log: Whether to search it evenly in the logarithm.
    """

    set: Callable[[float], object]
    limits: tuple[float, float]
    value: float | None = None
    log: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class Instrument:
    """A real device as a contender. Make one with `rcsub.instrument` or from a TOML file.

    `limits` and `span` are (2, channel), and `rest` is (channel,). `given` holds the knobs that the
    user has fixed.
    """

    name: str
    limits: Floats
    rest: Floats
    span: Floats
    ramp: float | None
    readings: Sequence[str] | None
    units: str
    interval: float | None
    knobs: Mapping[str, Knob]
    _link: Link
    given: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, knob in self.knobs.items():
            low = _pair(knob.limits, f"The limits of the knob {key}").min()
            if knob.log and low <= 0:
                thing = f"The lower limit of the knob {key}"
                raise must(thing, "be above 0 on a log scale", low, "Leave out log")
        for key, value in self.settings.items():
            if value not in (span := self.ranges[key]):
                raise must(f"The knob {key}", f"lie from {span}", value, "Choose a safe value")

    def __repr__(self) -> str:
        pairs = ",".join(f"{key}={value:g}" for key, value in self.given.items())
        return f"{self.name}:{pairs}" if pairs else self.name

    @property
    def ranges(self) -> dict[str, Range]:
        return {
            k: Range(float(v.limits[0]), float(v.limits[1]), v.log) for k, v in self.knobs.items()
        }

    @property
    def settings(self) -> dict[str, float]:
        """The value of each knob."""
        values = {key: self.given.get(key, knob.value) for key, knob in self.knobs.items()}
        return {k: self.ranges[k].at(0.5) if v is None else float(v) for k, v in values.items()}

    def replace(self, **knobs: Any) -> Self:
        """Return it with these knobs fixed, which tuning then leaves alone."""
        for key in knobs.keys() - self.knobs.keys():
            raise unknown(f"knob of {self.name} called", key, self.knobs)
        values = {key: _number(value, f"The knob {key}") for key, value in knobs.items()}
        return replace(self, given={**self.given, **values})

    def fingerprint(self) -> str:
        drive = self.span, self.rest, self.interval, self._link.commands
        return digest([self.name, drive, self.settings])

    def admits(self, scaled: Floats) -> bool:
        """Whether these inputs, with the span as [-1, 1], lie within the limits."""
        return not self._beyond(self._in_own_units(scaled)).any()

    def checked(self, scaled: Floats) -> Floats:
        """The inputs in the device's own units, or a refusal if any lies beyond the limits."""
        if scaled.shape[1] != len(self.rest):
            raise must(
                f"The number of input channels for {self.name}",
                f"be {len(self.rest)}, as in its limits",
                scaled.shape[1],
                "Choose another task, or give limits for each channel",
            )
        block = self._in_own_units(scaled)
        for step, channel in np.argwhere(self._beyond(block))[:1]:
            (low, high), reach = self.limits[:, channel], np.abs(scaled[:, channel]).max()
            middle, half = (low + high) / 2, (high - low) / 2 / (1.1 * reach)
            raise must(
                f"The drive of {self.name}",
                f"stay within its limits, {low:g} to {high:g}",
                f"{block[step, channel]:.6g} at step {step}, so none of it was sent",
                f"Give a narrower span, such as {middle - half:.4g} to {middle + half:.4g}",
            )
        return block

    def _in_own_units(self, scaled: Floats) -> Floats:
        low, high = self.span
        block = low + (scaled + 1) / 2 * (high - low)
        inside = np.abs(scaled) <= 1 + _ROUND_OFF
        return np.asarray(np.where(inside, np.clip(block, low, high), block))

    def _beyond(self, block: Floats) -> Any:
        return ~((self.limits[0] <= block) & (block <= self.limits[1]))  # as NaN is


def instrument(
    measure: Callable[[Floats], ArrayLike],
    *,
    limits: tuple[ArrayLike, ArrayLike] | Mapping[str, ArrayLike],
    rest: ArrayLike,
    name: str = "instrument",
    span: tuple[ArrayLike, ArrayLike] | Mapping[str, ArrayLike] | None = None,
    ramp: float | None = None,
    readings: int | Sequence[str] | None = None,
    units: str = "1",
    interval: float | None = None,
    knobs: Mapping[str, Knob] | None = None,
) -> Instrument:
    """Make a contender of a real device. Inputs are in its own units, such as volts.

    Args:
        measure: Applies each of a block of inputs in turn, and returns the readings as
            (time, reading), row t being read after input t. The block is (time,), or
            (time, channel) if the limits are arrays.
        limits: The lowest and the highest safe input. A drive beyond them is refused. For several
            channels, write {"low": [...], "high": [...]}.
        rest: The input at which the device is left after every measurement, however that ends.
        name: What tables and the store call it.
        span: The inputs onto which a task's range is mapped; by default the limits.
        ramp: The largest change in one step on the way to rest; by default it goes there at once.
        readings: Their number or their names. Without it, one step at rest counts them.
        units: The unit of the readings.
        interval: The seconds that `measure` takes for a step.
        knobs: Settings to tune, by name.
    """
    if not callable(measure):
        raise must("measure", "be a function", repr(measure), "Pass it without calling it")
    bounds = _pair(limits, "The limits")
    link = FunctionLink(measure, bounds.ndim == 1, as_floats(rest, "The rest"))
    return described(link, name, limits, rest, span, ramp, readings, units, interval, knobs or {})


def described(
    link: Link,
    name: str,
    limits: Any,
    rest: Any,
    span: Any,
    ramp: float | None,
    readings: int | Sequence[str] | None,
    units: str,
    interval: float | None,
    knobs: Mapping[str, Knob],
) -> Instrument:
    """Check what any instrument is given, as `instrument` describes it."""
    bounds = _pair(limits, "The limits").reshape(2, -1)
    channels, resting = bounds.shape[1], as_floats(rest, "The rest").ravel()
    used = bounds if span is None else _pair(span, "The span").reshape(2, -1)
    for thing, count in (("rest", len(resting)), ("span", used.shape[1])):
        if count not in (1, channels):
            requirement = f"be given once, or for each of the {channels} channels of the limits"
            raise must(f"The {thing}", requirement, f"given for {count}", "Mend one of the two")
    if (used[0] < bounds[0]).any() or (used[1] > bounds[1]).any():
        raise must("The span", f"lie within the limits {limits}", span, "Narrow it")
    least = np.abs(bounds - resting).max() / _MOST_RAMP_STEPS
    if ramp is not None and not (ramp := _number(ramp, "The ramp")) >= least:
        raise must("The ramp", f"be {least:.3g} a step or more", ramp, "Make it steeper")
    if interval is not None and not 0 < (interval := _number(interval, "The interval")) < np.inf:
        raise must("The interval", "be above 0 seconds", interval, "Leave it out if it is unknown")
    labels = labels_for(readings) if isinstance(readings, int | np.integer) else readings
    is_list = isinstance(labels, Collection) and not isinstance(labels, str)
    if labels is not None and not (is_list and 0 < len({*map(str, labels)}) == len(labels)):
        raise must("readings", "be a count, or distinct names", repr(readings), "Mend the list")
    if not (isinstance(name, str) and name.strip()):
        raise must("name", "be some text", repr(name), "Give each device its own")
    if not isinstance(knobs, Mapping):
        raise must("knobs", "map names to knobs", repr(knobs), 'Write {"gain": Knob(set, limits)}')
    for key, knob in knobs.items():
        if not (isinstance(knob, Knob) and callable(knob.set) and key.isidentifier()):
            requirement, remedy = (
                "be named by a word, and be a rcsub.Knob",
                "Write Knob(set, limits)",
            )
            raise must(f"The knob {key!r}", requirement, repr(knob), remedy)
        if knob.value is not None:
            _number(knob.value, f"The value of the knob {key}")
    return Instrument(
        name,
        bounds,
        np.broadcast_to(resting, channels),
        np.broadcast_to(used, bounds.shape),
        ramp,
        None if labels is None else tuple(map(str, labels)),
        units,
        interval,
        dict(knobs),
        link,
    )


def labels_for(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def _pair(values: Any, thing: str) -> Floats:
    named = isinstance(values, Mapping) and values.keys() == {"low", "high"}
    pair = as_floats([values["low"], values["high"]] if named else values, thing)
    if pair.ndim not in (1, 2) or len(pair) != 2 or not pair.size or (pair[0] >= pair[1]).any():
        remedy = "Write (low, high), each a number or a list with one for each channel"
        raise must(thing, "be a low end and a higher one", values, remedy)
    if not named and pair.shape == (2, 2) and (pair[:, 0] < pair[:, 1]).all():
        found = f"{pair.tolist()}, which could also be a pair for each channel"
        raise must(thing, "be clear", found, "Name them, as low = [...] and high = [...]")
    return pair


def _number(value: Any, thing: str) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise must(thing, "be a number", repr(value), "Give one") from None
