"""The delay-loop reservoir: one nonlinear node, multiplexed in time."""

import rcsub
from rcsub_photonic._substrate import Photonic

__all__ = ["Photonic"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Photonic]
