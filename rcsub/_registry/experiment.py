"""The contract for what `rcsub reproduce` runs."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import xarray as xr

from rcsub._model.model import Model
from rcsub._store.store import Store

if TYPE_CHECKING:
    from matplotlib.animation import Animation
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Setup:
    """How an experiment is asked to run.

    Attributes:
        store: Open for writing, for checkpoints and for studies that the experiment runs.
        full: Whether to use the full size in place of the quick one.
        seed: The source of all its randomness; see `rcsub.stream`.
        data: The folder of its outside data, if the user named one.
        jobs: How many worker processes it may use; None for every core.
    """

    store: Store
    full: bool = False
    seed: int = 0
    data: Path | None = None
    jobs: int | None = None


@dataclass(frozen=True)
class Finding:
    """One measured quantity, and whether it meets its `criterion`, such as "below 0.1".

    Without a criterion there is nothing to pass, and `passed` is None. `published` is set only
    where a paper gives that very figure.
    """

    quantity: str
    measured: float
    passed: bool | None = None
    criterion: str = ""
    published: float | None = None

    def __post_init__(self) -> None:
        judged = self.criterion and self.passed is not None
        object.__setattr__(self, "passed", bool(self.passed) if judged else None)


@dataclass(frozen=True)
class Outcome:
    """What an experiment found.

    Each dataset is stored as the group EXPERIMENT/NAME, and each figure is saved as a PNG file,
    or as a GIF file if it is an animation.
    """

    findings: Sequence[Finding]
    datasets: Mapping[str, xr.Dataset] = field(default_factory=dict)
    figures: Mapping[str, "Figure | Animation"] = field(default_factory=dict)


class Experiment(Model):
    """A published result that can be run again. Its docstring's first line is its summary."""

    @abstractmethod
    def run(self, setup: Setup) -> Outcome:
        """Run it. Only the core writes files, so return what should be kept."""
