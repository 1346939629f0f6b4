"""rcsub's own time for a step of an instrument, against a mock on loopback: `make bench`."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import rcsub

sys.path.insert(0, str(Path(__file__).parents[1]))
from mock_bench import Server

WAVE = np.sin(np.arange(3000) * 0.6)


def timed(label, server, work):
    """The wall time includes the mock's, so it is an upper bound."""
    before, start = server.queries, time.perf_counter()
    work()
    seconds, steps = time.perf_counter() - start, server.queries - before
    print(f"{label:32}{steps:7} steps{1e3 * seconds / steps:7.2f} ms a step")


with tempfile.TemporaryDirectory() as folder:
    server = Server()
    bench = server.file(Path(folder) / "bench.toml", "span = [0.8, 2.2]")
    quiet = {"jobs": 1, "show_progress": False}
    timed(
        "a study, stored and scored",
        server,
        lambda: rcsub.compare(bench, "narma2", seeds=5, **quiet),
    )
    generator = rcsub.teach(bench, WAVE, noise=0.02, ridge=1e-3)
    timed("a closed loop", server, lambda: generator.run(10_000))
    server.close()
