"""The true motion model with slip (thesis §3.1), and the sampling of starts and goals.

Only the environment reads a `TransitionModel`. Learners submit action requests and receive step
results.
"""

from typing import NamedTuple, Self

import numpy as np

from worlds.goals import UNIFORM_GOALS, GoalDistribution
from worlds.graphs import find_free_cells
from worlds.grid import MOVE_COUNT, WAIT, Grid
from worlds.jit import allocating_kernel, as_read_only, inlined, kernel
from worlds.rng import (
    GOAL_STREAM,
    POROUS_EDGE_STREAM,
    SLIP_STREAM,
    START_STREAM,
    hash_random_bits,
    sample_permutation,
    sample_uniform,
)


class TransitionModel(NamedTuple):
    """The data that determines a robot's next cell and next goal."""

    exits: np.ndarray  # (cell_count,) uint8; bit a is set if move a is open
    move_offsets: np.ndarray  # (MOVE_COUNT,) int32
    trans_prob: np.ndarray  # (cell_count,) float32
    free_cells: np.ndarray  # (free_cell_count,) int32; the support of `goal_distribution`
    goal_distribution: GoalDistribution
    seed: int

    @classmethod
    def from_grid(
        cls, grid: Grid, seed: int, goal_distribution: GoalDistribution = UNIFORM_GOALS
    ) -> Self:
        return cls(
            exits=as_read_only(grid.exits),
            move_offsets=as_read_only(grid.move_offsets),
            trans_prob=as_read_only(grid.trans_prob.ravel()),
            free_cells=as_read_only(find_free_cells(grid)),
            goal_distribution=goal_distribution._replace(cdf=as_read_only(goal_distribution.cdf)),
            seed=seed,
        )


@inlined
def compute_intended_cell(model: TransitionModel, cell: int, action: int) -> int:
    """Return the next cell without slip. It is `cell` for WAIT and for a blocked move."""
    return cell + model.move_offsets[action & 3] * (model.exits[cell] >> action & 1)


@inlined
def sample_slip_direction(model: TransitionModel, robot: int, cell: int, tick: int) -> int:
    """Return WAIT (no slip) with probability `trans_prob[cell]`, or else a uniform random move."""
    bits = hash_random_bits(model.seed, robot, tick, SLIP_STREAM)
    return WAIT if (bits >> 2) * 2.0**-51 < model.trans_prob[cell] else bits & 3


@inlined
def sample_goal(model: TransitionModel, robot: int, arrival_count: int) -> int:
    """Return the goal after `arrival_count` arrivals, independent of planner and other robots."""
    quantile = sample_uniform(model.seed, robot, arrival_count, GOAL_STREAM)
    cdf = model.goal_distribution.cdf
    if len(cdf) == 0:
        return model.free_cells[int(quantile * len(model.free_cells))]
    low, high = 0, len(cdf) - 1
    while low < high:  # binary search for the first entry above `quantile`
        middle = (low + high) >> 1
        if cdf[middle] <= quantile:
            low = middle + 1
        else:
            high = middle
    return model.free_cells[low]


@inlined
def _sample_teleport_cell(model: TransitionModel, robot: int, arrival_count: int, goal: int) -> int:
    """Return a uniform random free cell other than `goal`."""
    free_cells = model.free_cells
    quantile = sample_uniform(model.seed, robot, arrival_count, START_STREAM)
    cell = free_cells[int(quantile * (len(free_cells) - 1))]
    return free_cells[-1] if cell == goal else cell


@inlined
def write_step_result(
    model: TransitionModel, request: np.record, result: np.record, action: int, cell: int
) -> None:
    """Write to `result` that `action` ended on `cell`, with a new goal if the robot has arrived."""
    result.action = action
    result.cell = cell
    result.has_arrived = cell == request.goal
    result.goal = request.goal
    result.ticks_per_move = 1
    if result.has_arrived:
        arrival_count = request.arrival_count + 1
        result.goal = sample_goal(model, request.robot, arrival_count)
        if model.goal_distribution.teleport:
            result.cell = _sample_teleport_cell(model, request.robot, arrival_count, result.goal)


@inlined
def move_without_collisions(
    model: TransitionModel, requests: np.ndarray, results: np.ndarray, tick: int
) -> None:
    """Execute every requested action, with slip. Robots pass through each other."""
    for index in range(len(requests)):
        request = requests[index]
        cell = compute_intended_cell(model, request.cell, request.action)
        if request.action != WAIT:
            slip_direction = sample_slip_direction(model, request.robot, request.cell, tick)
            cell = compute_intended_cell(model, cell, slip_direction)
        write_step_result(model, request, results[index], request.action, cell)


def compute_transitions(grid: Grid, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the successors of `cells`, (n, MOVE_COUNT, 5), and their probabilities, (n, 5).

    The last axis has the intended cell, then the cell after a slip in each direction.
    """

    def apply_all_moves(sources: np.ndarray) -> np.ndarray:
        is_open = grid.exits[sources, None] >> np.arange(MOVE_COUNT, dtype=np.int32) & 1
        return sources[..., None] + grid.move_offsets * is_open

    intended_cells = apply_all_moves(cells)
    slip_cells = apply_all_moves(intended_cells)
    successors = np.concatenate([intended_cells[..., None], slip_cells], axis=2)
    trans_prob = grid.trans_prob.flat[cells].astype(float)
    slip_probability = (1 - trans_prob) / MOVE_COUNT  # for each direction
    return successors, np.column_stack([trans_prob, *[slip_probability] * MOVE_COUNT])


def choose_starts(
    grid: Grid, robot_count: int, seed: int, fixed_starts: np.ndarray | None
) -> np.ndarray:
    """Return a start cell for each robot: the free `fixed_starts`, then random free cells.

    A cell is reused only after every free cell has been used.
    """
    free_cells = find_free_cells(grid)
    cells = free_cells[sample_permutation(len(free_cells), seed, START_STREAM)]
    if fixed_starts is not None:
        free_starts = fixed_starts[grid.free.flat[fixed_starts]]
        cells = np.concatenate([free_starts, cells[~np.isin(cells, fixed_starts)]])
    return np.resize(cells, robot_count).astype(np.int32)


@allocating_kernel
def sample_initial_goals(model: TransitionModel, robot_count: int) -> np.ndarray:
    goals = np.empty(robot_count, np.int32)
    for robot in range(robot_count):
        goals[robot] = sample_goal(model, robot, 0)
    return goals


@kernel
def sample_porous_edges(
    porous_edges: np.ndarray,
    static_exits: np.ndarray,
    exits: np.ndarray,
    move_offsets: np.ndarray,
    seed: int,
    tick: int,
) -> None:
    """Update `exits` in place to `static_exits` without the porous edges closed at `tick`."""
    for edge in porous_edges:
        for cell in (np.int64(edge.cell), edge.cell + move_offsets[edge.move]):
            exits[cell] = static_exits[cell]
    for edge in porous_edges:
        edge_key = edge.cell * MOVE_COUNT + edge.move
        if sample_uniform(seed, edge_key, tick, POROUS_EDGE_STREAM) >= edge.pass_prob:
            exits[edge.cell] &= ~(1 << edge.move)
            exits[edge.cell + move_offsets[edge.move]] &= ~(1 << (edge.move ^ 1))
