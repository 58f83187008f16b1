"""A host: a contiguous range of regions, their robots, and the messages for adjacent hosts."""

from collections.abc import Iterator
from typing import NamedTuple, TypedDict

import numpy as np

from regions import tick as kernels
from regions.beliefs import Beliefs, compute_qmdp_scores, create_point_beliefs, update_beliefs
from regions.config import RegionConfig
from regions.gamma import Gamma
from regions.learning.congestion import TrafficStatistics, update_edge_costs
from regions.learning.experience import Experience, get_experience, merge_experience
from regions.learning.mapping_statistics import MappingStatistics, collect_mapping_statistics
from regions.learning.migration import MigratedValues, export_dg_values, import_dg_values
from regions.learning.value_iteration import sweep_stale_regions
from regions.prior import reset_to_prior
from regions.records import RegionRecord, build_records, restore_record
from regions.robots import RobotBuffers
from regions.tables.arrays import NO_INDEX, RegionState, allocate_tables
from regions.tables.ghosts import (
    GhostCellMessage,
    pack_ghost_cells,
    receive_ghost_cells,
    update_local_ghost_cells,
)
from regions.tables.index_builder import build_table_index
from worlds.motion import TransitionModel


class HostMessage(TypedDict, total=False):
    """The data that one host sends to an adjacent host after a tick."""

    robots: np.ndarray  # ROBOT; those that moved to the recipient's cells
    beliefs: np.ndarray  # BELIEF of those robots, with sensor noise
    ghost_cells: GhostCellMessage
    traffic_rates: tuple[np.ndarray, np.ndarray]  # cells, rates


class HostLog(NamedTuple):
    """A host's arrivals, hand-offs and moves since its log was last drained."""

    arrival_counts: np.ndarray  # (ticks,) int64
    handoff_count: int
    trajectory: np.ndarray  # TRAJECTORY_POINT


class ExportedState(NamedTuple):
    """The state that one host transfers to another when the partition changes."""

    experience: Experience
    robot_message: HostMessage
    values: MigratedValues | None


class RegionHost:
    """The Python interface to one host's kernels.

    A method with an `inbox` parameter first applies those messages from adjacent hosts. A method
    that returns messages returns one per host in `get_adjacent_hosts()`, in that order.
    """

    def __init__(self, region_config: RegionConfig, host_index: int) -> None:
        self.host_index = host_index
        self._initialize_state(region_config)

    def _initialize_state(self, region_config: RegionConfig) -> None:
        parameters = region_config.parameters
        table_index, ghost_index, boundaries = build_table_index(region_config, self.host_index)
        tables = allocate_tables(table_index, parameters)
        landmarks = region_config.find_required_landmarks(self.host_index)
        gamma = Gamma.from_levels(region_config.levels, landmarks)

        self.config = region_config
        self.state = RegionState(table_index, ghost_index, tables, gamma, parameters)
        self.traffic = TrafficStatistics.from_prior(table_index, region_config)
        self._boundaries = boundaries
        self._buffers = RobotBuffers.create_empty(table_index.owned_cell_count)
        self._beliefs: Beliefs | None = None
        if region_config.sensor_config:
            self._beliefs = Beliefs.from_region_config(region_config)
        self._transition_model = TransitionModel.from_grid(
            region_config.grid, parameters.seed, region_config.goal_distribution
        )
        self.reset_to_prior(table_index.cells)
        if self.traffic.is_enabled:
            update_edge_costs(self.state, self.traffic)

    def get_adjacent_hosts(self) -> list[int]:
        return [boundary.host_index for boundary in self._boundaries]

    # The tick

    def select_actions(self, inbox: list[HostMessage], tick: int) -> np.ndarray:
        """Return an ACTION_REQUEST for each of this host's robots."""
        self.receive_messages(inbox)
        kernels.select_actions(self.state, self._buffers, tick)
        if self._beliefs and not self._beliefs.uses_raw_readings:
            compute_qmdp_scores(self.state, self._beliefs, self._buffers, tick)
        return self._buffers.action_requests[: len(self._buffers.local_robots)]

    def apply_step_results(self, tick: int, results: np.ndarray | None) -> list[HostMessage]:
        """Learn from the STEP_RESULT of each request, and hand off the robots that have left."""
        if results is None:  # the run has already ended
            return [HostMessage() for _ in self._boundaries]
        self._reserve_log_capacity(tick, tick + 1)
        if self._beliefs:
            results = results.copy()
            update_beliefs(self.state, self._beliefs, self._buffers, results, tick)
        updates = kernels.apply_step_results(self.state, self.traffic, self._buffers, results, tick)
        return self._build_messages(updates)

    def run_uncoordinated_ticks(
        self, inbox: list[HostMessage], tick: int, end_tick: int
    ) -> list[HostMessage]:
        """Run ticks without a coordinator. With adjacent hosts, `end_tick` must be `tick + 1`."""
        self.receive_messages(inbox)
        self._reserve_log_capacity(tick, end_tick)
        updates = kernels.run_uncoordinated_ticks(
            self.state, self.traffic, self._buffers, self._transition_model, tick, end_tick
        )
        return self._build_messages(updates)

    def _reserve_log_capacity(self, tick: int, end_tick: int) -> None:
        point_count = 0
        if self.state.parameters.records_trajectories:
            point_count = len(self._buffers.local_robots) * (end_tick - tick)
        self._buffers = self._buffers.reserve_log_capacity(end_tick, point_count)

    # Messages between hosts

    def receive_messages(self, inbox: list[HostMessage]) -> None:
        for message in inbox:
            if "robots" in message:
                self._receive_robots(message["robots"], message.get("beliefs"))
            if "ghost_cells" in message:
                receive_ghost_cells(self.state, *message["ghost_cells"])
            if "traffic_rates" in message:
                cells, rates = message["traffic_rates"]
                self.traffic.rates[self.state.table_index.local_index_of[cells]] = rates

    def _receive_robots(self, robots: np.ndarray, beliefs: np.ndarray | None) -> None:
        self._buffers = self._buffers.append_robots(robots)
        if self._beliefs:
            if beliefs is None:
                beliefs = create_point_beliefs(robots["cell"])
            self._beliefs.robots[robots["id"]] = beliefs
        if self.state.parameters.uses_td_rule:  # the result of TD updates depends on their order
            local_robots = self._buffers.local_robots
            local_robots[:] = local_robots[np.argsort(local_robots["id"], kind="stable")]

    def _build_messages(self, updates: kernels.PeriodicUpdates) -> list[HostMessage]:
        messages = self._build_handoff_messages()
        if updates.has_new_traffic_rates:
            self._add_traffic_rates(messages)
        if updates.has_synced:
            self._add_ghost_cells(messages)
        return messages

    def _build_handoff_messages(self) -> list[HostMessage]:
        if not self._boundaries:
            return []
        robots = self._buffers.outgoing_robots[: self._buffers.counters["outgoing_count"][0]]
        recipients = self.config.get_cell_hosts(robots["cell"])
        return [
            self._build_robot_message(robots[recipients == boundary.host_index])
            for boundary in self._boundaries
        ]

    def _build_robot_message(self, robots: np.ndarray) -> HostMessage:
        if self._beliefs:
            return HostMessage(robots=robots, beliefs=self._beliefs.robots[robots["id"]])
        return HostMessage(robots=robots)

    def _add_traffic_rates(self, messages: list[HostMessage]) -> None:
        for message, boundary in zip(messages, self._boundaries, strict=True):
            local_indices = boundary.boundary_cell_indices
            cells = self.state.table_index.cells[local_indices]
            message["traffic_rates"] = cells, self.traffic.rates[local_indices]

    def _add_ghost_cells(self, messages: list[HostMessage]) -> None:
        payloads = pack_ghost_cells(self.state, self._boundaries)
        for message, payload in zip(messages, payloads, strict=True):
            message["ghost_cells"] = payload

    # Between ticks

    def sweep_stale_regions(self, inbox: list[HostMessage]) -> list[HostMessage]:
        """Run one round of value iteration and ghost-cell exchange, without a tick."""
        self.receive_messages(inbox)
        sweep_stale_regions(self.state)
        return self.exchange_ghost_cells([])

    def exchange_ghost_cells(self, inbox: list[HostMessage]) -> list[HostMessage]:
        """Refresh local ghost cells, and return changed values and traffic rates for the rest."""
        self.receive_messages(inbox)
        update_local_ghost_cells(self.state)
        messages = [HostMessage() for _ in self._boundaries]
        self._add_ghost_cells(messages)
        if self.traffic.is_enabled:
            self._add_traffic_rates(messages)
        return messages

    def is_stale(self, inbox: list[HostMessage]) -> bool:
        """Return whether any region requires a sweep."""
        self.receive_messages(inbox)
        return bool(self.state.tables.status["is_stale"].any())

    def mark_stale(self) -> None:
        self.state.tables.status["is_stale"] = True

    def drain_log(self, inbox: list[HostMessage], tick: int) -> HostLog:
        """Return the log up to `tick`, and start a new one."""
        self.receive_messages(inbox)
        buffers, counters = self._buffers, self._buffers.counters[0]
        log = HostLog(
            arrival_counts=buffers.arrival_counts[: tick - counters["log_start_tick"]].copy(),
            handoff_count=int(counters["handoff_count"]),
            trajectory=buffers.trajectory[: counters["trajectory_point_count"]].copy(),
        )
        counters["log_start_tick"] = tick
        counters["handoff_count"] = counters["trajectory_point_count"] = 0
        return log

    # Map changes and repartitioning

    def reset_to_prior(self, cells: np.ndarray) -> None:
        reset_to_prior(self.state, self.config.grid, cells)

    def merge_experience(self, experience: Experience, includes_traffic: bool) -> None:
        merge_experience(self.state, self.traffic, experience, includes_traffic)

    def collect_mapping_statistics(self) -> MappingStatistics:
        return collect_mapping_statistics(self.state, self.config, self.get_robots())

    def export_state(self, new_config: RegionConfig) -> list[ExportedState]:
        """Split the experience, robots and values by the host that owns them under `new_config`."""
        robots = self.get_robots()
        robots["target_index"] = NO_INDEX
        robot_hosts = new_config.get_cell_hosts(robots["cell"])
        cell_hosts = new_config.get_cell_hosts(self.state.table_index.owned_cells)
        exported_states = []
        for host_index in range(new_config.host_count):
            local_indices = np.flatnonzero(cell_hosts == host_index)
            experience = get_experience(self.state, self.traffic, local_indices)
            robot_message = self._build_robot_message(robots[robot_hosts == host_index])
            values = None
            if new_config.parameters.migrates_values and len(local_indices):
                values = export_dg_values(self.state, self.config, local_indices)
            exported_states.append(ExportedState(experience, robot_message, values))
        return exported_states

    def import_state(
        self, new_config: RegionConfig, tick: int, exported_states: list[ExportedState]
    ) -> None:
        """Reinitialize under `new_config`, from this host's part of every `export_state` result."""
        del self.state  # so that the old and the new tables need not both fit in memory
        self._initialize_state(new_config)
        includes_traffic = tick > new_config.parameters.traffic_start_tick
        for experience, robot_message, values in exported_states:
            self.merge_experience(experience, includes_traffic)
            self.receive_messages([robot_message])
            if values:
                import_dg_values(self.state, new_config, values)
        self.drain_log([], tick)

    # Inspection and records

    def get_robots(self) -> np.ndarray:
        return self._buffers.local_robots.copy()

    def export_records(self, start_index: int, end_index: int) -> Iterator[RegionRecord]:
        """Yield the records of a range of regions, indexed from this host's first region."""
        robots, region_indices = self._buffers.local_robots, range(start_index, end_index)
        for record in build_records(self.state, self.traffic, robots, region_indices):
            if self._beliefs:
                record["beliefs"] = self._beliefs.robots[record["robots"]["id"]]
            yield record

    def import_records(self, start_index: int, records: list[RegionRecord]) -> None:
        """Restore consecutive regions and their robots."""
        for region_index, record in enumerate(records, start_index):
            restore_record(self.state, self.traffic, region_index, record)
        message = HostMessage(robots=np.concatenate([record["robots"] for record in records]))
        if self._beliefs:
            message["beliefs"] = np.concatenate([record["beliefs"] for record in records])
        self.receive_messages([message])
