"""Step 3: a classifier whose switches, driven by chaos alone, follow a transition matrix."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rcsub
from rcsub import Floats
from rcsub_chaos._itinerancy import markov
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._itinerancy.itinerary import Itinerary
from rcsub_chaos._training import TrainingError, failed, outputs, require_count

if TYPE_CHECKING:
    from rcsub_chaos._itinerancy.loop import Symbols

_COPIES = 32
_LATE = 0.75
"""From this share of its dwell, a visit is labelled with the symbol that follows."""
_LATCH = 100
"""Each kick adds this much to its own symbol's score, so that a new symbol does not flicker."""
_FORBIDDEN = -1e9
_ROUNDS = ((0.15, 0.7), (0.15, 0.7), (0.15, 0.7), (0.25, 0.6), (0.3, 0.5), (0.5, 0.4), (0.5, 0.3))
"""The length of each round of calibration, as a share of the test's, and the size of its step."""
_TESTS = (0.6, 0.6, 1.0)
"""Shares of the tolerance. A test that is not passed with room to spare serves as another round."""
_LEAST_SPREAD, _LEAST_ENTROPY, _MOST_CUT_SHORT = 0.4, 0.85, 0.05
_RAREST = 0.01
_MORE_CHAOS = "Lengthen the dwell, or embed with a lower kick_strength, more gain or another seed"


@dataclass(frozen=True, eq=False)
class _Lessons:
    """States under a teacher, each with its symbol and the one that it is labelled with."""

    states: Floats
    symbol: NDArray[np.intp]
    label: NDArray[np.intp]

    def late(self, symbol: int) -> Floats:
        return self.states.compress((self.symbol == symbol) & (self.label != symbol), axis=0)


def follow_matrix(
    network: Itinerant,
    matrix: ArrayLike,
    dwell: ArrayLike,
    *,
    visits: int = 300,
    penalty: float = 100.0,
    tolerance: float = 0.1,
    seed: int = 0,
    show_progress: bool = True,
) -> Itinerant:
    """Close the loop so that the symbols switch like a Markov chain, though nothing is sampled.

    A classifier learns from a teacher when a visit is old enough to end. Its offsets are then
    calibrated in the closed loop, and the result is tested on a further run.

    Args:
        network: With its patterns embedded.
        matrix: Transition probabilities. Rows are the symbol that is left; the diagonal is 0.
        dwell: Mean seconds in a symbol, or one for each. Chaos needs time to make visits differ:
            allow about three windows.
        visits: How often the test visits the rarest symbol. Calibration takes twice as many.
        penalty: On the classifier's squared weights; 1 / C in scikit-learn's terms.
        tolerance: The largest error of a probability, and relative error of a mean dwell.

    Raises:
        TrainingError: If the loop misses the tolerance, is predictable, is not chaotic, or cuts
            its patterns short.
    """
    from rcsub_chaos._itinerancy.classifier import fit_classifier

    network.require_patterns(penalty)
    require_count("visits", visits, 20)
    wanted = markov.transition_matrix(matrix, network.symbols)
    dwells = markov.dwell_times(dwell, network.symbols, "symbol", network)
    shares, rng = markov.stationary(wanted), rcsub.stream(seed, "matrix")
    if shares.min() < _RAREST:
        thing = f"The share of visits that go to symbol {shares.argmin()}"
        requirement = f"be at least {_RAREST:g}, for its row to be calibrated"
        raise rcsub.must(thing, requirement, f"{shares.min():.2g}", "Lead to it more often")
    steps = network.steps(visits / shares.min() * (shares @ dwells) / _COPIES)
    network.require_memory(32 * _COPIES * steps)
    with rcsub.progress("Teaching the matrix", len(_ROUNDS) + 2, show_progress) as advance:
        lessons = _lessons(network, dwells, rng)
        _require_spread(lessons, network)
        classifier = fit_classifier(lessons.states, lessons.label, network.symbols, penalty)
        classifier[network.size : -1] += _LATCH * network.arrays()["kick_readout"]
        network = network.replace(classifier=classifier)
        scores = [outputs(lessons.late(symbol), classifier) for symbol in range(network.symbols)]
        calibration = _Calibration(wanted, dwells / network.dt, scores)
        loop = replace(network.loop(), offsets=calibration.offsets)
        copies = loop.started(rng.choice(network.symbols, _COPIES, p=shares), rng)
        copies = loop.free(copies, network.steps(1.5 * dwells.max()))[0]
        advance()
        for share, step in _ROUNDS:
            copies, symbols, _ = loop.free(copies, round(share * steps))
            calibration.correct(symbols, step)
            advance()
        for strictness in _TESTS:
            copies, symbols, _ = loop.free(copies, steps + network.steps(2 * dwells.max()))
            itinerary = Itinerary.of_steps(symbols.T, network.dt, network.symbols)
            if (miss := _miss(itinerary, wanted, dwells, strictness * tolerance)) is None:
                break
            calibration.correct(symbols, 0.5)
        if miss is not None:
            raise miss
        network = network.replace(offsets=calibration.offsets)
        _require_itinerancy(network, itinerary, wanted, rng)
        advance()
    return network


def _lessons(network: Itinerant, dwells: Floats, rng: np.random.Generator) -> _Lessons:
    """The teacher takes every transition equally often, so that rare symbols are learnt too."""
    loop, count, tau = network.loop(), network.symbols, network.steps(network.tau)
    uniform, every = (1 - np.eye(count)) / (count - 1), 2 * tau
    lengths = np.array([network.steps(dwell) for dwell in dwells])
    old = np.maximum(_LATE * lengths, network.steps(network.window) - every)
    steps = int(lengths.sum() + lengths.max())
    network.require_memory(32 * _COPIES * steps // every * loop.units_in_all)
    teacher, labels = np.empty((2, steps, _COPIES), np.intp)
    for copy in range(_COPIES):
        order = markov.sample(uniform, copy % count, steps // lengths.min() + 3, rng)
        visit = np.repeat(np.arange(len(order)), lengths[order])
        age = np.arange(len(visit)) - np.searchsorted(visit, visit)
        # A start somewhere in the first stride, so that the copies sample different ages.
        kept = slice(start := loop.kick_steps + rng.integers(every), start + steps)
        visit, age = visit[kept], age[kept]
        teacher[:, copy], labels[:, copy] = order[visit], order[visit + (age >= old[order[visit]])]
    _, units = loop.taught(loop.started(teacher[0], rng), teacher, every)
    rows = slice(every - 1, None, every)
    return _Lessons(np.concatenate(units), teacher[rows].T.ravel(), labels[rows].T.ravel())


def _require_spread(lessons: _Lessons, network: Itinerant) -> None:
    """Visits that still agree when they should end can only end alike."""
    for symbol in range(network.symbols):
        late = lessons.late(symbol)[:, : network.size]
        spread = late.var(axis=0).sum() / np.square(late).mean(axis=0).sum()
        if not spread >= _LEAST_SPREAD:
            thing = f"The relative variance of the state towards the end of symbol {symbol}"
            raise failed(thing, f"reach {_LEAST_SPREAD:g}", f"{spread:.2g}", _MORE_CHAOS)


class _Calibration:
    """Stochastic approximation of the offsets, which it changes in place.

    Raising a whole row shortens that symbol's dwell, and tilting it changes the odds. Each moves
    by the logarithm of wanted over seen, times the spread of the scores in that direction. The
    dwell's step is doubled, as about half of a visit is reproducible and does not respond. The
    tilt's is halved, as the odds are settled early in a visit, before that spread is reached.
    """

    def __init__(self, matrix: Floats, dwell_steps: Floats, late_scores: list[Floats]) -> None:
        self.matrix, self.dwell_steps = matrix, dwell_steps
        self.offsets = np.where(np.eye(len(matrix)), 0.0, _FORBIDDEN)
        self.level, self.tilt = np.empty((2, len(matrix)))
        for symbol, scores in enumerate(late_scores):
            allowed = matrix[symbol] > 0
            margins = scores[:, allowed] - scores[:, [symbol]]
            level = margins.std(axis=0).mean()
            tilt = (margins - margins.mean(axis=1, keepdims=True)).std(axis=0).mean()
            self.level[symbol], self.tilt[symbol] = 2 * level, tilt / 2
            odds = self.tilt[symbol] * np.log(matrix[symbol, allowed] / matrix[symbol].max())
            self.offsets[symbol, allowed] = odds - margins.mean(axis=0) - level

    def correct(self, symbols: "Symbols", step: float) -> None:
        count = len(self.matrix)
        pairs = np.bincount((count * symbols[:-1] + symbols[1:]).ravel(), minlength=count**2)
        for symbol, row in enumerate(pairs.reshape(count, count)):
            allowed = self.matrix[symbol] > 0
            seen, odds = row[allowed], self.matrix[symbol, allowed]
            overdue = np.log((row.sum() / self.dwell_steps[symbol] + 1) / (seen.sum() + 1))
            lacking = np.log((odds * seen.sum() + 1) / (seen + 1)).clip(-1, 1)
            lacking -= odds @ lacking
            change = self.level[symbol] * overdue.clip(-0.5, 0.5) + self.tilt[symbol] * lacking
            self.offsets[symbol, allowed] += step * change


def _miss(
    itinerary: Itinerary, matrix: Floats, dwells: Floats, tolerance: float
) -> TrainingError | None:
    remedy = f"{_MORE_CHAOS}; raise visits if the miss is narrow"
    for symbol, (row, dwell) in enumerate(zip(itinerary.matrix, itinerary.mean_dwell, strict=True)):
        if not np.abs(row - matrix[symbol]).max() <= tolerance:
            thing = f"Row {symbol} of the measured matrix"
            requirement = f"be within {tolerance:g} of {matrix[symbol].round(3).tolist()}"
            return failed(thing, requirement, str(row.round(3).tolist()), remedy)
        if not abs(dwell / dwells[symbol] - 1) <= tolerance:
            thing = f"The mean dwell in symbol {symbol}"
            requirement = f"be within {100 * tolerance:g} % of {dwells[symbol]:g} s"
            return failed(thing, requirement, f"{dwell:.3g} s", remedy)
    return None


def _require_itinerancy(
    network: Itinerant, itinerary: Itinerary, matrix: Floats, rng: np.random.Generator
) -> None:
    """The right frequencies prove little: the periodic orbit A-B-A-C is exactly 50 : 50."""
    if (cut_short := (itinerary.dwell < network.window).mean()) > _MOST_CUT_SHORT:
        thing = "The share of visits that end before their pattern does"
        raise failed(thing, f"be at most {_MOST_CUT_SHORT:g}", f"{cut_short:.2g}", _MORE_CHAOS)
    # A finite sample understates entropy, so the yardstick is a true chain of the same length.
    chains = [markov.sample(matrix, o[0], len(o), rng) for o in itinerary.orders if len(o)]
    ideal, entropy = replace(itinerary, orders=tuple(chains)).entropy(), itinerary.entropy()
    if not entropy >= _LEAST_ENTROPY * ideal - 1e-9:
        thing = "The entropy of the next symbol, given the last three,"
        requirement = f"reach {_LEAST_ENTROPY:g} of a Markov chain's {ideal:.2f} bits"
        raise failed(thing, requirement, f"{entropy:.2f} bits", _MORE_CHAOS)
    if not (exponent := network.exponent()) > 0:
        thing = "The Lyapunov exponent of the closed loop"
        raise failed(thing, "be positive", f"{exponent:.2g} /s", _MORE_CHAOS)
