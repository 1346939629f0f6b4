"""The two readouts of step 3: gates say when a visit ends, and scores say where it leads."""

from typing import TYPE_CHECKING

import numpy as np

from rcsub import Floats
from rcsub_chaos._itinerancy import markov
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._training import failed

if TYPE_CHECKING:
    from rcsub_chaos._itinerancy.loop import Copies, Symbols

MORE_CHAOS = "Lengthen the dwell, or embed with a lower kick_strength, more gain or another seed"
_TIMEOUT = 4
"""In dwells. Chaos in a small network can collapse onto a cycle along which a gate stays shut."""
_COPIES, _LAPS, _SAMPLES = 32, 2, 60
"""Each copy visits each symbol about twice, and the shortest visit is sampled 60 times."""
_HELD = 1.5
"""The teacher holds a symbol for this many of its dwells."""
_LATCH = 100
"""Each kick takes this much off its own symbol's gate, so that a new symbol does not flicker."""
_FAINT = 0.1
_LEAST_SPREAD = 0.2


def gated(
    network: Itinerant, dwell_steps: Floats, penalty: float, rng: np.random.Generator
) -> tuple[Itinerant, "Copies"]:
    """Add gates and a classifier, both still to be calibrated. Also returns running copies."""
    from rcsub_chaos._itinerancy.classifier import fit_classifier

    count, size = network.symbols, network.size
    copies, states, symbol, steps = _lessons(network, dwell_steps, rng)
    age = steps / dwell_steps[symbol]
    for k in range(count):
        _require_spread(states[(symbol == k) & (np.abs(age - 1) < _HELD / _SAMPLES), :size], k)
    # One class for each symbol that is due to end, and a last one for all younger visits.
    classes = fit_classifier(states, np.where(age >= 1, symbol, count), count + 1, penalty, 100)
    gates = classes[:, :-1] - classes[:, -1:]
    gates[size:-1] -= _LATCH * network.arrays()["kick_readout"]
    classifier = np.zeros_like(gates)
    classifier[:size] = _faint_directions(states[age >= 1, :size], count, rng)
    timeouts = _TIMEOUT * network.dt * dwell_steps
    return network.replace(gates=gates, timeouts=timeouts, classifier=classifier), copies


def _lessons(
    network: Itinerant, dwell_steps: Floats, rng: np.random.Generator
) -> tuple["Copies", Floats, "Symbols", "Symbols"]:
    """States under a teacher, each with its symbol and that symbol's age in steps.

    The teacher takes every transition equally often, so that rare symbols are learnt too.
    """
    loop, count = network.loop(), network.symbols
    uniform, lengths = (1 - np.eye(count)) / (count - 1), np.ceil(_HELD * dwell_steps).astype(int)
    steps, every = _LAPS * int(lengths.sum()), max(1, lengths.min() // _SAMPLES)
    network.require_memory(32 * _COPIES * (steps + steps // every * loop.units_in_all))
    teacher, ages = np.empty((2, steps, _COPIES), np.intp)
    for copy in range(_COPIES):
        order = markov.sample(uniform, copy % count, steps // lengths.min() + 3, rng)
        # A first visit of random length, so that the copies are out of step.
        held = np.r_[rng.integers(1, lengths[order[0]]), lengths[order[1:]]]
        teacher[:, copy] = np.repeat(order, held)[:steps]
        ages[:, copy] = np.concatenate([np.arange(length) for length in held])[:steps]
        ages[: held[0], copy] += loop.kick_steps
    copies, units = loop.taught(loop.started(teacher[0], rng), teacher, every)
    rows = slice(every - 1, None, every)
    return copies, np.concatenate(units), teacher[rows].T.ravel(), ages[rows].T.ravel()


def _require_spread(due: Floats, symbol: int) -> None:
    """Visits that still agree when they should end can only end alike.

    They are compared at one age: over a span of ages, even a periodic orbit has variance.
    """
    spread = due.var(axis=0).sum() / np.square(due).mean(axis=0).sum()
    if not spread >= _LEAST_SPREAD:
        thing = f"The relative variance between visits to symbol {symbol}, when they should end,"
        raise failed(thing, f"reach {_LEAST_SPREAD:g}", f"{spread:.2g}", MORE_CHAOS)


def _faint_directions(states: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Random mixtures of the weakest principal components, scaled to unit variance.

    Of the linear readouts that we tried, these remember least of the symbol before.
    """
    faint = np.linalg.eigh(np.cov(states.T))[1][:, : max(count, round(_FAINT * states.shape[1]))]
    directions = faint @ rng.normal(size=(faint.shape[1], count))
    return np.asarray(directions / (states @ directions).std(axis=0))
