import functools
import importlib
import sys

import pytest

import rcsub
from rcsub._model.code import source_digest
from rcsub._registry.plugins import registry
from rcsub._registry.specs import parse
from toys import PLUGIN, Toy, install, python, quick


def test_typed_form():
    assert parse("a:path=C:\\x,y z.csv, max-delay = 3,b=None") == (
        "a",
        {"path": "C:\\x,y z.csv", "max_delay": "3", "b": None},
    )
    for spec, message in {"a:size": "KEY=VALUE", "a:x=1,x=2": "once", "a:x=": "KEY=VALUE"}.items():
        with pytest.raises(rcsub.UsageError, match=message):
            parse(spec)


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("raise RuntimeError('no laser')", "RuntimeError: no laser"),
        ("raise SystemExit(3)", "SystemExit"),
        ("import rcsub\n@rcsub.hookimpl\ndef rcsub_substrate(): return []", "rcsub_substrate"),
        ("import rcsub\n@rcsub.hookimpl\ndef rcsub_tasks(): return [int]", "subclasses of Task"),
        ("def rcsub_substrates(): return []", "registers nothing"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_work(site, cli, source, reason):
    install(site, "broken", source)
    install(site, "good", PLUGIN.format(name="mine", gain=0.5))
    listed = cli("list")
    assert listed.code == 0
    assert "broken from broken 1.0" in listed.out
    assert reason in " ".join(listed.out.split())
    assert quick("mine").rows[0].failed == 0


def test_two_plugins_with_one_name(site):
    for module in ("first", "second"):
        install(site, module, PLUGIN.format(name="mine", gain=0.5))
    assert rcsub.substrate("esn").name == "esn"
    with pytest.raises(rcsub.UsageError, match=r"first from first 1\.0 and second from"):
        rcsub.substrate("mine")


def test_an_edited_plugin_gets_no_old_number_and_its_store_outlives_it(site, cli):
    command = "compare", "mine", "-t", "narma2", "--seeds", 1, "--jobs", 1, "--json"
    install(site, "edited", PLUGIN.format(name="mine", gain=0.5))
    before = cli(*command).json
    install(site, "edited", PLUGIN.format(name="mine", gain=2.5))
    assert "edited since" in cli(*command).err
    importlib.reload(sys.modules["edited"])
    registry.cache_clear()
    after = cli(*command).json
    assert (after["computed"], after["reused"]) == (1, 2)
    assert after["rows"][0]["median"] != before["rows"][0]["median"]

    (site / "edited-1.0.dist-info" / "entry_points.txt").unlink()
    registry.cache_clear()
    assert cli("show", "--json").json["rows"] == after["rows"]
    assert cli("report").code == 0


@pytest.mark.parametrize(
    "usage",
    [
        "from physics import G\n" + PLUGIN.format(name="mine", gain="G"),
        PLUGIN.format(name="mine", gain=1).replace(
            "        return Toy", "        import physics\n        return Toy"
        ),
    ],
    ids=["a constant", "imported in build"],
)
def test_a_helper_module_is_part_of_its_plugin(site, usage):
    def digest(gain):
        (site / "physics.py").write_text(f"G = {gain}\n")
        for name in ("physics", "helped"):
            sys.modules.pop(name, None)
        return source_digest(importlib.import_module("helped").Mine)

    (site / "helped.py").write_text(usage)
    assert digest(1) == digest(1) != digest(2)


def test_a_helper_that_was_edited_after_its_import_is_refused(site):
    (site / "physics.py").write_text("G = 1\n")
    install(site, "helped", "from physics import G\n" + PLUGIN.format(name="mine", gain="G"))
    quick("mine", seeds=1)
    (site / "physics.py").write_text("G = 2\n")
    with pytest.raises(rcsub.UsageError, match=r"source of physics .* Restart Python"):
        quick("mine", seeds=1)


CELL = """
class Mine(Toy):
    def build(self, n_inputs, rng):
        return Toy.build(self.replace(gain=gain()), n_inputs, rng)
"""


@pytest.mark.parametrize(
    "cell",
    [
        "G = {}\ndef gain(): return G",
        "@functools.cache\ndef gain(): return {}",
        "@rcsub.jit\ndef gain(): return {}",
        "gain = functools.partial(lambda g: g, {})",
        "class Law:\n def gain(self): return {}\ngain = Law().gain",
    ],
)
def test_a_notebook_cell_that_is_run_again_gives_its_new_score(cell, tmp_path):
    def compared(gain):
        namespace = {"__name__": "__main__", "Toy": Toy, "functools": functools, "rcsub": rcsub}
        exec(cell.format(gain) + CELL, namespace)
        return quick(namespace["Mine"](size=4), seeds=1, out=tmp_path)

    first, same, edited = map(compared, (1, 1, 2))
    assert same.computed == 0 and first.rows[0].median != edited.rows[0].median
    assert edited.rows[0].median == quick(Toy(size=4, gain=2), seeds=1).rows[0].median


SCRIPT = """
import dataclasses, numpy as np, rcsub

@rcsub.jit
def squash(x):
    return np.tanh(x)

@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Bank(rcsub.Device):
    weights: rcsub.Floats
    def initial_state(self, rng): return rng.random(1)
    def run(self, state, inputs, rng): return state, squash(inputs * self.weights + 0.3)

class Mine(rcsub.Substrate):
    name = "mine"
    n_readings = property(lambda self: 3)
    def build(self, n_inputs, rng): return Bank(labels=list("abc"), weights=rng.random(3))

result = rcsub.compare([Mine()], ["narma2"], seeds=2, jobs=2, split=(10, 100, 50), out="s.zarr")
print(result.computed, result.rows[0].failed)
"""


def test_a_script_needs_no_main_guard_and_its_runs_are_reused(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    outputs = [python("script.py", cwd=tmp_path) for _ in range(2)]
    assert [output.stdout for output in outputs] == ["6 0\n", "0 0\n"], outputs[0].stderr
