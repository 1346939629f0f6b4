"""The rows of the MNIST table: each network, its published mean and how it is trained."""

from dataclasses import dataclass, replace

import rcsub
from rcsub_deep._classifier import Classifier
from rcsub_deep._dynamics import FeedForwardESN, Lorenz96
from rcsub_deep._layers import Convolution, Sigmoid
from rcsub_deep._mnist import Mnist
from rcsub_deep._network import Layer
from rcsub_deep._oscillators import Oscillators
from rcsub_deep._schedule import Schedule

HELD_OUT = 1 / 12  # 5,000 of the 60,000 training images
CENTRE = 0.5  # the authors' ESN has no biases, and takes this from every pixel instead

ADAM = Schedule(epochs=20, batch=500, rate=0.001)
"""The authors' for Lorenz 96 and the CNN. We use it too where theirs is unknown."""
SGD = Schedule(epochs=80, batch=64, optimiser="sgd", rate=0.005)
"""The authors' for the feed-forward ESN."""
TUNED = Schedule(epochs=12, batch=128, rate=0.003, anneal=True, weight_decay=0.05, smoothing=0.1)
"""Ours. It and its variants below were chosen on the held-out images of seed 1000."""
TUNED_ESN = replace(TUNED, weight_decay=0.2, smoothing=0.02)


@dataclass(frozen=True)
class Row:
    """`published` is the authors' mean of the best test accuracy over the epochs, in per cent."""

    published: float
    layers: tuple[Layer, ...]
    original: Schedule = ADAM
    tuned: Schedule = TUNED
    seeds: int = 3

    def fit(
        self, data: Mnist, schedule: Schedule, seed: int, store: rcsub.Store, caption: str
    ) -> Classifier:
        bias = not any(isinstance(layer, FeedForwardESN) for layer in self.layers)
        centre = 0.0 if bias else CENTRE
        classifier = Classifier(self.layers, schedule, bias=bias, held_out=HELD_OUT, seed=seed)
        return classifier.fit(
            data.train_images - centre,
            data.train_labels,
            test=(data.test_images - centre, data.test_labels),
            store=store,
            progress=caption,
        )


ROWS = {
    "linear": Row(92.48, (), tuned=replace(TUNED, rate=0.01, smoothing=0.0)),
    "mlp": Row(97.45, (Sigmoid(),), tuned=replace(TUNED, rate=0.01)),
    "ffesn-0.9": Row(98.08, (FeedForwardESN(radius=0.9, depth=1),), SGD, TUNED_ESN),
    "ffesn-1.0": Row(98.12, (FeedForwardESN(radius=1.0, depth=1),), SGD, TUNED_ESN),
    "ffesn-1.8": Row(98.23, (FeedForwardESN(radius=1.8, depth=2),), SGD, TUNED_ESN),
    "lorenz96-0.5": Row(98.17, (Lorenz96(forcing=0.5, time=0.4),)),
    "lorenz96-4.75": Row(98.02, (Lorenz96(forcing=4.75, time=0.2),)),
    "cnn": Row(98.69, (Convolution(), Sigmoid(size=600))),
    "oscillators": Row(98.33, (Oscillators(coupling=17.8, time=0.3),), seeds=1),
    "deep-oscillators": Row(
        98.33, tuple(Oscillators(coupling=oersted, time=0.1) for oersted in (10, 0.1, 10)), seeds=1
    ),
    "cnn-oscillators": Row(99.00, (Convolution(), Oscillators(coupling=745, time=0.2)), seeds=1),
}
