"""A time-multiplexed vortex spin-torque oscillator as a reservoir."""

import rcsub
from rcsub_vortex._substrate import Vortex

__all__ = ["Vortex"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Vortex]
