"""The ids of jobs, which hash all that determines their results."""

import functools
from typing import TypeVar

from rcsub._base.arrays import digest
from rcsub._model.code import core_digest, source_digest
from rcsub._model.model import Model, classes_in
from rcsub._registry.saved import own_classes
from rcsub._run.jobs import Job
from rcsub._run.run import Run

SomeJob = TypeVar("SomeJob", bound=Job)


class Identities:
    """Makes jobs, hashing each class's code and each task only once. One serves one command."""

    def __init__(self) -> None:
        self._code = functools.cache(source_digest)
        self._models: dict[int, tuple[Model, str, str, dict[str, str]]] = {}

    def job(self, kind: type[SomeJob], run: Run) -> SomeJob:
        source_code = [core_digest(), *(self._hashes(model)[0] for model in run.source.models())]
        task_code, task, _ = self._hashes(run.task)
        batch = digest([source_code, run.source.fingerprint, run.replicate.seed])
        settings = vars(run.measurement), vars(run.readout)
        name = digest([batch, task_code, task, run.replicate.input.fingerprint, settings])
        own = {
            k: v for m in (*run.source.models(), run.task) for k, v in self._hashes(m)[2].items()
        }
        return kind(run, name, batch, digest([source_code, task_code]), own)

    def _hashes(self, model: Model) -> tuple[str, str, dict[str, str]]:
        """Of the code of every class in its tree, and of its parameters; and its own classes."""
        if id(model) not in self._models:
            code = digest([self._code(cls) for cls in classes_in(model)])
            self._models[id(model)] = model, code, model.fingerprint(), own_classes(model)
        return self._models[id(model)][1:]
