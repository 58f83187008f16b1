"""A host's kernels for one tick.

1. `select_actions` writes an action request for each robot.
2. The environment step (`regions.dynamics.step`) turns the requests into step results.
3. `apply_step_results` learns from the results and moves the robots.
4. Every `sync_period_ticks`, `sync_regions` runs value iteration and refreshes the ghost cells.
"""

from typing import NamedTuple

import numpy as np

from regions.dynamics.step import step_environment
from regions.learning.congestion import (
    TrafficStatistics,
    record_traffic,
    update_edge_costs,
    update_traffic_rates,
)
from regions.learning.counts import prefetch_counts, update_region_status
from regions.learning.transitions import learn_from_transition
from regions.learning.value_iteration import sweep_stale_regions
from regions.planning.action_selection import prefetch_scores, score_moves, select_move
from regions.planning.routing import find_frontier_target, select_target
from regions.robots import RobotBuffers, sort_robots_by_cell
from regions.tables.arrays import NO_INDEX, RegionState, get_table_row_start
from regions.tables.ghosts import update_local_ghost_cells
from regions.tables.index import ZERO_DISPLACEMENT
from worlds.actions import NO_GOAL
from worlds.grid import WAIT
from worlds.jit import inlined, kernel
from worlds.motion import TransitionModel

PREFETCH_DISTANCE = 8  # robots; how far ahead of the current robot table entries are prefetched
SORT_THRESHOLD_CELLS_PER_ROBOT = 16  # sorting a sparser fleet does not improve cache locality


class PeriodicUpdates(NamedTuple):
    """Which updates ran at the end of a tick, and so must be sent to adjacent hosts."""

    has_new_traffic_rates: bool
    has_synced: bool


@kernel
def select_actions(state: RegionState, buffers: RobotBuffers, tick: int) -> None:
    """Fill `buffers.action_requests`. No table changes here, so robot order is irrelevant."""
    table_index, parameters = state.table_index, state.parameters
    robot_count = buffers.counters[0].robot_count
    is_dense = robot_count * SORT_THRESHOLD_CELLS_PER_ROBOT > len(table_index.cell_entries)
    if is_dense and not parameters.uses_td_rule:  # TD updates require robots in id order
        sort_robots_by_cell(table_index, buffers)
    for index in range(robot_count):
        if index + PREFETCH_DISTANCE < robot_count:
            later_robot = buffers.robots[index + PREFETCH_DISTANCE]
            later_index = table_index.local_index_of[later_robot.cell]
            prefetch_scores(state, later_index, max(later_robot.target_index, 0))

        robot, request = buffers.robots[index], buffers.action_requests[index]
        local_index = table_index.local_index_of[robot.cell]
        request.robot, request.cell = robot.id, robot.cell
        request.goal, request.arrival_count = robot.goal, robot.arrival_count
        if robot.goal == NO_GOAL or robot.goal == robot.cell:
            score_moves(state, local_index, NO_INDEX, request.scores)  # in case it is pushed
            request.scores[WAIT], request.action, request.distance = 0, WAIT, 0
            continue

        row_start = get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT)
        values = state.tables.value[row_start:]
        if (
            parameters.uses_thesis_routing
            or robot.target_index == NO_INDEX
            or values[robot.target_index] == 0
        ):
            _update_target(state, robot, local_index, tick)
        visit_counts = score_moves(state, local_index, robot.target_index, request.scores)
        request.action = select_move(state, request.scores, visit_counts, robot.id, tick)
        distance = values[max(robot.target_index, 0)] + robot.distance_after_target
        request.distance = distance / parameters.fixed_point_scale


@inlined
def _update_target(state: RegionState, robot: np.record, local_index: int, tick: int) -> None:
    """Target the region's frontier if it has one, and otherwise route towards the goal."""
    robot.target_index, robot.distance_after_target = find_frontier_target(state, local_index), 0
    if robot.target_index == NO_INDEX:
        target_index, distance = select_target(state, local_index, robot.goal, robot.id, tick)
        robot.target_index, robot.distance_after_target = target_index, distance


@kernel
def apply_step_results(
    state: RegionState,
    traffic: TrafficStatistics,
    buffers: RobotBuffers,
    results: np.ndarray,
    tick: int,
) -> PeriodicUpdates:
    """Learn from `results` and move the robots. Those that leave go to `outgoing_robots`."""
    table_index, parameters, counters = state.table_index, state.parameters, buffers.counters[0]
    remaining_count = outgoing_count = arrival_count = handoff_count = 0
    for index in range(counters.robot_count):
        if index + PREFETCH_DISTANCE < counters.robot_count:
            later_robot = buffers.robots[index + PREFETCH_DISTANCE]
            prefetch_counts(state, table_index.local_index_of[later_robot.cell])

        robot, result = buffers.robots[index], results[index]
        local_index = table_index.local_index_of[robot.cell]
        if len(traffic.traffic_counts):
            requested_action = buffers.action_requests[index].action
            record_traffic(traffic, local_index, requested_action, result.action)
        if len(state.tables.cell_visit_counts):
            state.tables.cell_visit_counts[local_index] += 1
        has_teleported = parameters.uses_teleport and result.has_arrived != 0
        next_cell = robot.goal if has_teleported else result.cell  # where the move itself ended
        if not parameters.has_sensor_noise:  # otherwise `update_beliefs` has done the learning
            learn_from_transition(state, robot.cell, next_cell, result, tick, robot.target_index)

        has_crossed = table_index.region_of[next_cell] != table_index.region_of[robot.cell]
        is_target_invalid = has_crossed | has_teleported | (result.goal != robot.goal)
        robot.target_index = NO_INDEX if is_target_invalid else robot.target_index
        robot.cell, robot.goal = result.cell, result.goal
        robot.arrival_count += result.has_arrived
        arrival_count += result.has_arrived
        handoff_count += has_crossed
        if parameters.records_trajectories:
            _append_trajectory_point(buffers, robot.id, next_cell, tick + 1, result.has_arrived)

        if 0 <= table_index.local_index_of[robot.cell] < len(table_index.cell_entries):
            buffers.robots[remaining_count] = robot
            remaining_count += 1
        else:
            buffers.outgoing_robots[outgoing_count] = robot
            outgoing_count += 1
    counters.robot_count, counters.outgoing_count = remaining_count, outgoing_count
    counters.handoff_count += handoff_count
    buffers.arrival_counts[tick - counters.log_start_tick] = arrival_count
    return _run_periodic_updates(state, traffic, buffers, tick)


@inlined
def _append_trajectory_point(
    buffers: RobotBuffers, robot: int, cell: int, tick: int, has_arrived: bool
) -> None:
    point = buffers.trajectory[buffers.counters[0].trajectory_point_count]
    point.tick, point.robot, point.cell, point.has_arrived = tick, robot, cell, has_arrived
    buffers.counters[0].trajectory_point_count += 1


@inlined
def _run_periodic_updates(
    state: RegionState, traffic: TrafficStatistics, buffers: RobotBuffers, tick: int
) -> PeriodicUpdates:
    """Run the updates that are due after `tick`.

    Traffic rates are updated one tick before the edge costs, so that adjacent hosts receive them.
    """
    parameters, next_tick = state.parameters, tick + 1
    has_new_traffic_rates = False
    if len(traffic.traffic_counts) and tick < parameters.freeze_tick:
        period_ticks = parameters.traffic_period_syncs * parameters.sync_period_ticks
        if next_tick % period_ticks == 0:
            update_edge_costs(state, traffic)
        has_new_traffic_rates = (next_tick + 1) % period_ticks == 0
        if has_new_traffic_rates:
            elapsed_ticks = next_tick + 1 - parameters.traffic_start_tick
            period_count = -(-elapsed_ticks // period_ticks)  # rounded up
            update_traffic_rates(traffic, period_count, period_ticks)
    is_sync_due = next_tick % parameters.sync_period_ticks == 0
    if is_sync_due:
        sync_regions(state, buffers, tick)
    return PeriodicUpdates(has_new_traffic_rates, is_sync_due)


@inlined
def sync_regions(state: RegionState, buffers: RobotBuffers, tick: int) -> None:
    """Update values from the counts, refresh this host's ghost cells, and clear robots' targets."""
    if tick < state.parameters.freeze_tick:
        for region_index in range(len(state.table_index.regions)):
            update_region_status(state, region_index)
        if not state.parameters.uses_td_rule:
            sweep_stale_regions(state)
        update_local_ghost_cells(state)
    for index in range(buffers.counters[0].robot_count):
        buffers.robots[index].target_index = NO_INDEX


@kernel
def run_uncoordinated_ticks(
    state: RegionState,
    traffic: TrafficStatistics,
    buffers: RobotBuffers,
    transition_model: TransitionModel,
    start_tick: int,
    end_tick: int,
) -> PeriodicUpdates:
    """Run complete ticks for robots that do not interact. Return the updates after the last."""
    updates = PeriodicUpdates(False, False)
    for tick in range(start_tick, end_tick):
        select_actions(state, buffers, tick)
        requests = buffers.action_requests[: buffers.counters[0].robot_count]
        step_environment(transition_model, None, None, requests, buffers.step_results, tick)
        updates = apply_step_results(state, traffic, buffers, buffers.step_results, tick)
    return updates
