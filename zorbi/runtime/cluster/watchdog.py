"""Hang detection: distinguishing a hung actor from a slow one by polling its process statistics."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from zorbi.runtime.cluster import probes
from zorbi.runtime.cluster.nodes import Node, has_succeeded
from zorbi.runtime.cluster.probes import ProcessStats
from zorbi.runtime.transport import ActorsLostError

POLL_INTERVAL_SECONDS = 0.5
BUSY_CPU_FRACTION = 0.1  # of one CPU; Ray's own threads use 0.01, even in a hung actor
INACTIVITY_TIMEOUT_SECONDS = 300  # for all actors to be live, but none starting or working


class MonitoredActor(NamedTuple):
    handle: Any  # Ray's actor handle
    name: str
    node: Node
    process_identity: Future[tuple[int, float]]  # (pid, start time), once the process has started


def get_process_identities(actors: Sequence[MonitoredActor], node: Node) -> list[tuple[int, float]]:
    """Return the (pid, start time) of each of `actors` that has started on `node`."""
    return [
        actor.process_identity.result()
        for actor in actors
        if actor.node is node and has_succeeded(actor.process_identity)
    ]


class Watchdog:
    """Monitors `actors` during one wait for results.

    Its timers count polls instead of wall-clock time, so suspending the driver causes no timeout.
    """

    def __init__(self, actors: Sequence[MonitoredActor], timeout_seconds: float) -> None:
        self._actors = actors
        self._timeout_seconds = timeout_seconds
        self._pending_probes: dict[Node, Future[dict[int, ProcessStats]]] = {}
        self._previous_stats: dict[tuple[Node, int], ProcessStats] = {}  # by node and pid
        self._seconds_since_response: dict[Node, float] = defaultdict(float)
        self._seconds_since_live: dict[tuple[Node, int], float] = {}  # by node and pid
        self._seconds_since_work = 0.0  # by any actor

    def poll_actors(self) -> None:
        """Raise ActorsLostError on a hang, without blocking. Call every POLL_INTERVAL_SECONDS."""
        self._seconds_since_work += POLL_INTERVAL_SECONDS
        for node in dict.fromkeys(actor.node for actor in self._actors):
            self._poll_node(node)
        limit_seconds = max(INACTIVITY_TIMEOUT_SECONDS, self._timeout_seconds)
        if self._seconds_since_work > limit_seconds:
            raise ActorsLostError(f"No actor has started or done any work for {limit_seconds:g} s.")

    def _poll_node(self, node: Node) -> None:
        """Process the node's pending probe if it has completed, and submit the next one."""
        self._seconds_since_response[node] += POLL_INTERVAL_SECONDS
        probe = self._pending_probes.get(node)
        if probe and has_succeeded(probe):
            elapsed_seconds = self._seconds_since_response.pop(node)
            for pid, stats in probe.result().items():
                self._check_process(node, pid, stats, elapsed_seconds)
        if self._seconds_since_response[node] > self._timeout_seconds:
            raise ActorsLostError(
                f"Node {node.address} has not responded for {self._timeout_seconds:g} s."
            )
        if not probe or probe.done():
            pids = [pid for pid, _ in get_process_identities(self._actors, node)]
            self._pending_probes[node] = node.submit_probe(probes.read_process_stats, pids)

    def _check_process(
        self, node: Node, pid: int, stats: ProcessStats, elapsed_seconds: float
    ) -> None:
        key = node, pid
        previous = self._previous_stats.get(key)
        self._previous_stats[key] = stats
        if not previous or stats.is_in_call or _is_busy(previous, stats, elapsed_seconds):
            self._seconds_since_work = 0
        if not previous or _is_live(previous, stats, elapsed_seconds):
            self._seconds_since_live[key] = 0
        else:
            self._seconds_since_live[key] += elapsed_seconds
        if self._seconds_since_live[key] >= self._timeout_seconds:
            raise ActorsLostError(
                f"An actor (process {pid} on {node.address}) hung for {self._timeout_seconds:g} s."
            )


def _is_busy(previous: ProcessStats, current: ProcessStats, elapsed_seconds: float) -> bool:
    return current.cpu_seconds - previous.cpu_seconds > BUSY_CPU_FRACTION * elapsed_seconds


def _is_live(previous: ProcessStats, current: ProcessStats, elapsed_seconds: float) -> bool:
    """Return whether the process is runnable, or has been scheduled since the previous sample."""
    return (
        current.is_runnable
        or current.context_switch_count != previous.context_switch_count
        or _is_busy(previous, current, elapsed_seconds)
    )
