"""rcsub's kernels against their peers: `python tests/benchmarks/peers.py [CASE...]`.

docs/speed.md gives the method and the results.
"""

import os
import sys
from importlib import import_module

CASES = ("esn", "quantum", "spin_torque", "mass_spring", "open_prc", "delay_loop", "ipc")
INSTALL = {
    "reservoirpy": "pip install reservoirpy",
    "jax": "pip install jax",
    "ipc_module": "pip install ipc-module, on Python 3.12 or later",
    "openprc": "pip install --no-deps openprc && pip install h5py scikit-learn",
}
# Libraries read these as they load. JAX sizes its thread pool by NPROC.
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NPROC")


def main(chosen):
    if set(chosen) - set(CASES):
        sys.exit(f"Each case must be one of {', '.join(CASES)}, but they are {', '.join(chosen)}.")
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"), JAX_PLATFORMS="cpu", JAX_ENABLE_X64="1")
    from cases.harness import HEADER

    print(HEADER)
    for name in chosen or CASES:
        try:
            case = import_module(f"cases.{name}")
        except ModuleNotFoundError as error:
            if (peer := error.name.partition(".")[0]) not in INSTALL:
                raise
            print(f"{name}: skipped, as {peer} is missing. Install it with: {INSTALL[peer]}")
            continue
        for race in case.races():
            print(race.run(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
