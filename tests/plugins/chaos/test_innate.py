import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub_chaos import Cued, TrainingError, train_innate, train_outputs
from rcsub_chaos._experiments import innate
from rcsub_chaos._links import Links
from rcsub_chaos._plasticity import Plasticity
from rcsub_chaos._training import nmse, poor_curve, resampled

SMALL = {"size": 250, "gain": 2.0, "dt": 0.002}


@pytest.fixture(scope="module")
def untrained():
    return Cued(**SMALL, cues=2, window=0.6).drawn()


@pytest.fixture(scope="module")
def writer(untrained):
    return train_outputs(train_innate(untrained, show_progress=False), innate.drawings())


def test_each_units_rls_equals_ridge_regression():
    draw = np.random.default_rng(0)
    matrix = draw.normal(size=(9, 9)) * (draw.random((9, 9)) < 0.6)
    links, rates, wanted = Links.of(matrix), draw.normal(size=(30, 9)), draw.normal(size=(30, 9))
    plasticity = Plasticity(links.sources, links.weights, 6)
    for row, target in zip(rates, wanted, strict=True):
        # A target that makes each unit's error that of its summed input.
        plasticity.update(row, row - (links.matrix() @ row - target))
    expected = matrix.copy()
    for unit, heard in enumerate(matrix[:6] != 0):
        x, residual = rates[:, heard], wanted[:, unit] - rates @ matrix[unit]
        expected[unit, heard] += np.linalg.solve(x.T @ x + np.eye(heard.sum()), x.T @ residual)
    np.testing.assert_allclose(links.matrix(), expected, atol=1e-12)


def test_each_cue_draws_its_curve(writer):
    for cue, target in enumerate(resampled(innate.drawings(), 2, "cue", 300)):
        run = writer.trials(cue, seed=7)
        assert nmse(run["output"].values[:, run["in_window"]], target) < 0.05


def test_training_stabilises_the_trajectory(untrained, writer):
    before, after = (np.mean([net.exponent(0), net.exponent(1)]) for net in (untrained, writer))
    assert before > 3
    assert after < 1.5


def test_only_existing_links_into_plastic_units_change(untrained, writer):
    expected = untrained.weights != 0
    expected[150:] = False
    np.testing.assert_array_equal(writer.weights != untrained.weights, expected)


def test_a_push_starts_when_asked(writer):
    calm, pushed = (writer.trials(0, 1, push=size, push_at=0.2) for size in (0, 0.5))
    differs = (calm["rates"] != pushed["rates"]).any(["trial", "unit"]).values
    assert calm["time"].values[differs][0] == pytest.approx(0.202)


def test_drawing_fixes_the_network_of_a_seed():
    network = Cued(size=40, min_exponent=None)
    xr.testing.assert_identical(network.trials(seed=3), network.drawn(3).trials(seed=3))


def test_a_saved_network_gives_the_same_run_and_takes_the_diagnostics(writer, tmp_path):
    path = rcsub.save_substrate(writer, tmp_path / "writer.zarr")
    xr.testing.assert_identical(rcsub.open_substrate(path).trials(1, 2), writer.trials(1, 2))
    assert np.isfinite(rcsub.diagnose(path, only="lyapunov").to_dict()["lyapunov"])


def test_a_drawn_network_does_not_claim_the_default_gain(untrained, tmp_path):
    again = rcsub.open_substrate(rcsub.save_substrate(untrained, tmp_path / "net.zarr"))
    assert again == untrained
    assert untrained.gain is None and "gain" not in again.record()["parameters"]


def test_an_axis_in_small_units_must_be_drawn_too(writer):
    q = np.linspace(0, 2 * np.pi, 300)
    with pytest.raises(TrainingError, match="curve 0, with the axes scaled to equal variance"):
        train_outputs(writer, [np.c_[1000 * np.sin(q), np.sin(60 * q)]] * 2, trials=2)


def test_axes_that_stand_still_do_not_fail_a_good_curve():
    ramp, ones = np.linspace(0, 1e6, 50), np.ones(50)
    targets = np.array([np.c_[1e9 + ramp, 0 * ones, 0.1 * ones, k * ones] for k in (0, 1)])
    drawn = targets[:, None] + [1e3, 1e-17, 1e-17, 1e-3]
    assert poor_curve(drawn, targets, 1e-4, "curve", "") is None
    assert poor_curve(drawn + 0.5 * np.eye(4)[3], targets, 0.05, "curve", "")


def test_training_that_does_not_converge_is_an_error():
    network = Cued(size=150, gain=3, window=1.0, dt=0.002)
    with pytest.raises(TrainingError, match=r"between trials of cue 0 must fall.*Raise epochs"):
        train_innate(network, epochs=1, plastic=0.05, show_progress=False)
    with pytest.raises(TrainingError, match=r"NMSE of curve 0 must fall.*Run train_innate first"):
        train_outputs(network, [network.peak(0.9)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: net.trials(2), "cue must be an integer from 0 to 1"),
        (lambda net: net.trials(push=np.nan, push_at=0.1), "push must be finite"),
        (lambda net: net.peak(0.3, width=30), "width must be above 0 and below 0.6"),
        (lambda net: train_innate("cued"), "type Cued, but it is of type str"),
        (lambda net: train_innate(net, tolerance=-1), "tolerance must be above 0"),
        (lambda net: train_outputs([[0, 1]], net), "type Cued.*order of the arguments"),
        (lambda net: train_outputs(net, {"a": [0, 1], "b": [1, 0]}), "curves must be a list"),
        (lambda net: train_outputs(net, [np.eye(2, 9)] * 2), r"\(2, 9\). Give one row for each"),
        (lambda net: train_outputs(net, [np.array([1, 1j])] * 2), "of type complex128"),
        (lambda net: train_outputs(net, [np.ma.masked_equal([0, 1, 9], 9)] * 2), "masked"),
        (lambda net: net.trials(push=1, push_at=3), "push_at must lie within"),
        (lambda net: net.peak(2), "interval must lie within the window"),
        (lambda net: net.replace(pulse=1e-5), "pulse must be at least"),
        (lambda net: train_innate(net, epochs=0), "epochs must be a whole number"),
        (lambda net: train_innate(net, plastic=60), "plastic must be a share"),
        (lambda net: train_outputs(net, [[0, 1]]), "curves must be 2, one a cue"),
        (lambda net: train_outputs(net, [[0, 1], [1, 1]]), "Curve 1 must vary"),
        (lambda net: train_outputs(net, [[0, 1], [0, np.nan]]), "Curve 1 must be finite"),
        (lambda net: train_outputs(net, [np.eye(2), [0, 1]]), "Curve 1 must have 2 axes"),
    ],
)
def test_refusals(untrained, call, message):
    with pytest.raises(rcsub.UsageError, match=message):
        call(untrained)


def test_the_timing_task_is_learnt_and_drawn():
    findings, data = innate._timing(Cued(dt=0.002), seed=1000)
    before, after = (row.measured for row in findings[:2])
    assert before < 0.7
    assert after > 0.9
    assert len(innate._draw_timing(data).axes) == 9
