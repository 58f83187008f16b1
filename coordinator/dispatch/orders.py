"""The order life cycle: release, queueing, each stop in sequence, and exactly one final status."""

from coordinator.dispatch.distances import DistanceEstimator
from coordinator.dispatch.order_assignment import unassign_order
from coordinator.dispatch.results import DELIVERED, STUCK, UNFINISHED, UNREACHABLE
from coordinator.dispatch.state import (
    NONE,
    DispatchState,
    TaskKind,
    get_next_stop_cell,
    get_next_stop_territory,
    push_order,
    start_task,
)
from coordinator.dispatch.stations import request_station_slot
from regions.dynamics.reachability import Reachability, can_reach
from worlds.jit import inlined, kernel

MAX_CONSECUTIVE_STALLS = 3  # without a delivery, before unassigned orders also end as stuck


@inlined
def release_due_orders(state: DispatchState, tick: int) -> None:
    """Open and enqueue the orders whose release tick has passed, up to `max_open_orders`."""
    totals, max_open_orders = state.totals[0], state.parameters.max_open_orders
    while totals.released_count < len(state.deliveries):
        order = totals.released_count
        delivery = state.deliveries[order]
        open_count = totals.released_count - totals.ended_count
        if delivery.release > tick or 0 < max_open_orders <= open_count:
            return
        totals.released_count += 1
        if open_count == 0:  # time without open orders does not count towards the stall timeout
            totals.last_progress_tick = tick
        delivery.status = UNFINISHED
        delivery.release = tick
        enqueue_order(state, order)


@inlined
def enqueue_order(state: DispatchState, order: int) -> None:
    """Queue `order` for assignment, or end it if a stop is permanently unreachable.

    If a stop is temporarily unreachable, the order is in no queue until `rebuild_assignments`.
    """
    if _can_reach_all_stops(state, state.reachability, order):
        push_order(state, state.assignment_queues[get_next_stop_territory(state, order)], order)
    elif not _can_reach_all_stops(state, state.permanent_reachability, order):
        end_order(state, order, UNREACHABLE)


@inlined
def _can_reach_all_stops(state: DispatchState, reachability: Reachability, order: int) -> bool:
    """Return whether a robot can reach the next stop of `order`, and from there all the others."""
    stops, next_cell = state.order_stops, get_next_stop_cell(state, order)
    is_reachable = reachability.is_served[next_cell]
    for stop_index in range(state.order_progress[order].stop_index, stops.stop_offsets[order + 1]):
        is_reachable &= can_reach(reachability, next_cell, stops.cells[stop_index])
    return is_reachable


@inlined
def is_picked_up(state: DispatchState, order: int) -> bool:
    return state.deliveries[order].picked_up != NONE


@inlined
def complete_stop(state: DispatchState, order: int, tick: int) -> None:
    """Advance `order` to its next stop, and record a pickup or a delivery."""
    delivery, progress = state.deliveries[order], state.order_progress[order]
    if not is_picked_up(state, order):
        delivery.picked_up = tick
        delivery.carriers = 1
    progress.stop_index += 1
    if progress.stop_index == state.order_stops.stop_offsets[order + 1]:
        delivery.delivered = tick
        state.totals[0].stall_count = 0
        end_order(state, order, DELIVERED)


@inlined
def start_next_task(
    state: DispatchState, estimator: DistanceEstimator, robot: int, tick: int
) -> None:
    """Start the task that the robot's order requires next. The robot must have no reservation."""
    task, cell = state.tasks[robot], state.kinematic_states[robot].cell
    order = task.order
    if order == NONE:
        start_task(task, TaskKind.IDLE, NONE, tick)
        return
    stop_cell = get_next_stop_cell(state, order)
    if can_reach(state.reachability, cell, stop_cell):
        if _is_handover_required(state, order, task.home_territory):
            start_task(task, TaskKind.SEEKING_PARTNER, NONE, tick)
        else:
            request_station_slot(state, estimator, robot, tick)
    elif not is_picked_up(state, order):
        unassign_order(state, order)
        enqueue_order(state, order)
    elif can_reach(state.permanent_reachability, cell, stop_cell):
        start_task(task, TaskKind.AWAITING_PATH, NONE, tick)
    else:
        end_order(state, order, UNREACHABLE)


@inlined
def _is_handover_required(state: DispatchState, order: int, home_territory: int) -> bool:
    """Return whether a loaded `order` must be relayed out of its carrier's `home_territory`."""
    if not state.parameters.is_relay_mode or not is_picked_up(state, order):
        return False
    stop_territory = get_next_stop_territory(state, order)
    return stop_territory != NONE and home_territory != NONE and stop_territory != home_territory


@inlined
def end_order(state: DispatchState, order: int, status: int) -> None:
    """Set the final `status` of `order`, and free its carrier."""
    delivery, carrier = state.deliveries[order], state.order_progress[order].carrier
    if carrier != NONE:
        delivery.end_cell = NONE if status == DELIVERED else state.kinematic_states[carrier].cell
        unassign_order(state, order)
    delivery.status = status
    state.totals[0].ended_count += 1


@kernel
def abort_stuck_orders(state: DispatchState, tick: int) -> None:
    """After a stall, end the assigned orders as STUCK.

    Unassigned orders end too if no order is assigned, or after MAX_CONSECUTIVE_STALLS stalls.
    """
    totals = state.totals[0]
    totals.stall_count += 1
    aborts_all = totals.stall_count >= MAX_CONSECUTIVE_STALLS or totals.assigned_count == 0
    for order in range(totals.released_count):
        is_open = state.deliveries[order].status == UNFINISHED
        if is_open and (aborts_all or state.order_progress[order].carrier != NONE):
            end_order(state, order, STUCK)
    totals.last_progress_tick = tick
