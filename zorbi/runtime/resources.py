"""The CPU and memory limits of this process, including cgroups, and its own resource use."""

import math
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import psutil

_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUP_MOUNT = Path("/sys/fs/cgroup")
_CGROUP_V2 = ""  # the controller name for v2, which has one hierarchy for all controllers


def get_cpu_count() -> int:
    quotas = chain(
        _read_cgroup_limits(_CGROUP_V2, "cpu.max"),
        _read_cgroup_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    )
    limits = [math.ceil(quota / period) for quota, period in quotas]
    return min([os.process_cpu_count() or 1, *limits])


def get_memory_limit_bytes() -> int:
    limits = chain(
        *_read_cgroup_limits(_CGROUP_V2, "memory.max"),
        *_read_cgroup_limits("memory", "memory.limit_in_bytes"),
    )
    return min([psutil.virtual_memory().total, *limits])


def get_peak_memory_mb() -> int:
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else KiB
    return max_rss // (2**20 if sys.platform == "darwin" else 2**10)


def _read_cgroup_limits(controller: str, *file_names: str) -> Iterator[list[int]]:
    """Yield the numbers in `file_names`, for each enclosing cgroup that sets a limit."""
    for directory in _list_cgroup_directories(controller):
        with suppress(OSError):
            fields = " ".join((directory / name).read_text() for name in file_names).split()
            if fields[0] not in ("max", "-1"):  # unlimited, in v2 and in v1
                yield [int(field) for field in fields]


def _list_cgroup_directories(controller: str) -> Iterator[Path]:
    """Yield this process's cgroup and its ancestors. A container may mount only the root."""
    lines = _CGROUP_MEMBERSHIP.read_text().splitlines() if _CGROUP_MEMBERSHIP.exists() else []
    for _, controllers, path in (line.split(":", 2) for line in lines):
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for ancestor in group, *group.parents:
                yield _CGROUP_MOUNT / controller / ancestor
