"""From a path to its contents, by the reader of its format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from rcsub._base.errors import UsageError, blaming, must
from rcsub._io.binary import arrays, excel, hdf5, matlab, netcdf, parquet, tdms
from rcsub._io.field import Contents, Field
from rcsub._io.tables.delimited import read_table
from rcsub._io.text import FORMATS, read_text, require_file

_BY_START: dict[bytes, Callable[[Path], Contents]] = {
    b"\x93NUMPY": arrays.read,
    b"MATLAB 5.0 MAT": matlab.read,
    b"CDF\x01": netcdf.read,
    b"CDF\x02": netcdf.read,
    b"PAR1\x15": parquet.read,
    b"TDSm": tdms.read,
}
_BY_SUFFIX: dict[str, Callable[[Path], Contents]] = {
    **dict.fromkeys((".npy", ".npz"), arrays.read),
    **dict.fromkeys((".h5", ".hdf5", ".nc4"), hdf5.read),
    **dict.fromkeys((".nc", ".cdf"), netcdf.read),
    ".mat": matlab.read,
    ".parquet": parquet.read,
    ".tdms": tdms.read,
}
_REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt"), "a pickle, which could run any code"),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "a spreadsheet of another kind"),
    **dict.fromkeys((".zip", ".gz", ".bz2", ".xz", ".tar", ".7z"), "an archive, to unpack first"),
}


@dataclass(frozen=True)
class Reader:
    """How to read files.

    Attributes:
        sheet: The sheet of a workbook, or the table of a text file that holds several.
        decimal: The decimal mark, where a text file leaves it in doubt.
        encoding: That of text files, where it is not to be detected.
    """

    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def read(self, path: Path) -> Contents:
        require_file(path)
        if self.decimal not in (None, ".", ","):
            raise must("The decimal mark", "be . or ,", repr(self.decimal), "Give one of those")
        if found := _REFUSED.get(path.suffix.lower()):
            remedy = f"Save it as one of these: {FORMATS}"
            raise must(str(path), "be in a format that rcsub reads", found, remedy)
        with _reading(path):
            contents = self._contents(path)
        fields = [replace(one, load=partial(_load, path, one)) for one in contents.fields]
        return replace(contents, fields=fields).named(str(path))

    def _contents(self, path: Path) -> Contents:
        if hdf5.is_hdf5(path):
            return matlab.read_73(path) if matlab.is_73(path) else hdf5.read(path)
        with path.open("rb") as file:
            head = file.read(16)
        started = (read for start, read in _BY_START.items() if head.startswith(start))
        if read := next(started, _BY_SUFFIX.get(path.suffix.lower())):
            return read(path)
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return read_table(excel.as_text(path, self.sheet), self.decimal, "\t")
        return read_table(read_text(path, self.encoding), self.decimal, sheet=self.sheet)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with blaming(str(path)):
            yield
    except UsageError:
        raise
    except Exception as error:  # each library has its own ways to trip over a broken file
        found = f"unreadable ({type(error).__name__}: {error})"
        raise must(str(path), "be whole and in its format", found, "Save it again") from None


def _load(path: Path, field: Field) -> NDArray[Any]:
    with _reading(path):
        return field.load()
