"""Refusing work that cannot fit in memory or on disk."""

import functools
import math
import shutil
from contextlib import suppress
from pathlib import Path

import psutil

from rcsub._base.errors import UsageError

_MEMBERSHIP, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """Return the bytes of memory that this process may use: the machine's, or a job's share."""
    limits = [int(psutil.virtual_memory().total), *_cgroup_limits(_MEMBERSHIP, _CGROUPS)]
    with suppress(ImportError):  # Windows has no ulimit
        import resource

        soft = (resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA))
        limits += [limit for limit in soft if limit != resource.RLIM_INFINITY]
    return min(limits)


@functools.cache
def _cgroup_limits(membership: Path, root: Path) -> list[int]:
    """Those of this process's control group and of all above it, in cgroup v2 and v1."""
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, place = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            top, name = (
                (root / "memory", "memory.limit_in_bytes") if controllers else (root, "memory.max")
            )
            own = Path(place.lstrip("/"))
            for file in (top / folder / name for folder in (own, *own.parents)):
                with suppress(OSError, ValueError):  # not mounted here, or "max"
                    limits.append(int(file.read_text()))
    return limits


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
