"""Example planners. Each returns five action scores per robot, and the lowest is tried first.

zorbi run rooms:40x40 --robots 300 --planner examples/planners.py:Lanes --out lanes
"""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import zorbi

WAIT = 4  # after north, south, east and west


def shortest(fleet: zorbi.Situation) -> np.ndarray:
    """Follow any shortest path."""
    return fleet.shortest


class Lanes:
    """Follow a minimum-cost path, where alternate rows and columns favour opposite directions."""

    def __init__(self) -> None:
        self.exits: np.ndarray | None = None

    def __call__(self, fleet: zorbi.Situation) -> np.ndarray:
        if not np.array_equal(self.exits, fleet.exits):  # on the first tick, and when walls change
            self.build_graph(fleet.exits)
        strides = 1, fleet.free.shape[1]  # convert x,y to a cell index
        cells = fleet.positions @ strides
        goals = fleet.goals @ strides
        next_cells = fleet.ahead @ strides
        remaining_costs = np.array(
            [self.compute_costs_to(goal)[row] for goal, row in zip(goals, next_cells, strict=True)]
        )
        scores = np.where(fleet.open, self.action_costs[cells] + remaining_costs, np.inf)
        scores[cells == goals, WAIT] = 0
        return scores

    def build_graph(self, exits: np.ndarray) -> None:
        self.exits = exits.copy()
        odd_row, odd_column = (np.indices(exits.shape) % 2).reshape(2, -1)
        contraflow = np.column_stack([odd_column, 1 - odd_column, odd_row, 1 - odd_row])
        self.action_costs = np.column_stack([1 + contraflow, np.full(exits.size, 3)])
        cells, moves = np.nonzero(exits.reshape(-1, 1) >> np.arange(4) & 1)
        next_cells = cells + np.array([-exits.shape[1], exits.shape[1], 1, -1])[moves]
        edge_costs = self.action_costs[cells, moves]
        reversed_graph = csr_array((edge_costs, (next_cells, cells)), (exits.size, exits.size))
        self.compute_costs_to = lru_cache(8192)(lambda goal: dijkstra(reversed_graph, indices=goal))


class AvoidCrowds:
    """Penalise each cell by an exponential moving average of its occupancy."""

    def __init__(self) -> None:
        self.occupancy: np.ndarray | None = None

    def __call__(self, fleet: zorbi.Situation) -> np.ndarray:
        if self.occupancy is None:
            self.occupancy = np.zeros(fleet.free.shape)
        x, y = fleet.positions.T
        self.occupancy *= 0.9
        self.occupancy[y, x] += 0.1
        next_x, next_y = fleet.ahead[..., 0], fleet.ahead[..., 1]
        return fleet.shortest + 0.9 * self.occupancy[next_y, next_x]

    # With these two methods, checkpoints include the moving average.

    def state(self) -> np.ndarray | None:
        return self.occupancy

    def restore(self, state: np.ndarray | None) -> None:
        self.occupancy = state
