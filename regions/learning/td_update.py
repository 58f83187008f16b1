"""The TD update: the thesis's temporal-difference rule (§4), applied after each transition.

    DG(s, a, g) := (1 − α)·DG(s, a, g) + α·(cost(s, a) + γ·min_a′ DG(s′, a′, g))

With γ < 1 this is Q-learning (§2.1) for a reward of 1 at the goal: Q = (1 − (1 − γ)·DG) / γ.
Values are fixed-point; `regions.tables` defines the terms.
"""

import numpy as np

from regions.config import evaluate_schedule
from regions.learning.counts import get_visit_count, is_action_blocked
from regions.tables.arrays import (
    NO_INDEX,
    SCOPE_PENALTY,
    UNKNOWN_VALUE,
    RegionState,
    decode_next_value,
    get_dg_start,
    get_table_row_start,
    mark_dirty,
    quantize_value,
    zero_self_distances,
)
from regions.tables.index import ZERO_DISPLACEMENT, get_region
from worlds.jit import inlined
from worlds.rng import TIE_BREAK_STREAM, hash_random_bits


@inlined
def apply_td_update(
    state: RegionState,
    local_index: int,
    action: int,
    displacement: int,
    target_index: int,
    tick: int,
) -> None:
    """Update DG(s, action, g) and V(s, g), for every target g or only for `target_index`."""
    table_index, tables, parameters = state.table_index, state.tables, state.parameters
    first_target, target_count = 0, np.int64(get_region(table_index, local_index).target_count)
    if not parameters.updates_all_goals:
        first_target, target_count = max(target_index, 0), np.int64(target_index != NO_INDEX)
    row_start = get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT)
    next_row_start = get_table_row_start(table_index, local_index, displacement)
    values = tables.value[row_start + first_target :]
    next_values = tables.value[next_row_start + first_target :]
    dg = tables.dg[get_dg_start(table_index, local_index, action) + first_target :]

    learning_rate = np.float32(evaluate_schedule(parameters.learning_rate, tick))
    discount = np.float32(parameters.discount)
    cost = np.float32(tables.cost[local_index, action] * parameters.fixed_point_scale)
    penalty = np.float32(SCOPE_PENALTY * parameters.fixed_point_scale)
    rounding_offset = _sample_rounding_offset(parameters.seed, table_index.cells[local_index], tick)
    visit_count = get_visit_count(tables.transition_counts, local_index, action)
    stay_count = tables.transition_counts[local_index, ZERO_DISPLACEMENT, action]
    if is_action_blocked(parameters, visit_count, stay_count):
        # The action will not be selected again, so its last value would otherwise persist.
        learning_rate, cost = np.float32(1), np.float32(UNKNOWN_VALUE)

    for target in range(target_count):
        estimate = np.float32(dg[target])
        next_value = decode_next_value(next_values[target], values[target], penalty)
        td_error = cost + discount * next_value - estimate
        dg[target] = quantize_value(estimate + learning_rate * td_error, rounding_offset)
    update_values_from_dg(state, local_index, first_target, target_count)  # type: ignore[arg-type]


@inlined
def _sample_rounding_offset(seed: int, cell: int, tick: int) -> float:
    """Return an offset in (0, 1) for stochastic rounding.

    Rounding to the nearest integer would discard small TD errors, and stop short of convergence.
    """
    return ((hash_random_bits(seed, ~cell, tick, TIE_BREAK_STREAM) & 63) + 0.5) / 64


@inlined
def update_values_from_dg(
    state: RegionState, local_index: int, first_target: int, target_count: int
) -> None:
    """Set V(s, g) to min_a DG(s, a, g), for `target_count` targets from `first_target`."""
    table_index, tables = state.table_index, state.tables
    stride = get_region(table_index, local_index).target_count
    table_row = tables.value[get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT) :]
    values = table_row[first_target:]
    north = tables.dg[get_dg_start(table_index, local_index, 0) + first_target :]
    south, east, west = north[stride:], north[2 * stride :], north[3 * stride :]
    for target in range(target_count):
        values[target] = min(north[target], south[target], east[target], west[target])
    zero_self_distances(table_index, local_index, table_row)
    mark_dirty(state, local_index)
