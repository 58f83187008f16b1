"""Transition counts: the learned transition model, count[cell, displacement, action]."""

import numpy as np

from regions.config import KernelParameters
from regions.tables.arrays import NO_INDEX, RegionState, find_key
from regions.tables.index import DISPLACEMENT_COUNT, ZERO_DISPLACEMENT, get_region
from worlds.grid import MOVE_COUNT
from worlds.jit import inlined, prefetch_element

COUNT_DECAY_THRESHOLD = 2_000  # visits of one action; above this, its counts are halved
BLOCKED_VISIT_THRESHOLD = 8  # visits without a move that block an action, without a map prior
MAX_COUNT = 2**16 - 1
STATUS_UPDATE_GROWTH_RATIO = 0.1  # the relative growth of a region's counts between updates


def build_map_prior_counts(exits: np.ndarray) -> np.ndarray:
    """Return (len(exits), displacements, actions): one slip-free transition per cell and action."""
    counts = np.zeros((len(exits), DISPLACEMENT_COUNT, MOVE_COUNT), np.uint16)
    for move in range(MOVE_COUNT):
        counts[:, move, move] = exits >> move & 1
        counts[:, ZERO_DISPLACEMENT, move] = 1 - counts[:, move, move]
    return counts


@inlined
def prefetch_counts(state: RegionState, local_index: int) -> None:
    """Prefetch the first and the last of a cell's transition counts."""
    counts_per_cell = DISPLACEMENT_COUNT * MOVE_COUNT
    prefetch_element(state.tables.transition_counts, local_index * counts_per_cell)
    prefetch_element(state.tables.transition_counts, (local_index + 1) * counts_per_cell - 1)


@inlined
def get_visit_count(counts: np.ndarray, local_index: int, action: int) -> int:
    """Return n(s, a): the action's counts, summed over displacements."""
    visit_count = 0
    for displacement in range(DISPLACEMENT_COUNT):
        visit_count += counts[local_index, displacement, action]
    return visit_count


@inlined
def is_action_blocked(parameters: KernelParameters, visit_count: int, stay_count: int) -> bool:
    """With scouting, an action is blocked if it has had enough visits and none left the cell."""
    min_visit_count = 1 if parameters.has_map_prior else BLOCKED_VISIT_THRESHOLD
    return parameters.uses_scouting & (visit_count == stay_count) & (visit_count >= min_visit_count)


@inlined
def has_untried_action(counts: np.ndarray, local_index: int) -> bool:
    min_visit_count = MAX_COUNT
    for action in range(MOVE_COUNT):
        min_visit_count = min(min_visit_count, get_visit_count(counts, local_index, action))
    return min_visit_count == 0


@inlined
def record_transition(state: RegionState, local_index: int, action: int, displacement: int) -> None:
    """Count one transition. The result does not depend on the order of the calls."""
    counts = state.tables.transition_counts
    status = state.tables.status[state.table_index.cell_entries[local_index].region]
    old_count = counts[local_index, displacement, action]
    counts[local_index, displacement, action] = min(old_count + 1, MAX_COUNT)
    status.new_sample_count += 1
    if old_count == 0:
        status.has_new_outcome = True


@inlined
def record_crossing(state: RegionState, local_index: int, next_region: int) -> None:
    """Count a move into `next_region`, unless that is outside the rings, as after a slip."""
    region = get_region(state.table_index, local_index)
    target_keys = state.table_index.target_keys[region.target_start :]
    target_index = find_key(target_keys, 0, region.landmark_count, next_region)
    if target_index != NO_INDEX:
        state.tables.crossing_counts[region.edge_start + target_index, 0] += 1


@inlined
def record_move_duration(state: RegionState, local_index: int, ticks_per_move: float) -> None:
    """Replace the duration term of a cell's edge costs.

    All moves from one cell in one tick have the same duration, so the order of calls is irrelevant.
    """
    tables = state.tables
    if ticks_per_move != tables.ticks_per_move[local_index]:
        for action in range(MOVE_COUNT):
            tables.cost[local_index, action] += ticks_per_move - tables.ticks_per_move[local_index]
        tables.ticks_per_move[local_index] = ticks_per_move
        tables.status[state.table_index.cell_entries[local_index].region].has_new_outcome = True


@inlined
def update_region_status(state: RegionState, region_index: int) -> None:
    """If a region has enough new samples: decay its counts, select its frontier, request a sweep.

    The *frontier* is the most visited cell with an untried action. Robots are routed to it, since
    cells that lie on no short path would otherwise never be explored.
    """
    region, status = state.table_index.regions[region_index], state.tables.status[region_index]
    has_grown = status.new_sample_count > STATUS_UPDATE_GROWTH_RATIO * status.sample_count
    if not (status.has_new_outcome or has_grown):
        return
    status.sample_count, status.new_sample_count, status.frontier = 0, 0, NO_INDEX
    status.has_new_outcome, status.is_stale = False, not state.parameters.uses_td_rule
    counts, max_visit_count = state.tables.transition_counts, 0
    for local_index in range(region.local_cell_start, region.local_cell_end):
        visit_count = 0
        for action in range(MOVE_COUNT):
            visit_count += _decay_counts(counts, local_index, action)
        status.sample_count += visit_count
        if (
            state.parameters.uses_scouting
            and visit_count > max_visit_count
            and has_untried_action(counts, local_index)
        ):
            status.frontier, max_visit_count = local_index, visit_count


@inlined
def _decay_counts(counts: np.ndarray, local_index: int, action: int) -> int:
    """Halve an action's counts while their sum exceeds COUNT_DECAY_THRESHOLD. Return the sum."""
    visit_count = get_visit_count(counts, local_index, action)
    while visit_count > COUNT_DECAY_THRESHOLD:
        visit_count = 0
        for displacement in range(DISPLACEMENT_COUNT):
            counts[local_index, displacement, action] >>= 1
            visit_count += counts[local_index, displacement, action]
    return visit_count
