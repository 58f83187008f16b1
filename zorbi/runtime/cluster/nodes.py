"""Discovering and validating the nodes of a cluster, and assigning actors to them."""

import sys
import time
from bisect import bisect_right
from collections.abc import Callable
from concurrent.futures import Future, wait
from itertools import accumulate
from typing import Any

import ray
from ray import cloudpickle
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from worlds.errors import UserError
from zorbi.runtime.cluster import probes
from zorbi.runtime.cluster.session import is_embedded

JOIN_TIMEOUT_SECONDS = 600  # for nodes to join the cluster
FIRST_PROBE_TIMEOUT_SECONDS = 60  # for a node to start its first Python process
PROBE_TIMEOUT_SECONDS = 5  # after a fault; a slower node is excluded until the next fault

cloudpickle.register_pickle_by_value(probes)


class Node:
    """A machine of the cluster, from its `record` in `ray.nodes()`.

    A dedicated agent actor runs probes on it, so that it responds while other actors are busy.
    The private instance needs no agent, because its only node is this machine.
    """

    def __init__(self, record: dict[str, Any]) -> None:
        self.id: str = record["NodeID"]
        self.address: str = record["NodeManagerAddress"]
        self.cpu_count = max(int(record["Resources"]["CPU"]), 1)
        self.memory_bytes = int(record["Resources"].get("memory", 0))
        self._affinity = NodeAffinitySchedulingStrategy(self.id, soft=False)
        # The agent is stateless, so Ray may restart it.
        self._agent = None if is_embedded() else self.start_actor("NodeAgent", max_restarts=-1)

    def start_actor(self, name: str, *base_classes: type, **options: Any) -> Any:
        """Start an actor on this node, with `name` in its process title."""
        # Actors that reserved CPUs would wait forever, with no error, if they outnumbered them.
        actor_class: Any = ray.remote(num_cpus=0)(type(name, base_classes, {}))
        options["enable_task_events"] = False  # they are unused, and add 10% to the cost of a call
        return actor_class.options(scheduling_strategy=self._affinity, **options).remote()

    def submit_probe(self, probe: Callable[..., Any], *arguments: Any) -> Future[Any]:
        """Run a function of the `probes` module on this node."""
        if self._agent:
            return self._agent.__ray_call__.remote(lambda _: probe(*arguments)).future()
        future: Future[Any] = Future()
        future.set_result(probe(*arguments))
        return future


def has_succeeded(future: Future[Any]) -> bool:
    return future.done() and not future.exception()


class NodeRegistry:
    """Tracks the usable `nodes`: those that have CPUs, respond, and run this version of zorbi."""

    def __init__(self, min_node_count: int) -> None:
        self._nodes_by_id: dict[str, Node] = {}  # including those that are not usable
        self._version = probes.compute_code_version()
        self._validate_nodes(min_node_count)

    def validate_changes(self) -> None:
        """Repeat the start-up checks unless the cluster has exactly the validated nodes."""
        current_ids = {record["NodeID"] for record in _list_cpu_node_records()}
        if current_ids != {node.id for node in self.nodes}:
            self._validate_nodes(min_node_count=1)

    def refresh_nodes(self) -> None:
        """Remove the nodes that are no longer usable, and add those that have joined."""
        versions = self._probe_versions(PROBE_TIMEOUT_SECONDS)
        self.nodes = [node for node, version in versions.items() if version == self._version]

    def _validate_nodes(self, min_node_count: int) -> None:
        """Wait for `min_node_count` nodes. Raise UserError if any runs a different zorbi."""
        _wait_for_nodes(min_node_count)
        versions = self._probe_versions(FIRST_PROBE_TIMEOUT_SECONDS)
        for node, version in versions.items():
            if version != self._version:
                raise UserError(
                    f"Node {node.address} has {f'zorbi {version}' if version else 'no zorbi'}, "
                    f"but this is zorbi {self._version}. Install the same zorbi on every node, "
                    "in the environment that runs `ray start`."
                )
        if len(versions) < min_node_count:
            addresses = ", ".join(
                node.address for node in self._nodes_by_id.values() if node not in versions
            )
            raise UserError(f"The cluster lists nodes that do not respond: {addresses}.")
        self.nodes = list(versions)

    def _probe_versions(self, timeout_seconds: float) -> dict[Node, str | None]:
        """Return the zorbi version of each node that responds in time, or None if it has none."""
        self._nodes_by_id = {
            record["NodeID"]: self._nodes_by_id.get(record["NodeID"]) or Node(record)
            for record in _list_cpu_node_records()
        }
        futures = {
            node: node.submit_probe(probes.compute_code_version)
            for node in self._nodes_by_id.values()
        }
        wait(futures.values(), timeout_seconds)
        return {node: future.result() for node, future in futures.items() if has_succeeded(future)}


def assign_actors_to_nodes(actor_count: int, cpu_counts: list[int]) -> list[int]:
    """Return each actor's node index. Nodes get consecutive actors, in proportion to their CPUs."""
    cumulative_counts = list(accumulate(cpu_counts))
    return [
        bisect_right(cumulative_counts, actor_index * cumulative_counts[-1] // actor_count)
        for actor_index in range(actor_count)
    ]


def _list_cpu_node_records() -> list[dict[str, Any]]:
    """Return the live nodes with CPUs. The driver's is first, so that it gets the coordinator."""
    driver_node_id = ray.get_runtime_context().get_node_id()
    return sorted(
        (record for record in ray.nodes() if record["Alive"] and record["Resources"].get("CPU")),
        key=lambda record: (record["NodeID"] != driver_node_id, record["NodeManagerAddress"]),
    )


def _wait_for_nodes(min_node_count: int) -> None:
    deadline = time.monotonic() + JOIN_TIMEOUT_SECONDS
    reported_count = None
    while (node_count := len(_list_cpu_node_records())) < min_node_count:
        if is_embedded():
            raise UserError(f"`nodes` is {min_node_count}, but no `address` names a cluster.")
        progress = f"{node_count} of {min_node_count}"
        if time.monotonic() > deadline:
            raise UserError(
                f"After {JOIN_TIMEOUT_SECONDS} s the cluster has {progress} nodes with CPUs. "
                "Check them with `ray status`, or lower `nodes`."
            )
        if node_count != reported_count:
            print(f"Waiting for nodes with CPUs: {progress}.", file=sys.stderr)
            reported_count = node_count
        time.sleep(0.5)
