"""The experiment chaotic-flows."""

import numpy as np
import pytest

import rcsub
from rcsub_chaos._experiments.flow_window import Window, valid_periods
from rcsub_chaos._experiments.flows import FILE
from toys import quick


def test_a_run_is_valid_until_its_running_mean_passes_the_limit():
    truth = np.ones((300, 2))
    output = np.where(np.arange(300)[:, None] < [86, 300], truth, np.nan)
    assert valid_periods(output, truth) == pytest.approx((101 + 300) / 2 / 30)


def test_parroting_follows_the_published_protocol():
    signal = np.random.default_rng(0).normal(size=(812, 2))
    result = quick("esn:size=5", {"t": Window(signal=signal)}, split=None, seeds=1)
    run = result.run("parroting", "t")
    np.testing.assert_array_equal(run["target"], signal[512:])
    for context, output in zip(signal[:512].T, run["prediction"].values.T, strict=True):
        first = min(range(503), key=lambda i: np.square(context[i : i + 5] - context[-5:]).sum())
        np.testing.assert_array_equal(output, np.resize(context[first + 5 :], 300))


def test_it_ranks_contenders_with_all_coordinates_and_with_one(cli):
    t = np.arange(2100) * 2 * np.pi / 30.3
    noise = np.random.default_rng(0).normal(size=(2100, 2))
    np.savez(FILE, circle=np.c_[np.sin(t), np.cos(t)], noise=noise)
    found = rcsub.reproduce("chaotic-flows:trials=0", data=".", jobs=1, figures="figures")
    valid = found.datasets["valid-periods"]["valid"].squeeze("window")
    assert (valid.sel(system="circle", contender="linear") == 10).all()
    assert valid.sel(system="noise").max() < 0.2 and valid.shape == (2, 4, 2)
    assert len(found.findings) == 14 and len(found.files) == 1
    assert "must be in the folder --data" in cli("reproduce", "chaotic-flows").err
