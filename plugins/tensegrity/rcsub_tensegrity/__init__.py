"""A tensegrity of six bars, whose cables drive it and sense it."""

import rcsub
from rcsub_tensegrity._substrate import Tensegrity

__all__ = ["Tensegrity"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Tensegrity]
