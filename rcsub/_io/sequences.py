"""Labelled sequences, from the `.ts` files of the UCR and UEA archives or from folders."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rcsub._base.arrays import Floats
from rcsub._base.errors import blaming, must
from rcsub._base.paths import is_litter
from rcsub._io import audio
from rcsub._io.files import gather, natural
from rcsub._io.series import Signal, read_signal
from rcsub._io.text import read_text, require_file
from rcsub._io.units import ratio


@dataclass(frozen=True)
class Sequences:
    """Examples, each (time, channel).

    Attributes:
        places: Where each comes from, for messages.
        are_sound: Whether they are frames of audio.
        first: The first file, by whose columns and units all others went.
    """

    values: list[Floats]
    labels: list[str]
    places: list[str]
    groups: list[str] | None = None
    are_sound: bool = False
    first: Signal | None = None


def read_sequences(path: Path, columns: str | None, like: Signal | None = None) -> Sequences:
    if path.is_dir():
        return _read_folders(path, columns, like)
    require_file(path)
    if path.suffix.lower() != ".ts":
        remedy = "For arrays, give sequences=FILE::NAME,labels=FILE::NAME"
        raise must(str(path), "be a .ts file, or hold a folder for each class", "neither", remedy)
    with blaming(str(path)):
        return _read_ts(path)


def _read_ts(path: Path) -> Sequences:
    """After `@data`, a line holds one example: its channels and its label, parted by colons."""
    lines = ((number, line.strip()) for number, line in enumerate(read_text(path).splitlines(), 1))
    lines = ((number, line) for number, line in lines if line and line[0] not in "#%")
    tags: dict[str, list[str]] = {}
    for _, line in lines:
        key, *tags[key.lower()] = line.split()
        if key.lower() == "@data":
            break
    labelled, *declared = tags.get("@classlabel") or [""]
    if "@data" not in tags or labelled.lower() != "true":
        found = "without them" if "@data" in tags else "without a line @data"
        raise must("The file", "hold examples with class labels", found, "Check that it is whole")
    if [word.lower() for word in tags.get("@timestamps", [])] == ["true"]:
        raise must("The file", "be evenly sampled", "one with time stamps", "Resample it")
    classes, values, labels, places = {name.lower(): name for name in declared}, [], [], []
    for number, line in lines:
        *channels, label = map(str.strip, line.split(":"))
        if not channels or (classes and label not in declared and label.lower() not in classes):
            requirement = f"be one of those in @classLabel, {' '.join(declared)}"
            raise must(f"The label in line {number}", requirement, repr(label[:30]), "Mend it")
        values.append(_example(channels, number))
        labels.append(label if label in declared else classes.get(label.lower(), label))
        places.append(f"{path.name}, line {number}")
    if not values:
        raise must("The file", "hold examples", "empty after @data", "Check that it is whole")
    return Sequences(values, labels, places)


def _example(channels: list[str], line: int) -> Floats:
    try:
        return np.array([each.replace("?", "nan").split(",") for each in channels], np.float64).T
    except ValueError as error:
        unequal = len({each.count(",") for each in channels}) > 1
        found = "of unequal lengths" if unequal else f"not ({error})"
        raise must(
            f"Line {line}", "hold channels of numbers, all as long", found, "Mend it"
        ) from None


def _read_folders(folder: Path, columns: str | None, like: Signal | None) -> Sequences:
    """CLASS/FILE, or CLASS/GROUP/FILE."""
    inside = (file for file in folder.glob("*/**/*") if file.is_file())
    parts = [file.relative_to(folder).parts for file in inside]
    parts = [each for each in parts if not any(p[0] == "." or is_litter(p) for p in each)]
    if not parts or {len(each) for each in parts} not in ({2}, {3}):
        found = "without any" if not parts else "mixed, or nested more deeply"
        remedy = "Lay them out as CLASS/FILE, or all as CLASS/GROUP/FILE"
        raise must(str(folder), "hold a folder of files for each class", found, remedy)
    files = sorted(gather(folder.joinpath(*each) for each in parts), key=natural)
    parts = [file.relative_to(folder).parts for file in files]
    if are_sound := all(file.suffix.lower() == ".wav" for file in files):
        values = [audio.listen(file) for file in files]
    else:
        signals = [read_signal(file, columns) for file in files]
        like = like or signals[0]
        values = [_matched(*pair, like) for pair in zip(files, signals, strict=True)]
    groups = [each[1] for each in parts] if len(parts[0]) == 3 else None
    return Sequences(
        values, [each[0] for each in parts], list(map(str, files)), groups, are_sound, like
    )


def _matched(file: Path, signal: Signal, first: Signal) -> Floats:
    """Its channels in the order and the units of the first file's."""
    if len(signal.names) != len(first.names):
        return signal.values  # which the task refuses, as for any other examples
    own, wanted = (
        [_stem(name, unit) for name, unit in zip(s.names, s.units, strict=True)]
        for s in (signal, first)
    )
    if sorted(own) != sorted(wanted):
        requirement = f"be those of the first file, {', '.join(first.names[:10])}"
        raise must(
            f"The columns of {file}", requirement, ", ".join(signal.names[:10]), "Rename them"
        )
    order = list(range(len(own))) if own == wanted else [own.index(name) for name in wanted]
    factors = [ratio(signal.units[i], unit) for i, unit in zip(order, first.units, strict=True)]
    if None in factors:
        found = ", ".join(signal.units[i] for i in order)
        raise must(f"The units of {file}", f"be {', '.join(first.units)}", found, "Convert them")
    return np.asarray(signal.values[:, order] * np.array(factors, float))


def _stem(name: str, unit: str) -> str:
    return re.sub(r"\s*[\[(].*[\])]$", "", name) if unit else name
