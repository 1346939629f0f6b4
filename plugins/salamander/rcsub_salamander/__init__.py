"""The spinal pattern generator of a salamander, and its switch from walking to swimming."""

import rcsub
from rcsub_salamander._gait_switch import GaitSwitch
from rcsub_salamander._substrate import Salamander

__all__ = ["GaitSwitch", "Salamander"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Salamander]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [GaitSwitch]
