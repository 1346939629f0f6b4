"""The nonlinear vector autoregression of next-generation reservoir computing."""

import rcsub
from rcsub_nvar._ng_rc import NextGeneration
from rcsub_nvar._substrate import NVAR


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [NVAR]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [NextGeneration]
