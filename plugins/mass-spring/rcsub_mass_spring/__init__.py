"""Networks of masses and nonlinear springs as reservoirs."""

import rcsub
from rcsub_mass_spring._multitasking import Multitasking
from rcsub_mass_spring._oscillator import BodyOscillator
from rcsub_mass_spring._substrate import MassSpring

__all__ = ["BodyOscillator", "MassSpring", "Multitasking"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [MassSpring]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [Multitasking, BodyOscillator]
