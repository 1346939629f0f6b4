"""The echo state network, the reference that physical reservoirs are compared with."""

import rcsub
from rcsub_esn._edge_of_chaos import EdgeOfChaos
from rcsub_esn._substrate import ESN

__all__ = ["ESN", "EdgeOfChaos"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [ESN]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [EdgeOfChaos]
