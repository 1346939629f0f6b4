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


def test_every_command_refuses_an_unseeded_drive():
    class Unseeded(Square):
        def drive(self, rng):
            return rcsub.Drive(UNSEEDED.random(self.split.rows))

    with pytest.raises(rcsub.UsageError, match="follow from the seed"):
        rcsub.sweep(Toy(), {"pole": [0.5]}, task=Unseeded, jobs=1)
    with pytest.raises(rcsub.UsageError, match="follow from the seed"):
        rcsub.simulate(Toy(), task=Unseeded)


class Sine(rcsub.Task):
    name = "sine"
    lengths = (50, 400, 200)

    def drive(self, rng):
        signal = np.sin(rng.uniform(0, 7) + np.arange(self.split.rows + 1) / 3)
        return rcsub.Generation.drive(signal, self.split, 0, rng)

    def task_kind(self):
        return rcsub.Generation(horizon=100, starts=2)


def test_a_generation_is_scored_by_free_runs_and_not_a_step_ahead():
    class OneStep(Sine):
        task_kind = rcsub.Task.task_kind

    tasks = {"free": Sine, "ahead": OneStep}
    result = quick(
        {"one": "nvar:taps=1,degree=1", "two": "nvar:taps=2,degree=1"},
        tasks,
        split=None,
        snr="ideal",
    )
    scores = result.scores.median("seed")
    assert scores.sel(contender="two", task="free") < 1e-15
    assert scores.sel(contender="one", task="ahead") == pytest.approx(np.sin(1 / 3) ** 2, rel=0.1)
    assert scores.sel(contender="one", task="free") > 0.8


def test_a_loop_that_is_declared_but_not_closed_is_refused():
    class Declared(Square):
        closed_loop = True

    with pytest.raises(rcsub.UsageError, match=r"loop of mine must be closed.* rcsub\.Generation"):
        quick(Toy(), Declared)


class Slopes(rcsub.Task):
    name = "slopes"
    metric = rcsub.ERROR_RATE
    lengths = (0, 120, 200)
    shuffled: bool = False

    def drive(self, rng):
        rising, steps = rng.integers(2, size=self.split.rows), rng.integers(5, 12, self.split.rows)
        ramps = [np.linspace(-1, 1, n) * (2 * up - 1) for up, n in zip(rising, steps, strict=True)]
        trial = np.repeat(np.arange(len(ramps)), steps)
        labels = rng.permutation(rising) if self.shuffled else rising
        signal = np.concatenate(ramps) + 0.1 * rng.normal(size=len(trial))
        return rcsub.Drive(signal, target=np.eye(2)[labels[trial]], trial=trial, lead_in=20)

    def task_kind(self):
        return rcsub.Classification(pool="mean")


def test_a_classification_from_public_names():
    tasks = {"real": Slopes(), "shuffled": Slopes(shuffled=True)}
    result = quick({"toy": Toy(size=6)}, tasks, split=None, tune=1, searches=1, seeds=3)
    scores = result.scores.sel(contender="toy").median("seed")
    assert scores.sel(task="real") < 0.02
    assert scores.sel(task="shuffled") == pytest.approx(0.5, abs=0.08)
    states = rcsub.simulate(Toy(size=6), task=tasks["shuffled"], seed=2)
    alone = quick(Toy(size=6), tasks["shuffled"], split=None, seeds=[2]).rows[0].median
    assert rcsub.evaluate(states, tasks["shuffled"]) == pytest.approx(alone, abs=0.05)


def test_everyday_words_are_free_for_parameters():
    class Worded(Square):
        scoring: str = "r2"
        kind: str = "slow"
        classes: int = 2
        channels: int = 1

    class Noted(Toy):
        remarks: str = "from the paper"
        width: float = 0.1
        parts: int = 3

    assert quick(Noted(size=4), Worded, tune=1).rows[0].failed == 0


def test_a_kind_that_is_not_made_is_named():
    class Forgot(Sine):
        def task_kind(self):
            return rcsub.Generation

    with pytest.raises(rcsub.UsageError, match=r"kind of sine must be a rcsub\.TaskKind"):
        quick(Toy(), Forgot)
