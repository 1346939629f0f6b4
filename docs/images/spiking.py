"""Draw spiking.png: the column's wiring, and its spikes under a random input."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection

import rcsub

figure, ((column,), (drive,), (raster,)) = rcsub.new_figure(
    3, 1, size=(7.5, 5.2), height_ratios=(2, 0.6, 2.2)
)
device, rng = rcsub.substrate("spiking").device(), np.random.default_rng(0)
colours = np.array([rcsub.COLOURS[0], rcsub.COLOURS[4]])[device.kinds]

places = device.places @ np.array([[1, 0], [0, 1], [0.27, 0.25]])
first, target, _ = device.synapses
source = np.repeat(np.arange(len(first) - 1) // 2, np.diff(first))
axons = np.stack([places[source], places[target]], axis=1)
column.add_collection(LineCollection(axons, colors=colours[source], linewidths=0.5, alpha=0.3))
column.scatter(*places.T, c=colours, s=22, zorder=3)
column.set(aspect=1, title="135 neurons, excitatory (blue) and inhibitory (orange)")
column.set_axis_off()

inputs = np.repeat(rng.uniform(-1, 1, (30, 1)), device.steps, axis=0)
stepwise = replace(device, steps=1)
rates = stepwise.run(device.initial_state(rng), inputs, rng)[1][len(inputs) // 2 :]
step, neuron = np.nonzero(np.diff(rates, axis=0) > 0)
drive.plot(device.step * np.arange(len(rates)), inputs[-len(rates) :], color="black")
drive.set(ylabel="input", ylim=(-1.1, 1.1))
drive.tick_params(labelbottom=False)
raster.scatter(device.step * (step + 1), neuron, c=colours[neuron], s=2, linewidths=0)
raster.set(xlabel="time (ms)", ylabel="neuron")
raster.sharex(drive)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=76)
