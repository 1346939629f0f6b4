"""Chaotic recurrent networks, and three ways to tame them: FORCE, innate training, itinerancy."""

import rcsub
from rcsub_chaos._experiments.coupled_maps import CoupledMaps
from rcsub_chaos._experiments.flows import ChaoticFlows
from rcsub_chaos._experiments.force import Force, LimitCycles
from rcsub_chaos._experiments.innate import Innate
from rcsub_chaos._experiments.itinerancy import Itinerancy
from rcsub_chaos._innate.cued import Cued
from rcsub_chaos._innate.training import train_innate, train_outputs
from rcsub_chaos._itinerancy.chain import follow_matrix
from rcsub_chaos._itinerancy.embedding import embed
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._itinerancy.itinerary import Itinerary
from rcsub_chaos._itinerancy.sequence import follow_sequence
from rcsub_chaos._substrate import Chaotic
from rcsub_chaos._training import TrainingError

__all__ = [
    "Chaotic",
    "Cued",
    "Itinerant",
    "Itinerary",
    "TrainingError",
    "embed",
    "follow_matrix",
    "follow_sequence",
    "train_innate",
    "train_outputs",
]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Chaotic, Cued, Itinerant]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [Force, LimitCycles, Innate, Itinerancy, CoupledMaps, ChaoticFlows]
