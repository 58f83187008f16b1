"""Read-only queries of a host's learned tables. The driver submits them to every host."""

import numpy as np

from regions.host import RegionHost
from regions.learning.congestion import MOVED_COLUMN
from regions.learning.counts import build_map_prior_counts
from regions.planning.action_selection import find_best_move, score_moves
from regions.planning.routing import select_target
from regions.planning.thesis_routing import GREEDY
from regions.tables.arrays import NO_INDEX, RegionState, get_table_row_start
from regions.tables.index import ZERO_DISPLACEMENT, get_region
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import inlined, kernel

ROUTE_ESTIMATE = np.dtype(
    [
        ("distance", "f4"),  # steps to the goal, or NaN if no route is known
        ("landmark", "i4"),  # the current target, or NO_INDEX if that is not a landmark
    ]
)

type CellQueryResult = tuple[np.ndarray, np.ndarray]  # cells, and a value or row for each


def compute_route_estimates(host: RegionHost, goal: int, cell: int | None) -> CellQueryResult:
    """Return the ROUTE_ESTIMATE to `goal` from `cell` if the host owns it, or from every cell."""
    table_index = host.state.table_index
    if cell is None:
        local_indices = np.arange(table_index.owned_cell_count, dtype=np.int32)
    else:
        _, local_indices = table_index.find_owned_cells(np.array([cell]))
    estimates = np.empty(len(local_indices), ROUTE_ESTIMATE)
    _fill_route_estimates(host.state, goal, local_indices, estimates)
    return table_index.cells[local_indices], estimates


@kernel
def _fill_route_estimates(
    state: RegionState, goal: int, local_indices: np.ndarray, estimates: np.ndarray
) -> None:
    table_index = state.table_index
    for index in range(len(local_indices)):
        local_index, estimate = local_indices[index], estimates[index]
        target_index, distance_after_target = _select_greedy_target(state, local_index, goal)
        estimate.distance, estimate.landmark = np.nan, NO_INDEX
        if target_index != NO_INDEX:
            row_start = get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT)
            distance = state.tables.value[row_start + target_index] + distance_after_target
            estimate.distance = distance / state.parameters.fixed_point_scale
            region = get_region(table_index, local_index)
            if target_index < region.landmark_count:
                estimate.landmark = table_index.target_keys[region.target_start + target_index]


def compute_slip_rates(host: RegionHost, exits: np.ndarray) -> CellQueryResult:
    """Return the fraction of each cell's moves that missed the intended cell, or NaN if none."""
    state = host.state
    cells, counts = state.table_index.owned_cells, state.tables.transition_counts
    prior_count = MOVE_COUNT if state.parameters.has_map_prior else 0
    total_counts = counts.sum(axis=(1, 2), dtype=np.float32)
    is_intended = build_map_prior_counts(exits[cells])
    slip_counts = total_counts - np.einsum("cda,cda->c", counts, is_intended, dtype=np.float32)
    rates = np.full_like(total_counts, np.nan)
    np.divide(slip_counts, total_counts - prior_count, out=rates, where=total_counts > prior_count)
    return cells, rates


def compute_flow_rates(host: RegionHost, tick_count: int) -> CellQueryResult:
    """Return each cell's moves per tick, by direction.

    These are moving averages if traffic is counted, and otherwise means over `tick_count` ticks.
    """
    state, cells = host.state, host.state.table_index.owned_cells
    if host.traffic.is_enabled:
        rates = host.traffic.rates[: len(cells), MOVED_COLUMN : MOVED_COLUMN + MOVE_COUNT]
        return cells, rates.copy()
    prior_count = 1 if state.parameters.has_map_prior else 0
    move_counts = state.tables.transition_counts.sum(axis=1, dtype=np.float32) - prior_count
    return cells, move_counts.clip(0) / np.float32(max(tick_count, 1))


def compute_policy(host: RegionHost, goal: int) -> CellQueryResult:
    """Return each cell's greedy action towards `goal` as int8, or -1 where none is known."""
    cells = host.state.table_index.owned_cells
    actions = np.empty(len(cells), np.int8)
    _fill_greedy_actions(host.state, goal, np.empty(MOVE_COUNT + 1, np.float32), actions)
    return cells, actions


@kernel
def _fill_greedy_actions(
    state: RegionState, goal: int, scores: np.ndarray, actions: np.ndarray
) -> None:
    for local_index in range(len(actions)):
        target_index, _ = _select_greedy_target(state, local_index, goal)
        _score_tried_moves(state, local_index, target_index, scores)
        action = find_best_move(scores, 0)
        is_unknown = target_index == NO_INDEX or action == WAIT
        is_at_goal = state.table_index.cells[local_index] == goal
        actions[local_index] = -1 if is_unknown or is_at_goal else action


def compute_action_scores(host: RegionHost, cells: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """Return (len(cells), 5): the greedy action scores from each owned cell towards its goal."""
    scores = np.empty((len(cells), MOVE_COUNT + 1), np.float32)
    _fill_action_scores(host.state, cells, goals, scores)
    return scores


@kernel
def _fill_action_scores(
    state: RegionState, cells: np.ndarray, goals: np.ndarray, scores: np.ndarray
) -> None:
    for index in range(len(cells)):
        local_index = state.table_index.local_index_of[cells[index]]
        is_at_goal = cells[index] == goals[index]
        target_index = NO_INDEX
        if not is_at_goal:
            target_index, _ = _select_greedy_target(state, local_index, goals[index])
        _score_tried_moves(state, local_index, target_index, scores[index])
        if is_at_goal:
            scores[index, WAIT] = 0


@inlined
def _select_greedy_target(state: RegionState, local_index: int, goal: int) -> tuple[int, int]:
    """Call `select_target` without exploration, as if the flat-routing phase had ended."""
    return select_target(state, local_index, goal, GREEDY, state.parameters.flat_routing_end_tick)


@inlined
def _score_tried_moves(
    state: RegionState, local_index: int, target_index: int, scores: np.ndarray
) -> None:
    """Fill `scores`, with infinity for each move that has never been tried."""
    visit_counts = score_moves(state, local_index, target_index, scores)
    for move in range(MOVE_COUNT):
        if visit_counts[move] == 0:
            scores[move] = np.inf
