import numpy as np
import pytest
import xarray as xr
from PIL import Image

import rcsub
from rcsub_soft_arm import _figures, _motor, _octopus

WAVE = _motor.square_wave(300)


def test_the_arm_holds_the_wave_and_recovers_where_the_controls_fail(tmp_path, monkeypatch):
    monkeypatch.setattr(_octopus, "QUICK_HOLDS", (2, 5, 20))
    monkeypatch.setattr(_octopus, "QUICK_ARMS", 1)
    monkeypatch.setattr(_figures, "_SHOWN", slice(-5, 4))
    found = rcsub.reproduce("octopus", out=tmp_path / "s.zarr", figures=tmp_path, jobs=1)
    assert [row for row in found.findings if not row.passed] == []
    assert [file.name for file in found.files] == ["octopus.png", "octopus-arm.gif"]
    with Image.open(found.files[1]) as animation:
        assert (animation.n_frames, animation.info["duration"]) == (10, 30)
    stored = xr.open_zarr(tmp_path / "s.zarr/octopus/square-wave", consolidated=False)
    held = stored["command"].sel(reads="arm", seed=0, step=slice(None, -1))
    np.testing.assert_array_equal(held, _motor.square_wave(1000))


def test_wrong_bits_forgive_the_phase_and_nothing_else():
    assert _motor.wrong_bits(np.roll(WAVE, 3)) == 0
    assert _motor.wrong_bits(np.r_[-WAVE[:3], WAVE[3:]]) == 0.01
    assert _motor.wrong_bits(np.ones(300)) == 0.5
    assert _motor.wrong_bits(np.resize([1] * 6 + [-1] * 6, 300)) > 0.4


def test_recovery_must_last():
    broken = WAVE.copy()
    broken[24] *= -1
    assert _motor.recovery(WAVE) == 0
    assert _motor.recovery(broken) == pytest.approx(2.5)
    broken[-50] *= -1
    assert _motor.recovery(broken) == np.inf


def test_mean_period():
    assert _motor.mean_period(WAVE) == 10
    assert _motor.mean_period(np.ones(30)) == np.inf
