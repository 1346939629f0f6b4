"""Surface waves in a tank as a reservoir."""

import rcsub
from rcsub_liquid._substrate import Liquid

__all__ = ["Liquid"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Liquid]
