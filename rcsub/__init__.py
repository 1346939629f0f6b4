"""Compare reservoir computing substrates, simulated or measured, on equal terms.

This file is the whole public API. Each name loads on first use, so that `rcsub --help` and a
plugin that needs only the contract stay quick to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rcsub._api import compare as compare
    from rcsub._api import estimate_study as estimate_study
    from rcsub._api import evaluate as evaluate
    from rcsub._api import run_study as run_study
    from rcsub._api import simulate as simulate
    from rcsub._arrays import Floats as Floats
    from rcsub._arrays import aligned_zeros as aligned_zeros
    from rcsub._arrays import as_floats as as_floats
    from rcsub._closed_loop.loop import ClosedLoop as ClosedLoop
    from rcsub._closed_loop.loop import close_loop as close_loop
    from rcsub._closed_loop.online import RLS as RLS
    from rcsub._closed_loop.phase import aligned_error as aligned_error
    from rcsub._diagnostics.echo import echo_state as echo_state
    from rcsub._diagnostics.ipc import processing_capacity as processing_capacity
    from rcsub._diagnostics.lyapunov import lyapunov_exponent as lyapunov_exponent
    from rcsub._dynamics import Diagnosis as Diagnosis
    from rcsub._dynamics import Sweep as Sweep
    from rcsub._dynamics import diagnose as diagnose
    from rcsub._dynamics import sweep as sweep
    from rcsub._errors import DivergenceError as DivergenceError
    from rcsub._errors import RcsubError as RcsubError
    from rcsub._errors import StoreError as StoreError
    from rcsub._errors import UsageError as UsageError
    from rcsub._errors import must as must
    from rcsub._errors import unknown as unknown
    from rcsub._experiment import Experiment as Experiment
    from rcsub._experiment import Finding as Finding
    from rcsub._experiment import Outcome as Outcome
    from rcsub._experiment import Setup as Setup
    from rcsub._hooks import hookimpl as hookimpl
    from rcsub._jit import jit as jit
    from rcsub._params import ArrayParam as ArrayParam
    from rcsub._params import Range as Range
    from rcsub._params import param as param
    from rcsub._progress import progress as progress
    from rcsub._readout import Readout as Readout
    from rcsub._readout import fit as fit
    from rcsub._recordings.assemble import recording as recording
    from rcsub._recordings.importing import import_recording as import_recording
    from rcsub._registry import substrate as substrate
    from rcsub._registry import substrates as substrates
    from rcsub._registry import task as task
    from rcsub._registry import tasks as tasks
    from rcsub._report.page import write_report as write_report
    from rcsub._report.style import COLOURS as COLOURS
    from rcsub._report.style import new_figure as new_figure
    from rcsub._reproduce import reproduce as reproduce
    from rcsub._result import Result as Result
    from rcsub._result import load as load
    from rcsub._seeds import stream as stream
    from rcsub._states import Drive as Drive
    from rcsub._steps import count_steps as count_steps
    from rcsub._store.archive import pack as pack
    from rcsub._store.datasets import open_states as open_states
    from rcsub._store.datasets import save_states as save_states
    from rcsub._store.store import Store as Store
    from rcsub._store.substrates import open_substrate as open_substrate
    from rcsub._store.substrates import save_substrate as save_substrate
    from rcsub._study.verify import verify as verify
    from rcsub._substrate import Device as Device
    from rcsub._substrate import Substrate as Substrate
    from rcsub._substrate import require_shapes as require_shapes
    from rcsub._tasks.base import Baseline as Baseline
    from rcsub._tasks.base import Score as Score
    from rcsub._tasks.base import Task as Task
    from rcsub._tasks.metrics import NMSE as NMSE
    from rcsub._tasks.metrics import NRMSE as NRMSE
    from rcsub._tasks.metrics import Metric as Metric
    from rcsub._teaching import FreeRun as FreeRun
    from rcsub._teaching import Generator as Generator
    from rcsub._teaching import force as force
    from rcsub._teaching import free_run as free_run
    from rcsub._teaching import teach as teach

_EXPORTS = {
    "_api": ("compare", "estimate_study", "evaluate", "run_study", "simulate"),
    "_arrays": ("Floats", "aligned_zeros", "as_floats"),
    "_closed_loop.loop": ("ClosedLoop", "close_loop"),
    "_closed_loop.online": ("RLS",),
    "_closed_loop.phase": ("aligned_error",),
    "_diagnostics.echo": ("echo_state",),
    "_diagnostics.ipc": ("processing_capacity",),
    "_diagnostics.lyapunov": ("lyapunov_exponent",),
    "_dynamics": ("Diagnosis", "Sweep", "diagnose", "sweep"),
    "_errors": ("DivergenceError", "RcsubError", "StoreError", "UsageError", "must", "unknown"),
    "_experiment": ("Experiment", "Finding", "Outcome", "Setup"),
    "_hooks": ("hookimpl",),
    "_jit": ("jit",),
    "_params": ("ArrayParam", "Range", "param"),
    "_progress": ("progress",),
    "_readout": ("Readout", "fit"),
    "_recordings.assemble": ("recording",),
    "_recordings.importing": ("import_recording",),
    "_registry": ("substrate", "substrates", "task", "tasks"),
    "_report.page": ("write_report",),
    "_report.style": ("COLOURS", "new_figure"),
    "_reproduce": ("reproduce",),
    "_result": ("Result", "load"),
    "_seeds": ("stream",),
    "_states": ("Drive",),
    "_steps": ("count_steps",),
    "_store.archive": ("pack",),
    "_store.datasets": ("open_states", "save_states"),
    "_store.store": ("Store",),
    "_store.substrates": ("open_substrate", "save_substrate"),
    "_study.verify": ("verify",),
    "_substrate": ("Device", "Substrate", "require_shapes"),
    "_tasks.base": ("Baseline", "Score", "Task"),
    "_tasks.metrics": ("Metric", "NMSE", "NRMSE"),
    "_teaching": ("FreeRun", "Generator", "force", "free_run", "teach"),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # hidden, so that a type checker still catches a misspelt name
    __all__ = sorted(_MODULES)

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'rcsub' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"rcsub.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__():
        return __all__
