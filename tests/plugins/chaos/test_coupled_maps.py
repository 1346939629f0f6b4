"""Kaneko's globally coupled map."""

import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub_chaos._experiments.coupled_maps import advance, clusters, findings, switches


def rng(seed=0):
    return np.random.default_rng(seed)


def test_a_step_is_a_matrix_on_the_mapped_elements():
    x = rng().uniform(-1, 1, (3, 10))
    matrix = 0.8 * np.eye(10) + 0.2 / 10
    np.testing.assert_allclose(advance(x, 0.2, 0, rng()), (1 - 1.9 * x**2) @ matrix, atol=1e-15)


def test_the_noise_has_its_width():
    kicks = advance(np.zeros((1000, 10)), 0.2, 1e-6, rng()) - 1
    assert (kicks.min(), kicks.max()) == pytest.approx((-5e-7, 5e-7), rel=0.01)


def test_one_cluster_is_stable_where_the_coupling_outweighs_the_chaos():
    """A difference grows by (1 - ε) exp(λ) a step, where λ is the exponent of one map."""
    x, logs = 0.3, []
    for _ in range(50_000):
        x = 1 - 1.9 * x * x
        logs.append(np.log(abs(3.8 * x)))
    critical = 1 - np.exp(-np.mean(logs))
    couplings, noise = critical + np.array([-0.01, 0.01])[:, None, None], rng(1)
    x, widest = np.tile(rng().uniform(-1, 1, (20, 1)), (2, 1, 10)), 0
    for _ in range(5000):
        x = advance(x, couplings, 1e-12, noise)
        widest = np.maximum(widest, np.ptp(x, axis=-1))
    assert widest[0].min() > 0.1 and widest[1].max() < 1e-4


def test_clusters_are_parted_by_gaps():
    x = np.array([[0.5, -0.2, 0.50009, 0.50018, -0.20011], [0.1] * 5])
    assert clusters(x).tolist() == [3, 1]
    assert clusters(x, 0).tolist() == [5, 1]


def test_a_switch_must_cross_the_whole_band():
    assert switches(np.array([6, 10, 5, 9, 8, 4, 8, 2, 9, 10, 5])).tolist() == [5, 8]
    assert switches(np.array([5, 8, 5])).size == 0


def test_it_switches_only_with_noise(tmp_path):
    found = rcsub.reproduce("coupled-maps", out=tmp_path / "s.zarr", figures=tmp_path, jobs=1)
    assert [row.passed for row in found.findings] == [True] * 6 + [None]
    assert found.files == (tmp_path / "coupled-maps.png",)
    phases, switching = (
        xr.load_dataset(tmp_path / "s.zarr/coupled-maps" / name, engine="zarr", consolidated=False)
        for name in ("phases", "switching")
    )
    np.testing.assert_array_equal(clusters(switching["x"].values), switching["clusters"][:, 0])
    switching["clusters"].values = switching["clusters"].values[::-1]
    phases["clusters"] += 1
    assert [row.passed for row in findings(phases, switching)] == [False] * 6 + [None]
