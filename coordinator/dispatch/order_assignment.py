"""Order assignment (task allocation): greedily match the oldest order to the nearest idle robot."""

from coordinator.dispatch.distances import DistanceEstimator, estimate_distance
from coordinator.dispatch.state import (
    NONE,
    DispatchState,
    TaskKind,
    get_next_station_index,
    get_next_stop_cell,
    pop_order,
    push_order,
    remove_idle_robot,
)
from coordinator.dispatch.stations import (
    has_free_slot,
    request_station_slot,
    requeue_deferred_order,
)
from worlds.jit import inlined, kernel

MAX_CANDIDATE_ROBOTS = 1_024  # idle robots that are compared for one order


@kernel
def assign_orders(state: DispatchState, estimator: DistanceEstimator, tick: int) -> None:
    """Assign each territory's waiting orders, oldest first, to its nearest idle robots.

    An order whose pickup station has no free slot is deferred until it has one.
    """
    max_assigned_count = len(state.tasks)
    if state.parameters.is_relay_mode:  # keep half of the fleet unloaded, to receive hand-overs
        max_assigned_count = max(len(state.tasks) // 2, 1)
    territory_count = len(state.assignment_queues)
    for offset in range(territory_count):
        territory = (offset + tick) % territory_count  # round-robin
        queue = state.assignment_queues[territory]
        while queue.head != NONE and state.idle_list_heads[territory] != NONE:
            if state.totals[0].assigned_count >= max_assigned_count:
                return
            order = pop_order(state, queue)
            station_index = get_next_station_index(state, order)
            if not has_free_slot(state, station_index):
                push_order(state, state.deferred_queues[station_index], order)
                continue
            pickup_cell = get_next_stop_cell(state, order)
            robot = pop_nearest_idle_robot(state, estimator, territory, pickup_cell)
            state.totals[0].assigned_count += 1
            assign_order(state, order, robot)
            request_station_slot(state, estimator, robot, tick)
            requeue_deferred_order(state, station_index)


@inlined
def pop_nearest_idle_robot(
    state: DispatchState, estimator: DistanceEstimator, territory: int, cell: int
) -> int:
    """Remove and return the robot nearest to `cell` in the non-empty idle list of `territory`."""
    robot = state.idle_list_heads[territory]
    nearest_robot, min_distance = NONE, 0.0
    for _ in range(MAX_CANDIDATE_ROBOTS):
        if robot == NONE:
            break
        distance = estimate_distance(estimator, state.kinematic_states[robot].cell, cell)
        if nearest_robot == NONE or distance < min_distance:
            nearest_robot, min_distance = robot, distance
        robot = state.tasks[robot].next_robot
    remove_idle_robot(state, territory, nearest_robot)
    return nearest_robot


@inlined
def assign_order(state: DispatchState, order: int, robot: int) -> None:
    """Make `robot` the carrier of `order`. For a new assignment, the caller updates the totals."""
    state.tasks[robot].order = order
    state.order_progress[order].carrier = robot
    state.deliveries[order].robot = robot


@inlined
def unassign_order(state: DispatchState, order: int) -> None:
    """Remove `order` from its carrier, which becomes idle."""
    progress = state.order_progress[order]
    task = state.tasks[progress.carrier]
    task.kind = TaskKind.IDLE
    task.order = task.goal = NONE
    progress.carrier = NONE
    state.totals[0].assigned_count -= 1
