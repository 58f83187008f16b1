"""Code that runs on cluster nodes: version and process probes, and the base class of actors.

This module is pickled by value and has no static import of zorbi, so it runs on a node where zorbi
is not yet loaded, or not installed.
"""

import gc
import hashlib
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import psutil


class ProcessStats(NamedTuple):
    """A sample of a process. On Linux, its state and context switches are the main thread's."""

    cpu_seconds: float
    is_runnable: bool  # computing, or waiting for a CPU
    context_switch_count: int  # increases while idle or polling a lock, but not if stopped or hung
    is_in_call: bool  # executing an actor method


class ActorProcess:
    """A Ray actor that starts empty, so that it can be monitored while `start_server` runs."""

    def __init__(self) -> None:
        gc.set_threshold(100_000)  # garbage collection would take a quarter of numba's import time

    def get_process_identity(self) -> tuple[int, float]:
        """Return this process's pid and start time. A pid alone can be reused."""
        process = psutil.Process()
        return process.pid, process.create_time()

    def start_server(self, server_class: type, actor_class: type, *arguments: Any) -> None:
        self.server = server_class(actor_class(*arguments))

    def add_member(self, header: bytes) -> None:
        self.server.add_member(header)

    def call_method(self, *arguments: Any) -> Any:
        return self.server.call_method(*arguments)

    def scatter_result(self, *arguments: Any) -> Any:
        return self.server.scatter_result(*arguments)


def compute_code_version() -> str | None:
    """Return zorbi's version with a hash of its source, or None if zorbi is missing."""
    if not find_spec("zorbi"):
        return None
    zorbi = import_module("zorbi")
    source_root = Path(zorbi.__path__[0]).parent
    source_hash = hashlib.sha256()
    for package in "coordinator", "regions", "worlds", "zorbi":
        for path in sorted((source_root / package).rglob("*.py")):
            source_hash.update(path.read_bytes())
    return f"{zorbi.__version__} (code {source_hash.hexdigest()[:8]})"


def read_process_stats(pids: list[int]) -> dict[int, ProcessStats]:
    """Return the statistics of each of `pids` that still exists."""
    stats_by_pid = {}
    for pid in pids:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            title = "".join(process.cmdline()[:1])  # ray::Class, or ray::Class.method in a call
            stats_by_pid[pid] = ProcessStats(
                cpu_seconds=sum(process.cpu_times()[:2]),
                is_runnable=process.status() == psutil.STATUS_RUNNING,
                context_switch_count=sum(process.num_ctx_switches()),
                is_in_call="." in title,
            )
    return stats_by_pid


def kill_processes(identities: list[tuple[int, float]]) -> None:
    """Send SIGKILL to each (pid, start time) that still identifies a process."""
    for pid, start_time in identities:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if abs(process.create_time() - start_time) < 2:  # it shifts when the clock is set
                process.kill()
