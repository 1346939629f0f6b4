"""Draw vortex.png: the oscillator, and its response to three inputs."""

from pathlib import Path

import numpy as np
from matplotlib.patches import Circle

import rcsub

BLUE, ORANGE, GREEN = rcsub.COLOURS[:3]
figure, ((disc, trace),) = rcsub.new_figure(1, 2, size=(8.4, 3.3), width_ratios=(1, 1.5))

r, core = 0.5, 0.5 * np.exp(0.6j)
grid = np.add.outer(np.linspace(-1, 1, 15), 1j * np.linspace(-1, 1, 15))
z = grid[np.abs(grid) < 0.95]
spins = 1j * (z - core) * (1 - np.conj(core) * z)  # with an image vortex, tangent to the edge
spins /= np.abs(spins)
disc.add_patch(Circle((0, 0), 1, facecolor="#eef4fa", edgecolor="grey"))
disc.quiver(z.real, z.imag, spins.real, spins.imag, color=BLUE, pivot="middle", scale=34)
disc.add_patch(Circle((0, 0), r, fill=False, edgecolor=ORANGE, linestyle="--", linewidth=1.5))
disc.plot([0, core.real], [0, core.imag], "-o", color="black", markevery=[1])
disc.text(0.12, 0.22, "r", fontsize=12)
arrow = {"arrowstyle": "->", "color": "black"}
disc.annotate("", (-1, 0), (-1.9, 0), arrowprops=arrow)
disc.annotate("", (1.9, 0), (1, 0), arrowprops=arrow)
disc.text(-1.5, 0.1, "masked\ncurrent", ha="center", fontsize=9)
disc.text(1.5, 0.1, "voltage\nenvelope", ha="center", fontsize=9)
disc.plot([1.45, 1.45, -1.45, -1.45], [0, -1.3, -1.3, -0.2], color=GREEN)
disc.annotate("", (-1.45, 0), (-1.45, -0.3), arrowprops=arrow | {"color": GREEN})
disc.text(0, -1.53, "delayed feedback", ha="center", color=GREEN, fontsize=9)
disc.set(aspect=1, xlim=(-1.95, 1.95), ylim=(-1.6, 1.1), title="The free layer, from above")
disc.set_axis_off()

inputs = [0, 0, 0, 0, 1, -1, 0.3]
vortex = rcsub.substrate(
    "vortex:slot=3e-7,current=4.5e-3,modulation=3e-3,input_offset=0.8,feedback=6e-3", nodes=30
)
envelope = rcsub.simulate(vortex, inputs).states.values[4:]
for n, (s, volts) in enumerate(zip(inputs[4:], envelope, strict=True)):
    times = (30 * n + np.arange(1, 31)) * vortex.slot
    trace.plot(1e6 * times, 1e3 * volts, ".-", label=f"s = {s}")
trace.set(xlabel="time (µs)", ylabel="envelope (mV)", title="Three inputs, 30 slots each")
trace.set_ylim(0, 16)
trace.legend(ncols=3, frameon=False, fontsize=9, loc="upper center")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
