"""A semiconductor laser with delayed feedback and optical injection."""

import rcsub
from rcsub_laser._substrate import Laser

__all__ = ["Laser"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Laser]
