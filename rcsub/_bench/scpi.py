"""An instrument that takes SCPI commands through PyVISA, as a TOML file describes it."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rcsub._base.arrays import Floats
from rcsub._base.errors import InstrumentError, UsageError, blaming, must, unknown
from rcsub._base.paths import PathLike, local
from rcsub._bench.instrument import Instrument, Knob, described
from rcsub._bench.link import Link
from rcsub._io.text import read_toml
from rcsub._model.parameters import explain

_OVERLOAD = 9.9e37
"""SCPI's stand-in for infinity. Its NaN is larger still."""
_RAMP_PAUSE_S, _MOST_STALE = 0.02, 3

Levels = float | list[float]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class KnobTable(_Table):
    set: str
    limits: Annotated[list[float], Field(min_length=2, max_length=2)]
    value: float | None = None
    log: bool = False


class InstrumentFile(_Table):
    """docs/instruments.md describes the keys."""

    address: str
    set: str | list[str]
    read: str
    limits: list[Levels] | dict[str, Levels]
    rest: Levels
    name: str | None = None
    span: list[Levels] | dict[str, Levels] | None = None
    ramp: float | None = None
    readings: int | list[str] | None = None
    units: str = "1"
    interval: float | None = None
    timeout: float = Field(default=5, ge=0.001)
    identity: str = ""
    setup: list[str] = []
    teardown: list[str] = []
    errors: str | None = None
    termination: str = "\n"
    library: str = ""
    knobs: dict[str, KnobTable] = {}


def read_instrument(path: PathLike) -> Instrument:
    """Read the TOML file of a SCPI instrument. This contacts nothing."""
    file = local(path)
    with blaming(str(path)):
        asked = _checked(read_toml(file))
        link = ScpiLink(asked)
        knobs = {
            key: Knob(
                partial(link.turn, knob.set), (knob.limits[0], knob.limits[1]), knob.value, knob.log
            )
            for key, knob in asked.knobs.items()
        }
        levels = asked.limits, asked.rest, asked.span, asked.ramp
        name = asked.name or file.stem
        made = described(link, name, *levels, asked.readings, asked.units, asked.interval, knobs)
        if len(link.setters) != len(made.rest):
            requirement = f"hold a command for each of the {len(made.rest)} channels of the limits"
            raise must("set", requirement, f"{len(link.setters)} long", "Mend one of the two")
        holes = [("set", command, "{input}") for command in link.setters]
        holes += [(f"knobs.{key}.set", knob.set, "{value}") for key, knob in asked.knobs.items()]
        for key, command, hole in holes:
            if hole not in command:
                raise must(key, f"hold {hole}", repr(command), "Put it where the number goes")
        for command in (command for command in link.setters if "?" in command):
            remedy = "Move the query to read, since its answer would count as a reading"
            raise must("set", "hold no query", repr(command), remedy)
        if "::" not in asked.address or re.search("[?*]", asked.address):
            remedy = "Write it as in TCPIP0::HOST::5025::SOCKET; rcsub never searches for one"
            raise must("address", "name one instrument", repr(asked.address), remedy)
    return made


def _checked(table: dict[str, Any]) -> InstrumentFile:
    if "address" not in table and table.keys() & {"contenders", "tasks"}:
        raise must("The file", "describe an instrument", "a study", "Give it to `rcsub run`")
    try:
        return InstrumentFile.model_validate(table)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        in_knob = fault["loc"][0] == "knobs"
        key = ".".join(map(str, fault["loc"][: 3 if in_knob else 1]))
        if fault["type"] == "extra_forbidden":
            raise unknown(
                "key", key, (KnobTable if in_knob else InstrumentFile).model_fields
            ) from None
        raise UsageError(f"{explain(fault, key)} See docs/instruments.md.") from None


class ScpiLink(Link):
    """A query is never sent twice, since its late answer would then stand for the next row."""

    def __init__(self, file: InstrumentFile) -> None:
        self._file, self._awaiting = file, False
        self.setters = [file.set] if isinstance(file.set, str) else file.set
        turns = [knob.set for knob in file.knobs.values()]
        self.commands = [file.address, file.identity, self.setters, file.read, file.setup, turns]
        self._resource: Any = None

    def open(self) -> None:
        self._resource, self._awaiting = self._connected(), False

    def prepare(self, rest: Floats) -> None:
        """One command may reset the level, as *RST does, before the next turns the output on."""
        with self._explained("the setup"):
            self._resource.write(self._setting(rest))
            for command in self._file.setup:
                self._send(command)
                self._resource.write(self._setting(rest))

    def turn(self, command: str, value: float) -> None:
        with self._explained("a knob"):
            self._send(command.replace("{value}", repr(float(value))))

    def measure(self, block: Floats) -> tuple[Any, Floats]:
        """Setting and reading share a message: a write and then a query can take 45 ms on TCP."""
        rows, seconds, hold = [], np.empty(len(block)), self._file.interval
        start = applied = time.perf_counter()
        for step, level in enumerate(block):
            with self._explained(f"step {step}"):
                self.level, message = level, [self._setting(level), self._file.read]
                if hold:  # each message reads at the end of one hold, and begins the next
                    if not step:
                        self._resource.write(message[0])
                    time.sleep(max(applied + hold - time.perf_counter(), 0))
                    message = [self._file.read, *map(self._setting, block[step + 1 : step + 2])]
                    self.level = block[min(step + 1, len(block) - 1)]
                applied = time.perf_counter()
                rows.append(self._numbers(self._ask(_joined(message)), step))
            seconds[step] = applied - start
        if len(block) > 1:  # a closed loop's single steps follow a longer block
            self._require_no_more_answers()
        self._require_no_error()
        if hold and len(block) > 10 and (pace := np.median(np.diff(seconds))) > 1.1 * hold + 2e-4:
            raise InstrumentError(
                f"A step of {self._file.address} must take its interval of {hold:g} s, but it "
                f"takes {pace:.3g} s. Lengthen the interval, or make the reading quicker."
            )
        return rows, seconds

    def wind_down(self, ramp: Floats) -> None:
        """Writes need no answer, so they go out even if the instrument has fallen silent."""
        left = list(ramp)
        try:
            if lost := self._awaiting and not self._answers():
                self._reconnected()
            try:
                self._descend(left)
            except Exception:
                if lost or not self._reconnected():
                    raise
                # A lost connection shows only at the write after the one that it swallowed.
                self._descend(list(ramp[-len(left) - 2 :] if left else ramp[-1:]))
        finally:
            with suppress(Exception):
                self._resource.close()

    def _descend(self, left: list[Floats]) -> None:
        """Takes each level off `left` once it is written."""
        while left:
            self._resource.write(self._setting(left[0]))
            del left[0]
            if left:
                time.sleep(self._file.interval or _RAMP_PAUSE_S)
        for command in self._file.teardown:
            self._resource.write(command)
        if not self._answers():
            raise InstrumentError("the command was sent, but no answer confirms it")

    def _reconnected(self) -> bool:
        try:
            self._resource, lost = self._connected(), self._resource
        except InstrumentError:
            return False
        with suppress(Exception):
            lost.close()
        return True

    def _connected(self) -> Any:
        try:
            import pyvisa
        except ImportError:
            remedy = 'Run `pip install ".[visa]"`'
            raise must("PyVISA", "be installed for an instrument's file", "not", remedy) from None
        file, resource = self._file, None
        try:
            with self._explained("*IDN?"):
                resource = pyvisa.ResourceManager(file.library).open_resource(
                    file.address,
                    open_timeout=round(1000 * file.timeout),
                    timeout=1000 * file.timeout,
                    read_termination=file.termination,
                    write_termination=file.termination,
                )
                resource.write("*IDN?")  # type: ignore[attr-defined]
                # Readings may be left from an earlier program on a serial line.
                named = (answer for answer in _answers_of(resource) if _parsed(answer) is None)
                self.identity = next(named, "")
            if not self.identity or file.identity not in self.identity:
                raise InstrumentError(
                    f"The instrument at {file.address} must be {file.identity or 'named'}, but it "
                    f"answers *IDN? with {self.identity[:80]!r}. Check the address."
                )
        except BaseException:
            with suppress(Exception):
                resource.close()  # type: ignore[union-attr]
            raise
        return resource

    def _answers(self) -> bool:
        """Whether it still gives its name, after any late answers, and so has done all before."""
        with suppress(Exception):
            self._resource.write("*IDN?")
            return self.identity in _answers_of(self._resource)
        return False

    def _ask(self, query: str) -> str:
        self._awaiting = True
        answer = str(self._resource.query(query)).strip()
        self._awaiting = False
        return answer

    def _send(self, command: str) -> None:
        """The answer to a query such as *OPC? must not be left to stand for the first row."""
        (self._ask if "?" in command else self._resource.write)(command)

    def _require_no_more_answers(self) -> None:
        with self._explained("*IDN?"):
            answer = self._ask("*IDN?")
        if answer != self.identity:
            self._awaiting = True
            raise InstrumentError(
                f"{self._file.address} must answer {self._file.read} with one line, and a command "
                f"with none, but {answer[:80]!r} was left over, so the rows may be shifted. Check "
                "the commands in its file, and termination."
            )

    def _require_no_error(self) -> None:
        with self._explained("its errors"):
            answer = self._ask(self._file.errors) if self._file.errors else "0"
        if not re.match(r"[+-]?0\b", answer):
            raise InstrumentError(
                f"{self._file.address} must report no error, but it reports {answer[:200]!r}. "
                "Check the commands in its file."
            )

    def _numbers(self, answer: str, step: int) -> list[float]:
        if (numbers := _parsed(answer)) is None:
            raise InstrumentError(
                f"The answer to {self._file.read} must be numbers with commas between them, but at "
                f"step {step} it is {answer[:80]!r}. Set the instrument to send bare numbers."
            )
        return [number if abs(number) < _OVERLOAD else np.nan for number in numbers]

    def _setting(self, level: Floats) -> str:
        each = zip(self.setters, level.tolist(), strict=True)
        return _joined([command.replace("{input}", repr(value)) for command, value in each])

    @contextmanager
    def _explained(self, place: str) -> Iterator[None]:
        try:
            yield
        except InstrumentError:
            raise
        except Exception as error:  # each of PyVISA's back ends has its own
            self._awaiting = True
            raise InstrumentError(
                f"{self._file.address} must answer within {self._file.timeout:g} s, but at {place} "
                f"it did not ({error}). Check the connection or raise timeout, and run the same "
                "command to resume."
            ) from error


def _answers_of(resource: Any) -> Iterator[str]:
    return (str(resource.read()).strip() for _ in range(_MOST_STALE + 1))


def _parsed(answer: str) -> list[float] | None:
    try:
        return [float(cell) for cell in re.split(r"\s*[,;]\s*|\s+", answer)]
    except ValueError:
        return None


def _joined(commands: Sequence[str]) -> str:
    """After a semicolon, only a colon leads back to the root of the command tree."""
    rooted = (c if c.startswith((":", "*")) else f":{c}" for c in commands[1:])
    return ";".join([commands[0], *rooted])
