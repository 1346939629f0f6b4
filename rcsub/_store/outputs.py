"""Reports, figures and tables. rcsub replaces only what it wrote and nobody has edited since."""

import hashlib
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from rcsub._base.errors import UsageError, must
from rcsub._store import staging
from rcsub._store.groups import Files

LEDGER = ".rcsub-outputs.json"
"""In each folder of outputs: for each file, the set that it belongs to and its checksums."""

_MARK = re.compile(rb"(.*)<!-- rcsub ([0-9a-f]{64}) -->\n", re.S)


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _refusal(file: Path) -> UsageError:
    requirement = "be new, or as rcsub last wrote it"
    found = "your own, or edited since"
    return must(str(file), requirement, found, "Move or delete it, or choose another name")


def require_own_page(page: Path) -> None:
    """A page carries its own checksum, and so needs no ledger beside it."""
    if page.exists():
        marked = _MARK.fullmatch(page.read_bytes().replace(b"\r\n", b"\n"))
        if not marked or _checksum(marked[1]) != marked[2].decode():
            raise _refusal(page)


def write_page(page: Path, html: str) -> None:
    require_own_page(page)
    content = html.replace("\r\n", "\n").encode() + b"\n"
    staging.write_file(page, content + f"<!-- rcsub {_checksum(content)} -->\n".encode())


def write_outputs(folder: Path, files: Files, whole_set: str | None = None) -> None:
    """Write all these files, or refuse before the first. They replace the `whole_set` of that name.

    The ledger lists a file's old and new checksum while it is replaced, so a crash disowns neither.
    """
    ledger: dict[str, list[Any]] = {}
    with suppress(FileNotFoundError, ValueError):
        ledger = dict(json.loads((folder / LEDGER).read_bytes()))
    held = {
        file.name: _checksum(file.read_bytes())
        for file in (folder.iterdir() if folder.is_dir() else ())
        if (file.name in ledger or file.name in files) and file.is_file()
    }
    ours = {name for name, checksum in held.items() if checksum in ledger.get(name, [])[1:]}
    new = {name: _checksum(content) for name, content in files.items()}
    for name in (
        n for n in files if (folder / n).exists() and n not in ours and held.get(n) != new[n]
    ):
        raise _refusal(folder / name)
    stale = [name for name in ours - files.keys() if whole_set and ledger[name][0] == whole_set]
    ledger = {name: ledger[name] for name in ours}
    ledger |= {name: [whole_set, new[name], held.get(name)] for name in files}
    staging.write_file(folder / LEDGER, json.dumps(ledger, indent=0).encode())
    for name, content in files.items():
        staging.write_file(folder / name, content)
    for name in stale:
        (folder / name).unlink()
