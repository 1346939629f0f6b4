"""The state of a training between epochs, and its form in a store."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from rcsub_deep._network import Weights


@dataclass
class Checkpoint:
    """All that a training needs to go on.

    Attributes:
        chosen: The weights after the best epoch so far.
        latest: The weights and the optimiser's state; None once the training is over.
        history: Each measure, by epoch.
    """

    chosen: Weights
    latest: Any
    history: dict[str, list[float]] = field(default_factory=dict)

    @property
    def epochs(self) -> int:
        return len(self.history.get("loss", ()))

    @property
    def chosen_epoch(self) -> int:
        """The last epoch with the best held-out accuracy, from 1; without any, the last of all."""
        return self.epochs - int(np.argmax(self.history.get("held_out", [0])[::-1]))

    def curves(self) -> xr.Dataset:
        return xr.Dataset(
            {key: ("epoch", values) for key, values in self.history.items()},
            coords={"epoch": np.arange(1, self.epochs + 1)},
            attrs={"chosen_epoch": self.chosen_epoch},
        )

    def to_dataset(self) -> xr.Dataset:
        dataset = self.curves()
        for name, array in self._arrays().items():
            dataset[name] = [f"{name}.{axis}" for axis in range(array.ndim)], np.asarray(array)
        return dataset

    def restore(self, dataset: xr.Dataset, finished: bool) -> None:
        """Take the values in `dataset`, which a training of the same structure wrote."""
        if finished:
            self.latest = None
        arrays = [dataset[name].to_numpy() for name in self._arrays()]
        tree = jax.tree.unflatten(jax.tree.structure(self._tree()), arrays)
        self.chosen, self.latest = tree["chosen"], tree["latest"]
        curves = {str(key): curve for key, curve in dataset.items() if curve.dims == ("epoch",)}
        self.history = {key: curve.to_numpy().tolist() for key, curve in curves.items()}

    def _tree(self) -> dict[str, Any]:
        return {"chosen": self.chosen, "latest": self.latest}

    def _arrays(self) -> dict[str, Any]:
        return {
            jax.tree_util.keystr(path, simple=True, separator="."): array
            for path, array in jax.tree.leaves_with_path(self._tree())
        }


def group_for(program: str, settings: str, arrays: list[NDArray[Any]]) -> str:
    """Name a checkpoint by all that determines it, so that a stale one is never resumed.

    `program` is the text that JAX compiles for an update. It holds the dynamics, a user's own
    included, down to their constants. The source of the loop around it is hashed too.
    """
    digest = hashlib.sha256((program + settings).encode())
    for name in ("_training.py", "_checkpoint.py", "_network.py"):
        digest.update(Path(__file__).with_name(name).read_bytes())
    for array in arrays:
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return f"checkpoints/{digest.hexdigest()[:24]}"
