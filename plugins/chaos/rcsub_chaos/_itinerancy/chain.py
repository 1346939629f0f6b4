"""Step 3: a loop whose switches, driven by chaos alone, follow a transition matrix."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

import rcsub
from rcsub import Floats
from rcsub_chaos._itinerancy import markov
from rcsub_chaos._itinerancy.calibration import Calibration, Record
from rcsub_chaos._itinerancy.gating import MORE_CHAOS, gated
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._itinerancy.itinerary import Itinerary, conditional_entropy
from rcsub_chaos._training import TrainingError, failed, require_network, require_positive

_ROUNDS, _TESTS = (0.15, 0.3, 0.7), (1, 2, 2)
"""The lengths of the rounds of calibration, and of the tests. A failed test is another round."""
_RESOLUTION, _MARGIN = 4.5, 2
"""In standard errors of a test: the tolerance, and the room that a pass must leave within it."""
_LEAST_SCATTER, _RAREST = 0.25, 0.01
_LEAST_ENTROPY, _MOST_ODD_VISITS = 0.85, 0.05


def follow_matrix(
    network: Itinerant,
    matrix: ArrayLike,
    dwell: ArrayLike,
    *,
    penalty: float = 1.0,
    tolerance: float = 0.1,
    seed: int = 0,
    show_progress: bool = True,
) -> Itinerant:
    """Close the loop so that the symbols switch like a Markov chain, though nothing is sampled.

    A gate for each symbol learns when a visit is old enough to end, and a linear readout of the
    chaotic state then picks the successor. The gates' thresholds and the readout's offsets are
    calibrated in the closed loop, and the result is tested on a further run.

    Args:
        network: With its patterns embedded.
        matrix: Transition probabilities. Rows are the symbol that is left; the diagonal is 0.
        dwell: Mean seconds in a symbol, or one for each. Chaos needs time to make visits differ:
            allow about three windows.
        penalty: On the gates' squared weights; 1 / C in scikit-learn's terms.
        tolerance: The largest error of a probability, and relative error of a mean dwell. The
            test must meet it with two standard errors to spare, so halving it takes four times
            as long.

    Raises:
        TrainingError: If the loop misses the tolerance, is predictable, is not chaotic, cuts
            its patterns short, or needs its timeouts often.
    """
    require_network(network, Itinerant)
    network.require_patterns()
    require_positive("penalty", penalty, "Leave it out")
    require_positive("tolerance", tolerance, "Give a share: 0.1 for 10 %", below=1)
    wanted = markov.transition_matrix(matrix, network.symbols)
    dwells = markov.dwell_times(dwell, network.symbols, "symbol", network)
    shares, rng = markov.stationary(wanted), rcsub.stream(seed, "matrix")
    if shares.min() < _RAREST:
        thing = f"The share of visits that go to symbol {shares.argmin()}"
        requirement = f"be at least {_RAREST:g}, for its row to be calibrated"
        raise rcsub.must(thing, requirement, f"{shares.min():.2g}", "Lead to it more often")
    design = _Design(wanted, dwells, tolerance)
    with rcsub.progress("Teaching the matrix", len(_ROUNDS) + 3, show_progress) as advance:
        network, copies = gated(network, dwells / network.dt, penalty, rng)
        advance()
        calibration = Calibration(network, copies, wanted, dwells)
        advance()
        scatter = np.zeros(network.symbols)
        for length in _ROUNDS:
            run = calibration.run(length * design.test_visits(scatter))
            scatter = _scatter(run.itinerary(network.dt))
            calibration.correct()
            advance()
        for length in _TESTS:
            test = calibration.run(length * design.test_visits(scatter))
            if (miss := design.miss(test, network.dt)) is None:
                break
            calibration.correct()
        if miss is not None:
            raise miss
        _require_itinerancy(calibration.network, test.itinerary(network.dt), rng)
        advance()
    return calibration.network


@dataclass(frozen=True, eq=False)
class _Design:
    """What the user asked for."""

    matrix: Floats
    dwells: Floats
    tolerance: float

    def test_visits(self, scatter: Floats) -> float:
        """How many visits resolve the tolerance, given each symbol's `scatter` of dwells."""
        of_odds = np.sqrt(self.matrix * (1 - self.matrix)).max(axis=1)
        deviation = np.maximum(of_odds, scatter).clip(_LEAST_SCATTER)
        each = (deviation * _RESOLUTION / self.tolerance) ** 2
        return float((each / markov.stationary(self.matrix)).max())

    def miss(self, test: Record, dt: float) -> TrainingError | None:
        itinerary = test.itinerary(dt)
        counts, scatter, means = itinerary.counts, _scatter(itinerary), dt * test.mean_steps
        spare = f"with {_MARGIN} standard errors to spare"
        for symbol, (row, odds) in enumerate(zip(itinerary.matrix, self.matrix, strict=True)):
            visits, dwell, mean = counts[symbol].sum(), self.dwells[symbol], means[symbol]
            thing, found = f"Row {symbol} of the measured matrix", str(row.round(3).tolist())
            margin = _MARGIN / np.sqrt(max(visits, 1))
            error = np.abs(row - odds) + margin * np.sqrt(odds * (1 - odds))
            if not error.max() <= self.tolerance:
                requirement = f"be within {self.tolerance:g} of {odds.round(3).tolist()}, {spare}"
                return failed(thing, requirement, found, MORE_CHAOS)
            if (visits * odds[row == 0] > 10).any():
                requirement = f"hold every transition of {odds.round(3).tolist()}"
                return failed(thing, requirement, found, MORE_CHAOS)
            if not abs(mean / dwell - 1) + margin * scatter[symbol] <= self.tolerance:
                thing = f"The mean dwell in symbol {symbol}"
                requirement = f"be within {100 * self.tolerance:g} % of {dwell:g} s, {spare}"
                return failed(thing, requirement, f"{mean:.3g} s", MORE_CHAOS)
        return None


def _scatter(itinerary: Itinerary) -> Floats:
    """For each symbol, the standard deviation of its dwells over their mean."""
    relative = itinerary.dwell / itinerary.mean_dwell[itinerary.order] - 1
    squares = np.bincount(itinerary.order, relative**2, itinerary.symbols)
    visits = np.bincount(itinerary.order, minlength=itinerary.symbols).clip(1)
    return np.asarray(np.sqrt(squares / visits))


def _require_itinerancy(network: Itinerant, itinerary: Itinerary, rng: np.random.Generator) -> None:
    """The right frequencies prove little: the periodic orbit A-B-A-C is exactly 50 : 50."""
    if (cut_short := (itinerary.dwell < network.window).mean()) > _MOST_ODD_VISITS:
        thing = "The share of visits that end before their pattern does"
        raise failed(thing, f"be at most {_MOST_ODD_VISITS:g}", f"{cut_short:.2g}", MORE_CHAOS)
    longest = network.arrays()["timeouts"][itinerary.order] - network.dt
    if (timed_out := (itinerary.dwell > longest).mean()) > _MOST_ODD_VISITS:
        thing = "The share of visits that only their timeout ends"
        remedy = "Shorten the dwell, or embed with more gain, more units or another seed"
        raise failed(thing, f"be at most {_MOST_ODD_VISITS:g}", f"{timed_out:.2g}", remedy)
    # A finite sample understates entropy, so the yardstick is a true chain of the same length.
    matrix = itinerary.matrix
    chains = [markov.sample(matrix, o[0], len(o), rng) for o in itinerary.orders if len(o)]
    ideal, entropy = (conditional_entropy(orders, 3) for orders in (chains, itinerary.orders))
    if not entropy >= _LEAST_ENTROPY * ideal - 1e-9:
        thing = "The entropy of the next symbol, given the last three,"
        requirement = f"reach {_LEAST_ENTROPY:g} of a Markov chain's {ideal:.2f} bits"
        raise failed(thing, requirement, f"{entropy:.2f} bits", MORE_CHAOS)
    # Users' seeds lie below 2**32, so no exponent that they report is the one that was tested.
    if not (exponent := network.exponent(seed=int(rng.integers(2**32, 2**33)))) > 0:
        thing = "The Lyapunov exponent of the closed loop"
        raise failed(thing, "be positive", f"{exponent:.2g} /s", MORE_CHAOS)
