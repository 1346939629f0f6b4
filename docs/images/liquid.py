"""Draw liquid.png: the water's surface, and the frame that the camera takes of it."""

from pathlib import Path

import numpy as np

import rcsub

figure, ((tank, camera),) = rcsub.new_figure(1, 2, size=(8.4, 2.8), sharey=True)
device, rng = rcsub.substrate("liquid").device(), np.random.default_rng(0)
state, frames = device.run(device.initial_state(rng), rng.uniform(-1, 1, (30, 1)), rng)

height = 1e3 * device.surface(state, np.linspace(0, 0.3, 240), np.linspace(0, 0.2, 160))
most, frame = np.abs(height).max(), {"origin": "lower", "extent": (0, 30, 0, 20)}
image = tank.imshow(height.T, "RdBu", vmin=-most, vmax=most, **frame)
tank.scatter(*100 * device.paddles.T, s=90, facecolor="none", edgecolor="black")
tank.set(xlabel="x (cm)", ylabel="y (cm)", title="The surface and its 8 paddles")
figure.colorbar(image, label="height (mm)", shrink=0.8)

image = camera.imshow(frames[-1].reshape(10, 10).T, "gray", vmin=0, vmax=1, **frame)
camera.set(xlabel="x (cm)", title="The 10 × 10 frame")
figure.colorbar(image, label="brightness", shrink=0.8)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)
