"""Check that rcsub and its peers agree, then time them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MOST_ROUNDS, FEWEST_ROUNDS, SECONDS = 9, 2, 10

_ROW = "{:36}{:>10}  {:26}{:>10}{:>8}{:>8}{:>12}  {}"
HEADER = _ROW.format("case", "rcsub", "fastest peer", "time", "ratio", "target", "difference", "")


@dataclass(frozen=True)
class Race:
    """One piece of work. Each contender does all of it and returns the same array.

    Attributes:
        target: How many times faster than the fastest peer rcsub should be.
        tolerance: The largest difference allowed, as a share of the largest value.
    """

    name: str
    ours: Callable
    peers: dict[str, Callable]
    target: float
    tolerance: float = 1e-11

    def run(self):
        """Return this race's row of the table."""
        difference = self._check()
        times = _best_times({"rcsub": self.ours} | self.peers)
        ours, peer = times.pop("rcsub"), min(times, key=times.get)
        ratio = times[peer] / ours
        return _ROW.format(
            self.name,
            f"{1e3 * ours:.1f} ms",
            peer,
            f"{1e3 * times[peer]:.0f} ms",
            f"{ratio:.1f}x",
            f"{self.target:g}x",
            f"{difference:.0e}",
            "" if ratio >= self.target else "missed",
        ).rstrip()

    def _check(self):
        """Return the largest difference. These first calls also do all the compiling."""
        ours, largest = self.ours(), 0.0
        for name, peer in self.peers.items():
            theirs = np.asarray(peer())
            if (theirs.shape, theirs.dtype) != (ours.shape, np.float64):
                found = f"{theirs.dtype} {theirs.shape}"
                raise ValueError(f"{self.name}: {name} must give float64 {ours.shape}, not {found}")
            difference = np.abs(theirs - ours).max() / np.abs(ours).max()
            if not difference <= self.tolerance:
                found = f"within {self.tolerance:g}, but differs by {difference:.2g}"
                raise ValueError(f"{self.name}: {name} must agree with rcsub {found}")
            largest = max(largest, difference)
        return largest


def _best_times(contenders):
    """The least CPU time of each. They take turns, so that a busy spell slows them all."""
    best, began = dict.fromkeys(contenders, math.inf), time.process_time()
    for done in range(MOST_ROUNDS):
        if done >= FEWEST_ROUNDS and time.process_time() - began > SECONDS:
            break
        for name, contender in contenders.items():
            start = time.process_time()
            contender()
            best[name] = min(best[name], time.process_time() - start)
    return best


def drive(device, steps):
    """Return a starting state, random inputs, and a call that gives the device's readings."""
    rng = np.random.default_rng(0)
    start, inputs = device.initial_state(rng), rng.uniform(-1, 1, (steps, 1))
    return start, inputs, lambda: device.run(start, inputs, rng)[1]
