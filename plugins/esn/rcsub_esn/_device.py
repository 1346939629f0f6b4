"""One drawn network, with its weights laid out for the kernel."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

import rcsub
from rcsub import Floats
from rcsub_esn._kernel import BAND, run_dense, run_sparse

_DENSE_FROM = 0.3
"""The density from which the plain product is the quicker one."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Network(rcsub.Device):
    """An echo state network. Its state is the vector x, and so are its readings.

    Attributes:
        weights: W, as a sparse array.
        input_weights: W_in, (unit, channel).
        bias: b.
        layout: W again, as the kernel reads it.
        squared: Whether every second reading is the square of its unit.
    """

    weights: csr_array
    input_weights: Floats
    bias: Floats
    leak: float
    saturates: bool
    layout: tuple[NDArray[Any], ...]
    squared: bool = False

    @classmethod
    def of(
        cls,
        weights: Floats | csr_array,
        input_weights: Floats,
        bias: Floats,
        leak: float,
        saturates: bool,
    ) -> Self:
        matrix = csr_array(weights)
        size = matrix.shape[0]
        dense = matrix.nnz >= _DENSE_FROM * size**2
        return cls(
            labels=[f"x{unit}" for unit in range(size)],
            full_scale=1.0 if saturates else None,  # tanh stays within ±1
            weights=matrix,
            input_weights=np.array(input_weights, order="F"),
            bias=bias.flatten(),
            leak=leak,
            saturates=saturates,
            layout=(matrix.T.toarray(order="C"),) if dense else _bands(matrix),
        )

    def with_squares(self) -> Self:
        labels = [f"{label}²" if unit % 2 else label for unit, label in enumerate(self.labels)]
        return replace(self, labels=labels, squared=True)

    def initial_state(self, rng: np.random.Generator) -> Floats:
        return rng.uniform(-1, 1, len(self.bias))

    def run(self, state: Floats, inputs: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        size, channels = self.input_weights.shape
        rcsub.require_shapes(state, inputs, size, channels)
        readings = self.states_after(state, inputs)
        state = np.array(readings[-1] if len(inputs) else state, np.float64)
        if self.squared:
            readings[:, 1::2] **= 2
        return state, readings

    def states_after(self, state: Floats, inputs: Floats) -> Floats:
        """`run`, for arrays that are known to have the right shapes."""
        states = np.empty((len(inputs), len(state)))
        kernel = run_dense if len(self.layout) == 1 else run_sparse
        start, inputs = np.array(state, np.float64), np.ascontiguousarray(inputs, np.float64)
        units = (self.input_weights.T, self.bias, self.leak, self.saturates)
        kernel(start, inputs, states, *units, *self.layout)
        return states


def _bands(matrix: csr_array) -> tuple[NDArray[Any], ...]:
    """Cut a matrix into bands of `BAND` rows of like length, interleaved and padded with zeros.

    Returns the row in each place of each band, the depth at which each band starts, and the
    entries' columns and values, (depth, place). Indices are narrow, to stay in cache, and unsigned,
    which spares a test for wrap-around.
    """
    size = matrix.shape[0]
    lengths = np.pad(np.diff(matrix.indptr).astype(np.int64), (0, -size % BAND))
    rows = np.argsort(lengths, kind="stable")
    widths = lengths[rows].reshape(-1, BAND).max(axis=1)
    starts = np.append(0, np.cumsum(widths))
    band, place = np.divmod(np.repeat(np.argsort(rows), lengths), BAND)
    depth = starts[band] + np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], lengths[:size])
    index = np.uint16 if len(rows) <= 2**16 else np.uint32
    columns, values = np.zeros((starts[-1], BAND), index), rcsub.aligned_zeros(starts[-1], BAND)
    columns[depth, place], values[depth, place] = matrix.indices, matrix.data
    return rows.astype(index).reshape(-1, BAND), starts, columns, values
