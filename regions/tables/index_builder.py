"""Construction of a host's table index and ghost index from the partition.

Sets of cells or targets are boolean CSR matrices, with one row per region.
"""

import numpy as np
from scipy.sparse import csr_array, hstack

from regions.config import RegionConfig
from regions.tables.index import (
    BOUNDARY_WIDTH_STEPS,
    CELL_ENTRY,
    DISPLACEMENT_COUNT,
    GHOST,
    GHOST_WIDTH_STEPS,
    REGION,
    GhostIndex,
    HostBoundary,
    TableIndex,
    compute_displacement_offsets,
)
from worlds.graphs import build_boolean_matrix, dilate_cell_sets, get_row_indices
from worlds.grid import MOVE_COUNT
from worlds.jit import allocating_kernel, as_read_only


def build_table_index(
    region_config: RegionConfig, host_index: int
) -> tuple[TableIndex, GhostIndex, list[HostBoundary]]:
    """Return a host's table index, its ghost index, and its boundary with each adjacent host."""
    grid, partition = region_config.grid, region_config.partition
    regions = region_config.get_host_regions(host_index)
    members = partition.get_member_cells(regions)
    table_cells = dilate_cell_sets(members, grid, GHOST_WIDTH_STEPS)  # members and ghost cells
    boundary_cells = _find_boundary_cells(region_config, members.indices)
    cells = np.concatenate([members.indices, boundary_cells]).astype(np.int32)
    local_index_of = np.full(grid.free.size, -1, np.int32)
    local_index_of[cells] = np.arange(len(cells))

    # Source regions are the host's regions and those that own their ghost cells.
    source_regions = np.unique(partition.region_of[table_cells.indices])
    cell_targets = region_config.compute_cell_targets(source_regions)
    source_targets = hstack([partition.rings[source_regions], cell_targets], "csr").sorted_indices()
    targets = source_targets[np.searchsorted(source_regions, regions)]

    offsets = compute_displacement_offsets(grid)
    table_index = TableIndex(
        regions=_build_region_entries(
            region_config, regions, members, table_cells, targets, local_index_of
        ),
        cell_entries=_build_cell_entries(members, table_cells, targets, offsets, len(partition)),
        cells=cells,
        local_index_of=local_index_of,
        region_of=as_read_only(partition.region_of),
        to_region_of=as_read_only(partition.goal_region_of),
        target_keys=targets.indices.astype(np.int32),
        landmark_count=len(partition),
        displacement_lookup=_build_displacement_lookup(offsets),
    )
    return (
        table_index,
        _build_ghost_index(table_index, regions, table_cells, source_regions, source_targets),
        _build_host_boundaries(region_config, host_index, boundary_cells, local_index_of),
    )


def _rank_within_rows(sets: csr_array) -> csr_array:
    """Replace each entry by its 1-based rank in its row, so that 0 still means absent."""
    ranks = np.arange(1, sets.nnz + 1, dtype=np.int32) - sets.indptr[get_row_indices(sets)]
    return csr_array((ranks, sets.indices, sets.indptr), sets.shape)


def _build_displacement_lookup(displacement_offsets: np.ndarray) -> np.ndarray:
    """On a narrow map several displacements have the same offset, and the first one is used."""
    max_offset = displacement_offsets.max()
    lookup = np.zeros(2 * max_offset + 1, np.int8)
    lookup[displacement_offsets[::-1] + max_offset] = np.arange(DISPLACEMENT_COUNT)[::-1]
    return lookup


def _find_boundary_cells(region_config: RegionConfig, owned_cells: np.ndarray) -> np.ndarray:
    """Return other hosts' cells within BOUNDARY_WIDTH_STEPS of `owned_cells`.

    Thin walls are ignored: a noisy reading can cross one, and so can a robot after it has opened.
    """
    grid = region_config.grid.barrier_free_grid
    is_remote = region_config.partition.region_of >= 0
    is_remote[owned_cells] = False
    successors_by_move = (
        owned_cells[grid.exits[owned_cells] >> move & 1 > 0] + offset
        for move, offset in enumerate(grid.move_offsets)
    )
    adjacent_cells = np.concatenate([cells[is_remote[cells]] for cells in successors_by_move])
    shape = 1, grid.free.size
    adjacent_set = build_boolean_matrix(np.zeros_like(adjacent_cells), adjacent_cells, shape)
    nearby_cells = dilate_cell_sets(adjacent_set, grid, BOUNDARY_WIDTH_STEPS - 1).indices
    return nearby_cells[is_remote[nearby_cells]]


def _build_host_boundaries(
    region_config: RegionConfig,
    host_index: int,
    boundary_cells: np.ndarray,
    local_index_of: np.ndarray,
) -> list[HostBoundary]:
    grid = region_config.grid
    owners = region_config.get_cell_hosts(boundary_cells)
    shape = region_config.host_count, grid.free.size
    cells_by_host = build_boolean_matrix(owners, boundary_cells, shape)
    ghost_sets = dilate_cell_sets(cells_by_host, grid, GHOST_WIDTH_STEPS)
    boundary_sets = dilate_cell_sets(cells_by_host, grid.barrier_free_grid, BOUNDARY_WIDTH_STEPS)

    def select_owned_indices(sets: csr_array, other_host: int) -> np.ndarray:
        cells = sets[[other_host]].indices
        return local_index_of[cells[region_config.get_cell_hosts(cells) == host_index]]

    # A teleported robot can go to any host, so then all hosts are adjacent.
    is_adjacent = (np.diff(cells_by_host.indptr) > 0) | region_config.goal_distribution.teleport
    is_adjacent[host_index] = False
    return [
        HostBoundary(
            host_index=other_host,
            ghost_cell_indices=select_owned_indices(ghost_sets, other_host),
            boundary_cell_indices=select_owned_indices(boundary_sets, other_host),
        )
        for other_host in np.flatnonzero(is_adjacent).tolist()
    ]


def _build_region_entries(
    region_config: RegionConfig,
    regions: np.ndarray,
    members: csr_array,
    table_cells: csr_array,
    targets: csr_array,
    local_index_of: np.ndarray,
) -> np.ndarray:
    partition = region_config.partition
    entries = np.zeros(len(regions), REGION)
    entries["local_cell_start"], entries["local_cell_end"] = members.indptr[:-1], members.indptr[1:]
    entries["target_start"], entries["target_count"] = targets.indptr[:-1], np.diff(targets.indptr)
    entries["landmark_count"] = np.diff(partition.rings.indptr)[regions]
    entries["edge_start"] = entries["landmark_count"].cumsum() - entries["landmark_count"]
    entries["table_row_count"] = np.diff(table_cells.indptr)
    entries["landmark_local_index"] = local_index_of[partition.landmarks[regions]]
    entries["landmark_column"] = _rank_within_rows(targets)[np.arange(len(regions)), regions] - 1
    target_counts = entries["target_count"].astype(np.int64)
    entries["value_start"][1:] = np.cumsum(target_counts * entries["table_row_count"])[:-1]
    entries["dg_start"][1:] = np.cumsum(target_counts * np.diff(members.indptr) * MOVE_COUNT)[:-1]
    return entries


def _build_cell_entries(
    members: csr_array,
    table_cells: csr_array,
    targets: csr_array,
    displacement_offsets: np.ndarray,
    landmark_count: int,
) -> np.ndarray:
    region_indices, cells = get_row_indices(members), members.indices
    entries = np.zeros(len(cells), CELL_ENTRY)
    entries["region"] = region_indices
    entries["column"] = _rank_within_rows(targets)[region_indices, landmark_count + cells] - 1
    rank_of = _rank_within_rows(table_cells)
    own_ranks = rank_of[region_indices, cells]
    for displacement, offset in enumerate(displacement_offsets):
        ranks = rank_of[region_indices, (cells + offset).clip(0, members.shape[1] - 1)]
        entries["table_rows"][:, displacement] = np.where(ranks > 0, ranks, own_ranks) - 1
    return entries


def _build_ghost_index(
    table_index: TableIndex,
    regions: np.ndarray,
    table_cells: csr_array,
    source_regions: np.ndarray,
    source_targets: csr_array,
) -> GhostIndex:
    region_indices = get_row_indices(table_cells)
    is_ghost = table_index.region_of[table_cells.indices] != regions[region_indices]
    region_indices, ghost_cells = region_indices[is_ghost], table_cells.indices[is_ghost]
    table_rows = _rank_within_rows(table_cells).data[is_ghost].astype(np.int64) - 1

    # The ends of a link are indices into `source_regions`.
    sources = np.searchsorted(source_regions, table_index.region_of[ghost_cells])
    destinations = np.searchsorted(source_regions, regions[region_indices])
    link_keys, links = np.unique(sources * len(source_regions) + destinations, return_inverse=True)
    column_pair_offsets, column_pairs = _match_shared_targets(
        source_targets.indptr.astype(np.int64),
        source_targets.indices.astype(np.int32),
        *np.divmod(link_keys, len(source_regions)),
    )

    value_starts = table_index.regions["value_start"][region_indices]
    target_counts = table_index.regions["target_count"][region_indices]
    copies = np.zeros(len(ghost_cells), GHOST)
    copies["value_start"] = value_starts + table_rows * target_counts
    copies["region"], copies["link"] = region_indices, links

    local_indices = table_index.local_index_of[ghost_cells]
    copies = copies[np.argsort(local_indices, kind="stable")]
    copy_offsets = np.zeros(len(table_index.cells) + 1, np.int32)
    np.cumsum(np.bincount(local_indices, minlength=len(table_index.cells)), out=copy_offsets[1:])
    return GhostIndex(copy_offsets, copies, column_pair_offsets, column_pairs)


@allocating_kernel
def _match_shared_targets(
    key_offsets: np.ndarray, keys: np.ndarray, sources: np.ndarray, destinations: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Intersect the sorted target keys at the two ends of each link; return CSR column pairs."""
    capacity = 0
    for source in sources:
        capacity += key_offsets[source + 1] - key_offsets[source]
    pair_offsets = np.zeros(len(sources) + 1, np.int64)
    pairs = np.empty((capacity, 2), np.uint16)
    pair_count = 0
    for link in range(len(sources)):
        source, destination = sources[link], destinations[link]
        source_keys = keys[key_offsets[source] : key_offsets[source + 1]]
        destination_keys = keys[key_offsets[destination] : key_offsets[destination + 1]]
        column = 0
        for source_column in range(len(source_keys)):
            key = source_keys[source_column]
            while column < len(destination_keys) - 1 and destination_keys[column] < key:
                column += 1
            if destination_keys[column] == key:
                pairs[pair_count, 0], pairs[pair_count, 1] = source_column, column
                pair_count += 1
        pair_offsets[link + 1] = pair_count
    return pair_offsets, pairs[:pair_count]  # untouched pages after `pair_count` use no memory
