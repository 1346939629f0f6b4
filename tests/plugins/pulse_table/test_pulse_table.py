"""A measured table of responses as a device."""

import numpy as np
import pandas as pd
import pytest

import rcsub
from toys import quick

PATTERNS = [f"{code:04b}" for code in range(16)]
RESPONSES = np.arange(16.0)[:, None] + [0.25, 100.25]


@pytest.fixture
def table():
    return pd.DataFrame(RESPONSES, columns=["d1", "d2"]).assign(pulse=PATTERNS)[::-1]


@pytest.mark.parametrize("zeros", [str, int])
def test_each_cell_answers_its_own_section_as_one_measured_device(table, zeros, tmp_path):
    table.assign(pulse=table["pulse"].map(zeros)).to_csv(tmp_path / "t.csv", index=False)
    cells = rcsub.substrate(f"pulse-table:path={tmp_path / 't.csv'},sections=2")
    np.testing.assert_array_equal(cells.responses, RESPONSES)
    pulses = np.array([[int(bit) for bit in row] for row in ("10000011", "01111100")]).T
    last = rcsub.simulate(cells, pulses, input_range=(0, 1))["states"].values[-1]
    assert (last % 100).tolist() == [0b0011 + 0.25, 0b1100 + 0.25, 0b1000 + 0.25, 0b0111 + 0.25]
    assert set(cells.replace(sections=20).device().devices.ravel()) == {0, 1}


def test_it_classifies_small_pictures_only_if_it_remembers():
    rng = np.random.default_rng(0)
    shapes, labels = rng.integers(2, size=(4, 4, 5)), np.tile(range(4), 30)
    shapes[:, -1] = 1
    pictures = shapes[labels] ^ (rng.random((120, 4, 5)) < 0.01)
    task = rcsub.task("classify", sequences=pictures, labels=labels, pool="last")
    forgetful = rcsub.substrate("pulse-table", responses=np.arange(16) % 2, sections=1)
    good, bad = quick({"a": "pulse-table:sections=1", "b": forgetful}, task, split=None).rows[:2]
    assert good.record.contender == "a" and good.median <= 0.1 and bad.median >= 0.6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "pattern 1111 must stand once .* missing"),
        (lambda t: pd.concat([t, t[:1]]), "pattern 1111 must stand once .* repeated"),
        (lambda t: t.drop(columns="pulse"), "column of patterns"),
        (lambda t: t.assign(d1=t["d1"].where(t["d1"] > 1)), "NaN"),
        (lambda t: t.reset_index(), "index must be a device's responses"),
    ],
)
def test_bad_tables(table, change, message, tmp_path):
    change(table).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(rcsub.UsageError, match=message):
        rcsub.substrate("pulse-table", path=tmp_path / "t.csv")
