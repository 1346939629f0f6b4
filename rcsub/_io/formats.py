"""One reader for each kind of file. None of them unpickles anything."""

import csv
import importlib
import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rcsub._base.errors import UsageError, must, unknown
from rcsub._io.delimited import read_table
from rcsub._io.field import Field, kind_of, require_size, split_unit, squeezed
from rcsub._io.text import read_text, require_file

_HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_MATLAB_USER_BLOCK = 512
_REFUSED = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt"), "a pickle, which could run any code"),
    **dict.fromkeys((".xls", ".ods", ".numbers"), "a spreadsheet of another kind"),
    **dict.fromkeys((".zip", ".gz", ".bz2", ".xz", ".tar", ".7z"), "an archive, to unpack first"),
}


@dataclass(frozen=True)
class Contents:
    """The fields of one file, or of one object in memory."""

    name: str
    fields: list[Field]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Reader:
    """How to read files.

    Attributes:
        sheet: The sheet of an Excel workbook.
        decimal: The decimal mark, where a text file leaves it in doubt.
        transpose: Whether time runs along the last axis of arrays.
    """

    sheet: str | None = None
    decimal: str | None = None
    transpose: bool = False

    def read(self, path: Path) -> Contents:
        require_file(path)
        if self.decimal not in (None, ".", ","):
            raise must("The decimal mark", "be . or ,", repr(self.decimal), "Give one of those")
        if found := _REFUSED.get(path.suffix.lower()):
            remedy = "Save it as CSV, .npy, .npz, .mat, HDF5, NetCDF or .xlsx"
            raise must(str(path), "be in a format that rcsub reads", found, remedy)
        try:
            fields, notes = self._fields(path)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        except Exception as error:  # each library has its own ways to trip over a broken file
            found = f"unreadable ({type(error).__name__}: {error})"
            raise must(str(path), "be whole and in its format", found, "Save it again") from None
        return self.source(str(path), fields, notes)

    def source(self, name: str, fields: list[Field], notes: list[str]) -> Contents:
        fields = [one for one in fields if one.shape[0] and one.width]
        if not fields:
            raise must(name, "hold some data", "empty", "Check the path")
        if self.transpose and fields[0].lines is not None:
            rows = np.hstack([column.values for column in fields if column.kind == "number"])
            fields = [Field.of("", rows)]
        if self.transpose:
            fields = [one.transposed() if len(one.shape) > 1 else one for one in fields]
        return Contents(name, fields, notes)

    def _fields(self, path: Path) -> tuple[list[Field], list[str]]:
        with path.open("rb") as file:
            head = file.read(_MATLAB_USER_BLOCK + len(_HDF5_MAGIC))
        suffix = path.suffix.lower()
        if _HDF5_MAGIC in (head[:8], head[_MATLAB_USER_BLOCK:]):
            return list(_hdf5(path)), []
        if suffix in (".npy", ".npz"):
            return list(_numpy(path)), []
        if suffix == ".mat":
            return list(_matlab(path)), []
        if suffix in (".nc", ".cdf", ".nc4", ".h5", ".hdf5"):
            return list(_netcdf3(path)), []
        if suffix in (".xlsx", ".xlsm"):
            return read_table(_sheet_as_text(path, self.sheet), self.decimal, "\t")
        return read_table(read_text(path), self.decimal)


def _extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        remedy = 'Install it with `pip install ".[lab]"` in the rcsub checkout'
        raise must(module, "be there to read this format", "missing", remedy) from None


def fields_in(name: str, value: Any) -> Iterator[Field]:
    """Walk mappings, data frames, MATLAB structs and cells, and record arrays."""
    prefix = f"{name}/" if name else ""
    if isinstance(value, Mapping) or hasattr(value, "columns"):
        for key, item in value.items():
            yield from fields_in(f"{prefix}{key}", item)
    elif isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
        yield from fields_in(name, dict(enumerate(value)))
    elif hasattr(value, "toarray"):
        require_size(8 * value.shape[0] * value.shape[1], name)
        yield from fields_in(name, value.toarray())
    elif (array := _plain_array(value)).dtype.names:
        yield from fields_in(name, {key: array[key] for key in array.dtype.names})
    elif array.dtype == object and array.size and isinstance(array.flat[0], np.ndarray | Mapping):
        yield from fields_in(name, dict(enumerate(array.flat)))
    elif array.size:
        yield Field.of(name, array, split_unit(name)[1])


def _plain_array(value: Any) -> NDArray[Any]:
    if np.ma.is_masked(value):
        return np.ma.filled(value.astype(np.float64), np.nan)
    array = np.asarray(value)
    try:
        return array.astype(np.float64) if array.dtype == object else array
    except (TypeError, ValueError):
        return array


def _numpy(path: Path) -> Iterator[Field]:
    try:
        with path.open("rb") as file:
            loaded = np.load(file, allow_pickle=False)
            if not isinstance(loaded, np.ndarray):
                require_size(sum(item.file_size for item in loaded.zip.infolist()), "its contents")
                loaded = dict(loaded)
        return fields_in("", loaded)
    except ValueError as error:
        if isinstance(error, UsageError) or not re.search("pickle|object", str(error), re.I):
            raise
        found = "a pickle or holds Python objects, which could run any code"
        raise must(
            "It", "hold plain arrays", found, "Save numeric arrays with numpy.savez"
        ) from None


def _matlab(path: Path) -> Iterator[Field]:
    import scipy.io

    for name, shape, _ in scipy.io.whosmat(path):
        require_size(8 * math.prod(shape), name)
    variables = scipy.io.loadmat(path, simplify_cells=True)
    return fields_in("", {key: item for key, item in variables.items() if not key.startswith("__")})


def _netcdf3(path: Path) -> Iterator[Field]:
    import xarray as xr

    with xr.open_dataset(path, engine="scipy", decode_times=False, decode_timedelta=False) as data:
        ordered = data.transpose("time", ..., missing_dims="ignore")
        for name, variable in ordered.variables.items():
            yield Field.of(str(name), variable.values, str(variable.attrs.get("units", "")))


def _hdf5(path: Path) -> Iterator[Field]:
    """HDF5, with the conventions of NetCDF 4 and of MATLAB 7.3, which are HDF5 inside."""
    h5py = _extra("h5py")
    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            item = file[name]
            if not isinstance(item, h5py.Dataset) or not item.shape or name.startswith("#"):
                continue
            if item.external or item.is_virtual or "not a netCDF variable" in _text(item, "NAME"):
                continue
            axes = list(range(item.ndim))[:: -1 if "MATLAB_class" in item.attrs else 1]
            axes.sort(
                key=lambda a: not any(s.name.endswith("/time") for s in item.dims[a].values())
            )
            shape = squeezed(tuple(item.shape[axis] for axis in axes))
            for member in item.dtype.names or [None]:
                kind = kind_of(item.dtype[member] if member else item.dtype)
                yield Field(
                    f"{name}/{member}" if member else name,
                    shape,
                    partial(_hdf5_values, path, name, member, axes),
                    _text(item, "units") or _text(item, "unit"),
                    "text" if _text(item, "MATLAB_class") == "char" else kind,
                )


def _text(item: Any, attribute: str) -> str:
    value = item.attrs.get(attribute, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _hdf5_values(path: Path, name: str, member: str | None, axes: list[int]) -> NDArray[Any]:
    try:
        with _extra("h5py").File(path) as file:
            raw, attributes = file[name][member or ...].transpose(axes), dict(file[name].attrs)
    except OSError as error:
        raise must(
            f"{path}: {name}", "be whole", f"unreadable ({error})", "Save it again"
        ) from None
    missing = [np.ravel(attributes.get(key, [])) for key in ("_FillValue", "missing_value")]
    values = np.where(np.isin(raw, np.concatenate(missing)), np.nan, raw.astype(np.float64))
    return np.asarray(values * attributes.get("scale_factor", 1) + attributes.get("add_offset", 0))


def _sheet_as_text(path: Path, sheet: str | None) -> str:
    with zipfile.ZipFile(path) as archive:
        require_size(sum(item.file_size for item in archive.infolist()), "its contents")
    text = io.StringIO()
    with warnings.catch_warnings(action="ignore"):  # about styles and other things not read
        book = _extra("openpyxl").load_workbook(path, read_only=True, data_only=True)
    with closing(book):
        for page in book.worksheets:
            page.reset_dimensions()  # some programs write a wrong size, which would cut the rows
        pages = {page.title: page for page in book.worksheets if any(map(any, page.values))}
        if sheet is None and len(pages) != 1:
            found = f"one of {', '.join(pages)}" if pages else "missing: all are empty"
            raise must("The sheet", "be clear", found, "Name it with --sheet")
        titles = {title.lower(): title for title in pages}
        if sheet is not None and sheet.lower() not in titles:
            raise unknown("sheet", sheet, pages)
        rows = list(pages[titles[sheet.lower()] if sheet else next(iter(pages))].values)
    width = max(map(len, rows))
    csv.writer(text, delimiter="\t").writerows(
        [*map(_cell_as_text, row), *[""] * (width - len(row))] for row in rows
    )
    return text.getvalue()


def _cell_as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.17e}"  # exact, and never mistaken for a grouped number
    return "" if cell is None else " ".join(str(cell).split())
