"""Handles of a run's region and coordinator actors, with a message queue per host."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from coordinator.actors import CoordinatorActor, RegionActor, ShardActor
from coordinator.config import CoordinatorConfig
from coordinator.core import Coordinator
from coordinator.gamma.endpoint import GammaEndpoint
from regions.config import RegionConfig
from regions.host import HostMessage, RegionHost
from regions.queries import compute_policy
from regions.robots import ROBOT
from zorbi.runtime.transport import ActorHandle, ActorUsage, Future, Transport, as_list_argument
from zorbi.storage.records import dump_records, load_records

RECORD_CHUNK_CELLS = 20_000  # in the region records that one call transfers

type InboxMethod[*Arguments, Value] = Callable[[RegionHost, list[HostMessage], *Arguments], Value]


class ActorGroup:
    """A host's messages stay queued until a call that takes an `inbox` delivers them."""

    def __init__(
        self,
        transport: Transport,
        region_config: RegionConfig,
        coordinator_config: CoordinatorConfig | None,
    ) -> None:
        self.region_config, self.transport = region_config, transport
        self.config_change_tick = 0
        shared_config = transport.share_object(region_config)
        self.region_actors = transport.spawn_actors(
            RegionActor,
            [(shared_config, host_index) for host_index in range(region_config.host_count)],
        )
        (self.coordinator_actor,) = transport.spawn_actors(
            CoordinatorActor, [(shared_config, transport.share_object(coordinator_config))]
        )
        self.shard_actors: list[ActorHandle[ShardActor]] = []
        self.hosts = [
            handle.select_member(lambda actor: actor.host) for handle in self.region_actors
        ]
        self.coordinator = self.coordinator_actor.select_member(lambda actor: actor.coordinator)
        self._inboxes: list[list[Future[HostMessage]]] = [[] for _ in self.hosts]
        self._adjacent_hosts = self.call_hosts(RegionHost.get_adjacent_hosts)

    def spawn_shards(self, shard_count: int) -> list[ActorHandle[ShardActor]]:
        self.shard_actors = self.transport.spawn_actors(ShardActor, [()] * shard_count)
        return self.shard_actors

    def call_hosts[*Arguments, Value](
        self, method: Callable[[RegionHost, *Arguments], Value], *arguments: *Arguments
    ) -> list[Value]:
        """Call every host, and wait for the results."""
        return self.transport.call_all_and_wait(self.hosts, method, *arguments)

    # Messages between hosts

    def enqueue_messages(self, messages: Sequence[Future[HostMessage]]) -> None:
        """Add one message to each host's inbox."""
        for inbox, message in zip(self._inboxes, messages, strict=True):
            inbox.append(message)

    def deliver_messages[*Arguments, Value](
        self, method: InboxMethod[*Arguments, Value], *arguments: *Arguments
    ) -> list[Future[Value]]:
        """Submit a call to every host, with its inbox as the first argument."""
        calls = zip(self.hosts, self._take_inboxes(), strict=True)
        return [host.submit_call(method, inbox, *arguments) for host, inbox in calls]

    def deliver_and_wait[*Arguments, Value](
        self, method: InboxMethod[*Arguments, Value], *arguments: *Arguments
    ) -> list[Value]:
        return self.transport.get_results(self.deliver_messages(method, *arguments))

    def exchange_messages[*Arguments](
        self, method: InboxMethod[*Arguments, list[HostMessage]], *arguments: *Arguments
    ) -> None:
        """As `deliver_messages`, and enqueue the messages that each host returns."""
        for host_index, inbox in enumerate(self._take_inboxes()):
            self.submit_sender(host_index, method, inbox, *arguments)

    def submit_sender[*Arguments](
        self,
        host_index: int,
        method: Callable[[RegionHost, *Arguments], list[HostMessage]],
        *arguments: *Arguments,
    ) -> None:
        """Submit a call that returns a message for each adjacent host, and enqueue those."""
        recipients = self._adjacent_hosts[host_index]
        messages = self.hosts[host_index].submit_scatter(len(recipients), method, *arguments)
        for recipient, message in zip(recipients, messages, strict=True):
            self._inboxes[recipient].append(message)

    def _take_inboxes(self) -> list[list[HostMessage]]:
        inboxes, self._inboxes = self._inboxes, [[] for _ in self.hosts]
        return [as_list_argument(inbox) for inbox in inboxes]

    # Operations on all actors

    def apply_region_config(self, region_config: RegionConfig, tick: int) -> None:
        """Migrate every cell's experience and every robot to its host under `region_config`."""
        hosts, shared_config = self.hosts, self.transport.share_object(region_config)
        exports = [
            host.submit_scatter(len(hosts), RegionHost.export_state, shared_config)
            for host in hosts
        ]
        self.region_config, self.config_change_tick = region_config, tick
        self.coordinator.submit_one_way(Coordinator.set_region_config, shared_config)
        for host, parts in zip(hosts, zip(*exports, strict=True), strict=True):
            host.submit_one_way(
                RegionHost.import_state, shared_config, tick, as_list_argument(parts)
            )
        self._adjacent_hosts = self.call_hosts(RegionHost.get_adjacent_hosts)

    def gather_robots(self) -> np.ndarray:
        """Return every ROBOT, by id, on its true cell."""
        robots = np.concatenate(self.call_hosts(RegionHost.get_robots), dtype=ROBOT)
        robots = robots[np.argsort(robots["id"])]
        if self.region_config.sensor_config:
            robots["cell"] = self.coordinator.call_and_wait(Coordinator.get_robot_cells)
        return robots

    def compute_policy(self, goal: int) -> np.ndarray:
        """Return (height, width) int8: the greedy action towards cell `goal`, or -1 for none."""
        policy = np.full(self.region_config.grid.free.shape, -1, np.int8)
        for cells, actions in self.call_hosts(compute_policy, goal):
            policy.flat[cells] = actions
        return policy

    def get_usage(self) -> list[ActorUsage]:
        """Return the usage of each region actor, then each shard, then the coordinator."""
        actors: list[ActorHandle[Any]] = [*self.hosts, *self.shard_actors, self.coordinator]
        return self.transport.get_usage(actors)

    def stream_records(self) -> Iterator[bytes]:
        """Yield every region's record in order. The next chunk is encoded while one is read."""
        pending: list[Future[list[bytes]]] = []
        for host, start, end in self._split_regions():
            ready, pending = pending, [host.submit_call(dump_records, start, end)]
            for chunk in self.transport.get_results(ready):
                yield from chunk
        yield from self.transport.get_results(pending)[0]

    def load_records(self, records: Iterator[bytes]) -> None:
        for host, start, end in self._split_regions():
            host.call_and_wait(load_records, start, list(islice(records, end - start)))

    def _split_regions(self) -> Iterator[tuple[ActorHandle[RegionHost], int, int]]:
        chunk_size = max(int(RECORD_CHUNK_CELLS // self.region_config.partition.sizes.mean()), 1)
        region_counts = np.diff(self.region_config.host_region_offsets).tolist()
        for host, region_count in zip(self.hosts, region_counts, strict=True):
            for start in range(0, region_count, chunk_size):
                yield host, start, min(start + chunk_size, region_count)


def select_gamma_endpoint[Actor: (RegionActor, CoordinatorActor, ShardActor)](
    handle: ActorHandle[Actor],
) -> ActorHandle[GammaEndpoint]:
    return handle.select_member(lambda actor: actor.gamma_endpoint)
