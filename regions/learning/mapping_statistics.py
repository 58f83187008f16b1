"""The statistics from which cells are remapped and landmarks moved (thesis chapters 8, 9, 11)."""

from typing import TypedDict

import numpy as np
from scipy.sparse import csr_array

from regions.config import RegionConfig
from regions.tables.arrays import RegionState
from regions.tables.ghosts import gather_table_rows
from worlds.graphs import concatenate_ranges

# `distance` is in steps, plus 1 so that a sparse matrix does not drop a distance of zero.
LANDMARK_DISTANCE = np.dtype([("cell", "i4"), ("landmark", "i4"), ("distance", "f4")])


class MappingStatistics(TypedDict):
    cells: np.ndarray  # the host's owned cells
    min_action_visit_counts: np.ndarray  # (cells,); min_a n(s, a)
    displacement_counts: np.ndarray  # (cells, displacements); summed over actions
    cell_visit_counts: np.ndarray  # (cells,) since the last collection; empty without Kohonen
    robots: np.ndarray  # ROBOT
    distances_to_landmarks: np.ndarray  # LANDMARK_DISTANCE
    distances_from_landmarks: np.ndarray  # LANDMARK_DISTANCE


def collect_mapping_statistics(
    state: RegionState, region_config: RegionConfig, robots: np.ndarray
) -> MappingStatistics:
    """Return a host's statistics, and reset its cell visit counts."""
    table_index, tables = state.table_index, state.tables
    cells, landmark_count = table_index.owned_cells, table_index.landmark_count
    landmark_local_indices = table_index.regions["landmark_local_index"]
    host_landmarks = table_index.region_of[cells[landmark_local_indices]]
    if region_config.is_flat:  # use the values for each landmark's cell
        landmark_keys = landmark_count + region_config.partition.landmarks
    else:
        landmark_keys = np.arange(landmark_count)
    distances = _build_distance_matrix(state)
    to_landmarks = distances[:, landmark_keys].tocoo()
    from_landmarks = distances[landmark_local_indices][:, landmark_count:].tocoo()
    cell_visit_counts = tables.cell_visit_counts.copy()
    tables.cell_visit_counts[:] = 0
    return MappingStatistics(
        cells=cells,
        min_action_visit_counts=tables.transition_counts.sum(axis=1, dtype=np.int32).min(axis=1),
        displacement_counts=tables.transition_counts.sum(axis=2, dtype=np.int32),
        cell_visit_counts=cell_visit_counts,
        robots=robots,
        distances_to_landmarks=_pack_distances(
            cells[to_landmarks.row], to_landmarks.col, to_landmarks.data
        ),
        distances_from_landmarks=_pack_distances(
            from_landmarks.col, host_landmarks[from_landmarks.row], from_landmarks.data
        ),
    )


def _build_distance_matrix(state: RegionState) -> csr_array:
    """Return (owned cells, target keys): the steps to each target, plus 1."""
    table_index = state.table_index
    regions = table_index.regions[table_index.cell_entries["region"]]
    row_offsets, values = gather_table_rows(state, np.arange(len(regions), dtype=np.int32))
    key_indices = concatenate_ranges(regions["target_start"], regions["target_count"])
    distances = 1 + values / np.float32(state.parameters.fixed_point_scale)
    shape = len(regions), table_index.landmark_count + len(table_index.region_of)
    return csr_array((distances, table_index.target_keys[key_indices], row_offsets), shape)


def _pack_distances(cells: np.ndarray, landmarks: np.ndarray, distances: np.ndarray) -> np.ndarray:
    entries = np.empty(len(cells), LANDMARK_DISTANCE)
    entries["cell"], entries["landmark"], entries["distance"] = cells, landmarks, distances
    return entries
