"""Files as text."""

from pathlib import Path

import charset_normalizer

from rcsub._base.errors import must
from rcsub._io.field import require_size

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp932"]


def require_file(path: Path) -> None:
    if not path.is_file():
        found = "a folder" if path.is_dir() else "not there"
        raise must(str(path), "be a file", found, "Check the path")
    require_size(path.stat().st_size, str(path))


def read_text(path: Path) -> str:
    require_file(path)
    text = charset_normalizer.from_path(path, cp_isolation=_ENCODINGS, threshold=0.9).best()
    if text is None:
        raise must(str(path), "be text", "in no known encoding", "Save it as UTF-8")
    return str(text)
