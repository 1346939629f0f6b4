"""Dynamical systems as the layers of a deep network, trained through by backpropagation.

The experiments register without JAX. Every other name loads it on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

import rcsub
from rcsub_deep._extra import require_jax
from rcsub_deep._map import MnistMap as MnistMap
from rcsub_deep._mnist import load_mnist as load_mnist
from rcsub_deep._table import MnistTable as MnistTable

if TYPE_CHECKING:
    from rcsub_deep._classifier import Classifier as Classifier
    from rcsub_deep._dynamics import FeedForwardESN as FeedForwardESN
    from rcsub_deep._dynamics import Flow as Flow
    from rcsub_deep._dynamics import Lorenz96 as Lorenz96
    from rcsub_deep._dynamics import Map as Map
    from rcsub_deep._layers import Convolution as Convolution
    from rcsub_deep._layers import Dynamics as Dynamics
    from rcsub_deep._layers import Sigmoid as Sigmoid
    from rcsub_deep._lyapunov import lyapunov_exponent as lyapunov_exponent
    from rcsub_deep._oscillators import Oscillators as Oscillators
    from rcsub_deep._schedule import Schedule as Schedule

_EXPORTS = {
    "_classifier": ("Classifier",),
    "_dynamics": ("FeedForwardESN", "Flow", "Lorenz96", "Map"),
    "_layers": ("Convolution", "Dynamics", "Sigmoid"),
    "_lyapunov": ("lyapunov_exponent",),
    "_oscillators": ("Oscillators",),
    "_schedule": ("Schedule",),
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # hidden, so that a type checker still catches a misspelt name

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module 'rcsub_deep' has no attribute {name!r}")
        require_jax(f"rcsub_deep.{name}")
        return getattr(import_module(f"rcsub_deep.{_MODULES[name]}"), name)


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [MnistTable, MnistMap]
