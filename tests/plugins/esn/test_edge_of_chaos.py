import numpy as np
import xarray as xr

import rcsub
from rcsub_esn import _edge_of_chaos


def test_capacity_peaks_on_the_stable_side(tmp_path, monkeypatch):
    monkeypatch.setattr(_edge_of_chaos, "QUICK_RADII", (0.5, 0.95, 1.2, 2.0))
    found = rcsub.reproduce("edge-of-chaos", out=tmp_path / "s.zarr", figures=tmp_path, jobs=1)
    assert [row for row in found.findings if not row.passed] == []
    assert found.files == (tmp_path / "edge-of-chaos.png",)
    stored = xr.open_zarr(tmp_path / "s.zarr/edge-of-chaos/without-bias", consolidated=False)
    assert stored["seed"].values.tolist() == list(range(10))
    # Without bias, a weak input leaves the network nearly linear.
    np.testing.assert_allclose(stored["lyapunov"].sel(spectral_radius=0.5), np.log(0.5), atol=0.01)


def test_a_peak_on_the_chaotic_side_fails():
    medians = xr.Dataset(
        {
            "score": ("spectral_radius", [12, 20, 25]),
            "lyapunov": ("spectral_radius", [-0.7, -0.1, 0.1]),
        },
        {"spectral_radius": [0.5, 1.2, 2.0]},
    )
    failed = [
        row.quantity for row in _edge_of_chaos.findings("with bias", medians) if not row.passed
    ]
    assert failed == [
        "with bias: radius of the peak",
        "with bias: exponent at the peak",
        "with bias: capacity at radius 2",
    ]
