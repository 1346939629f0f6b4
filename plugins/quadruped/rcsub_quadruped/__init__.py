"""A four-legged body with a compliant spine as a reservoir."""

import rcsub
from rcsub_quadruped._spine import Spine
from rcsub_quadruped._substrate import Quadruped

__all__ = ["Quadruped", "Spine"]


@rcsub.hookimpl
def rcsub_substrates() -> list[type[rcsub.Substrate]]:
    return [Quadruped]


@rcsub.hookimpl
def rcsub_experiments() -> list[type[rcsub.Experiment]]:
    return [Spine]
