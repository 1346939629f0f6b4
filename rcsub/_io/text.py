"""Files as text."""

import tomllib
from pathlib import Path
from typing import Any

import chardet
import numpy as np

from rcsub._base.errors import must
from rcsub._io.field import require_size

FORMATS = "delimited text, .npy, .npz, .mat, HDF5, NetCDF, .xlsx, Parquet or TDMS"

_EXAMINED = 200_000
_ENCODINGS = [
    "ascii",
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp932",
]


_MOST_LEVELS = 50


def require_file(path: Path) -> None:
    if not path.is_file():
        found = "a folder" if path.is_dir() else "not there"
        raise must(str(path), "be a file", found, "Check the path")
    require_size(path.stat().st_size, str(path))


def read_text(path: Path, encoding: str | None = None) -> str:
    with path.open("rb") as file:
        head = file.read(_EXAMINED)
    encoding = encoding or chardet.detect(head, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        remedy = f"Save it as one of these: {FORMATS}"
        raise must("The file", "be in a format that rcsub reads", "binary, of another kind", remedy)
    data = np.memmap(path, mode="r").data if head else b""  # a copy would cost as much again
    try:
        # Only the start was examined, and UTF-8 reads ASCII too.
        return str(data, "utf-8" if encoding == "ascii" else encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        remedy = "Name its encoding, as in --encoding cp1251, or save it as UTF-8"
        raise must("The file", f"be text in {encoding}", f"not ({error})", remedy) from None


def read_toml(file: Path) -> dict[str, Any]:
    require_file(file)
    try:
        return dict(_shallow(tomllib.loads(file.read_text("utf-8-sig"))))
    except UnicodeError as error:
        found = f"not ({error})"
        raise must("The file", "be UTF-8, as all TOML is", found, "Save it as UTF-8") from None
    except RecursionError:
        found = f"nested more than {_MOST_LEVELS} deep"
        raise must("The file", "hold settings", found, "Flatten it") from None
    except tomllib.TOMLDecodeError as error:
        raise must("The file", "be TOML", f"not: {error}", "Mend that line") from None


def _shallow(value: Any, depth: int = 0) -> Any:
    """Dotted keys can nest tables more deeply than the parser itself could."""
    if depth > _MOST_LEVELS:
        raise RecursionError
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        _shallow(item, depth + 1)
    return value
