"""The echo state network, the reference that physical reservoirs are compared with."""

import rcsub
from rcsub_esn._substrate import ESN

__all__ = ["ESN"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [ESN]
