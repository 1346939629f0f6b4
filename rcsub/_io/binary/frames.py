"""The column names of the data frames that pandas, and so DeepLabCut, keeps in HDF5."""

import pickletools
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from numpy.typing import NDArray

from rcsub._io.field import Field
from rcsub._io.units import split_unit

_LABELS = re.compile(r"(axis0|block\d+_items)(_(label|level)\d+)?")


def is_bookkeeping(name: str, item: Any) -> bool:
    """PyTables' search indices, and the arrays that hold a frame's column names."""
    in_frame = "pandas_type" in item.parent.attrs
    return "/_i_" in f"/{name}" or (in_frame and bool(_LABELS.fullmatch(name.rpartition("/")[2])))


def labelled(field: Field, item: Any, member: tuple[str, ...]) -> Iterator[Field]:
    """A frame's index under its name, or a block of it as one field for each column."""
    labels = _labels(item, member) if "pandas_type" in item.parent.attrs else []
    if len(labels) * field.parts != field.width:
        yield field
        return
    levels = [label if isinstance(label, list) else [label] for label in labels]
    # A level that all columns share, such as DeepLabCut's scorer, tells none of them apart.
    while len(levels[0]) > 2 and len({label[0] for label in levels}) == 1:
        levels = [label[1:] for label in levels]
    keys = (f"{member[0]}_dtype", f"{member[0]}_kind") if member else ("value_type", "kind")
    stored = bytes(next((item.attrs[key] for key in keys if key in item.attrs), b""))
    dated = re.match(rb"(?:datetime|timedelta)64(?:\[(\w+))?", stored)
    for index, label in enumerate(levels):
        name = "/".join(map(str, [item.parent.name, *label])).lstrip("/")
        unit = (dated[1] or b"ns").decode() if dated else split_unit(name)[1]
        yield Field(name, field.shape[:1], partial(_column, field, index), unit, field.kind)


def _column(block: Field, index: int) -> NDArray[Any]:
    return block.raw.reshape(block.shape[0], -1)[:, index]


def _labels(item: Any, member: tuple[str, ...]) -> list[Any]:
    own, frame = member[0] if member else item.name.rpartition("/")[2], item.parent
    if member == ("index",):
        words = [word for _, word, _ in pickletools.genops(bytes(frame.attrs.get("info", b".")))]
        said = [word for word in words if isinstance(word, str)]
        return [next((name for key, name in pairwise(said) if key == "index_name"), "index")]
    if member:
        kind = bytes(item.attrs.get(f"{own}_kind", b""))
        return _literal(kind) if kind.startswith(b"(l") else []
    if own.endswith("_values"):
        return _stored_labels(frame, own.replace("_values", "_items"))
    name = (frame if own == "values" else item).attrs.get("name")
    name = name.decode() if isinstance(name, bytes) else name
    named = isinstance(name, str) and name != "N."  # which is None, pickled
    return [name if named else own.replace("axis1", "index")]


def _stored_labels(group: Any, key: str) -> list[Any]:
    def texts(name: str) -> list[str]:
        return [v.decode() if isinstance(v, bytes) else str(v) for v in group[name][...].tolist()]

    if key in group:
        return texts(key)
    levels = range(group.attrs.get(f"{key}_nlevels", 0))
    each = [[texts(f"{key}_level{i}")[code] for code in group[f"{key}_label{i}"]] for i in levels]
    return [list(label) for label in zip(*each, strict=True)]


def _literal(pickled: bytes) -> list[Any]:
    """The words, numbers and lists that a pickle spells out. It is only read, and never run."""
    stack: list[Any] = []
    marks, memo = [], {}
    for operation, argument, _ in pickletools.genops(pickled):
        match operation.name:
            case "MARK":
                marks.append(len(stack))
            case "LIST" | "TUPLE":
                start = marks.pop()
                stack[start:] = [stack[start:]]
            case "APPEND":
                last = stack.pop()
                stack[-1].append(last)
            case "PUT":
                memo[argument] = stack[-1]
            case "GET":
                stack.append(memo[argument])
            case "UNICODE" | "STRING" | "INT" | "LONG" | "FLOAT":
                stack.append(argument)
            case "STOP":
                return list(stack[-1])
            case _:
                break
    return []
