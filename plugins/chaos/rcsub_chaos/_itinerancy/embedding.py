"""Step 1: a quasi-attractor and an output pattern for each symbol."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import ArrayLike

import rcsub
from rcsub import Floats
from rcsub_chaos._itinerancy.itinerant import MOST_SYMBOLS, Itinerant
from rcsub_chaos._links import Links
from rcsub_chaos._training import (
    TrainingError,
    curve_list,
    failed,
    fit_outputs,
    nmse,
    outputs,
    plastic_units,
    poor_curve,
    require_count,
    require_network,
    require_nmse_tolerance,
    resampled,
)

if TYPE_CHECKING:
    from rcsub_chaos._itinerancy.loop import Copies, Loop, Symbols

_TRAIN_FROM = 10
"""Time constants after a switch. Before that the error is the old state's, and no weight helps."""
_TRIALS, _TESTS = 16, 3
_STRIDE = 2
_PROBES, _WAIT, _APART, _NUDGE = 32, 1000, 500, 1e-6
"""32 visits are held for 1,000 time constants, and each must part from a twin in 500 more."""


def embed(
    patterns: Sequence[ArrayLike],
    network: Itinerant | None = None,
    *,
    epochs: int = 30,
    plastic: float = 0.5,
    every: int = 2,
    ridge: float = 1.0,
    tolerance: float | None = 0.01,
    attempts: int = 5,
    seed: int = 0,
    show_progress: bool = True,
) -> Itinerant:
    """Train a network to draw pattern k whenever its symbol switches to k.

    Innate training makes the chaotic trajectory after each switch reproducible, and one readout
    turns those trajectories into the patterns.

    Args:
        patterns: One for each symbol, of shape (point,) or (point, axis). Its points are spread
            evenly from the end of the kick to the end of the network's window.
        network: By default `Itinerant(symbols=len(patterns))`.
        plastic: The share of chaotic units whose recurrent weights learn.
        every: Steps between updates.
        tolerance: The largest NMSE of a pattern on fresh trials, both as given and with the axes
            scaled to equal variance. None accepts any.
        attempts: How many networks may be drawn and trained, unless the weights are given.
        seed: Of the network, unless its weights are given, and of the trials.

    Raises:
        TrainingError: If in each attempt a pattern misses the tolerance, the Lyapunov exponent
            falls below half of `min_exponent`, or the chaos does not last. The chaos is not tested
            if the weights are given or `min_exponent` is None.
    """
    patterns = curve_list(patterns)
    if not 2 <= len(patterns) <= MOST_SYMBOLS:
        requirement, remedy = f"be from 2 to {MOST_SYMBOLS}", "Give a list with a curve a symbol"
        raise rcsub.must("The number of patterns", requirement, len(patterns), remedy)
    network = Itinerant(symbols=len(patterns)) if network is None else network
    require_network(network, Itinerant)
    require_nmse_tolerance(tolerance)
    require_count("epochs", epochs)
    require_count("every", every)
    require_count("attempts", attempts)
    units = plastic_units(plastic, network.size)
    steps = network.steps(network.window) - network.steps(network.kick_time)
    if every > steps // 2:
        requirement = f"be at most {steps // 2}, half the steps of a pattern"
        raise rcsub.must("every", requirement, every, "Try 2")
    targets = resampled(patterns, network.symbols, "symbol", steps)
    recorded = 32 * _TRIALS * network.symbols * steps * (network.size + network.input_size)
    network.require_memory(4 * units * network.degree**2 + recorded)
    rng = rcsub.stream(seed, "embedding")
    for attempt in range(attempts if network.weights is None else 1):
        drawn = network.replace(draw=network.draw + attempt).drawn(seed)
        weights = _train_innate(drawn, epochs, units, every, rng, show_progress)
        trained = drawn.with_arrays(weights=weights).opened()
        rates = _pattern_trials(trained, rng)[:, :, ::_STRIDE]
        trained = trained.replace(output_weights=fit_outputs(rates, targets[:, ::_STRIDE], ridge))
        fault = _poor_pattern(trained, targets, tolerance, rng)
        if network.weights is None and network.min_exponent is not None:
            fault = fault or _lost_chaos(trained, network.min_exponent / 2, rng)
            fault = fault or _passing_chaos(trained, rng)
        if fault is None:
            return trained
    raise cast(TrainingError, fault)


def _poor_pattern(
    network: Itinerant, targets: Floats, tolerance: float | None, rng: np.random.Generator
) -> TrainingError | None:
    weights = network.arrays()["output_weights"]
    drawn = np.hstack([outputs(_pattern_trials(network, rng), weights) for _ in range(_TESTS)])
    remedy = "Raise epochs, size or kick_strength, smooth the pattern, or try another seed"
    return poor_curve(drawn, targets, tolerance, "pattern", remedy)


def _lost_chaos(network: Itinerant, least: float, rng: np.random.Generator) -> TrainingError | None:
    if (exponent := network.network(1, rng).free_exponent(rng)) > least:
        return None
    return failed(
        "The Lyapunov exponent away from the patterns",
        f"stay above {least:g} / tau",
        f"{exponent:.2g} / tau",
        "Raise gain or size, or lower epochs",
    )


def _passing_chaos(network: Itinerant, rng: np.random.Generator) -> TrainingError | None:
    """One run can have a large exponent for seconds, and then fall onto a fixed point or cycle."""
    from rcsub_chaos._itinerancy.loop import Copies

    loop, symbols, size = network.loop(), np.arange(_PROBES) % network.symbols, network.size
    old, _ = loop.held(loop.started(symbols, rng), symbols, network.steps(_WAIT * network.tau))
    twins = Copies(np.tile(old.units, 2), np.tile(symbols, 2), np.tile(old.age, 2))
    twins.units[:size, _PROBES:] += rng.normal(0, _NUDGE, (size, _PROBES))
    twins, _ = loop.held(twins, twins.symbol, network.steps(_APART * network.tau))
    apart = (twins.units[:size, :_PROBES] - twins.units[:size, _PROBES:]).std(axis=0)
    if not (settled := np.count_nonzero(~(apart > _NUDGE))):
        return None
    return failed(
        f"The chaos in {_PROBES} long visits",
        f"last for {_WAIT} tau",
        f"over by then in {settled} of them",
        "Raise size or gain, or try another seed",
    )


def _pattern_trials(network: Itinerant, rng: np.random.Generator) -> Floats:
    return _responses(network, network.loop(), network.steps(network.kick_time), 1, rng)


def _responses(
    network: Itinerant, loop: "Loop", start: int, every: int, rng: np.random.Generator
) -> Floats:
    """The chaotic units from step `start` to the window's end: (symbol, trial, time, unit)."""
    symbols = np.repeat(np.arange(network.symbols), _TRIALS)
    copies, _ = loop.held(_before_switch(network, loop, symbols, rng), symbols, start)
    _, units = loop.held(copies, symbols, network.steps(network.window) - start, every)
    return units[..., : network.size].reshape(network.symbols, _TRIALS, -1, network.size)


def _before_switch(
    network: Itinerant, loop: "Loop", symbols: "Symbols", rng: np.random.Generator
) -> "Copies":
    """Copies that have spent one to three windows in some other symbol than their own."""
    other = (symbols + rng.integers(1, network.symbols, len(symbols))) % network.symbols
    copies, window = loop.started(other, rng), network.steps(network.window)
    copies, units = loop.held(copies, other, 3 * window - loop.kick_steps, window // 20)
    moments = rng.integers(-40, 0, len(symbols))
    return replace(copies, units=units[np.arange(len(symbols)), moments].T)


def _typical(trials: Floats) -> Floats:
    """Of the responses to each symbol, the one nearest their mean: (symbol, time, unit)."""
    distance = np.square(trials - trials.mean(axis=1, keepdims=True)).sum(axis=(2, 3))
    return np.asarray(trials[np.arange(len(trials)), distance.argmin(axis=1)])


def _train_innate(
    network: Itinerant,
    epochs: int,
    units: int,
    every: int,
    rng: np.random.Generator,
    show_progress: bool,
) -> Floats:
    """Return the trained recurrent weights. The symbols run side by side and share each P."""
    from rcsub_chaos._plasticity import Plasticity

    loop, symbols, size = network.loop(), np.arange(network.symbols), network.size
    start = network.steps(_TRAIN_FROM * network.tau)

    def kicked() -> "Copies":
        return loop.held(_before_switch(network, loop, symbols, rng), symbols, start)[0]

    targets = _typical(_responses(network, loop, start, every, rng))
    links = loop.into_chaotic_units
    recurrent = Links(links.sources[:, : network.degree], links.weights[:, : network.degree])
    plasticity = Plasticity(recurrent.sources, recurrent.weights, units)
    visited = np.empty_like(targets)
    with rcsub.progress("Embedding patterns", epochs, show_progress) as advance:
        for _epoch in range(epochs):
            copies = kicked()
            for moment in range(targets.shape[1]):
                copies, _ = loop.held(copies, symbols, every)
                visited[:, moment] = copies.units[:size].T
                for rates, target in zip(visited[:, moment], targets[:, moment], strict=True):
                    plasticity.update(rates, target)
            advance(status=f"NMSE {max(map(nmse, visited, targets)):.1e}")
    return recurrent.matrix()
