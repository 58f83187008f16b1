"""Lanes, or highways: a preferred direction for every row, column and aisle one cell wide."""

import numpy as np

from worlds.grid import EAST, MOVE_COUNT, NORTH, SOUTH, WEST, Grid

MIN_AISLE_LENGTH = 5  # cells
AISLE_BIT = 1 << MOVE_COUNT


def compute_contraflow_masks(grid: Grid, is_closed: np.ndarray | None = None) -> np.ndarray:
    """Return (cell_count,) uint8: bit a is set if move a is against the lane direction.

    AISLE_BIT is set for a cell in an aisle. Even columns run north and even rows east; odd ones run
    south and west. Aisles alternate with each other instead: by row or column parity, all would
    have the same direction at an even spacing, or with every other aisle closed.
    """
    exits = grid.exits if is_closed is None else np.where(is_closed, 0, grid.exits)
    exits = exits.reshape(grid.free.shape)
    is_westward, is_row_aisle = _compute_lane_parity(exits == 1 << EAST | 1 << WEST)
    is_southward, is_column_aisle = _compute_lane_parity((exits == 1 << NORTH | 1 << SOUTH).T)
    masks = np.where(is_westward, np.uint8(1 << EAST), np.uint8(1 << WEST))
    masks |= np.where(is_southward.T, np.uint8(1 << NORTH), np.uint8(1 << SOUTH))
    masks[is_row_aisle | is_column_aisle.T] |= AISLE_BIT
    return masks.ravel()


def _compute_lane_parity(is_corridor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the cells in odd horizontal lanes and of those in horizontal aisles.

    `is_corridor` is (height, width) bool, true for cells whose only exits are along their row.
    """
    height, width = is_corridor.shape
    is_odd = np.repeat(np.arange(height)[:, None] % 2 == 1, width, axis=1)

    y, x = np.nonzero(is_corridor)
    is_segment_start = (np.diff(y, prepend=-1) != 0) | (np.diff(x, prepend=-2) != 1)
    segments = np.cumsum(is_segment_start)
    is_long = np.bincount(segments)[segments] >= MIN_AISLE_LENGTH
    y, x, segments = y[is_long], x[is_long], segments[is_long]

    # Parity alternates down the aisle cells of each column. Each aisle takes its cells' majority.
    column_major_order = np.lexsort((y, x))
    y, x, segments = y[column_major_order], x[column_major_order], segments[column_major_order]
    column_start_index = np.searchsorted(x, x)
    rank_in_column = np.arange(len(x)) - column_start_index
    votes = (y[column_start_index] + rank_in_column) % 2 - 0.5
    is_odd[y, x] = np.bincount(segments, votes)[segments] > 0

    is_aisle = np.zeros_like(is_odd)
    is_aisle[y, x] = True
    return is_odd, is_aisle
