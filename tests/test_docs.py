"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer.main

import rcsub
from rcsub._cli import app
from rcsub._model.parameters import holds_array
from toys import ramps, ts_text

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.stem)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)
    assert len(namespace) > 2


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("rcsub ")]


def write_the_files_that_examples_name():
    u = np.random.default_rng(0).uniform(1, 3, 1500)
    table = {"Time": np.arange(1500), "Drive": u} | {f"V{k}": np.roll(u, k) ** 2 for k in (1, 2)}
    pd.DataFrame(table).to_csv("run.csv", index=False)
    pd.DataFrame({"u": u, "y": table["V1"]}).to_csv("data.csv", index=False)
    pd.DataFrame({"CH2": np.sin(np.arange(37 + 200 * 30))}).to_csv("scope.csv", index=False)
    np.savetxt("drive.txt", u[:30])
    np.savetxt("laser.txt", np.sin(np.arange(1500)) * u)
    np.savetxt("signal.csv", np.sin(np.arange(300)))
    for name, seed in (("TRAIN.ts", 0), ("TEST.ts", 1)):
        Path(name).write_text(ts_text(*ramps(30, seed)))
    runs = {"run": np.arange(1500) // 30, "gesture": np.arange(1500) // 30 % 2}
    pd.DataFrame(table | runs).to_csv("gestures.csv", index=False)
    [study] = blocks(ROOT / "docs/studies.md", "toml")
    study = study.replace("tune = 30", "tune = 1\nseeds = 1\nsplit = [20, 100, 50]")
    Path("study.toml").write_text(study.replace("[50, 100, 200]", "[10, 20]"))


# A later option overrides an earlier one, so these shrink an example and leave it as printed.
SHRINK = {"--tune": "2", "--searches": "2"}
ALWAYS = {"compare": "--seeds 1", "sweep": "--seeds 1", "diagnose": "--steps 3000"}
FIRST = {
    "diagnostics": "import run.csv --input Drive --states V*",
    "storage": "compare esn:size=9 --task narma2 --seeds 1 --keep-states",
}


# plugins.md installs packages, so .ci/run follows it.
@pytest.mark.parametrize(
    "page", [p for p in PAGES if commands(p) and p.stem != "plugins"], ids=lambda page: page.stem
)
def test_commands_run(page, cli, monkeypatch, request):
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    write_the_files_that_examples_name()
    examples = [FIRST[page.stem].split()] if page.stem in FIRST else []
    for words in examples + commands(page):
        if "--scheduler" in words or "leaderboard" in " ".join(words):
            continue  # test_workers.py starts a cluster; the leaderboard takes hours
        if "074_*.txt" in words:
            [words[1]] = map(str, request.getfixturevalue("data").glob(f"nanowire/{words[1]}"))
        if "study.zip/states/ID" in words:
            words[1] = words[1].replace("ID", rcsub.Store("study.zip").names("states")[0])
        smaller = [word for option in SHRINK.items() if option[0] in words for word in option]
        if page.parent.name == "substrates" and words[0] == "compare":
            smaller += ["--split", "200,600,200"]
        printed = cli(*words, *smaller, *ALWAYS.get(words[0], "").split())
        assert printed.code == 0, (words, printed.err)


@each_page
def test_commands_have_the_options_that_they_are_shown_with(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if re.match("--?[a-z]", word)} <= options


@each_page
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", file.read_text("utf-8").lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}


@pytest.mark.parametrize("name", rcsub.substrates())
def test_each_substrate_has_a_page_that_names_all_its_parameters(name):
    index = ROOT / "docs/substrates/README.md"
    [link] = re.findall(rf"\[`{name}`\]\(([^)#]+)", index.read_text(encoding="utf-8"))
    pages = {index.parent / link, *[index.with_name("chaotic.md")] * ("chaos" in link)}
    page = " ".join(file.read_text(encoding="utf-8") for file in pages)
    fields = type(rcsub.substrate(name)).model_fields
    own = {key for key, field in fields.items() if not holds_array(field)} - {"preset", "draw"}
    assert {key for key in own if f"`{key}`" not in page} == set()
