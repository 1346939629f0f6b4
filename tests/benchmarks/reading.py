"""A whole import of a 100 MB CSV against `pandas.read_csv` alone. Run it with `make bench`."""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import rcsub

TABLES = {"100 columns": (50_000, 100, "%.17g"), "3 columns": (3_500_000, 3, "%.6f")}


def main():
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "table.csv")
        for name, (rows, width, form) in TABLES.items():
            values = np.random.default_rng(0).normal(size=(rows, width))
            header = ",".join(f"x{i}" for i in range(width))
            np.savetxt(file, values, form, ",", header=header, comments="")
            ours = partial(rcsub.import_recording, file, input="x0", states="*")
            pairs = [
                [timeit.timeit(read, number=1) for read in (ours, partial(pd.read_csv, file))]
                for _ in range(7)
            ]
            own, theirs = np.median(pairs, axis=0)
            size = file.stat().st_size / 1e6
            print(
                f"{name:12}{size:5.0f} MB {own:6.2f} s, pandas {theirs:5.2f} s: {own / theirs:.1f}"
            )


if __name__ == "__main__":
    main()
