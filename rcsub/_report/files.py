"""Figures as files."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from rcsub._base.arrays import digest
from rcsub._base.paths import PathLike, local
from rcsub._store.outputs import write_outputs

_FOR_PAPERS: Any = {"pdf.fonttype": 42, "svg.hashsalt": "rcsub"}  # real fonts; repeatable files


def slug(name: str) -> str:
    """A name that is safe for a file. A long one ends in a hash, so that it stays distinct."""
    safe = re.sub(r"[^\w=.-]+", "-", name).strip("-.") or "figure"
    return safe if len(safe) <= 80 else f"{safe[:70]}-{digest(name)[:8]}"


def rendered(figure: Figure, kind: str, dpi: float = 200) -> bytes:
    """A figure as the contents of a file of that kind."""
    file = io.BytesIO()
    with matplotlib.rc_context(_FOR_PAPERS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a label in another script
        figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()


def save_figure(figure: Figure, folder: PathLike, name: str) -> Path:
    write_outputs(local(folder), {f"{slug(name)}.png": rendered(figure, "png")})
    return local(folder) / f"{slug(name)}.png"
