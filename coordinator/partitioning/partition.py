"""Building the landmark network ⟨L, NL, N⟩ of a grid, and assigning its regions to hosts."""

import numpy as np

from coordinator.partitioning.clustering import (
    Clusters,
    build_quotient_graph,
    cluster_graph,
    reconnect_clusters,
)
from regions.config import Partition
from worlds.graphs import build_boolean_matrix, build_move_graph, find_free_cells
from worlds.grid import Grid


def partition_grid(
    grid: Grid, landmark_count: int, ring_count: int, seed: int
) -> tuple[Partition, int]:
    """Space landmarks evenly by path length, and assign each cell to the nearest.

    Also return an approximate bound on the steps between a cell and its landmark.
    """
    cells = find_free_cells(grid)
    clusters, radius = cluster_graph(build_move_graph(grid, cells), landmark_count, seed)
    return _convert_to_partition(grid, cells, clusters, ring_count), radius


def repair_partition(partition: Partition, grid: Grid, ring_count: int) -> Partition:
    """Make every region strongly connected again, after edges of `grid` have closed.

    Cells that are disconnected from their landmark join an adjacent region, or form a new one.
    """
    cells = find_free_cells(grid)
    landmark_nodes = np.searchsorted(cells, partition.landmarks).astype(np.int32)
    clusters = Clusters(landmark_nodes, partition.region_of[cells])
    clusters = reconnect_clusters(build_move_graph(grid, cells), clusters)
    return _convert_to_partition(grid, cells, clusters, ring_count)


def build_landmark_network(
    grid: Grid,
    landmarks: np.ndarray,
    region_of: np.ndarray,
    ring_count: int,
    to_region_of: np.ndarray | None = None,
    links: np.ndarray | None = None,
) -> Partition:
    """Derive N and the rings from L and NL. If given, `links`, (2, pairs), defines N instead."""
    if links is None:
        cells = find_free_cells(grid)
        neighbours = build_quotient_graph(build_move_graph(grid, cells), region_of[cells])
    else:
        self_loops = np.tile(np.arange(len(landmarks)), (2, 1))
        tails, tips = np.hstack([links, links[::-1], self_loops])
        neighbours = build_boolean_matrix(tails, tips, (len(landmarks), len(landmarks)))
    rings = first_ring = neighbours + neighbours.T
    for _ in range(ring_count - 1):
        rings = rings @ first_ring
    return Partition(landmarks, region_of, neighbours, rings.sorted_indices(), to_region_of, links)


def assign_regions_to_hosts(partition: Partition, host_count: int) -> np.ndarray:
    """Return (hosts + 1,) region offsets that balance the cell counts, and leave no host empty."""
    cumulative_sizes = np.cumsum(partition.sizes)
    midpoints = cumulative_sizes - partition.sizes / 2
    offsets = np.searchsorted(midpoints, np.linspace(0, cumulative_sizes[-1], host_count + 1))
    min_offsets = np.arange(host_count + 1)
    slack = (offsets - min_offsets).clip(0, len(partition) - host_count)
    return np.maximum.accumulate(slack) + min_offsets


def compute_hilbert_order(grid: Grid, landmarks: np.ndarray) -> np.ndarray:
    """Sort `landmarks` along a Hilbert curve, so that any range of regions is spatially compact."""
    points = grid.convert_to_points(landmarks)
    return np.argsort(_compute_hilbert_indices(points, max(grid.free.shape)))


def convert_labels_to_regions(grid: Grid, cells: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return (all cells,) int32: the label of each of the free `cells`, and -1 elsewhere."""
    region_of = np.full(grid.free.size, -1, np.int32)
    region_of[cells] = labels
    return region_of


def _convert_to_partition(
    grid: Grid, cells: np.ndarray, clusters: Clusters, ring_count: int
) -> Partition:
    """Make a region of each cluster of `cells`, numbered in Hilbert order."""
    landmarks = cells[clusters.representatives]
    order = compute_hilbert_order(grid, landmarks)
    region_of = convert_labels_to_regions(grid, cells, np.argsort(order)[clusters.labels])
    return build_landmark_network(grid, landmarks[order], region_of, ring_count)


def _compute_hilbert_indices(points: np.ndarray, extent: int) -> np.ndarray:
    """Scale `points` to a square of at least `extent` cells, and return their curve positions."""
    size = 1 << (extent - 1).bit_length()
    x, y = (points.astype(np.int64) * size // (points.max(axis=0) + 1)).T
    indices = np.zeros(len(points), np.int64)
    while size := size // 2:
        is_right, is_bottom = x >= size, y >= size
        indices += size * size * (3 * is_right ^ is_bottom)
        x, y = x % size, y % size
        is_mirrored = is_right & ~is_bottom
        x, y = np.where(is_mirrored, size - 1 - x, x), np.where(is_mirrored, size - 1 - y, y)
        x, y = np.where(is_bottom, x, y), np.where(is_bottom, y, x)
    return indices
