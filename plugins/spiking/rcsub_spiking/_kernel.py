"""Integrate-and-fire neurons in ms, mV and nA, with spikes timed between the steps.

The membranes and currents are linear, so they advance exactly. A spike is placed by interpolation,
and its arrival and the end of its refractory time act from their true moments within a step. Every
delay is shorter than a refractory time, so a neuron has one spike on its way at most, and its
refractory clock times the arrival.
"""

import math

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats

RESET, THRESHOLD = 13.5, 15.0
REFRACTORY = (3.0, 2.0)  # of excitatory and of inhibitory neurons
CURRENT_DECAY = (3.0, 6.0)  # of the currents that those cause
DELAY = (1.5, 0.8, 0.8, 0.8)  # E to E, E to I, I to E, I to I


@rcsub.jit
def fire(
    state: Floats,
    inputs: Floats,
    kicks: NDArray[np.bool_],
    cells: tuple[NDArray[np.uint8], Floats, Floats],
    synapses: tuple[NDArray[np.uint32], NDArray[np.uint32], Floats],
    constants: tuple[float, float, float, int, float, float],
    rng: np.random.Generator | None,
) -> tuple[Floats, Floats]:
    """Hold each input in turn. Returns the last state, and the filtered spikes after each input.

    `kicks` says whether each channel spikes as each step begins, (time, step, channel). If it has
    no channels, the input is a current. `Column` describes the other arguments.
    """
    kinds, background, weights = cells
    first, target, laws = synapses
    membrane, smoothing, step, steps, offset, noise = constants
    n, hold = len(kinds), step * steps
    rates = np.empty((len(inputs), n))
    last = state.copy()
    v, wait, trace = last[:n], last[n : 2 * n], last[2 * n : 3 * n]
    currents, stores = last[3 * n : 5 * n].reshape(2, n), last[5 * n :].reshape(2, -1)
    drive, before, updated = np.empty(n), np.empty(n), np.zeros(len(target))
    busy, chosen = np.empty(n, np.bool_), np.empty(n, np.uint32)
    arrival = np.empty((2, n))  # the refractory time left when a spike reaches E and I targets
    for i in range(n):
        for to in range(2):
            arrival[to, i] = REFRACTORY[kinds[i]] - DELAY[2 * kinds[i] + to]
    leak = math.exp(-step / membrane)
    jitter = noise * math.sqrt(1.0 - leak * leak)
    fast, slow = math.exp(-step / CURRENT_DECAY[0]), math.exp(-step / CURRENT_DECAY[1])
    from_fast, from_slow = _potential(0, membrane, leak, fast), _potential(1, membrane, leak, slow)

    for t in range(len(inputs)):
        for i in range(n):
            drive[i] = background[i]
            trace[i] *= math.exp(-hold / smoothing)
        for channel in range(0 if kicks.shape[2] else len(weights)):
            for i in range(n):
                drive[i] += weights[channel, i] * (inputs[t, channel] + offset)

        for count in range(steps):
            now = (count + 1) * step
            for channel in range(kicks.shape[2]):
                if kicks[t, count, channel]:
                    for i in range(n):
                        currents[0, i] += weights[channel, i]
            for i in range(n):
                before[i] = v[i]
                v[i] = drive[i] + (v[i] - drive[i]) * leak
                v[i] += from_fast * currents[0, i] + from_slow * currents[1, i]
                currents[0, i] *= fast
                currents[1, i] *= slow
            if rng is not None:
                for i in range(n):
                    v[i] += jitter * rng.standard_normal()

            for i in range(n):
                busy[i] = _passes(wait[i], step, arrival[0, i]) | _passes(
                    wait[i], step, arrival[1, i]
                )
            for event in range(_gather(busy, chosen)):
                i = chosen[event]
                kind = kinds[i]
                for to in range(2):
                    start, stop = first[2 * i + to], first[2 * i + to + 1]
                    if start == stop or not _passes(wait[i], step, arrival[to, i]):
                        continue
                    late = arrival[to, i] - (wait[i] - step)
                    left = math.exp(-late / CURRENT_DECAY[kind])
                    felt = _potential(kind, membrane, math.exp(-late / membrane), left)
                    for s in range(start, stop):
                        since, updated[s] = now - late - updated[s], now - late
                        u = stores[0, s] * math.exp(-since / laws[3, s])
                        spent = stores[1, s] * math.exp(-since / laws[2, s])
                        u += laws[1, s] * (1.0 - u)
                        released = u * (1.0 - spent)
                        stores[0, s], stores[1, s] = u, spent + released
                        currents[kind, target[s]] += laws[0, s] * released * left
                        v[target[s]] += laws[0, s] * released * felt

            for i in range(n):
                resting = wait[i] >= step
                busy[i] = (not resting) & ((wait[i] > 0.0) | (v[i] > THRESHOLD))
                v[i] = RESET if resting else v[i]
                wait[i] -= step if resting else 0.0
            for event in range(_gather(busy, chosen)):
                i = chosen[event]
                span = step - wait[i]
                if wait[i] > 0.0:  # released within this step
                    leaked = math.exp(-span / membrane)
                    v[i], wait[i] = drive[i] + (RESET - drive[i]) * leaked, 0.0
                    for source in range(2):
                        left = math.exp(-span / CURRENT_DECAY[source])
                        v[i] += (
                            currents[source, i] / left * _potential(source, membrane, leaked, left)
                        )
                if v[i] > THRESHOLD:
                    late = span * (v[i] - THRESHOLD) / (v[i] - before[i])
                    v[i], wait[i] = RESET, REFRACTORY[kinds[i]] - late
                    trace[i] += math.exp((now - late - hold) / smoothing)

        for s in range(len(target)):
            since, updated[s] = hold - updated[s], 0.0
            stores[0, s] *= math.exp(-since / laws[3, s])
            stores[1, s] *= math.exp(-since / laws[2, s])
        for i in range(n):
            rates[t, i] = (
                trace[i] * (1000.0 / smoothing) if math.isfinite(drive[i] + v[i]) else math.nan
            )
    return last, rates


@rcsub.jit
def _potential(kind: int, membrane: float, leaked: float, left: float) -> float:
    """The voltage that 1 nA of synaptic current raises while it decays to `left`.

    `leaked` is what the membrane keeps of a voltage over the same time.
    """
    return CURRENT_DECAY[kind] / (membrane - CURRENT_DECAY[kind]) * (leaked - left)


@rcsub.jit
def _passes(wait: float, step: float, mark: float) -> bool:
    return (wait - step < mark) & (mark <= wait)


@rcsub.jit
def _gather(flags: NDArray[np.bool_], chosen: NDArray[np.uint32]) -> int:
    """List the set flags' places in `chosen`, without a branch to mispredict, and count them."""
    count = np.uint64(0)
    for i in range(len(flags)):
        chosen[count] = i
        count += np.uint64(flags[i])
    return int(count)
