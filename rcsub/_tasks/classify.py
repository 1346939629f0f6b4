"""Classifying sequences of the user's own."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from rcsub._base.errors import must
from rcsub._devices.drive import Drive
from rcsub._io.audio import SILENCE_DB
from rcsub._io.sequences import Sequences, read_sequences
from rcsub._io.series import as_labels, read_array
from rcsub._model.parameters import ArrayParam, param
from rcsub._readout.pooling import Pool
from rcsub._tasks.base import Task
from rcsub._tasks.classification import Classification
from rcsub._tasks.examples import Examples, alike
from rcsub._tasks.kinds import TaskKind
from rcsub._tasks.metrics import ERROR_RATE
from rcsub._tasks.split import Split
from rcsub._tasks.yardsticks import Polynomial, Segments, Yardstick

_ARRAYS = ("sequences", "labels", "groups", "test_sequences", "test_labels")
_ORIGINS = (*_ARRAYS, "path", "test_path", "columns", "test_groups")
_READ = ("frames", "examples", "classes", "sound")


class Classify(Task):
    """Naming the class of each sequence: the share of test examples named wrongly.

    A device starts every sequence from rest. Its readings are pooled over the sequence, and the
    largest of the readout's outputs, one for each class, names it. Without a test set of its own,
    the last third of the groups is tested, or else that of each class. `train` and `test` count
    examples. Beside a recording with classes, it takes the recording's examples.
    """

    name = "classify"
    metric = ERROR_RATE
    baseline = Segments()
    lengths = None

    path: str | None = param(
        None, "A .ts file, or a folder with one for each class.", identity=False
    )
    test_path: str | None = param(None, "The same for a test set.", identity=False)
    columns: str | None = param(None, "In folders, each file's columns to use.", identity=False)
    sequences: Any = param(None, "Or an array (example, time, channel), or a list of arrays.")
    labels: Any = param(None, "The class of each of those.")
    test_sequences: Any = param(None, "The same for a test set.")
    test_labels: Any = param(None, "The class of each of those.")
    groups: Any = param(
        None, "A name for each example, such as its speaker, for whole ones to be held out."
    )
    test_groups: str | None = param(None, "The groups to test on, as in anna+ben.")
    pool: Pool = param("mean", "How an example's readings become one row.")
    frames: ArrayParam | None = param(None, "Read from the data: all sequences, end to end.")
    examples: ArrayParam | None = param(None, "Read: each one's length, class, group and use.")
    classes: tuple[str, ...] = param((), "Read: the names of the classes.")
    sound: bool = param(False, "Read: whether the frames are log-mel bands.")

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: dict[str, Any]) -> dict[str, Any]:
        given = {key: value for key, value in given.items() if value is not None}
        if isinstance(given.get("test_groups"), list | tuple):
            given["test_groups"] = "+".join(as_labels(given["test_groups"], "test_groups"))
        given |= {
            k: str(given[k]) for k in given.keys() & {"path", "test_path", "columns", "test_groups"}
        }
        if "frames" in given or not given.keys() & {*_ARRAYS, "path", "test_path"}:
            return given
        sets = cls._sets(given)
        values, labels, places, groups = (
            [item for each in sets for item in getattr(each, key) or ()]
            for key in ("values", "labels", "places", "groups")
        )
        groups = as_labels(given["groups"], "groups") if "groups" in given else groups
        _require_one_each(groups or labels, values, "groups")
        values = alike(values, places)
        tested = np.arange(len(values)) >= len(sets[0].values) if len(sets) > 1 else None
        test_groups = given["test_groups"].split("+") if "test_groups" in given else ()
        lengths = np.array([len(each) for each in values])
        found = Examples.of(lengths, labels, groups, tested, test_groups)
        order = np.argsort(found.tested, kind="stable")
        return {key: value for key, value in given.items() if key not in _ARRAYS} | {
            "frames": np.concatenate([values[index] for index in order]),
            "examples": found.table()[order],
            "classes": tuple(found.names),
            "sound": sets[0].are_sound,
        }

    @classmethod
    def _sets(cls, given: dict[str, Any]) -> list[Sequences]:
        """The training set, and the test set if there is one."""
        sets: list[Sequences] = []
        for prefix in ("", "test_"):
            path, values, labels = (
                given.get(prefix + key) for key in ("path", "sequences", "labels")
            )
            if path is not None and values is None and labels is None:
                like = sets[0].first if sets else None
                sets.append(read_sequences(Path(path).expanduser(), given.get("columns"), like))
            elif path is None and values is not None and labels is not None:
                sets.append(_from_arrays(values, labels, prefix))
            elif not sets or any(each is not None for each in (path, values, labels)):
                thing = f"Either {prefix}path, or {prefix}sequences with {prefix}labels,"
                raise must(thing, "give the examples", "not so", "See `rcsub describe classify`")
        return sets

    def replace(self, **changes: Any) -> Self:
        if not changes.keys() & set(_ORIGINS):
            return super().replace(**changes)
        kept = {key: value for key, value in self.given.items() if key not in _READ}
        return type(self)(**kept | changes)

    @property
    def split(self) -> Split:
        own = Split(0, 0, 0) if self.train and self.test else self._examples.split
        return Split(0, self.train or own.train, self.test or own.test)

    def resolved(self, width: int, rows: int | None = None) -> Self:
        own = self._examples.split
        self.require_own_split(own)
        if self.pool == "row":
            raise must("pool", "be mean or last for sequences", "row", "Leave it out")
        return self.replace(**own._asdict())

    def require_own_split(self, own: Split) -> None:
        if self.washout or (self.train or own.train, self.test or own.test) != own[1:]:
            raise must(
                f"The split of {self.name}",
                f"be its own: {own.train} training and {own.test} test examples",
                "given",
                "Leave out --split, washout, train and test",
            )

    def data_are_fixed(self) -> bool:
        return True

    def yardsticks(self) -> list[Yardstick]:
        return [Polynomial()]

    def drive(self, rng: np.random.Generator) -> Drive:
        audible = {"low": SILENCE_DB, "high": 0, "rest": None} if self.sound else {}
        return self._examples.drive(np.asarray(self.frames), **audible)

    def task_kind(self) -> TaskKind:
        return Classification(pool=self.pool)

    @property
    def _examples(self) -> Examples:
        if self.examples is None:
            raise must(
                f"The set of examples of {self.name}",
                "be given, or come from a recording with classes",
                "missing",
                f"Write {self.name}:path=FILE, or import the recording with --classes",
            )
        return Examples.from_table(self.examples, self.classes)


def _from_arrays(values: Any, labels: Any, prefix: str) -> Sequences:
    if isinstance(values, str | os.PathLike):
        values = read_array(os.fspath(values))
    if not isinstance(values, Iterable):
        raise must(f"{prefix}sequences", "be an array or a list", repr(values), "Give one")
    each = list(values.to_numpy() if isinstance(values, pd.DataFrame) else values)
    names = as_labels(labels, f"{prefix}labels")
    _require_one_each(names, each, f"{prefix}labels")
    return Sequences(each, names, [f"{prefix}sequences[{index}]" for index in range(len(each))])


def _require_one_each(labels: list[str], values: list[Any], key: str) -> None:
    if len(labels) != len(values):
        requirement = f"be that of the sequences, {len(values)}"
        raise must(
            f"The number of {key}",
            requirement,
            len(labels),
            "Give one for each, with examples along the first axis",
        )
