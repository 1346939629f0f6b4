"""Fit, predict and score on any labelled arrays."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

import rcsub
from rcsub import Floats
from rcsub_deep import _checks
from rcsub_deep._checkpoint import Checkpoint
from rcsub_deep._layers import Convolution, Dynamics
from rcsub_deep._lyapunov import finite_time_exponents
from rcsub_deep._network import Layer, Network, Singles, Weights
from rcsub_deep._schedule import Schedule
from rcsub_deep._training import Samples, train


@dataclass(frozen=True)
class _Fit:
    network: Network
    classes: NDArray[Any]
    state: Checkpoint


class Classifier:
    """A network of fixed dynamics, in which only the linear maps and convolutions are trained.

        x_k(0) = W_k x_{k-1}(T) + b_k,    logits = W_out x_last(T) + b_out

    Args:
        layers: Any `Convolution`s, then any `Dynamics`. With none, the classifier is linear.
        schedule: How it is trained.
        bias: Whether the trained maps have biases.
        held_out: The share of samples that `fit` does not train on. It keeps the weights of the
            epoch that scores best on them; at 0, those of the last.
        seed: The source of the dynamics, the first weights, the held-out samples and the order.
    """

    def __init__(
        self,
        layers: Sequence[Layer] = (),
        schedule: Schedule | None = None,
        *,
        bias: bool = True,
        held_out: float = 0.1,
        seed: int = 0,
    ) -> None:
        self.layers, self.schedule = layers, schedule or Schedule()
        self.bias, self.held_out, self.seed = bias, held_out, seed
        self._fit: _Fit | None = None
        if not isinstance(layers, Sequence) or not all(isinstance(one, Layer) for one in layers):
            requirement = "be a list of Convolution and Dynamics objects"
            remedy = "Write [Lorenz96()], and wrap a function of your own in Map or Flow"
            raise _checks.refuse(self, "layers", requirement, remedy)
        _checks.within(self, "held_out", 0, 1)

    def fit(
        self,
        inputs: ArrayLike,
        labels: ArrayLike,
        *,
        test: tuple[ArrayLike, ArrayLike] | None = None,
        store: rcsub.Store | str | os.PathLike[str] | None = None,
        progress: bool | str = True,
    ) -> Self:
        """Train from the start, or from a checkpoint of this very training.

        Args:
            inputs: (sample, ...), scaled to about 1.
            labels: One for each sample, as whole numbers or text.
            test: Inputs and labels whose accuracy is recorded by epoch. They influence nothing.
            store: A store, or its path, for checkpoints.
            progress: Whether to show a bar on stderr, or its caption.
        """
        values = _as_inputs(inputs)
        _require_colour_last(self.layers, values.shape[1:])
        names = _as_labels(labels, len(values))
        classes = np.unique(names)
        if len(classes) < 2:
            found = f"only {classes[0].item()!r}"
            raise rcsub.must("The set of labels", "hold two or more", found, "Add another class")
        everything = Samples(values, _indices(names, classes))
        order = rcsub.stream(self.seed, "held out").permutation(len(values))
        count = round(self.held_out * len(values))
        if self.held_out and not 0 < count < len(values):
            requirement = f"leave some of the {len(values)} samples on each side"
            raise _checks.refuse(self, "held_out", requirement, "Change it, or give 0")
        watched = {"held_out": _rows(everything, order[:count])} if count else {}
        if test is not None:
            watched["test"] = _as_samples(*test, values.shape[1:], classes)
        if store is not None and not isinstance(store, rcsub.Store):
            store = rcsub.Store(store, write=True)
        caption = progress if isinstance(progress, str) else "Training" if progress else None
        network = Network(self.layers, values.shape[1:], len(classes), self.bias, self.seed)
        samples = _rows(everything, order[count:])
        state = train(network, self.schedule, samples, watched, self.seed, store, caption)
        self._fit = _Fit(network, classes, state)
        return self

    def predict(self, inputs: ArrayLike) -> NDArray[Any]:
        """The most likely label of each sample."""
        labels: NDArray[Any] = self.classes[self.logits(inputs).argmax(axis=1)]
        return labels

    def score(self, inputs: ArrayLike, labels: ArrayLike) -> float:
        """The share of samples whose label is predicted, from 0 to 1."""
        values, classes = _as_samples(inputs, labels, self._fitted.network.shape, self.classes)
        return float(np.mean(self.logits(values).argmax(axis=1) == classes))

    def logits(self, inputs: ArrayLike) -> Singles:
        """The network's output, (sample, class). Its softmax is each class's probability."""
        network = self._fitted.network
        return network.logits(self.weights, _as_inputs(inputs, network.shape))

    def finite_time_lyapunov(self, inputs: ArrayLike) -> Floats:
        """ln(largest singular value of dx(T) / dx(0)) / T, as (sample, layer of dynamics)."""
        network = self._fitted.network
        values = _as_inputs(inputs, network.shape)
        _, starts = network.forward(self.weights, jnp.asarray(values))
        exponents = [
            finite_time_exponents(layer, network.evolutions[index], starts[index])
            for index, layer in enumerate(network.layers)
            if isinstance(layer, Dynamics)
        ]
        return np.reshape(exponents, (len(starts), len(values))).T

    @property
    def classes(self) -> NDArray[Any]:
        """The labels that were seen in training, sorted."""
        return self._fitted.classes

    @property
    def weights(self) -> Weights:
        """For each layer, and last for the readout, its "matrix" (in, out) and any "bias"."""
        return self._fitted.state.chosen

    @property
    def history(self) -> xr.Dataset:
        """By epoch: `loss`, and the `held_out` and `test` accuracies. `chosen_epoch` was kept."""
        return self._fitted.state.curves()

    @property
    def _fitted(self) -> _Fit:
        if self._fit is None:
            raise rcsub.must("The classifier", "be trained", "not", "Call fit first")
        return self._fit


def _rows(samples: Samples, rows: NDArray[np.int64]) -> Samples:
    return Samples(samples.inputs[rows], samples.classes[rows])


def _as_samples(
    inputs: ArrayLike, labels: ArrayLike, shape: tuple[int, ...], classes: NDArray[Any]
) -> Samples:
    values = _as_inputs(inputs, shape)
    return Samples(values, _indices(_as_labels(labels, len(values)), classes))


def _as_inputs(inputs: ArrayLike, shape: tuple[int, ...] | None = None) -> Singles:
    values = rcsub.as_floats(inputs, "The input").astype(np.float32)
    if values.ndim < 2 or not values.size or values.shape[1:] != (shape or values.shape[1:]):
        wanted = ", ".join(map(str, shape or ["feature, ..."]))
        remedy = "Give one or more samples along the first axis" + (
            ", as in training" if shape else ""
        )
        raise rcsub.must("The input's shape", f"be (sample, {wanted})", values.shape, remedy)
    return values


def _require_colour_last(layers: Sequence[Layer], shape: tuple[int, ...]) -> None:
    """PyTorch's (3, height, width) would pass for an image three pixels high."""
    convolves = layers and isinstance(layers[0], Convolution)
    if convolves and len(shape) == 3 and shape[0] == 3 < min(shape[1:]):
        remedy = "Use np.moveaxis(inputs, 1, -1), or transpose images that are 3 pixels high"
        raise rcsub.must("Each image", "be (height, width, colour)", f"of shape {shape}", remedy)


def _as_labels(labels: ArrayLike, samples: int) -> NDArray[Any]:
    names = np.asarray(labels)
    if names.shape != (samples,):
        remedy = "Give one label for each sample, not one-hot rows"
        raise rcsub.must("The shape of the labels", f"be ({samples},)", names.shape, remedy)
    # Among text, NumPy turns the NaN of a missing label into the class "nan".
    for name in (np.asarray(labels, object) if names.dtype.kind == "U" else names).tolist():
        if not (isinstance(name, str | Integral) or (isinstance(name, float) and name % 1 == 0)):
            remedy = "This is a classifier: give each sample's class"
            raise rcsub.must("Each label", "be a whole number or text", name, remedy)
    return np.array(names.tolist()) if names.dtype.kind == "O" else names  # as pandas holds text


def _indices(names: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.int32]:
    index = {name: place for place, name in enumerate(classes.tolist())}
    try:
        return np.array([index[name] for name in names.tolist()], np.int32)
    except KeyError as error:
        requirement = f"be one that training saw ({', '.join(map(repr, list(index)[:12]))})"
        raise rcsub.must("Each label", requirement, error, "Check the labels' type") from None
