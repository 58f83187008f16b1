"""The thesis's routing (§5.2.1, §9.1.3, §10.2.1): a robot's region determines its next landmark.

Γ(l₁, l₂, l₃) is computed as D(l₁, l₂) + Γ(l₂, l₃), where D is the table row of l₁'s cell.
In this module `source` is the landmark of the robot's region, and `destination` is the landmark
that it is routed to.
"""

import math

import numpy as np

from regions.config import ExplorationConfig, evaluate_schedule
from regions.gamma import (
    UNREACHABLE,
    Gamma,
    Levels,
    find_goal_column,
    find_group_column,
    get_gamma_distance,
)
from regions.tables.arrays import (
    NO_INDEX,
    UNKNOWN_VALUE,
    RegionState,
    find_key,
    get_table_row_start,
)
from regions.tables.index import ZERO_DISPLACEMENT, get_region
from worlds.jit import inlined
from worlds.rng import EXPLORATION_STREAM, sample_uniform

GREEDY = -1  # as a robot id: select without exploration


@inlined
def select_thesis_target(
    state: RegionState, local_index: int, goal: int, robot: int, tick: int
) -> tuple[int, int]:
    """Return a target index or NO_INDEX, and the fixed-point distance from the target to `goal`."""
    table_index, cell = state.table_index, state.table_index.cells[local_index]
    region = get_region(table_index, local_index)
    source, destination = table_index.region_of[cell], table_index.to_region_of[goal]
    keys = table_index.target_keys[region.target_start :]
    if (
        destination == source
        or destination == table_index.to_region_of[cell]
        or tick < state.parameters.flat_routing_end_tick
    ):
        goal_key = table_index.landmark_count + goal
        return find_key(keys, region.landmark_count, region.target_count, goal_key), 0
    is_in_rings = find_key(keys, 0, region.landmark_count, destination) != NO_INDEX
    subgoal = _find_subgoal(state.gamma, source, destination, is_in_rings)
    return _select_next_landmark(state, region, subgoal, robot, tick)


@inlined
def _find_subgoal(gamma: Gamma, source: int, destination: int, is_in_rings: bool) -> int:
    """Descend the hierarchy, replacing `destination` by a nearer representative at each level.

    The descent starts at the lowest level at which the two landmarks share a group, or lie in
    adjacent children. With one level, the result is `destination`.
    """
    levels, top_level = gamma.levels, 0
    is_adjacent = is_in_rings and _is_group_adjacent(levels, 0, source, destination)
    while (
        not is_adjacent and levels.group[top_level, source] != levels.group[top_level, destination]
    ):
        is_adjacent = _is_group_adjacent(levels, top_level, source, destination)
        top_level += 1
    for level in range(top_level, 0, -1):
        destination = _find_next_representative(gamma, level, source, destination)
    return destination


@inlined
def _find_next_representative(gamma: Gamma, level: int, source: int, destination: int) -> int:
    """Return the representative of the next group of `level - 1` on the path to `destination`."""
    levels, offsets = gamma.levels, gamma.levels.neighbour_offsets
    source_group = levels.group[level - 1, source]
    destination_group = levels.group[level - 1, destination]
    best_landmark, min_cost = destination, 2**62
    for group in levels.neighbours[offsets[source_group] : offsets[source_group + 1]]:
        landmark = levels.representatives[group]
        cost = _get_landmark_distance(gamma, level, levels.representatives[source_group], landmark)
        cost += _get_landmark_distance(gamma, level, landmark, destination)
        # The hop count takes precedence. Γ between representatives may run through any landmarks,
        # so by itself it could give cycles.
        cost += levels.hop_counts[group, destination_group] * 2**32
        if (
            group != source_group
            and cost < min_cost
            and _is_in_endpoint_groups(levels, level, source, landmark, destination)
        ):
            best_landmark, min_cost = landmark, cost
    return best_landmark


@inlined
def _select_next_landmark(
    state: RegionState, region: np.record, destination: int, robot: int, tick: int
) -> tuple[int, int]:
    """Return the target index of the l that minimizes D(source, l) + Γ(l, destination), and Γ."""
    table_index, parameters = state.table_index, state.parameters
    exploration, seed = parameters.landmark_exploration, parameters.seed
    row_start = get_table_row_start(table_index, region.landmark_local_index, ZERO_DISPLACEMENT)
    distances = state.tables.value[row_start:]
    is_exploring = exploration.is_enabled and robot != GREEDY
    is_random_choice = False
    if is_exploring:
        exploitation = evaluate_schedule(exploration.exploitation, tick)
        is_random_choice = sample_uniform(seed, ~robot, tick, EXPLORATION_STREAM) >= exploitation
    source = table_index.target_keys[region.target_start + region.landmark_column]

    best_index, min_score, distance_after_target = NO_INDEX, np.inf, 0
    for index in range(region.landmark_count):
        landmark = table_index.target_keys[region.target_start + index]
        if landmark == source:
            continue
        if not _is_in_endpoint_groups(state.gamma.levels, 0, source, landmark, destination):
            continue
        remaining = _get_landmark_distance(state.gamma, 0, landmark, destination)
        is_known = distances[index] < UNKNOWN_VALUE and remaining < UNREACHABLE
        score = np.inf
        if is_known:
            score = (distances[index] + remaining) / parameters.fixed_point_scale
        if is_exploring:
            uniform = sample_uniform(seed, ~(robot + ((index + 1) << 32)), tick, EXPLORATION_STREAM)
            if is_random_choice:
                score = uniform
            else:
                crossing_count = state.tables.crossing_counts[region.edge_start + index, 0]
                score = _apply_exploration(exploration, score, crossing_count, uniform)
        if score < min_score:
            best_index, min_score = index, score
            distance_after_target = remaining if is_known else 0
    return best_index, distance_after_target


@inlined
def _apply_exploration(
    exploration: ExplorationConfig, score: float, crossing_count: int, uniform: float
) -> float:
    """Add Gumbel noise to `score`, or subtract UE's bonus c₁ / TF (chapter 7).

    Under UE, edges that have never been crossed come first, in random order.
    """
    if exploration.uses_boltzmann:
        return score + exploration.temperature * math.log(-math.log(uniform))
    if crossing_count:
        return score - exploration.confidence / crossing_count
    return -1e6 * uniform if exploration.confidence else score


@inlined
def _is_group_adjacent(levels: Levels, level: int, landmark: int, other_landmark: int) -> bool:
    """Return whether the two landmarks' groups at `level` are equal or adjacent."""
    group_of = levels.group[level]
    return find_group_column(levels, group_of[landmark], group_of[other_landmark]) >= 0


@inlined
def _is_in_endpoint_groups(
    levels: Levels, level: int, source: int, landmark: int, destination: int
) -> bool:
    """Return whether `landmark` is in the group of `source` or of `destination`, at `level`.

    A third group would not use this subgoal, and might route the robot back (§10.2.2).
    """
    group_of = levels.group[level]
    return group_of[landmark] == group_of[source] or group_of[landmark] == group_of[destination]


@inlined
def _get_landmark_distance(gamma: Gamma, level: int, landmark: int, destination: int) -> int:
    """Return Γ(landmark, destination) as stored at `level`, or UNREACHABLE."""
    column = find_goal_column(gamma.levels, level, gamma.levels.group[level, landmark], destination)
    return get_gamma_distance(gamma, landmark, column)
