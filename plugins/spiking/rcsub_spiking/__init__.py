"""A liquid of integrate-and-fire neurons as a reservoir."""

import rcsub
from rcsub_spiking._substrate import Spiking

__all__ = ["Spiking"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Spiking]
