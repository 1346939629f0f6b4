"""`rcsub reproduce mnist`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, param
from rcsub_deep._extra import require_jax
from rcsub_deep._mnist import MIRROR, load_mnist

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUICK_EPOCHS = 2
TOLERANCE = 0.3  # points of accuracy
LEARNED = 85  # per cent, which every row passes in one epoch


class MnistTable(rcsub.Experiment):
    """Chaotic dynamics as deep networks: the MNIST table of Liu et al. (2024).

    The quick size trains each row once, for two epochs. Only --full can match the table.
    """

    name = "mnist"

    rows: str = param(
        "all",
        "Rows joined by +, from linear, mlp, ffesn-0.9, ffesn-1.0, ffesn-1.8, lorenz96-0.5, "
        "lorenz96-4.75, cnn, oscillators, deep-oscillators and cnn-oscillators.",
    )
    schedule: Literal["original", "tuned"] = param(
        "original", "How to train: as the authors did, where that is known, or in our better way."
    )
    seeds: int | None = param(
        None, "Trainings of each row. By default 1, or with --full 3 (oscillators: 1).", ge=1
    )
    epochs: int | None = param(
        None, "Epochs of each training. By default 2, or with --full the schedule's.", ge=1
    )
    mirror: str = param(MIRROR, "Where MNIST is downloaded from, without --data.", identity=False)

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        require_jax(f"`rcsub reproduce {self.name}`")
        from rcsub_deep._rows import ROWS

        names = list(ROWS if self.rows == "all" else dict.fromkeys(self.rows.split("+")))
        for name in names:
            if name not in ROWS:
                raise rcsub.unknown("row", name, ROWS, "Join several with +")
        data = load_mnist(setup.data, mirror=self.mirror)
        findings: list[Finding] = []
        rows = []
        for name in names:
            row = ROWS[name]
            whole = row.original if self.schedule == "original" else row.tuned
            epochs = self.epochs or (whole.epochs if setup.full else QUICK_EPOCHS)
            schedule = replace(whole, epochs=epochs)
            count = self.seeds or (row.seeds if setup.full else 1)
            runs = []
            for seed in range(setup.seed, setup.seed + count):
                model = row.fit(data, schedule, seed, setup.store, f"{name}, seed {seed}")
                runs.append(_run(model.history).expand_dims(seed=[seed]))
            scores = xr.concat(runs, "seed").assign(published=row.published)
            findings += _findings(name, scores, shortened=epochs < whole.epochs)
            rows.append(scores)
        table = xr.concat(rows, xr.Variable("row", np.array(names, object)), join="outer")
        return rcsub.Outcome(findings, {self.schedule: table}, {self.name: _draw(table)})


def _run(history: xr.Dataset) -> xr.Dataset:
    """One training's curves and its two scores, with accuracies in per cent."""
    test, epoch = 100 * history["test"], history.attrs["chosen_epoch"]
    return xr.Dataset(
        {
            "loss": history["loss"],
            "held_out": 100 * history["held_out"],
            "test": test,
            "chosen_epoch": epoch,
            "accuracy": test.sel(epoch=epoch, drop=True),
            "best_accuracy": test.max(),
        }
    )


def _findings(name: str, scores: xr.Dataset, shortened: bool) -> Iterator[Finding]:
    accuracy, best, published = (
        round(float(scores[key].mean()), 6) for key in ("accuracy", "best_accuracy", "published")
    )
    if shortened:
        epochs = scores.sizes["epoch"]
        quantity = f"{name}: test accuracy in {epochs} epoch{'s' * (epochs > 1)}, %"
        criterion = f"above {LEARNED}; in full, {published:.2f} is published"
        yield Finding(quantity, accuracy, accuracy > LEARNED, criterion)
        return
    # The published figure chooses its epoch on the test images, so only the second row has one.
    passed = accuracy >= round(best - TOLERANCE, 6)
    criterion = f"within {TOLERANCE} of the best epoch"
    yield Finding(f"{name}: test accuracy, %", accuracy, passed, criterion)
    floor = round(published - TOLERANCE, 6)
    quantity = f"{name}: best test accuracy of any epoch, %"
    yield Finding(quantity, best, best >= floor, f"at least {floor:.2f}", published)


def _draw(table: xr.Dataset) -> "Figure":
    figure, axes = rcsub.new_figure(size=(6.4, 1.5 + 0.3 * table.sizes["row"]))
    axis, places = axes[0, 0], np.arange(table.sizes["row"])
    error = 100 - table[["published", "best_accuracy", "accuracy"]]
    axis.plot(error["published"], places, "|", color="black", ms=15, label="published (best epoch)")
    for key, label, shift, colour in (
        ("accuracy", "epoch chosen on held-out images", -0.15, rcsub.COLOURS[0]),
        ("best_accuracy", "best epoch", 0.15, rcsub.COLOURS[1]),
    ):
        heights = np.repeat(places + shift, table.sizes["seed"])
        axis.plot(error[key].to_numpy().ravel(), heights, "o", color=colour, ms=4, label=label)
    axis.set_yticks(places, table["row"].to_numpy())
    axis.set(xlabel="Test error, % (a dot for each seed)", xlim=0, ylim=(len(places) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=8)
    return figure
