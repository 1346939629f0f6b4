"""A figure that shows in a notebook although pyplot never saw it."""

import io
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

WITHOUT_TEX: Any = {"text.usetex": False}


class NotebookFigure(Figure):
    """Its labels are plain text, which a user's `text.usetex` would send to LaTeX."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with matplotlib.rc_context(WITHOUT_TEX):
            for text in self.findobj(Text):
                text.set_usetex(False)
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()
