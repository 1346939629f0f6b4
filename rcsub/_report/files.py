"""Figures as files."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import matplotlib
from matplotlib.figure import Figure

from rcsub._base.arrays import digest

_FOR_PAPERS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "rcsub"}  # real fonts; repeatable files


def slug(name: str) -> str:
    """A name that is safe for a file. A long one ends in a hash, so that it stays distinct."""
    safe = re.sub(r"[^\w=.-]+", "-", name).strip("-.") or "figure"
    return safe if len(safe) <= 80 else f"{safe[:70]}-{digest(name)[:8]}"


def write_figure(figure: Figure, target: Path | IO[bytes], kind: str) -> None:
    with matplotlib.rc_context(_FOR_PAPERS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in another script
        figure.savefig(target, format=kind, dpi=200)


def save_figure(figure: Figure, folder: Path, name: str, kinds: Sequence[str] = ("png",)) -> Path:
    """Write one file of each kind, and return the first."""
    folder.mkdir(parents=True, exist_ok=True)
    for kind in kinds:
        write_figure(figure, folder / f"{slug(name)}.{kind}", kind)
    return folder / f"{slug(name)}.{kinds[0]}"
