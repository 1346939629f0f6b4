"""Each task against its equation, written out afresh."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import rcsub
from rcsub._tasks import attractors
from rcsub._tasks.attractors import lorenz


def drawn(spec, seed=0):
    task = rcsub.task(spec).resolved(10)
    drive = task.drive(rcsub.stream(seed, "data"))
    return task, drive, drive.input[:, 0], task.answer(drive)


def narma_residual(u, following, n, a, b, c, d, squash=lambda x: x):
    y = np.r_[0, following]  # y[t] is y(t)
    steps = range(n, len(u))
    predicted = [
        a * y[t] + b * y[t] * y[t - n + 1 : t + 1].sum() + c * u[t - n + 1] * u[t] + d
        for t in steps
    ]
    return np.abs(squash(predicted) - y[n + 1 :]).max()


@pytest.mark.parametrize(
    ("name", "constants"),
    [
        ("narma5", (5, 0.3, 0.05, 1.5, 0.1)),
        ("narma10", (10, 0.3, 0.05, 1.5, 0.1)),
        ("narma20", (20, 0.3, 0.05, 1.5, 0.01, np.tanh)),
        ("narma30", (30, 0.2, 0.04, 1.5, 0.001)),
        ("narma-sines:order=15", (15, 0.3, 0.05, 1.5, 0.1)),
    ],
)
def test_narma(name, constants):
    task, _, u, y = drawn(name)
    assert task.split == (500, 4000, 2000)
    np.testing.assert_allclose([u.min(), u.max()], task.input_range, atol=0.005)
    assert narma_residual(u, y[:, 0], *constants) < 1e-14


@pytest.mark.parametrize("name", ["narma2", "narma-sines:order=2"])
def test_narma2(name):
    _, _, u, target = drawn(name)
    y = np.r_[0, 0, target[:, 0]]
    np.testing.assert_allclose(y[2:], 0.4 * y[1:-1] + 0.4 * y[1:-1] * y[:-2] + 0.6 * u**3 + 0.1)


def test_a_divergent_series_is_redrawn_and_counted():
    task = rcsub.task("narma10", train=40_000)
    drives = [task.drive(rcsub.stream(seed, "data")) for seed in range(20)]
    assert 0 < sum(drive.redraws for drive in drives) < 20
    assert all(task.answer(drive).max() < 1.5 for drive in drives)
    with pytest.raises(rcsub.UsageError, match="divergent from row"):
        task.targets(np.full((200, 1), 0.5))


def test_three_sines_have_their_four_frequencies():
    _, _, u, _ = drawn("narma-sines:train=7500")
    peaks = np.flatnonzero(np.abs(np.fft.rfft(u)) > 1) / 100
    np.testing.assert_allclose(peaks, [1.51, 2.71, 5.95, 10.17])


def test_volterra_is_the_double_sum():
    _, _, u, y = drawn("volterra")
    lag = np.arange(201) * 1e-3
    kernel = np.exp(-((lag[:, None] - 0.1) ** 2 + (lag - 0.1) ** 2) / (2 * 0.05**2))
    for t in (200, 3333):
        past = u[t - np.arange(201)]
        assert y[t, 0] == pytest.approx(past @ kernel @ past / kernel.sum())


def test_memory_and_parity_start_at_delay_one():
    for name in ("memory", "binary-memory"):
        _, _, u, y = drawn(name)
        np.testing.assert_array_equal(y[700], u[699:599:-1])
    _, _, u, y = drawn("parity")
    assert set(u) == {0, 1}
    np.testing.assert_array_equal(y[700], [u[700 - k : 701].sum() % 2 for k in range(1, 31)])


def test_channel():
    _, _, clean, target = drawn("channel:snr=300")
    d = dict(enumerate(target[:, 0], start=-2))  # row n holds d(n-2)
    taps = {2: 0.08, 1: -0.12, 0: 1, -1: 0.18, -2: -0.1, -3: 0.091}
    taps |= {-4: -0.05, -5: 0.04, -6: 0.03, -7: 0.01}
    q = np.array([sum(tap * d[n + k] for k, tap in taps.items()) for n in range(10, 200)])
    np.testing.assert_allclose(clean[10:200], q + 0.036 * q**2 - 0.011 * q**3, atol=1e-12)
    task, _, noisy, _ = drawn("channel:snr=20")
    assert (noisy - clean).var() / clean.var() == pytest.approx(0.01, rel=0.05)
    errors = task.metric.by_target(np.c_[[-9, -1.9, 0.1, 2.1, 1.9]], np.c_[[-3, -1, 1, 3, 3]])
    assert errors == pytest.approx(0.2)


def test_sine_square():
    _, _, u, y = drawn("sine-square:points=4")
    periods = {
        (*np.round(wave, 9), *label)
        for wave, label in zip(u.reshape(-1, 4), y.reshape(-1, 4), strict=True)
    }
    assert periods == {(0, 1, 0, -1, 0, 0, 0, 0), (1, 1, -1, -1, 1, 1, 1, 1)}


def test_mackey_glass_by_the_method_of_steps():
    def past(t):
        return 1.2

    expected = []
    for start in (0, 17, 34):

        def rate(t, x, past=past):
            return 0.2 * past(t - 17) / (1 + past(t - 17) ** 10) - 0.1 * x

        options = {"dense_output": True, "rtol": 1e-12, "atol": 1e-12, "method": "DOP853"}
        past = solve_ivp(rate, (start, start + 17), np.ravel(past(start)), **options).sol
        expected += past(np.arange(start, start + 17))[0].tolist()
    errors = [np.abs(attractors.mackey_glass(1.2, 17, 51, n) - expected).max() for n in (2, 4, 10)]
    assert errors[0] / errors[1] == pytest.approx(16, rel=0.2)
    assert errors[2] < 1e-8


def test_horizons_of_mackey_glass_share_their_drive():
    _, near, u, y = drawn("mackey-glass:horizon=5")
    np.testing.assert_array_equal(y[:, 0], u[5:])
    assert near.fingerprint() == drawn("mackey-glass")[1].fingerprint()


@pytest.mark.parametrize(
    ("spec", "interval", "rate"),
    [
        ("lorenz", 0.02, lambda x, y, z: [10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3]),
        ("limit-cycle", 0.1, lambda x, y: [y, -x + (1 - x * x) * y]),
        (
            "limit-cycle:shape=quadratic",
            0.1,
            lambda x, y: [x + y - 5 * x * (x * x + y * y), -2 * x + y - y * (x * x + y * y)],
        ),
    ],
)
def test_flows(spec, interval, rate):
    series = drawn(spec)[1].target[:50]
    times = interval * np.arange(50)
    exact = solve_ivp(
        lambda t, v: rate(*v), times[[0, -1]], series[0], t_eval=times, rtol=1e-12, atol=1e-12
    )
    np.testing.assert_allclose(series, exact.y.T, atol=1e-5)


def test_valid_time_ends_at_the_first_error():
    task, truth = rcsub.task("lorenz"), np.zeros((200, 3))
    output = truth.copy()
    output[[100, 150]] = [[0.7, 0, 0], [np.nan] * 3]
    assert task.task_kind().judge(output, truth, np.ones(3)) == pytest.approx(100 * 0.02 * 0.9056)
    assert task.task_kind().judge(output, truth, np.full(3, 2)) == pytest.approx(
        150 * 0.02 * 0.9056
    )


def test_lorenz_is_true_to_the_flow_for_as_long_as_a_free_run():
    def exact_step(x, y, z):
        """A Taylor step, in 60 digits."""
        x, y, z, h = [x], [y], [z], Decimal.from_float(0.02) / 4
        for k in range(24):
            xy, xz = (sum(a * b for a, b in zip(x, other[::-1], strict=True)) for other in (y, z))
            for series, rate in (
                (x, 10 * (y[k] - x[k])),
                (y, 28 * x[k] - xz - y[k]),
                (z, xy - 8 * z[k] / 3),
            ):
                series.append(rate * h / (k + 1))
        return sum(x), sum(y), sum(z)

    series = rcsub.task("lorenz").series(1657, np.random.default_rng(0))
    path = lorenz(series[0].copy(), 0.02, 1657)
    with localcontext(prec=60):
        point = tuple(map(Decimal, path[0]))
        for _ in range(4 * 1656):
            point = exact_step(*point)
    assert np.abs(path[-1] - np.array(point, float)).max() < 0.4 * series.std(axis=0).min()
