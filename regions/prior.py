"""The prior transition counts: none, those implied by the map, or the true proportions.

This module is outside `regions.learning` because the exact prior reads the true transition model.
"""

import numpy as np

from regions.learning.counts import build_map_prior_counts
from regions.tables.arrays import RegionState
from regions.tables.index import DISPLACEMENT_COUNT, TableIndex
from worlds.grid import MOVE_COUNT, Grid
from worlds.motion import compute_transitions

EXACT_PRIOR_SAMPLE_COUNT = 60_000  # per action; the counts that represent probability 1


def reset_to_prior(state: RegionState, grid: Grid, cells: np.ndarray) -> None:
    """Reset the transition counts and move durations of the `cells` that this host owns."""
    table_index, tables = state.table_index, state.tables
    is_owned, local_indices = table_index.find_owned_cells(cells)
    cells = cells[is_owned]
    if state.parameters.has_exact_prior:
        tables.transition_counts[local_indices] = _compute_exact_counts(table_index, grid, cells)
    elif state.parameters.has_map_prior:
        tables.transition_counts[local_indices] = build_map_prior_counts(grid.exits[cells])
    else:
        tables.transition_counts[local_indices] = 0
    tables.cost[local_indices] -= tables.ticks_per_move[local_indices, None] - 1
    tables.ticks_per_move[local_indices] = 1


def _compute_exact_counts(table_index: TableIndex, grid: Grid, cells: np.ndarray) -> np.ndarray:
    """Return counts in the true proportions, on which a sweep is exact dynamic programming."""
    next_cells, probabilities = compute_transitions(grid, cells)
    lookup = table_index.displacement_lookup
    displacements = lookup[len(lookup) // 2 + next_cells - cells[:, None, None]]
    sample_counts = np.rint(EXACT_PRIOR_SAMPLE_COUNT * probabilities).astype(np.uint16)
    cell_indices, actions = np.arange(len(cells))[:, None, None], np.arange(MOVE_COUNT)[:, None]
    counts = np.zeros((len(cells), DISPLACEMENT_COUNT, MOVE_COUNT), np.uint16)
    np.add.at(counts, (cell_indices, displacements, actions), sample_counts[:, None])
    return counts
