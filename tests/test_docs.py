"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer.main

import rcsub
from rcsub._cli import app
from rcsub._params import holds_array

ROOT = Path(__file__).parents[1]
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


# The examples in chaos.md train for minutes; the plugin's tests make the same calls, smaller.
RUNNABLE = [page for page in PAGES if blocks(page, "python") and page.name != "chaos.md"]


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.stem)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("loky.cpu_count", lambda: 1)
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)
    assert len(namespace) > 2


@each_page
def test_commands_have_the_options_that_they_are_shown_with(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for words in (shlex.split(line, comments=True) for line in lines if line.startswith("rcsub ")):
        command, arguments = typer.main.get_command(app), words[1:]
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in arguments if re.match("--?[a-z]", word)} <= options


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


def test_the_study_file_example_is_valid(tmp_path):
    from rcsub._study.study_file import read_study

    (tmp_path / "a.toml").write_text(blocks(ROOT / "docs/studies.md", "toml")[0])
    assert len(read_study(tmp_path / "a.toml").contenders) == 3


@pytest.mark.parametrize("name", rcsub.substrates())
def test_each_substrate_has_a_page_that_names_all_its_parameters(name):
    index = ROOT / "docs/substrates/README.md"
    [link] = re.findall(rf"\[`{name}`\]\(([^)#]+)", index.read_text(encoding="utf-8"))
    pages = {index.parent / link, *[index.with_name("chaotic.md")] * ("chaos" in link)}
    page = " ".join(file.read_text(encoding="utf-8") for file in pages)
    fields = type(rcsub.substrate(name)).model_fields
    own = {key for key, field in fields.items() if not holds_array(field)} - {"preset", "draw"}
    assert {key for key in own if f"`{key}`" not in page} == set()


def test_every_public_name_loads():
    assert all(getattr(rcsub, name) is not None for name in rcsub.__all__)
