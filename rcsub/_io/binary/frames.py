"""The column names of the data frames that pandas, and so DeepLabCut, keeps in HDF5."""

import pickletools
import re
from dataclasses import replace
from typing import Any

from rcsub._io.field import Field
from rcsub._io.units import split_unit

_LABELS = re.compile(r"(axis0|block\d+_items)(_(label|level)\d+)?")


def is_bookkeeping(name: str, item: Any) -> bool:
    """PyTables' search indices, and the arrays that hold a frame's column names."""
    in_frame = "pandas_type" in item.parent.attrs
    return "/_i_" in f"/{name}" or (in_frame and bool(_LABELS.fullmatch(name.rpartition("/")[2])))


def labelled(field: Field, item: Any, member: tuple[str, ...]) -> Field:
    """A block of a frame with the names of its columns, or its index as a time."""
    if "pandas_type" not in item.parent.attrs:
        return field
    own = member[0] if member else item.name.rpartition("/")[2]
    kind = bytes(item.attrs.get(f"{own}_kind" if member else "kind", b""))
    if dated := re.fullmatch(rb"(?:datetime|timedelta)64(?:\[(\w+)\])?", kind):
        return replace(field, unit=(dated[1] or b"ns").decode())
    if kind.startswith(b"(l"):
        labels = _literal(kind)
    elif own.endswith("_values"):
        labels = _stored_labels(item.parent, own.replace("_values", "_items"))
    else:
        return field
    if len(labels) * field.parts != field.width:
        return field
    levels = [label if isinstance(label, list) else [label] for label in labels]
    # A level that all columns share, such as DeepLabCut's scorer, tells none of them apart.
    while len(levels[0]) > 2 and len({label[0] for label in levels}) == 1:
        levels = [label[1:] for label in levels]
    columns = ["/".join(map(str, label)) for label in levels]
    units = {split_unit(column)[1] for column in columns}
    return replace(field, columns=columns, unit=units.pop() if len(units) == 1 else "")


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
