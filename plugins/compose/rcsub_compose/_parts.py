"""What every composition does with its parts."""

import numpy as np

import rcsub


def build(part: rcsub.Substrate, n_inputs: int, rng: np.random.Generator) -> rcsub.Device:
    """Draw a part's device. Its own `draw` gives another, as it does for a whole substrate."""
    return part.build(
        n_inputs, rcsub.stream(int(rng.integers(2**53)), "device", part.draw) if part.draw else rng
    )
