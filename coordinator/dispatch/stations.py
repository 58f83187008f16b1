"""Admission control at stations: a robot must reserve a slot before it travels to a stop.

A fixed number of slots would starve a distant station. By Little's law, keeping a station busy
takes (travel time / service time) inbound robots. The limit is that number plus a short queue.
"""

import numpy as np

from coordinator.dispatch.distances import DistanceEstimator, estimate_distance
from coordinator.dispatch.state import (
    NONE,
    STATION,
    DispatchState,
    TaskKind,
    get_next_station_index,
    get_next_stop_cell,
    pop_order,
    push_order,
    start_task,
)
from worlds.exit_masks import count_exits
from worlds.grid import MOVE_COUNT, Grid
from worlds.jit import allocating_kernel, as_read_only, inlined

DEFAULT_QUEUE_CAPACITY = 3  # robots that may queue at a station
DEAD_END_QUEUE_CAPACITY = 0.5  # the same in a dead end, where a queue blocks the exit
TRAVEL_DELAY_FACTOR = 2  # travel ticks per step of estimated distance, to allow for delays
MAX_TRAVEL_AVERAGE_WINDOW = 8  # trips in the moving average of the travel time


def build_stations(
    grid: Grid, stop_cells: np.ndarray, dwell_ticks: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return a STATION per distinct stop cell, and each stop's station index and service ticks.

    A stop occupies its station for its dwell time, one move, and the round trip of any dead end.
    """
    station_cells, station_indices = np.unique(stop_cells, return_inverse=True)
    dead_end_depths = _compute_dead_end_depths(
        as_read_only(grid.undirected_exits), as_read_only(grid.move_offsets), station_cells
    )
    service_ticks = (dwell_ticks + 1 + 2 * dead_end_depths[station_indices]).astype(np.int32)
    stations = np.zeros(len(station_cells), STATION)
    stations["cell"] = station_cells
    stations["queue_capacity"] = np.where(
        dead_end_depths > 0, DEAD_END_QUEUE_CAPACITY, DEFAULT_QUEUE_CAPACITY
    )
    stop_counts = np.bincount(station_indices)
    stations["service_ticks"] = np.bincount(station_indices, service_ticks) / stop_counts
    return stations, station_indices, service_ticks


@inlined
def has_free_slot(state: DispatchState, station_index: int) -> bool:
    station = state.stations[station_index]
    if state.parameters.max_inbound_robots != 0:
        return station.inbound_count < state.parameters.max_inbound_robots
    slot_count = station.queue_capacity + station.mean_travel_ticks / station.service_ticks
    return station.inbound_count < slot_count


@inlined
def request_station_slot(
    state: DispatchState, estimator: DistanceEstimator, robot: int, tick: int
) -> None:
    """Reserve a slot and send `robot` to its order's next stop, or queue it for a free slot."""
    task = state.tasks[robot]
    station_index = get_next_station_index(state, task.order)
    if not has_free_slot(state, station_index):
        start_task(task, TaskKind.AWAITING_SLOT, NONE, tick)
        push_order(state, state.slot_queues[station_index], task.order)
        return
    station, stop_cell = state.stations[station_index], get_next_stop_cell(state, task.order)
    distance = estimate_distance(estimator, state.kinematic_states[robot].cell, stop_cell)
    travel_ticks = TRAVEL_DELAY_FACTOR * distance
    window_size = min(station.inbound_count + 1, MAX_TRAVEL_AVERAGE_WINDOW)
    station.mean_travel_ticks += (travel_ticks - station.mean_travel_ticks) / window_size
    station.inbound_count += 1
    start_task(task, TaskKind.TRAVELLING, stop_cell, tick)


@inlined
def release_station_slot(
    state: DispatchState, estimator: DistanceEstimator, station_index: int, tick: int
) -> None:
    """Release one slot. Waiting robots get free slots before unassigned orders do."""
    state.stations[station_index].inbound_count -= 1
    queue = state.slot_queues[station_index]
    while queue.head != NONE and has_free_slot(state, station_index):
        order = pop_order(state, queue)
        request_station_slot(state, estimator, state.order_progress[order].carrier, tick)
    requeue_deferred_order(state, station_index)


@inlined
def requeue_deferred_order(state: DispatchState, station_index: int) -> None:
    """If the station has a free slot, return its first deferred order to the assignment queue."""
    queue = state.deferred_queues[station_index]
    if queue.head != NONE and has_free_slot(state, station_index):
        territory = state.territories.cell_territory[state.stations[station_index].cell]
        push_order(state, state.assignment_queues[territory], pop_order(state, queue))


@allocating_kernel
def _compute_dead_end_depths(
    exits: np.ndarray, move_offsets: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """Return the steps from each of `cells` to the junction that opens its dead-end corridor.

    The depth is 0 for a cell that is not in a one-cell-wide dead end. `exits` has a bit mask of
    the undirected edges of each grid cell.
    """
    depths = np.zeros(len(cells), np.int32)
    for index, start_cell in enumerate(cells):
        degree = count_exits(exits[start_cell])
        if degree > 2:
            continue
        closed_end_count, junction_distance = 2 - degree, 0
        for first_move in range(MOVE_COUNT):
            if not exits[start_cell] >> first_move & 1:
                continue
            cell, move, distance = start_cell + move_offsets[first_move], first_move, 1
            while count_exits(exits[cell]) == 2 and cell != start_cell:
                forward_bit = exits[cell] & ~(1 << (move ^ 1))  # `move ^ 1` is the reverse move
                move = (forward_bit > 1) + (forward_bit > 2) + (forward_bit > 4)  # its log2
                cell, distance = cell + move_offsets[move], distance + 1
            if count_exits(exits[cell]) == 1:
                closed_end_count += 1
            else:
                junction_distance = distance
        depths[index] = junction_distance if closed_end_count else 0
    return depths
