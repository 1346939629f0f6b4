"""Choosing validation rows that represent the training rows, however those are ordered."""

import numpy as np

from rcsub._base.arrays import Floats, Indices


def are_sorted(targets: Floats) -> bool:
    """Whether the rows are examples in the order of their targets, or class after class."""
    changes = np.count_nonzero(np.diff(targets, axis=0).any(axis=1))
    two_valued = ((targets == targets.min(axis=0)) | (targets == targets.max(axis=0))).all()
    return _is_monotone(targets) or bool(two_valued and changes < len(np.unique(targets, axis=0)))


def _is_monotone(targets: Floats) -> bool:
    steps = np.diff(targets, axis=0)
    return bool(steps.any() and ((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all())


def stratified_order(targets: Floats, share: float) -> Indices:
    """Order the rows so that their last `share` holds the last `share` of each class.

    A class is the rows with one target, and those too rare to spare a row count as one. So the
    rows of a series stay as they are. Rows that are sorted by their target give up evenly spaced
    ones instead, since the last would lie beyond all others.
    """
    _, classes, sizes = np.unique(targets, axis=0, return_inverse=True, return_counts=True)
    classes = np.where(share * sizes[classes.ravel()] < 1, -1, classes.ravel())
    lateness, is_sorted = np.empty(len(targets)), _is_monotone(targets)
    for label in np.unique(classes):
        rows = np.flatnonzero(classes == label)
        places = np.arange(len(rows)) + 0.5
        lateness[rows] = (
            (places * share + 0.5) % 1 if is_sorted and label < 0 else places / len(rows)
        )
    rank = np.argsort(np.argsort(lateness, kind="stable"))
    return np.argsort(rank >= len(targets) - round(share * len(targets)), kind="stable")


def folds_of(targets: Floats, groups: Indices | None, count: int) -> Indices:
    """Number each example's fold from 0 to `count` - 1.

    With groups, each fold holds whole ones, and its share of every class as far as they allow.
    Otherwise it holds that share as one stretch, so that examples that were measured one after
    another stay together.
    """
    classes = np.unique(targets, axis=0, return_inverse=True)[1].ravel()
    if groups is not None:
        group = np.unique(groups, return_inverse=True)[1]
        held = np.zeros((group.max() + 1, classes.max() + 1))
        np.add.at(held, (group, classes), 1)
        fold, filled = np.empty(len(held), np.intp), np.zeros((count, held.shape[1]))
        for one in np.argsort(-held.sum(axis=1), kind="stable"):
            fold[one] = np.lexsort((filled.sum(axis=1), filled @ (held[one] / held.sum(axis=0))))[0]
            filled[fold[one]] += held[one]
        return fold[group]
    order, dealt = np.argsort(classes, kind="stable"), np.arange(len(classes)) % count
    folds = np.empty(len(classes), np.intp)
    folds[order] = dealt[np.lexsort((dealt, classes[order]))]
    return folds
