"""The figure and the animation of `octopus`."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.animation import FuncAnimation
from matplotlib.figure import Figure

import rcsub
from rcsub_soft_arm._motor import PERIOD, PUSHING
from rcsub_soft_arm._substrate import TICK, SoftArm

_SHOWN = slice(-3 * PERIOD, 12 * PERIOD - 1)  # steps from the push
_ARM, _PUSH = rcsub.COLOURS[0], rcsub.COLOURS[4]


def draw(capacities: xr.Dataset, loops: xr.Dataset, arm: SoftArm) -> Figure:
    """Capacities against the hold, the arm's shapes, and the commands around the push."""
    figure, axes = rcsub.new_figure(2, 3, size=(9.6, 5.8), height_ratios=(3, 2))
    holds = capacities["tau_state"].values
    for axis, task in zip(axes[0], capacities["task"].values, strict=False):
        for key, label in (("capacity", "as judged"), ("capacity_ideal", "ideal")):
            scores = capacities[key].sel(task=task)
            [line] = axis.semilogx(holds, scores.median("seed"), label=label)
            axis.plot(holds, scores, ".", color=line.get_color(), alpha=0.4)
        axis.set(xlabel="tau_state (steps of 30 ms)", ylabel=f"{task} capacity", ylim=(0, None))
        axis.set_xticks(holds, map(str, holds))
        axis.minorticks_off()
    axes[0, 0].legend(frameon=False, fontsize=8, loc="lower left")

    shapes = axes[0, 2]
    for steps, colour, label in (
        (slice(0, 2 * PUSHING, 4), _PUSH, "pushed and let go"),
        (slice(-PERIOD, -1), _ARM, "one period"),
    ):
        for line in loops["centre_line"].sel(step=steps).values:
            [patch] = shapes.fill(*arm.outline(line), color=colour, alpha=0.3, linewidth=0)
        patch.set_label(label)
    shapes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    shapes.legend(frameon=False, fontsize=8, loc="lower right")

    for axis in axes[1, 1:]:
        axis.remove()
    axes[1, 0].set_subplotspec(axes[1, 0].get_gridspec()[1, :])
    _commands(axes[1, 0], loops["command"].isel(seed=0).sel(step=_SHOWN))
    axes[1, 0].set_title("Commands in closed loop, by what is read", loc="left", fontsize=10)
    return figure


def animate(loops: xr.Dataset, arm: SoftArm) -> FuncAnimation:
    """The first arm in closed loop, through the push, in real time."""
    shown = loops.isel(seed=0).sel(step=_SHOWN, reads=["arm"])
    lines, steps = shown["centre_line"].values, shown["step"].values
    figure, ((tank,), (trace,)) = rcsub.new_figure(2, size=(3.6, 4.2), height_ratios=(6, 1))
    figure.set_dpi(80)
    [body] = tank.fill(*arm.outline(lines[0]), color=_ARM, linewidth=0)
    tank.plot(0, 0, "o", color="black", markersize=9)
    arrow = {"arrowstyle": "-|>", "color": _PUSH, "linewidth": 2}
    hand = tank.annotate("", (0, 0), (0, 0), arrowprops=arrow)
    reach = 1.1 * arm.length
    tank.set(aspect="equal", xlim=(-0.4 * reach, 0.7 * reach), ylim=(-reach, 0.05 * reach))
    tank.set_axis_off()
    _commands(trace, shown["command"])
    trace.set_yticks([0], ["command"])
    cursor = trace.axvline(0, color="black", linewidth=1)

    def show(frame: int) -> list[Any]:
        body.set_xy(arm.outline(lines[frame]).T)
        middle = lines[frame, :, arm.segments // 2]
        hand.xy, hand.xyann = middle - (0.01, 0), middle - (0.08, 0)
        hand.set_visible(0 <= steps[frame] < PUSHING)
        cursor.set_xdata([TICK * steps[frame]])
        return [body, hand, cursor]

    interval = round(1000 * TICK) + 1  # ms; a GIF rounds it down to tens
    animation = FuncAnimation(figure, show, len(steps), interval=interval)
    # One draw settles the layout for every frame. Matplotlib also warns if there never is one.
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    return animation


def _commands(axis: Any, commands: xr.DataArray) -> None:
    time, rows = TICK * commands["step"].values, -3 * np.arange(commands.sizes["reads"])
    for row, series in zip(rows, commands.values, strict=True):
        axis.step(time, row + series, where="post", color="grey" if row else _ARM, linewidth=1)
    axis.axvspan(0, TICK * PUSHING, color=_PUSH, alpha=0.2, linewidth=0)
    axis.set_yticks(rows, commands["reads"].values)
    axis.set(xlabel="time since the push began (s)", xlim=time[[0, -1]])
