"""Graph algorithms on grids, and sets of cells stored as the rows of a CSR matrix."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from worlds.grid import MOVE_COUNT, Grid


def build_boolean_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> csr_array:
    """Return the boolean matrix that is true at each (row, column) pair, with sorted indices."""
    coordinates = rows.astype(np.int32, copy=False), columns.astype(np.int32, copy=False)
    return csr_array((np.ones(len(rows), bool), coordinates), shape)


def get_row_indices(matrix: csr_array) -> np.ndarray:
    """Return the row index of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the concatenation of every `range(start, start + length)`."""
    output_offsets = lengths.cumsum(dtype=np.int64) - lengths
    return np.repeat(starts - output_offsets, lengths) + np.arange(lengths.sum())


def build_move_graph(grid: Grid, cells: np.ndarray) -> csr_array:
    """Return the adjacency matrix of `cells`, which must be sorted and have no exit to others."""
    node_count = len(cells)
    node_by_cell = np.zeros(grid.free.size, np.int32)
    node_by_cell[cells] = np.arange(node_count)
    moves = np.argsort(grid.move_offsets).astype(np.uint8)  # this order sorts each row's indices
    is_open = (grid.exits[cells, None] >> moves & 1).view(bool)
    targets = node_by_cell[(cells[:, None] + grid.move_offsets[moves])[is_open]]
    row_offsets = np.zeros(node_count + 1, np.int32)
    np.cumsum(np.bitwise_count(grid.exits[cells]), out=row_offsets[1:])
    return csr_array((np.ones(len(targets), bool), targets, row_offsets), (node_count, node_count))


def find_free_cells(grid: Grid) -> np.ndarray:
    """Return the indices of the free cells, as ascending int32."""
    return np.flatnonzero(grid.free).astype(np.int32)


def label_strong_components(grid: Grid) -> np.ndarray:
    """Return (cell_count,) int32: each cell's strongly connected component, or -1 if blocked."""
    cells = find_free_cells(grid)
    labels = np.full(grid.free.size, -1, np.int32)
    labels[cells] = connected_components(build_move_graph(grid, cells), connection="strong")[1]
    return labels


def extract_largest_component(grid: Grid) -> Grid:
    """Return `grid` with every cell outside its largest strongly connected component blocked."""
    labels = label_strong_components(grid)
    largest_label = np.bincount(labels[labels >= 0], minlength=1).argmax()
    return replace(grid, free=(labels == largest_label).reshape(grid.free.shape))


def dilate_cell_sets(cell_sets: csr_array, grid: Grid, step_count: int) -> csr_array:
    """Add to each row the cells within `step_count` moves, treating membranes as open."""
    if not cell_sets.nnz:
        return cell_sets
    for _ in range(step_count):
        rows, cells = get_row_indices(cell_sets), cell_sets.indices
        for move in range(MOVE_COUNT):
            is_open = (grid.undirected_exits[cells] >> move & 1).view(bool)
            neighbours = cells[is_open] + grid.move_offsets[move]
            cell_sets = cell_sets + build_boolean_matrix(rows[is_open], neighbours, cell_sets.shape)
    return cell_sets
