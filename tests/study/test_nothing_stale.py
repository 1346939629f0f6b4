"""Whatever is edited, a store gives the new score or rcsub refuses. Each try is a real process."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

import rcsub
from toys import Toy, environment, quick

SCRIPT = """
import json, os, sys, threading
from pathlib import Path
import numpy as np
import rcsub
from toys import Toy, quick
{head}

def score(contender, task="narma2", **settings):
    try:
        return quick(contender, task, seeds=1, features=4, **settings).rows[0].median
    except rcsub.UsageError as refusal:
        return str(refusal)

if __name__ == "__main__":
    print(json.dumps({{{cases}}}))
"""

DEVICE = """
class {name}(Toy):
    name = "{name}"
    size: int = rcsub.param(4, "Filters.")
    {field}
    def build(self, n_inputs, rng):
        return Toy.build(Toy(size=4, gain={gain}), n_inputs, rng)
"""
IMPORTS = "import os, rcsub\nfrom pathlib import Path\nfrom toys import Toy\n"


def device(name, gain, field=""):
    return DEVICE.format(name=name, gain=gain, field=field)


def lay_out(folder, gain):
    """Every way in which `gain` can reach a device or a task. Returns the script's text."""
    files = {
        "loose/values.py": f"GAIN = {gain}",
        "config.py": "G = 1.0",
        "outside.dat": str(gain),
        "listed.dat": str(gain),
        "package/gain.tsv": str(gain),
        "package/GAIN.CSV": str(gain),
        "package/__init__.py": IMPORTS
        + "def read(name): return float(Path(__file__).with_name(name).read_text())\n"
        + device("tsv", "read('gain.tsv')")
        + device("csv", "read('GAIN.CSV')"),
        "kernel.py": "import os, rcsub\nG = float(os.environ['GAIN'])\n"
        "@rcsub.jit\ndef gain():\n    return G\n",
        "numba_kernel.py": "import os, numba\nG = float(os.environ['GAIN'])\n"
        "@numba.njit(cache=True)\ndef gain():\n    return G\n",
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        if not (folder / name).exists() or (folder / name).read_text() != content:
            (folder / name).write_text(content)
    head = f"""
        import config, kernel, numba_kernel, loose.values
        from package import tsv, csv
        config.G = {gain}
        class Table:
            def __getitem__(self, key): return {gain}
        class Holder:
            def __init__(self, value):
                self.value, self.lock, self.func = value, threading.Lock(), len
        TABLE, HELD = Table(), Holder(float(os.environ["GAIN"]))
        class Shifted(type(rcsub.task("narma2"))):
            def targets(self, input):
                return np.sin(9 * float(os.environ["GAIN"]) * input)
    """
    gains = {
        "namespace": "loose.values.GAIN",
        "getitem": "TABLE[0]",
        "read_in_build": "float(Path('outside.dat').read_text())",
        "attribute": "config.G",
        "held": "HELD.value",
        "variable": "float(os.environ['GAIN'])",
        "cached_kernel": "kernel.gain()",
        "cached_by_numba": "numba_kernel.gain()",
    }
    head = textwrap.dedent(head) + "".join(device(*each) for each in gains.items())
    field = "files: tuple[Path, ...] = rcsub.param((Path('listed.dat'),), 'Files.')"
    head += device("paths", "float(self.files[0].read_text())", field)
    cases = {name: f"{name}()" for name in (*gains, "paths", "tsv", "csv")}
    cases |= {"task": "Toy(size=4), Shifted", "expected": f"Toy(size=4, gain={gain})"}
    calls = ", ".join(f"{name!r}: score({what}, out='store')" for name, what in cases.items())
    calls += ", 'task afresh': score(Toy(size=4), Shifted)"
    return SCRIPT.format(head=head, cases=calls)


def run(folder, script, **variables):
    (folder / "script.py").write_text(script)
    variables = environment() | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_every_edit_between_processes_gives_the_new_score(tmp_path):
    before, after = (run(tmp_path, lay_out(tmp_path, gain), GAIN=str(gain)) for gain in (0.5, 3.0))
    assert before["expected"] != after["expected"] and before["task"] != after["task"]
    for scores in (before, after):
        assert scores.pop("task") == scores.pop("task afresh")
        assert scores == dict.fromkeys(scores, scores["expected"])


def test_edits_that_change_no_file_give_the_new_score(tmp_path):
    """The script stays the same, so only the device's behaviour can tell."""
    script = lay_out(tmp_path, 0.5)
    before = run(tmp_path, script, GAIN="0.5")
    (tmp_path / "outside.dat").write_text("3.0")
    after = run(tmp_path, script, GAIN="3.0")
    new = quick(Toy(size=4, gain=3.0), seeds=1).rows[0].median
    changed = {"read_in_build", "held", "variable", "cached_kernel", "cached_by_numba"}
    assert {name for name, found in after.items() if found == new} == changed
    assert after["task"] == after["task afresh"] != before["task"]


def test_edits_while_python_runs_store_no_old_value_under_a_new_id(tmp_path):
    (tmp_path / "package").mkdir()
    (tmp_path / "package/gain.tsv").write_text("0.5")
    (tmp_path / "package/__init__.py").write_text(
        IMPORTS
        + "GAIN = float(Path(__file__).with_name('gain.tsv').read_text())\n"
        + device("loaded", "GAIN")
    )
    (tmp_path / "config.py").write_text("G = 0.5")
    head = (
        "import config\nfrom package import loaded\n@rcsub.jit\ndef gain():\n    return config.G\n"
    )
    head += device("baked", "gain()")
    head += "def edit():\n    Path('package/gain.tsv').write_text('3.0')\n"
    cases = (
        "'first': score(baked(), out='store'), "
        "'baked': setattr(config, 'G', 3.0) or score(baked(), out='store'), "
        "'data': edit() or score(loaded(), out='store')"
    )
    found = run(tmp_path, SCRIPT.format(head=head, cases=cases))
    assert "compiled with" in found["baked"] and "Restart Python" in found["data"]
    again = run(tmp_path, SCRIPT.format(head=head, cases="'data': score(loaded(), out='store')"))
    assert again["data"] == quick(Toy(size=4, gain=3.0), seeds=1).rows[0].median != found["first"]


def test_a_worker_that_lacks_what_the_script_set_is_not_trusted(tmp_path):
    (tmp_path / "mine.py").write_text(f"{IMPORTS}G = 0.5\n{device('mine', 'G')}")
    cases = (
        "'untouched': score(mine.mine(), jobs=2), "
        "'two': setattr(mine, 'G', 3.0) or score(mine.mine(), jobs=2, out='store'), "
        "'one': score(mine.mine(), out='store')"
    )
    found = run(tmp_path, SCRIPT.format(head="import mine", cases=cases))
    assert "must behave in a worker as it does in this process" in found["two"]
    expected = [quick(Toy(size=4, gain=gain), seeds=1).rows[0].median for gain in (0.5, 3.0)]
    assert [found["untouched"], found["one"]] == expected


class Late(Toy):
    """Its setting acts on one seed alone, which no short trial meets."""

    def build(self, n_inputs, rng):
        first = rng.bit_generator.state == rcsub.stream(0, "device", 0).bit_generator.state
        gain = float(os.environ["GAIN"]) if first else self.gain
        return Toy.build(self.replace(gain=gain), n_inputs, rng)


def test_fresh_computes_everything_again_and_later_studies_reuse_that(tmp_path, monkeypatch):
    monkeypatch.setenv("GAIN", "0.5")
    first = quick(Late(), seeds=1, out=tmp_path)
    monkeypatch.setenv("GAIN", "3")
    fresh, later = (quick(Late(), seeds=1, out=tmp_path, fresh=on) for on in (True, False))
    assert (fresh.reused, later.computed) == (0, 0)
    assert later.rows[0].median == fresh.rows[0].median != first.rows[0].median
    assert rcsub.load(tmp_path, first.id).rows[0].median == pytest.approx(first.rows[0].median)
