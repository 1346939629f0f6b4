"""A user's transition matrix and dwell times: their checks, and what they imply."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

import rcsub
from rcsub import Floats
from rcsub_chaos._itinerancy.itinerant import Itinerant


def transition_matrix(values: ArrayLike, symbols: int) -> Floats:
    matrix, thing = rcsub.as_floats(values, "The transition matrix"), "The transition matrix"
    if matrix.shape != (symbols, symbols):
        requirement = f"have the shape ({symbols}, {symbols})"
        raise rcsub.must(thing, requirement, matrix.shape, "Give a row and a column a pattern")
    for symbol, row in enumerate(matrix):
        thing, found = f"Row {symbol} of the transition matrix", row.round(6).tolist()
        if row.min() < 0:
            raise rcsub.must(thing, "hold probabilities", found, "Remove the negative entry")
        if abs(row.sum() - 1) > 1e-6:
            remedy = "Divide each row by its sum; rows are the symbol that is left"
            raise rcsub.must(thing, "sum to 1", f"{found}, which sums to {row.sum():.7g}", remedy)
        if row[symbol]:
            remedy = "Set it to 0, rescale the row, and give that symbol a longer dwell"
            raise rcsub.must(thing, "have 0 on the diagonal, as a switch leaves", found, remedy)
    reached = np.linalg.matrix_power((matrix > 0) | np.eye(symbols, dtype=bool), symbols)
    if not reached.all():
        start, end = np.argwhere(~reached)[0]
        found = f"without a way from {start} to {end}"
        requirement = "lead from every symbol to every other"
        raise rcsub.must("The transition matrix", requirement, found, "Add such a transition")
    return np.asarray(matrix / matrix.sum(axis=1, keepdims=True))


def dwell_times(values: ArrayLike, count: int, owner: str, network: Itinerant) -> Floats:
    dwell = rcsub.as_floats(values, "The dwell time")
    if dwell.shape not in ((), (count,)):
        requirement = f"be one number, or {count}: one for each {owner}"
        raise rcsub.must("The dwell time", requirement, f"of shape {dwell.shape}", "Change it")
    if dwell.min() < network.window:
        raise rcsub.must(
            "The dwell time",
            f"be no shorter than a pattern, which ends {network.window:g} s after its switch",
            f"{dwell.min():g} s",
            "Lengthen the dwell, or embed the patterns with a shorter window",
        )
    return np.broadcast_to(dwell, count)


def stationary(matrix: Floats) -> Floats:
    """The share of all visits that each symbol gets."""
    count = len(matrix)
    return np.asarray(np.linalg.solve(np.eye(count) - matrix.T + 1, np.ones(count)))


def entropy_rate(matrix: Floats) -> float:
    """The ideal entropy of the next symbol, in bits."""
    surprise = -np.log2(np.where(matrix > 0, matrix, 1))
    return float(stationary(matrix) @ (matrix * surprise).sum(axis=1))


def sample(matrix: Floats, first: int, length: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """A true Markov chain. It serves as a teacher and as a yardstick, and never in a free run."""
    order = np.full(length, first)
    for visit in range(1, length):
        order[visit] = rng.choice(len(matrix), p=matrix[order[visit - 1]])
    return order
