"""Keeping compiled kernels current. numba freezes every global value into the machine code."""

import hashlib
import weakref
from collections.abc import Iterable
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard

import numpy as np
from numba.core import types
from numba.core.caching import FunctionCache, NullCache
from numba.core.dispatcher import Dispatcher

from rcsub._base.arrays import digest
from rcsub._base.errors import UsageError

_UNCHANGING = ("numpy", "math")
_KNOWN = (*_UNCHANGING, "numba", "random", "scipy")

_compiled_with: "weakref.WeakKeyDictionary[Any, str | None]" = weakref.WeakKeyDictionary()
"""Each kernel that is watched, and what was frozen into it once it was first needed."""


def frozen_values(function: Any) -> str:
    """Hash a kernel's code, the values that it names or encloses, and the same for its helpers."""
    return digest(_described(function, set()))


def _described(function: Any, seen: set[int]) -> Any:
    if id(function) in seen:
        return function.__name__
    seen.add(id(function))
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    names = sorted({name for code in codes for name in code.co_names})

    def value(held: Any) -> Any:
        if isinstance(held, Dispatcher):
            return _described(held.py_func, seen)
        if is_helper(held):
            return _described(held, seen)
        if isinstance(held, ModuleType) and held.__name__.partition(".")[0] not in _UNCHANGING:
            members = (vars(held).get(name) for name in names)
            return [value(member) for member in members if member is not held]
        if isinstance(held, np.ndarray):
            return [held.shape, hashlib.sha256(held.tobytes()).hexdigest()]
        if isinstance(held, tuple):
            return list(map(value, held))
        if isinstance(held, str | int | float | complex | np.generic):
            return repr(held)
        return (
            getattr(held, "__name__", None)
            if callable(held) or isinstance(held, ModuleType)
            else None
        )

    own = [[code.co_code.hex(), value(code.co_consts)] for code in codes]
    enclosed = (cell.cell_contents for cell in function.__closure__ or ())
    held = (*map(function.__globals__.get, names), *enclosed, function.__defaults__)
    return [own, names, value(held)]


def is_helper(value: object) -> TypeGuard[FunctionType]:
    """Whether it is a Python function that numba does not know by itself."""
    return isinstance(value, FunctionType) and (value.__module__ or "").split(".")[0] not in _KNOWN


class _Noting:
    """Notes what a kernel is compiled or loaded with."""

    kernel: Any

    def load_overload(self, *arguments: Any) -> Any:
        _compiled_with[self.kernel] = _compiled_with[self.kernel] or frozen_values(self.kernel)
        return super().load_overload(*arguments)  # type: ignore[misc]


class _OnDisk(_Noting, FunctionCache):  # type: ignore[misc]
    """numba knows an enclosed or passed function by its address, which differs in each process."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        arguments = tuple(
            frozen_values(kind.dispatcher.py_func) if isinstance(kind, types.Dispatcher) else kind
            for kind in signature
        )
        return arguments, codegen.magic_tuple(), frozen_values(self.kernel)

    def load_overload(self, signature: Any, context: Any) -> Any:
        loaded = super().load_overload(signature, context)
        return loaded and loaded._replace(signature=loaded.signature.replace(args=tuple(signature)))


class _Nowhere(_Noting, NullCache):  # type: ignore[misc]
    pass


def _is_kernel(value: object) -> bool:
    return isinstance(value, Dispatcher)


def watch(dispatcher: Any, cached: bool) -> None:
    """Give a kernel a cache that its frozen values are part of. One that is compiled keeps them."""
    if not _is_kernel(dispatcher) or isinstance(dispatcher._cache, _Noting):
        return
    function, cache = dispatcher.py_func, _Nowhere()
    if function.__closure__:  # machine code is linked by name, so each closure needs its own
        with suppress(ValueError):  # a cell that is not filled yet
            function.__qualname__ += f"_{frozen_values(function)}"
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
