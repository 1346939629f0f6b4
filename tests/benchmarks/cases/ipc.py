"""Information processing capacity against ipc-module: the same targets and as many surrogates.

The two draw different surrogates, so what is compared is each capacity well above any threshold.
"""

from functools import partial

import numpy as np
from cases.harness import Race, drive
from ipc_module.config import set_progress_bar
from ipc_module.profiler import UnivariateProfiler

import rcsub

NODES, STEPS, WASHOUT = 50, 100_000, 1000
DELAYS, SURROGATES = [60, 30, 15], 200  # rcsub's own
CLEAR = 0.003


def races():
    set_progress_bar(False)
    device = rcsub.substrate("esn", size=NODES, input_scale=0.5).device()
    _, inputs, respond = drive(device, STEPS)
    readings = respond()
    ours = partial(with_rcsub, readings, inputs)
    peers = {"ipc-module": partial(with_ipc_module, readings, inputs)}
    yield Race(f"IPC, {NODES} nodes", ours, peers, 3, tolerance=1e-9)


def with_rcsub(readings, inputs):
    found = rcsub.processing_capacity(readings, inputs, delays=DELAYS, washout=WASHOUT)
    return clear_ones(dict(zip(found["formula"].values, found["capacity"].values, strict=True)))


def with_ipc_module(readings, inputs):
    profiler = UnivariateProfiler(inputs, readings, surrogate_num=SURROGATES, offset=WASHOUT)
    profiler.calc([1, 2, 3], DELAYS)
    chance = profiler.rank / (STEPS - WASHOUT)  # which rcsub takes off
    return clear_ones(
        {
            formula(degrees, delays): (capacity - chance) / (1 - chance)
            for degrees, (all_delays, capacities, _) in profiler.items()
            for delays, capacity in zip(all_delays, capacities[:, 0], strict=True)
        }
    )


def formula(degrees, delays):
    return " ".join(f"P{n}(t-{d})" for d, n in sorted(zip(delays, degrees, strict=True)))


def clear_ones(capacities):
    return np.array([capacities[term] for term in sorted(capacities) if capacities[term] > CLEAR])
