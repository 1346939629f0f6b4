"""What varies between a row's runs decides how its interval and its verdicts are made."""

from abc import ABC, abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import counted
from rcsub._ranking.statistics import (
    FEWEST_FOR_INTERVAL,
    HUGE,
    PairedTest,
    Sample,
    Spread,
    bootstrap_interval,
    jackknife,
    luck_of_median,
    luck_of_one,
    median_interval,
    share_interval,
    signed_rank_test,
    t_test,
)
from rcsub._store.records import StudyRecord


@dataclass(frozen=True)
class Resampling(ABC):
    """A row has at most `count` replicates, each a `unit`, in each of `searches` searches.

    Attributes:
        examples: If a score is a share of fixed test examples, their number.
    """

    unit: ClassVar[str] = "seed"
    count: int
    searches: int
    blocks: int = 10
    examples: int | None = None

    def summarised(self, scores: Floats, blocks: Floats) -> tuple[Floats, Floats]:
        """A `Sample`'s scores and blocks, from those of the runs."""
        return scores, np.median(blocks, axis=0)

    @abstractmethod
    def interval(self, sample: Sample) -> tuple[float, float]:
        """The 95 % interval of the median."""

    @abstractmethod
    def test(self, a: Sample, b: Sample) -> PairedTest:
        """With repeated searches, a difference must also stand out over those."""

    @abstractmethod
    def describe(self) -> tuple[str, str]:
        """Say how the intervals are made, and how the tests are."""

    def describe_data(self, any_drawn: bool) -> str:
        """Say where the data came from. `any_drawn` is whether seeds drew any contender."""
        return "Simulated substrates were driven by the recorded input." if any_drawn else ""


class Trials(Resampling):
    """Each trial of a recording brings data of its own."""

    unit = "trial"

    def interval(self, sample: Sample) -> tuple[float, float]:
        if len(sample.scores) == 1:
            return median_interval(sample.scores[0])
        if self.count < FEWEST_FOR_INTERVAL:
            return float(sample.scores.min()), float(sample.scores.max())
        # Resampling a few searches understates their spread, which Student's t does not.
        ends = [*bootstrap_interval(sample.scores), *sample.student(sample.search_luck())]
        return min(ends), max(ends)

    def test(self, a: Sample, b: Sample) -> PairedTest:
        differences = a.by_seed - b.by_seed
        p, signed = signed_rank_test(differences)
        searches = [*a.search_luck(), *b.search_luck()]
        luck = luck_of_one(differences) if _models_met(a, b) else []
        if any(variance for variance, _ in [*searches, *luck]):
            luck += [*searches, *luck_of_median(differences)]
            p = max(p, t_test(float(np.median(differences)), luck))
        return p, 2.0 ** (1 - len(differences)), signed

    def describe(self) -> tuple[str, str]:
        test, over = "Wilcoxon's signed-rank test", counted(self.count, self.unit)
        intervals = f"95 % intervals over {over}"
        if self.searches > 1:
            test += f", and by a t-test over {self.unit}s and searches, taking the larger p"
            intervals = (
                f"95 % intervals from resampling {self.searches} searches, then {self.unit}s"
            )
        if self.count < FEWEST_FOR_INTERVAL:
            also = f" and {self.searches} searches" if self.searches > 1 else ""
            intervals = f"the range over {over}{also}, too few for a 95 % interval"
        return intervals, test


class Seeds(Trials):
    """Each seed draws data of its own, so seeds count as trials do."""

    unit = "seed"

    def describe_data(self, any_drawn: bool) -> str:
        seeds = f"Each of {self.count} seeds" if self.count > 1 else "One seed"
        own = "a device, an initial state and," if any_drawn else "its own noise and,"
        return (
            f"{seeds} drew {own} where the task generates its data, a series that all contenders "
            "shared."
        )


class Blocks(Resampling):
    """All seeds share one series, so blocks of its test rows are left out in turn."""

    def interval(self, sample: Sample) -> tuple[float, float]:
        luck = [self._luck_of_data(sample.blocks), *sample.device_luck(), *sample.search_luck()]
        ends = [*sample.student(luck)]
        if self.examples:  # where errors are rare, the blocks may hold none and show no spread
            ends += share_interval(sample.median, self.examples)
        return min(ends), max(ends)

    def test(self, a: Sample, b: Sample) -> PairedTest:
        difference = a.median - b.median
        if len(a.blocks) < 2 or any(s.drawn and s.scores.shape[1] == 1 for s in (a, b)):
            return 1.0, 1.0, difference  # one device, or one free run, says nothing about the next
        luck = [*a.device_luck(), *b.device_luck(), *a.search_luck(), *b.search_luck()]
        luck += [each for model in _models_met(a, b) for each in luck_of_one(model.by_seed)]
        p = t_test(difference, [self._luck_of_data(a.blocks - b.blocks), *luck])
        if self.examples:  # the sign test, had the better one never erred where the other did not
            p = max(p, min(2.0 ** (1 - abs(difference) * self.examples), 1))
        return p, 0.0, difference

    def _luck_of_data(self, blocks: Floats) -> Spread:
        return jackknife(blocks)

    def describe(self) -> tuple[str, str]:
        over = "devices and searches" if self.searches > 1 else "devices"
        tested = (
            f"{counted(self.blocks, 'block')} of test {'examples' if self.examples else 'rows'}"
        )
        return (
            f"95 % intervals from {tested}, the same for all, and the seeds",
            f"a t-test that pools the paired jackknife over those blocks with the spread "
            f"over {over}",
        )


class SeedsAndBlocks(Blocks):
    """The same for a task whose data are given, and not drawn."""

    def describe_data(self, any_drawn: bool) -> str:
        return "Where a task's data are given, all seeds shared them and drew only the devices."


class Folds(Blocks):
    """Each seed's score is its mean over the folds, which are left out in turn."""

    def summarised(self, scores: Floats, blocks: Floats) -> tuple[Floats, Floats]:
        def mean(folds: Floats) -> Floats:
            failed = np.abs(folds).max(axis=0) >= HUGE
            means = folds.mean(axis=0)
            return np.asarray(np.where(failed, np.sign(means) * HUGE, means))

        without = [np.median(mean(np.delete(scores, k, axis=0))) for k in range(len(scores))]
        return mean(scores)[None], np.array(without)

    def _luck_of_data(self, blocks: Floats) -> Spread:
        """Folds share training rows, so the variance s² / K becomes s² (1 / K + 1 / (K - 1))."""
        variance, freedom = jackknife(blocks)
        return variance * (1 + len(blocks) / freedom), freedom

    def describe(self) -> tuple[str, str]:
        return (
            f"95 % intervals from {self.blocks} folds and the seeds; a seed's score is its mean "
            "over the folds",
            "a paired t-test over the folds, with Nadeau and Bengio's correction for their shared "
            "training rows, pooled with the spread over devices",
        )

    def describe_data(self, any_drawn: bool) -> str:
        return (
            f"The training and test examples were put together and cut into {self.blocks} folds, "
            "the same for all contenders, and each fold in turn was the test."
        )


def _models_met(a: Sample, b: Sample) -> list[Sample]:
    """A recorded device differs from a model only if it could not be one of the model's devices."""
    return [model for one, model in ((a, b), (b, a)) if one.specimen and model.drawn]


_KINDS: dict[str, type[Resampling]] = {
    "trials": Trials,
    "blocks of test rows": Blocks,
    "seeds and blocks of test rows": SeedsAndBlocks,
    "folds": Folds,
}


def resampling_of(study: StudyRecord, task: str) -> Resampling:
    searches = max(len(row.runs) for row in study.rows)
    record = study.tasks[task]
    kind = _KINDS.get(record.resampled, Seeds)
    return kind(len(study.seeds), searches, record.blocks, record.examples)


def described(study: StudyRecord) -> tuple[str, str]:
    """How a study's intervals and tests are made, task by task where that differs."""
    tasks = defaultdict(list)
    for task in study.tasks:
        tasks[resampling_of(study, task).describe()].append(task)
    where = {way: f" on {', '.join(own)}" if len(tasks) > 1 else "" for way, own in tasks.items()}
    intervals, tests = ("; ".join(way[i] + place for way, place in where.items()) for i in (0, 1))
    return intervals, tests
