"""Layers joined by trained linear maps: inputs in, logits out."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray

import rcsub
from rcsub_deep._layers import Convolution, Dynamics, Evolution, convolve, matmul

Layer: TypeAlias = Convolution | Dynamics
Singles: TypeAlias = NDArray[np.float32]
Weights: TypeAlias = list[dict[str, Any]]
"""A "matrix" (inputs, outputs) and perhaps a "bias" for each layer, and last for the readout."""

jit: Callable[..., Any] = functools.partial(
    jax.jit, compiler_options={"xla_cpu_prefer_vector_width": 512}
)


def piece_limit() -> int:
    """How many samples go through a network at once. On a CPU, few enough to stay in cache."""
    return 128 if jax.default_backend() == "cpu" else 1024


class Network:
    """One draw of the fixed dynamics, for samples of one shape. The weights are passed in."""

    def __init__(
        self, layers: Sequence[Layer], shape: tuple[int, ...], classes: int, bias: bool, seed: int
    ) -> None:
        self.layers, self.shape = tuple(layers), shape
        self.evolutions: dict[int, Evolution] = {}
        fans = []
        for index, layer in enumerate(layers):
            if isinstance(layer, Dynamics):
                self.evolutions[index] = layer.draw(rcsub.stream(seed, "dynamics", index))
                fans.append((math.prod(shape), layer.size))
                shape = (layer.size,)
                continue
            if len(shape) not in (2, 3) or min(shape[:2]) < 2:
                raise rcsub.must(
                    "Each sample that reaches a Convolution",
                    "be (height, width) or (height, width, colour), and at least 2 x 2",
                    f"of shape {shape}",
                    "Give images, and put convolutions first",
                )
            fans.append((9 * math.prod(shape[2:]), layer.channels))
            shape = (shape[0] // 2, shape[1] // 2, layer.channels)
        fans.append((math.prod(shape), classes))
        rng = rcsub.stream(seed, "weights")
        self.initial: Weights = [_initial(*fan, bias, rng) for fan in fans]
        self._logits = jit(lambda weights, inputs: self.forward(weights, inputs)[0])

    def forward(self, weights: Weights, inputs: Array) -> tuple[Array, dict[int, Array]]:
        """The logits, and the initial states of the dynamics by their index among the layers."""
        x, starts = inputs, {}
        if self.layers and isinstance(self.layers[0], Convolution):
            x = x.reshape(*x.shape[:3], -1).transpose(0, 3, 1, 2)
        for index, (layer, own) in enumerate(zip(self.layers, weights, strict=False)):
            if isinstance(layer, Convolution):
                x = convolve(own["matrix"], own.get("bias", 0.0), x)
            else:
                starts[index] = layer.project(_linear(own, x))
                x = self.evolutions[index](starts[index])
        return _linear(weights[-1], x), starts

    def logits(self, weights: Weights, inputs: Singles) -> Singles:
        """`forward` for any number of samples. Padding the last piece saves a compilation."""
        size, weights = piece_limit(), jax.device_put(weights)
        pieces = [
            self._logits(weights, inputs.take(range(start, start + size), axis=0, mode="clip"))
            for start in range(0, len(inputs), size)
        ]
        logits: Singles = np.concatenate(pieces)[: len(inputs)]
        if failed := int((~np.isfinite(logits)).any(axis=1).sum()):
            raise rcsub.DivergenceError(
                f"The network's output must be finite, but it is not for {failed} of {len(inputs)} "
                "samples. Scale the inputs to about 1, or shorten the dynamics' time or step."
            )
        return logits


def _initial(inputs: int, outputs: int, bias: bool, rng: np.random.Generator) -> dict[str, Singles]:
    """Uniform within 1 / sqrt(inputs), as PyTorch starts the published networks."""
    shapes = {"matrix": (inputs, outputs)} | ({"bias": (outputs,)} if bias else {})
    return {
        key: (rng.uniform(-1, 1, shape) / math.sqrt(inputs)).astype(np.float32)
        for key, shape in shapes.items()
    }


def _linear(own: dict[str, Array], x: Array) -> Array:
    return matmul(x.reshape(len(x), -1), own["matrix"]) + own.get("bias", 0.0)
