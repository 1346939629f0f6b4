"""Keeping compiled kernels current. numba freezes every global value into the machine code."""

import hashlib
import weakref
from collections.abc import Iterable
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.dispatcher import Dispatcher

from rcsub._base.arrays import digest
from rcsub._base.errors import UsageError

_UNCHANGING = ("numpy", "math")

_compiled_with: "weakref.WeakKeyDictionary[Any, str | None]" = weakref.WeakKeyDictionary()
"""Each kernel that is watched, and what was frozen into it once it was first needed."""


def frozen_values(function: Any) -> str:
    """Hash a kernel's code, the globals that it names, and the same for its compiled helpers."""
    return digest(_described(function, set()))


def _described(function: Any, seen: set[int]) -> Any:
    if id(function) in seen:
        return None
    seen.add(id(function))
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = sorted({name for code in codes for name in code.co_names})

    def value(held: Any) -> Any:
        if isinstance(held, Dispatcher):
            return _described(held.py_func, seen)
        if isinstance(held, ModuleType) and held.__name__.partition(".")[0] not in _UNCHANGING:
            members = (vars(held).get(name) for name in names)
            return [value(member) for member in members if member is not held]
        if isinstance(held, np.ndarray):
            return [held.shape, hashlib.sha256(held.tobytes()).hexdigest()]
        if isinstance(held, tuple):
            return list(map(value, held))
        return repr(held) if isinstance(held, str | int | float | complex | np.generic) else None

    own = [[code.co_code.hex(), value(code.co_consts)] for code in codes]
    return [own, names, [value(function.__globals__.get(name)) for name in names]]


class _Noting:
    """Notes what a kernel is compiled or loaded with."""

    kernel: Any

    def load_overload(self, *arguments: Any) -> Any:
        _compiled_with[self.kernel] = _compiled_with[self.kernel] or frozen_values(self.kernel)
        return super().load_overload(*arguments)  # type: ignore[misc]


class _OnDisk(_Noting, FunctionCache):  # type: ignore[misc]
    def _index_key(self, *arguments: Any) -> Any:
        return *super()._index_key(*arguments), frozen_values(self.kernel)


class _Nowhere(_Noting, NullCache):  # type: ignore[misc]
    pass


def _is_kernel(value: object) -> bool:
    return isinstance(value, Dispatcher)


def watch(dispatcher: Any, cached: bool) -> None:
    """Give a kernel a cache that its frozen values are part of. One that is compiled keeps them."""
    if not _is_kernel(dispatcher) or isinstance(dispatcher._cache, _Noting):
        return
    function, cache = dispatcher.py_func, _Nowhere()
    with suppress(RuntimeError):  # no writable cache folder, or no source file
        cache = _OnDisk(function) if cached else cache
    cache.kernel, dispatcher._cache = function, cache
    _compiled_with[function] = frozen_values(function) if dispatcher.signatures else None


def require_current(modules: Iterable[ModuleType]) -> None:
    """Watch the numba kernels of these modules too, and refuse any that holds an old value."""
    for member in (member for module in modules for member in list(vars(module).values())):
        if _is_kernel(member):
            watch(member, cached=isinstance(member._cache, FunctionCache))
    for function, then in list(_compiled_with.items()):
        if then is not None and then != frozen_values(function):
            raise UsageError(
                f"The constants of the kernel {function.__qualname__} must be those that it was "
                "compiled with, but one has changed since. Pass it as an argument, or define the "
                "kernel again, or restart Python."
            )
