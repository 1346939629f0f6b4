"""A task written by a user: its mistakes are named before they become a score."""

import numpy as np
import pytest

import rcsub
from toys import SHORT, Toy, quick

UNSEEDED = np.random.default_rng(0)


class Untaught(rcsub.Task):
    name = "mine"

    def drive(self, rng):
        return rcsub.Drive(rng.uniform(-1, 1, self.split.rows))


class Square(Untaught):
    def targets(self, input):
        return input**2


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda rng: rng.random(500), "be a rcsub.Drive, but it is of type ndarray"),
        (lambda rng: rcsub.Drive(rng.random(400)), "have 500 steps, but it is 400 steps long"),
        (lambda rng: rcsub.Drive(UNSEEDED.random(500)), "follow from the seed"),
    ],
)
def test_a_faulty_drive(draw, message):
    class Faulty(Square):
        def drive(self, rng):
            return draw(rng)

    with pytest.raises(rcsub.UsageError, match=f"The drive of mine must {message}"):
        quick(Toy(size=4), Faulty)


def test_a_missing_target_or_name():
    class Nameless(rcsub.Task):
        drive = Square.drive

    with pytest.raises(rcsub.UsageError, match=r"target of mine must be defined.* Define targets"):
        quick(Toy(size=4), Untaught)
    with pytest.raises(rcsub.UsageError, match=r"Nameless\.name must be set"):
        Nameless()


def test_split_overrides_a_default_length_but_not_a_typed_one():
    class Brief(Square):
        washout: int = 5
        train: int = 100

    lengths = quick(Toy(size=4), {"t": Brief(train=120)}, seeds=1).study.tasks["t"].task.parameters
    assert lengths == {"washout": SHORT[0], "train": 120, "test": SHORT[2]}
