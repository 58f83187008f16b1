"""Builds landmark networks from a scenario's settings: the initial one, and each learned one.

A node is an index into the free cells. A node's FROM and TO labels are its landmarks in NL_FROM and
NL_TO (thesis §9.1).
"""

import numpy as np

from coordinator.partitioning import layouts, mappings
from coordinator.partitioning.clustering import Clusters, reconnect_clusters
from coordinator.partitioning.partition import (
    build_landmark_network,
    compute_hilbert_order,
    convert_labels_to_regions,
    partition_grid,
)
from regions.config import Partition
from worlds.errors import UserError
from worlds.graphs import build_move_graph, find_free_cells
from worlds.grid import Grid
from zorbi.scenario.model import Scenario


def build_initial_partition(
    scenario: Scenario, grid: Grid, landmark_count: int, ring_count: int
) -> tuple[Partition, int]:
    """Also return an approximate bound on the steps between a cell and its landmark."""
    is_spread = scenario.layout == "spread" and not scenario.landmark_cells
    if is_spread and scenario.mapping == "walking" and scenario.routing == "potential":
        return partition_grid(grid, landmark_count, ring_count, scenario.seed)
    builder = PartitionBuilder(scenario, grid, ring_count)
    landmark_nodes = builder.place_landmarks(landmark_count)
    landmark_nodes = landmark_nodes[compute_hilbert_order(grid, builder.cells[landmark_nodes])]
    from_labels, radius = layouts.assign_by_path_length(builder.adjacency.T, landmark_nodes)
    if scenario.mapping == "walking":
        to_labels, _ = layouts.assign_by_path_length(builder.adjacency, landmark_nodes)
    elif scenario.mapping == "voronoi":
        from_labels, to_labels = builder.assign_nearest_landmarks(landmark_nodes)
        radius *= 2
    else:
        from_labels = layouts.assign_randomly(len(builder.cells), landmark_nodes, scenario.seed)
        to_labels = from_labels
        _, radius = layouts.assign_by_path_length(builder.adjacency, landmark_nodes[:1])
    return builder.build_partition(landmark_nodes, from_labels, to_labels), radius


class PartitionBuilder:
    """Partitions the graph of a grid's free cells according to a scenario."""

    def __init__(self, scenario: Scenario, grid: Grid, ring_count: int) -> None:
        self._scenario, self._grid, self._ring_count = scenario, grid, ring_count
        self.cells = find_free_cells(grid)
        self.adjacency = build_move_graph(grid, self.cells)
        self.points = grid.convert_to_points(self.cells)

    def place_landmarks(self, landmark_count: int) -> np.ndarray:
        """Return the landmarks' nodes, by the scenario's `landmark_cells` or else its `layout`."""
        scenario = self._scenario
        if scenario.landmark_cells:
            cells = self._resolve_landmark_cells()
        elif scenario.layout == "spread":
            partition, _ = partition_grid(self._grid, landmark_count, 1, scenario.seed)
            cells = partition.landmarks
        elif scenario.layout == "separator":
            return layouts.place_landmarks_on_separators(
                self.adjacency, self.points, landmark_count
            )
        else:
            return layouts.place_landmarks_randomly(len(self.cells), landmark_count, scenario.seed)
        return self.convert_to_nodes(cells)

    def convert_to_nodes(self, cells: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cells, cells).astype(np.int32)

    def assign_nearest_landmarks(self, landmark_nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each node's FROM and TO labels, by distances on the true map."""
        if self._scenario.mapping == "voronoi":
            labels = layouts.assign_by_euclidean_distance(self.points, landmark_nodes)
            return labels, labels.copy()
        from_labels, _ = layouts.assign_by_path_length(self.adjacency.T, landmark_nodes)
        to_labels, _ = layouts.assign_by_path_length(self.adjacency, landmark_nodes)
        return from_labels, to_labels

    def build_partition(
        self,
        landmark_nodes: np.ndarray,
        from_labels: np.ndarray,
        to_labels: np.ndarray,
        displacement_counts: np.ndarray | None = None,
    ) -> Partition:
        """Derive N and the rings. `displacement_counts` is (nodes, displacements), if observed."""
        scenario, grid, cells = self._scenario, self._grid, self.cells
        if scenario.routing == "potential":  # it can trap robots in a disconnected region
            clusters = Clusters(landmark_nodes, from_labels)
            landmark_nodes, from_labels = reconnect_clusters(self.adjacency, clusters)
        region_of = convert_labels_to_regions(grid, cells, from_labels)
        links = to_region_of = None
        if scenario.neighbours and len(landmark_nodes) > 1:
            links = self._select_links(region_of, displacement_counts, scenario.neighbours)
        if scenario.to_mapping:
            to_region_of = convert_labels_to_regions(grid, cells, to_labels)
        return build_landmark_network(
            grid, cells[landmark_nodes], region_of, self._ring_count, to_region_of, links
        )

    def _resolve_landmark_cells(self) -> np.ndarray:
        grid, role = self._grid, "`landmark_cells`: the landmark at"
        listed_cells = [grid.resolve_cell(point, role) for point in self._scenario.landmark_cells]
        cells, counts = np.unique(listed_cells, return_counts=True)
        if counts.max() > 1:
            x, y = grid.convert_to_points(cells[counts.argmax()])
            raise UserError(f"`landmark_cells` lists {x},{y} twice. Remove the duplicate.")
        return cells

    def _select_links(
        self, region_of: np.ndarray, displacement_counts: np.ndarray | None, neighbour_count: int
    ) -> np.ndarray:
        crossing_counts = None
        if displacement_counts is not None:
            crossing_counts = mappings.count_region_crossings(
                self._grid, region_of, self.cells, displacement_counts
            )
        border_counts = mappings.count_border_edges(self._grid, region_of)
        return mappings.select_most_crossed_links(border_counts, crossing_counts, neighbour_count)
