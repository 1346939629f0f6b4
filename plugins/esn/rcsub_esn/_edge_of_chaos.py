"""The experiment `edge-of-chaos`."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SEEDS = 10
QUICK_RADII = (0.2, 0.5, 0.8, 0.9, 0.95, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6, 1.8, 2.0)
FULL_RADII = tuple(n / 20 for n in range(1, 41))

# Each network, and the radii between which its peak is expected.
_NETWORKS = {
    "with bias": ("esn:topology=random,leak=1,input_scale=0.03,bias=0.5", 1.05, 1.35),
    "without bias": ("esn:topology=random,leak=1,input_scale=0.03,bias=0", 0.85, 1.0),
}


class EdgeOfChaos(rcsub.Experiment):
    """An echo state network remembers most just before it turns chaotic.

    The spectral radius rises to 2, with and without bias. Each point has the memory capacity and
    the conditional Lyapunov exponent of ten networks, and the findings are of their medians.
    """

    name = "edge-of-chaos"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        sweeps = {
            label: rcsub.sweep(
                network,
                {"spectral_radius": FULL_RADII if setup.full else QUICK_RADII},
                task="memory",
                seeds=range(SEEDS * setup.seed, SEEDS * (setup.seed + 1)),
                snr="ideal",
                out=setup.store.path,
                jobs=setup.jobs,
            )
            for label, (network, _, _) in _NETWORKS.items()
        }
        return rcsub.Outcome(
            [row for label, sweep in sweeps.items() for row in findings(label, sweep.medians)],
            {label.replace(" ", "-"): sweep.dataset for label, sweep in sweeps.items()},
            {self.name: _draw(sweeps)},
        )


def findings(label: str, medians: xr.Dataset) -> list[Finding]:
    """Where one network's capacity peaks, and what is left of it at the largest radius."""
    _, low, high = _NETWORKS[label]
    radii, capacity, exponent = (
        medians[k].values for k in ("spectral_radius", "score", "lyapunov")
    )
    peak, last = np.argmax(capacity), f"radius {radii[-1]:g}"
    rows = [
        ("radius of the peak", radii[peak], low <= radii[peak] <= high, f"{low:g} to {high:g}"),
        ("exponent at the peak", exponent[peak], -0.15 < exponent[peak] < 0, "-0.15 to 0"),
        ("capacity at the peak", capacity[peak], capacity[peak] > 10, "above 10"),
        (f"exponent at {last}", exponent[-1], exponent[-1] > 0, "above 0"),
        (f"capacity at {last}", capacity[-1], capacity[-1] < 1, "below 1"),
    ]
    return [
        Finding(f"{label}: {quantity}", float(value), bool(passed), criterion)
        for quantity, value, passed, criterion in rows
    ]


def _draw(sweeps: dict[str, "rcsub.Sweep"]) -> "Figure":
    figure, axes = rcsub.new_figure(3, 2, size=(8.4, 6.6), sharex=True, sharey="row")
    for (label, sweep), (top, middle, bottom) in zip(sweeps.items(), axes.T, strict=True):
        found, medians = sweep.dataset, sweep.medians
        radii = found["spectral_radius"].values
        top.plot(radii, found["attractor"].isel(seed=0), ".", color="black", markersize=1.5)
        top.set_title(label.capitalize(), loc="left", fontsize=10)
        panels = {"lyapunov": middle, "score": bottom}
        for (key, axis), colour in zip(panels.items(), rcsub.COLOURS, strict=False):
            axis.plot(radii, found[key], ".", color=colour, alpha=0.3, markersize=4)
            axis.plot(radii, medians[key], color=colour)
        for axis in (top, middle, bottom):
            axis.axvline(radii[np.argmax(medians["score"].values)], color="grey", linestyle=":")
        middle.axhline(0, color="grey", linewidth=0.8)
        bottom.set_xlabel("spectral radius")
    axes[0, 0].set_ylabel("one unit, without input")
    axes[1, 0].set(ylabel="Lyapunov exponent a step", ylim=(-0.8, 0.2))
    axes[2, 0].set_ylabel("memory capacity")
    return figure
