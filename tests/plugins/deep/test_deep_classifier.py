"""Training on small generated sets."""

import numpy as np
import pytest
import xarray as xr
from scipy.special import softmax

import rcsub

jax = pytest.importorskip("jax", reason="needs the deep extra")
jnp = jax.numpy

from rcsub_deep import (  # noqa: E402
    Classifier,
    Convolution,
    FeedForwardESN,
    Flow,
    Lorenz96,
    Map,
    Oscillators,
    Schedule,
    Sigmoid,
    _training,
)
from rcsub_deep._checkpoint import Checkpoint  # noqa: E402
from rcsub_deep._network import Network  # noqa: E402

QUICK = Schedule(epochs=15, batch=32, rate=0.03, anneal=True)
SHORT = Schedule(epochs=4, batch=64, rate=0.03, anneal=True)


@pytest.fixture(autouse=True, scope="module")
def quick_compilation():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def rings(samples=400, seed=0):
    """Two rings, which no straight line separates."""
    rng = np.random.default_rng(seed)
    outer, angle = rng.random(samples) < 0.5, rng.uniform(0, 2 * np.pi, samples)
    radius = 0.5 + outer + rng.normal(0, 0.1, samples)
    points = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    return points, np.where(outer, "outer", "inner")


@pytest.fixture(scope="module")
def linear():
    return Classifier([], QUICK).fit(*rings(), progress=False)


@pytest.mark.parametrize(
    "layer",
    [
        FeedForwardESN(size=20),
        Lorenz96(size=20),
        Oscillators(size=21, time=0.1),
        Flow(lambda x: x - x**3, time=1, step=0.05, size=20),
    ],
    ids=lambda layer: type(layer).__name__,
)
def test_dynamics_separate_what_a_linear_map_cannot(layer, linear):
    model = Classifier([layer], QUICK).fit(*rings(), progress=False)
    points, labels = rings(seed=1)
    assert model.score(points, labels) == np.mean(model.predict(points) == labels) > 0.97
    assert linear.score(points, labels) < 0.75


def test_convolutions_stack_and_take_colour():
    rng = np.random.default_rng(0)
    images, upright = rng.normal(0, 0.1, (300, 6, 5, 2)), rng.random(300) < 0.5
    for image, flag, place in zip(images, upright, rng.integers(0, 4, 300), strict=True):
        (image.swapaxes(0, 1) if flag else image)[place, :, 1] += 1
    layers = [Convolution(channels=6), Convolution(channels=8), Sigmoid(size=8)]
    model = Classifier(layers, QUICK).fit(images[:200], upright[:200], progress=False)
    assert model.score(images[200:], upright[200:]) > 0.95


def test_updates_match_momentum_descent_written_in_numpy():
    """Batches of 300 are split into padded pieces, and the last one is short."""
    points, labels = rings(450)
    schedule = Schedule(
        epochs=2, batch=300, optimiser="sgd", rate=0.5, weight_decay=0.1, smoothing=0.2
    )
    model = Classifier([], schedule, held_out=0, seed=3).fit(points, labels, progress=False)

    (first,) = Network([], (2,), 2, bias=True, seed=3).initial
    weights, velocity = np.vstack([first["matrix"], first["bias"]]).astype(float), 0
    inputs = np.c_[points, np.ones(450)]
    targets = 0.1 + 0.8 * (labels[:, None] == ["inner", "outer"])
    kept = rcsub.stream(3, "held out").permutation(450)
    for epoch in (1, 2):
        for rows in np.split(kept[rcsub.stream(3, "order", epoch).permutation(450)], [300]):
            errors = softmax(inputs[rows] @ weights, axis=1) - targets[rows]
            velocity = 0.9 * velocity + inputs[rows].T @ errors / len(rows)
            weights -= 0.5 * (velocity + 0.1 * weights * [[1], [1], [0]])
    np.testing.assert_allclose(model.logits(points), inputs @ weights, atol=1e-5)


def test_held_out_samples_alone_choose_the_epoch():
    points, labels = rings()
    test_points, test_labels = rings(seed=1)
    noisy = Schedule(epochs=12, batch=16, rate=0.3)
    model, misled = (
        Classifier([], noisy).fit(points, labels, test=(test_points, answers), progress=False)
        for answers in (test_labels, test_labels[::-1])
    )
    history = model.history
    chosen = history.sel(epoch=history.chosen_epoch)
    assert chosen.epoch < 12 and chosen.held_out == history.held_out.max()
    assert model.score(test_points, test_labels) == chosen.test != history.test[-1]
    np.testing.assert_array_equal(model.logits(points), misled.logits(points))


def test_held_out_samples_are_not_trained_on():
    points, labels = rings()
    model = Classifier([], SHORT).fit(points, labels, progress=False)
    points[rcsub.stream(0, "held out").permutation(400)[:40]] *= -5
    other = Classifier([], SHORT).fit(points, labels, progress=False)
    np.testing.assert_array_equal(model.history.loss, other.history.loss)


def test_the_loss_of_an_epoch_counts_every_sample_once():
    def loss(batch):
        frozen = Schedule(epochs=1, batch=batch, rate=1e-12)
        return Classifier([], frozen).fit(*rings(), progress=False).history.loss.item()

    # Of the 360 training samples, batches of 359 leave one to stand alone.
    assert loss(359) == pytest.approx(loss(360), rel=1e-5)


def test_ties_go_to_the_later_epoch():
    history = {"loss": [1, 1, 1, 1], "held_out": [0.9, 0.5, 0.9, 0.8]}
    assert Checkpoint([], None, history).chosen_epoch == 3


def test_an_interrupted_training_resumes_bit_for_bit(tmp_path, monkeypatch):
    def fit(store):
        return Classifier([Sigmoid(size=8)], SHORT).fit(*rings(), store=store, progress=False)

    def measure(state, *rest, real=_training._measure):
        epochs.append(state.epochs + 1)
        if epochs == [1, 2, 3]:
            raise KeyboardInterrupt
        real(state, *rest)

    whole, epochs, path = fit(None), [], tmp_path / "study.zarr"
    monkeypatch.setattr(_training, "SAVE_INTERVAL", 0)
    monkeypatch.setattr(_training, "_measure", measure)
    with pytest.raises(KeyboardInterrupt):
        fit(path)
    for model in (fit(path), fit(path)):
        xr.testing.assert_identical(model.history, whole.history)
        np.testing.assert_array_equal(model.logits(rings()[0]), whole.logits(rings()[0]))
    assert epochs == [1, 2, 3, 3, 4]
    (name,) = rcsub.Store(path).names("checkpoints")
    saved = xr.open_zarr(path / "checkpoints" / name)
    np.testing.assert_array_equal(saved["chosen.0.matrix"], whole.weights[0]["matrix"])


def test_a_checkpoint_of_another_training_is_never_resumed(tmp_path):
    store = rcsub.Store(tmp_path / "study.zarr", write=True)
    points, labels = rings(50)
    matrix = np.random.default_rng(0).normal(0, 0.1, (100, 100))

    def checkpoints_after_fit(points=points, epochs=1, seed=0):
        layer = Map(lambda x: jnp.tanh(matrix @ x), size=100)
        model = Classifier([layer], Schedule(epochs=epochs), held_out=0, seed=seed)
        model.fit(points, labels, store=store, progress=False)
        return len(store.names("checkpoints"))

    assert checkpoints_after_fit() == checkpoints_after_fit() == 1
    assert checkpoints_after_fit(points=points + 1e-3 * np.eye(50, 2)) == 2
    assert checkpoints_after_fit(epochs=2) == 3
    assert checkpoints_after_fit(seed=1) == 4
    matrix = matrix + 1e-4 * (matrix == matrix[50, 50])  # deep inside the user's own function
    assert checkpoints_after_fit() == 5


def test_a_model_keeps_the_dynamics_that_it_was_trained_with():
    """As in a loop over a gain, where the models are scored afterwards."""
    points, labels = rings(20)
    gain, matrix = 2.0, np.eye(2, dtype=np.float32)
    layer = Map(lambda x: gain * (matrix @ x), size=2)
    model = Classifier([layer], Schedule(epochs=1), bias=False, held_out=0)
    first, last = model.fit(points, labels, progress=False).weights
    gain = -3.0
    matrix *= 5
    expected = 2 * points @ first["matrix"] @ last["matrix"]
    np.testing.assert_allclose(model.logits(points), expected, atol=1e-5)
    np.testing.assert_allclose(model.finite_time_lyapunov(points[:1]), np.log(2), rtol=1e-6)
    np.testing.assert_array_equal(layer.draw(None)(jnp.ones((1, 2))), -15)


def test_a_table_may_mix_numbers_and_flags(linear):
    table = xr.Dataset({"x": ("row", [0.5, 1.5]), "y": ("row", [True, False])}).to_dataframe()
    np.testing.assert_array_equal(linear.logits(table), linear.logits([[0.5, 1], [1.5, 0]]))


def test_finite_time_exponents_come_by_sample_and_layer(linear):
    layers = [Map(lambda x: 3 * x, depth=2, size=4), Map(jnp.square, size=1)]
    model = Classifier(layers, SHORT).fit(*rings(), progress=False)
    points, (first, second, _) = rings(5)[0], model.weights
    start = 9 * (points @ first["matrix"] + first["bias"]) @ second["matrix"] + second["bias"]
    expected = np.c_[np.full(5, np.log(3)), np.log(2 * np.abs(start))]
    np.testing.assert_allclose(model.finite_time_lyapunov(points), expected, atol=1e-4)
    assert linear.finite_time_lyapunov(points).shape == (5, 0)


def test_progress_goes_to_stderr(capsys):
    Classifier([], SHORT).fit(*rings(), progress="rings")
    output = capsys.readouterr()
    assert not output.out
    assert "rings" in output.err and "epoch 4, held out" in output.err


def test_a_loss_that_turns_nan_says_when_and_what_to_do():
    model = Classifier([Lorenz96(size=8)], Schedule(rate=1000))
    message = "loss must stay finite, but it is nan in batch 2 of epoch 1.*lower the rate from 1000"
    with pytest.raises(rcsub.DivergenceError, match=message):
        model.fit(*rings(), progress=False)


def test_a_nan_output_is_never_taken_for_a_class():
    model = Classifier([Map(jnp.square, size=4)], SHORT).fit(*rings(), progress=False)
    with pytest.raises(rcsub.DivergenceError, match="not for 1 of 2 samples"):
        model.predict([[0, 0], [1e30, 1e30]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Classifier().predict([[1]]), "Call fit first"),
        (lambda _: Classifier([jnp.tanh]), "wrap a function of your own in Map or Flow"),
        (lambda _: Classifier(Lorenz96()), "layers must be a list"),
        (lambda _: Classifier().fit([[1], [2]], [0, 1]), "held_out must leave some of the 2"),
        (lambda _: Classifier().fit([[1], [2]], [7, 7]), "two or more, but it is only 7"),
        (lambda _: Classifier().fit([[1], [2]], [0, 0.5]), "whole number or text, but it is 0.5"),
        (lambda _: Classifier().fit([[1], [2]], [0, np.nan]), "or text, but it is nan"),
        (lambda _: Classifier().fit([[1], [2]], ["a", np.nan]), "or text, but it is nan"),
        (lambda _: Classifier([Convolution()]).fit(np.ones((2, 3, 8, 8)), [0, 1]), "moveaxis"),
        (lambda model: model.predict(np.ma.masked_less([[1, -999]], 0)), "have no holes"),
        (lambda _: Classifier().fit([[1], [2]], ["a", None]), "or text, but it is None"),
        (lambda _: Classifier().fit([[1], [2]], np.eye(2)), "not one-hot rows"),
        (lambda _: Classifier().fit([1, 2], [0, 1]), r"shape must be \(sample, feature, \.\.\.\)"),
        (lambda _: Classifier([Convolution()]).fit(*rings()), "Give images"),
        (lambda model: model.predict([[1, 2, 3]]), r"be \(sample, 2\), but it is \(1, 3\)"),
        (lambda model: model.predict([[1, 2], [3, np.nan]]), "NaN at row 1, column 1"),
        (lambda model: model.predict([[1j, 2]]), "be real numbers"),
        (lambda model: model.score([[1, 2]], [0]), r"saw \('inner', 'outer'\), but it is 0"),
    ],
)
def test_mistakes_are_explained(linear, call, message):
    with pytest.raises(rcsub.UsageError, match=message):
        call(linear)
