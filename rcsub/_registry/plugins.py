"""Finding what the installed plugins offer."""

import functools
import inspect
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any, Literal, TypeAlias, get_args, get_origin

import pluggy

from rcsub._base import hooks
from rcsub._base.errors import must, unknown
from rcsub._devices.substrate import Substrate
from rcsub._model.model import Model
from rcsub._registry.experiment import Experiment
from rcsub._tasks import standard
from rcsub._tasks.base import Task
from rcsub._twins.model import Twin

Kind: TypeAlias = Literal["substrate", "task", "experiment"]

BASES: dict[Kind, type[Model]] = {"substrate": Substrate, "task": Task, "experiment": Experiment}
NAME = re.compile(r"[A-Za-z][\w-]*")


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
        manager.add_hookspecs(hooks)
        manager.register(plugin, label)
        manager.check_pending()
        offers = [
            (kind, checked_class(cls, BASES[kind], f"rcsub_{kind}s must return"))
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
        if (kind, name) == ("substrate", Twin.name) and (kind, name) not in self.claims:
            return Twin  # which is not listed, since there is none without a recording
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


def checked_class(cls: Any, base: type[Model], demand: str) -> type[Model]:
    if not (isinstance(cls, type) and issubclass(cls, base)):
        raise TypeError(f"{demand} subclasses of {base.__name__}, not {cls!r}")
    if inspect.isabstract(cls):
        raise TypeError(f"{cls.__name__} must define {', '.join(sorted(cls.__abstractmethods__))}")
    if not NAME.fullmatch(getattr(cls, "name", "")):
        raise TypeError(f"{cls.__name__}.name must be a letter, then letters, digits, - and _")
    return cls


@functools.cache
def registry() -> Registry:
    found = Registry()
    found.add(standard, "rcsub")
    # Each look at a name or a version parses the package's whole description again.
    named = functools.cache(lambda package: f"{package.name} {package.version}")
    # pluggy's own loader stops at the first failure, and skips a repeated entry-point name.
    for entry in sorted(metadata.entry_points(group="rcsub"), key=lambda entry: entry.name):
        origin = named(entry.dist) if entry.dist else entry.value
        label = f"{entry.name} from {origin}"
        try:
            found.add(entry.load(), label)
        except (Exception, SystemExit) as error:
            found.failures[label] = f"{type(error).__name__}: {error}"
    return found


def is_bundled(cls: type) -> bool:
    """Whether it comes with rcsub, and so reads no file or setting that its code hides."""
    labels = (owners.get(cls, "") for owners in registry().claims.values())
    return cls.__module__.startswith("rcsub.") or any(" from rcsub " in label for label in labels)


def part_kind(cls: type[Model], key: str) -> tuple[Kind | None, bool]:
    """What kind of model a parameter holds, if any, and whether it holds a sequence of them."""

    def within(annotation: Any) -> list[Any]:
        inner = (found for argument in get_args(annotation) for found in within(argument))
        return [get_origin(annotation) or annotation, *inner]

    annotation = cls.model_fields[key].annotation if key in cls.model_fields else None
    types = [found for found in within(annotation) if isinstance(found, type)]
    kinds = (kind for kind, base in BASES.items() if any(issubclass(t, base) for t in types))
    return next(kinds, None), any(issubclass(t, Sequence) and t is not str for t in types)


def substrates() -> list[str]:
    """The names of the installed substrates."""
    return registry().names("substrate")


def tasks() -> list[str]:
    """The names of the installed tasks."""
    return registry().names("task")
