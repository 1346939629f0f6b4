"""Labelled examples: their classes, and which of them are held out for the test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices
from rcsub._base.errors import counted, must, unknown
from rcsub._devices.drive import Drive
from rcsub._io.files import natural
from rcsub._readout.fitting import MIN_ROWS
from rcsub._readout.pooling import rows_of
from rcsub._readout.validation import folds_of
from rcsub._tasks.split import Split

LEAD_IN = 500
MOST_CLASSES = 1000
_FEWEST_TRAINING = 14
"""Three quarters of them are the fewest rows to which a readout is fitted."""


def numbered(labels: Sequence[str]) -> tuple[list[str], Indices]:
    """The distinct labels in natural order, and the number of each label among them."""
    names = sorted(set(labels), key=lambda name: (natural(name), name))
    number = {name: index for index, name in enumerate(names)}
    return names, np.array([number[label] for label in labels], np.intp)


@dataclass(frozen=True, eq=False)
class Examples:
    """For each example, its rows, its class, its group, and whether it is tested.

    Attributes:
        groups: None unless the test holds other groups than the training examples do.
    """

    lengths: Indices
    classes: Indices
    groups: Indices | None
    tested: NDArray[np.bool_]
    names: Sequence[str]

    @classmethod
    def of(
        cls,
        lengths: Indices,
        labels: Sequence[str],
        groups: Sequence[str] | None = None,
        tested: NDArray[np.bool_] | None = None,
        test_groups: Sequence[str] = (),
    ) -> Self:
        """The test is `test_groups`, or else `tested`, or else the last third of the groups, or
        else that of each class."""
        (names, classes), (known, numbers) = numbered(labels), numbered(groups or [])
        if test_groups and not known:
            remedy = "Give each example's group, or leave out test_groups"
            raise must("The list of groups", "be given with test_groups", "missing", remedy)
        for name in set(test_groups) - set(known):
            raise unknown("group", name, known)
        if known and (test_groups or tested is None):
            held_out = test_groups or known[-max(round(len(known) / 3), 1) :]
            tested = np.isin(numbers, [known.index(name) for name in held_out])
        elif tested is None:
            tested = folds_of(classes[:, None].astype(float), None, 3) == 2
        apart = bool(known) and set(numbers[tested]).isdisjoint(numbers[~tested])
        examples = cls(lengths, classes, numbers if apart else None, tested, names)
        examples._require_enough()
        return examples

    @classmethod
    def from_table(cls, table: Floats, names: Sequence[str]) -> Self:
        lengths, classes, groups, tested = table.astype(np.intp).T
        return cls(lengths, classes, None if groups[0] < 0 else groups, tested > 0, names)

    def table(self) -> Floats:
        groups = np.full(len(self.lengths), -1) if self.groups is None else self.groups
        return np.column_stack([self.lengths, self.classes, groups, self.tested]).astype(float)

    @property
    def split(self) -> Split:
        return Split(0, int(np.sum(~self.tested)), int(self.tested.sum()))

    @property
    def order(self) -> Indices:
        """Their rows, with those of the test examples last."""
        return rows_of(np.argsort(self.tested, kind="stable"), np.r_[0, np.cumsum(self.lengths)])

    def drive(self, frames: Floats, **fields: Any) -> Drive:
        """A device rests under the mean training input, unless `fields` say otherwise."""
        example = np.repeat(np.arange(len(self.lengths)), self.lengths)
        training = frames[~self.tested[example]]
        span = Drive.spanning(training, slice(None))
        usual = {
            "low": span.low,
            "high": span.high,
            "rest": training.mean(axis=0),
            "lead_in": LEAD_IN,
            "trial": example,
            "group": None if self.groups is None else self.groups[example],
            "target": np.eye(len(self.names))[self.classes[example]],
            "outputs": self.names,
        }
        return Drive(frames, **usual | fields)

    def _require_enough(self) -> None:
        if not 2 <= len(self.names) <= MOST_CLASSES:
            found = f"{len(self.names)}, such as {self.names[0]!r}"
            raise must(
                "The number of classes", f"be from 2 to {MOST_CLASSES}", found, "Check the labels"
            )
        for index, name in enumerate(self.names):
            own = self.classes == index
            if (training := int(np.sum(own & ~self.tested))) < 2:
                found = "missing from the training set, and only in the test"
                if training or own.sum() == 1:
                    found = f"a class of {counted(training or 1, 'example')}"
                    found += " in training" if own.sum() > 1 else ""
                remedy = "Add examples of it, check its spelling, or leave it out"
                raise must(
                    f"The class {name!r}", "have two training examples or more", found, remedy
                )
        if (split := self.split).train < _FEWEST_TRAINING or split.test < MIN_ROWS:
            requirement = f"be at least {_FEWEST_TRAINING} for training and {MIN_ROWS} for the test"
            found = f"{split.train} and {split.test}"
            raise must("The number of examples", requirement, found, "Add examples")
