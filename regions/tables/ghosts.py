"""Ghost-cell exchange: copying the values of cells to the adjacent regions that read them.

A region reads other regions' values only through its ghost cells, even within one host, and those
are refreshed only at syncs. So results do not depend on the assignment of regions to hosts.

An exchange has three steps, which `RegionHost` runs:

1. `update_local_ghost_cells` copies the changed values within the host.
2. `pack_ghost_cells` builds a message of the changed values for each adjacent host.
3. `receive_ghost_cells` applies such a message.
"""

import numpy as np

from regions.tables.arrays import OUT_OF_SCOPE, RegionState, get_table_row_start
from regions.tables.index import ZERO_DISPLACEMENT, HostBoundary
from worlds.jit import inlined, kernel

type GhostCellMessage = tuple[np.ndarray, np.ndarray, np.ndarray]  # cells, row offsets, values


@kernel
def update_local_ghost_cells(state: RegionState) -> None:
    """Copy each dirty cell's values to its ghost cells on this host, and mark it as unsent."""
    table_index, tables = state.table_index, state.tables
    for region_index in range(len(table_index.regions)):
        if not tables.status[region_index].is_dirty:
            continue
        tables.status[region_index].is_dirty = False
        region = table_index.regions[region_index]
        for local_index in range(region.local_cell_start, region.local_cell_end):
            if tables.is_dirty[local_index]:
                tables.is_dirty[local_index], tables.is_unsent[local_index] = False, True
                row_start = get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT)
                _copy_to_ghost_cells(state, local_index, tables.value[row_start:])


def pack_ghost_cells(state: RegionState, boundaries: list[HostBoundary]) -> list[GhostCellMessage]:
    """Return the unsent values for each adjacent host, and mark all cells as sent."""
    is_unsent = state.tables.is_unsent
    messages = []
    for boundary in boundaries:
        local_indices = boundary.ghost_cell_indices[is_unsent[boundary.ghost_cell_indices]]
        row_offsets, values = gather_table_rows(state, local_indices)
        messages.append((state.table_index.cells[local_indices], row_offsets, values))
    is_unsent[:] = False
    return messages


@kernel
def receive_ghost_cells(
    state: RegionState, cells: np.ndarray, row_offsets: np.ndarray, values: np.ndarray
) -> None:
    """Copy the values in another host's GhostCellMessage to the ghost cells on this host."""
    for index in range(len(cells)):
        local_index = state.table_index.local_index_of[cells[index]]
        _copy_to_ghost_cells(state, local_index, values[row_offsets[index] :])


@inlined
def _copy_to_ghost_cells(state: RegionState, local_index: int, source_row: np.ndarray) -> None:
    """Update a cell's ghost copies. A region whose copy changes by over `tolerance` is stale."""
    ghost_index, tables = state.ghost_index, state.tables
    copy_offsets, pair_offsets = ghost_index.copy_offsets, ghost_index.column_pair_offsets
    for ghost in ghost_index.copies[copy_offsets[local_index] : copy_offsets[local_index + 1]]:
        ghost_row = tables.value[ghost.value_start :]
        pairs = ghost_index.column_pairs[pair_offsets[ghost.link] : pair_offsets[ghost.link + 1]]
        max_change = np.uint64(0)
        for pair in range(len(pairs)):
            value, column = source_row[pairs[pair, 0]], pairs[pair, 1]
            # The first copy of a value does not count as a change.
            old_value = value if ghost_row[column] == OUT_OF_SCOPE else ghost_row[column]
            max_change = max(max_change, max(value, old_value) - min(value, old_value))
            ghost_row[column] = value
        if max_change > state.parameters.tolerance * state.parameters.fixed_point_scale:
            tables.status[ghost.region].is_stale = True


def gather_table_rows(
    state: RegionState, local_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the table rows of some owned cells, as CSR offsets and concatenated values."""
    region_indices = state.table_index.cell_entries["region"][local_indices]
    row_offsets = np.zeros(len(local_indices) + 1, np.int64)
    np.cumsum(state.table_index.regions["target_count"][region_indices], out=row_offsets[1:])
    values = np.empty(row_offsets[-1], np.uint16)
    _copy_table_rows(state, local_indices, row_offsets, values)
    return row_offsets, values


@kernel
def _copy_table_rows(
    state: RegionState, local_indices: np.ndarray, row_offsets: np.ndarray, values: np.ndarray
) -> None:
    for index in range(len(local_indices)):
        row_start = get_table_row_start(state.table_index, local_indices[index], ZERO_DISPLACEMENT)
        source_row = state.tables.value[row_start:]
        output_row = values[row_offsets[index] : row_offsets[index + 1]]
        for target in range(len(output_row)):
            output_row[target] = source_row[target]
