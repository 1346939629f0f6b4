"""Draws soft-arm.png: the arm with its sensors, and what they read under random bits."""

from pathlib import Path

import numpy as np

import rcsub
from rcsub_soft_arm import SoftArm

arm, rng = SoftArm(), np.random.default_rng(0)
device = arm.device()
bits = rng.choice([-1.0, 1.0], (40, 1))
state, readings = device.run(device.initial_state(rng), bits, rng)

figure, ((body, traces),) = rcsub.new_figure(1, 2, size=(7.6, 4.2), width_ratios=(1, 2))
line = arm.centre_line(state)
body.set(facecolor="aliceblue", aspect="equal", xlim=(-0.15, 0.15), xlabel="x (m)", ylabel="y (m)")
body.fill(*arm.outline(line), color="silver", linewidth=0)
body.plot(0, 0, "o", color="black", markersize=9)
body.annotate("servo", (0.025, 0), va="center", fontsize=9)
left, right = np.split(arm.outline(line), 2, axis=1)
shown = 15
signals = readings[-shown:].reshape(-1, arm.sensors)
time = device.duration / arm.samples * np.arange(len(signals) + 1)
for k in range(arm.sensors):
    face, colour = (right[:, ::-1], left)[k % 2], rcsub.COLOURS[k]
    along = np.linspace(k + 0.1, k + 0.9, 9) * arm.segments / arm.sensors
    body.plot(*(np.interp(along, range(len(row)), row) for row in face), color=colour, linewidth=2)
    traces.plot(time[1:], 0.8 * signals[:, k] / np.ptp(signals[:, k]) - k, color=colour, lw=1)
traces.stairs(1.5 + 0.3 * bits[-shown:, 0], time[:: arm.samples], baseline=None, color="black")
traces.set_yticks([1.5, *-np.arange(arm.sensors)], ["input", *(f"bend{k}" for k in range(10))])
traces.set_xlabel("time (s); each trace is scaled to its range")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
