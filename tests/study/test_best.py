from functools import partial

import numpy as np
import pytest

import rcsub
from toys import Toy, quick, toy_recording


def test_it_scores_as_its_row_did_fresh_or_loaded(tmp_path):
    result = quick(
        ["esn", "photonic"], ["narma2", "memory"], features=8, tune=4, searches=1, out=tmp_path
    )
    for row in (row for row in result.rows if row.competes):
        place = row.record.contender, row.record.task
        best = result.best(*place)
        assert best == rcsub.load(tmp_path).best(*place)
        np.testing.assert_array_equal(quick(best, place[1]).rows[0].scores, row.scores)


def test_of_several_searches_validation_chooses():
    result = quick({"a": Toy(size=5)}, tune=3, searches=4)
    search = int(result.trials["loss"].groupby("search").min().argmin("search"))
    assert (
        result.best()
        == result.best(search=search)
        == Toy(size=5, **result.rows[0].record.chosen[search])
    )


def test_an_unclear_or_impossible_request():
    contenders = {"a": Toy(), "lab": toy_recording()}
    result = quick(contenders, features=[3, 4], snr=["ideal", 20], seeds=1)
    assert (
        result.best("a", features=4, snr=20).size
        == result.best("a", features=4, snr="ideal").size
        == 4
    )
    for arguments, message in [
        ({}, "contender must be given.* a, lab"),
        ({"contender": "a"}, "features must be given.* 3, 4"),
        ({"contender": "b"}, "no contender 'b'"),
        ({"contender": "lab", "features": 3, "snr": 20}, "a recording"),
        ({"contender": "a", "features": 3, "snr": 20, "search": 1}, "from 0 to 0"),
    ]:
        with pytest.raises(rcsub.UsageError, match=message):
            result.best(**arguments)


def test_saved_from_the_command_line_it_is_diagnosed_and_taught(cli):
    options = (
        "--split",
        "50,300,150",
        "--seeds",
        1,
        "--jobs",
        1,
        "--tune",
        3,
        "--searches",
        1,
        "--json",
    )
    [tuned] = cli("compare", "esn:size=9", "-t", "narma2", *options).json["rows"][0]["tuned"]
    printed = cli("best", "esn:size=9", "--task", "narma2", "--out", "tuned.zarr")
    expected = rcsub.substrate("esn", size=9, **tuned)
    assert rcsub.substrate(printed.out.strip()) == rcsub.open_substrate("tuned.zarr") == expected
    assert cli("diagnose", "tuned.zarr", "--only", "echo").code == 0
    sine = np.sin(np.arange(400) / 5)
    for learn in (rcsub.teach, partial(rcsub.force, check=False)):
        a, b = (learn(spec, sine).readout.weights for spec in ("tuned.zarr", expected))
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("spec", ["nvar:taps=2", "esn:size=100", "delayed:inner=nvar,inner.taps=2"])
def test_a_typed_size_stays_even_if_it_is_the_default(spec, tmp_path):
    quick(spec, seeds=1, out=tmp_path)
    assert str(rcsub.load(tmp_path).best()) == spec


def test_a_loaded_study_restores_a_class_of_one_s_own_from_an_instance(tmp_path):
    fresh = quick(Toy(size=4), tune=3, out=tmp_path).best()
    assert rcsub.load(tmp_path).best(Toy(size=4)) == rcsub.load(tmp_path).best(like=Toy()) == fresh
    with pytest.raises(rcsub.UsageError, match="class Toy must be installed"):
        rcsub.load(tmp_path).best()
