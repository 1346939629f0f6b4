"""Draw nanowire.png, the default network. Given a recording, also draw nanowire-memory.png.

python docs/images/nanowire.py [recording.zarr]
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection

import rcsub

HERE = Path(__file__).parent
RECORDED_DRIVE = "nanowire:bias=2.5,amplitude=0.3,hold=0.2"


def draw_network():
    figure, ((axis,),) = rcsub.new_figure(size=(5.6, 4.6))
    device, rng = rcsub.substrate("nanowire", probes=14).device(), np.random.default_rng(0)
    everywhere = replace(device, probes=np.arange(len(device.wires), dtype=np.uint32))
    g, volts = everywhere.run(device.initial_state(rng), np.ones((20, 1)), rng)

    wires, pads = 1e6 * device.wires, 1e6 * device.pads
    lines = axis.add_collection(LineCollection(wires, array=volts[-1], linewidths=0.9))
    (a, a_tip), (b, b_tip) = wires[device.ends[g > 0.05].T].transpose(0, 2, 1, 3)
    shares = np.linalg.solve(np.stack([a_tip - a, b - b_tip], axis=2), (b - a)[..., None])
    junctions = a + shares[:, 0] * (a_tip - a)
    axis.scatter(*junctions.T, s=14, color=rcsub.COLOURS[4], zorder=3, label="g > 0.05")
    axis.scatter(*pads[2:].T, s=45, facecolor="white", edgecolor="black", zorder=4, label="probe")
    axis.scatter(*pads[0], s=90, marker="^", color="black", zorder=4, label="source")
    axis.scatter(*pads[1], s=70, marker="s", color="black", zorder=4, label="ground")
    axis.set(aspect=1, xlabel="x (µm)", ylabel="y (µm)")
    figure.legend(loc="outside upper center", ncols=4, frameon=False, fontsize=9)
    figure.colorbar(lines, label="voltage (V)")
    figure.savefig(HERE / "nanowire.png", dpi=85)


def draw_memory(recording):
    contenders = {"recording": recording, "recorded drive": RECORDED_DRIVE, "default": "nanowire"}
    figure, (axes,) = rcsub.new_figure(1, 2, size=(8.4, 3), sharey=True)
    for axis, snr, title in zip(
        axes, ("ideal", None), ("Ideal readings", "As judged"), strict=True
    ):
        result = rcsub.compare(contenders, "memory", snr=snr, jobs=1, show_progress=False)
        for name in contenders:
            seeds = [None] if name == "recording" else range(10)
            curves = [result.run(name, "memory", seed)["score"].values[:12] for seed in seeds]
            low, median, high = np.percentile(curves, [0, 50, 100], axis=0)
            label = name if name == "recording" else f"model, {name}"
            axis.plot(range(1, 13), median, "o-", markersize=4, label=label)
            axis.fill_between(range(1, 13), low, high, alpha=0.15)
        axis.set(xlabel="delay (steps)", title=title)
    axes[0].set_ylabel("r²")
    axes[1].legend(frameon=False, fontsize=9)
    figure.savefig(HERE / "nanowire-memory.png", dpi=100)


draw_network()
if len(sys.argv) > 1:
    draw_memory(sys.argv[1])
