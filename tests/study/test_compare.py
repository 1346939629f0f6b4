import numpy as np
import pytest
import xarray as xr

import rcsub
from toys import SHORT, Filters, Toy, quick, toy_recording


def widths(contenders, **settings):
    rows = quick(dict(zip("abc", contenders, strict=False)), seeds=1, **settings).study.rows
    return [row.features for row in rows]


def test_widths():
    assert widths([Toy(), Toy(preset="gentle")]) == [100] * 4
    assert widths([Toy(), Toy(preset="paper"), Toy(size=9)]) == [7, 7, 9, 9, 9]
    assert widths([Toy(), Toy(preset="paper"), Toy(size=30)], features=20) == [20] * 5
    assert widths([Toy(), toy_recording()]) == [12] * 4
    for narrow in (Toy(size=9), toy_recording()):
        with pytest.raises(rcsub.UsageError, match="at least the 20 features"):
            widths([narrow], features=20)


def test_a_typed_size_is_subsampled_and_a_preset_is_resized():
    result = quick({"typed": Toy(size=30), "preset": Toy(preset="paper")}, features=20)
    for label, size in (("typed", 30), ("preset", 20)):
        run = result.run(label, "narma2")
        assert (run.attrs["substrate"]["parameters"]["size"], run.sizes["node"]) == (size, 20)


def test_everyone_sees_the_same_data_and_tasks_share_a_simulation(tmp_path, monkeypatch):
    lengths, run = [], Filters.run
    monkeypatch.setattr(
        Filters, "run", lambda s, x, u, r: lengths.append(len(u)) or run(s, x, u, r)
    )
    contenders = {"a": Toy(size=5), "b": Toy(size=5, pole=0.2)}
    result = quick(
        contenders, ["narma2", "parity", "narma10", "memory"], keep_states=True, out=tmp_path
    )
    assert lengths.count(SHORT[1]) == len(result.store.names("states")) == 8
    a, b, other = (
        result.states(c, "memory", s)["input"] for c, s in (("a", 0), ("b", 0), ("a", 1))
    )
    assert a.equals(b) and not a.equals(other)


def test_only_what_is_missing_is_computed(tmp_path):
    def counts(**settings):
        result = quick(Toy(size=5), out=tmp_path, **settings)
        return result.computed, result.reused

    assert [counts(), counts(), counts(seeds=3)] == [(6, 0), (0, 6), (3, 6)]
    assert counts(keep_states=True) == (2, 4)
    for change in ({"snr": 20}, {"floor": 50}, {"bits": 8}, {"drift": 0.1}, {"mismatch": 0.1}):
        assert counts(**change) == (2, 4)  # the yardsticks read exactly, whatever was asked
    for change in ({"ridge": 1}, {"include_input": True}, {"features": 4}):
        assert counts(**change) == (6, 0)
    counts()
    assert rcsub.load(tmp_path).study.settings["features"] is None


def test_kept_states_hold_their_own_task_s_target():
    u = np.random.default_rng(0).normal(size=500)
    tasks = {name: rcsub.task("custom", input=u, target=u**n) for name, n in (("a", 1), ("b", 2))}
    result = quick({"toy": Toy(size=3)}, tasks, keep_states=True, seeds=1)
    np.testing.assert_array_equal(result.states("toy", "b")["target"][:, 0], u**2)


def test_a_stored_readout_reproduces_its_prediction():
    result = quick({"a": Toy(size=9)}, features=5, keep_states=True, snr="ideal")
    run, states = result.run("a", "narma2"), result.states("a", "narma2")["states"]
    output = (states.sel(node=run["node"]) - run["mean"]).dot(run["weights"]) + run["intercept"]
    np.testing.assert_allclose(output[350:], run["prediction"], atol=1e-7)


def test_a_blow_up_is_the_worst_score_and_is_reused(tmp_path):
    contenders = {"wild": Toy(pole=1e9), "tame": Toy(size=5)}
    first = quick(contenders, ["narma2", "memory"], out=tmp_path)
    rows = {(row["contender"], row["task"]): row for row in first.to_dict()["rows"]}
    assert rows["wild", "narma2"]["scores"] == [None, None]
    assert (rows["wild", "narma2"]["median"], rows["wild", "memory"]["median"]) == (None, 0)
    assert (rows["wild", "narma2"]["rank"], rows["tame", "narma2"]["failed"]) == (2, 0)
    assert "diverged" in str(first)
    assert quick(contenders, ["narma2", "memory"], out=tmp_path).computed == 0


class Buggy(Toy):
    def build(self, n_inputs, rng):
        raise KeyError("oops")


def test_a_plugin_fault_costs_only_its_runs_and_is_not_stored(tmp_path):
    result = quick({"bug": Buggy(), "ok": Toy(size=5)}, out=tmp_path)
    assert [row.failed for row in result.rows] == [0, 2, 0, 0]
    assert "KeyError: 'oops'" in str(result)
    assert len(result.store.names("runs")) == 6


def test_missing_echo_states_are_marked():
    result = quick(["esn:size=50,spectral_radius=3,bias=0", Toy()])
    assert {row.record.family: row.no_echo for row in result.rows} == {
        "esn": 2,
        "toy": 0,
        "polynomial": 0,
        "linear": 0,
    }


def test_the_baseline_never_leads_and_is_the_ceiling_of_memory():
    narma, memory = quick(
        Toy(size=6, gain=30), ["narma2", "memory"], split=(100, 2000, 1000)
    ).tables
    assert narma.rows[1].median < narma.rows[0].median
    assert [row.rank for row in narma.rows] == [1, None, None]
    assert memory.rows[1].record.role == "ceiling" and not memory.pairs
    assert memory.rows[1].median == pytest.approx(6, abs=0.05)


def test_scores_by_contender_task_and_seed():
    result = quick(
        {"a": Toy()}, ["narma2", "memory"], features=[4, 8], snr=["ideal", 20], seeds=[3, 9]
    )
    assert result.scores.dims == ("contender", "task", "seed", "features", "snr")
    picked = result.scores.sel(contender="a", task="memory", features=8, snr=20, drop=True)
    alone = quick({"a": Toy()}, "memory", features=8, snr=20, seeds=[3, 9]).scores
    assert alone.dims == ("contender", "task", "seed")
    xr.testing.assert_equal(picked, alone.sel(contender="a", task="memory", drop=True))


def test_beside_a_recording():
    recording = toy_recording()
    result = quick({"lab": recording, "sim": Toy()}, split=None, seeds=3, keep_states=True)
    np.testing.assert_array_equal(result.states("sim", "narma2")["input"], recording["input"])
    rows = {row.record.contender: row for row in result.rows}
    assert result.study.resampled == "blocks of test rows"
    assert rows["lab"].scores.ravel().tolist() == [rcsub.evaluate(recording, "narma2")]
    assert rows["lab"].low < rows["lab"].median < rows["lab"].high
    assert rows["sim"].scores.size == 3
    with pytest.raises(rcsub.UsageError, match="same data"):
        quick({"a": recording, "b": toy_recording(seed=1)})


def test_trials_are_the_replicates_of_a_recording():
    recording = toy_recording(1500, trial=np.repeat([0, 1, 2], [400, 500, 600]))
    result = quick({"lab": recording, "sim": Toy()}, split=None)
    assert result.study.resampled == "trials"
    second = rcsub.evaluate(recording.isel(time=slice(400, 900)), "narma2")
    assert result.scores.sel(contender="lab", task="narma2", seed=1) == second
    assert rcsub.evaluate(recording, "narma2") == result.scores.sel(contender="lab").median()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"seeds": 0}, "seeds must be greater than or equal to 1"),
        ({"seeds": [1, 1]}, "distinct"),
        ({"features": [5, 0]}, r"features\[1\] must be greater"),
        ({"searches": 2}, "--tune"),
        ({"sedes": 2}, "Did you mean 'seeds'"),
        ({"split": (1, 2, 3)}, "train must be greater than or equal to 10"),
        ({"features": 10**9}, "memory available"),
        ({"floor": 50, "snr": 40}, "Either floor or snr"),
        ({"mismatch": 2}, "mismatch must be less than 1"),
        ({"jobs": 0}, "jobs must be"),
    ],
)
def test_mistakes_are_found_before_anything_is_written(tmp_path, settings, message):
    with pytest.raises(rcsub.UsageError, match=message):
        quick(Toy(), out=tmp_path / "s", **settings)
    assert not (tmp_path / "s").exists()


def test_the_seed_of_evaluate_draws_the_noise_of_every_trial():
    trials = toy_recording(trial=np.arange(900) // 450)
    first, second = (rcsub.evaluate(trials, "narma2", snr=10, seed=seed) for seed in (0, 1))
    assert all(first.details[key] != second.details[key] for key in ("trial 0", "trial 1"))
    assert first == quick(trials, snr=10, split=None).rows[0].median


def test_a_misspelt_keyword_finds_its_match():
    with pytest.raises(rcsub.UsageError, match="Did you mean 'tasks'"):
        rcsub.compare("esn", task="narma2")
