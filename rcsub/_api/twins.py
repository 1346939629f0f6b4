"""Making a twin of a recording, and holding it to that recording."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from rcsub._api.states import evaluate
from rcsub._base.errors import UsageError, blaming, must
from rcsub._base.paths import PathLike
from rcsub._base.threads import one_blas_thread
from rcsub._devices.drive import Drive
from rcsub._devices.substrate import Substrate
from rcsub._registry.saved import save_substrate
from rcsub._report.terminal import grid, wrapped
from rcsub._report.wording import listed, number
from rcsub._sources.parting import parted
from rcsub._twins.fitting import fit_twin
from rcsub._twins.model import Twin

UNPREDICTED = 0.5
"""The held-out NMSE from which a reading is named as one that the twin cannot predict."""
_DRAWS = 9
_ALLOWED = {"memory": (1.25, 0.5), "narma2": (2.0, 0.03)}
"""A twin is refused if a score differs from the recording's by both this factor and this much."""


@dataclass(frozen=True, repr=False)
class TwinFit:
    """A twin, and how well it stands for its recording.

    Attributes:
        substrate: The twin, which is a contender like any other.
        errors: Each reading's NMSE on held-out rows; None for a constant one.
        scores: For each task, the recording's score and the twin's median on the same input.
    """

    substrate: Substrate
    errors: dict[str, float | None]
    scores: dict[str, tuple[float, float]]

    @property
    def unpredicted(self) -> list[str]:
        """The readings that are mostly noise to it."""
        return [label for label, error in self.errors.items() if (error or 0) >= UNPREDICTED]

    def to_dict(self) -> dict[str, Any]:
        scores = {task: {"recording": a, "twin": b} for task, (a, b) in self.scores.items()}
        return {"errors": self.errors, "unpredicted": self.unpredicted, "scores": scores}

    def __repr__(self) -> str:
        errors = [[label, number(error)] for label, error in self.errors.items()]
        scores = [[task, *map(number, pair)] for task, pair in self.scores.items()]
        parts = [grid(["reading", "held-out NMSE"], errors, [1])]
        if self.unpredicted:
            note = f"It cannot predict {listed(self.unpredicted)}, and gives mostly noise for them."
            parts.append(wrapped(note))
        unscored = "Neither memory nor narma2 can be scored on this recording's input."
        parts.append(grid(["task", "recording", "twin"], scores, [1, 2]) if scores else unscored)
        return "\n\n".join(parts)


def twin(
    recording: xr.Dataset | PathLike,
    *,
    split: Sequence[int] | None = None,
    out: PathLike | None = None,
) -> TwinFit:
    """Fit a statistical model of a recording: its response to the input, and its noise.

    Args:
        recording: A state dataset, or its path.
        split: The washout, the rows to fit and the rows to hold out, as for a task.
        out: A folder to save the twin in, whose path then serves as a contender.
    """
    states, training, held_out = parted(recording, split)
    with one_blas_thread():
        model, errors = fit_twin(states, training, held_out)
    if not (errors < UNPREDICTED).any():
        best = "undefined" if np.isnan(errors).all() else f"{number(np.nanmin(errors))} at best"
        found = f"{best}, so the input does not explain them"
        requirement = f"be below {UNPREDICTED} for some reading"
        remedy = "Check that the input is the right column, and that the device forgets"
        raise must("A twin's held-out NMSE", requirement, found, remedy)
    scores = dict(_scores(states, model, split))
    for task, pair in scores.items():
        (factor, gap), (low, high) = _ALLOWED[task], sorted(pair)
        if high > max(factor * low, low + gap):
            raise must(
                f"A twin's score on {task}",
                f"be near the recording's {number(pair[0])}",
                f"{number(pair[1])}, so products of past inputs do not model this device",
                "Record for longer, or calibrate a physical model",
            )
    by_label = {
        k: None if np.isnan(e) else float(e) for k, e in zip(model.labels, errors, strict=True)
    }
    fit = TwinFit(model, by_label, scores)
    if out is not None:
        save_substrate(fit.substrate, out)
    return fit


def _scores(
    states: xr.Dataset, model: Twin, split: Sequence[int] | None
) -> list[tuple[str, tuple[float, float]]]:
    """The twin gets a stray held-out input as the nearest that it knows, so that it is checked."""
    drive, scores = Drive.of(states), []
    known = replace(drive, input=drive.scale(drive.input).clip(*model.reach[:2]), low=-1, high=1)
    with one_blas_thread(), blaming("The held-out rows"):
        draws = [model.simulate(known, seed)["states"].values for seed in range(_DRAWS)]
    copies = [states.assign(states=states["states"].copy(data=draw)) for draw in draws]
    for task in _ALLOWED:
        with suppress(UsageError):
            own, *others = (evaluate(each, task, split=split) for each in (states, *copies))
            scores.append((task, (float(own), float(np.median(others)))))
    return scores
