"""Arrays of spin-torque oscillators and nanomagnets as reservoirs."""

import rcsub
from rcsub_spin_torque._substrate import SpinTorque

__all__ = ["SpinTorque"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [SpinTorque]
