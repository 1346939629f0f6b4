import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub_salamander import _gait_switch


def test_it_walks_and_then_swims(tmp_path):
    found = rcsub.reproduce("gait-switch", out=tmp_path / "s.zarr", figures=tmp_path, jobs=1)
    assert [row.passed for row in found.findings] == [True] * 6
    assert found.files == (tmp_path / "gait-switch.png",)
    gaits = xr.open_zarr(tmp_path / "s.zarr/gait-switch/gaits", consolidated=False)
    for drive, frequency in {1: 0.2, 3: 0.6, 3.1: 0.92, 5: 1.3}.items():
        np.testing.assert_allclose(gaits["frequency"].sel(drive=drive), frequency, atol=1e-9)
    assert gaits["limb_amplitude"].sel(drive=2).values == pytest.approx(0.393)


def test_a_body_that_ignores_its_limbs_fails():
    gaits = xr.Dataset(
        {
            "frequency": (("drive", "oscillator"), [[0.7], [1.1]]),
            "lag": (("drive", "joint"), np.full((2, 7), 45.0)),
            "limb_amplitude": ("drive", [0.393, 0]),
        },
        {"drive": [2.0, 4.0]},
    )
    assert [row.quantity for row in _gait_switch.findings(gaits, 1.0) if not row.passed] == [
        "walking: frequency off 0.2 d, Hz",
        "walking: least lag of segment 5 behind 4, °",
        "drive of the switch",
    ]
