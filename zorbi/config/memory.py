"""Estimating a run's memory use, to reject a run that cannot fit before it allocates anything."""

import numpy as np

from regions.config import Partition
from worlds.errors import UserError
from worlds.grid import MOVE_COUNT
from zorbi.runtime import resources
from zorbi.scenario.model import Scenario

BYTES_PER_ROBOT = 200
MIN_BYTES_PER_FREE_CELL = 600  # of tables; used before the partition is known
MAX_TABLE_BYTES = 2**30  # of one region, whose table is sent as one message
MAX_TARGETS = 2**16 - 1  # of one region, whose table has 16-bit column indices

_BYTES_PER_VALUE = 2


ACTOR_OVERHEAD_BYTES = 150 * 2**20


def validate_flat_table_size(scenario: Scenario, cell_count: int) -> None:
    """Reject an all-pairs table of `cell_count` cells that would exceed MAX_TABLE_BYTES."""
    table_bytes = _BYTES_PER_VALUE * _count_rows_per_cell(scenario) * cell_count**2
    if table_bytes > MAX_TABLE_BYTES:
        raise UserError(
            f"{scenario.world}: a flat table of its {cell_count:,} cells needs "
            f"{table_bytes / 2**30:,.1f} GiB, and the limit is 1 GiB. "
            "Use a hierarchical `method`, or more `landmarks`."
        )


def estimate_table_bytes(scenario: Scenario, partition: Partition, halo: int) -> int:
    """Estimate the memory of all regions' tables. Raise UserError if one exceeds the limits."""
    # Each array has one element per region.
    cell_counts = partition.sizes
    landmark_target_counts = np.diff(partition.rings.indptr)
    if scenario.mapping == "random":
        perimeters = 6 * cell_counts
        link_row_counts = 2 * landmark_target_counts  # each matches up the columns of two regions
    else:
        perimeters = 2.8 * np.sqrt(cell_counts) + 4
        link_row_counts = 0
    ghost_counts = np.minimum(perimeters, (cell_counts.sum() - cell_counts) / 2)

    if scenario.remap == "hdgl":
        cell_target_counts = cell_counts.sum()
    else:
        inner_counts = partition.rings @ cell_counts if scenario.to_mapping else cell_counts
        cell_target_counts = inner_counts + halo * (ghost_counts + 2 * halo)

    row_counts = cell_counts * _count_rows_per_cell(scenario) + 2 * ghost_counts + link_row_counts
    target_counts = cell_target_counts + landmark_target_counts
    table_bytes = _BYTES_PER_VALUE * row_counts * target_counts
    if table_bytes.max() > MAX_TABLE_BYTES or target_counts.max() > MAX_TARGETS:
        raise UserError(
            f"{scenario.world}: a region of {int(cell_counts.max()):,} cells needs a table of "
            f"{table_bytes.max() / 2**30:,.1f} GiB. The limits are 1 GiB and "
            f"{MAX_TARGETS:,} targets. Raise `landmarks`."
        )
    return int((table_bytes + 300 * cell_counts).sum())


def _count_rows_per_cell(scenario: Scenario) -> int:
    """A table has a row of values per cell. The td and q rules add one for each move."""
    return 1 if scenario.rule == "counting" else 1 + MOVE_COUNT


def validate_memory_requirements(scenario: Scenario, bytes_by_purpose: dict[str, int]) -> None:
    """Reject a run on this machine that exceeds its memory. The message quotes the largest key."""
    total_bytes = sum(bytes_by_purpose.values())
    limit_bytes = resources.get_memory_limit_bytes()
    if total_bytes > limit_bytes and not scenario.address:
        largest_purpose = max(bytes_by_purpose, key=bytes_by_purpose.__getitem__)
        raise UserError(
            f"{scenario.world}: this run needs about {total_bytes / 2**30:,.1f} GiB of memory, "
            f"mostly for {largest_purpose}, but this machine allows "
            f"{limit_bytes / 2**30:,.1f} GiB. Make the run smaller, or give a cluster's `address`."
        )
