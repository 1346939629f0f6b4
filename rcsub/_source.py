"""Hashes of code and files, so that an edited plugin never gets a stored run's number."""

import functools
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import numpy as np

from rcsub._arrays import digest
from rcsub._errors import UsageError, must

_CODE = {".py", ".so", ".pyd"}
_DATA = {".npy", ".npz", ".json", ".toml", ".yaml", ".yml", ".csv", ".txt", ".dat", ".mat", ".h5"}
_INSTALLED = tuple(sysconfig.get_path(key) for key in ("stdlib", "purelib", "platlib"))
_CORE = Path(__file__).parent
_CORE_NUMERICS = (
    "_arrays.py", "_seeds.py", "_jit.py", "_substrate.py", "_states.py", "_measurement.py",
    "_readout.py", "_tasks/*.py", "_closed_loop/*.py", "_diagnostics/*.py", "_study/run.py",
    "_study/baseline.py", "_study/sweep.py", "_study/job.py", "_study/recorded.py",
)  # fmt: skip

_as_loaded: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_digest(path: Path) -> str:
    """Hash the contents of a file, or of every file in a folder."""
    if not path.exists():
        raise must(str(path), "be a file or a folder", "not there", "Check the path")
    if path.is_file():
        return file_digest(path)
    return _tree_digest(path, (file for file in path.rglob("*") if file.is_file()))


def _tree_digest(root: Path, files: Iterable[Path]) -> str:
    return digest({file.relative_to(root).as_posix(): file_digest(file) for file in files})


@functools.cache
def core_digest() -> str:
    """Hash the part of rcsub that computes results."""
    return _tree_digest(_CORE, (file for glob in _CORE_NUMERICS for file in _CORE.glob(glob)))


def note_loaded(cls: type) -> None:
    """Remember what a class's files held when Python read them."""
    if not _is_core(cls.__module__) and _has_file(cls.__module__):
        _as_loaded[cls] = _package_digest(cls.__module__, _CODE)


def loaded_digests() -> dict[str, str]:
    """For each module that defined a substrate or a task, what its package held when imported."""
    return {cls.__module__: loaded for cls, loaded in _as_loaded.items()}


def source_digest(cls: type) -> str:
    """Hash the code behind a substrate, task or experiment.

    A class from a package stands for the whole package, data files included. A class from a
    script or a notebook stands for its methods and for everything that they refer to.
    """
    for base in cls.__mro__:
        if base in _as_loaded and _as_loaded[base] != _package_digest(base.__module__, _CODE):
            raise UsageError(
                f"The source of {base.__module__} must be what Python imported, but it was edited "
                "since. Restart Python, so that results come from the code on disk."
            )
    return digest(_Walk().describe(cls))


def _top(module: str) -> str:
    return module.partition(".")[0]


def _is_core(module: str) -> bool:
    return _top(module) == "rcsub"


def _has_file(module: str) -> bool:
    return module != "__main__" and bool(getattr(sys.modules.get(module), "__file__", None))


def _package(module: str) -> ModuleType:
    """The outermost package around `module` that is a real one, not a namespace."""
    parts = module.split(".")
    names = (".".join(parts[:depth]) for depth in range(1, len(parts) + 1))
    return next(sys.modules[name] for name in names if _has_file(name))


def _package_digest(module: str, suffixes: set[str]) -> str:
    file = Path(str(_package(module).__file__))
    if file.stem != "__init__":
        return file_digest(file) if file.is_file() else file.name
    files = (
        path
        for path in file.parent.rglob("*")
        if path.suffix in suffixes and path.name != "zarr.json" and path.is_file()
    )
    return _tree_digest(file.parent, files)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


class _Walk:
    """Describes code, and what it refers to, as JSON data that is the same in every process."""

    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
            return repr(value)
        if isinstance(value, Path):
            return file_digest(value) if value.is_file() else str(value)
        if isinstance(value, np.ndarray):
            return [value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, list | tuple):
            return [self.describe(item) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, Mapping):
            return [[repr(key), self.describe(item)] for key, item in value.items()]
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, self.describe(value.co_consts)]
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, functools.cached_property):
            return self.describe(value.func)
        if isinstance(value, staticmethod | classmethod):
            return self.describe(value.__func__)
        if hasattr(type(value), "_make_finalizer"):  # a numba kernel
            return self.describe(value.py_func)
        if isinstance(value, ModuleType):
            return self._module(value.__name__)
        if isinstance(value, type | FunctionType):
            return self._definition(value) if self._is_new(value) else value.__qualname__
        try:
            return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
        except (TypeError, PicklingError):  # a lock or an open file: it has no value to hash
            return type(value).__qualname__

    def _is_new(self, value: Any) -> bool:
        new = id(value) not in self._seen
        self._seen[id(value)] = value
        return new

    def _definition(self, value: type | FunctionType) -> Any:
        module = value.__module__ or "builtins"
        importable = module != "__main__" and module in sys.modules
        if importable and "<" not in value.__qualname__:
            plugin = isinstance(value, type) and value in _as_loaded
            bases = self.describe(value.__bases__) if isinstance(value, type) and plugin else []
            return [value.__qualname__, self._module(module, plugin=plugin), bases]
        if isinstance(value, type):
            written = {"__post_init__", "__call__", "model_post_init"}
            if not is_dataclass(value):
                written.add("__init__")
            members = {
                key: member
                for key, member in sorted(vars(value).items())
                if not key.startswith(("__", "_abc_", "model_")) or key in written
            }
            return [self.describe(value.__bases__), self.describe(members)]
        names = sorted(set(_names(value.__code__)) & value.__globals__.keys())
        used = {name: value.__globals__[name] for name in names}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return self.describe(
            [value.__code__, value.__defaults__, value.__kwdefaults__, used, cells]
        )

    def _module(self, name: str, plugin: bool = False) -> Any:
        """A library stands for its name; a plugin or the user's own module for its files."""
        if _is_core(name) or not _has_file(name):
            return _top(name)
        package = _package(name)
        if not plugin and str(package.__file__).startswith(_INSTALLED):
            return _top(name)
        if not self._is_new(package):
            return _top(name)
        imported = {
            item.__name__ if isinstance(item, ModuleType) else item.__module__
            for module in (package, sys.modules[name])
            for item in vars(module).values()
            if isinstance(item, ModuleType | type | FunctionType)
        }
        helpers = sorted({_top(module) for module in imported if module} - {_top(name)})
        own = [found for helper in helpers if (found := self._module(helper)) != helper]
        return [_package_digest(name, _CODE | _DATA), own]
