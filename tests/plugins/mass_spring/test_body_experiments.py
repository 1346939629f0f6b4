import numpy as np
import pytest
import xarray as xr

import rcsub
from rcsub_mass_spring import _bodies, _oscillator


@pytest.mark.parametrize(
    ("name", "group"), [("multitasking", "test"), ("body-oscillator", "free-runs")]
)
def test_the_quick_size_passes_and_is_kept(name, group, tmp_path):
    found = rcsub.reproduce(name, out=tmp_path / "s.zarr", figures=tmp_path)
    assert [row for row in found.findings if not row.passed] == []
    assert found.files == (tmp_path / f"{name}.png",)
    stored = xr.open_zarr(tmp_path / "s.zarr" / name / group, consolidated=False)
    np.testing.assert_array_equal(stored["output"], found.datasets[group]["output"])


def test_the_teacher_has_van_der_pols_period_and_amplitude():
    time = np.linspace(0, 7, 2000)
    first, second = (_oscillator.van_der_pol(time + shift) for shift in (0, _oscillator.PERIOD))
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert first[:, 0].max() == pytest.approx(2.00862, abs=1e-4)


@pytest.mark.parametrize(
    ("wrong", "periods"), [([0], 1), ([0, 1, 3], 4), ([], 0), ([0, 9], np.inf)]
)
def test_recovery_counts_to_the_last_wrong_period(wrong, periods):
    errors = np.full((1, 2, _oscillator.BEFORE + _oscillator.AFTER), 0.01)
    errors[0, 0, [_oscillator.BEFORE + period for period in wrong]] = np.inf
    found = xr.Dataset(
        {"error": (("body", "noise", "period"), errors)}, {"noise": [_oscillator.NOISE, 0.0]}
    )
    measured = {row.quantity: row.measured for row in _oscillator.findings(found)}
    assert measured["periods to recover"] == periods


def test_seeds_share_no_body_and_the_full_size_extends_the_quick_one():
    assert not set(_bodies.body_seeds(0, 25)) & set(_bodies.body_seeds(1, 25))
    assert _bodies.body_seeds(0, 25)[:5] == _bodies.body_seeds(0, 5)
