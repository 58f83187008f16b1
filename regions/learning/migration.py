"""Migration of DG values to the cells' new regions when the partition changes.

The counting rule recomputes its values from the transition counts. The TD rule cannot.
"""

from typing import NamedTuple

import numpy as np

from regions.config import RegionConfig
from regions.learning.td_update import update_values_from_dg
from regions.tables.arrays import NO_INDEX, RegionState, get_dg_start
from regions.tables.index import TableIndex, get_region
from worlds.graphs import concatenate_ranges
from worlds.grid import MOVE_COUNT
from worlds.jit import inlined, kernel

MIGRATED_CELL = np.dtype(
    [
        ("cell", "i4"),
        ("key_start", "i4"),  # in MigratedValues.target_keys
        ("target_count", "i4"),
        ("dg_start", "i8"),  # in MigratedValues.dg
    ]
)


class MigratedValues(NamedTuple):
    """The DG values of some cells, in a form that is independent of the partition."""

    migrated_cells: np.ndarray  # MIGRATED_CELL
    target_keys: np.ndarray  # int32 portable keys: a cell, or ~landmark
    dg: np.ndarray  # uint16, as [migrated cell][action, target]
    landmarks: np.ndarray  # int32; each landmark's cell in the old partition


def export_dg_values(
    state: RegionState, region_config: RegionConfig, local_indices: np.ndarray
) -> MigratedValues:
    """Return the DG values of the owned cells at the ascending `local_indices`."""
    table_index = state.table_index
    regions = table_index.regions[table_index.cell_entries["region"][local_indices]]
    dg_sizes = MOVE_COUNT * regions["target_count"].astype(np.int64)
    migrated_cells = np.zeros(len(local_indices), MIGRATED_CELL)
    migrated_cells["cell"] = table_index.cells[local_indices]
    migrated_cells["key_start"] = regions["target_start"]
    migrated_cells["target_count"] = regions["target_count"]
    migrated_cells["dg_start"] = dg_sizes.cumsum() - dg_sizes
    dg = state.tables.dg
    if len(local_indices) < table_index.owned_cell_count:
        dg_starts = regions["dg_start"] + (local_indices - regions["local_cell_start"]) * dg_sizes
        dg = dg[concatenate_ranges(dg_starts, dg_sizes)]
    keys = _compute_portable_keys(table_index)
    return MigratedValues(migrated_cells, keys, dg, region_config.partition.landmarks)


def import_dg_values(
    state: RegionState, region_config: RegionConfig, values: MigratedValues
) -> None:
    """Fill in DG and V for the migrated cells. A cell's new targets start at its largest old V.

    If a landmark has moved, or the tables are flat, it takes the old values for its cell as a
    target, where those exist.
    """
    landmarks = region_config.partition.landmarks
    has_moved = ~np.isin(landmarks, values.landmarks)
    substitute_cells = np.where(region_config.is_flat | has_moved, landmarks, NO_INDEX)
    # Indexed by portable key. Those of landmarks are negative, and so index from the end.
    key_count = region_config.grid.free.size + max(len(landmarks), len(values.landmarks))
    old_column_of = np.full(key_count, NO_INDEX, np.int32)
    _copy_dg_values(
        state,
        _compute_portable_keys(state.table_index),
        substitute_cells,
        values.migrated_cells,
        values.target_keys,
        values.dg,
        old_column_of,
    )


def _compute_portable_keys(table_index: TableIndex) -> np.ndarray:
    """Return the target keys in a form that is independent of the number of landmarks."""
    keys, landmark_count = table_index.target_keys, table_index.landmark_count
    return np.where(keys < landmark_count, ~keys, keys - landmark_count)


@kernel
def _copy_dg_values(
    state: RegionState,
    new_keys: np.ndarray,
    substitute_cells: np.ndarray,
    migrated_cells: np.ndarray,
    old_keys: np.ndarray,
    all_old_dg: np.ndarray,
    old_column_of: np.ndarray,
) -> None:
    """`old_column_of` is scratch, and is all NO_INDEX before and after each cell."""
    table_index = state.table_index
    for migrated in migrated_cells:
        local_index = table_index.local_index_of[migrated.cell]
        region = get_region(table_index, local_index)
        old_dg = all_old_dg[migrated.dg_start :]
        new_dg = state.tables.dg[get_dg_start(table_index, local_index, 0) :]
        default_value = _compute_max_value(old_dg, migrated.target_count)
        for column in range(migrated.target_count):
            old_column_of[old_keys[migrated.key_start + column]] = column
        for target in range(region.target_count):
            key = new_keys[region.target_start + target]
            old_column = _find_old_column(old_column_of, substitute_cells, key)
            for action in range(MOVE_COUNT):
                value = default_value
                if old_column != NO_INDEX:
                    value = old_dg[action * migrated.target_count + old_column]
                new_dg[action * region.target_count + target] = value
        for column in range(migrated.target_count):
            old_column_of[old_keys[migrated.key_start + column]] = NO_INDEX
        update_values_from_dg(state, local_index, 0, region.target_count)


@inlined
def _find_old_column(old_column_of: np.ndarray, substitute_cells: np.ndarray, key: int) -> int:
    """Return the old column for the portable `key`, or NO_INDEX."""
    if key < 0:  # a landmark
        cell = substitute_cells[~key]
        if cell != NO_INDEX and old_column_of[cell] != NO_INDEX:
            return old_column_of[cell]
    return old_column_of[key]


@inlined
def _compute_max_value(dg: np.ndarray, target_count: int) -> np.uint16:
    """Return max_g min_a DG(s, a, g), given one cell's DG values."""
    max_value = np.uint16(0)
    for target in range(target_count):
        value = dg[target]
        for action in range(1, MOVE_COUNT):
            value = min(value, dg[action * target_count + target])
        max_value = max(max_value, value)
    return max_value
