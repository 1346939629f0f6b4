"""Killing studies at random moments. `python tests/kills.py 200` is the long form."""

import signal
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import xarray as xr

import rcsub
from rcsub._store import writer
from toys import quick

STUDY = {"contenders": "esn:size=4", "seeds": 40, "split": (10, 60, 20)}


def work(store, ready):
    quick(**STUDY | {"seeds": 1})  # loads the kernel
    writer.FLUSH_S = 0.01  # so that most moments fall in a write or a merge
    ready.set()
    quick(**STUDY, out=store)


def committed(store):
    if not (store / "zarr.json").exists():
        return set()
    assert rcsub.verify(store, show_progress=False).faults == {}
    return set(rcsub.Store(store).names("runs"))


def kill_and_resume(folder, kills):
    """Kill each study until it finishes, every third time with two writers. Counts the kills."""
    context, rng, done = get_context("forkserver"), np.random.default_rng(0), 0
    context.set_forkserver_preload(["rcsub._api.studies", "rcsub_esn", "numba", "scipy.signal"])
    expected, number = quick(**STUDY).scores, 0
    while done < kills:
        store, held, number = folder / f"{number}.zarr", set(), number + 1
        while done < kills and len(held) < expected.size:
            ready = context.Event()
            writers = [
                context.Process(target=work, args=(store, ready))
                for _ in range(1 + (done % 3 == 2))
            ]
            for process in writers:
                process.start()
            ready.wait()
            time.sleep(rng.uniform(0, 0.6))
            if (store / "zarr.json").exists():
                held |= set(rcsub.Store(store).names("runs"))
            for process in writers:
                process.kill()
                process.join()
            assert {process.exitcode for process in writers} <= {0, -signal.SIGKILL}
            done += any(process.exitcode for process in writers)
            before, held = held, committed(store)
            assert before <= held
        resumed = quick(**STUDY, out=store)
        assert resumed.reused == len(held)
        xr.testing.assert_identical(resumed.scores, expected)
    return done


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{kill_and_resume(Path(scratch), int(sys.argv[1]))} kills did no harm")
