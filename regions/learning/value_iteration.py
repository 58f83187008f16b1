"""The counting rule: value iteration over the transition model estimated from the counts.

A sweep applies the Bellman backup to each cell s of a region, in place (Gauss-Seidel order):

    V(s, g) := min_a DG(s, a, g)
    DG(s, a, g) = (n·cost(s, a) + Σ count(s, a, s′)·V(s′, g)) / (n − count(s, a, s))

Here n is the visit count of (s, a), and the sum is over s′ ≠ s: self-transitions are solved for
in closed form. Values are fixed-point; `regions.tables` defines the terms.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from regions.learning.counts import get_visit_count
from regions.tables.arrays import (
    SCOPE_PENALTY,
    UNKNOWN_VALUE,
    VECTOR_WIDTH,
    RegionState,
    decode_next_value,
    get_dg_start,
    get_table_row_start,
    mark_dirty,
    quantize_value,
    zero_self_distances,
)
from regions.tables.index import DISPLACEMENT_COUNT, ZERO_DISPLACEMENT
from worlds.grid import MOVE_COUNT
from worlds.jit import inlined, kernel

LARGE_CHANGE_THRESHOLD = 2.0  # steps
MAX_SWEEP_PASSES = 8


@kernel
def sweep_stale_regions(state: RegionState) -> None:
    for region_index in range(len(state.table_index.regions)):
        if state.tables.status[region_index].is_stale:
            sweep_region(state, region_index)


@kernel
def sweep_region(state: RegionState, region_index: int) -> None:
    """Back up all cells of a region, in alternating forward and backward passes.

    After two passes, a change below LARGE_CHANGE_THRESHOLD is left to propagate at the next sync.
    A larger one would misroute robots, so it causes further passes.
    """
    region, status = state.table_index.regions[region_index], state.tables.status[region_index]
    start, end = region.local_cell_start, region.local_cell_end
    scale = state.parameters.fixed_point_scale
    for pass_index in range(MAX_SWEEP_PASSES):
        max_change = 0
        for offset in range(end - start):
            local_index = end - 1 - offset if pass_index & 1 else start + offset
            change = _apply_bellman_backup(state, local_index, region.target_count)
            max_change = max(max_change, change)
        status.is_stale = max_change > state.parameters.tolerance * scale
        if not status.is_stale or (pass_index > 0 and max_change < LARGE_CHANGE_THRESHOLD * scale):
            return


@inlined
def _apply_bellman_backup(state: RegionState, local_index: int, target_count: int) -> int:
    """Set V(s, g) to min_a DG(s, a, g) for every target g. Return the largest absolute change."""
    table_index, tables = state.table_index, state.tables
    counts = tables.transition_counts
    padded_count = -(-target_count // VECTOR_WIDTH) * VECTOR_WIDTH
    new_values, dg = tables.scratch[0, :padded_count], tables.scratch[1, :padded_count]
    for target in range(padded_count):
        new_values[target] = UNKNOWN_VALUE
    for action in range(MOVE_COUNT):
        has_moved = _compute_expected_dg(state, local_index, action, dg)
        if has_moved:
            for target in range(padded_count):
                new_values[target] = min(new_values[target], dg[target])
        if state.parameters.uses_td_rule and get_visit_count(counts, local_index, action):
            # A sweep also initializes the table that the TD update starts from.
            stored_dg = tables.dg[get_dg_start(table_index, local_index, action) :]
            for target in range(target_count):
                stored_dg[target] = dg[target] if has_moved else UNKNOWN_VALUE
    zero_self_distances(table_index, local_index, new_values)

    values = tables.value[get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT) :]
    max_change = np.uint16(0)
    for target in range(target_count):
        old, new = values[target], new_values[target]
        max_change = max(max_change, np.uint16(max(new, old) - min(new, old)))
        values[target] = new
    if max_change:
        mark_dirty(state, local_index)
    return max_change  # type: ignore[return-value]


@inlined
def _compute_expected_dg(state: RegionState, local_index: int, action: int, dg: np.ndarray) -> bool:
    """Write DG(s, action, ·) to `dg`. Return False, instead, if the action has never left s."""
    table_index, tables = state.table_index, state.tables
    counts, scale = tables.transition_counts, state.parameters.fixed_point_scale
    visit_count = 0
    observed_mask = 0  # bit d is set if the non-zero displacement d has been observed
    for displacement in range(DISPLACEMENT_COUNT):
        count = counts[local_index, displacement, action]
        visit_count += count
        observed_mask |= (count > 0 and displacement != ZERO_DISPLACEMENT) << displacement
    if not observed_mask:
        return False
    moved_count = visit_count - counts[local_index, ZERO_DISPLACEMENT, action]
    cost = np.float32(tables.cost[local_index, action] * scale * visit_count / moved_count)

    if not observed_mask & (observed_mask - 1):
        # With one successor, 16-bit arithmetic suffices. OUT_OF_SCOPE becomes UNKNOWN_VALUE.
        displacement = trailing_zeros(observed_mask)
        next_values = tables.value[get_table_row_start(table_index, local_index, displacement) :]
        step_cost = quantize_value(cost)
        for target in range(len(dg)):
            dg[target] = min(next_values[target], np.uint16(UNKNOWN_VALUE - step_cost)) + step_cost
        return True

    values = tables.value[get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT) :]
    penalty = np.float32(SCOPE_PENALTY * scale)
    expected_values = tables.scratch_sums[: len(dg)]
    while observed_mask:
        displacement = trailing_zeros(observed_mask)
        observed_mask &= observed_mask - 1
        probability = np.float32(counts[local_index, displacement, action] / moved_count)
        next_values = tables.value[get_table_row_start(table_index, local_index, displacement) :]
        for target in range(len(dg)):
            next_value = decode_next_value(next_values[target], values[target], penalty)
            expected_values[target] += probability * next_value
    for target in range(len(dg)):
        dg[target] = quantize_value(cost + expected_values[target])
        expected_values[target] = 0
    return True
