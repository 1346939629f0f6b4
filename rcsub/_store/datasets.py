"""Datasets that have a folder to themselves: state datasets and saved substrates."""

from pathlib import Path
from typing import Any

import xarray as xr

from rcsub._base.errors import must
from rcsub._devices.states import checked_states
from rcsub._store import staging
from rcsub._store.archive import PathLike, kind_of, locate
from rcsub._store.groups import SEAL, checksums, encode, is_sealed, read_attributes, read_dataset


def require_writable(out: PathLike, attributes: dict[str, Any]) -> Path:
    """Refuse `out` unless it is free, or holds only an earlier version of the same thing.

    A simulation may replace a simulation, and an import an import of the same files. Nothing
    replaces other measurements or a saved substrate, which may be the only copy.
    """
    target = Path(out).expanduser().absolute()
    if staging.is_vacant(target):
        return target
    found = "something that rcsub did not make"
    if target.is_dir() and (kind := kind_of(target)):
        found = {"store": "a study's store", "states": "other data"}.get(kind, f"a saved {kind}")
        if kind == "states" and is_sealed(target):
            held = {
                file.relative_to(target).as_posix() for file in target.rglob("*") if file.is_file()
            }
            earlier = read_attributes(target)
            simulated = earlier.get("substrate") and attributes.get("substrate")
            reimported = earlier.get("files") and earlier["files"] == attributes.get("files")
            if (simulated or reimported) and held <= {SEAL, *checksums(target)}:
                return target
    raise must(str(out), "be a new or empty folder", found, "Choose another --out, or delete it")


def save_dataset(dataset: xr.Dataset, out: PathLike) -> Path:
    target = require_writable(out, dataset.attrs if dataset.attrs["kind"] == "states" else {})
    staging.sweep(target.parent)
    staging.publish(encode(dataset), target.resolve(), target.resolve().parent, replace=True)
    return target


def save_states(states: xr.Dataset, out: PathLike) -> Path:
    """Write a state dataset at the root of a zarr folder."""
    return save_dataset(checked_states(states), out)


def open_states(path: PathLike) -> xr.Dataset:
    """Read a state dataset from a folder or a zip archive. It needs no plugin."""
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
    # Saved by xarray itself, so without checksums; a lost chunk still shows, as NaN.
    return checked_states(xr.open_zarr(group, chunks=None, consolidated=False), str(path))
