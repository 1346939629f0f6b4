"""Wall time of the very first `make demo` in a fresh copy of the checkout, and of later ones."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def timed(stage, folder, *targets):
    start = time.perf_counter()
    # A VENV given to `make bench` would be inherited, and is not a fresh one.
    command = ["make", f"PYTHON={sys.executable}", "VENV=.venv", *targets]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    print(f"{stage:44}{time.perf_counter() - start:6.1f} s", flush=True)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            ["git", "checkout-index", "--all", f"--prefix={scratch}/"], cwd=ROOT, check=True
        )
        timed("Installing", scratch, ".venv/.installed")
        timed("The first comparison, compiling its kernels", scratch, "demo")
        timed("Again, from the store", scratch, "demo")
        shutil.rmtree(Path(scratch, "study.zarr"))
        timed("Again, into an empty store", scratch, "demo")


if __name__ == "__main__":
    main()
