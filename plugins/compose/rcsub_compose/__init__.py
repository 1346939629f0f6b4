"""Substrates that are made of other substrates."""

import rcsub
from rcsub_compose._delayed import Delayed
from rcsub_compose._multiplex import Multiplex
from rcsub_compose._several import Parallel, Series


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Series, Parallel, Multiplex, Delayed]
