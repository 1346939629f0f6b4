"""Echo state network stepping, against ReservoirPy's two back ends with the same matrices.

The JAX back end compiles its loop anew at each call of `run`, unless the user puts that call under
`jax.jit`. Each size has a row for either way.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import reservoirpy.jax.nodes
import reservoirpy.nodes
from cases.harness import Race, drive
from jax.experimental.sparse import BCOO

import rcsub

STEPS = 10_000


def races():
    for size, density, target in ((100, 0.1, 12), (500, 0.02, 5), (2000, 0.005, 4)):
        device = rcsub.substrate("esn", size=size, density=density).device()
        start, inputs, ours = drive(device, STEPS)
        # The quickest form of W for each back end; JAX's BCSR loses at every size.
        dense = size == 100
        for_numpy = device.weights.toarray() if dense else device.weights
        for_jax = jnp.array(for_numpy) if dense else BCOO.from_scipy_sparse(for_numpy)
        numpy_run = runner(reservoirpy.nodes, np.asarray, for_numpy, device)
        jax_run = runner(reservoirpy.jax.nodes, jnp.asarray, for_jax, device)
        for way, run in (("plain run", jax_run), ("under jax.jit", jax.jit(jax_run))):
            peers = {
                "ReservoirPy, NumPy": partial(numpy_run, start, inputs),
                "ReservoirPy, JAX": partial(finished, run, start, inputs),
            }
            yield Race(f"ESN, {size} units, {way}", ours, peers, target)


def runner(nodes, as_array, weights, device):
    input_weights, bias = as_array(device.input_weights), as_array(device.bias)
    node = nodes.Reservoir(len(bias), W=weights, Win=input_weights, bias=bias)
    node.initialize(np.zeros((1, 1)))

    def run(start, inputs):
        node.state = {"out": start}
        return node.run(inputs)

    return run


def finished(run, start, inputs):
    return run(start, inputs).block_until_ready()
