"""Landmarks as a Kohonen self-organising map of the cells that robots visit (thesis §11.2.1).

The thesis updates the map at every step. Here a period's updates are applied as one batch, so the
result is independent of their order, and therefore of the number of actors: n updates at rate α
move a landmark a fraction 1 − (1 − α)ⁿ of the distance to the mean of the visited points.
"""

import math

import numpy as np
from scipy.spatial import KDTree

from regions.config import Partition
from worlds.graphs import build_boolean_matrix, find_free_cells
from worlds.grid import Grid


def apply_kohonen_update(
    grid: Grid,
    partition: Partition,
    visit_counts: np.ndarray,
    own_rate: float,
    neighbour_rate: float,
) -> np.ndarray:
    """Return each landmark's new cell. `visit_counts` is (free cells,).

    A visit moves its region's landmark at `own_rate`, and adjacent landmarks at `neighbour_rate`.
    """
    cells = find_free_cells(grid)
    points = grid.convert_to_points(cells)
    shape = len(partition), len(cells)
    members = build_boolean_matrix(partition.region_of[cells], np.arange(len(cells)), shape)

    # Each is (landmarks, 3): the sums of x, y and 1 over the visits.
    homogeneous_points = np.column_stack([points, np.ones(len(cells), np.int64)])
    own_sums = members @ (visit_counts[:, None] * homogeneous_points)
    neighbour_sums = (partition.neighbours + partition.neighbours.T) @ own_sums - own_sums
    weighted_sums = -math.log1p(-own_rate) * own_sums - math.log1p(-neighbour_rate) * neighbour_sums

    weights = weighted_sums[:, 2:]
    mean_points = weighted_sums[:, :2] / np.where(weights > 0, weights, 1)
    old_points = grid.convert_to_points(partition.landmarks)
    new_points = old_points - np.expm1(-weights) * (mean_points - old_points)
    _, nearest_indices = KDTree(points).query(new_points)
    return _revert_conflicting_moves(cells[nearest_indices], partition.landmarks)


def _revert_conflicting_moves(new_cells: np.ndarray, old_cells: np.ndarray) -> np.ndarray:
    """Move landmarks that share a cell back to their old cells, until all cells are distinct."""
    while True:
        _, indices, counts = np.unique(new_cells, return_inverse=True, return_counts=True)
        if counts.max() == 1:
            return new_cells
        new_cells = np.where(counts[indices] > 1, old_cells, new_cells)
