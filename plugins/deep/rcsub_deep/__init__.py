"""Dynamical systems as the layers of a deep network, trained through by backpropagation.

The experiments register without JAX. Every other name loads it on first use.
"""

from typing import Any

import lazy_loader

import rcsub
from rcsub_deep._extra import require_jax
from rcsub_deep._map import MnistMap as MnistMap
from rcsub_deep._mnist import load_mnist as load_mnist
from rcsub_deep._table import MnistTable as MnistTable

_load, _, _NEED_JAX = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in _NEED_JAX:
        require_jax(f"rcsub_deep.{name}")
    return _load(name)


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [MnistTable, MnistMap]
