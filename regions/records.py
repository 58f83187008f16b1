"""Region records: the complete state of one region, keyed by global cell and target.

A record does not depend on the assignment of regions to hosts. Digests, stored runs and policies
are all computed from records.
"""

from collections.abc import Iterator
from typing import NotRequired, cast

import numpy as np

from regions.learning.congestion import TrafficStatistics
from regions.learning.experience import Experience, get_experience
from regions.tables.arrays import NO_INDEX, RegionState
from regions.tables.index import ZERO_DISPLACEMENT
from worlds.grid import MOVE_COUNT


class LearnedArrays(Experience):
    """The parts of a record that are views of a host's arrays."""

    dg: np.ndarray  # (cells, moves, targets) uint16; empty under the counting rule
    crossing_counts: np.ndarray  # (target landmarks, 2) int64: in total, and already reported
    cell_visit_counts: np.ndarray  # (cells,) int64, or empty


class RegionRecord(LearnedArrays):
    landmark_cell: int
    target_landmarks: np.ndarray  # the first columns of `value`
    target_cells: np.ndarray  # the remaining columns
    value: np.ndarray  # (cells, targets) uint16
    status: np.ndarray  # (1,) REGION_STATUS; `frontier` is an index into `cells`
    robots: np.ndarray  # ROBOT, sorted by id
    beliefs: NotRequired[np.ndarray]  # BELIEF of those robots, with sensor noise


def build_records(
    state: RegionState, traffic: TrafficStatistics, robots: np.ndarray, region_indices: range
) -> Iterator[RegionRecord]:
    """Yield the record of each region in `region_indices`. `robots` has all of the host's."""
    table_index = state.table_index
    robots_by_region = _group_robots_by_region(state, robots, region_indices)
    for region_index, region_robots in zip(region_indices, robots_by_region, strict=True):
        region = table_index.regions[region_index]
        table, member_rows = _get_value_table(state, region)
        target_keys = table_index.target_keys[region["target_start"] :][: region["target_count"]]
        status = state.tables.status[region_index : region_index + 1].copy()
        status["frontier"][status["frontier"] != NO_INDEX] -= region["local_cell_start"]
        status["is_dirty"] = True  # restoring a record must refresh all ghost copies of its cells
        yield {
            "landmark_cell": table_index.cells[region["landmark_local_index"]],
            "target_landmarks": target_keys[: region["landmark_count"]],
            "target_cells": target_keys[region["landmark_count"] :] - table_index.landmark_count,
            "value": table[member_rows],
            **_get_learned_arrays(state, traffic, region),
            "status": status,
            "robots": region_robots,
        }


def restore_record(
    state: RegionState, traffic: TrafficStatistics, region_index: int, record: RegionRecord
) -> None:
    """Overwrite a region's tables with `record`. The caller restores its robots."""
    region = state.table_index.regions[region_index]
    table, member_rows = _get_value_table(state, region)
    table[member_rows] = record["value"]
    views = cast(dict[str, np.ndarray], _get_learned_arrays(state, traffic, region))
    for name, view in views.items():
        view[:] = cast(dict[str, np.ndarray], record)[name]
    status = state.tables.status[region_index : region_index + 1]
    status[:] = record["status"]
    status["frontier"][status["frontier"] != NO_INDEX] += region["local_cell_start"]
    state.tables.is_dirty[_get_local_indices(region)] = True


def _group_robots_by_region(
    state: RegionState, robots: np.ndarray, region_indices: range
) -> list[np.ndarray]:
    """Return a copy of each region's robots, sorted by id, with targets cleared as at a sync."""
    start, stop = region_indices.start, region_indices.stop
    local_indices = state.table_index.local_index_of[robots["cell"]]
    robot_regions = state.table_index.cell_entries["region"][local_indices]
    selected = np.flatnonzero((robot_regions >= start) & (robot_regions < stop))
    selected = selected[np.lexsort((robots["id"][selected], robot_regions[selected]))]
    robots = robots[selected]
    robots["target_index"], robots["distance_after_target"] = NO_INDEX, 0
    offsets = np.searchsorted(robot_regions[selected], np.arange(start, stop + 1))
    return [robots[offsets[index] : offsets[index + 1]] for index in range(len(region_indices))]


def _get_local_indices(region: np.record) -> slice:
    return slice(region["local_cell_start"], region["local_cell_end"])


def _get_value_table(state: RegionState, region: np.record) -> tuple[np.ndarray, np.ndarray]:
    """Return a (table rows, targets) view of a region's values, and its non-ghost table rows."""
    row_count, target_count = int(region["table_row_count"]), int(region["target_count"])
    table = state.tables.value[region["value_start"] :][: row_count * target_count]
    table_rows = state.table_index.cell_entries["table_rows"][_get_local_indices(region)]
    return table.reshape(-1, target_count), table_rows[:, ZERO_DISPLACEMENT]


def _get_learned_arrays(
    state: RegionState, traffic: TrafficStatistics, region: np.record
) -> LearnedArrays:
    tables, local_indices = state.tables, _get_local_indices(region)
    cell_count = int(local_indices.stop - local_indices.start)
    target_count = int(region["target_count"])
    dg = tables.dg[region["dg_start"] :][: cell_count * MOVE_COUNT * target_count]
    return LearnedArrays(
        **get_experience(state, traffic, local_indices),
        dg=dg.reshape(-1, MOVE_COUNT, target_count),
        crossing_counts=tables.crossing_counts[region["edge_start"] :][: region["landmark_count"]],
        cell_visit_counts=tables.cell_visit_counts[local_indices],
    )
