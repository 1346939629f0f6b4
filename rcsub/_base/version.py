"""The versions of rcsub and of the libraries that compute its results."""

import functools
from importlib.metadata import version

__version__ = version("rcsub")


@functools.cache
def package_versions() -> dict[str, str]:
    return {name: version(name) for name in ("rcsub", "numpy", "scipy", "numba", "qutip")}
