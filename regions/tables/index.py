"""The index of a host's pooled tables: the array offsets of each region, cell and ghost cell.

`regions.tables` defines the terms, and `index_builder` constructs these records.
"""

from typing import NamedTuple

import numpy as np

from worlds.grid import MOVE_DELTAS, Grid
from worlds.jit import inlined

GHOST_WIDTH_STEPS = 2  # a move, then a slip
BOUNDARY_WIDTH_STEPS = 5  # edge costs depend on occupancy this far away, even on another host

# Every (dx, dy) of one tick. The moves come first, so displacement a is action a without slip.
DISPLACEMENTS = (
    *MOVE_DELTAS,
    (0, 0),
    *((-1, -1), (1, -1), (-1, 1), (1, 1)),  # a sideways slip
    *((0, -2), (0, 2), (2, 0), (-2, 0)),  # a forward slip
)
ZERO_DISPLACEMENT = DISPLACEMENTS.index((0, 0))
DISPLACEMENT_COUNT = len(DISPLACEMENTS)

REGION = np.dtype(
    [
        ("value_start", "i8"),  # in RegionTables.value
        ("dg_start", "i8"),  # in RegionTables.dg
        ("target_start", "i4"),  # in TableIndex.target_keys
        ("target_count", "i4"),
        ("landmark_count", "i4"),  # the number of targets that are landmarks; they come first
        ("edge_start", "i4"),  # in RegionTables.crossing_counts: an edge per target landmark
        ("table_row_count", "i4"),
        ("local_cell_start", "i4"),  # the range of its cells' local indices
        ("local_cell_end", "i4"),
        ("landmark_local_index", "i4"),  # the cell of its own landmark
        ("landmark_column", "i4"),  # the target index of its own landmark
    ]
)
CELL_ENTRY = np.dtype(
    [
        ("region", "i4"),  # a region index
        ("column", "u2"),  # the target index of this cell
        # The table row of the cell at each displacement, or this cell's row if that has none.
        ("table_rows", "u2", DISPLACEMENT_COUNT),
    ]
)
GHOST = np.dtype(
    [
        ("value_start", "i8"),  # of the ghost cell's table row, in RegionTables.value
        ("region", "i4"),  # the index of the region that holds this copy
        ("link", "i4"),  # an index into GhostIndex.column_pair_offsets
    ]
)


class TableIndex(NamedTuple):
    """Maps cells and targets to offsets in a host's tables. It changes only with the partition."""

    regions: np.ndarray  # (host's regions,) REGION
    cell_entries: np.ndarray  # (owned cells,) CELL_ENTRY, by local index
    cells: np.ndarray  # (local cells,) int32; the cell at each local index
    local_index_of: np.ndarray  # (cells,) int32; the inverse of `cells`, or -1
    region_of: np.ndarray  # (cells,) int32; NL
    to_region_of: np.ndarray  # (cells,) int32; NL_TO, or NL without a TO mapping
    target_keys: np.ndarray  # int32; region by region
    landmark_count: int  # on the entire map
    displacement_lookup: np.ndarray  # int8; see `get_displacement`

    @property
    def owned_cell_count(self) -> int:
        return len(self.cell_entries)

    @property
    def owned_cells(self) -> np.ndarray:
        return self.cells[: self.owned_cell_count]

    def find_owned_cells(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a mask of the `cells` that this host owns, and the local indices of those."""
        local_indices = self.local_index_of[cells]
        is_owned = (local_indices >= 0) & (local_indices < self.owned_cell_count)
        return is_owned, local_indices[is_owned]


class GhostIndex(NamedTuple):
    """The ghost copies of each local cell. A *link* is a (source, destination) pair of regions."""

    copy_offsets: np.ndarray  # (local cells + 1,) int32; CSR offsets into `copies`
    copies: np.ndarray  # GHOST
    column_pair_offsets: np.ndarray  # (links + 1,) int64; CSR offsets into `column_pairs`
    column_pairs: np.ndarray  # (pairs, 2) uint16; a shared target's source and destination column


class HostBoundary(NamedTuple):
    """The local indices of the owned cells whose data is sent to one adjacent host."""

    host_index: int
    ghost_cell_indices: np.ndarray  # it receives the values of these
    boundary_cell_indices: np.ndarray  # it receives the traffic rates of these


def compute_displacement_offsets(grid: Grid) -> np.ndarray:
    """Return (displacements,) int32: the amount that each adds to a cell number."""
    return np.array([dy * grid.width + dx for dx, dy in DISPLACEMENTS], np.int32)


@inlined
def get_displacement(table_index: TableIndex, cell_offset: int) -> int:
    """Invert `compute_displacement_offsets`. `cell_offset` must be that of a displacement."""
    lookup = table_index.displacement_lookup
    return lookup[len(lookup) // 2 + cell_offset]


@inlined
def get_region(table_index: TableIndex, local_index: int) -> np.record:
    """Return the REGION record of an owned cell."""
    return table_index.regions[table_index.cell_entries[local_index].region]
