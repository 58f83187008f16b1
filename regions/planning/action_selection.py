"""Action selection: scoring a robot's moves towards its target, and exploration.

A score is in steps, and lower is better. The exploration policies are Boltzmann, ε-greedy, and
uncertainty estimation (UE), which is a count-based bonus (thesis §4.2, chapter 7).
"""

import math

import numpy as np

from regions.config import evaluate_schedule
from regions.learning.counts import is_action_blocked, prefetch_counts
from regions.tables.arrays import NO_INDEX, OUT_OF_SCOPE, SCOPE_PENALTY, RegionState, get_dg_start
from regions.tables.index import DISPLACEMENT_COUNT, ZERO_DISPLACEMENT
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import inlined, prefetch_element
from worlds.rng import EXPLORATION_STREAM, TIE_BREAK_STREAM, hash_random_bits, sample_uniform

WAIT_SCORE = 3.0  # steps; slightly worse than a move away from the target, so queues keep moving
MIN_ACTION_VISITS = 4  # without a map prior, an action's score is used only after this many visits
_COUNT_SHIFT = 40  # a packed sum has Σ count·V below this bit, and Σ count from this bit up

type ActionVisitCounts = tuple[int, int, int, int]


@inlined
def score_moves(
    state: RegionState, local_index: int, target_index: int, scores: np.ndarray
) -> ActionVisitCounts:
    """Set `scores[a]` to DG(s, a, target) − V(s, target), and return each move's visit count.

    A blocked move scores infinity. If `target_index` is NO_INDEX, every other move scores 1.
    Under the counting rule DG is not stored, and is a one-step lookahead through the counts.
    """
    table_index, tables, parameters = state.table_index, state.tables, state.parameters
    counts, entry = tables.transition_counts, table_index.cell_entries[local_index]
    region = table_index.regions[entry.region]
    target_values = tables.value[region.value_start + max(target_index, 0) :]
    stride = np.uint32(region.target_count)
    value = np.int64(target_values[entry.table_rows[ZERO_DISPLACEMENT] * stride])
    scope_correction = value + np.int64(SCOPE_PENALTY * parameters.fixed_point_scale) - OUT_OF_SCOPE

    # One multiplication per action and displacement accumulates both parts of a packed sum.
    north = south = east = west = 0
    for displacement in range(DISPLACEMENT_COUNT):
        next_value = np.int64(target_values[entry.table_rows[displacement] * stride])
        is_out_of_scope = (next_value + 1) >> 16  # a branch here is often mispredicted
        packed_term = next_value + is_out_of_scope * scope_correction + (1 << _COUNT_SHIFT)
        north += counts[local_index, displacement, 0] * packed_term
        south += counts[local_index, displacement, 1] * packed_term
        east += counts[local_index, displacement, 2] * packed_term
        west += counts[local_index, displacement, 3] * packed_term

    inverse_scale = np.float32(1 / parameters.fixed_point_scale)
    for action, packed_sum in enumerate((north, south, east, west)):
        visit_count = packed_sum >> _COUNT_SHIFT
        value_sum = packed_sum & ((1 << _COUNT_SHIFT) - 1)
        if target_index == NO_INDEX:
            score = np.float32(1)
        elif parameters.uses_td_rule:
            dg = tables.dg[get_dg_start(table_index, local_index, action) + target_index]
            score = np.float32(dg - value) * inverse_scale
        else:
            total_change = np.float32(value_sum - value * visit_count)
            mean_change = total_change / np.float32(max(visit_count, 1))
            score = tables.cost[local_index, action] + mean_change * inverse_scale
        stay_count = counts[local_index, ZERO_DISPLACEMENT, action]
        is_blocked = is_action_blocked(parameters, visit_count, stay_count)
        # A robot with neither a map prior nor a target retries blocked moves.
        is_blocked &= parameters.has_map_prior | (target_index != NO_INDEX)
        scores[action] = np.float32(np.inf) if is_blocked else score
    scores[WAIT] = WAIT_SCORE
    return north >> _COUNT_SHIFT, south >> _COUNT_SHIFT, east >> _COUNT_SHIFT, west >> _COUNT_SHIFT


@inlined
def prefetch_scores(state: RegionState, local_index: int, target_index: int) -> None:
    """Prefetch the values and counts that `score_moves` reads: it is memory-bound."""
    entry = state.table_index.cell_entries[local_index]
    region = state.table_index.regions[entry.region]
    for displacement in range(DISPLACEMENT_COUNT):
        row_offset = entry.table_rows[displacement] * region.target_count
        prefetch_element(state.tables.value, region.value_start + target_index + row_offset)
    prefetch_counts(state, local_index)


@inlined
def select_move(
    state: RegionState, scores: np.ndarray, visit_counts: ActionVisitCounts, robot: int, tick: int
) -> int:
    """Return the move to request. Exploration modifies `scores`, so that move has the lowest."""
    parameters, exploration = state.parameters, state.parameters.move_exploration
    if parameters.has_map_prior:
        min_visits = 0
    elif parameters.uses_scouting:
        min_visits = MIN_ACTION_VISITS
    else:
        min_visits = 1
    seed, exploitation = parameters.seed, evaluate_schedule(exploration.exploitation, tick)
    if exploration.uses_boltzmann and (parameters.uses_td_rule or min(visit_counts) >= min_visits):
        _add_gumbel_noise(scores, exploration.temperature, seed, robot, tick)
    elif exploitation < 1 and sample_uniform(seed, robot, tick, EXPLORATION_STREAM) >= exploitation:
        random_move = hash_random_bits(seed, robot, tick, EXPLORATION_STREAM) & 3
        scores[random_move] = -1e6
    elif exploration.is_enabled:
        for move in range(MOVE_COUNT):
            if visit_counts[move] < min_visits:  # these come first, the least visited first
                scores[move] = 1e4 * (visit_counts[move] - MIN_ACTION_VISITS)
            else:
                scores[move] -= np.float32(exploration.confidence) / np.float32(visit_counts[move])
    return find_best_move(scores, hash_random_bits(seed, robot, tick, TIE_BREAK_STREAM))


@inlined
def find_best_move(scores: np.ndarray, tie_break_bits: int) -> int:
    """Return the move with the lowest score, or WAIT if all are infinite.

    The two low bits of `tie_break_bits` permute the order in which ties are resolved.
    """
    best_move, min_score = WAIT, np.float32(np.inf)
    for rank in range(MOVE_COUNT):
        move = (tie_break_bits ^ rank) & 3
        best_move += (move - best_move) * (scores[move] < min_score)  # branch-free assignment
        min_score = min(min_score, scores[move])
    return best_move


@inlined
def _add_gumbel_noise(
    scores: np.ndarray, temperature: float, seed: int, robot: int, tick: int
) -> None:
    """Gumbel-max sampling: the argmin then has the Boltzmann distribution, ∝ exp(−DG / T)."""
    for move in range(MOVE_COUNT):
        uniform = sample_uniform(seed, robot * MOVE_COUNT + move, tick, EXPLORATION_STREAM)
        scores[move] += temperature * math.log(-math.log(uniform))
