"""Where seeds do not redraw the data, a verdict must allow for the luck of that one series."""

import numpy as np
import pytest

import rcsub
from rcsub._report.methods import methods
from toys import Toy, quick, write_sweeps

FIXED = "seeds and blocks of test rows"


def test_each_task_is_resampled_by_what_varies_in_it_and_a_real_difference_is_found():
    u = np.random.default_rng(0).uniform(-1, 1, 900)
    tasks = {"drawn": "narma2", "given": rcsub.task("custom", input=u, target=u**2)}
    result = quick({"a": Toy(size=8)}, tasks, seeds=7, split=(50, 500, 300))
    rows = result.to_dict()["rows"]
    assert [row["resampled"] for row in rows] == ["seeds"] * 3 + [FIXED] * 3
    assert rows[3]["versus_baseline"] == "better"
    assert rows[5]["low"] < rows[5]["median"] < rows[5]["high"]  # its seeds all score the same
    said = " ".join(methods(result.study, result.tables))
    assert "7 seeds on drawn" in said and "and the seeds on given" in said


def test_the_examples_of_a_classification_are_resampled(tmp_path):
    task = rcsub.task("spoken-digits", path=write_sweeps(tmp_path, noise=8))
    baseline = quick(Toy(size=4), task, split=None).to_dict()["rows"][-1]
    assert baseline["resampled"] == FIXED and baseline["high"] - baseline["low"] > 0.3


@pytest.mark.parametrize(("starts", "verdict"), [(1, "too few seeds"), (4, "better")])
def test_the_free_runs_of_a_generation_are_resampled(starts, verdict):
    class Given(rcsub.Task):
        name = "given"
        lengths = (50, 400, 300)

        def drive(self, rng):
            signal = np.sin(np.arange(self.split.rows + 1) / 3)
            return rcsub.Generation.drive(signal, self.split, 1e-6, rng)

        def task_kind(self):
            return rcsub.Generation(horizon=60, starts=starts)

    contenders = {"two": "nvar:taps=2,degree=1", "one": "nvar:taps=1,degree=1"}
    [pair] = (
        p
        for p in quick(contenders, Given, split=None, snr="ideal").tables[0].pairs
        if {p.first, p.second} == {*contenders}
    )
    assert (pair.first, pair.verdict) == ("two", verdict)
