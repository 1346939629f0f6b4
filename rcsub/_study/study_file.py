"""Study files: a comparison, with grids, written in TOML."""

import contextlib
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, field_validator

from rcsub._base.errors import blaming, must
from rcsub._base.paths import PathLike, local
from rcsub._io.text import read_toml
from rcsub._registry.plugins import Kind
from rcsub._registry.specs import class_of, is_saved, parse, task
from rcsub._sources.resolve import source_of
from rcsub._study.contenders import Contender, contenders_of, require_distinct, tasks_of, tested_on
from rcsub._study.plan import require_few_runs
from rcsub._study.settings import Settings
from rcsub._tasks.base import Task

_MOST_GRID_POINTS = 10_000

Scalar: TypeAlias = bool | int | float | str


class Entry(BaseModel):
    """A contender or a task as a table. Any other key is one of its parameters."""

    model_config = ConfigDict(extra="allow", strict=True)

    name: str = Field(description="A name from `rcsub list`, FILE.py:Class, or a path.")
    label: str | None = Field(default=None, description="What tables call it.")
    grid: dict[str, Annotated[list[Scalar], Field(min_length=1)]] = Field(
        default={}, description="Lists of parameter values; every combination is run."
    )

    @field_validator("grid", mode="before")
    @classmethod
    def _dotted_keys(cls, grid: Any) -> Any:
        return _flat(grid) if isinstance(grid, dict) else grid

    def points(self) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
        """Yield the label, all parameters and the grid's values at each point."""
        fixed = _flat(self.model_extra or {})
        typed = parse(self.name)[1] if fixed or self.grid else {}
        if twice := self.grid.keys() & {*fixed, *typed}:
            raise must(twice.pop(), "be set or be in the grid", "both", "Remove one")
        if twice := fixed.keys() & typed.keys():
            raise must(twice.pop(), "be given once", "also in the name", "Remove one")
        if (count := math.prod(map(len, self.grid.values()))) > _MOST_GRID_POINTS:
            raise must("grid", f"have at most {_MOST_GRID_POINTS} points", count, "Thin it out")
        for values in itertools.product(*self.grid.values()):
            point = dict(zip(self.grid, values, strict=True))
            yield _label(self.base, point), {**(self.model_extra or {}), **point}, point

    @property
    def base(self) -> str:
        return self.label or _label(self.name, _flat(self.model_extra or {}))


def _flat(table: dict[str, Any]) -> dict[str, Any]:
    """Tables within a table as dotted keys, as in `inner=esn,inner.leak=0.5`."""
    flat = {}
    for key, value in table.items():
        if not isinstance(value, dict):
            flat[key] = value
        for rest, item in _flat(value).items() if isinstance(value, dict) else ():
            flat[key if rest == "name" else f"{key}.{rest}"] = item
    return flat


def _label(stem: str, values: dict[str, Any]) -> str:
    pairs = ",".join(f"{key}={value}" for key, value in values.items())
    return f"{stem}{',' if ':' in stem else ':'}{pairs}" if pairs else stem


class StudyFile(Settings):
    """An rcsub study file. Paths in it are relative to the file."""

    contenders: list[str | Entry] | None = Field(
        default=None, description="As on the command line, or tables. By default, the core line-up."
    )
    tasks: list[str | Entry] | None = Field(
        default=None, description="By default, narma10 and memory."
    )
    out: str | None = Field(
        default=None, description="The store. By default, study.zarr where you are."
    )


@dataclass(frozen=True)
class Study:
    contenders: list[Contender]
    tasks: dict[str, Task]
    settings: Settings
    out: Path


def read_study(path: PathLike) -> Study:
    file = Path(path).expanduser()
    with blaming(str(path)):
        asked = StudyFile.checked(read_toml(file))
        entries = (_entries(each or ["default"]) for each in (asked.contenders, asked.tasks))
        points = (sum(math.prod(map(len, e.grid.values())) for e in each) for each in entries)
        require_few_runs(math.prod(points), asked.runs_a_row)
        with contextlib.chdir(file.parent):
            contenders = tested_on(_contenders(asked), asked.test_on)
            tasks = _tasks(asked, contenders)
    return Study(
        contenders,
        tasks,
        asked,
        file.parent / local(asked.out) if asked.out else Path("study.zarr"),
    )


def _entries(items: list[str | Entry]) -> list[Entry]:
    return [Entry(name=item) if isinstance(item, str) else item for item in items]


def _contenders(asked: StudyFile) -> list[Contender]:
    if asked.contenders is None:
        return contenders_of(None)
    found = []
    for index, entry in enumerate(_entries(asked.contenders)):
        with blaming(f"contenders[{index}]"):
            _require_no_settings(entry, "substrate")
            for label, parameters, point in entry.points():
                source = source_of(entry.name, label, parameters)
                found.append(Contender(label, source, point, entry.base if point else None))
    return found


def _tasks(asked: StudyFile, contenders: list[Contender]) -> dict[str, Task]:
    if asked.tasks is None:
        return tasks_of(None, contenders)
    found = []
    for index, entry in enumerate(_entries(asked.tasks)):
        with blaming(f"tasks[{index}]"):
            _require_no_settings(entry, "task")
            found += [(label, task(entry.name, **p)) for label, p, _ in entry.points()]
    require_distinct((label for label, _ in found), "task", "Give it another label")
    return dict(found)


def _require_no_settings(entry: Entry, kind: Kind) -> None:
    """In TOML, a key below a [[table]] belongs to that table, which surprises people."""
    if not entry.model_extra:
        return
    stored = kind == "substrate" and is_saved(entry.name)
    parameters = {} if stored else class_of(kind, parse(entry.name)[0]).model_fields
    if stray := entry.model_extra.keys() & (StudyFile.model_fields.keys() - parameters):
        remedy = "Move it above the first [[table]]"
        raise must(f"The setting {stray.pop()}", "stand at the top", "inside this table", remedy)
