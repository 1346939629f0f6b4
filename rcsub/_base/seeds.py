"""One seed, many independent random streams."""

import zlib

import numpy as np

from rcsub._base.errors import must

SEED_LIMIT = 2**32
"""Users' seeds lie below this and tuning seeds above it, so that the two never meet."""


def require_seed(seed: int) -> None:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**53:
        raise must("The seed", "be a whole number from 0 to 2**53", repr(seed), "Try seed 0")


def stream(seed: int, purpose: str, *index: int) -> np.random.Generator:
    """Return the generator that `seed` gives for one purpose, such as "device" or "noise"."""
    require_seed(seed)
    key = (zlib.crc32(purpose.encode()), *index)
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=key))
