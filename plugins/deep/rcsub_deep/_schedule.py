"""How the weights are trained."""

from dataclasses import dataclass
from typing import Any, Literal

import jax
import optax

from rcsub_deep import _checks

MOMENTUM = 0.9
WARM_UP = 0.05


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """Minibatch descent on the cross-entropy.

    Attributes:
        epochs: Passes over the training samples.
        batch: Samples in each update.
        optimiser: Adam, or SGD with momentum 0.9.
        rate: The learning rate, or its peak.
        anneal: Raise the rate from 0 over the first 5 % of updates, then lower it to 0 on a cosine.
        weight_decay: Each update also shrinks the matrices by this times the rate.
        smoothing: The share of each target that is spread evenly over the classes.
    """

    epochs: int = 20
    batch: int = 128
    optimiser: Literal["adam", "sgd"] = "adam"
    rate: float = 1e-3
    anneal: bool = False
    weight_decay: float = 0.0
    smoothing: float = 0.0

    def __post_init__(self) -> None:
        _checks.counts(self, "epochs", "batch")
        _checks.positive(self, "rate")
        _checks.within(self, "weight_decay", 0)
        _checks.within(self, "smoothing", 0, 1)
        if self.optimiser not in ("adam", "sgd"):
            raise _checks.refuse(self, "optimiser", "be 'adam' or 'sgd'")

    def transformation(self, updates: int) -> Any:
        """The optax optimiser, for a training of so many updates in all."""
        rate: Any = self.rate
        if self.anneal:
            rate = optax.warmup_cosine_decay_schedule(0.0, rate, int(WARM_UP * updates), updates)
        return optax.chain(
            optax.scale_by_adam() if self.optimiser == "adam" else optax.trace(MOMENTUM),
            optax.add_decayed_weights(self.weight_decay, _matrices),
            optax.scale_by_learning_rate(rate),
        )


def _matrices(weights: Any) -> Any:
    return jax.tree.map(lambda array: array.ndim == 2, weights)
