"""`rcsub plugin new`: an installable package with a working substrate."""

import re
from importlib import resources
from pathlib import Path
from string import Template

from rcsub._base.errors import must
from rcsub._registry.plugins import substrates
from rcsub._store.staging import is_vacant
from rcsub._tasks.yardsticks import Baseline

_FILES = {
    "pyproject.toml": "pyproject.toml.txt",
    "README.md": "README.md.txt",
    "src/$package/__init__.py": "substrate.py.txt",
    "tests/test_$package.py": "tests.py.txt",
}


def scaffold(name: str, within: Path) -> Path:
    """Write the package into the new folder `within / name`."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name):
        requirement = "be lower-case letters and digits, with - or _ between words"
        raise must("A plugin's name", requirement, repr(name), "Try my-device")
    if name in (*substrates(), Baseline().name):
        raise must(f"The name {name!r}", "be new", "a substrate's already", "Choose another")
    folder = within / name
    if not is_vacant(folder):
        raise must(str(folder), "be a new or empty folder", "in use", "Choose another name")
    words = re.split("[-_]", name)
    values = {
        "name": name,
        "package": "_".join(["rcsub", *words]),
        "Class": "".join(map(str.capitalize, words)) + "Substrate",
    }
    for target, source in _FILES.items():
        template = (resources.files(__name__) / "template" / source).read_text(encoding="utf-8")
        file = folder / Template(target).substitute(values)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(Template(template).substitute(values), encoding="utf-8")
    return folder
