"""Memristive networks of nanowires as reservoirs."""

import rcsub
from rcsub_nanowire._substrate import Nanowire

__all__ = ["Nanowire"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Nanowire]
