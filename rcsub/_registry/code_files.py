"""Classes that a user names by their file, as in `model.py:Mine`.

Only what a user typed ever comes here. Stored records are restored by name, in `saved.py`.
"""

import hashlib
import importlib.util
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from rcsub._base.errors import UsageError, must, unknown
from rcsub._model.code import imports_of
from rcsub._model.model import Model
from rcsub._registry.plugins import BASES, Kind, checked_class

_loaded: dict[Path, ModuleType] = {}


def class_in_file(file: str, name: str, kind: Kind | None) -> type[Model]:
    members = vars(_module(Path(file).expanduser().resolve()))
    if name not in members:
        models = [k for k, v in members.items() if isinstance(v, type) and issubclass(v, Model)]
        raise unknown(f"class in {file} named", name, models)
    try:
        return checked_class(members[name], BASES[kind] if kind else Model, "rcsub takes only")
    except TypeError as error:
        raise UsageError(f"{file}: {error}.") from None


def _module(path: Path) -> ModuleType:
    """Run the file as a module, again if it was edited. It may import the files beside it."""
    if not path.is_file():
        raise must(str(path), "be a Python file", "not there", "Check the path")
    source = path.read_bytes()
    if path in _loaded and _loaded[path].__rcsub_source__ == source:
        return _loaded[path]
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, so that its files hide no library
    importlib.invalidate_caches()
    name = path.stem
    if not name.isidentifier() or _origin(name) != path:
        name = f"rcsub_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    for other in {imported.partition(".")[0] for imported in imports_of(path)}:
        if (beside := path.with_name(f"{other}.py")).is_file() and _origin(
            other
        ) != beside.resolve():
            found = f"{_origin(other) or 'a built-in one'}, which has the same name"
            raise must(f"The module {other} of {path}", f"be {beside}", found, "Rename one of them")
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        exec(compile(source, path, "exec"), vars(module))  # cached bytecode can miss a quick edit
    except (Exception, SystemExit) as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        found = f"stopped by {type(error).__name__}: {error}" + (
            f" (line {lines[-1]})" if lines else ""
        )
        raise must(str(path), "run as a module", found, "Mend the file") from error
    _loaded[path], vars(module)["__rcsub_source__"] = module, source
    return module


def _origin(name: str) -> Path | None:
    """The file that `import name` would give."""
    with suppress(ValueError):
        if (spec := importlib.util.find_spec(name)) and spec.has_location:
            return Path(str(spec.origin)).resolve()
    return None
