"""The distance estimate that ranks robots and chargers, and predicts travel times to stations."""

from typing import NamedTuple

import numpy as np

from regions.gamma import UNREACHABLE, Gamma, find_goal_column, get_gamma_distance
from worlds.jit import inlined


class DistanceEstimator(NamedTuple):
    gamma: Gamma
    cell_region: np.ndarray  # (cells,) int32
    grid_width: int
    fixed_point_scale: float  # units of Γ per step


@inlined
def compute_manhattan_distance(grid_width: int, cell: int, other_cell: int) -> int:
    x_distance = abs(cell % grid_width - other_cell % grid_width)
    y_distance = abs(cell // grid_width - other_cell // grid_width)
    return x_distance + y_distance


@inlined
def estimate_distance(estimator: DistanceEstimator, cell: int, goal: int) -> float:
    """Return the mean of two distances from `cell` to `goal`, in steps.

    Γ between their landmarks accounts for walls, and the Manhattan distance distinguishes cells of
    the same region. If Γ has no entry at any level, the Manhattan distance is used alone.
    """
    levels = estimator.gamma.levels
    manhattan_distance = compute_manhattan_distance(estimator.grid_width, cell, goal)
    start_region, goal_region = estimator.cell_region[cell], estimator.cell_region[goal]
    for level in range(len(levels.group)):
        column = find_goal_column(levels, level, levels.group[level, start_region], goal_region)
        gamma_distance = get_gamma_distance(estimator.gamma, start_region, column)
        if gamma_distance < UNREACHABLE:
            return (gamma_distance / estimator.fixed_point_scale + manhattan_distance) / 2
    return float(manhattan_distance)
