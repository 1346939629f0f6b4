"""Chaotic recurrent networks, and three ways to tame them: FORCE, innate training, itinerancy."""

import rcsub
from rcsub_chaos._experiments.force import Force, LimitCycles
from rcsub_chaos._substrate import Chaotic

__all__ = ["Chaotic"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Chaotic]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [Force, LimitCycles]
