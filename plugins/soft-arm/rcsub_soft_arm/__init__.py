"""A silicone octopus arm in water as a reservoir."""

import rcsub
from rcsub_soft_arm._octopus import Octopus
from rcsub_soft_arm._substrate import SoftArm

__all__ = ["Octopus", "SoftArm"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [SoftArm]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [Octopus]
