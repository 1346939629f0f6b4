"""What a user's model does in a short trial.

No hash of files sees an environment variable, a value that a script has set, or a file that `build`
reads. So a model's behaviour is part of its runs' ids, and a worker must show the same behaviour.
"""

import os
import platform
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rcsub._base.arrays import digest
from rcsub._base.errors import UsageError
from rcsub._base.seeds import stream
from rcsub._base.threads import one_blas_thread
from rcsub._devices.substrate import Substrate, operating_conditions
from rcsub._model.code import own_modules
from rcsub._model.model import classes_in
from rcsub._readout.fitting import ReadoutSettings
from rcsub._readout.measurement import Measurement
from rcsub._run.run import Run, score
from rcsub._sources.taps import DelayLine
from rcsub._sources.yardsticks import PastInputs

_SEED, _DRAWS = 2**40, 10
_STRETCHES = (16, 484)
"""Steps that are compared on any machine, and further ones, in which chaos parts two processors."""

_DIGITS = 9


@dataclass(frozen=True)
class Behaviour:
    """A model's behaviour on one kind of machine.

    Attributes:
        name: Of the model, for messages.
        measure: Repeats the trial.
        early, whole: Hashes of what any processor must agree on, and of everything.
    """

    name: str
    classes: Sequence[type]
    measure: Callable[[], list[Any]]
    early: str = ""
    whole: str = ""
    machine: str = ""

    def measured(self) -> "Behaviour":
        if "numba" in sys.modules:
            from rcsub._base.kernels import require_current

            require_current(module for cls in self.classes for module in own_modules(cls))
        try:
            with one_blas_thread(), np.errstate(all="ignore"), redirect_stdout(sys.stderr):
                found = self.measure()
        except Exception as error:  # the runs themselves will report it
            found = [type(error).__name__]
        machine = f"{platform.node()} {np.__version__}"
        return replace(self, early=digest(found[0]), whole=digest(found), machine=machine)

    def require_same_here(self) -> None:
        here = self.measured()
        same = (
            here.whole == self.whole if here.machine == self.machine else here.early == self.early
        )
        if not same:
            raise UsageError(
                f"{self.name} must behave in a worker as it does in this process, but it does "
                "not. It may depend on a value that a script has set, on a file or a variable that "
                "the worker lacks, or on random numbers that are not from `rng`. Make that a "
                "parameter, or use --jobs 1."
            )


_shown: set[tuple[str, str]] = set()


class Promise(NamedTuple):
    """How a job's models behaved in the process that gave it its id."""

    command: str
    process: tuple[str, int]
    behaviours: Sequence[Behaviour]

    def require_kept(self) -> None:
        """Another process shows each behaviour once in a command."""
        for each in self.behaviours if self.process != (platform.node(), os.getpid()) else ():
            if (self.command, each.whole) not in _shown:
                each.require_same_here()
                _shown.add((self.command, each.whole))


def count_channels(run: Run) -> int:
    with suppress(Exception):  # the run itself will report it
        return run.drive().n_channels
    return 1


def of_substrate(substrate: Substrate, n_inputs: int) -> Behaviour:
    measure = partial(_driven, substrate, n_inputs)
    return Behaviour(substrate.name, classes_in(substrate), measure).measured()


def of_task(run: Run) -> Behaviour:
    """The task scores a delay line of two taps, which takes in its data, kind and metric."""
    line = PastInputs(DelayLine(width=2 * count_channels(run), choose=False))
    replicate = replace(run.replicate, seed=_SEED)
    plain = Run(line, run.task, Measurement(), ReadoutSettings(ridge=1.0), replicate)
    return Behaviour(run.task.name, classes_in(run.task), partial(_scored, plain)).measured()


def _driven(substrate: Substrate, n_inputs: int) -> list[Any]:
    for seed in range(_SEED, _SEED + _DRAWS):
        with suppress(UsageError):
            device = substrate.device(n_inputs, seed)
            break
    rng = stream(seed, "behaviour")
    state, found = device.initial_state(rng), []
    for steps in _STRETCHES:
        state, readings = device.run(state, rng.uniform(-1, 1, (steps, n_inputs)), rng)
        found.append(_summary(readings))
    scales = [scale or 0 for scale in device.each_full_scale()]
    found[0] += [list(device.labels), device.each_unit(), device.reading_order(rng)]
    found[0] += [_summary([*scales, device.duration or 0]), substrate.mismatched_parameters()]
    if conditions := operating_conditions(substrate):
        noisy, rng = substrate.replace(**conditions).device(n_inputs, seed), stream(seed, "noise")
        _, readings = noisy.run(noisy.initial_state(rng), np.zeros((_STRETCHES[0], n_inputs)), rng)
        found.append(_summary(readings))
    return found


def _scored(run: Run) -> list[Any]:
    result, metric = score(run), run.task.metric
    drive, targets = result.drive, run.replicate.input.targets(run.task, result.drive)
    errors = 0.01 * targets.std() * stream(_SEED, "behaviour").standard_normal(targets.shape)
    trial = 0 if drive.trial is None else drive.trial
    data: list[ArrayLike] = [drive.input, drive.low, drive.high, drive.lead_in, trial, targets]
    data.append(metric.by_target(targets + errors, targets))
    flags = [value for value in vars(metric).values() if not callable(value)]
    found: list[Any] = [[*map(_summary, data), repr(flags)]]
    if each := result.found:
        found += [_summary([each.value, each.loss, *each.details.values(), *each.by_target])]
    return found


def _summary(values: ArrayLike) -> list[Any]:
    """Two weighted sums to nine digits, which round-off leaves alone and any real change moves."""
    flat = np.ravel(np.asarray(values, dtype=np.float64))
    finite = np.where(np.isfinite(flat), flat, 0)
    weights = np.random.default_rng(0).uniform(1, 2, flat.size)
    sums = np.abs(finite) @ weights, (finite + np.abs(finite).max(initial=0)) @ weights
    return [np.shape(values), int(np.isfinite(flat).sum()), *(f"{s:.{_DIGITS}g}" for s in sums)]
