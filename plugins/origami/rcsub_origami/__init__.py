"""A sheet folded in the Miura-ori pattern."""

import rcsub
from rcsub_origami._substrate import Origami

__all__ = ["Origami"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Origami]
