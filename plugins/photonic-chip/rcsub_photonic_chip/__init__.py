"""A passive, coherent network of waveguides as a reservoir."""

import rcsub
from rcsub_photonic_chip._substrate import PhotonicChip

__all__ = ["PhotonicChip"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [PhotonicChip]
