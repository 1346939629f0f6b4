"""Step 2: a classifier that steps through the symbols periodically."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rcsub
from rcsub import Floats
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._itinerancy.itinerary import Itinerary
from rcsub_chaos._itinerancy.markov import dwell_times
from rcsub_chaos._training import failed, require_network, require_positive

_COPIES, _LAPS, _TEST_LAPS = 16, 3, 10
_JITTER, _NEAR, _SPARSE = 2, 3, 2
"""In time constants: the teacher's lateness, the reach of a switch, and the samples' spacing."""


def follow_sequence(
    network: Itinerant,
    sequence: ArrayLike,
    dwell: ArrayLike | None = None,
    *,
    penalty: float = 0.001,
    tolerance: float = 0.02,
    seed: int = 0,
    show_progress: bool = True,
) -> Itinerant:
    """Close the loop so that the symbols repeat `sequence`, which may need history: [0, 1, 2, 1].

    Args:
        network: With its patterns embedded.
        sequence: One period. Its first entry becomes the network's `first`.
        dwell: Seconds in each symbol, or one for each entry. By default, the network's window.
        penalty: On the classifier's squared weights; 1 / C in scikit-learn's terms.
        tolerance: The largest relative error of each entry's mean dwell, and so of the period.

    Raises:
        TrainingError: If a free run from a fresh state leaves the order, stops switching or
            misses the tolerance.
    """
    from rcsub_chaos._itinerancy.classifier import fit_classifier

    require_network(network, Itinerant)
    network.require_patterns()
    require_positive("penalty", penalty, "Leave it out")
    require_positive("tolerance", tolerance, "Give a share: 0.02 for 2 %", below=1)
    order = network.symbol_list(sequence, "The sequence")
    if (order == np.roll(order, 1)).any():
        requirement = "change symbol at each entry, and from its last to its first"
        remedy = "Give one period, and a longer dwell in place of a repeat"
        raise rcsub.must("The sequence", requirement, order.tolist(), remedy)
    dwells = dwell_times(network.window if dwell is None else dwell, len(order), "entry", network)
    rng = rcsub.stream(seed, "sequence")
    with rcsub.progress("Teaching the sequence", 3, show_progress) as advance:
        states, labels = _lessons(network, order, dwells, rng)
        advance()
        classifier = fit_classifier(states, labels, network.symbols, penalty)
        advance()
        network = network.opened().replace(classifier=classifier, first=int(order[0]))
        loop = network.loop()
        start = loop.started(np.full(_COPIES, order[0]), rng)
        start, _, _ = loop.free(start, network.steps(dwells.sum()))
        _, symbols, _ = loop.free(start, network.steps(_TEST_LAPS * dwells.sum()))
        advance()
    _require_periodic(
        Itinerary.of_steps(symbols.T, network.dt, network.symbols), order, dwells, tolerance
    )
    return network


def _lessons(
    network: Itinerant, order: NDArray[np.intp], dwells: Floats, rng: np.random.Generator
) -> tuple[Floats, NDArray[np.intp]]:
    """States under a teacher who switches a little early or late, and the symbol due next.

    The labels follow the clock and not the teacher, so a loop that is off time learns to recover.
    """
    loop, tau = network.loop(), network.steps(network.tau)
    entries = np.arange(_LAPS * len(order) + 1) % len(order)
    due = np.array([network.steps(dwell) for dwell in dwells])[entries]
    network.require_memory(32 * int(due.sum()) * loop.units_in_all)
    states, labels = [], []
    for _ in range(_COPIES):
        lengths = due + np.round(tau * rng.uniform(-_JITTER, _JITTER, len(due))).astype(int)
        entry = np.repeat(entries, lengths)[loop.kick_steps :]
        age = np.concatenate([np.arange(1, length + 1) for length in lengths])[loop.kick_steps :]
        _, units = loop.taught(loop.started(order[:1], rng), order[entry, None], 1)
        left = np.repeat(due, lengths)[loop.kick_steps :] - age
        near = (age <= _NEAR * tau) | (left <= _NEAR * tau)
        kept = rng.random(len(age)) < np.where(near, 5 / tau, 1 / (_SPARSE * tau))
        states.append(units[0, kept])
        labels.append(order[(entry + (left <= 0)) % len(order)][kept])
    return np.concatenate(states), np.concatenate(labels)


def phase_in(visited: NDArray[np.intp], order: NDArray[np.intp]) -> NDArray[np.intp] | None:
    """The entry of the repeated `order` that each visit is, or None if the visits do not fit."""
    shifts = ((np.arange(len(visited)) + shift) % len(order) for shift in range(len(order)))
    return next((entry for entry in shifts if np.array_equal(order[entry], visited)), None)


def _require_periodic(
    itinerary: Itinerary, order: NDArray[np.intp], dwells: Floats, tolerance: float
) -> None:
    remedy = "Bring the dwell nearer the window, lower penalty, raise size, or try another seed"
    for visited, lasted in zip(itinerary.orders, itinerary.dwells, strict=True):
        entry = phase_in(visited, order)
        if entry is None or len(visited) < 2 * len(order):
            found = f"{visited[:16].tolist()} and so on, in {len(visited)} visits"
            raise failed("A free run's order", f"repeat {order.tolist()}", found, remedy)
        mean = np.bincount(entry, lasted) / np.bincount(entry)
        if not np.abs(mean / dwells - 1).max() <= tolerance:
            requirement = f"be within {100 * tolerance:g} % of {dwells.tolist()} s"
            raise failed("A free run's dwell", requirement, f"{mean.round(3).tolist()} s", remedy)
        # The last visit is not in the itinerary, however long the run has been stuck in it.
        if (rest := _TEST_LAPS * dwells.sum() - lasted.sum()) > 2 * lasted.max():
            found = f"without a switch for {rest:.3g} s, at its two ends"
            raise failed("A free run", f"keep switching for {_TEST_LAPS} periods", found, remedy)
