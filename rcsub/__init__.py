"""Compare reservoir computing substrates, simulated or measured, on equal terms.

This file is the whole public API. Each name loads on first use, so that `rcsub --help` and a
plugin that needs only the contract stay quick to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rcsub._arrays import Floats as Floats
    from rcsub._errors import DivergenceError as DivergenceError
    from rcsub._errors import RcsubError as RcsubError
    from rcsub._errors import StoreError as StoreError
    from rcsub._errors import UsageError as UsageError
    from rcsub._errors import must as must
    from rcsub._errors import unknown as unknown
    from rcsub._hooks import hookimpl as hookimpl
    from rcsub._jit import jit as jit
    from rcsub._params import ArrayParam as ArrayParam
    from rcsub._params import Range as Range
    from rcsub._params import param as param
    from rcsub._readout import Readout as Readout
    from rcsub._readout import fit as fit
    from rcsub._seeds import stream as stream
    from rcsub._states import Drive as Drive
    from rcsub._substrate import Device as Device
    from rcsub._substrate import Substrate as Substrate

_EXPORTS = {
    "_arrays": ("Floats",),
    "_errors": ("DivergenceError", "RcsubError", "StoreError", "UsageError", "must", "unknown"),
    "_hooks": ("hookimpl",),
    "_jit": ("jit",),
    "_params": ("ArrayParam", "Range", "param"),
    "_readout": ("Readout", "fit"),
    "_seeds": ("stream",),
    "_states": ("Drive",),
    "_substrate": ("Device", "Substrate"),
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
