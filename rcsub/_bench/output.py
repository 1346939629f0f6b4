"""The only way to drive an instrument. It keeps the limits, and ends at rest on every exit."""

import math
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import InstrumentError, must
from rcsub._bench.instrument import Instrument

_ENDINGS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@dataclass
class Tape:
    """What was measured between two rests, block by block.

    Attributes:
        seconds: Of each row after `started`, or NaN where the link does not know.
        faulty: Whether the last block holds readings that are not finite.
    """

    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    inputs: list[Floats] = field(default_factory=list)
    readings: list[Floats] = field(default_factory=list)
    seconds: list[Floats] = field(default_factory=list)
    faulty: bool = False


class _Signals:
    """Turns the first signal into an exception. Once `deferred`, they wait for the block's end."""

    def __enter__(self) -> "_Signals":
        if threading.current_thread() is not threading.main_thread():
            requirement = "be the main one, where a signal can bring the output to rest"
            remedy = "Use a process of its own"
            raise must("The thread that drives an instrument", requirement, "another", remedy)
        self.deferred, self._waiting = False, 0
        numbers = (getattr(signal, name) for name in _ENDINGS if hasattr(signal, name))
        heeded = (n for n in numbers if signal.getsignal(n) not in (signal.SIG_IGN, None))
        self._before = {number: signal.signal(number, self._meet) for number in heeded}
        return self

    def _meet(self, number: int, _: object) -> None:
        if self.deferred:
            self._waiting = number
            return
        self.deferred = True
        raise _exception_for(number)

    def __exit__(self, kind: object, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)
        if self._waiting and kind is None:
            raise _exception_for(self._waiting)


def _exception_for(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)


class Output:
    """Opens the link at the first measurement, so that a refused drive touches nothing.

    Args:
        width: How many readings a step must give; None for any number.
        keep: Is given the tape once the output is at rest.

    Attributes:
        tape: None while it is at rest.
    """

    def __init__(
        self, instrument: Instrument, width: int | None, keep: Callable[[Tape], object]
    ) -> None:
        self.instrument, self._width, self._keep = instrument, width, keep
        self.tape: Tape | None = None
        self._link, self._in_use = instrument._link, False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """The output goes to rest when the outermost such block ends."""
        if self._in_use:
            yield
            return
        with _Signals() as signals, ExitStack() as after:
            after.push(self._end)
            try:
                self._in_use = True
                yield
            finally:
                signals.deferred = True

    def measure(self, scaled: Floats) -> Floats:
        """Apply inputs for which the span is [-1, 1], and return their readings."""
        return self._measure(self.instrument.checked(scaled))

    def count_readings(self) -> int:
        return len(self._measure(self.instrument.rest[None])[0])

    def _measure(self, block: Floats) -> Floats:
        with self.in_use():
            tape = self.tape or self._begin()
            offset = (datetime.now(UTC) - tape.started).total_seconds()
            answer, seconds = self._link.measure(block)
            readings = self._shaped(answer, len(block))
            tape.faulty = not np.isfinite(readings).all()
            tape.inputs.append(block)
            tape.seconds.append(
                np.full(len(block), np.nan) if seconds is None else offset + seconds
            )
            tape.readings.append(readings)
            for step, index in np.argwhere(~np.isfinite(readings))[:1]:
                raise InstrumentError(
                    f"The readings of {self.instrument} must be finite, but number {index} is "
                    f"missing or overloaded at step {step}. Widen the instrument's range."
                )
            return readings

    def _begin(self) -> Tape:
        self._link.level = None
        self._link.open()
        self.tape = tape = Tape()
        self._link.prepare(self.instrument.rest)
        for key, value in self.instrument.settings.items():
            self.instrument.knobs[key].set(value)
        return tape

    def _shaped(self, answer: Any, rows: int) -> Floats:
        try:
            masked = np.ma.array(answer).astype(np.float64, casting="same_kind")
            readings: Floats = np.ma.filled(masked, np.nan)
            readings = readings[:, None] if readings.shape == (rows,) else readings
            found: Sequence[int] | str = readings.shape
        except (TypeError, ValueError):
            readings, found = np.empty(0), f"a {type(answer).__name__} of other things"
        width = readings.shape[1] if readings.ndim == 2 else 0
        if not width or readings.shape != (rows, self._width or width):
            raise InstrumentError(
                f"The readings of {self.instrument} must be real numbers in the shape "
                f"({rows}, {self._width or 'readings'}), with a row for each input, but they are "
                f"{found}. Mend the measurement, or `readings`."
            )
        return readings

    def _end(self, _: object, cause: BaseException | None, __: object) -> None:
        tape, self.tape, self._in_use = self.tape, None, False
        if tape is None:
            return
        try:
            self._link.wind_down(self._ramp())
        except Exception as error:
            first = f"{str(cause) or type(cause).__name__}\n" if cause else ""
            raise InstrumentError(
                f"{first}{self.instrument.name} MAY NOT BE AT REST ({error}). Check it by hand."
            ) from error
        finally:
            if tape.readings:
                self._keep(tape)

    def _ramp(self) -> Floats:
        rest, level, most = self.instrument.rest, self._link.level, self.instrument.ramp
        if level is None or most is None:
            return rest[None]
        ramp = np.linspace(level, rest, max(math.ceil(np.abs(level - rest).max() / most), 1) + 1)
        return np.asarray(ramp[1:])
