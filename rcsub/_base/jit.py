"""The one way to compile a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def jit(kernel: Kernel) -> Kernel:
    """Compile `kernel` with numba: serial, cached on disk, and honest about NaN.

    Division by zero gives inf or NaN instead of raising, which lets loops vectorise. Products and
    sums may be fused, but nothing is reordered or assumed finite.

    Keep a kernel and its compiled helpers in one file: numba's cache does not notice an edit to
    another.
    """
    options = {"error_model": "numpy", "fastmath": {"contract"}, "nogil": True}
    try:
        return cast(Kernel, numba.njit(cache=True, **options)(kernel))
    except RuntimeError:  # no writable cache folder, or no source file
        return cast(Kernel, numba.njit(**options)(kernel))
