"""The tick loop. It is the same in this process and on Ray.

Ticks run in *windows*: all the calls of a window are submitted without waiting, and the window
ends when every host has returned its log. Between windows, no message is in flight.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypedDict

import numpy as np

from coordinator.core import Coordinator, CoordinatorState
from coordinator.partitioning.partition import build_landmark_network
from regions.host import HostLog, HostMessage, RegionHost
from regions.learning.experience import Experience
from regions.robots import create_robots
from worlds.motion import TransitionModel, sample_initial_goals
from zorbi.config.defaults import round_up_to_sync
from zorbi.config.regions import uses_repartitioning
from zorbi.config.run_config import RunConfig
from zorbi.engine.actor_group import ActorGroup
from zorbi.engine.events import EventApplier
from zorbi.engine.gamma_scheduler import GammaScheduler, GammaSchedulerState
from zorbi.engine.repartitioning import Repartitioner
from zorbi.engine.ticks import find_next_multiple
from zorbi.runtime.transport import Transport, as_argument, as_list_argument, create_future

MAX_WINDOW_TICKS = 100  # bounds the memory of submitted calls
MAX_WINDOW_TRAJECTORY_POINTS = 2_000_000  # bounds the memory of the hosts' logs


class WarmStart(NamedTuple):
    """What a new run takes from a previous one."""

    experience_chunks: Iterable[Experience]
    changed_cells: np.ndarray  # those whose walls differ, and whose experience is discarded


class TickLoopState(TypedDict):
    """Everything in a checkpoint that is not in a region's record."""

    tick: int
    last_change_tick: int
    cells_at_last_change: np.ndarray
    barriers: np.ndarray
    contraflow: np.ndarray
    partition: dict[str, Any]
    repartitioner: dict[str, np.ndarray]
    traffic_start_tick: int
    gamma: GammaSchedulerState
    coordinator: CoordinatorState | None


class TickLoop:
    """Call `initialize_run` or `restore_state` before `run_window`."""

    def __init__(self, run_config: RunConfig, transport: Transport) -> None:
        region_config, region_count = (
            run_config.region_config,
            len(run_config.region_config.partition),
        )
        self.tick = 0
        self.has_finished_orders = False
        self.ended_order_count = 0
        self.actor_group = ActorGroup(transport, region_config, run_config.coordinator_config)
        self.gamma_scheduler = GammaScheduler(self.actor_group, run_config)
        self._run_config = run_config
        self._events = EventApplier(self.actor_group, run_config)
        self._repartitioner = Repartitioner(
            run_config.scenario, run_config.ring_count, region_count, run_config.robot_count
        )

    # Starting

    def initialize_run(self, warm_start: WarmStart | None) -> None:
        """Compute the initial values from the prior and `warm_start`, and add the robots."""
        actor_group = self.actor_group
        if warm_start:
            for experience in warm_start.experience_chunks:
                actor_group.call_hosts(RegionHost.merge_experience, experience, True)
            actor_group.call_hosts(RegionHost.reset_to_prior, warm_start.changed_cells)
        if self._run_config.coordinator_config:
            self._events.apply_initial_conditions()
        has_map_prior = actor_group.region_config.parameters.has_map_prior
        self.converge_values(should_sweep=has_map_prior or warm_start is not None)
        self._add_robots()
        self._end_window()

    def _add_robots(self) -> None:
        run_config, region_config = self._run_config, self.actor_group.region_config
        goals = self._rebuild_assignments()
        if goals is None:
            transition_model = TransitionModel.from_grid(
                run_config.world.grid, run_config.scenario.seed, region_config.goal_distribution
            )
            goals = sample_initial_goals(transition_model, run_config.robot_count)
        robots = create_robots(run_config.start_cells, goals)
        hosts = region_config.get_cell_hosts(run_config.start_cells)
        messages = [
            HostMessage(robots=robots[hosts == host]) for host in range(region_config.host_count)
        ]
        self.actor_group.enqueue_messages([create_future(message) for message in messages])

    def converge_values(self, should_sweep: bool) -> None:
        """Exchange ghost cells, sweep until convergence if `should_sweep`, and then update Γ."""
        actor_group = self.actor_group
        if should_sweep:
            actor_group.call_hosts(RegionHost.mark_stale)
        actor_group.exchange_messages(RegionHost.exchange_ghost_cells)
        while any(actor_group.deliver_and_wait(RegionHost.is_stale)) and should_sweep:
            actor_group.exchange_messages(RegionHost.sweep_stale_regions)
        self.gamma_scheduler.rebuild_or_remap_gamma()

    # Running

    def run_window(self, max_end_tick: int) -> list[HostLog]:
        """Run one window of ticks, to `max_end_tick` at the latest. Return each host's log."""
        if self._events.is_change_due(self.tick):
            self._apply_events()
        if self._find_next_repartition_tick(self.tick - 1) == self.tick:
            self._repartition_regions()
        end_tick = self._choose_window_end(max_end_tick)
        while self.tick < end_tick and not self.has_finished_orders:
            self.gamma_scheduler.run_due_updates(self.tick)
            self.tick = self._submit_ticks(end_tick)
        return self._end_window()

    def _submit_ticks(self, max_end_tick: int) -> int:
        """Submit one tick, or several if no messages are needed. Return the tick that follows."""
        actor_group, tick = self.actor_group, self.tick
        if self._run_config.coordinator_config:
            requests = actor_group.deliver_messages(RegionHost.select_actions, tick)
            results = actor_group.coordinator.submit_scatter(
                len(requests), Coordinator.resolve_tick, tick, as_list_argument(requests)
            )
            for host_index, host_results in enumerate(results):
                actor_group.submit_sender(
                    host_index, RegionHost.apply_step_results, tick, as_argument(host_results)
                )
            return tick + 1
        end_tick = tick + 1
        if self._is_self_contained:
            end_tick = min(max_end_tick, self.gamma_scheduler.get_next_due_tick(tick))
        actor_group.exchange_messages(RegionHost.run_uncoordinated_ticks, tick, end_tick)
        return end_tick

    @property
    def _is_self_contained(self) -> bool:
        """Whether a single host runs ticks without the coordinator."""
        return len(self.actor_group.hosts) == 1 and not self._run_config.coordinator_config

    def _choose_window_end(self, max_end_tick: int) -> int:
        run_config, tick = self._run_config, self.tick
        limits = [self._events.find_next_change_tick(tick), self._find_next_repartition_tick(tick)]
        if not self._is_self_contained:
            limits.append(tick + MAX_WINDOW_TICKS)
        if run_config.tick_count is None and self.gamma_scheduler.has_persistent_state:
            # A Γ update that was submitted ahead must not run after the last order has ended.
            limits.append(self.gamma_scheduler.get_next_sync_tick(tick))
        if run_config.scenario.paths:
            limits.append(tick + max(MAX_WINDOW_TRAJECTORY_POINTS // run_config.robot_count, 1))
        return min([max_end_tick, *(limit for limit in limits if limit is not None)])

    def _end_window(self) -> list[HostLog]:
        coordinator = self.actor_group.coordinator
        if self._run_config.world.orders is not None:
            end_tick, self.ended_order_count = coordinator.call_and_wait(Coordinator.get_progress)
            if end_tick is not None:
                self.tick, self.has_finished_orders = end_tick, True
        logs = self.actor_group.deliver_and_wait(RegionHost.drain_log, self.tick)
        if self.actor_group.region_config.sensor_config:  # hosts do not know the true cells
            trajectory = coordinator.call_and_wait(Coordinator.drain_trajectory)
            logs[0] = logs[0]._replace(trajectory=trajectory)
        return logs

    # Events

    def update_run_config(self, run_config: RunConfig) -> None:
        """Continue with `run_config`, which may differ only in events that have not begun."""
        actor_group, was_coordinated = self.actor_group, bool(self._run_config.coordinator_config)
        self._run_config = self._events.run_config = run_config
        if run_config.coordinator_config and not was_coordinated:
            robot_cells = actor_group.gather_robots()["cell"]
            coordinator_config = replace(run_config.coordinator_config, start_cells=robot_cells)
            actor_group.coordinator.call_and_wait(
                Coordinator.start_coordination,
                actor_group.transport.share_object(actor_group.region_config),
                actor_group.transport.share_object(coordinator_config),
            )
        actor_group.coordinator.call_and_wait(Coordinator.enable_events)
        if run_config.world.orders is None:  # the coordinator now checks that goals are reachable
            self._events.send_conditions()

    def _apply_events(self) -> None:
        if self._events.apply_change(self.tick):
            self.converge_values(should_sweep=True)
        self._rebuild_assignments()
        self._end_window()

    def _rebuild_assignments(self) -> np.ndarray | None:
        coordinator = self.actor_group.coordinator
        return coordinator.call_and_wait(Coordinator.rebuild_assignments, self.tick)

    # Learned partitions

    def _find_next_repartition_tick(self, tick: int) -> int | None:
        scenario, parameters = self._run_config.scenario, self.actor_group.region_config.parameters
        period_ticks = round_up_to_sync(scenario.remap_period, parameters.sync_period_ticks)
        next_tick = find_next_multiple(max(tick, 0), period_ticks)
        is_learning = uses_repartitioning(scenario) and next_tick < parameters.freeze_tick
        return next_tick if is_learning else None

    def _repartition_regions(self) -> None:
        """Learn a new partition, and migrate values and robots to it if it differs."""
        old_config = self.actor_group.region_config
        statistics = self.actor_group.call_hosts(RegionHost.collect_mapping_statistics)
        partition = self._repartitioner.compute_partition(old_config, statistics, self.tick)
        old_arrays = old_config.partition.get_defining_arrays()
        new_arrays = partition.get_defining_arrays()
        is_unchanged = all(np.array_equal(new_arrays[key], old_arrays[key]) for key in old_arrays)
        if is_unchanged and not old_config.is_flat:
            return
        parameters = old_config.parameters
        new_config = self._run_config.build_region_config(
            partition,
            old_config.grid.barriers,
            old_config.contraflow,
            parameters.traffic_start_tick,
        )
        self.actor_group.apply_region_config(new_config, self.tick)
        self.converge_values(should_sweep=not parameters.migrates_values)

    # Checkpoints. A run resumes exactly only from a state that was taken at a sync.

    def get_state(self) -> TickLoopState:
        region_config, coordinator_state = self.actor_group.region_config, None
        if self._run_config.coordinator_config:
            coordinator_state = self.actor_group.coordinator.call_and_wait(Coordinator.get_state)
        return TickLoopState(
            tick=self.tick,
            last_change_tick=self._events.last_change_tick,
            cells_at_last_change=self._events.cells_at_last_change,
            barriers=region_config.grid.barriers,
            contraflow=region_config.contraflow,
            partition=region_config.partition.get_defining_arrays(),
            repartitioner=self._repartitioner.mapping_state,
            traffic_start_tick=region_config.parameters.traffic_start_tick,
            gamma=self.gamma_scheduler.get_state(),
            coordinator=coordinator_state,
        )

    def restore_state(self, state: TickLoopState, records: Iterator[bytes]) -> None:
        actor_group, run_config = self.actor_group, self._run_config
        self.tick = state["tick"]
        self._events.last_change_tick = state["last_change_tick"]
        self._events.cells_at_last_change = state["cells_at_last_change"]
        self._repartitioner.mapping_state = state["repartitioner"]
        if run_config.scenario.events or uses_repartitioning(run_config.scenario):
            grid = replace(run_config.world.grid, barriers=state["barriers"])
            ring_count = run_config.ring_count
            partition = build_landmark_network(grid, ring_count=ring_count, **state["partition"])
            region_config = run_config.build_region_config(
                partition, grid.barriers, state["contraflow"], state["traffic_start_tick"]
            )
            actor_group.apply_region_config(region_config, self.tick)
        if state["coordinator"]:
            self._events.send_conditions()
            actor_group.coordinator.call_and_wait(Coordinator.restore_state, state["coordinator"])
        actor_group.load_records(records)
        actor_group.exchange_messages(RegionHost.exchange_ghost_cells)
        self.gamma_scheduler.restore_state(state["gamma"])
        self._end_window()
