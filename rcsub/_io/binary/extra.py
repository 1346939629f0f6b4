"""The libraries of the `lab` extra."""

import importlib
import warnings
from typing import Any

from rcsub._base.errors import must


def extra(module: str) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # of their own use of other libraries
            return importlib.import_module(module)
    except ImportError:
        remedy = 'Install it with `pip install ".[lab]"` in the rcsub checkout'
        raise must(module, "be installed to read this format", "missing", remedy) from None
