"""Datasets that have a folder to themselves: state datasets and saved substrates."""

from collections.abc import Callable
from pathlib import Path

import xarray as xr

from rcsub._base.errors import must
from rcsub._base.paths import PathLike, local
from rcsub._devices.states import StateDataset, checked_states, in_memory
from rcsub._store import staging
from rcsub._store.archive import kind_of, locate
from rcsub._store.codecs import is_document, require_harmless
from rcsub._store.groups import (
    SEAL,
    encode,
    is_sealed,
    is_untouched,
    read_dataset,
    read_file,
)

STREAMED = "streamed"
"""The attribute of a dataset that `simulate` wrote itself, and that it may write again."""


def require_writable(out: PathLike, may_go: Callable[[Path], bool]) -> Path:
    """Refuse `out` unless it is free, or holds an untouched dataset of which `may_go` approves."""
    target = local(out).absolute()
    if staging.is_vacant(target):
        return target
    found = "something that rcsub did not make"
    if target.is_dir() and (kind := kind_of(target)):
        if is_untouched(target) and may_go(target):
            return target
        found = {"store": "a study's store", "states": "other data"}.get(kind, f"a saved {kind}")
    raise must(str(out), "be a new or empty folder", found, "Choose another --out, or delete it")


def save_dataset(dataset: xr.Dataset, out: PathLike, replace: bool = False) -> Path:
    """What is there may be the only copy, so only the very same dataset is written over it."""
    files = encode(dataset)

    def may_go(there: Path) -> bool:
        return read_file(there, SEAL) == files[SEAL] or (replace and kind_of(there) == "states")

    target = require_writable(out, may_go).resolve()
    staging.sweep(target.parent)
    staging.publish(files, target, target.parent, lambda _: bool(require_writable(out, may_go)))
    return local(out).absolute()


def save_states(states: xr.Dataset, out: PathLike, *, replace: bool = False) -> Path:
    """Write a state dataset at the root of a zarr folder.

    Other states that are there already are refused, unless `replace` gives them up.
    """
    dataset = checked_states(states)
    dataset.attrs.pop(STREAMED, None)  # it may have been edited since
    return save_dataset(dataset, out, replace)


def is_netcdf(path: PathLike) -> bool:
    file = Path(path).expanduser()
    return file.suffix.lower() in (".nc", ".nc4") and file.is_file()


def _open_netcdf(path: Path) -> xr.Dataset:
    remedy = "Turn a lab file into a recording with `rcsub import`"
    with path.open("rb") as file:
        engine = "scipy" if file.read(3) == b"CDF" else "h5netcdf"
    try:
        with xr.open_dataset(path, engine=engine, decode_timedelta=False) as stored:
            ours = "states" in stored and ("input" in stored or "label" in stored)
            states = StateDataset.from_netcdf(in_memory(stored, str(path))) if ours else None
    except (OSError, ValueError, KeyError, TypeError, ImportError) as error:
        remedy = 'Write it again, or install the reader with `pip install ".[lab]"`'
        raise must(str(path), "be a state dataset", f"unreadable ({error})", remedy) from None
    if states is None:
        raise must(str(path), "be a state dataset", "another NetCDF file", remedy)
    return checked_states(states, str(path))


def open_states(path: PathLike) -> xr.Dataset:
    """Read a state dataset from a folder, a zip archive or a NetCDF file. It needs no plugin."""
    if is_netcdf(path):
        return _open_netcdf(Path(path).expanduser())
    group = locate(path)
    kind = kind_of(group)
    if kind != "states" and (kind or not (group / "input").is_dir()):
        raise must(
            str(path),
            "be a state dataset",
            f"a {kind}" if kind else "something that rcsub did not make",
            "Make one with `rcsub simulate` or `rcsub import`, or name STORE/states/ID",
        )
    if is_sealed(group) or not isinstance(group, Path):
        return checked_states(read_dataset(group), str(path))
    for file in (file for file in (*group.glob("*"), *group.glob("*/*")) if is_document(file.name)):
        require_harmless(read_file(file.parent, file.name), str(file))
    # Saved by xarray itself, so without checksums; a lost chunk still shows, as NaN.
    return checked_states(xr.open_zarr(group, chunks=None, consolidated=False), str(path))
