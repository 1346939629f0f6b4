"""Labelled examples: their classes, and which of them are held out for the test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rcsub._base.arrays import Floats, Indices, as_series
from rcsub._base.errors import counted, must, unknown
from rcsub._devices.drive import Drive
from rcsub._io.files import natural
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


def alike(values: Sequence[Any], places: Sequence[str], names: Any = None) -> list[Floats]:
    """Examples as (time, channel), with the same channels and no hole.

    Data frames go by the `names` of their columns, which by default are the first one's.
    """
    names, found = names or next((list(v.columns) for v in values if hasattr(v, "columns")), []), []
    for each, place in zip(values, places, strict=True):
        named = hasattr(each, "columns") and set(each.columns) == set(names)
        found.append(as_series(np.atleast_1d(each[names] if named else each), place))
        if (count := found[-1].shape[1]) != (wanted := found[0].shape[1]):
            requirement = f"be {wanted}, as in {places[0]}"
            remedy = "Give every sequence the same channels, as (time, channel)"
            raise must(f"The number of channels in {place}", requirement, count, remedy)
    return found


def resting_input(frames: Floats) -> Floats:
    """Each channel's mean; or its low level, if it has only two, as pulses do."""
    low, high = frames.min(axis=0), frames.max(axis=0)
    return np.asarray(
        np.where(((frames == low) | (frames == high)).all(axis=0), low, frames.mean(axis=0))
    )


def _last_groups(groups: Indices, classes: Indices) -> list[int]:
    """The last third, among those with the same classes, since a patient may have only one."""
    kinds: dict[frozenset[int], list[int]] = {}
    for group in np.unique(groups).tolist():
        kinds.setdefault(frozenset(classes[groups == group].tolist()), []).append(group)
    lone = [same[0] for same in kinds.values() if len(same) == 1]
    several = (same for same in (*kinds.values(), lone) if len(same) > 1)
    return [group for same in several for group in same[-round(len(same) / 3) :]]


@dataclass(frozen=True, eq=False)
class Examples:
    """For each example, its rows, its class, its group, and whether it is tested.

    Attributes:
        groups: None if it has none.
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
        if len(known) == 1:
            raise must("The number of groups", "be two or more", "one", "Leave out the groups")
        if test_groups:
            tested = np.isin(numbers, [known.index(name) for name in test_groups])
        elif tested is None and known:
            tested = np.isin(numbers, _last_groups(numbers, classes))
        elif tested is None:
            tested = folds_of(classes[:, None].astype(float), None, 3) == 2
        examples = cls(lengths, classes, numbers if known else None, tested, names)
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
        """`fields` overrule those that follow from the training examples."""
        example = np.repeat(np.arange(len(self.lengths)), self.lengths)
        training = frames[~self.tested[example]]
        span = Drive.spanning(training, slice(None))
        usual: dict[str, Any] = {
            "low": span.low,
            "high": span.high,
            "rest": resting_input(training),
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
        if (split := self.split).train < _FEWEST_TRAINING or not split.test:
            requirement = f"be at least {_FEWEST_TRAINING} for training and 1 for the test"
            found = f"{split.train} and {split.test}"
            raise must("The number of examples", requirement, found, "Add examples")
