"""The `Transport` that runs hosts and the coordinator as Ray actors, and detects their loss."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from itertools import count
from typing import Any

import ray
from ray import exceptions

from regions.serialization import pack_message
from worlds.errors import UserError
from zorbi.runtime import resources
from zorbi.runtime.cluster import probes
from zorbi.runtime.cluster.nodes import PROBE_TIMEOUT_SECONDS, NodeRegistry, assign_actors_to_nodes
from zorbi.runtime.cluster.session import open_ray_session
from zorbi.runtime.cluster.watchdog import (
    POLL_INTERVAL_SECONDS,
    MonitoredActor,
    Watchdog,
    get_process_identities,
)
from zorbi.runtime.rpc import RpcServer, encode_call, unpack_value
from zorbi.runtime.transport import ActorHandle, ActorsLostError, ActorUsage, Transport
from zorbi.scenario.model import Scenario

_NODE_LOSS_ERRORS = (
    exceptions.ActorUnschedulableError,
    exceptions.LocalRayletDiedError,
    exceptions.NodeDiedError,
    exceptions.ObjectLostError,
)


class _RayHandle(ActorHandle[Any]):
    def __init__(self, transport: Transport, process: Any, target_indices: Iterator[int]) -> None:
        """`target_indices` numbers the objects in the actor `process`, as its RpcServer does."""
        self.transport = transport
        self.process = process
        self._target_indices = target_indices
        self._target_index = next(target_indices)

    def select_member(self, selector: Callable[[Any], Any]) -> ActorHandle[Any]:
        header, _ = encode_call(self._target_index, selector, ())
        self.transport.track_call(self.process.add_member.remote(header))
        return _RayHandle(self.transport, self.process, self._target_indices)

    def _submit_method(
        self, method: Callable[..., Any], arguments: Sequence[Any], part_count: int | None
    ) -> Any:
        header, flat_arguments = encode_call(self._target_index, method, arguments)
        call_arguments = header, *map(_pack_argument, flat_arguments)
        if part_count is None:
            return self.process.call_method.remote(*call_arguments)
        if part_count == 1:
            return [self.process.scatter_result.remote(*call_arguments)]
        return self.process.scatter_result.options(num_returns=part_count).remote(*call_arguments)


class RayTransport(Transport):
    def __init__(self, scenario: Scenario) -> None:
        self._hang_timeout_seconds = scenario.hang_timeout
        self._actors: list[MonitoredActor] = []
        self._tracked_futures: list[Any] = []  # checked for exceptions by the next wait
        with ExitStack() as session:
            session.enter_context(open_ray_session(scenario.address))
            self._node_registry = NodeRegistry(scenario.nodes)
            session.callback(self._terminate_actors)
            self._session = session.pop_all()

    def count_cpus(self) -> int:
        return sum(node.cpu_count for node in self._node_registry.nodes)

    def share_object(self, value: Any) -> Any:
        return ray.put(value)

    def spawn_actors(
        self, actor_class: Callable[..., Any], arguments: Sequence[tuple[Any, ...]]
    ) -> list[ActorHandle[Any]]:
        if not (nodes := self._node_registry.nodes):
            raise ActorsLostError("No node with CPUs is left.")
        handles: list[ActorHandle[Any]] = []
        node_indices = assign_actors_to_nodes(len(arguments), [node.cpu_count for node in nodes])
        for node_index, actor_arguments in zip(node_indices, arguments, strict=True):
            node, name = nodes[node_index], actor_class.__name__
            process = node.start_actor(name, probes.ActorProcess)
            identity = process.get_process_identity.remote().future()
            self._actors.append(MonitoredActor(process, name, node, identity))
            self.track_call(process.start_server.remote(RpcServer, actor_class, *actor_arguments))
            handles.append(_RayHandle(self, process, count()))
        return handles

    def track_call(self, future: Any) -> None:
        self._tracked_futures.append(future)

    def get_results(self, futures: Sequence[Any]) -> list[Any]:
        return [unpack_value(value) for value in self._wait_for_results(list(futures))]

    def get_usage(self, handles: Sequence[Any]) -> list[ActorUsage]:
        futures = [handle.process.__ray_call__.remote(_measure_usage) for handle in handles]
        return self._wait_for_results(futures)

    def kill_actors(self) -> None:
        self._terminate_actors()
        self._node_registry.refresh_nodes()

    def close(self) -> None:
        self._session.close()

    def _wait_for_results(self, futures: list[Any]) -> list[Any]:
        """Call `ray.get` under a watchdog. Raise ActorsLostError if an actor dies or hangs."""
        tracked_futures, self._tracked_futures = self._tracked_futures, []
        watchdog = Watchdog(self._actors, self._hang_timeout_seconds)
        try:
            while True:
                with suppress(exceptions.GetTimeoutError):
                    # Older calls come first, so that the root cause of a failure is raised.
                    results = ray.get(tracked_futures + futures, timeout=POLL_INTERVAL_SECONDS)
                    return results[len(tracked_futures) :]
                watchdog.poll_actors()
        except exceptions.RayError as error:
            if message := self._format_loss(error):
                raise ActorsLostError(message) from error
            if isinstance(error, UserError):  # such as from a plugin; omit Ray's traceback
                raise _unwrap_task_error(error) from None
            raise

    def _format_loss(self, error: BaseException) -> str | None:
        """Describe the lost actor or node, or return None for an ordinary exception."""
        error = _unwrap_task_error(error)
        if isinstance(error, exceptions.OutOfMemoryError):
            return "Ray killed an actor because its node was running out of memory."
        if isinstance(error, exceptions.RayActorError):
            for actor in self._actors:
                if error.actor_id == actor.handle._actor_id.hex():
                    return f"A {actor.name} on {actor.node.address} died."
            return "An actor or its node died."
        return "A node was lost." if isinstance(error, _NODE_LOSS_ERRORS) else None

    def _terminate_actors(self) -> None:
        actors, self._actors = self._actors, []
        self._tracked_futures = []
        if not ray.is_initialized():  # Python is exiting, and any call would start Ray again
            return
        # `ray.kill` only requests an exit, which a process that is stopped by SIGSTOP cannot do.
        nodes = {actor.node for actor in actors}
        kill_futures = [
            node.submit_probe(probes.kill_processes, get_process_identities(actors, node))
            for node in nodes
        ]
        for actor in actors:
            ray.kill(actor.handle)
        wait(kill_futures, PROBE_TIMEOUT_SECONDS)


def _unwrap_task_error(error: BaseException) -> BaseException:
    return _unwrap_task_error(error.cause) if isinstance(error, exceptions.RayTaskError) else error


def _measure_usage(process: probes.ActorProcess) -> ActorUsage:
    return ActorUsage(
        node=ray.util.get_node_ip_address(),
        peak_memory_mb=resources.get_peak_memory_mb(),
        busy_seconds=process.server.busy_seconds,
        bytes_sent=process.server.bytes_sent,
    )


def _pack_argument(argument: Any) -> Any:
    return argument if isinstance(argument, ray.ObjectRef) else pack_message(argument)
