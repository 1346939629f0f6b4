"""FILE.py:Class, which only a user may name."""

import inspect
import sys
from pathlib import Path

import numpy as np
import pytest

import rcsub
from toys import python, quick

MODEL = '''
import dataclasses
import numpy as np
import rcsub
from law import GAIN

open(__file__ + ".ran", "a").close()

@rcsub.jit
def squash(x):
    return np.tanh(x)

@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Bank(rcsub.Device):
    weights: rcsub.Floats
    def initial_state(self, rng): return rng.random(1)
    def run(self, state, inputs, rng): return state, squash(inputs @ self.weights + OFFSET)

OFFSET = 0.3

class Mine(rcsub.Substrate):
    """My device."""
    name = "esn"
    size_parameters = ("size",)
    size: int = rcsub.param(3, "Units.", ge=1)
    scale: float = rcsub.param(1, "Gain.", search=rcsub.Range(0.1, 2))
    n_readings = property(lambda self: self.size)
    def build(self, n_inputs, rng):
        weights = GAIN * self.scale * rng.random((n_inputs, self.size))
        return Bank(labels=list(map(str, range(self.size))), weights=weights)

class Cube(rcsub.Task):
    name = "cube"
    power: int = rcsub.param(3, "The power.")
    def drive(self, rng): return rcsub.Drive(rng.uniform(-1, 1, self.split.rows))
    def targets(self, input): return input**self.power
'''
SHORT = "--split", "20,100,50", "--seeds", 2


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("my lab").mkdir()
    Path("my lab/law.py").write_text("GAIN = 1.5\n")
    Path("my lab/model.py").write_text(MODEL)
    yield "my lab/model.py"
    for name in ("law", "model", "copied"):
        sys.modules.pop(name, None)


def test_a_file_s_classes_reach_workers_and_their_runs_are_reused_until_it_is_edited(model):
    def counts():
        both = f"{model}:Mine:size=4", f"delayed:inner={model}:Mine,inner.scale=2"
        ran = python(
            "-m", "rcsub", "compare", *both, "-t", f"{model}:Cube:power=2", *SHORT, "--jobs", 2
        )
        assert ran.returncode == 0 and "failed" not in ran.stdout, ran.stderr
        return ran.stderr.split(" runs computed")[0].split()[-1]

    assert [counts(), counts()] == ["8", "0"]
    Path("my lab/law.py").write_text("GAIN = 0.25\n")
    assert counts() == "8"


def test_an_edit_takes_effect_in_the_same_process(model):
    before = quick(f"{model}:Mine", out="s").rows[0].median
    Path(model).write_text(MODEL.replace("OFFSET = 0.3", "OFFSET = 0.9"))
    assert quick(f"{model}:Mine", out="s").rows[0].median != before


def test_other_commands_take_it(model, cli):
    assert "My device." in cli("describe", f"{model}:Mine").out
    assert cli("plugin", "check", f"{model}:Mine,size=5").out.count("ok ") >= 10
    assert cli("simulate", f"{model}:Mine", "-t", f"{model}:Cube").code == 0
    Path("my lab/s.toml").write_text(
        'seeds = 1\ntasks = ["model.py:Cube"]\n[[contenders]]\nname = "model.py:Mine"\nsize = 6'
    )
    assert cli("run", "my lab/s.toml", "--jobs", 1, "--json").json["rows"][0]["features"] == 6


def test_stored_data_never_run_the_file_nor_pass_for_the_installed_name(model):
    result = quick(f"{model}:Mine", f"{model}:Cube", features=3, tune=2, out="study.zarr")
    assert type(result.best()).__name__ == "Mine"
    rcsub.save_substrate(result.best(), "saved.zarr")
    Path(f"{model}.ran").unlink()
    script = """
import rcsub
rcsub.load("study.zarr").report()
print(rcsub.verify("study.zarr", rerun=True).ok)
for restore in (rcsub.load("study.zarr").best, lambda: rcsub.open_substrate("saved.zarr")):
    try: restore()
    except rcsub.UsageError as error: print(error)
"""
    printed = python("-c", script).stdout
    assert printed.startswith("True") and printed.count("The class model.Mine must") == 2
    assert not Path(f"{model}.ran").exists()


def test_a_record_that_names_a_file_is_an_unknown_name(model, monkeypatch):
    tree = rcsub.substrate("delayed:inner=elm")
    record = tree.record()
    record["parameters"]["inner"]["name"] = f"{model}:Mine"
    with monkeypatch.context() as patch:
        patch.setattr(type(tree), "record", lambda self: record)
        rcsub.save_substrate(tree, "saved.zarr")
    with pytest.raises(rcsub.UsageError, match="There is no substrate"):
        rcsub.simulate("saved.zarr", np.zeros(3))
    assert not Path(f"{model}.ran").exists()


def test_the_command_line_gives_a_file_s_tuned_class_in_its_typed_form(model, cli):
    compared = cli(
        "compare",
        f"{model}:Mine:size=4",
        "-t",
        "narma2",
        *SHORT,
        "--tune=3",
        "--searches=1",
        "--jobs",
        1,
        "--json",
    )
    [tuned] = compared.json["rows"][0]["tuned"]
    assert rcsub.substrate(cli("best", f"{model}:Mine:size=4").out.strip()).scale == tuned["scale"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("{}", "be followed by a class"),
        ("{}:Mien", "Did you mean 'Mine'"),
        ("{}:Cube", "subclasses of Substrate"),
        ("{}:Mine:sise=3", "Did you mean 'size'"),
        ("absent.py:Mine", "not there"),
        ("broken.py:Mine", "ZeroDivisionError: division by zero (line 2)"),
    ],
)
def test_mistakes(model, cli, spec, message):
    Path("broken.py").write_text("\n1 / 0\n")
    printed = cli("compare", spec.format(model))
    sys.modules.pop("broken", None)
    assert printed.code == 2 and message in printed.err


def test_two_folders_never_share_a_module_of_one_name(model):
    first = rcsub.substrate(f"{model}:Mine")
    Path("model.py").write_text(MODEL.replace("from law import GAIN", "GAIN = 9"))
    assert type(rcsub.substrate("model.py:Mine")) is not type(first)
    assert type(rcsub.substrate(f"{model}:Mine")) is type(first)
    Path("law.py").write_text("GAIN = 9\n")
    Path("other.py").write_text(MODEL)
    with pytest.raises(rcsub.UsageError, match=r"module law of .* which has the same name"):
        rcsub.substrate("other.py:Mine")


def test_a_value_that_the_file_has_read_counts_in_the_run_s_id(model):
    Path(model).write_text(MODEL.replace("OFFSET = 0.3", "OFFSET = float(np.loadtxt('offset'))"))
    tables = set()
    for offset in "12":
        Path("offset").write_text(offset)
        tables.add(python("-m", "rcsub", "compare", f"{model}:Mine", "-t", "narma2", *SHORT).stdout)
    assert len(tables) == 2


def test_an_edited_copy_of_a_plugin_is_not_restored_as_the_plugin(model):
    source = Path(inspect.getfile(type(rcsub.substrate("elm")))).read_text()
    Path("copied.py").write_text(source.replace("np.tanh(", "np.sin("))
    saved = rcsub.save_substrate(rcsub.substrate("copied.py:ELM"), "saved.zarr")
    with pytest.raises(rcsub.UsageError, match=r"class copied\.ELM must be installed"):
        rcsub.open_substrate(saved)
