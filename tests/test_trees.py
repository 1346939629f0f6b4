"""Models whose parameters are other models."""

import json

import numpy as np
import pytest
from pydantic import BaseModel

import rcsub
from rcsub import substrate
from toys import Toy, quick


class Wrapper(rcsub.Substrate):
    """The least that a third party would write."""

    name = "wrapper"
    inner: rcsub.Substrate = rcsub.param(..., "What is wrapped.")

    @property
    def n_readings(self):
        return self.inner.n_readings

    def build(self, n_inputs, rng):
        return self.inner.build(n_inputs, rng)


class Louder(Toy):
    def build(self, n_inputs, rng):
        return Toy.build(self.replace(gain=3), n_inputs, rng)


def test_wrappers_around_other_classes_with_equal_parameters_are_other_runs():
    a, b = Wrapper(inner=Toy()), Wrapper(inner=Louder())
    assert a.record() == b.record() and a != b
    result = quick({"a": a, "b": b, "toy": Toy(size=12), "louder": Louder(size=12)})
    scores = result.scores.sel(task="narma2", drop=True)
    np.testing.assert_array_equal(
        scores.sel(contender=["a", "b"]), scores.sel(contender=["toy", "louder"])
    )
    assert not np.array_equal(scores.sel(contender="a"), scores.sel(contender="b"))


def test_the_class_of_any_other_object_among_the_parameters_counts_too():
    class Law(BaseModel):
        def gain(self):
            return 0.1

    class Steep(Law):
        def gain(self):
            return 3.0

    class Lawful(Toy):
        laws: dict[str, Law] = rcsub.param({}, "How it responds.")

        def build(self, n_inputs, rng):
            return Toy(gain=self.laws["input"].gain()).build(n_inputs, rng)

    a, b = quick(
        {law.__name__: Lawful(size=12, laws={"input": law()}) for law in (Law, Steep)}
    ).rows[:2]
    assert a.median != b.median


def test_a_plain_wrapper_is_tuned_through():
    [chosen] = quick(Wrapper(inner=Toy(gain=1)), tune=2, searches=1).rows[0].record.chosen
    assert list(chosen) == ["inner.pole"]


@pytest.mark.parametrize(
    "spec",
    [
        "series",
        "series:parts=esn+photonic,parts.0.leak=0.5",
        "delayed:inner=multiplex,inner.inner=vortex,inner.inner.slot=1e-08,inner.nodes=3,delay=2",
        "parallel:parts=series+elm,parts.0.parts=esn+nvar,parts.0.parts.1.taps=1",
    ],
)
def test_typed_recorded_and_saved_forms_give_the_same_tree(spec, tmp_path):
    tree = substrate(spec)
    record = json.loads(json.dumps(tree.record()))
    saved = rcsub.open_substrate(rcsub.save_substrate(tree, tmp_path))
    assert (
        tree == substrate(str(tree)) == substrate(record["name"], **record["parameters"]) == saved
    )
    assert str(saved) == str(tree)


def test_dotted_keys():
    tree = substrate("series:parts=esn+esn+elm,parts.size=5,parts.2.size=7,parts.1.leak=0.5")
    assert [part.size for part in tree.parts] == [5, 5, 7]
    changed = tree.replace(**{"parts.0.leak": 0.25})
    assert [part.leak for part in changed.parts[:2]] == [0.25, 0.5] and tree != changed
    assert substrate("delayed:inner=esn:size=5,delay=2") == substrate(
        "delayed:inner.size=5,delay=2"
    )
    assert substrate("series:parts=elm:bias=1e+0+elm").parts == (substrate("elm"),) * 2


def test_a_part_s_arrays_are_read_saved_and_rerun(tmp_path):
    np.save(tmp_path / "w.npy", weights := np.eye(4, k=1) / 2)
    tree = substrate(f"parallel:parts.1.weights={tmp_path / 'w.npy'},parts.0.size=3")
    np.testing.assert_array_equal(tree.arrays()["parts.1.weights"], weights)
    saved = rcsub.save_substrate(tree, tmp_path / "saved.zarr")
    assert substrate(f"delayed:inner={saved}").inner == tree
    quick(tree, seeds=1, out=tmp_path / "s")
    assert list(rcsub.verify(tmp_path / "s", rerun=True).differences.values()) == [0, 0, 0]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("series:parts=esn+ens", "series: parts: There is no substrate 'ens'"),
        ("series:parts.2.leak=1", "index from 0 to 1, but it is parts.2"),
        ("series:parts.0=esn", r"parts\.INDEX\.KEY"),
        ("series:part.0.leak=1", "no series part 'part'. Did you mean 'parts'"),
        ("delayed:inner.leek=1", "delayed: inner: There is no esn parameter 'leek'"),
        ("esn:leak.x=1", "no esn part 'leak'"),
        ("multiplex:inner=vortex:shift=2,nodes=5", "nodes must belong clearly to multiplex or"),
        ("series:parts=esn:size=5+esn,parts.size=9", "size must be given once"),
        ("delayed:inner=none", "inner must"),
    ],
)
def test_mistakes(spec, message):
    with pytest.raises(rcsub.UsageError, match=message):
        substrate(spec)


STUDY = """
seeds = 1
split = [20, 100, 50]
features = 6
tasks = ["narma2"]
[[contenders]]
name = "delayed:inner=photonic"
inner.gain = 0.8
grid = { inner.phase = [-0.7], delay = [1, 2] }
[[contenders]]
name = "series"
label = "chain"
parts = [{ name = "esn", leak = 0.5 }, "elm"]
[[contenders]]
name = "parallel"
parts.1.leak = 0.25
"""


def test_parts_in_a_study_file(tmp_path):
    (tmp_path / "s.toml").write_text(STUDY)
    result = rcsub.run_study(tmp_path / "s.toml", out=tmp_path / "s", jobs=1, show_progress=False)
    delayed = result.best("delayed:inner=photonic,inner.gain=0.8,inner.phase=-0.7,delay=2")
    assert (delayed.inner.gain, delayed.inner.phase, delayed.delay) == (0.8, -0.7, 2)
    assert [part.name for part in result.best("chain").parts] == ["esn", "elm"]
    assert [part.leak for part in result.best("parallel:parts.1.leak=0.25").parts] == [1, 0.25]


def test_describe_lists_the_parameters_of_parts(cli):
    printed = cli("describe", "series:parts=esn+photonic,parts.0.leak=0.5").out
    assert "parts = esn+photonic" in printed and "parts.0.leak = 0.5" in printed


@pytest.mark.parametrize(
    "spec",
    [
        "esn",
        "elm",
        "photonic",
        "mass-spring",
        "liquid:camera=height",
        "vortex",
        "photonic-chip",
        "spin-torque",
        "chaotic:size=50,min_exponent=none",
        "spiking",
    ],
)
def test_a_channel_couples_as_strongly_among_many_as_alone(spec):
    def strength(channels):
        fields = ("input_weights", "mask", "feeds", "dents", "weights")
        devices = [substrate(spec).device(channels, seed) for seed in range(8)]
        key = next(key for key in fields if hasattr(devices[0], key))
        return np.sqrt(np.mean([np.mean(np.abs(getattr(d, key)) ** 2) for d in devices]))

    assert strength(9) == pytest.approx(strength(1), rel=0.3)


def test_the_arm_s_further_channels_each_push_with_the_whole_force():
    arm = substrate("soft-arm")
    np.testing.assert_allclose(arm.device(4).pushes.sum(axis=1), arm.force)
