"""Training the recurrent weights of a cued network, and then its readout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

import rcsub
from rcsub_chaos._innate.cued import Cued
from rcsub_chaos._training import (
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

_EVERY = 2
_TEST_TRIALS = 5


def train_innate(
    network: Cued,
    *,
    epochs: int = 30,
    plastic: float = 0.6,
    tolerance: float | None = 0.05,
    seed: int = 0,
    show_progress: bool = True,
) -> Cued:
    """Make the network's own trajectory after each cue attract its neighbours.

    The target is one trial without noise. In each epoch every cue gets a noisy trial from a random
    state, during whose window RLS pulls each plastic unit towards the target.

    Args:
        plastic: The share of units whose incoming weights learn.
        tolerance: The largest NMSE of fresh trials' rates about their mean. None accepts any.
        seed: Of the network, unless its weights are given, and of the trials.

    Raises:
        TrainingError: If the trained network misses the tolerance.
    """
    from rcsub_chaos._plasticity import Plasticity

    require_network(network, Cued)
    require_count("epochs", epochs)
    require_nmse_tolerance(tolerance)
    units, steps = plastic_units(plastic, network.size), network.steps(network.window)
    network.require_memory(4 * units * network.degree**2 + 8 * network.cues * steps * network.size)
    device, rng = network.cued_device(seed), rcsub.stream(seed, "innate training")
    cues, silence = range(network.cues), np.zeros((_EVERY, network.cues))
    targets = [network.responses(device.with_noise(0), cue, 1, rng)[0] for cue in cues]
    plasticity = Plasticity(device.links.sources, device.links.weights, units)
    with rcsub.progress("Innate training", epochs * network.cues, show_progress) as advance:
        for _, cue in np.ndindex(epochs, network.cues):
            state, _ = device.run(device.initial_state(rng), network.cue_inputs(cue), rng)
            wanted, visited = targets[cue][_EVERY - 1 :: _EVERY], []
            for target in wanted:
                state, rates = device.run(state, silence, rng)
                plasticity.update(rates[-1], target)
                visited.append(rates[-1])
            advance(status=f"NMSE {nmse(np.array(visited), wanted):.1e}")
    for cue in cues:
        trials = network.responses(device, cue, _TEST_TRIALS, rng)
        error = nmse(trials, trials.mean(axis=0))
        if tolerance is not None and not error <= tolerance:
            raise failed(
                f"The NMSE between trials of cue {cue}",
                f"fall below {tolerance:g}",
                f"{error:.2g} after {epochs} epochs",
                "Raise epochs or size, shorten the window, lower the gain, or try another seed",
            )
    return network.with_arrays(
        weights=device.links.matrix(), input_weights=device.input_weights.T, output_weights=None
    )


def train_outputs(
    network: Cued,
    curves: Sequence[ArrayLike],
    *,
    trials: int = 10,
    ridge: float = 1.0,
    tolerance: float | None = 0.05,
    seed: int = 0,
) -> Cued:
    """Fit one readout that draws each cue's curve during the window.

    Args:
        curves: One for each cue, of shape (point,) or (point, axis). Its points are spread evenly
            over the window. `network.peak(interval)` gives the timing task's.
        trials: Noisy trials of each cue that the readout is fitted on.
        tolerance: The largest NMSE on fresh trials, for any cue, both as given and with the axes
            scaled to equal variance. None accepts any.

    Raises:
        TrainingError: If the readout misses the tolerance.
    """
    require_network(network, Cued)
    require_count("trials", trials)
    require_nmse_tolerance(tolerance)
    targets = resampled(curves, network.cues, "cue", network.steps(network.window))
    network.require_memory(32 * trials * targets[..., 0].size * network.size)
    network = network.drawn(seed)
    device, rng = network.cued_device(seed), rcsub.stream(seed, "output training")
    cues = range(network.cues)
    rates = np.array([network.responses(device, cue, trials, rng) for cue in cues])
    weights = fit_outputs(rates, targets, ridge)
    drawn = (outputs(network.responses(device, cue, _TEST_TRIALS, rng), weights) for cue in cues)
    remedy = "Run train_innate first or for more epochs, smooth the curve, or raise size"
    if fault := poor_curve(drawn, targets, tolerance, "curve", remedy):
        raise fault
    return network.with_arrays(output_weights=weights)
