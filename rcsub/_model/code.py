"""Hashes of code and files, so that an edited plugin never gets a stored run's number."""

import ast
import dis
import functools
import hashlib
import importlib.util
import io
import sys
import sysconfig
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from pickle import PicklingError
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from rcsub._base.arrays import digest
from rcsub._base.errors import UsageError, must

_CODE = {".py", ".so", ".pyd"}
_DATA = {".npy", ".npz", ".json", ".toml", ".yaml", ".yml", ".csv", ".txt", ".dat", ".mat", ".h5"}
_INSTALLED = tuple(sysconfig.get_path(key) for key in ("stdlib", "purelib", "platlib"))
_CORE = Path(__file__).parents[1]
_BYSTANDERS = {"_cli", "_execute", "_ranking", "_report", "_scaffold", "_store", "testing"}
"""The folders of rcsub that cannot change a run's result. Any other counts."""
_GENERATED = ("__", "_abc_", "model_config", "model_fields", "model_computed_fields")

_plugins: dict[str, str] = {}
"""For each module that defined a substrate or a task, the hash of its package's code then."""
_as_loaded: dict[Path, tuple[Any, str]] = {}
"""For each package met so far, its import's spec and the hash of its code when first met."""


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
    files = _CORE.glob("*/*.py")
    return _tree_digest(_CORE, (file for file in files if file.parent.name not in _BYSTANDERS))


def note_loaded(cls: type) -> None:
    """Remember what a class's files held when Python read them."""
    if package := _Package.around(cls.__module__):
        _plugins[cls.__module__] = package.digest(_CODE)
        _as_loaded[package.file] = package.spec, _plugins[cls.__module__]


def is_named_file(module: str) -> bool:
    """Whether a user named it as FILE.py, so that no other process can be relied on to find it."""
    return hasattr(sys.modules.get(module), "__rcsub_source__")


def loaded_digests() -> dict[str, str]:
    return dict(_plugins)


def source_digest(cls: type) -> str:
    """Hash the code behind a substrate, task or experiment.

    A class from a package stands for the whole package, data files included. A class from a
    script or a notebook stands for its methods and for everything that they refer to. Both take
    in the user's own modules that they import, but not installed libraries.
    """
    return digest(_Walk().describe(cls))


class _Package:
    """The files of a top-level module or package, whether or not it is imported yet."""

    def __init__(self, name: str, file: Path) -> None:
        self.name, self.file = name, file
        self.spec = getattr(sys.modules.get(name), "__spec__", None)

    @classmethod
    def around(cls, module: str) -> "_Package | None":
        """The outermost real package, not a namespace, that holds `module`. None for rcsub."""
        parts = module.split(".")
        for depth in () if parts[0] in ("rcsub", "__main__", "") else range(1, len(parts) + 1):
            name = ".".join(parts[:depth])
            file = getattr(sys.modules.get(name), "__file__", None)
            with suppress(ImportError, ValueError):
                file = file or getattr(importlib.util.find_spec(name), "origin", None)
            if file and Path(file).is_file():
                return cls(name, Path(file))
        return None

    def files(self, suffixes: set[str]) -> list[Path]:
        if self.file.stem != "__init__":
            return [self.file]
        found = (path for path in self.file.parent.rglob("*") if path.suffix in suffixes)
        return sorted(path for path in found if path.name != "zarr.json" and path.is_file())

    def digest(self, suffixes: set[str]) -> str:
        return _tree_digest(self.file.parent, self.files(suffixes))

    def imports(self) -> Iterator[str]:
        return (
            name
            for file in self.files({".py"})
            if file.suffix == ".py"
            for name in imports_of(file)
        )

    def require_as_loaded(self) -> None:
        now = self.digest(_CODE)
        spec, then = _as_loaded.get(self.file, (None, now))
        # Without a spec it was not imported when first met, and `build` may have imported it since.
        if then != now and self.spec is not None and (spec is None or spec is self.spec):
            raise UsageError(
                f"The source of {self.name} must be what Python imported, but it was edited "
                "since. Restart Python, so that results come from the code on disk."
            )
        _as_loaded[self.file] = self.spec, now


def imports_of(file: Path) -> Iterator[str]:
    """The absolute imports in a Python file."""
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


class _CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Pickles an object with the hash of the code that it holds, which pickle only names."""

    def __init__(self, file: io.BytesIO, describe: Callable[[Any], Any]) -> None:
        super().__init__(file)
        self._describe = describe

    def persistent_id(self, value: Any) -> str | None:
        is_code = isinstance(value, type | FunctionType | ModuleType)
        return (
            digest([getattr(value, "__module__", ""), self._describe(value)]) if is_code else None
        )


class _Walk:
    """Describes code, and what it refers to, as JSON data that is the same in every process."""

    def __init__(self) -> None:
        self._seen: dict[int, Any] = {}
        self._packages: set[Path] = set()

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
        if isinstance(value, ModuleType):
            return [value.__name__, self._files(value.__name__)]
        if isinstance(value, type | FunctionType):
            return self._definition(value) if self._is_new(value) else value.__qualname__
        # Kernels, caches, properties and class methods stand for the function inside.
        for inner in ("__wrapped__", "fget", "func"):
            if isinstance(getattr(value, inner, None), FunctionType):
                bound = [getattr(value, key, None) for key in ("args", "keywords")]
                return self.describe([getattr(value, inner), *bound])
        try:
            _CodePickler(pickled := io.BytesIO(), self.describe).dump(value)
        except (TypeError, PicklingError):  # a lock or an open file: it has no value to hash
            return type(value).__qualname__
        return hashlib.sha256(pickled.getvalue()).hexdigest()

    def _is_new(self, value: Any) -> bool:
        new = id(value) not in self._seen
        self._seen[id(value)] = value
        return new

    def _definition(self, value: type | FunctionType) -> Any:
        module = value.__module__ or "builtins"
        if is_named_file(module):  # like a script, it may have read other files into its globals
            walked = self._class(value) if isinstance(value, type) else self._function(value)
            return [value.__qualname__, self._files(module), walked]
        if module != "__main__" and module in sys.modules and "<" not in value.__qualname__:
            bases = value.__bases__ if isinstance(value, type) and module in _plugins else ()
            return [value.__qualname__, self._files(module), self.describe(bases)]
        return self._class(value) if isinstance(value, type) else self._function(value)

    def _class(self, cls: type) -> Any:
        written = {"__post_init__", "__call__"} | (set() if is_dataclass(cls) else {"__init__"})
        members = {
            key: member
            for key, member in sorted(vars(cls).items())
            if not key.startswith(_GENERATED) or key in written
        }
        private = getattr(cls, "__private_attributes__", {})
        members |= {key: [slot.default, slot.default_factory] for key, slot in private.items()}
        return self.describe([cls.__bases__, members])

    def _function(self, function: FunctionType) -> Any:
        codes, scope = list(_nested(function.__code__)), function.__globals__
        names = sorted({name for code in codes for name in code.co_names} & scope.keys())
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        steps = (step for code in codes for step in dis.get_instructions(code))
        imported = [step.argval for step in steps if step.opname == "IMPORT_NAME"]
        parts = [function.__code__, function.__defaults__, function.__kwdefaults__, cells]
        return [self.describe([*parts, {name: scope[name] for name in names}]), self._all(imported)]

    def _all(self, modules: Iterable[str]) -> list[Any]:
        return list(filter(None, map(self._files, sorted(set(modules)))))

    def _files(self, module: str) -> Any:
        """The files of a plugin or of the user's own module, and of those that it imports."""
        package = _Package.around(module)
        if package is None or package.file in self._packages:
            return None
        if str(package.file).startswith(_INSTALLED) and module not in _plugins:
            return None
        self._packages.add(package.file)
        package.require_as_loaded()
        return [package.digest(_CODE | _DATA), self._all(package.imports())]
