"""What a network is made of: a convolution, and fixed dynamics behind a trained linear map."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from rcsub_deep import _checks

Evolution: TypeAlias = Callable[[Array], Array]
"""Takes states (sample, size) at time 0 to time T, each sample on its own."""


def matmul(a: ArrayLike, b: ArrayLike) -> Array:
    """In full precision: by default a GPU keeps only 10 bits, an error that chaos would grow."""
    return jnp.matmul(a, b, precision="highest")


@dataclass(frozen=True, kw_only=True, eq=False)
class Dynamics(ABC):
    """A fixed system of `size` variables, whose initial state is a trained map of its input.

    x(0) = project(W_in u + b),    output = x(T)
    """

    size: int = 500

    def __post_init__(self) -> None:
        _checks.counts(self, "size")

    @property
    @abstractmethod
    def duration(self) -> float:
        """T, in the system's own unit of time."""

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Evolution:
        """Draw whatever is random in the system, and return x(0) -> x(T), written in JAX."""

    def project(self, states: Array) -> Array:
        """Turn any (sample, size) numbers into states that the system can be in.

        It must leave such states as they are, since the Lyapunov exponents apply it again.
        """
        return states


@dataclass(frozen=True, kw_only=True, eq=False)
class Sigmoid(Dynamics):
    """x(1) = 1 / (1 + exp(-x(0))): an ordinary hidden layer, for the baselines."""

    @property
    def duration(self) -> float:
        return 1

    def draw(self, rng: np.random.Generator) -> Evolution:
        return jax.nn.sigmoid


@dataclass(frozen=True, kw_only=True)
class Convolution:
    """A trained 3 x 3 convolution with zero padding, then ReLU and 2 x 2 max-pooling.

    Each sample is (height, width) or (height, width, colour).
    """

    channels: int = 16

    def __post_init__(self) -> None:
        _checks.counts(self, "channels")


def convolve(kernel: Array, bias: Array | float, images: Array) -> Array:
    """Apply a `Convolution` to (sample, colour, height, width). `kernel` is (9 colours, channel).

    Each corner of the pooling window is one matrix product. On a CPU that trains several times
    faster than XLA's own convolution.
    """
    samples, _, height, width = images.shape
    rows, columns = height // 2, width // 2
    padded = jnp.pad(images.swapaxes(0, 1), ((0, 0), (0, 0), (1, 1), (1, 1)))

    def corner(down: int, right: int) -> Array:
        patches = [
            padded[..., i : i + 2 * rows : 2, j : j + 2 * columns : 2]
            for i in range(down, down + 3)
            for j in range(right, right + 3)
        ]
        return matmul(kernel.T, jnp.stack(patches).reshape(len(kernel), -1))

    def larger(a: Array, b: Array) -> Array:  # as jnp.maximum, with a much cheaper gradient
        return jnp.where(a >= b, a, b)

    pooled = larger(larger(corner(0, 0), corner(0, 1)), larger(corner(1, 0), corner(1, 1)))
    active = jax.nn.relu(pooled + jnp.reshape(bias, (-1, 1)))
    return active.reshape(-1, samples, rows, columns).swapaxes(0, 1)
