"""The goal distribution of robots without orders: one fixed cell, uniform, or weighted by area."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from worlds.errors import UserError
from worlds.graphs import find_free_cells
from worlds.grid import Grid, Point

type WeightedArea = tuple[int, int, int, int, float]  # x0, y0, x1, y1 (inclusive) and a weight


class GoalDistribution(NamedTuple):
    """A distribution over the free cells, for the thesis's goals of achievement (chapter 3)."""

    cdf: np.ndarray  # (free_cell_count,) float64, ending in 1; empty for the uniform distribution
    teleport: bool  # whether a robot that reaches its goal is moved to a random cell

    @classmethod
    def from_grid(
        cls, grid: Grid, goal: Point | None, areas: Sequence[WeightedArea], teleport: bool
    ) -> Self:
        """The default weight is 1. Later `areas` override earlier ones; `goal` overrides all."""
        if goal is None and not areas:
            return cls(np.zeros(0), teleport)
        weights = np.ones(grid.free.shape)
        for number, (x0, y0, x1, y1, weight) in enumerate(areas, 1):
            left, right = sorted((x0, x1))
            top, bottom = sorted((y0, y1))
            area = np.s_[top : bottom + 1, left : right + 1]
            if not grid.free[area].any():
                raise UserError(f"`goal_areas`: area {number} contains no reachable free cell.")
            weights[area] = weight
        if goal is not None:
            weights[:] = 0
            weights.flat[grid.resolve_cell(goal, "`goal`")] = 1
        weights = weights.flat[find_free_cells(grid)]
        goal_count = np.count_nonzero(weights)
        if goal_count == 0:
            raise UserError(
                "`goal_areas` gives every cell a weight of 0, so no goal can be sampled."
            )
        if goal_count == 1 and not teleport:
            raise UserError(
                "With only one goal cell, a robot would stay on it indefinitely. Set `teleport`."
            )
        cumulative_weights = weights.cumsum()
        return cls(cumulative_weights / cumulative_weights[-1], teleport)


UNIFORM_GOALS = GoalDistribution(np.zeros(0), teleport=False)
