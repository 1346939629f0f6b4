"""Networks of masses and nonlinear springs as reservoirs."""

import rcsub
from rcsub_mass_spring._substrate import MassSpring

__all__ = ["MassSpring"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [MassSpring]
