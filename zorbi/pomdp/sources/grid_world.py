"""One robot navigating to a goal in a zorbi world. Every step costs 1 until it arrives."""

import numpy as np
from scipy.sparse import csr_array, vstack

from worlds.errors import UserError
from worlds.graphs import extract_largest_component, find_free_cells
from worlds.grid import MOVE_COUNT, Grid, Point
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import GridWorld, Model, Outcomes, build_identity_sensor
from zorbi.pomdp.sparse import build_diagonal, build_one_hot

MAX_CELLS = 4_096
DEFAULT_DISCOUNT = 0.99
_ACTIONS = ("north", "south", "east", "west")


def build_grid_world_model(
    name: str,
    grid: Grid,
    goal: Point | None,
    start: Point | None,
    trans_prob: float,
    sensor_noise: float,
) -> Model:
    """Return the navigation model of `grid`. It is an MDP if `sensor_noise` is 0.

    `goal` defaults to the last free cell, and `start` to a uniform belief over the other cells.
    After each move, the robot slips in a random direction with probability 1 − `trans_prob`.
    """
    for flag, probability in ("--trans-prob", trans_prob), ("--sensor-noise", sensor_noise):
        if not 0 <= probability <= 1:
            raise UserError(f"{flag} is {probability:g}, but must be from 0 to 1.")
    validate_size(int(grid.free.sum()), MAX_CELLS, "free cells", name)
    grid = extract_largest_component(grid)
    cells = find_free_cells(grid)
    if (state_count := len(cells)) < 2:
        raise UserError(f"{name}: a robot needs at least two connected cells.")
    is_goal = cells == (cells[-1] if goal is None else grid.resolve_cell(goal, f"{name}: the goal"))
    is_start = (
        ~is_goal if start is None else cells == grid.resolve_cell(start, f"{name}: the start")
    )
    move_matrices = [
        build_one_hot(
            np.searchsorted(cells, cells + offset * (grid.exits[cells] >> move & 1)), state_count
        )
        for move, offset in enumerate(grid.move_offsets)
    ]
    slip = build_diagonal(np.full(state_count, trans_prob)) + (1 - trans_prob) / MOVE_COUNT * sum(
        move_matrices
    )
    at_goal = build_diagonal(is_goal)
    not_at_goal = build_diagonal(~is_goal)
    transition = vstack(
        [not_at_goal @ move_matrix @ slip + at_goal for move_matrix in move_matrices], format="csr"
    )
    sensor = build_identity_sensor(state_count, MOVE_COUNT)
    if sensor_noise:
        sensor = vstack(
            [_build_noisy_sensor(move_matrices, is_goal, sensor_noise)] * MOVE_COUNT, format="csr"
        )
    for table in transition, sensor:
        table.eliminate_zeros()
        table.sort_indices()
    outcomes = Outcomes.from_tables(transition, sensor, name)
    outcome_rewards = is_goal[outcomes.compute_coordinates()[1]] - 1.0
    names = tuple(f"x{x}y{y}" for x, y in grid.convert_to_points(cells))
    tables = transition, sensor, outcomes, outcome_rewards, is_start / is_start.sum()
    return Model(
        name,
        names,
        _ACTIONS,
        names,
        *tables,
        DEFAULT_DISCOUNT,
        not sensor_noise,
        grid_world=GridWorld(grid, cells),
    )


def _build_noisy_sensor(
    move_matrices: list[csr_array], is_goal: np.ndarray, noise: float
) -> csr_array:
    """Return (S, S): Pr(o|s). A wrong observation is an adjacent cell; the goal is noise-free."""
    moves = build_diagonal(~is_goal) @ sum(move_matrices) @ build_diagonal(~is_goal)
    adjacency = (moves - build_diagonal(moves.diagonal()) > 0).astype(float)
    neighbour_counts = adjacency.sum(axis=1)
    return (
        build_diagonal(1 - noise * (neighbour_counts > 0))
        + build_diagonal(noise / neighbour_counts.clip(min=1)) @ adjacency
    )
