"""The ids of jobs, which hash all that determines their results."""

import functools
import os
import platform
import uuid
from collections.abc import Hashable
from typing import TypeVar

from rcsub._base.arrays import digest
from rcsub._model.code import core_digest, source_digest
from rcsub._model.model import Model, classes_in
from rcsub._registry.plugins import is_bundled
from rcsub._registry.saved import own_classes
from rcsub._run import behaviour
from rcsub._run.behaviour import Behaviour, Promise
from rcsub._run.jobs import Job
from rcsub._run.run import Run

SomeJob = TypeVar("SomeJob", bound=Job)


class Identities:
    """Makes jobs, hashing each class's code and trying each model once. One serves one command.

    Args:
        generation: Of the store. `--fresh` starts another, so that no earlier id comes up again.
    """

    def __init__(self, generation: str = "") -> None:
        self._code, self._generation = functools.cache(source_digest), generation
        self._models: dict[int, tuple[Model, str, str, dict[str, str]]] = {}
        self._behaviours: dict[Hashable, Behaviour] = {}
        self._command = uuid.uuid4().hex

    def job(self, kind: type[SomeJob], run: Run) -> SomeJob:
        source_code = [core_digest(), *(self._hashes(model)[0] for model in run.source.models())]
        task_code, task, _ = self._hashes(run.task)
        of_source, of_task = self._of_source(run), self._of_task(run, task_code, task)
        behaves = [self._generation, *(each.whole for each in of_source)]
        batch = digest([source_code, behaves, run.source.fingerprint, run.replicate.seed])
        settings = vars(run.measurement), vars(run.readout), run.replicate.input.fingerprint
        name = digest([batch, task_code, task, [b.whole for b in of_task], settings])
        own = {
            k: v for m in (*run.source.models(), run.task) for k, v in self._hashes(m)[2].items()
        }
        promise = Promise(self._command, (platform.node(), os.getpid()), (*of_source, *of_task))
        return kind(run, name, batch, digest([source_code, task_code]), own, promise)

    def _of_source(self, run: Run) -> list[Behaviour]:
        """All trials of a search go by the substrate that it starts from."""
        found = []
        for model in run.source.untuned():
            if not all(map(is_bundled, classes_in(model))):
                key = id(model), id(run.task), run.replicate.input.fingerprint
                if key not in self._behaviours:
                    self._hashes(model)  # keeps it, and so its id
                    self._behaviours[key] = behaviour.of_substrate(
                        model, behaviour.count_channels(run)
                    )
                found.append(self._behaviours[key])
        return found

    def _of_task(self, run: Run, *hashes: str) -> list[Behaviour]:
        if all(map(is_bundled, classes_in(run.task))):
            return []
        if (key := (*hashes, run.replicate.input.fingerprint)) not in self._behaviours:
            self._behaviours[key] = behaviour.of_task(run)
        return [self._behaviours[key]]

    def _hashes(self, model: Model) -> tuple[str, str, dict[str, str]]:
        """Of the code of every class in its tree, and of its parameters; and its own classes."""
        if id(model) not in self._models:
            code = digest([self._code(cls) for cls in classes_in(model)])
            self._models[id(model)] = model, code, model.fingerprint(), own_classes(model)
        return self._models[id(model)][1:]
