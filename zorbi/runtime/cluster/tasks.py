"""Scheduling independent function calls as Ray tasks, with one CPU each."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

import ray

from zorbi.runtime.cluster.nodes import NodeRegistry

NODE_POLL_INTERVAL_SECONDS = 5  # the maximum time between checks for nodes that joined or left


@dataclass(frozen=True)
class TaskSpec[*Arguments]:
    """One call. Its arguments are built on submission, so a pending task need not store them."""

    build_arguments: Callable[[], tuple[*Arguments]]
    memory_bytes: int  # the estimated peak, which Ray reserves while the task runs


@dataclass(frozen=True)
class CompletedTask[Value]:
    task_index: int
    value: Value
    peak_worker_count: int  # the maximum number of tasks that could run concurrently so far


def run_tasks[*Arguments, Value](
    function: Callable[[*Arguments], Value],
    tasks: Sequence[TaskSpec[*Arguments]],
    node_registry: NodeRegistry,
    max_concurrency: int | None = None,
) -> Generator[CompletedTask[Value]]:
    """Call `function` for each of `tasks`, submitted in order, and yield them as they complete.

    At most `max_concurrency` tasks run at once; with None, the cluster's CPUs are the limit.
    Closing the generator cancels the unfinished tasks. Requires an open Ray session.
    """
    remote_function: Any = ray.remote(num_cpus=1)(function)
    pending = deque(enumerate(tasks))
    submitted: dict[ray.ObjectRef, int] = {}  # future -> task index
    if max_concurrency is None:
        max_concurrency = len(tasks)
    peak_worker_count = 0
    try:
        while pending or submitted:
            cpu_count = sum(node.cpu_count for node in node_registry.nodes)
            peak_worker_count = max(peak_worker_count, min(cpu_count, max_concurrency))
            max_submitted = min(cpu_count + 1, max_concurrency)  # one task waits in Ray's queue
            while pending and len(submitted) < max_submitted:
                task_index, task = pending.popleft()
                # Ray never starts a task that requests more memory than the largest node has.
                max_memory_bytes = max(node.memory_bytes for node in node_registry.nodes)
                call = remote_function.options(memory=min(task.memory_bytes, max_memory_bytes))
                submitted[call.remote(*task.build_arguments())] = task_index
            completed, _ = ray.wait([*submitted], timeout=NODE_POLL_INTERVAL_SECONDS)
            node_registry.validate_changes()  # a new node may have run a completed task
            for future in completed:
                yield CompletedTask(submitted.pop(future), ray.get(future), peak_worker_count)
    finally:
        for future in submitted:  # a shared cluster would otherwise continue to run them
            ray.cancel(future, force=True)
