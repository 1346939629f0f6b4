"""What storing costs: the demo's share of CPU time, and the files and `show` of 10,000 runs."""

import subprocess
import sys
import tempfile
import time
from functools import wraps
from pathlib import Path

import rcsub
from rcsub._store.writer import Writer
from rcsub._study import runner, study

QUIETLY = {"jobs": 1, "show_progress": False}


def timed(owner, name, spent, clock):
    function = getattr(owner, name)

    @wraps(function)
    def wrapper(*arguments, **keywords):
        start = clock()
        try:
            return function(*arguments, **keywords)
        finally:
            spent.append(clock() - start)

    setattr(owner, name, wrapper)


def demo(folder):
    """Zarr writes in threads of its own, so what goes through it is timed for the whole process."""
    rcsub.compare(seeds=1, **QUIETLY)  # loads the kernels
    spent = []
    timed(Writer, "append", spent, time.thread_time)
    timed(Writer, "_flush", spent, time.thread_time)
    timed(runner, "refresh_summary", spent, time.process_time)
    timed(study, "_store_study", spent, time.process_time)
    start = time.process_time()
    rcsub.compare(out=folder, **QUIETLY)
    total = time.process_time() - start
    print(f"Storing took {sum(spent):.2f} s of the demo's {total:.1f} s: {sum(spent) / total:.1%}")


def many(folder):
    result = rcsub.compare("esn:size=5", "narma2", seeds=3334, split=(10, 60, 20), out=folder)
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "rcsub", "show", folder], check=True, capture_output=True)
    seconds, entries = time.perf_counter() - start, len(list(folder.rglob("*")))
    print(f"{result.computed} runs take {entries} files and folders; show takes {seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for case in (demo, many):
            if case.__name__ in (sys.argv[1:] or [case.__name__]):
                case(Path(scratch, case.__name__))
