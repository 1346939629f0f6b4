"""Any MuJoCo model with actuators and sensors as a reservoir."""

import rcsub
from rcsub_mujoco._substrate import MuJoCo

__all__ = ["MuJoCo"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [MuJoCo]
