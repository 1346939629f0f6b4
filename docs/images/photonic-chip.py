"""Draw photonic-chip.png: the swirl, and a pulse of light going round it."""

from pathlib import Path

import numpy as np

import rcsub

BLUE, ORANGE = rcsub.COLOURS[:2]
figure, ((chip, echo),) = rcsub.new_figure(1, 2, size=(8.4, 3.5), width_ratios=(1, 1.3))
device = rcsub.substrate("photonic-chip", side=4, depth=1).device()

row, column = np.divmod(np.arange(16), 4)
places = np.stack([column, -row], axis=1)
arrow = {"arrowstyle": "-|>", "color": BLUE, "shrinkA": 10, "shrinkB": 10, "linewidth": 1.5}
for to, source in np.argwhere(device.matrix):
    chip.annotate("", places[to], places[source], arrowprops=arrow)
chip.scatter(*places.T, s=300, color=ORANGE)
for node, place in enumerate(places):
    chip.text(*place, str(node), ha="center", va="center", fontsize=9)
chip.text(
    1.5, -3.6, "arrows: 2 cm spirals\nnodes: a feed and a photodiode", ha="center", va="center"
)
chip.set(aspect=1, xlim=(-0.4, 3.4), ylim=(-3.9, 0.3), title="The 4 × 4 swirl")
chip.set_axis_off()

rng, pulse = np.random.default_rng(0), np.array([[1.0]] + 15 * [[-1.0]])
currents = device.run(0 * device.initial_state(rng), pulse, rng)[1]
extent = (0, 16e9 * device.duration, 15.5, -0.5)
image = echo.imshow(1e6 * currents.T, aspect="auto", extent=extent, norm="log", vmin=1e-3)
echo.set(xlabel="time (ns)", ylabel="node", yticks=range(0, 16, 3), title="After one pulse")
figure.colorbar(image, label="photocurrent (µA)")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
