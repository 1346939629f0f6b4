"""Paths and addresses as users type them, and what their desktops leave in folders."""

import os
import platform
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

from rcsub._base.errors import must

PathLike: TypeAlias = str | os.PathLike[str]

_ADDRESS = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):[/\\]+(.*)", re.S)
_LITTER = {".ds_store", "desktop.ini", "thumbs.db", "@eadir", "__macosx"}


def address_of(path: PathLike) -> str | None:
    """The URL that `path` is, if any. A `Path` merges its two slashes; a drive has one letter."""
    found = _ADDRESS.fullmatch(os.fspath(path))
    return f"{found[1].lower()}://{found[2]}".replace("\\", "/") if found else None


def local(out: PathLike) -> Path:
    """A path to write at."""
    if address := address_of(out):
        remedy = "Write to a local path, and upload the archive that `rcsub pack` makes of it"
        raise must("The output", "be a path on this machine", f"the address {address}", remedy)
    return Path(out).expanduser()


def is_litter(name: str) -> bool:
    """Whether Finder, Explorer or a file server made it, unasked."""
    return name.lower() in _LITTER or name.startswith("._")


def files_below(folder: Path) -> list[Path]:
    """Every file in a folder and its subfolders, litter aside."""
    found = (file for file in folder.rglob("*") if file.is_file())
    return sorted(f for f in found if not any(map(is_litter, f.relative_to(folder).parts)))


def command_line(words: Sequence[str]) -> str:
    """Words quoted for this system's shell. Both cmd and PowerShell take double quotes."""
    if platform.system() != "Windows":
        return shlex.join(words)
    plain = re.compile(r"[\w./\\:=-]+").fullmatch
    return " ".join(word if plain(word) else '"' + word.replace('"', '""') + '"' for word in words)
