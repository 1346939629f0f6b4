"""The figure and the animation of `spine`."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.animation import FuncAnimation
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

import rcsub
from rcsub import Floats
from rcsub_quadruped._anatomy import FEET, FRAME, LEGS, PAIRS, SPINE
from rcsub_quadruped._gait import (
    LEAST_SPEED,
    MOST_ERROR,
    PUSH_DIRECTION,
    STRIDE,
    centre,
    heading,
)

_SHOWN = slice(-4 * STRIDE, 9 * STRIDE - 1)  # steps from the push
_BODY, _PUSH = rcsub.COLOURS[0], rcsub.COLOURS[4]
_READOUTS = {"trained": _BODY, "shuffled": rcsub.COLOURS[1], "disconnected": "grey"}
_VIEW = np.array([[0.94, -0.12], [0.34, 0.33], [0, 0.94]])
"""From (x, y, z) to the page, for a camera above the body's right and a little ahead of it."""
_TILE = 0.1  # m


def draw(walks: xr.Dataset) -> Figure:
    """The first body's commands, and every body's speed and error in each stride."""
    figure, ((commands,), (speeds,), (errors,)) = rcsub.new_figure(3, size=(8, 6.4))
    time = walks.attrs["hold"] * STRIDE * (walks["stride"].values + 0.5)
    _commands(commands, walks.isel(seed=0).sel(step=_SHOWN))
    commands.set_title("The first body's commands", loc="left", fontsize=10)
    for axis, key, limit in ((speeds, "speed", LEAST_SPEED), (errors, "error", MOST_ERROR)):
        for readout, colour in reversed(_READOUTS.items()):
            values = walks[key].sel(readout=readout).values.T
            axis.plot(time, values, color=colour, linewidth=0.8, alpha=0.7)
        axis.axhline(limit, color="black", linestyle=":", linewidth=1)
        axis.axvline(0, color=_PUSH, linewidth=1)
        axis.set(xlabel="time since the push (s)", xlim=time[[0, -1]])
    speeds.set_title(
        "Every body, in the same colours; criteria are dotted", loc="left", fontsize=10
    )
    speeds.set(ylabel="forward speed (m/s)")
    errors.set(ylabel="command's NRMSE", yscale="log")
    return figure


def animate(walks: xr.Dataset) -> FuncAnimation:
    """The first body in closed loop, through the push, in real time. The camera follows it."""
    shown = walks.isel(seed=0).sel(step=_SHOWN, readout=["trained"])
    steps, hold = shown["step"].values[::2], walks.attrs["hold"]
    places = shown["places"].values[::2]
    facing = heading(places[0])
    turn = np.array([[facing.real, -facing.imag, 0], [facing.imag, facing.real, 0], [0, 0, 1]])
    places = (places - centre(places[0]) * (1, 1, 0)) @ turn
    centres = centre(places)

    figure, ((scene,), (trace,)) = rcsub.new_figure(2, size=(4.8, 3.4), height_ratios=(5, 1))
    figure.set_dpi(80)
    scene.add_collection(LineCollection(list(_floor(centres) @ _VIEW), colors="0.85", linewidths=1))
    colours = [_BODY] * len(SPINE) + ["0.15"] * len(FRAME) + ["0.45"] * len(LEGS)
    springs = scene.add_collection(LineCollection([], colors=colours, linewidths=0.9))
    [feet] = scene.plot([], [], "o", color="black", markersize=4)
    arrow = {"arrowstyle": "-|>", "color": _PUSH, "linewidth": 3}
    hand = scene.annotate("", (0, 0), (0, 0), arrowprops=arrow, annotation_clip=False)
    blow = PUSH_DIRECTION * heading(places[np.searchsorted(steps, 0)])
    along = np.array([blow.real, blow.imag, 0]) @ _VIEW
    scene.set(aspect="equal")
    scene.set_axis_off()
    _commands(trace, shown)
    trace.set_yticks([0], ["command"])
    cursor = trace.axvline(0, color="black", linewidth=1)

    def show(frame: int) -> list[Any]:
        points, middle = places[frame] @ _VIEW, centres[frame] @ _VIEW
        springs.set_segments(points[PAIRS])
        feet.set_data(*points[FEET].T)
        x, y = centres[frame, :2] @ _VIEW[:2]
        scene.set(xlim=(x - 0.3, x + 0.3), ylim=(y - 0.09, y + 0.22))
        hand.xy, hand.xyann = middle - 0.17 * along, middle - 0.33 * along
        hand.set_visible(0 <= steps[frame] < STRIDE)
        cursor.set_xdata([hold * steps[frame]])
        return [springs, feet, hand, cursor]

    show(0)
    interval = round(2000 * hold) + 1  # ms; a GIF rounds it down to tens
    animation = FuncAnimation(figure, show, len(steps), interval=interval)
    # One draw settles the layout for every frame. Matplotlib also warns if there never is one.
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    return animation


def _floor(centres: Floats) -> Floats:
    """The joints between tiles, as (line, end, axis), as far as the camera sees."""
    reach = _TILE * np.ceil(np.abs(centres).max() / _TILE + 10)
    joints = np.arange(-reach, reach, _TILE)
    lines = np.array([[(at, -reach, 0), (at, reach, 0)] for at in joints])
    return np.concatenate([lines, lines[..., [1, 0, 2]]])


def _commands(axis: Any, walk: xr.Dataset) -> None:
    time, readouts = walk.attrs["hold"] * walk["step"].values, walk["readout"].values
    rows = -3 * np.arange(len(readouts))
    for row, readout, series in zip(rows, readouts, walk["command"].values, strict=True):
        axis.plot(time, row + series, color=_READOUTS[readout], linewidth=1)
    axis.axvline(0, color=_PUSH, linewidth=1)
    axis.set_yticks(rows, readouts)
    axis.set(xlabel="time since the push (s)", xlim=time[[0, -1]])
