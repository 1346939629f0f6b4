"""What the experiments share: several bodies from one seed, and a picture of one."""

from typing import Any

import numpy as np

import rcsub
from rcsub import Floats


def body_seeds(seed: int, count: int) -> list[int]:
    """A seed for each body. A larger `count` begins with the same ones."""
    return [int(rcsub.stream(seed, "body", body).integers(2**32)) for body in range(count)]


def median_body(errors: Floats) -> int:
    """The body that figures show: the middle one by error, or the worse of the middle two."""
    return int(np.argsort(errors)[len(errors) // 2])


def draw_body(axis: Any, device: Any, channels: dict[str, slice]) -> None:
    """Draw a `SpringNetwork` at rest, marking the masses that each group of channels pushes."""
    points = device.points
    axis.plot(*points[device.ends].T, color="lightgrey", linewidth=0.8)
    axis.plot(*points[:-2].T, ".", color="grey")
    axis.plot(*points[-2:].T, "s", color="black", label="fixed")
    looks = ({"marker": "o", "markersize": 5}, {"marker": "o", "markersize": 9, "mfc": "none"})
    for (label, rows), look in zip(channels.items(), looks, strict=False):
        axis.plot(*points[:-2][device.weights[rows].any(axis=0)].T, ls="", label=label, **look)
    axis.set_aspect("equal")
    axis.set_axis_off()
    axis.legend(frameon=False, fontsize=8, ncols=3, loc="upper center", bbox_to_anchor=(0.5, 0))
