"""The experiment `spine`, and the measures by which it judges a gait."""

import numpy as np
import pytest
import xarray as xr
from PIL import Image

import rcsub
from rcsub_quadruped import Spine, _figures, _gait, _spine
from rcsub_quadruped._anatomy import PLACES


def test_the_gait_holds_and_returns_where_the_controls_fail(tmp_path, monkeypatch):
    monkeypatch.setattr(_spine, "QUICK_STRIDES", 12)
    monkeypatch.setattr(_figures, "_SHOWN", slice(-4, 5))
    found = rcsub.reproduce(
        Spine(bodies=2), out=tmp_path / "s.zarr", figures=tmp_path, seed=450_000, jobs=1
    )
    assert [row.passed for row in found.findings if row.criterion] == [True] * 6
    assert [file.suffix for file in found.files] == [".png", ".gif"]
    with Image.open(found.files[1]) as animation:
        assert (animation.n_frames, animation.info["duration"]) == (5, 40)
    stored = xr.open_zarr(tmp_path / "s.zarr/spine/walks", consolidated=False)
    walk = stored.sel(readout="trained", step=[-201, -1], stride=slice(-10, -1))
    distance = np.linalg.norm(walk["centre"].diff("step").values[:, 0, :2], axis=1)
    np.testing.assert_allclose(walk["speed"].mean("stride"), distance / 4, rtol=0.01)


def test_a_push_that_does_nothing_is_not_counted_as_a_recovery():
    findings = _spine._findings(Spine(bodies=1, push=0)._walks(range(900_000, 900_001), 10))
    assert [row.passed for row in findings[:4]] == [True, True, False, False]


def gliding(velocity, turn=(1, 1, 1)):
    """Two strides of a rigid body, which may be mirrored along its axes."""
    return PLACES * turn + 0.02 * np.arange(41)[:, None, None] * np.array(velocity)


@pytest.mark.parametrize(
    ("commands", "places", "good"),
    [
        (np.roll(_gait.sine(40), 7), gliding((0.11, 0, 0)), True),
        (_gait.sine(40), gliding((-0.11, 0, 0), (-1, -1, 1)), True),
        (_gait.sine(40), gliding((0.09, 0, 0)), False),
        (_gait.sine(40), gliding((-0.2, 0, 0)), False),
        (_gait.sine(40), gliding((0, 0.2, 0)), False),
        (_gait.sine(40), gliding((0.2, 0, 0), (1, -1, -1)), False),
        (0.85 * _gait.sine(40), gliding((0.2, 0, 0)), False),
        (_gait.sine(80)[::2], gliding((0.2, 0, 0)), False),
    ],
    ids=["late", "turned", "slow", "backwards", "sideways", "on its back", "weak", "hasty"],
)
def test_a_gait_is_the_taught_rhythm_and_goes_forwards_upright(commands, places, good):
    assert _gait.in_gait(**_gait.strides(commands, places, 0.02)).tolist() == [good] * 2


@pytest.mark.parametrize(
    ("good", "lost"), [("111111", 0), ("001111", 2), ("010111", 3), ("011011", np.inf)]
)
def test_recovery_must_last(good, lost):
    assert _gait.strides_to_recover(np.array([each == "1" for each in good])) == lost


def test_the_push_gives_the_trunk_its_momentum_whichever_way_the_body_faces():
    facing_left = np.hstack([PLACES[:, [1, 0, 2]] * (-1, 1, 1), np.zeros((30, 3))])
    velocities = _gait.pushed(facing_left.ravel(), 1).reshape(30, 6)[:, 3:]
    expected = 1.2 / 1.4 * np.array([-1, -2, 0]) / 5**0.5
    np.testing.assert_allclose(_gait.centre(velocities), expected, atol=1e-12)
