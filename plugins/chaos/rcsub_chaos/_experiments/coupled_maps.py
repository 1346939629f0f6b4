"""The experiment `coupled-maps`."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_chaos._experiments.findings import above, below, reported

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ELEMENTS, NONLINEARITY = 10, 1.9
RESOLUTION, NOISE = 1e-4, 1e-12
COUPLINGS = np.arange(51) / 100
PHASES = {"turbulent": (0.1, ELEMENTS), "ordered": (0.3, 2), "coherent": (0.45, 1)}
"""A coupling in each phase, and its number of clusters."""
ITINERANT, FEW, MANY = 0.186, 4, 9
SETTLING, WATCHED, STEPS = 3000, 200, 20_000


class CoupledMaps(rcsub.Experiment):
    """Kaneko's globally coupled map wanders between order and disorder.

        x_i ← (1 - ε) f(x_i) + ε mean f(x) + noise,    f(x) = 1 - 1.9 x²

    Ten elements form clusters, whose number falls as the coupling ε rises. At ε = 0.186 they keep
    gathering and scattering. The control repeats those runs without the noise, which is 1e-12 wide.
    The quick size has 20 starts, and the full size 200.
    """

    name = "coupled-maps"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        count, rng = 200 if setup.full else 20, rcsub.stream(setup.seed, "noise")
        starts = rcsub.stream(setup.seed, "initial state").uniform(-1, 1, (count, ELEMENTS))
        phases, switching = _phases(starts, rng), _switching(starts, rng)
        return rcsub.Outcome(
            findings(phases, switching),
            {"phases": phases, "switching": switching},
            {self.name: _draw(phases, switching)},
        )


def advance(x: Floats, coupling: Floats | float, noise: float, rng: np.random.Generator) -> Floats:
    """One step, with the elements on the last axis. `noise` is the width of a uniform kick."""
    mapped = 1 - NONLINEARITY * x * x
    mixed: Floats = (1 - coupling) * mapped + coupling * mapped.mean(axis=-1, keepdims=True)
    return mixed + noise * (rng.random(x.shape) - 0.5) if noise else mixed


def clusters(x: Floats, resolution: float = RESOLUTION) -> Floats:
    """How many groups the last axis falls into, if only a gap above `resolution` parts two."""
    return np.asarray(1 + (np.diff(np.sort(x)) > resolution).sum(axis=-1))


def switches(counts: Floats) -> Floats:
    """The steps at which one run arrives at `FEW` clusters from `MANY`, or the other way."""
    decided = np.flatnonzero((counts <= FEW) | (counts >= MANY))
    return np.asarray(decided[1:][np.diff(counts[decided] <= FEW)])


def findings(phases: xr.Dataset, switching: xr.Dataset) -> list[Finding]:
    """Each phase's clusters, and the switches with noise and without."""
    rows = []
    for phase, (coupling, expected) in PHASES.items():
        found = float(phases["clusters"].sel(coupling=coupling).median())
        quantity = f"{phase}, coupling {coupling:g}: median clusters"
        rows.append(Finding(quantity, found, found == expected, f"exactly {expected}"))
    noisy, control = ([switches(run) for run in runs] for runs in switching["clusters"].values)
    late, late_control = (
        [np.sum(steps >= switching.sizes["step"] // 2) for steps in runs]
        for runs in (noisy, control)
    )
    distinct = switching["distinct"].sel(noise=0).median()
    return [
        *rows,
        above("with noise: median switches", float(np.median(list(map(len, noisy)))), 5),
        above("with noise: mean switches in the second half", float(np.mean(late)), 2),
        below("without noise: mean switches in the second half", float(np.mean(late_control)), 0.5),
        reported("without noise: median distinct values at the end", float(distinct)),
    ]


def _phases(starts: Floats, rng: np.random.Generator) -> xr.Dataset:
    """Elements also meet by chance, so a run has the median of its last counts."""
    x, counts = np.tile(starts, (len(COUPLINGS), 1, 1)), []
    for step in range(SETTLING + WATCHED + 1):
        x = advance(x, COUPLINGS[:, None, None], NOISE, rng)
        if step >= SETTLING:
            counts.append(clusters(x))
    found = ("coupling", "start"), np.median(counts, axis=0)
    return xr.Dataset({"clusters": found}, {"coupling": COUPLINGS})


def _switching(starts: Floats, rng: np.random.Generator) -> xr.Dataset:
    """`x` is the first start's, and `distinct` counts the last values that differ in any bit."""
    noises = [NOISE, 0.0]
    counts = np.empty((2, len(starts), STEPS), np.int8)
    first, distinct = np.empty((2, STEPS, ELEMENTS)), []
    for row, noise in enumerate(noises):
        x = starts
        for step in range(STEPS):
            x = advance(x, ITINERANT, noise, rng)
            counts[row, :, step], first[row, step] = clusters(x), x[0]
        distinct.append(clusters(x, 0))
    return xr.Dataset(
        {
            "clusters": (("noise", "start", "step"), counts),
            "x": (("noise", "step", "element"), first),
            "distinct": (("noise", "start"), np.array(distinct)),
        },
        {"noise": noises},
        {"coupling": ITINERANT},
    )


def _draw(phases: xr.Dataset, switching: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(4, 1, size=(8.4, 8.4), height_ratios=[1.3, 1, 1, 1])
    top, *middle, bottom = axes[:, 0]
    found, levels = phases["clusters"].values, np.arange(1, ELEMENTS + 1)
    shares = (found[:, None] == levels[:, None]).mean(axis=2)
    top.scatter(*np.meshgrid(COUPLINGS, levels, indexing="ij"), s=45 * shares, linewidths=0)
    top.axvline(ITINERANT, color="grey", linestyle=":")
    for phase, (coupling, count) in PHASES.items():
        top.text(coupling, count + 0.9, phase, ha="center", fontsize=9)
    top.set(xlabel="coupling ε", ylabel="clusters", yticks=[1, 2, 4, 6, 8, 10], ylim=(0.3, 11.8))
    top.set_title("Phases; a dot's area is its share of the starts", loc="left", fontsize=10)

    names = f"with noise of {NOISE:g}", "without noise"
    steps = np.arange(switching.sizes["step"])
    for axis, runs, name, colour in zip(
        middle, switching["clusters"].values, names, rcsub.COLOURS, strict=False
    ):
        axis.plot(runs[0], color=colour, linewidth=0.4)
        for level in (FEW, MANY):
            axis.axhline(level, color="grey", linestyle=":", linewidth=0.8)
        axis.set(ylabel="clusters", yticks=[1, FEW, MANY], ylim=(0.5, 10.5), xlim=(0, len(steps)))
        axis.set_title(f"The first start at ε = {ITINERANT}, {name}", loc="left", fontsize=10)
        passed = np.sort(np.concatenate([switches(run) for run in runs]))
        bottom.plot(np.searchsorted(passed, steps, "right") / len(runs), color=colour, label=name)
    bottom.set(xlabel="step", ylabel="switches so far", xlim=(0, len(steps)))
    bottom.set_title("The mean of all starts", loc="left", fontsize=10)
    bottom.legend(frameon=False, fontsize=9)
    return figure
