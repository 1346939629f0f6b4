"""Set a gated loop's mean dwells and odds from records of what it did.

Both are read off as quantiles, as no fixed step size would do: many visits end in nearly the same
state, and a small change of an offset then turns them all.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from rcsub import Floats
from rcsub_chaos._itinerancy import markov
from rcsub_chaos._itinerancy.itinerant import Itinerant
from rcsub_chaos._itinerancy.itinerary import Itinerary

if TYPE_CHECKING:
    from rcsub_chaos._itinerancy.loop import Copies, Symbols

_FORBIDDEN = -1e9
_HELD, _LAPS = 2.5, 2
"""To survey the gates, each copy is held in each symbol twice, for 2.5 of its dwells."""
_SPAN = 0.2
"""The survey's slope is taken between mean dwells this much shorter and longer, in logarithms."""
_FIRST_RESPONSE, _RESPONSES = 1.5, (1, 4)
"""The loop's response to a step, over the survey's. The survey cuts off the longest visits."""
_FEWEST_VISITS = 4
"""For each copy, in a round."""
_BLOCK, _SWEEPS = 1000, 50


@dataclass(frozen=True, eq=False)
class Record:
    """A free run of several copies.

    Attributes:
        symbols: The symbol of each step, (time, copy).
        left: The symbol of each visit that ended.
        scores: The classifier's scores at that moment, (visit, symbol).
    """

    symbols: "Symbols"
    left: "Symbols"
    scores: Floats

    @property
    def mean_steps(self) -> Floats:
        """For each symbol, all its steps over the visits that ended; long ones are not missed."""
        count = self.scores.shape[1]
        ended = np.bincount(self.left, minlength=count).clip(1)
        return np.asarray(np.bincount(self.symbols.ravel(), minlength=count) / ended)

    def itinerary(self, dt: float) -> Itinerary:
        return Itinerary.of_steps(self.symbols.T, dt, self.scores.shape[1])


class Calibration:
    """Runs the closed loop in rounds, and corrects `network` from them.

    A threshold keeps those steps of a held visit at which the gate has not yet reached it. So the
    one that keeps a share of the time is that quantile of the gate's running peak. A survey of
    held visits thus gives each threshold, and how far to move it for a longer dwell. From there
    the secant method takes over.
    """

    def __init__(
        self, network: Itinerant, copies: "Copies", matrix: Floats, dwells: Floats
    ) -> None:
        self._uncalibrated, self._matrix, self._dwells = network, matrix, dwells
        kept = np.exp([-_SPAN, 0, _SPAN]) / _HELD
        survey = _running_peaks(network, copies, _HELD * dwells)
        low, self._thresholds, high = np.array([np.quantile(peaks, kept) for peaks in survey]).T
        self._slopes = (high - low) / (2 * _SPAN)
        scores = copies.units.T @ network.arrays()["classifier"][:-1]
        self._offsets = np.array([offsets_for(odds, scores) for odds in matrix])
        self._last_step = np.zeros(len(matrix))
        self._records: list[Record] = []
        self._copies = self.network.loop().free(copies, network.steps(dwells.max()))[0]

    @property
    def network(self) -> Itinerant:
        gates = self._uncalibrated.arrays()["gates"].copy()
        gates[-1] -= self._thresholds
        return self._uncalibrated.replace(gates=gates, offsets=self._offsets.copy())

    def run(self, visits: float) -> Record:
        """Run on for about this many visits in all."""
        network, count, blocks = self.network, len(self._copies.symbol), []
        mean_dwell = float(markov.stationary(self._matrix) @ self._dwells)
        loop, steps = (
            network.loop(),
            network.steps(max(visits / count, _FEWEST_VISITS) * mean_dwell),
        )
        network.require_memory(32 * count * steps)
        for done in range(0, steps, _BLOCK):
            self._copies, symbols, _, scores = loop.watched(self._copies, min(_BLOCK, steps - done))
            time, copy = np.nonzero(np.diff(symbols, axis=0, append=[self._copies.symbol]))
            blocks.append((symbols, symbols[time, copy], scores[time, :, copy]))
        latest = Record(*map(np.concatenate, zip(*blocks, strict=True)))
        self._records = [*self._records[-1:], latest]
        return latest

    def correct(self) -> None:
        """The dwells are corrected by the last round, and the odds by the last two."""
        before, latest = self._records[0], self._records[-1]
        left = np.concatenate([past.left for past in self._records])
        scores = np.concatenate([past.scores for past in self._records])
        for symbol in np.unique(latest.left):
            response, steps = _FIRST_RESPONSE, latest.mean_steps[symbol]
            if self._last_step[symbol]:
                effect = np.log(steps / before.mean_steps[symbol])
                response = np.clip(effect / self._last_step[symbol], *_RESPONSES)
            lacking = np.log(self._dwells[symbol] / (self._uncalibrated.dt * steps))
            self._last_step[symbol] = lacking / response
            self._thresholds[symbol] += self._slopes[symbol] * self._last_step[symbol]
            self._offsets[symbol] = offsets_for(self._matrix[symbol], scores[left == symbol])


def _running_peaks(network: Itinerant, copies: "Copies", held: Floats) -> list[Floats]:
    """For each symbol, the highest that its gate has been so far in visits held for `held` s."""
    count, each = network.symbols, np.arange(len(copies.symbol))
    loop, steps = network.replace(classifier=None, offsets=None).loop(), network.steps(held.max())
    network.require_memory(16 * (1 + _LAPS) * count * len(each) * steps)
    peaks: list[list[Floats]] = [[] for _ in range(count)]
    for _ in range(_LAPS * count):
        symbols = (copies.symbol + 1) % count
        copies, _, gates, _ = loop.watched(replace(copies, symbol=symbols), steps)
        for symbol, gate in zip(symbols, gates[:, symbols, each].T, strict=True):
            peaks[symbol].append(np.maximum.accumulate(gate[: network.steps(held[symbol])]))
    return [np.concatenate(visits) for visits in peaks]


def offsets_for(odds: Floats, scores: Floats) -> Floats:
    """The offsets with which each column of `scores` (visit, symbol) wins its share, `odds`."""
    offsets, allowed = np.where(odds > 0, 0.0, _FORBIDDEN), np.flatnonzero(odds)
    for symbol in np.tile(allowed, _SWEEPS) if len(allowed) > 1 else ():
        best_rival = np.delete(scores + offsets, symbol, axis=1).max(axis=1)
        offsets[symbol] = np.quantile(best_rival - scores[:, symbol], odds[symbol])
    return offsets
