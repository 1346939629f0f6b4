"""The input network, which turns a held symbol into a brief kick.

The kick must die away, or it would keep the chaotic network from being chaotic.
"""

import numpy as np
from numpy.typing import NDArray

import rcsub
from rcsub import Floats
from rcsub_chaos._device import Network
from rcsub_chaos._links import Links

_GAIN, _DEGREE, _SYMBOL_SCALE, _RIDGE = 0.9, 16, 0.45, 1e-6
_PEAK = 5
_SHORTEST_HOLD, _LONGEST_HOLD, _SETTLED = 30, 90, 40
"""In time constants, as is the time of the kick's peak."""
_WORST_ERROR, _WORST_TAIL = 0.05, 2e-3
"""As shares of the peak, on a sequence that was not fitted."""
_DRAWS = 10


def kick(age: Floats) -> Floats:
    """(t / 5) exp((1 - (t / 5)²) / 2), with t in time constants. Its peak is 1."""
    return np.asarray(age / _PEAK * np.exp((1 - (age / _PEAK) ** 2) / 2))


def draw_input_network(
    size: int, symbols: int, leak: float, rng: np.random.Generator
) -> dict[str, Floats]:
    """Draw networks until one's readout gives clean kicks, and return its three arrays."""
    for _ in range(_DRAWS):
        network = Network(
            labels=[f"h{unit}" for unit in range(size)],
            links=Links.random(size, min(_DEGREE, size - 1), rng).with_radius(_GAIN),
            input_weights=rng.uniform(-_SYMBOL_SCALE, _SYMBOL_SCALE, (symbols, size)),
            leak=leak,
            dt=leak,
            rate_form=False,
        )
        states, kicks, _ = _tour(network, 3, rng)
        augmented = np.vstack([states, np.sqrt(_RIDGE) * np.eye(size)])
        readout = np.linalg.lstsq(augmented, np.pad(kicks, [(0, size), (0, 0)]))[0]
        states, kicks, age = _tour(network, 1, rng)
        error = np.abs(states @ readout - kicks)
        worst, tail = error.max(), error[age > _SETTLED].max()
        if worst < _WORST_ERROR and tail < _WORST_TAIL:
            return {
                "input_network": network.links.matrix(),
                "symbol_weights": network.input_weights.T,
                "kick_readout": readout,
            }
    raise rcsub.must(
        f"The error in the kicks of {size} input units for {symbols} symbols",
        f"be below {_WORST_ERROR:g} of the peak, and below {_WORST_TAIL:g} once they are over",
        f"{worst:.2g} and {tail:.2g} after {_DRAWS} draws",
        "Raise input_size",
    )


def _tour(network: Network, laps: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """Start each symbol from rest and switch to each other one, `laps` times.

    Returns the states, the kicks wanted and the age of the symbol, about twice a time constant.
    """
    count, size = network.input_weights.shape
    pairs: NDArray[np.intp] = np.argwhere(~np.eye(count, dtype=bool))
    stride, rows = max(1, round(0.5 / network.leak)), []
    for first, second in np.tile(pairs, (laps, 1)):
        state = np.zeros(size)
        for symbol in (first, second, rng.choice(np.delete(np.arange(count), second))):
            steps = round(rng.uniform(_SHORTEST_HOLD, _LONGEST_HOLD) / network.leak)
            held = np.tile(np.eye(count)[symbol], (steps, 1))
            state, states = network.run(state, held, rng)
            age = network.leak * np.arange(1.0, steps + 1)
            kept = slice(rng.integers(stride), None, stride)
            rows.append((states[kept], (held * kick(age)[:, None])[kept], age[kept]))
    states, kicks, ages = map(np.concatenate, zip(*rows, strict=True))
    return states, kicks, ages
