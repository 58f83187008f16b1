"""Schedules the updates of Γ, and routes edge reports and rows between the actors.

Hosts do not wait for an update: they install its rows at the next sync.
"""

from itertools import cycle
from typing import TypedDict

from coordinator.actors import CoordinatorActor, RegionActor
from coordinator.gamma.counters import CostCounters
from coordinator.gamma.endpoint import GammaEndpoint, RowBlock
from coordinator.gamma.peer import merge_peer_states
from coordinator.gamma.remapping import GammaRemapper
from coordinator.gamma.shortest_paths import compute_all_pairs_distances
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.topology import GammaTopology
from regions.config import RegionConfig
from regions.edge_reports import EdgeReport, build_edge_report
from zorbi.config.run_config import RunConfig
from zorbi.engine.actor_group import ActorGroup, select_gamma_endpoint
from zorbi.engine.gamma_monitor import GammaMonitor
from zorbi.engine.ticks import find_next_multiple
from zorbi.runtime.transport import ActorHandle, Future, as_list_argument

type _RowBlockFutures = list[Future[RowBlock | None]]


class GammaSchedulerState(TypedDict):
    updaters: list[UpdaterState]  # one per shard, or one for all peers
    measurements: list[list[float]]  # `GammaMonitor.history`


class GammaScheduler:
    """Call `rebuild_or_remap_gamma` or `restore_state` first, and after each new region config."""

    _topology: GammaTopology  # that of `_region_config`

    def __init__(self, actor_group: ActorGroup, run_config: RunConfig) -> None:
        config = run_config.gamma_config
        self._actor_group, self._config = actor_group, config
        self._has_dispatcher = run_config.world.orders is not None
        self._hosts = [select_gamma_endpoint(actor) for actor in actor_group.region_actors]
        self._coordinator = select_gamma_endpoint(actor_group.coordinator_actor)
        self._updaters = self._create_updater_handles()
        self._pending_row_blocks: list[_RowBlockFutures] = []  # per host, until the next sync
        self._region_config: RegionConfig | None = None
        self._uses_crossings, self._step_period = config.uses_crossings, config.step_period
        self.monitor = GammaMonitor(actor_group, self._updaters, run_config.scenario)
        self.has_persistent_state = not config.is_stateless or self.monitor.measurement_period > 0

    def _create_updater_handles(self) -> list[ActorHandle[GammaEndpoint]]:
        if self._config.strategy_class.local:
            return self._hosts
        if self._config.shard_count > 1:
            shard_actors = self._actor_group.spawn_shards(self._config.shard_count)
            return [select_gamma_endpoint(actor) for actor in shard_actors]
        return [self._coordinator]

    # Periodic updates

    def run_due_updates(self, tick: int) -> None:
        """Install pending rows, measure Γ and submit an update, as far as due before `tick`."""
        if tick == 0 or tick % self._config.sync_period != 0:
            return
        self._install_pending_rows()
        if self.monitor.measurement_period and tick % self.monitor.measurement_period == 0:
            self.monitor.record_measurement(tick)
        if tick % self._step_period == 0:
            self._submit_update(tick)

    def get_next_due_tick(self, tick: int) -> int:
        """Return the first tick after `tick` at which `run_due_updates` has work."""
        period = self._config.sync_period if self._pending_row_blocks else self._step_period
        measurement_period = self.monitor.measurement_period or period
        return min(find_next_multiple(tick, period), find_next_multiple(tick, measurement_period))

    def get_next_sync_tick(self, tick: int) -> int:
        return find_next_multiple(tick, self._config.sync_period)

    def _submit_update(self, tick: int) -> None:
        reports: list[Future[EdgeReport]] = []
        if tick % self._config.report_period == 0:
            hosts = self._actor_group.hosts
            reports = [host.submit_call(build_edge_report, self._uses_crossings) for host in hosts]
        is_local, published = self._config.strategy_class.local, []
        for index, updater in enumerate(self._updaters):
            updater_reports = as_list_argument([reports[index]] if is_local else reports)
            subscriber_count = len(self._subscribers_by_updater[index])
            row_blocks = updater.submit_scatter(
                subscriber_count, GammaEndpoint.update_and_publish, tick, updater_reports
            )
            published.append(row_blocks)
        self._route_row_blocks(published)

    def _route_row_blocks(self, published: list[_RowBlockFutures]) -> None:
        """Queue each updater's row blocks for their hosts. The dispatcher installs its own now."""
        received: list[_RowBlockFutures] = [[] for _ in self._topology.subscriber_row_masks]
        for subscribers, row_blocks in zip(self._subscribers_by_updater, published, strict=True):
            for subscriber, row_block in zip(subscribers, row_blocks, strict=True):
                received[subscriber].append(row_block)
        if self._has_dispatcher:
            dispatcher_row_blocks = as_list_argument(received.pop())
            self._coordinator.submit_one_way(GammaEndpoint.install_rows, dispatcher_row_blocks)
        self._pending_row_blocks = received

    def _install_pending_rows(self) -> None:
        pending, self._pending_row_blocks = self._pending_row_blocks, []
        for host, row_blocks in zip(self._hosts, pending, strict=False):
            host.submit_one_way(GammaEndpoint.install_rows, as_list_argument(row_blocks))

    # Initialisation and repartitioning

    def rebuild_or_remap_gamma(self) -> None:
        """Adapt Γ to the actor group's region config.

        A Γ that can be stale and has one level is remapped, which preserves its staleness. Any
        other is rebuilt from the current edge costs.
        """
        old_config, new_config = self._region_config, self._actor_group.region_config
        can_be_stale = not self._config.is_stateless
        if can_be_stale and old_config is new_config:
            return
        if old_config is None:
            self._rebuild_gamma(is_first_build=True)
        elif can_be_stale and len(new_config.levels.group) == 1:
            self._remap_gamma(old_config, new_config)
        else:
            self._rebuild_gamma(is_first_build=False)

    def _rebuild_gamma(self, is_first_build: bool) -> None:
        self._subscribe_actors()
        costs = self.monitor.fetch_edge_costs()
        states = [
            UpdaterState(costs=costs, counters=CostCounters().get_state())
            for _ in range(self._config.shard_count)
        ]
        if not is_first_build:  # the first updater continues from the totals of all
            states[0]["counters"] = self.monitor.fetch_counters().get_state()
        if self._config.strategy_class.local:
            states[0]["table"] = compute_all_pairs_distances(self._topology.graph, costs)
        self._start_updaters(states)

    def _remap_gamma(self, old_config: RegionConfig, new_config: RegionConfig) -> None:
        old_topology = self._topology
        self._subscribe_actors()
        costs = self.monitor.fetch_edge_costs()
        parents = old_config.partition.region_of[new_config.partition.landmarks]
        remapper = GammaRemapper(old_topology, self._topology, parents, self._config)
        self._start_updaters(remapper.remap_states(self._fetch_updater_states(), costs))

    def _subscribe_actors(self) -> None:
        """Build the topology of the current region config, and subscribe the actors to its rows."""
        actor_group, transport = self._actor_group, self._actor_group.transport
        self._region_config = actor_group.region_config
        topology = GammaTopology.from_region_config(self._region_config, self._has_dispatcher)
        self._topology = topology
        self._subscribers_by_updater = topology.list_subscribers_by_updater(self._config)
        self.monitor.set_graph(topology.graph)
        arguments = transport.share_object(topology), transport.share_object(self._config)
        self._shared_arguments = arguments
        for actor in actor_group.region_actors:
            actor.submit_one_way(RegionActor.subscribe_to_gamma, *arguments)
        if self._has_dispatcher:
            coordinator_actor = actor_group.coordinator_actor
            coordinator_actor.submit_one_way(CoordinatorActor.subscribe_to_gamma, *arguments)

    def _start_updaters(self, states: list[UpdaterState]) -> None:
        """Start the updaters and install their rows. `states` is one per shard, or one for all."""
        actor_group = self._actor_group
        for state in states:
            state.setdefault("start_tick", actor_group.config_change_tick)
        shared_states = cycle([actor_group.transport.share_object(state) for state in states])
        published: list[_RowBlockFutures] = []
        for index, updater in enumerate(self._updaters):
            arguments = *self._shared_arguments, index, next(shared_states)
            updater.submit_one_way(GammaEndpoint.start_updater, *arguments)
            subscriber_count = len(self._subscribers_by_updater[index])
            published.append(updater.submit_scatter(subscriber_count, GammaEndpoint.get_row_blocks))
        self._route_row_blocks(published)
        self._install_pending_rows()

    # Checkpoints

    def get_state(self) -> GammaSchedulerState:
        return {"updaters": self._fetch_updater_states(), "measurements": self.monitor.history}

    def restore_state(self, state: GammaSchedulerState) -> None:
        """Rows that were pending at the checkpoint are installed now, as they are at a sync."""
        self.monitor.history = state["measurements"]
        self._subscribe_actors()
        self._start_updaters(state["updaters"])

    def _fetch_updater_states(self) -> list[UpdaterState]:
        transport = self._actor_group.transport
        states = transport.call_all_and_wait(self._updaters, GammaEndpoint.get_state)
        return [merge_peer_states(states)] if self._config.strategy_class.local else states
