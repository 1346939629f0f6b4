"""The three steps of designing chaotic itinerancy, each scored on runs of its own."""

import numpy as np
import xarray as xr

import rcsub
from rcsub import Finding, Floats
from rcsub_chaos._experiments import itinerancy_figures as figures
from rcsub_chaos._experiments.findings import above, below
from rcsub_chaos._itinerancy import markov
from rcsub_chaos._itinerancy.chain import follow_matrix
from rcsub_chaos._itinerancy.embedding import embed
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._itinerancy.itinerary import Itinerary
from rcsub_chaos._itinerancy.sequence import follow_sequence, phase_in
from rcsub_chaos._training import nmse, resampled

SEQUENCES = {"A-B-C": np.array([0, 1, 2]), "A-B-C-B": np.array([0, 1, 2, 1])}
MATRICES = {
    "uniform": np.array([[0, 0.5, 0.5], [0.5, 0, 0.5], [0.5, 0.5, 0]]),
    "branched": np.array([[0, 0.5, 0.5], [1, 0, 0], [1, 0, 0]]),
}
_SWITCHES, _LAPS, _TRANSITIONS = 60, 20, 800


def lissajous() -> list[Floats]:
    q = np.linspace(0, 2 * np.pi, 1000)
    return [np.c_[np.sin(a * q), np.sin(b * q)] for a, b in ((2, 3), (3, 4), (4, 2))]


class Itinerancy(rcsub.Experiment):
    """A chaotic network switches between three patterns with designed odds (Inoue 2020).

    300 chaotic and 200 input units, with windows of 0.6 s and dwells of 2 s. `--full` has the
    authors' 1,000 and 500 units, windows of 1 s and dwells of 3 s. Its gain is 1.9: at their 1.5,
    visits still differ too little after 3 s to end at random.
    """

    name = "itinerancy"

    def run(self, setup: rcsub.Setup) -> rcsub.Outcome:
        network, every, dwell = Itinerant(), 2, 2.0
        if setup.full:
            network = Itinerant(size=1000, density=0.1, input_size=500, window=1.0, gain=1.9)
            network = network.replace(min_exponent=0.05, kick_strength=4)
            every, dwell = 4, 3.0
        seed = setup.seed
        network = embed(lissajous(), network, every=every, seed=seed)
        order = markov.sample(MATRICES["uniform"], 0, _SWITCHES, rcsub.stream(seed, "test order"))
        patterns = _patterns(network, network.play(order, 2 * network.window, seed=seed))
        findings = [below("NMSE of the worst pattern, after the kick", _error(patterns), 0.01)]
        datasets = {"patterns": patterns}
        for name, order in SEQUENCES.items():
            looped = follow_sequence(network, order, seed=seed)
            run = looped.run(_LAPS * len(order) * network.window, seed=seed)
            findings.append(_period(name, Itinerary.of(run), network.window))
            datasets[name] = run
        for name, matrix in MATRICES.items():
            looped = follow_matrix(network, matrix, dwell, seed=seed)
            run = looped.run(_TRANSITIONS * dwell, seed=seed, show_progress=True)
            findings += _statistics(name, looped, run, dwell, seed)
            datasets[name] = run[["symbol"]].assign(
                designed=(("from", "to"), matrix),
                measured=(("from", "to"), Itinerary.of(run).matrix),
            )
            datasets[name].attrs["dwell"] = dwell
        drawn = {
            "itinerancy": figures.statistics({name: datasets[name] for name in MATRICES}),
            "patterns": figures.patterns(patterns),
            "timeline": figures.timeline({name: datasets[name] for name in SEQUENCES | MATRICES}),
        }
        return rcsub.Outcome(findings, datasets, drawn)


def _patterns(network: Itinerant, run: xr.Dataset) -> xr.Dataset:
    """What a run drew after each switch, from the kick's end to the window's."""
    symbol = run["symbol"].values
    ages = np.arange(network.steps(network.kick_time), network.steps(network.window))
    switches = np.flatnonzero(np.diff(symbol[: -ages[-1]])) + 1
    targets = resampled(lissajous(), network.symbols, "symbol", len(ages))
    return xr.Dataset(
        {
            "output": (("visit", "age", "axis"), run["output"].values[switches[:, None] + ages]),
            "symbol": ("visit", symbol[switches]),
            "target": (("pattern", "age", "axis"), targets),
        },
        {"age": ("age", network.dt * ages, {"units": "s"})},
    )


def _error(patterns: xr.Dataset) -> float:
    output, symbol, targets = (patterns[key].values for key in ("output", "symbol", "target"))
    return max(nmse(output[symbol == k], target) for k, target in enumerate(targets))


def _period(name: str, itinerary: Itinerary, dwell: float) -> Finding:
    """A run that leaves the order has no period."""
    length, error = len(SEQUENCES[name]), np.inf
    if len(itinerary.order) >= length and phase_in(itinerary.order, SEQUENCES[name]) is not None:
        periods = np.convolve(itinerary.dwell, np.ones(length), "valid")
        error = np.abs(periods / (length * dwell) - 1).max()
    return below(f"{name}: worst error of a period (%)", 100 * error, 2)


def _statistics(
    name: str, network: Itinerant, run: xr.Dataset, dwell: float, seed: int
) -> list[Finding]:
    itinerary, matrix = Itinerary.of(run), MATRICES[name]
    counts, late = itinerary.counts, np.abs(itinerary.mean_dwell / dwell - 1).max()
    entropy = itinerary.entropy() / markov.entropy_rate(matrix)
    return [
        above(f"{name}: transitions", counts.sum(), 500),
        below(f"{name}: forbidden transitions", counts[matrix == 0].sum(), 1),
        below(
            f"{name}: worst error of a probability", np.abs(itinerary.matrix - matrix).max(), 0.1
        ),
        below(f"{name}: worst error of a mean dwell (%)", 100 * late, 10),
        above(f"{name}: entropy given three symbols (% of ideal)", 100 * entropy, 85),
        above(f"{name}: Lyapunov exponent (1/s)", network.exponent(60, seed=seed), 0),
        below(f"{name}: NMSE of the worst pattern", _error(_patterns(network, run)), 0.01),
    ]
