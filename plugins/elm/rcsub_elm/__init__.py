"""The extreme learning machine."""

import rcsub
from rcsub_elm._substrate import ELM


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [ELM]
