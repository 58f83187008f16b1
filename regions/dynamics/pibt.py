"""Collision resolution by priority inheritance with backtracking (PIBT).

In priority order, each robot reserves its best unreserved cell. If an undecided robot occupies
that cell, the occupant is *pushed*: it inherits the priority and selects next. If it cannot move,
the pusher backtracks to its next action. This excludes vertex conflicts and swap conflicts.

Plain PIBT deadlocks at dead ends. With `uses_heuristics`, a robot that is trapped by its pushers
gets a priority boost, so that it pushes them out instead.
"""

from typing import NamedTuple, Self

import numpy as np

from worlds.actions import NO_GOAL
from worlds.exit_masks import count_exits
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import inlined
from worlds.motion import (
    TransitionModel,
    compute_intended_cell,
    sample_slip_direction,
    write_step_result,
)
from worlds.rng import PIBT_STREAM, hash_random_bits
from worlds.sorting import BUCKET_COUNT, sort_keys

# Steps added to the score of a move
OCCUPIED_PENALTY = 0.4  # it pushes another robot
HEAD_ON_PENALTY = 0.3  # in addition, that robot requests the opposite move
PUSH_DIRECTION_PENALTY = 0.8  # it stays in the path of the pusher
TIE_BREAK_NOISE = 0.05  # the maximum of a random term that breaks symmetric livelocks

PRIORITY_AGEING_RATE = 0.15  # steps per tick since a robot's last goal; prevents starvation
PRIORITY_BOOST_TICKS = 100  # the duration of a boost, counting only ticks at junctions
STALL_THRESHOLD_TICKS = 100  # a robot is stalled after this long without progress to its goal
PRIORITY_LIMIT = 2**35  # greater in magnitude than any distance-based priority
ID_BITS = 26  # a queue key has the robot id in these low bits, and the priority above them
ID_MASK = (1 << ID_BITS) - 1
NO_ROBOT = UNDECIDED = -1

PRIORITY_STATE = np.dtype(
    [
        ("last_goal_tick", "i8"),
        ("boost_start_tick", "i8"),
        ("boost_ticks_left", "i4"),
    ]
)
_CANDIDATE = np.dtype(  # one robot's search state within a tick
    [
        ("cell", "i4"),
        ("next_cell", "i4"),  # the cell that it has reserved, or UNDECIDED
        ("visited_by", "i4"),  # the last root whose `_boost_trapped_robot` search reached it
        ("action", "i1"),  # the action that leads to `next_cell`
        ("attempt_count", "i1"),  # how many of `ranked_actions` have been tried
        ("ranked_actions", "i1", MOVE_COUNT + 1),  # best first
    ]
)


class PibtSolver(NamedTuple):
    """PIBT's working arrays. Of those it writes, only `priority_states` persists between ticks.

    A *request index* is a robot's index in the current tick's action requests.
    """

    kinematic_states: np.ndarray  # (robots,) KINEMATIC_STATE, by id; which are busy or stalled
    priority_states: np.ndarray  # (robots,) PRIORITY_STATE, by id
    request_index_of: np.ndarray  # (robots,) int32, by id
    candidates: np.ndarray  # (robots,) _CANDIDATE, by request index
    priority_queue: np.ndarray  # (robots,) int64 keys; see ID_BITS
    sort_scratch: np.ndarray  # (robots,) int64
    sort_buckets: np.ndarray  # (BUCKET_COUNT,) int32
    stack: np.ndarray  # (robots,) int32 request indices; the current chain of pushes
    occupant: np.ndarray  # (cells,) int32; the request index of the robot on each, or NO_ROBOT
    is_reserved: np.ndarray  # (cells,) bool; for the next tick
    uses_heuristics: bool  # else plain PIBT: priority by age, no deadlock escape, no push penalties

    @classmethod
    def from_kinematic_states(
        cls, kinematic_states: np.ndarray, cell_count: int, uses_heuristics: bool
    ) -> Self:
        robot_count = len(kinematic_states)
        return cls(
            kinematic_states=kinematic_states,
            priority_states=np.zeros(robot_count, PRIORITY_STATE),
            request_index_of=np.zeros(robot_count, np.int32),
            candidates=np.zeros(robot_count, _CANDIDATE),
            priority_queue=np.zeros(robot_count, np.int64),
            sort_scratch=np.zeros(robot_count, np.int64),
            sort_buckets=np.zeros(BUCKET_COUNT, np.int32),
            stack=np.zeros(robot_count, np.int32),
            occupant=np.full(cell_count, NO_ROBOT, np.int32),
            is_reserved=np.zeros(cell_count, bool),
            uses_heuristics=uses_heuristics,
        )


@inlined
def resolve_collisions(
    solver: PibtSolver, model: TransitionModel, requests: np.ndarray, results: np.ndarray, tick: int
) -> None:
    """Write collision-free step results, which do not depend on the order of `requests`.

    The scores in `requests` are modified.
    """
    _initialize_candidates(solver, requests, tick)
    sort_keys(solver.priority_queue, solver.sort_scratch, solver.sort_buckets)
    for key in solver.priority_queue:
        root = solver.request_index_of[key & ID_MASK]
        if solver.candidates[root].next_cell == UNDECIDED:
            _run_priority_inheritance(solver, model, requests, root, tick)
            if solver.uses_heuristics and solver.candidates[root].attempt_count > 1:
                _boost_trapped_robot(solver, model, requests, root, tick)
    for key in solver.priority_queue:
        robot = key & ID_MASK
        if solver.candidates[solver.request_index_of[robot]].action != WAIT:
            _apply_slip(solver, model, robot, tick)
    _commit_moves(solver, model, requests, results, tick)


@inlined
def _initialize_candidates(solver: PibtSolver, requests: np.ndarray, tick: int) -> None:
    """Fill the occupancy map and the unsorted priority queue. Busy robots reserve their cells."""
    for index in range(len(requests)):
        request, candidate = requests[index], solver.candidates[index]
        solver.request_index_of[request.robot], solver.occupant[request.cell] = index, index
        priority = _compute_priority(solver, request, tick)
        solver.priority_queue[index] = priority << ID_BITS | request.robot
        candidate.cell, candidate.next_cell = request.cell, UNDECIDED
        candidate.attempt_count, candidate.visited_by = 0, NO_ROBOT
        if request.goal == NO_GOAL:
            solver.priority_states[request.robot].last_goal_tick = tick
        if solver.kinematic_states[request.robot].busy_until_tick > tick:
            _reserve_current_cell(solver, index)


@inlined
def _run_priority_inheritance(
    solver: PibtSolver, model: TransitionModel, requests: np.ndarray, root: int, tick: int
) -> None:
    """Reserve a cell for `root` and for every robot that it pushes.

    This is PIBT's recursive procedure, as a depth-first search with an explicit stack.
    """
    candidates, stack = solver.candidates, solver.stack
    stack[0], depth = root, 1
    while depth:
        index = stack[depth - 1]
        candidate, request = candidates[index], requests[index]
        if candidate.attempt_count == 0:
            if solver.uses_heuristics:
                is_pushed = depth > 1
                pusher_action = candidates[stack[depth - 2]].action if is_pushed else WAIT
                if is_pushed and _is_stalled(solver.kinematic_states[request.robot], tick):
                    _equalize_detour_scores(request)
                _add_push_penalties(solver, model, requests, request, pusher_action)
            random_bits = hash_random_bits(model.seed, request.robot, tick, PIBT_STREAM)
            _rank_actions(request.scores, random_bits, candidate.ranked_actions)
        if candidate.attempt_count > MOVE_COUNT:  # every action has failed: backtrack
            _reserve_current_cell(solver, index)
            depth -= 1
            continue

        action = candidate.ranked_actions[candidate.attempt_count]
        candidate.attempt_count += 1
        next_cell = compute_intended_cell(model, candidate.cell, action)
        occupant = solver.occupant[next_cell] if next_cell != candidate.cell else NO_ROBOT
        if solver.is_reserved[next_cell] | (request.scores[action] == np.inf):
            continue  # a vertex conflict, or a blocked move
        if occupant != NO_ROBOT and candidates[occupant].next_cell == candidate.cell:
            continue  # a swap conflict
        candidate.next_cell, candidate.action = next_cell, action
        solver.is_reserved[next_cell] = True
        if occupant == NO_ROBOT or candidates[occupant].next_cell != UNDECIDED:
            return  # every robot on the stack keeps its reservation
        stack[depth] = occupant  # priority inheritance
        depth += 1


@inlined
def _rank_actions(scores: np.ndarray, random_bits: int, ranked_actions: np.ndarray) -> None:
    """Add tie-breaking noise to `scores`, and write their argsort, without branches."""
    for action in range(MOVE_COUNT + 1):
        noise = np.float32((random_bits >> (10 * action)) & 1023)
        scores[action] += np.float32(TIE_BREAK_NOISE / 1024) * noise
    for action in range(MOVE_COUNT + 1):
        rank = 0
        for other in range(MOVE_COUNT + 1):
            is_preceding_tie = (scores[other] == scores[action]) & (other < action)
            rank += (scores[other] < scores[action]) | is_preceding_tie
        ranked_actions[rank] = action


@inlined
def _reserve_current_cell(solver: PibtSolver, index: int) -> None:
    candidate = solver.candidates[index]
    candidate.next_cell, candidate.action = candidate.cell, WAIT
    solver.is_reserved[candidate.cell] = True


@inlined
def _apply_slip(solver: PibtSolver, model: TransitionModel, robot: int, tick: int) -> None:
    """Sample a slip after the robot's move. Apply it unless it causes a vertex or swap conflict."""
    candidate = solver.candidates[solver.request_index_of[robot]]
    direction = sample_slip_direction(model, robot, candidate.cell, tick)
    slip_cell = compute_intended_cell(model, candidate.next_cell, direction)
    if solver.is_reserved[slip_cell]:
        return
    occupant = solver.occupant[slip_cell]
    if (
        occupant == NO_ROBOT
        or slip_cell == candidate.cell
        or solver.candidates[occupant].next_cell != candidate.cell
    ):
        solver.is_reserved[candidate.next_cell], solver.is_reserved[slip_cell] = False, True
        candidate.next_cell = slip_cell


@inlined
def _commit_moves(
    solver: PibtSolver, model: TransitionModel, requests: np.ndarray, results: np.ndarray, tick: int
) -> None:
    """Write `results`, update the priority states, and clear the per-cell arrays."""
    for index in range(len(requests)):
        request, result, candidate = requests[index], results[index], solver.candidates[index]
        priority_state = solver.priority_states[request.robot]
        solver.occupant[candidate.cell], solver.is_reserved[candidate.next_cell] = NO_ROBOT, False
        write_step_result(model, request, result, candidate.action, candidate.next_cell)
        if result.has_arrived:
            priority_state.last_goal_tick, priority_state.boost_ticks_left = tick, 0
        elif priority_state.boost_ticks_left > 0 and _is_junction(model.exits[candidate.next_cell]):
            priority_state.boost_ticks_left -= 1


# Priorities


@inlined
def _compute_priority(solver: PibtSolver, request: np.record, tick: int) -> int:
    """Return a sort key, lowest first.

    The order is: boosted robots, the most recent boost first; then robots with a goal, by distance
    minus age, in eighths of a step; then idle robots.
    """
    priority_state = solver.priority_states[request.robot]
    if request.goal == NO_GOAL:
        return PRIORITY_LIMIT
    if priority_state.boost_ticks_left > 0:
        return -PRIORITY_LIMIT + tick - priority_state.boost_start_tick
    # Distance estimates are discontinuous at region boundaries, so two robots could alternate in
    # priority indefinitely. A stalled robot therefore uses its minimum distance so far.
    kinematic_state = solver.kinematic_states[request.robot]
    is_stalled = kinematic_state.goal == request.goal and _is_stalled(kinematic_state, tick)
    distance = kinematic_state.min_goal_distance if is_stalled else request.distance
    age_bonus = PRIORITY_AGEING_RATE * (tick - priority_state.last_goal_tick)
    return int(8 * (distance * solver.uses_heuristics - age_bonus))


@inlined
def boost_priority(priority_state: np.record, tick: int, duration_ticks: int) -> None:
    """Give a robot top PIBT priority for `duration_ticks` ticks spent at junctions."""
    priority_state.boost_start_tick = tick
    priority_state.boost_ticks_left = duration_ticks


@inlined
def _is_stalled(kinematic_state: np.record, tick: int) -> bool:
    return tick - kinematic_state.last_progress_tick > STALL_THRESHOLD_TICKS


@inlined
def _is_junction(exits: int) -> bool:
    return count_exits(exits) >= 3


# Heuristics


@inlined
def _add_push_penalties(
    solver: PibtSolver,
    model: TransitionModel,
    requests: np.ndarray,
    request: np.record,
    pusher_action: int,
) -> None:
    """Penalize moves that push another robot, and the move that stays in the pusher's path."""
    if pusher_action != WAIT:
        request.scores[pusher_action] += PUSH_DIRECTION_PENALTY
    for move in range(MOVE_COUNT):
        next_cell = compute_intended_cell(model, request.cell, move)
        occupant = solver.occupant[next_cell]
        if (
            next_cell != request.cell
            and occupant != NO_ROBOT
            and solver.candidates[occupant].next_cell == UNDECIDED
        ):
            is_head_on = requests[occupant].action == move ^ 1
            request.scores[move] += OCCUPIED_PENALTY + HEAD_ON_PENALTY * is_head_on


@inlined
def _equalize_detour_scores(request: np.record) -> None:
    """Score the requested move -2, and every other open move 0.

    A stalled robot that is pushed then enters a passing bay, whatever its edge cost.
    """
    for move in range(MOVE_COUNT):
        if request.scores[move] < np.inf:
            request.scores[move] = -2 if move == request.action else 0


@inlined
def _boost_trapped_robot(
    solver: PibtSolver, model: TransitionModel, requests: np.ndarray, root: int, tick: int
) -> None:
    """Detect a deadlock: follow the requested moves from `root`, through robots that backtracked.

    A robot whose request leads back into that chain is trapped by it, and gets a priority boost.
    """
    candidates, index = solver.candidates, np.int32(root)
    while True:
        candidates[index].visited_by = root
        next_cell = compute_intended_cell(model, candidates[index].cell, requests[index].action)
        occupant = solver.occupant[next_cell]
        if occupant == NO_ROBOT:
            return
        blocker = candidates[occupant]
        if blocker.visited_by == root:
            if index != root:
                priority_state = solver.priority_states[requests[index].robot]
                boost_priority(priority_state, tick, PRIORITY_BOOST_TICKS)
            return
        has_backtracked = blocker.next_cell == blocker.cell and blocker.attempt_count > MOVE_COUNT
        if not has_backtracked:
            return
        index = occupant
