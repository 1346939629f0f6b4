"""Finding plugins, and turning `name:key=value` into a validated substrate, task or experiment."""

import functools
import inspect
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, Literal, TypeAlias, cast

import pluggy

from rcsub._base.errors import UsageError, must, unknown
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model, holds_array
from rcsub._registry import hooks as _hooks
from rcsub._registry.experiment import Experiment
from rcsub._tasks import standard
from rcsub._tasks.base import Task

Kind: TypeAlias = Literal["substrate", "task", "experiment"]

BASES: dict[Kind, type[Model]] = {"substrate": Substrate, "task": Task, "experiment": Experiment}
NAME = re.compile(r"[A-Za-z][\w-]*")
_NEXT_KEY = re.compile(r",(?=\s*[A-Za-z][\w-]*\s*=)")  # other commas may be part of a path


@dataclass
class Registry:
    """What the installed plugins offer, by kind and name, and which of them failed to load."""

    claims: dict[tuple[Kind, str], dict[type[Model], str]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    failures: dict[str, str] = field(default_factory=dict)

    def add(self, plugin: object, label: str) -> None:
        """Register all that a plugin offers, or nothing if any of it is faulty."""
        manager = pluggy.PluginManager("rcsub")  # one each, so that a fault has an owner
        manager.add_hookspecs(_hooks)
        manager.register(plugin, label)
        manager.check_pending()
        offers = [
            (kind, _checked(cls, kind))
            for kind in BASES
            for classes in getattr(manager.hook, f"rcsub_{kind}s")()
            for cls in classes
        ]
        if not offers:
            raise TypeError("it registers nothing; mark its hooks with @rcsub.hookimpl")
        for kind, cls in offers:
            self.claims[kind, cls.name].setdefault(cls, label)

    def names(self, kind: Kind) -> list[str]:
        return [name for claimed, name in self.claims if claimed == kind]

    def find(self, kind: Kind, name: str) -> type[Model]:
        if (kind, name) not in self.claims:
            failed = "; ".join(f"{label} ({why})" for label, why in self.failures.items())
            raise unknown(kind, name, self.names(kind), failed and f"Failed to load: {failed}")
        if len(owners := self.claims[kind, name]) > 1:
            raise must(
                f"The {kind} name {name!r}",
                "belong to one plugin",
                f"claimed by {' and '.join(owners.values())}",
                "Uninstall one of them",
            )
        return next(iter(owners))


def _checked(cls: Any, kind: Kind) -> type[Model]:
    base = BASES[kind]
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise TypeError(f"rcsub_{kind}s must return subclasses of {base.__name__}, not {cls!r}")
    if inspect.isabstract(cls):
        raise TypeError(f"{cls.__name__} must define {', '.join(sorted(cls.__abstractmethods__))}")
    if not NAME.fullmatch(getattr(cls, "name", "")):
        raise TypeError(f"{cls.__name__}.name must be a letter, then letters, digits, - and _")
    return cls


@functools.cache
def registry() -> Registry:
    found = Registry()
    found.add(standard, "rcsub")
    # pluggy's own loader stops at the first failure, and skips a repeated entry-point name.
    for entry in sorted(metadata.entry_points(group="rcsub"), key=lambda entry: entry.name):
        origin = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value
        label = f"{entry.name} from {origin}"
        try:
            found.add(entry.load(), label)
        except (Exception, SystemExit) as error:
            found.failures[label] = f"{type(error).__name__}: {error}"
    return found


def parse(spec: str) -> tuple[str, dict[str, Any]]:
    """Split `name:key=value,key=value`. Values stay text, for the model to convert."""
    name, _, rest = spec.partition(":")
    parameters: dict[str, Any] = {}
    for pair in _NEXT_KEY.split(rest.strip().rstrip(",")) if rest.strip() else []:
        key, equals, value = (part.strip() for part in pair.partition("="))
        key = key.replace("-", "_")
        if not (key and equals and value):
            example = f"Write {name}:KEY=VALUE,KEY=VALUE"
            raise must(f"Each setting in {spec!r}", "be KEY=VALUE", repr(pair), example)
        if key in parameters:
            raise must(f"{key} in {spec!r}", "be given once", "repeated", "Remove one")
        parameters[key] = None if value.lower() == "none" else value
    return name.strip(), parameters


def create(kind: Kind, spec: object, parameters: dict[str, Any]) -> Model:
    """Make a model from its name, its typed form, its class, or another instance."""
    base = BASES[kind]
    if isinstance(spec, base):
        return spec.replace(**parameters) if parameters else spec
    if isinstance(spec, type) and issubclass(spec, base):
        return spec(**parameters)
    if not isinstance(spec, str):
        raise must(
            f"A {kind}", f"be a name or a rcsub.{base.__name__}", repr(spec), "See `rcsub list`"
        )
    name, typed = parse(spec)
    cls = registry().find(kind, name)
    values = typed | parameters
    for key, value in values.items():
        is_array = key in cls.model_fields and holds_array(cls.model_fields[key])
        if is_array and isinstance(value, str | os.PathLike):
            from rcsub._io.select import read_array

            try:
                values[key] = read_array(os.fspath(value))
            except UsageError as error:
                raise UsageError(f"{name}: {key}: {error}") from None
    return cls(**values)


def substrate(name: str | Substrate | type[Substrate], /, **parameters: Any) -> Substrate:
    """Return a validated, frozen substrate: `substrate("esn", size=200)` or `"esn:size=200"`."""
    return cast(Substrate, create("substrate", name, parameters))


def task(name: str | Task | type[Task], /, **parameters: Any) -> Task:
    """Return a validated, frozen task: `task("channel", snr=20)` or `task("channel:snr=20")`."""
    return cast(Task, create("task", name, parameters))


def substrates() -> list[str]:
    """The names of the installed substrates."""
    return registry().names("substrate")


def tasks() -> list[str]:
    """The names of the installed tasks."""
    return registry().names("task")


def summary(cls: type) -> str:
    """The first line of a class's own docstring."""
    return (cls.__doc__ or "").strip().partition("\n")[0]
