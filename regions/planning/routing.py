"""Routing: the selection of a robot's target, given its goal.

Within its goal's scope, a robot's target is the goal. Elsewhere it is the landmark l that minimizes
the potential V(cell, l) + Γ(l, goal), at the lowest level of Γ that covers the goal. The potential
decreases with every step, so converged tables give no cycles. The thesis's rule (`thesis_routing`,
§5.2.1) selects the landmark per region, not per cell, and can cycle even with exact values.
"""

import numpy as np

from regions.gamma import UNREACHABLE, find_goal_column, get_gamma_distance
from regions.learning.counts import has_untried_action
from regions.planning.thesis_routing import select_thesis_target
from regions.tables.arrays import (
    NO_INDEX,
    UNKNOWN_VALUE,
    RegionState,
    find_key,
    get_table_row_start,
)
from regions.tables.index import ZERO_DISPLACEMENT, get_region
from worlds.jit import inlined

_INDEX_BITS = 16  # a packed potential has the target index in its low bits


@inlined
def select_target(
    state: RegionState, local_index: int, goal: int, robot: int, tick: int
) -> tuple[int, int]:
    """Return a target index or NO_INDEX, and the fixed-point distance from the target to `goal`."""
    if state.parameters.uses_thesis_routing:
        return select_thesis_target(state, local_index, goal, robot, tick)
    return select_potential_target(state, local_index, goal)


@inlined
def select_potential_target(state: RegionState, local_index: int, goal: int) -> tuple[int, int]:
    """Implement `select_target` by minimizing the potential."""
    table_index = state.table_index
    region = get_region(table_index, local_index)
    values = state.tables.value[get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT) :]
    keys = table_index.target_keys[region.target_start : region.target_start + region.target_count]
    goal_key = table_index.landmark_count + goal
    target_index = find_key(keys, region.landmark_count, region.target_count, goal_key)
    if target_index != NO_INDEX and values[target_index] < UNKNOWN_VALUE:
        return target_index, 0
    is_on_landmark = local_index == region.landmark_local_index
    excluded_index = region.landmark_column if is_on_landmark else NO_INDEX
    landmarks, goal_landmark = keys[: region.landmark_count], table_index.region_of[goal]
    return _find_best_landmark(state, landmarks, values, excluded_index, goal_landmark)


@inlined
def _find_best_landmark(
    state: RegionState,
    landmarks: np.ndarray,
    values: np.ndarray,
    excluded_index: int,
    goal_landmark: int,
) -> tuple[int, int]:
    """Return the index in `landmarks` with the lowest potential, and its Γ to `goal_landmark`."""
    levels = state.gamma.levels
    for level in range(len(levels.group)):
        min_packed = UNREACHABLE << _INDEX_BITS
        group, column = -1, -1
        for index in range(len(landmarks)):
            landmark = landmarks[index]
            if levels.group[level, landmark] != group:  # a group's landmarks share their columns
                group = levels.group[level, landmark]
                column = find_goal_column(levels, level, group, goal_landmark)
            is_excluded = (values[index] >= UNKNOWN_VALUE) | (index == excluded_index)
            gamma_distance = get_gamma_distance(state.gamma, landmark, column)
            potential = values[index] + gamma_distance + is_excluded * UNREACHABLE
            min_packed = min(min_packed, potential << _INDEX_BITS | index)
        min_potential, best_index = divmod(min_packed, 1 << _INDEX_BITS)
        if min_potential < UNREACHABLE:
            return best_index, min_potential - values[best_index]
    return NO_INDEX, 0


@inlined
def find_frontier_target(state: RegionState, local_index: int) -> int:
    """Return the target index of the region's frontier cell, or NO_INDEX.

    The frontier must be another cell, still have an untried action, and have a known path to it.
    """
    table_index, tables = state.table_index, state.tables
    frontier = tables.status[table_index.cell_entries[local_index].region].frontier
    if frontier < 0 or frontier == local_index:
        return NO_INDEX
    if not has_untried_action(tables.transition_counts, frontier):
        return NO_INDEX
    target_index = np.int64(table_index.cell_entries[frontier].column)
    row_start = get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT)
    is_known = tables.value[row_start + target_index] < UNKNOWN_VALUE
    return target_index if is_known else NO_INDEX  # type: ignore[return-value]
