"""A measured table of responses to pulse patterns, as a device."""

import rcsub
from rcsub_pulse_table._substrate import PulseTable


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [PulseTable]
