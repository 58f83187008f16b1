"""Learning a new partition during a run, from the statistics that the hosts collect."""

from typing import Literal, cast

import numpy as np

from coordinator.partitioning import mappings
from regions.config import Partition, RegionConfig
from regions.learning.mapping_statistics import LANDMARK_DISTANCE, MappingStatistics
from zorbi.config.partition import PartitionBuilder
from zorbi.scenario.model import Scenario

MIN_VISIT_COUNT = 3  # of every action in a cell, before the cell's learned distances are used
_PER_CELL_KEYS = "cells", "min_action_visit_counts", "displacement_counts", "cell_visit_counts"

type _DistanceKey = Literal["distances_to_landmarks", "distances_from_landmarks"]


class Repartitioner:
    """Reassigns cells to landmarks (HDGL, HDGM), and moves landmarks (Kohonen)."""

    def __init__(
        self, scenario: Scenario, ring_count: int, landmark_count: int, robot_count: int
    ) -> None:
        self._scenario = scenario
        self._ring_count, self._landmark_count = ring_count, landmark_count
        approach_count = 0 if scenario.remap == "none" else robot_count
        # The moving averages of the distances, and the goal timeouts. Checkpoints store this.
        self.mapping_state: dict[str, np.ndarray] = {
            "distances_to_landmarks": np.zeros(0, LANDMARK_DISTANCE),
            "distances_from_landmarks": np.zeros(0, LANDMARK_DISTANCE),
            "goal_approaches": np.zeros(approach_count, mappings.GOAL_APPROACH),
        }

    def compute_partition(
        self, region_config: RegionConfig, reports: list[MappingStatistics], tick: int
    ) -> Partition:
        """Return the next partition from one report per host, and update `mapping_state`."""
        statistics = _merge_mapping_statistics(reports)
        builder = PartitionBuilder(self._scenario, region_config.grid, self._ring_count)
        landmarks = region_config.partition.landmarks
        if self._scenario.kohonen:
            landmarks = self._move_landmarks(region_config, statistics["cell_visit_counts"])
        landmark_nodes = builder.convert_to_nodes(landmarks)
        if self._scenario.remap == "none":
            from_labels, to_labels = builder.assign_nearest_landmarks(landmark_nodes)
        else:
            from_region_of, to_region_of = self._learn_mappings(region_config, statistics, tick)
            from_labels, to_labels = from_region_of[builder.cells], to_region_of[builder.cells]
        from_labels[landmark_nodes] = to_labels[landmark_nodes] = np.arange(len(landmark_nodes))
        displacement_counts = statistics["displacement_counts"]
        return builder.build_partition(landmark_nodes, from_labels, to_labels, displacement_counts)

    def _move_landmarks(self, region_config: RegionConfig, visit_counts: np.ndarray) -> np.ndarray:
        from coordinator.partitioning.kohonen import apply_kohonen_update  # slow to import

        landmarks = apply_kohonen_update(
            region_config.grid,
            region_config.partition,
            visit_counts,
            own_rate=self._scenario.kohonen_rate,
            neighbour_rate=self._scenario.kohonen_neighbour_rate,
        )
        return landmarks[: self._landmark_count]  # the others were added for disconnected regions

    def _learn_mappings(
        self, region_config: RegionConfig, statistics: MappingStatistics, tick: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return NL_FROM and NL_TO, which are the same array without `to_mapping`.

        Robots never reach a goal that has the wrong landmark, so no sample corrects that error. A
        goal that times out is therefore reassigned to a random neighbouring landmark.
        """
        partition = region_config.partition
        is_explored = np.zeros(region_config.grid.free.size, bool)
        is_explored[statistics["cells"]] = statistics["min_action_visit_counts"] >= MIN_VISIT_COUNT

        # With a flat table, unexplored cells are assigned by the distances from the landmarks.
        fallback_distances = np.zeros(0, LANDMARK_DISTANCE)
        if region_config.is_flat:
            from_landmarks = statistics["distances_from_landmarks"]
            fallback_distances = from_landmarks[~is_explored[from_landmarks["cell"]]]

        def reassign_cells(key: _DistanceKey, region_of: np.ndarray) -> np.ndarray:
            latest = statistics[key][is_explored[statistics[key]["cell"]]]
            shape = len(region_of), len(partition)
            averages = mappings.update_moving_average(self.mapping_state[key], latest, shape)
            self.mapping_state[key] = averages
            distances = np.append(averages, fallback_distances)
            return mappings.assign_to_nearest_landmark(region_of, distances)

        from_region_of = reassign_cells("distances_to_landmarks", partition.region_of)
        to_region_of = from_region_of
        if self._scenario.to_mapping:
            to_region_of = reassign_cells("distances_from_landmarks", partition.goal_region_of)
        approaches = self.mapping_state["goal_approaches"]
        goals = mappings.find_timed_out_goals(partition, statistics["robots"], approaches, tick)
        if len(goals):
            to_region_of[goals] = mappings.sample_adjacent_landmarks(partition, goals, seed=tick)
        return from_region_of, to_region_of


def _merge_mapping_statistics(reports: list[MappingStatistics]) -> MappingStatistics:
    """Concatenate the hosts' statistics, and sort the per-cell arrays by cell."""
    host_arrays = cast(list[dict[str, np.ndarray]], reports)
    merged = {key: np.concatenate([arrays[key] for arrays in host_arrays]) for key in reports[0]}
    order = np.argsort(merged["cells"])
    for key in _PER_CELL_KEYS:
        if len(merged[key]):
            merged[key] = merged[key][order]
    return cast(MappingStatistics, merged)
