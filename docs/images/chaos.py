"""Draw the figures of docs/chaos.md: `python docs/images/chaos.py [FOLDER]`.

It shrinks the figures in FOLDER, made by `rcsub reproduce innate --seed 1` and
`rcsub reproduce itinerancy`. Without a folder it runs both, which takes about three minutes.
"""

import sys
import tempfile
from pathlib import Path

from PIL import Image

import rcsub

with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
    for experiment, seed in () if sys.argv[1:] else (("innate", 1), ("itinerancy", 0)):
        rcsub.reproduce(experiment, seed=seed, out=folder / "study.zarr", figures=folder)
    for name in ("innate-seed1.png", "itinerancy.png", "itinerancy-timeline.png"):
        small = Image.open(folder / name).convert("RGB").quantize(128)
        small.save(Path(__file__).with_name(name), optimize=True)
