"""The training loop."""

import math
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from numpy.typing import NDArray

import rcsub
from rcsub_deep._checkpoint import Checkpoint, group_for
from rcsub_deep._network import Network, Singles, Weights, jit, piece_limit
from rcsub_deep._schedule import Schedule

SAVE_INTERVAL = 30.0
"""An epoch ends with a checkpoint if the last one is this many seconds old."""


class Samples(NamedTuple):
    inputs: Singles
    classes: NDArray[np.int32]


class Batch(NamedTuple):
    """Each is (piece, sample, ...). `shares` adds up to 1, and is 0 where a piece is padded."""

    inputs: Any
    classes: Any
    shares: Any


def train(
    network: Network,
    schedule: Schedule,
    samples: Samples,
    watched: Mapping[str, Samples],
    seed: int,
    store: rcsub.Store | None,
    label: str | None,
) -> Checkpoint:
    """Train, or resume, and measure the accuracy on each of `watched` after every epoch."""
    per_epoch = math.ceil(len(samples.classes) / schedule.batch)
    optimiser = schedule.transformation(schedule.epochs * per_epoch)
    state = Checkpoint(network.initial, (network.initial, optimiser.init(network.initial)))
    example = next(_batches(samples, schedule.batch, seed, 0))
    program = _update(network, optimiser, schedule.smoothing).lower(state.latest, example)

    if store is not None:
        arrays = jax.tree.leaves([network.initial, samples, dict(watched)])
        group = group_for(program.as_text(), repr((schedule, seed, sorted(watched))), arrays)
        if group in store:
            stored = store.get(group)
            state.restore(stored, finished=stored.sizes["epoch"] == schedule.epochs)
    if state.latest is None:
        return state

    update, saved, status = program.compile(), time.monotonic(), ""
    with rcsub.progress(label or "", schedule.epochs * per_epoch, label is not None) as advance:
        advance(state.epochs * per_epoch)
        for epoch in range(state.epochs + 1, schedule.epochs + 1):
            losses, sizes = [], []
            for batch in _batches(samples, schedule.batch, seed, epoch):
                state.latest, loss = update(state.latest, batch)
                losses.append(float(loss))
                sizes.append(np.count_nonzero(batch.shares))
                if not math.isfinite(losses[-1]):
                    raise _diverged(losses, epoch, schedule)
                advance(status=f"epoch {epoch}{status}")
            _measure(state, network, watched, float(np.average(losses, weights=sizes)))
            if "held_out" in watched:
                status = f", held out {state.history['held_out'][-1]:.2%}"
                advance(0, status=f"epoch {epoch}{status}")
            if epoch == schedule.epochs:
                state.latest = None
            due = state.latest is None or time.monotonic() - saved >= SAVE_INTERVAL
            if store is not None and due:
                store.put(group, state.to_dataset())
                saved = time.monotonic()
    return state


def _batches(samples: Samples, batch: int, seed: int, epoch: int) -> Iterator[Batch]:
    """Shuffle by epoch, so that a resumed training sees the same order. All have one shape."""
    order = rcsub.stream(seed, "order", epoch).permutation(len(samples.classes))
    batch = min(batch, len(order))
    pieces = math.ceil(batch / piece_limit())
    shape = (pieces, 16 * math.ceil(batch / pieces / 16))  # whole vector registers
    places = np.arange(math.prod(shape)).reshape(shape)
    for start in range(0, len(order), batch):
        rows = order[start : start + batch]
        padded = np.resize(rows, shape)
        shares = ((places < len(rows)) / len(rows)).astype(np.float32)
        yield Batch(samples.inputs[padded], samples.classes[padded], shares)


def _update(network: Network, optimiser: Any, smoothing: float) -> Any:
    """Return (weights and optimiser state, batch) -> (the same after one update, loss)."""

    def loss_of(weights: Weights, piece: Batch) -> Array:
        logits, _ = network.forward(weights, piece.inputs)
        classes = logits.shape[1]
        targets = optax.smooth_labels(jax.nn.one_hot(piece.classes, classes), smoothing)
        return jnp.sum(piece.shares * optax.softmax_cross_entropy(logits, targets))

    def update(latest: tuple[Weights, Any], batch: Batch) -> tuple[tuple[Weights, Any], Array]:
        weights, moments = latest

        def add(total: Any, piece: Batch) -> tuple[Any, None]:
            return jax.tree.map(jnp.add, total, jax.value_and_grad(loss_of)(weights, piece)), None

        zero = jax.tree.map(jnp.zeros_like, (0.0, weights))
        (loss, gradient), _ = jax.lax.scan(add, zero, batch)
        changes, moments = optimiser.update(gradient, moments, weights)
        return (optax.apply_updates(weights, changes), moments), loss

    return jit(update, donate_argnums=0)


def _measure(
    state: Checkpoint, network: Network, watched: Mapping[str, Samples], loss: float
) -> None:
    weights = state.latest[0]
    state.history.setdefault("loss", []).append(loss)
    for key, (inputs, classes) in watched.items():
        correct = network.logits(weights, inputs).argmax(axis=1) == classes
        state.history.setdefault(key, []).append(float(correct.mean()))
    if state.chosen_epoch == state.epochs:
        state.chosen = jax.tree.map(np.array, weights)  # a copy: the next update reuses the memory


def _diverged(losses: list[float], epoch: int, schedule: Schedule) -> rcsub.DivergenceError:
    remedy = "Shorten the dynamics' time or step, or scale the inputs to about 1"
    if epoch > 1 or len(losses) > 1:
        remedy += f", or lower the rate from {schedule.rate:g}"
    return rcsub.DivergenceError(
        f"The training loss must stay finite, but it is {losses[-1]} in batch {len(losses)} of "
        f"epoch {epoch}. {remedy}."
    )
