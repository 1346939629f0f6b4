"""A device that one seed cannot draw is a failed run; settings that none can are a mistake."""

import numpy as np
import pytest

import rcsub
from toys import Toy, quick


class Fussy(Toy):
    unlucky: tuple[int, ...] = rcsub.param((), "The seeds whose device is refused.")

    def build(self, n_inputs, rng):
        draws = (rcsub.stream(seed, "device", 0).bit_generator.state for seed in self.unlucky)
        if rng.bit_generator.state in draws or self.pole > 0.95:
            raise rcsub.must("The wires", "touch", "apart", "Add more")
        return super().build(n_inputs, rng)


@pytest.mark.parametrize(("unlucky", "seeds"), [((0,), 3), ((1, 2), 3), ((0,), 1)])
def test_it_counts_as_the_worst_and_is_stored(tmp_path, unlucky, seeds):
    study = {"contenders": {"a": Fussy(size=4, unlucky=unlucky)}, "seeds": seeds, "out": tmp_path}
    result = quick(**study)
    assert tuple(np.flatnonzero(np.isnan(result.rows[0].scores))) == unlucky
    assert "The wires must touch" in str(result) and not result.study.lost
    assert result.run("a", "narma2", unlucky[0]).attrs["status"] == "failed"
    assert quick(**study).computed == 0


def test_settings_that_no_seed_can_draw_are_refused_before_any_work(tmp_path):
    with pytest.raises(rcsub.UsageError, match="The wires must touch"):
        quick(Fussy(pole=0.99), out=tmp_path / "s")
    assert not (tmp_path / "s").exists()


def test_a_sparse_nanowire_network(cli):
    command = "compare", "nanowire:density=3e9,probes=30", "-t", "narma2", "--split", "20,100,50"
    assert 0 < cli(*command, "--jobs", 1, "--json").json["rows"][0]["failed"] < 10
    assert cli("verify", "--rerun").code == 0


def test_a_sweep_goes_on_past_points_that_are_refused():
    swept = rcsub.sweep(Fussy(size=4), {"pole": [0.5, 0.99]}, seeds=2, jobs=1, show_progress=False)
    assert swept.medians["failed"].values.tolist() == [0, 2] and "wires must touch" in str(swept)
    assert swept.plot()._repr_png_().startswith(b"\x89PNG")


def test_a_sweep_survives_a_plugin_s_fault_and_tries_it_again(tmp_path):
    class Buggy(Toy):
        def build(self, n_inputs, rng):
            return super().build(n_inputs, rng) if self.pole != 0.5 else {}["oops"]

    def swept():
        options = {"seeds": 1, "jobs": 1, "show_progress": False, "out": tmp_path}
        return rcsub.sweep(Buggy(size=4), {"pole": [0.2, 0.5, 0.8]}, **options)

    for found, computed in ((swept(), 2), (swept(), 0)):
        assert found.medians["failed"].values.tolist() == [0, 1, 0] and found.computed == computed
        assert list(found.lost.values()) == ["KeyError: 'oops'"]


def test_a_tuning_seed_that_draws_no_device_is_replaced():
    result = quick(Fussy(size=4, unlucky=(2**32, 2**32 + 2)), tune=6)
    assert np.isfinite(result.trials["loss"]).all() and "every trial" not in str(result)


def test_a_search_whose_trials_all_fail_says_so():
    assert "every trial failed in 5 of 5" in str(quick(Toy(size=4, pole=1e9), tune=2))
