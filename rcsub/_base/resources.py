"""Refusing work that cannot fit in memory or on disk."""

import math
import shutil
from pathlib import Path

import psutil

from rcsub._base.errors import UsageError

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def memory_limit() -> int:
    """Return the bytes of memory that this machine, or its container, has."""
    total = int(psutil.virtual_memory().total)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else "max"
    return total if limit == "max" else min(total, int(limit))


def format_bytes(count: float) -> str:
    """Write a size as people read it: 1.5 GB."""
    units = ("B", "kB", "MB", "GB", "TB", "PB", "EB")
    if count >= 1000 ** len(units):
        return "more than 1000 EB"
    power = int(math.log10(max(count, 1)) // 3)
    return f"{count / 1000**power:.3g} {units[power]}"


def require_disk(needed: float, folder: Path, remedy: str) -> None:
    """Refuse to start writing more bytes in `folder` than its disk has free."""
    free = shutil.disk_usage(folder).free
    if needed > free:
        raise UsageError(
            f"The readings must fit in the {format_bytes(free)} of free disk space, "
            f"but they need {format_bytes(needed)}. {remedy}."
        )


def require_memory(needed: float, thing: str, remedy: str, limit: float | None = None) -> None:
    """Refuse `thing` if it needs more bytes than there are."""
    limit = limit or memory_limit()
    if needed > limit:
        raise UsageError(
            f"{thing} must fit in the {format_bytes(limit)} of memory available, "
            f"but it needs {format_bytes(needed)}. {remedy}."
        )
