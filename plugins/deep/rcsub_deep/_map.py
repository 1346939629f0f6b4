"""`rcsub reproduce mnist-map`."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
import xarray as xr
from pydantic import model_validator

import rcsub
from rcsub import Finding, param
from rcsub_deep._extra import require_jax
from rcsub_deep._mnist import MIRROR, load_mnist

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUICK_IMAGES, QUICK_EPOCHS = 12000, 3
PROBES = 4  # test images whose finite-time exponents are averaged


class MnistMap(rcsub.Experiment):
    """A feed-forward ESN's accuracy on MNIST over radius and depth, with its Lyapunov time.

    The quick size trains for three epochs on a fifth of the images, and --full as the authors did.
    """

    name = "mnist-map"

    radii: str = param("0.5+1+1.5+2+2.5+3", "Spectral radii, joined by +.")
    depths: str = param("1+2+4+8+16", "Numbers of iterations, joined by +.")
    size: int = param(500, "Number of nodes.", ge=10, le=5000)
    epochs: int | None = param(None, "Epochs in each cell. By default 3, or 80 with --full.", ge=1)
    mirror: str = param(MIRROR, "Where MNIST is downloaded from, without --data.", identity=False)

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._grid()
        return self

    def _grid(self) -> tuple[list[float], list[int]]:
        depths = _numbers("depths", self.depths)
        if not all(depth.is_integer() for depth in depths):
            raise rcsub.must("depths", "be whole numbers", repr(self.depths), "Round them")
        return _numbers("radii", self.radii), [int(depth) for depth in depths]

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        require_jax(f"`rcsub reproduce {self.name}`")
        from rcsub_deep._classifier import Classifier
        from rcsub_deep._dynamics import FeedForwardESN
        from rcsub_deep._lyapunov import lyapunov_exponent
        from rcsub_deep._rows import CENTRE, HELD_OUT, SGD

        data = load_mnist(setup.data, mirror=self.mirror)
        kept = slice(None if setup.full else QUICK_IMAGES)
        images, labels = data.train_images[kept] - CENTRE, data.train_labels[kept]
        test_images = data.test_images - CENTRE
        schedule = replace(SGD, epochs=self.epochs or (SGD.epochs if setup.full else QUICK_EPOCHS))
        radii, depths = self._grid()
        cells = []
        for radius, depth in itertools.product(radii, depths):
            layer = FeedForwardESN(size=self.size, radius=radius, depth=depth)
            model = Classifier([layer], schedule, bias=False, held_out=HELD_OUT, seed=setup.seed)
            caption = f"radius {radius:g}, depth {depth}"
            model.fit(images, labels, store=setup.store, progress=caption)
            stretching = model.finite_time_lyapunov(test_images[:PROBES]).mean()
            cells.append((100 * model.score(test_images, data.test_labels), stretching))
        accuracy, finite_time = np.transpose(cells).reshape(2, len(radii), len(depths))

        fine = np.unique(np.r_[radii, np.linspace(radii[0], radii[-1], 11)].round(9))
        systems = (FeedForwardESN(size=self.size, radius=radius, depth=1) for radius in fine)
        exponents = [lyapunov_exponent(one, seed=setup.seed, repeats=5000) for one in systems]
        result = xr.Dataset(
            {
                "accuracy": (("radius", "depth"), accuracy, {"units": "%"}),
                "finite_time_lyapunov": (("radius", "depth"), finite_time, {"units": "1/step"}),
                "lyapunov": ("fine_radius", exponents, {"units": "1/step"}),
            },
            coords={"radius": radii, "depth": depths, "fine_radius": fine},
            attrs={"images": len(images), "epochs": schedule.epochs},
        )
        return rcsub.Outcome(list(_findings(result)), {"map": result}, {self.name: _draw(result)})


def _numbers(key: str, text: str) -> list[float]:
    try:
        numbers = sorted({float(part) for part in text.split("+")})
    except ValueError:
        numbers = [math.nan]
    if not all(0 < number < math.inf for number in numbers):
        raise rcsub.must(key, "be positive numbers joined by +", repr(text), f"Write {key}=1+2+4")
    return numbers


def _findings(result: xr.Dataset) -> Iterator[Finding]:
    """The claim: in chaos, the best depth is no longer than the Lyapunov time."""
    best = float(result["accuracy"].max())
    yield Finding("highest test accuracy, %", best, best > 85, "above 85")
    for radius in result["radius"].to_numpy():
        exponent = float(result["lyapunov"].sel(fine_radius=radius, method="nearest"))
        if exponent * result["depth"].max() > 1:  # otherwise the grid cannot contradict it
            depth = float(result["accuracy"].sel(radius=radius).idxmax())
            criterion = f"at most the Lyapunov time, {1 / exponent:.1f}"
            yield Finding(f"radius {radius:g}: best depth", depth, depth <= 1 / exponent, criterion)


def _draw(result: xr.Dataset) -> "Figure":
    from matplotlib.colors import LogNorm
    from matplotlib.patheffects import withStroke

    figure, axes = rcsub.new_figure(size=(6.4, 4.4))
    axis, accuracy = axes[0, 0], result["accuracy"].to_numpy()
    radii, depths = result["radius"].to_numpy(), result["depth"].to_numpy()
    across, up = _edges(radii), np.exp(_edges(np.log(depths)))
    # Colour follows the logarithm of the error, or all the good cells would look alike.
    error = np.maximum(100 - accuracy, 0.1)
    scale = LogNorm(min(error.min(), 45), 90, clip=True)
    cells = axis.pcolormesh(across, up, error.T, norm=scale, cmap="viridis_r")
    for (i, j), value in np.ndenumerate(accuracy):
        ink = "white" if scale(error[i, j]) > 0.5 else "black"
        label = axis.text(radii[i], depths[j], f"{value:.1f}", color=ink, ha="center", va="center")
        label.set_bbox({"facecolor": cells.to_rgba(error[i, j]), "linewidth": 0, "pad": 1})
    chaotic = result["lyapunov"].where(result["lyapunov"] > 0)
    axis.plot(
        chaotic["fine_radius"],
        1 / chaotic,
        color=rcsub.COLOURS[4],
        lw=2,
        path_effects=[withStroke(linewidth=3.5, foreground="white")],
        label="Lyapunov time",
    )
    axis.set(yscale="log", xlim=across[[0, -1]], ylim=up[[0, -1]])
    axis.set(xlabel="Spectral radius", ylabel="Depth, in iterations")
    axis.set_xticks(radii, [f"{radius:g}" for radius in radii])
    axis.set_yticks(depths, [str(depth) for depth in depths])
    axis.minorticks_off()
    title = f"Test accuracy, % ({result.attrs['images']:,} images, {result.attrs['epochs']} epochs)"
    axis.set_title(title, loc="left", size=10)
    axis.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    return figure


def _edges(centres: rcsub.Floats) -> rcsub.Floats:
    """The borders of the cells around `centres`."""
    if len(centres) == 1:
        return np.array([centres[0] - 0.25, centres[0] + 0.25])
    extended = np.pad(centres, 1, "reflect", reflect_type="odd")
    edges: rcsub.Floats = (extended[:-1] + extended[1:]) / 2
    return edges
