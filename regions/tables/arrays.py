"""The learned tables of a host's regions, pooled in flat arrays, and their accessors.

V(s, g) = min_a DG(s, a, g) is stored as a 16-bit fixed-point value. After a move out of a target's
scope, V reads as the origin cell's value plus SCOPE_PENALTY, so that no policy depends on a value
that no region stores. `regions.tables` defines the terms.
"""

from typing import NamedTuple

import numpy as np

from regions.config import KernelParameters
from regions.gamma import Gamma
from regions.tables.index import (
    DISPLACEMENT_COUNT,
    ZERO_DISPLACEMENT,
    GhostIndex,
    TableIndex,
    get_region,
)
from worlds.grid import MOVE_COUNT
from worlds.jit import inlined, kernel

UNKNOWN_VALUE = 65_000  # fixed-point; no path to the target is known
OUT_OF_SCOPE = 65_535  # in a ghost cell's row: the region that owns the cell lacks this target
SCOPE_PENALTY = 2.0  # steps
NO_INDEX = -1
VECTOR_WIDTH = 32  # sweeps read table rows in multiples of this, and ignore the excess

REGION_STATUS = np.dtype(
    [
        ("sample_count", "i8"),  # the sum of its transition counts at the last status update
        ("new_sample_count", "i8"),  # transitions since then
        ("frontier", "i4"),  # the local index of a cell with an untried action, or NO_INDEX
        ("has_new_outcome", "?"),  # an action had a new displacement or duration since then
        ("is_stale", "?"),  # its values require a value-iteration sweep
        ("is_dirty", "?"),  # RegionTables.is_dirty is set for one of its cells
    ],
)


class RegionTables(NamedTuple):
    """The mutable arrays of a host's regions. Per-cell arrays are indexed by local cell index."""

    value: np.ndarray  # uint16; V, as [region][table row, target]
    dg: np.ndarray  # uint16; DG, as [region][cell, action, target]; empty under the counting rule
    transition_counts: np.ndarray  # (owned cells, displacements, actions) uint16
    cost: np.ndarray  # (owned cells, actions) float32; the edge cost of each move, in steps
    ticks_per_move: np.ndarray  # (owned cells,) float32; the duration of the last move from each
    crossing_counts: np.ndarray  # (landmark edges, 2) int64: in total, and already reported
    cell_visit_counts: np.ndarray  # (owned cells,) int64, since they were last collected; or empty
    status: np.ndarray  # (regions,) REGION_STATUS
    is_dirty: np.ndarray  # (owned cells,) bool; not yet copied to ghost cells on this host
    is_unsent: np.ndarray  # (owned cells,) bool; not yet sent to other hosts
    scratch: np.ndarray  # (2, max targets + VECTOR_WIDTH) uint16
    scratch_sums: np.ndarray  # (max targets + VECTOR_WIDTH,) float32; zero between uses


class RegionState(NamedTuple):
    """All regions of one host: the first argument of the tick's kernels."""

    table_index: TableIndex
    ghost_index: GhostIndex
    tables: RegionTables
    gamma: Gamma
    parameters: KernelParameters


def allocate_tables(table_index: TableIndex, parameters: KernelParameters) -> RegionTables:
    """Return tables with initial values, zero counts, and ghost cells OUT_OF_SCOPE."""
    regions, cell_count = table_index.regions, table_index.owned_cell_count
    target_counts = regions["target_count"].astype(np.int64)
    value_size = target_counts @ regions["table_row_count"] + VECTOR_WIDTH
    scratch_size = target_counts.max() + VECTOR_WIDTH
    initial_value, dg_size = UNKNOWN_VALUE, 0
    if parameters.uses_td_rule:
        region_sizes = regions["local_cell_end"] - regions["local_cell_start"]
        dg_size = MOVE_COUNT * (target_counts @ region_sizes)
        if not parameters.has_map_prior:
            scaled_value = round(parameters.initial_value * parameters.fixed_point_scale)
            initial_value = min(scaled_value, UNKNOWN_VALUE)

    tables = RegionTables(
        value=np.full(value_size, OUT_OF_SCOPE, np.uint16),
        dg=np.full(dg_size, initial_value, np.uint16),
        transition_counts=np.zeros((cell_count, DISPLACEMENT_COUNT, MOVE_COUNT), np.uint16),
        cost=np.ones((cell_count, MOVE_COUNT), np.float32),
        ticks_per_move=np.ones(cell_count, np.float32),
        crossing_counts=np.zeros((regions["landmark_count"].sum(), 2), np.int64),
        cell_visit_counts=np.zeros(cell_count if parameters.counts_visits else 0, np.int64),
        status=np.zeros(len(regions), REGION_STATUS),
        is_dirty=np.ones(cell_count, bool),
        is_unsent=np.zeros(cell_count, bool),
        scratch=np.zeros((2, scratch_size), np.uint16),
        scratch_sums=np.zeros(scratch_size, np.float32),
    )
    tables.status["frontier"], tables.status["is_dirty"] = NO_INDEX, True
    _fill_owned_rows(table_index, tables.value, initial_value)
    return tables


@kernel
def _fill_owned_rows(table_index: TableIndex, values: np.ndarray, initial_value: int) -> None:
    for local_index in range(len(table_index.cell_entries)):
        start = get_table_row_start(table_index, local_index, ZERO_DISPLACEMENT)
        table_row = values[start : start + get_region(table_index, local_index).target_count]
        for target in range(len(table_row)):
            table_row[target] = initial_value
        zero_self_distances(table_index, local_index, table_row)


@inlined
def get_table_row_start(table_index: TableIndex, local_index: int, displacement: int) -> int:
    """Return the offset in `value` of the cell at `displacement` from an owned cell.

    The row is in the owned cell's table, so it may be that of a ghost cell.
    """
    entry = table_index.cell_entries[local_index]
    region = table_index.regions[entry.region]
    return region.value_start + np.int64(entry.table_rows[displacement]) * region.target_count


@inlined
def get_dg_start(table_index: TableIndex, local_index: int, action: int) -> int:
    """Return the offset in `dg` of DG(s, action, ·), for the owned cell s."""
    region = get_region(table_index, local_index)
    dg_row = (local_index - region.local_cell_start) * MOVE_COUNT + action
    return region.dg_start + dg_row * region.target_count


@inlined
def find_key(keys: np.ndarray, low: int, high: int, key: int) -> int:
    """Binary-search the sorted `keys[low:high]`. Return the index of `key`, or NO_INDEX."""
    high -= 1
    if key < keys[low] or key > keys[high]:
        return NO_INDEX
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if keys[low] == key else NO_INDEX


@inlined
def decode_next_value(next_value: np.uint16, value: np.uint16, penalty: np.float32) -> np.float32:
    """Return V(s′, g) as float32, or V(s, g) + `penalty` if s′ is out of g's scope."""
    return np.float32(value) + penalty if next_value == OUT_OF_SCOPE else np.float32(next_value)


@inlined
def quantize_value(value: np.float32, rounding_offset: float = 0.5) -> np.uint16:
    """Return ⌊min(value, UNKNOWN_VALUE) + rounding_offset⌋. `value` is already scaled."""
    return np.uint16(np.int32(min(value, np.float32(UNKNOWN_VALUE)) + np.float32(rounding_offset)))


@inlined
def zero_self_distances(table_index: TableIndex, local_index: int, table_row: np.ndarray) -> None:
    """Enforce V(g, g) = 0 in a cell's row: for the cell, and for its landmark if it has one."""
    entry = table_index.cell_entries[local_index]
    region = table_index.regions[entry.region]
    table_row[entry.column] = 0
    if local_index == region.landmark_local_index:
        table_row[region.landmark_column] = 0


@inlined
def mark_dirty(state: RegionState, local_index: int) -> None:
    """Include an owned cell's values in the next ghost-cell exchange."""
    state.tables.is_dirty[local_index] = True
    state.tables.status[state.table_index.cell_entries[local_index].region].is_dirty = True
