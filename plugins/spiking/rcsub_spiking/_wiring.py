"""Which neurons are joined, and by what synapses."""

import numpy as np
from numpy.typing import NDArray

from rcsub import Floats

Synapses = tuple[NDArray[np.uint32], NDArray[np.uint32], Floats]
"""Where each neuron's synapses onto excitatory and then onto inhibitory neurons start; each
synapse's target; and its A in nA, U, and D and F in ms, (4, synapse)."""

_MEANS = np.array(
    [  # C, A, U, D, F
        [0.3, 30, 0.5, 1100, 50],  # E to E
        [0.2, 60, 0.05, 125, 1200],  # E to I
        [0.4, -19, 0.25, 700, 20],  # I to E
        [0.1, -19, 0.32, 144, 60],  # I to I
    ]
)


def lattice(neurons: int, side: int) -> NDArray[np.intp]:
    """Integer places in a column of square section, filled layer by layer: (neuron, 3)."""
    layer, place = np.divmod(np.arange(neurons), side * side)
    return np.stack([layer, *np.divmod(place, side)], axis=1)


def draw_synapses(
    places: NDArray[np.intp],
    kinds: NDArray[np.uint8],
    reach: float,
    strengths: tuple[float, float],
    rng: np.random.Generator,
) -> Synapses:
    """Join each ordered pair with probability C exp(-(distance / reach)²).

    |A| is exponential. D and F are normal, with half the mean as their deviation, and positive.
    """
    groups, classes = [], []
    for source, (place, kind) in enumerate(zip(places, kinds.tolist(), strict=True)):
        nearness = np.exp(-np.sum((places - place) ** 2, axis=1) / reach / reach)
        joined = rng.random(len(places)) < _MEANS[2 * kind + kinds, 0] * nearness
        joined[source] = False
        for to in range(2):
            groups.append(np.flatnonzero(joined & (kinds == to)))
            classes += [2 * kind + to] * len(groups[-1])

    laws = np.ascontiguousarray(_MEANS[classes, 1:].T)
    laws[0] *= rng.exponential(size=len(classes)) * np.where(laws[0] > 0, *strengths)
    spread = np.zeros_like(laws[2:])
    while (unset := spread <= 0).any():
        spread[unset] = rng.normal(1, 0.5, unset.sum())
    laws[2:] *= spread
    first = np.cumsum([0, *map(len, groups)])
    return first.astype(np.uint32), np.concatenate(groups).astype(np.uint32), laws
