"""Generating a signal of the user's own: from a file, an array or a differential equation."""

import runpy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from rcsub._base.arrays import Floats, as_floats, as_series
from rcsub._base.errors import must, unknown
from rcsub._base.resources import require_memory
from rcsub._devices.drive import Drive
from rcsub._io.clocks import is_clock
from rcsub._model.parameters import ArrayParam, param
from rcsub._readout.columns import as_table
from rcsub._tasks.generative import Generative
from rcsub._tasks.kinds import TaskKind
from rcsub._tasks.metrics import Metric
from rcsub._tasks.split import Split, share_out
from rcsub._tasks.valid_time import THRESHOLD, valid_time, valid_time_metric

_STEPS, _LONGEST_HORIZON, _MOST_EVALUATIONS = 10_000, 3000, 2000
_TEST_TIMES, _TRAINING_TIMES, _HORIZON_TIMES = 6, 10, 45
"""In Lyapunov times: the least for the test and for training, and the longest default free run."""

_ORIGINS = ("path", "columns", "rhs", "initial", "steps")


class Generate(Generative):
    """Generating your own signal: how long a free run stays valid, and its climate.

    The signal comes from a file, an array, or an equation dx/dt = rhs(t, x). A run is valid until
    the RMS over the standardised channels of its error passes the threshold. The score is the mean
    over the starts. One long free run is compared with the signal's distribution and spectrum.
    """

    name = "generate"
    lengths = None

    path: str | None = param(None, "A file that holds the signal.", identity=False)
    columns: str | None = param(None, "Its columns; by default all but a clock.", identity=False)
    signal: ArrayParam | None = param(None, "The signal, (time,) or (time, channel).")
    rhs: str | None = param(None, "A function rhs(t, x), or FILE.py:NAME.", identity=False)
    initial: tuple[float, ...] | None = param(None, "Where its solution starts.", identity=False)
    steps: int | None = param(
        None, "How many rows of it to keep; by default 10,000.", ge=100, identity=False
    )
    interval: float | None = param(None, "The time between rows; by default a file's own.", gt=0)
    tick: float | None = param(None, "Read from a file: the step of its clock.", gt=0)
    lyapunov_time: float | None = param(None, "If given, the unit of the valid time.", gt=0)
    threshold: float = param(
        THRESHOLD, "The error that ends it, in standard deviations.", gt=0, le=5
    )
    horizon: int | None = param(
        None, "The length of a free run; by default half the test.", unit="steps", ge=1
    )
    starts: int = param(10, "Free runs, from evenly spread test rows.", ge=1)
    climate: int = param(
        5000, "The free run whose climate is judged; 0 for none.", unit="steps", ge=0
    )
    names: tuple[str, ...] | None = param(None, "Of the channels; by default a file's own.")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: dict[str, Any]) -> dict[str, Any]:
        if isinstance(given.get("initial"), str):
            given = given | {"initial": given["initial"].strip("()[]").split(",")}
        if (signal := given.get("signal")) is not None:
            values, names = as_table(signal, "The signal")
            return {"names": names} | given | {"signal": _varying(values, names)}
        if given.get("path") is not None and given.get("rhs") is not None:
            raise must("Either path or rhs", "give the signal", "both", "Leave out one of the two")
        if given.get("rhs") is not None:
            return given | _solved(given)
        if given.get("path") is None:
            return given
        from rcsub._io.series import read_signal

        columns = None if given.get("columns") is None else str(given["columns"])
        read = read_signal(given["path"], columns)
        found = {"path": str(given["path"]), "signal": _varying(read.values, read.names)}
        return {"tick": read.interval, "names": read.names} | given | found | {"columns": columns}

    def replace(self, **changes: Any) -> Self:
        anew = changes.keys() & {*_ORIGINS, *(["interval"] if self.rhs else [])}
        if not anew and "signal" not in changes:
            return super().replace(**changes)
        kept = {key: v for key, v in self.given.items() if key not in ("signal", "names", "tick")}
        return type(self)(**kept | changes)

    @property
    def metric(self) -> Metric:  # type: ignore[override]
        unit = "time units" if self._interval else "steps"
        unit = "Lyapunov times" if self.lyapunov_time else unit
        return valid_time_metric(unit, self._step, self.threshold)

    @property
    def split(self) -> Split:
        return share_out(len(self._signal) - 1, self.washout, self.train, self.test)

    def resolved(self, width: int, rows: int | None = None) -> Self:
        task, longest = super().resolved(width, rows), _LONGEST_HORIZON
        if self.lyapunov_time:
            self._require_long_enough(task.split)
            longest = round(_HORIZON_TIMES / self._step)
        return task.replace(horizon=self.horizon or min(task.split.test // 2, longest))

    def best_score(self, terms: int) -> float | None:
        return self.horizon and self.horizon * self._step

    def data_are_fixed(self) -> bool:
        return True

    def task_kind(self) -> TaskKind:
        channels = 1 if self.signal is None else self.signal.shape[1]
        return valid_time(
            self.horizon or 1, self.starts, self._step, channels, self.climate, self.threshold
        )

    def series(self, samples: int, rng: np.random.Generator) -> Floats:
        _varying(self._signal[self.split.training], self.names)
        return self._signal[:samples]

    def drive(self, rng: np.random.Generator) -> Drive:
        return replace(super().drive(rng), outputs=self.names)

    @property
    def _signal(self) -> Floats:
        if self.signal is None:
            remedy = "Write generate:path=FILE, or give signal or rhs"
            raise must("The signal of generate", "be given", "missing", remedy)
        return self.signal

    @property
    def _interval(self) -> float | None:
        return self.interval or self.tick

    @property
    def _step(self) -> float:
        """One row, in the unit of the valid time."""
        return (self._interval or 1) / (self.lyapunov_time or 1)

    def _require_long_enough(self, split: Split) -> None:
        train, test = split.train * self._step, split.test * self._step
        if train < _TRAINING_TIMES or test < _TEST_TIMES or self._step > 1:
            unit = f"time, with {self._interval:g} between rows" if self._interval else "rows"
            raise must(
                "The signal of generate",
                f"hold {_TRAINING_TIMES} Lyapunov times for training and {_TEST_TIMES} for the "
                "test, each of a row or more",
                f"{train:.3g} and {test:.3g} long, at {1 / self._step:.3g} rows each",
                f"Use a longer series, or check that lyapunov_time is counted in {unit}",
            )


def _varying(values: Any, names: Any) -> Floats:
    signal = as_series(values, "The signal")
    if not (spans := np.ptp(signal, axis=0)).all():
        channel = names[spans.argmin()] if names else spans.argmin()
        remedy = "Leave it out, since an error there has no scale"
        raise must(f"Channel {channel} of the signal", "vary", "constant", remedy)
    for index in (index for index, channel in enumerate(signal.T) if is_clock(channel)):
        thing = f"Channel {names[index] if names else index} of the signal"
        raise must(thing, "rise and fall", "only rising, as a clock is", "Leave it out")
    return values if isinstance(values, np.ndarray) and values.ndim == 2 else signal


def _function(rhs: Any) -> Callable[[float, Floats], Any]:
    if callable(rhs):
        return rhs  # type: ignore[no-any-return]
    file, _, name = str(rhs).rpartition(":")
    if not (file.endswith(".py") and Path(file).expanduser().is_file()):
        raise must("rhs", "be a function, or FILE.py:NAME", repr(rhs), "Check the path")
    try:
        members = runpy.run_path(str(Path(file).expanduser()))
    except Exception as error:
        raise must(file, "run", f"stopped by {error!r}", "Mend it") from None
    if not callable(members.get(name)):
        raise unknown("function", name, [key for key, each in members.items() if callable(each)])
    return members[name]  # type: ignore[no-any-return]


def _solved(given: dict[str, Any]) -> dict[str, Any]:
    """The solution by DOP853, to a relative 1e-12. A fifth more comes first, as the transient."""
    from scipy.integrate import solve_ivp

    for key in (key for key in ("initial", "interval") if given.get(key) is None):
        raise must(key, "be given with rhs", "missing", "Add it, as in initial=1,1,0,interval=0.1")
    rhs, start = _function(given["rhs"]), as_floats(np.array(given["initial"], float), "initial")
    steps, interval = int(given.get("steps") or _STEPS), float(given["interval"])
    require_memory(100 * steps * start.size, "The solution of rhs", "Lower steps")
    times, calls = interval * np.arange(steps + steps // 5), 0

    def velocity(t: float, x: Floats) -> Any:
        nonlocal calls
        if (calls := calls + 1) > _MOST_EVALUATIONS * (t / interval + 100):
            raise ArithmeticError(
                f"over {_MOST_EVALUATIONS} evaluations a row, as if it were stiff"
            )
        return np.reshape(rhs(t, x), x.shape)

    try:
        with np.errstate(all="ignore"):
            found = solve_ivp(
                velocity, times[[0, -1]], start, "DOP853", times, rtol=1e-12, atol=1e-14
            )
        fault = None if found.success else f"lost near t = {max(found.t, default=0):g}"
    except Exception as error:
        fault = f"stopped by {error!r}"
    if fault:
        remedy = f"Check that rhs(t, x) returns {start.size} rates, and that x stays bounded"
        raise must("The solution of rhs", "exist", fault, remedy)
    name = given["rhs"] if isinstance(given["rhs"], str) else getattr(rhs, "__name__", "function")
    return {"rhs": name, "initial": start.tolist(), "signal": _varying(found.y.T[-steps:], None)}
