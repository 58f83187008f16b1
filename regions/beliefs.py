"""Localization under sensor noise: a Bayes filter per robot, and QMDP action scores.

A reading is at most one cell from the true cell, so a belief over five cells is exact. Its
*support* is indexed by action: the four cells adjacent to the latest reading, then the reading.

    b′(s′) ∝ P(reading | s′) · Σ_s P(s′ | s, a) · b(s)

All other code treats a robot as being on its most likely cell. P(s′ | s, a) is learned: it is the
region's counts for s, with a prior from the robot's own estimate of its slip rate. Regions count a
transition sampled from the posterior, not the change of reading, so sensor error is not learned
as slip.
"""

from typing import NamedTuple, Self

import numpy as np

from regions.config import RegionConfig
from regions.learning.counts import get_visit_count
from regions.learning.transitions import learn_from_transition
from regions.planning.action_selection import find_best_move, score_moves
from regions.robots import RobotBuffers
from regions.tables.arrays import NO_INDEX, OUT_OF_SCOPE, RegionState, get_table_row_start
from regions.tables.index import ZERO_DISPLACEMENT, compute_displacement_offsets, get_displacement
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import as_read_only, inlined, kernel
from worlds.rng import BACKWARD_SAMPLING_STREAM, TIE_BREAK_STREAM, hash_random_bits, sample_uniform
from worlds.sensor import Sensor, compute_reading_likelihood

BELIEF_SUPPORT_SIZE = MOVE_COUNT + 1
SLIP_RATES = tuple(tenths / 10 for tenths in range(10))  # each robot has a posterior over these
SLIP_PROBABILITY_SMOOTHING = 1e-4  # added to that posterior at every move, as slip varies by cell
STALL_PROBABILITY = 0.002  # the assumed probability that an unmapped obstacle stops a move
SLIP_PRIOR_PSEUDOCOUNT = 40  # the weight of a robot's estimate, relative to a cell's counts
MIN_BELIEF_WEIGHT = 0.05  # QMDP ignores a cell with a lower probability
BLOCKED_MOVE_SCORE = 1.5  # steps; QMDP's score for a move into a wall

BELIEF = np.dtype(
    [
        ("reading", "i4"),  # the latest
        ("weights", "f4", BELIEF_SUPPORT_SIZE),  # the probability of each cell of the support
        ("slip_rate_probabilities", "f4", len(SLIP_RATES)),
    ]
)


class Beliefs(NamedTuple):
    """A host's beliefs, with the sensor model and the scratch arrays of the filter."""

    robots: np.ndarray  # (all robots,) BELIEF, by id; valid only for robots on this host
    sampled_transitions: np.ndarray  # (all robots, 2) int32; scratch: (cell, next cell), by id
    joint_weights: np.ndarray  # (support, support) float64; scratch: ∝ P(s, s′ | reading)
    scores: np.ndarray  # (2, actions) float32; scratch
    sensor: Sensor
    exits: np.ndarray  # (cells,) uint8; as in Grid, with thin walls only under a map prior
    displacement_offsets: np.ndarray  # (displacements,) int32
    uses_raw_readings: bool  # robots act on their readings, not on their beliefs

    @classmethod
    def from_region_config(cls, region_config: RegionConfig) -> Self:
        grid, sensor_config = region_config.grid, region_config.sensor_config
        assert sensor_config
        known_grid = grid if region_config.parameters.has_map_prior else grid.barrier_free_grid
        return cls(
            robots=np.zeros(sensor_config.robot_count, BELIEF),
            sampled_transitions=np.zeros((sensor_config.robot_count, 2), np.int32),
            joint_weights=np.zeros((BELIEF_SUPPORT_SIZE, BELIEF_SUPPORT_SIZE)),
            scores=np.zeros((2, MOVE_COUNT + 1), np.float32),
            sensor=Sensor.from_grid(grid, sensor_config.noise),
            exits=as_read_only(known_grid.exits),
            displacement_offsets=compute_displacement_offsets(grid),
            uses_raw_readings=sensor_config.uses_raw_readings,
        )


def create_point_beliefs(cells: np.ndarray) -> np.ndarray:
    """Return a BELIEF with probability 1 on each of `cells`, and a uniform slip-rate prior."""
    beliefs = np.zeros(len(cells), BELIEF)
    beliefs["reading"], beliefs["weights"][:, WAIT] = cells, 1
    beliefs["slip_rate_probabilities"] = 1 / len(SLIP_RATES)
    return beliefs


# The Bayes filter


@kernel
def update_beliefs(
    state: RegionState, beliefs: Beliefs, buffers: RobotBuffers, results: np.ndarray, tick: int
) -> None:
    """Filter the readings in `results`, replace them with the most likely cells, and learn."""
    region_of = state.table_index.region_of
    robots = buffers.robots[: buffers.counters[0].robot_count]
    for index in range(len(robots)):
        robot, result = robots[index], results[index]
        belief, reading = beliefs.robots[robot.id], result.cell
        total_weight = _compute_joint_weights(state, beliefs, robot, result)
        uniform = sample_uniform(state.parameters.seed, robot.id, tick, BACKWARD_SAMPLING_STREAM)
        transition = beliefs.sampled_transitions[robot.id]
        _sample_transition(beliefs, belief, reading, uniform * total_weight, transition)
        most_likely_index = _store_posterior(beliefs, belief, reading, total_weight)
        if not beliefs.uses_raw_readings:
            result.cell = reading + beliefs.sensor.action_offsets[most_likely_index]
    # The filter reads the counts. Updating them afterwards makes it independent of robot order.
    for index in range(len(robots)):
        cell, next_cell = beliefs.sampled_transitions[robots[index].id]
        if cell != NO_INDEX and region_of[cell] == region_of[robots[index].cell]:
            learn_from_transition(state, cell, next_cell, results[index], tick)


@inlined
def _compute_joint_weights(
    state: RegionState, beliefs: Beliefs, robot: np.record, result: np.record
) -> float:
    """Fill `joint_weights` with P(reading | s′)·P(s′ | s, a)·b(s), and return their sum.

    This also updates the robot's posterior over slip rates.
    """
    belief, offsets, action = beliefs.robots[robot.id], beliefs.sensor.action_offsets, result.action
    slip_rate = total_weight = no_slip_likelihood = slip_likelihood = 0.0
    for index in range(len(SLIP_RATES)):
        slip_rate += SLIP_RATES[index] * belief.slip_rate_probabilities[index]
    for next_index in range(BELIEF_SUPPORT_SIZE):
        next_cell = result.cell + offsets[next_index]
        likelihood = compute_reading_likelihood(beliefs.sensor, result.cell, next_index)
        likelihood *= (next_cell == robot.goal) == result.is_at_goal  # observed without noise
        for index in range(BELIEF_SUPPORT_SIZE):
            cell, weight = belief.reading + offsets[index], likelihood * belief.weights[index]
            if action == WAIT:
                weight *= cell == next_cell
            elif weight > 0:
                if_no_slip, if_slip = _compute_move_probabilities(beliefs, cell, action, next_cell)
                no_slip_likelihood += weight * if_no_slip
                slip_likelihood += weight * if_slip
                prior = (1 - slip_rate) * if_no_slip + slip_rate * if_slip
                prior += STALL_PROBABILITY * (cell == next_cell)
                weight *= _estimate_transition_probability(
                    state, beliefs, robot.cell, cell, action, next_cell, prior
                )
            beliefs.joint_weights[index, next_index] = weight
            total_weight += weight
    if no_slip_likelihood + slip_likelihood > 0:
        _update_slip_posterior(belief.slip_rate_probabilities, no_slip_likelihood, slip_likelihood)
    return total_weight


@inlined
def _compute_move_probabilities(
    beliefs: Beliefs, cell: int, action: int, next_cell: int
) -> tuple[bool, float]:
    """Return P(next_cell | cell, action) given no slip, and given a slip in a random direction."""
    intended_cell, match_count = _predict_next_cell(beliefs, cell, action), 0
    for move in range(MOVE_COUNT):
        match_count += _predict_next_cell(beliefs, intended_cell, move) == next_cell
    return intended_cell == next_cell, match_count / MOVE_COUNT


@inlined
def _estimate_transition_probability(
    state: RegionState,
    beliefs: Beliefs,
    robot_cell: int,
    cell: int,
    action: int,
    next_cell: int,
    prior: float,
) -> float:
    """Combine `prior` with the counts of `cell`, if that is in the region of `robot_cell`."""
    table_index, counts = state.table_index, state.tables.transition_counts
    if prior == 0 or table_index.region_of[cell] != table_index.region_of[robot_cell]:
        return prior
    local_index = table_index.local_index_of[cell]
    count = counts[local_index, _find_displacement(state, beliefs, next_cell - cell), action]
    visit_count = get_visit_count(counts, local_index, action)
    return (count + SLIP_PRIOR_PSEUDOCOUNT * prior) / (visit_count + SLIP_PRIOR_PSEUDOCOUNT)


@inlined
def _update_slip_posterior(
    probabilities: np.ndarray, no_slip_likelihood: float, slip_likelihood: float
) -> None:
    """Apply Bayes' rule to the distribution over SLIP_RATES, in place."""
    total, likelihood_sum = 0.0, no_slip_likelihood + slip_likelihood
    for index in range(len(SLIP_RATES)):
        likelihood = no_slip_likelihood + SLIP_RATES[index] * (slip_likelihood - no_slip_likelihood)
        prior = probabilities[index] + SLIP_PROBABILITY_SMOOTHING
        probabilities[index] = prior * likelihood / likelihood_sum
        total += probabilities[index]
    for index in range(len(SLIP_RATES)):
        probabilities[index] /= total


@inlined
def _sample_transition(
    beliefs: Beliefs, belief: np.record, reading: int, threshold: float, transition: np.ndarray
) -> None:
    """Write the (cell, next cell) at which the cumulative `joint_weights` exceed `threshold`.

    If they never do, `transition[0]` is NO_INDEX.
    """
    offsets = beliefs.sensor.action_offsets
    transition[0] = NO_INDEX
    for index in range(BELIEF_SUPPORT_SIZE):
        for next_index in range(BELIEF_SUPPORT_SIZE):
            threshold -= beliefs.joint_weights[index, next_index]
            if threshold < 0:
                transition[0] = belief.reading + offsets[index]
                transition[1] = reading + offsets[next_index]
                return


@inlined
def _store_posterior(beliefs: Beliefs, belief: np.record, reading: int, total_weight: float) -> int:
    """Marginalize `joint_weights` into `belief`, and return the most likely support index.

    If no transition is consistent with the reading, the belief is reset to the sensor model.
    """
    belief.reading, best_index = reading, WAIT
    for next_index in range(BELIEF_SUPPORT_SIZE - 1, -1, -1):
        weight = 0.0
        for index in range(BELIEF_SUPPORT_SIZE):
            weight += beliefs.joint_weights[index, next_index]
        if total_weight > 0:
            belief.weights[next_index] = weight / total_weight
            if belief.weights[next_index] > belief.weights[best_index]:
                best_index = next_index
        else:
            likelihood = compute_reading_likelihood(beliefs.sensor, reading, next_index)
            belief.weights[next_index] = likelihood
    return best_index


# QMDP


@kernel
def compute_qmdp_scores(
    state: RegionState, beliefs: Beliefs, buffers: RobotBuffers, tick: int
) -> None:
    """Average the scores of each action request over the robot's belief, and reselect its move.

    Differences from the most likely cell's scores are added, which preserves exploration terms.
    """
    base_scores, cell_scores = beliefs.scores[0], beliefs.scores[1]
    for index in range(buffers.counters[0].robot_count):
        robot, request = buffers.robots[index], buffers.action_requests[index]
        if request.action == WAIT or robot.target_index == NO_INDEX:
            continue
        belief, has_alternatives = beliefs.robots[robot.id], False
        for support_index in range(BELIEF_SUPPORT_SIZE):
            cell = belief.reading + beliefs.sensor.action_offsets[support_index]
            weight = belief.weights[support_index]
            if weight < MIN_BELIEF_WEIGHT or cell == robot.cell or cell == robot.goal:
                continue
            if not has_alternatives:
                local_index = state.table_index.local_index_of[robot.cell]
                score_moves(state, local_index, robot.target_index, base_scores)
                has_alternatives = True
            if _score_moves_from_cell(state, beliefs, robot, cell, cell_scores):
                _add_score_differences(request.scores, weight, cell_scores, base_scores)
        if has_alternatives:
            random_bits = hash_random_bits(state.parameters.seed, robot.id, tick, TIE_BREAK_STREAM)
            request.action = find_best_move(request.scores, random_bits)


@inlined
def _add_score_differences(
    scores: np.ndarray, weight: float, cell_scores: np.ndarray, base_scores: np.ndarray
) -> None:
    for move in range(MOVE_COUNT):
        if base_scores[move] < np.inf:
            is_open = cell_scores[move] < np.inf
            score = cell_scores[move] if is_open else np.float32(BLOCKED_MOVE_SCORE)
            scores[move] += weight * (score - base_scores[move])


@inlined
def _score_moves_from_cell(
    state: RegionState, beliefs: Beliefs, robot: np.record, cell: int, scores: np.ndarray
) -> bool:
    """Score the moves from `cell`. Return False if the robot's region lacks the values for that.

    A ghost cell has values but no counts, so moves from it are assumed not to slip.
    """
    table_index, local_index = state.table_index, state.table_index.local_index_of[robot.cell]
    if table_index.region_of[cell] == table_index.region_of[robot.cell]:
        score_moves(state, table_index.local_index_of[cell], robot.target_index, scores)
        return True
    direction = _find_displacement(state, beliefs, cell - robot.cell)
    is_adjacent = 0 <= direction < ZERO_DISPLACEMENT
    if not is_adjacent or _predict_next_cell(beliefs, robot.cell, direction) != cell:
        return False
    target_values = state.tables.value[robot.target_index :]
    value = target_values[get_table_row_start(table_index, local_index, direction)]
    for move in range(MOVE_COUNT):
        next_cell = _predict_next_cell(beliefs, cell, move)
        displacement = _find_displacement(state, beliefs, next_cell - robot.cell)
        next_value = target_values[get_table_row_start(table_index, local_index, displacement)]
        change = (np.float32(next_value) - np.float32(value)) / state.parameters.fixed_point_scale
        is_open = next_cell != cell and next_value != OUT_OF_SCOPE
        scores[move] = state.tables.cost[local_index, move] + change if is_open else np.inf
    return value != OUT_OF_SCOPE


# Grid geometry


@inlined
def _predict_next_cell(beliefs: Beliefs, cell: int, move: int) -> int:
    """Return the cell after `move` without slip, according to the robots' map."""
    return cell + beliefs.sensor.action_offsets[move] * (beliefs.exits[cell] >> move & 1)


@inlined
def _find_displacement(state: RegionState, beliefs: Beliefs, cell_offset: int) -> int:
    """Return the displacement that adds `cell_offset` to a cell number, or NO_INDEX."""
    if abs(cell_offset) > len(state.table_index.displacement_lookup) // 2:
        return NO_INDEX
    displacement = np.int64(get_displacement(state.table_index, cell_offset))
    is_match = beliefs.displacement_offsets[displacement] == cell_offset
    return displacement if is_match else NO_INDEX  # type: ignore[return-value]
