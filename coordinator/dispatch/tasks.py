"""The task state machine, which advances every robot's `TaskKind` at the end of each tick.

an order   IDLE -> [AWAITING_SLOT ->] TRAVELLING -> LOADING -> the next stop, or IDLE
relay      LOADING -> SEEKING_PARTNER -> TO_RENDEZVOUS -> HANDING_OVER -> the next task
battery    IDLE -> AWAITING_CHARGER -> TO_CHARGER -> CHARGING -> IDLE
"""

import numpy as np

from coordinator.dispatch.battery import (
    drain_battery,
    finish_charging,
    is_battery_low,
    is_charging_task,
    release_charger,
    request_charger,
    reserve_charger,
    start_charging,
)
from coordinator.dispatch.distances import DistanceEstimator
from coordinator.dispatch.order_assignment import unassign_order
from coordinator.dispatch.orders import (
    complete_stop,
    end_order,
    enqueue_order,
    is_picked_up,
    release_due_orders,
    start_next_task,
)
from coordinator.dispatch.relay import (
    back_off_if_timed_out,
    cancel_rendezvous,
    hand_over_if_adjacent,
)
from coordinator.dispatch.results import BROKEN_DOWN, UNFINISHED
from coordinator.dispatch.state import (
    NONE,
    DispatchState,
    TaskKind,
    get_next_station_index,
    is_timed_task,
    push_robot,
    start_task,
)
from coordinator.dispatch.stations import release_station_slot
from regions.dynamics.pibt import boost_priority
from regions.dynamics.reachability import can_reach
from worlds.events import NEVER
from worlds.jit import inlined, kernel
from worlds.motion import TransitionModel

# A robot that leaves a station has priority over inbound robots for this many ticks at junctions.
STATION_EXIT_BOOST_TICKS = 3


@kernel
def update_tasks(
    state: DispatchState,
    estimator: DistanceEstimator,
    transition_model: TransitionModel,
    priority_states: np.ndarray,
    has_arrived: np.ndarray,
    tick: int,
) -> None:
    """Advance every task, release the orders that are due, and rebuild the idle lists.

    Sets `has_arrived`, (robots,) bool, to whether each robot reached a stop in this tick.
    """
    totals = state.totals[0]
    totals.handover_count = 0
    for robot in range(len(state.tasks)):
        _count_task_tick(totals, state.tasks[robot])
        drain_battery(state, state.tasks[robot])

    for robot in range(len(state.tasks)):
        task, kinematic_state = state.tasks[robot], state.kinematic_states[robot]
        is_at_goal = kinematic_state.cell == task.goal
        has_arrived[robot] = (
            task.kind == TaskKind.TRAVELLING and is_at_goal and task.start_tick < tick
        )
        if has_arrived[robot]:
            _start_loading(state, robot, tick)
        elif task.kind == TaskKind.TO_CHARGER and is_at_goal:
            start_charging(state, robot, tick)
        elif task.kind == TaskKind.TO_RENDEZVOUS:
            hand_over_if_adjacent(state, transition_model, robot, tick)

        if is_timed_task(task):
            totals.last_progress_tick = totals.last_service_tick = tick
            if kinematic_state.busy_until_tick <= tick:
                _finish_timed_task(state, estimator, priority_states[robot], robot, tick)
        elif (
            task.kind == TaskKind.AWAITING_PATH
            or back_off_if_timed_out(state, robot, tick)
            or _is_goal_unreachable(state, robot)
        ):
            _release_reservation(state, estimator, robot, tick)
            start_next_task(state, estimator, robot, tick)

    release_due_orders(state, tick)
    _collect_idle_robots(state, estimator, tick)


@inlined
def _count_task_tick(totals: np.record, task: np.record) -> None:
    if is_charging_task(task):
        totals.charging_ticks += 1
    elif task.kind not in (TaskKind.IDLE, TaskKind.OUT_OF_SERVICE):
        totals.working_ticks += 1


@inlined
def _start_loading(state: DispatchState, robot: int, tick: int) -> None:
    task, kinematic_state = state.tasks[robot], state.kinematic_states[robot]
    dwell_ticks = state.order_stops.dwell_ticks[state.order_progress[task.order].stop_index]
    kinematic_state.busy_until_tick = max(kinematic_state.busy_until_tick, tick) + dwell_ticks
    start_task(task, TaskKind.LOADING, NONE, tick)


@inlined
def _finish_timed_task(
    state: DispatchState,
    estimator: DistanceEstimator,
    priority_state: np.record,
    robot: int,
    tick: int,
) -> None:
    task = state.tasks[robot]
    if task.kind == TaskKind.CHARGING:
        finish_charging(state, task)
    elif task.kind == TaskKind.LOADING:
        station_index = get_next_station_index(state, task.order)
        complete_stop(state, task.order, tick)
        release_station_slot(state, estimator, station_index, tick)
        if state.stations[station_index].inbound_count > 0:
            boost_priority(priority_state, tick, STATION_EXIT_BOOST_TICKS)
    start_next_task(state, estimator, robot, tick)


@inlined
def _is_goal_unreachable(state: DispatchState, robot: int) -> bool:
    cell, goal = state.kinematic_states[robot].cell, state.tasks[robot].goal
    return goal != NONE and not can_reach(state.reachability, cell, goal)


@inlined
def _release_reservation(
    state: DispatchState, estimator: DistanceEstimator, robot: int, tick: int
) -> None:
    """Release the station slot, charger or gate that `robot` is travelling to."""
    task = state.tasks[robot]
    if task.kind == TaskKind.TRAVELLING:
        release_station_slot(state, estimator, get_next_station_index(state, task.order), tick)
    elif task.kind == TaskKind.TO_CHARGER:
        release_charger(state, task)
    elif task.kind == TaskKind.TO_RENDEZVOUS:
        cancel_rendezvous(state, task, tick)


@inlined
def _collect_idle_robots(state: DispatchState, estimator: DistanceEstimator, tick: int) -> None:
    """Send idle robots with a low battery to charge, and list the others by home territory."""
    for territory in range(len(state.idle_list_heads)):
        state.idle_list_heads[territory] = NONE
    for offset in range(len(state.tasks)):
        robot = (offset + tick) % len(state.tasks)  # round-robin, for fair access to chargers
        task = state.tasks[robot]
        if task.kind == TaskKind.IDLE and is_battery_low(state, task):
            start_task(task, TaskKind.AWAITING_CHARGER, NONE, tick)
        if task.kind == TaskKind.AWAITING_CHARGER:
            request_charger(state, estimator, robot, tick)
        elif task.kind == TaskKind.IDLE:
            _add_idle_robot(state, robot)


@inlined
def _add_idle_robot(state: DispatchState, robot: int) -> None:
    """Add `robot` to its home territory's idle list, if it can reach that territory."""
    task, cell = state.tasks[robot], state.kinematic_states[robot].cell
    territories = state.territories
    if not state.parameters.is_relay_mode and territories.cell_territory[cell] != NONE:
        task.home_territory = territories.cell_territory[cell]
    if task.home_territory == NONE:
        return
    if can_reach(state.reachability, cell, territories.centre_cells[task.home_territory]):
        push_robot(state, state.idle_list_heads, robot)


@kernel
def rebuild_assignments(
    state: DispatchState, estimator: DistanceEstimator, repair_ticks: np.ndarray, tick: int
) -> None:
    """Recompute every task, reservation and queue, after a map change or a stall.

    The caller must first clear the queues and reservations. `repair_ticks` is (robots,) int64:
    the tick at which each broken robot is repaired, or NEVER, and 0 for an operational robot.
    """
    for robot in range(len(state.tasks)):
        _interrupt_task(state, robot, repair_ticks[robot], tick)

    for robot in range(len(state.tasks)):  # restore the reservations of uninterrupted tasks
        task = state.tasks[robot]
        if task.kind == TaskKind.LOADING:
            state.stations[get_next_station_index(state, task.order)].inbound_count += 1
        elif task.kind == TaskKind.CHARGING:
            reserve_charger(state, task.partner, robot)

    for order in range(state.totals[0].released_count):
        is_open = state.deliveries[order].status == UNFINISHED
        if is_open and state.order_progress[order].carrier == NONE:
            enqueue_order(state, order)

    for robot in range(len(state.tasks)):
        if state.tasks[robot].kind == TaskKind.AWAITING_PATH:
            start_next_task(state, estimator, robot, tick)

    release_due_orders(state, tick)
    _collect_idle_robots(state, estimator, tick)


@inlined
def _interrupt_task(state: DispatchState, robot: int, repair_tick: int, tick: int) -> None:
    """Cancel the task of `robot`, and unassign its order unless that has been picked up.

    The timed task of an operational robot continues.
    """
    task, is_broken = state.tasks[robot], repair_tick != 0
    if is_timed_task(task) and not is_broken:
        return
    if task.order != NONE and not is_picked_up(state, task.order):
        state.deliveries[task.order].robot = NONE
        unassign_order(state, task.order)
    elif task.order != NONE and repair_tick == NEVER:
        end_order(state, task.order, BROKEN_DOWN)
    start_task(task, TaskKind.OUT_OF_SERVICE if is_broken else TaskKind.AWAITING_PATH, NONE, tick)
