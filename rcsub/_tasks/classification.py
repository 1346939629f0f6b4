"""The kind of task whose examples each have one class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import get_args

import numpy as np

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import must, unknown
from rcsub._devices.drive import Drive
from rcsub._devices.states import text
from rcsub._readout.fitting import solve, solve_by_folds
from rcsub._readout.pooling import Pool, example_edges, pooled, rows_of
from rcsub._readout.readout import Readout
from rcsub._readout.validation import folds_of, stratified_order
from rcsub._tasks.kinds import Observation, Regression, Score
from rcsub._tasks.split import Split

_INNER_FOLDS = 5


@dataclass(frozen=True, kw_only=True)
class Classification(Regression):
    """Each trial of the drive is one example, and the split counts examples.

    An example's target is that of its first row: 1 for its class and 0 for the others.

    Attributes:
        pool: Whether the readout sees the "mean" of a trial's features, or the "last" of them.
            With "row", each row is an example by itself.
    """

    pool: Pool = "mean"
    by_trial = True

    def __post_init__(self) -> None:
        if self.pool not in get_args(Pool):
            raise unknown("way to pool", self.pool, get_args(Pool))

    def rows(self, split: Split, drive: Drive) -> Split:
        edges = self._edges(drive)
        if len(edges) <= split.rows:
            remedy = "Number the rows of each example in Drive(trial=...)"
            thing = "The number of trials in a classification's drive"
            raise must(thing, f"be at least {split.rows}", len(edges) - 1, remedy)
        return Split(*np.diff([0, *(edges[count] for count in accumulate(split))]).tolist())

    def examples(self, seen: Observation) -> tuple[Floats, Floats, Split]:
        edges = self._edges(seen.drive)
        return pooled(seen.values, self.pool, edges), seen.targets[edges[:-1]], seen.split

    def fit(self, seen: Observation, ridge: float | None) -> Readout:
        values, targets, split = self.examples(seen)
        values, targets = values[split.training], targets[split.training]
        if ridge is not None:
            return replace(solve(values, targets, ridge), pool=self.pool)
        folds = folds_of(targets, self._groups(seen.drive, split.training), _INNER_FOLDS)
        return replace(solve_by_folds(values, targets, folds), pool=self.pool)

    def score(self, readout: Readout, seen: Observation) -> Score:
        score, split = super().score(readout, seen), seen.split
        if not seen.metric.coarse:
            return score
        # Choices go by all the examples that were held out, the training ones in their folds too.
        error = float(np.square(score.prediction - score.target).mean())
        if readout.validation_error is not None:
            error = np.average([readout.validation_error, error], weights=split[1:])
        classes = _names(seen.outputs, score.target)
        confusion = np.zeros((len(classes), len(classes)))
        np.add.at(confusion, (score.target.argmax(axis=1), score.prediction.argmax(axis=1)), 1)
        return replace(
            score,
            loss=float(np.log10(max(error, 1e-300))),
            details={**score.details, "accuracy": float(confusion.trace() / confusion.sum())},
            notes=[*score.notes, *self._doubts(seen)],
            arrays={
                "confusion": (("class", "named"), confusion),
                "class": ("class", text(classes)),
            },
        )

    def validation_order(self, split: Split, drive: Drive, targets: Floats) -> Indices:
        """The last groups come last, or else the last examples of each class."""
        used, edges = slice(split.washout, split.rows), self._edges(drive)
        if (groups := self._groups(drive, used)) is not None:
            return self._in_rows(np.argsort(groups, kind="stable"), split, drive)
        share = split.test / (split.train + split.test)
        return self._in_rows(stratified_order(targets[edges[used]], share), split, drive)

    def fold(
        self, split: Split, drive: Drive, targets: Floats, index: int, count: int
    ) -> tuple[Split, Indices]:
        used = slice(split.washout, split.rows)
        targets, groups = targets[self._edges(drive)[used]], self._groups(drive, used)
        most = len(targets) if groups is None else len(np.unique(groups))
        if count > most:
            requirement = f"be at most that of the {'examples' if groups is None else 'groups'}"
            raise must("The number of folds", f"{requirement}, {most}", count, "Lower it")
        tested = folds_of(targets, groups, count) == index
        if (lacking := targets.any(axis=0) & ~targets[~tested].any(axis=0)).any():
            name = _names(drive.outputs, targets)[lacking.argmax()]
            remedy = "Give it examples in several groups, or leave it out"
            found = f"only in the test of fold {index}"
            raise must(f"The class {name!r}", "be in every fold's training examples", found, remedy)
        own = Split(split.washout, int(np.sum(~tested)), int(tested.sum()))
        return own, self._in_rows(np.argsort(tested, kind="stable"), split, drive)

    def count_blocks(self, wanted: int, split: Split, drive: Drive) -> int:
        """A group is one piece of evidence, however many examples it has."""
        if drive.group is None:
            return min(wanted, split.test)
        return min(wanted, len(np.unique(drive.group[self._edges(drive)[split.testing]])))

    def blocks(self, score: Score, seen: Observation, count: int) -> Indices:
        """Blocks of one class each would take the differences between classes for luck."""
        return folds_of(score.target, self._groups(seen.drive, seen.split.testing), count)

    def _require_scorable(self, target: Floats, seen: Observation) -> None:
        """A count of errors needs no example of every class."""
        if not seen.metric.coarse:
            super()._require_scorable(target, seen)

    def _edges(self, drive: Drive) -> Indices:
        return example_edges(self.pool, drive.trial, len(drive.input))

    def _groups(self, drive: Drive, examples: slice) -> Indices | None:
        """The group of each of these examples, if they have several."""
        groups = None if drive.group is None else drive.group[self._edges(drive)[examples]]
        return groups if groups is not None and np.ptp(groups) else None

    def _in_rows(self, order: Indices, split: Split, drive: Drive) -> Indices:
        return rows_of(np.r_[: split.washout, split.washout + order], self._edges(drive))

    def _doubts(self, seen: Observation) -> list[str]:
        """What makes the test easier than it seems."""
        (values, _, split), notes = self.examples(seen), []
        known = {example.tobytes() for example in values[split.training]}
        if len(known) > 1 and (copies := sum(x.tobytes() in known for x in values[split.testing])):
            notes.append(f"{copies} of its {split.test} test examples read as training examples do")
        if seen.drive.group is not None:
            groups = seen.drive.group[self._edges(seen.drive)[:-1]]
            if np.isin(groups[split.testing], groups[split.training]).any():
                notes.append("its test shares groups with its training; --folds holds them out")
        return notes


def _names(outputs: Sequence[str] | None, targets: Floats) -> Sequence[str]:
    return outputs or list(map(str, range(targets.shape[1])))
