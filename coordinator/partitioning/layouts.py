"""Landmark placement, and the initial assignment of cells to landmarks (thesis §5.3, §8.3, §11.1).

All functions work on nodes, which are indices into the sorted free cells. `points` is (nodes, 2),
and a label is an index into `landmark_nodes`.
"""

import heapq

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from worlds.rng import LANDMARK_STREAM, sample_permutation


def place_landmarks_randomly(node_count: int, landmark_count: int, seed: int) -> np.ndarray:
    return sample_permutation(node_count, seed, LANDMARK_STREAM)[:landmark_count]


def place_landmarks_on_separators(
    adjacency: csr_array, points: np.ndarray, landmark_count: int
) -> np.ndarray:
    """Bisect the largest component repeatedly, with a landmark at the centre of each separator.

    Every path between two components crosses a separator, so a landmark there is near many paths.
    """
    undirected = (adjacency + adjacency.T).astype(float)
    landmark_nodes: list[int] = []
    component_heap = [(-len(points), 0, np.arange(len(points)))]  # (-size, first node, nodes)
    while len(landmark_nodes) < landmark_count:
        _, _, nodes = heapq.heappop(component_heap)
        subgraph = undirected[nodes][:, nodes]
        depths, separator_depth = _find_level_separator(subgraph)
        separator = np.flatnonzero(depths == separator_depth)
        separator_points = points[nodes[separator]]
        squared_distances = ((separator_points - separator_points.mean(axis=0)) ** 2).sum(axis=1)
        centre = separator[squared_distances.argmin()]
        landmark_nodes.append(nodes[centre])

        is_in_first_half = depths < separator_depth
        is_in_second_half = ~is_in_first_half & (np.arange(len(nodes)) != centre)
        for mask in is_in_first_half, is_in_second_half:
            component_count, labels = connected_components(subgraph[mask][:, mask], directed=False)
            for label in range(component_count):
                component = nodes[mask][labels == label]
                heapq.heappush(component_heap, (-len(component), component[0], component))
    return np.array(landmark_nodes, np.int32)


def _find_level_separator(adjacency: csr_array) -> tuple[np.ndarray, int]:
    """Return each node's depth from a peripheral node, and the depth of the sparsest cut."""
    root = dijkstra(adjacency, indices=0, unweighted=True).argmax()
    depths = dijkstra(adjacency, indices=root, unweighted=True).astype(np.int64)
    level_sizes = np.bincount(depths)
    first_half_sizes = level_sizes.cumsum() - level_sizes / 2
    smaller_half_sizes = np.minimum(first_half_sizes, len(depths) - first_half_sizes)
    return depths, int(np.argmin(level_sizes / smaller_half_sizes))


def assign_by_path_length(
    adjacency: csr_array, landmark_nodes: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return the label of the landmark with the shortest path to each node, and the maximum length.

    A node that is unreachable from every landmark, after a closure, gets an arbitrary label.
    """
    lengths, _, sources = dijkstra(
        adjacency, indices=landmark_nodes, unweighted=True, min_only=True, return_predecessors=True
    )
    landmark_labels = np.zeros(len(sources), np.int32)
    landmark_labels[landmark_nodes] = np.arange(len(landmark_nodes))
    return landmark_labels[sources.clip(0)], int(lengths.max(where=sources >= 0, initial=0))


def assign_by_euclidean_distance(points: np.ndarray, landmark_nodes: np.ndarray) -> np.ndarray:
    """Return the labels of the Voronoi diagram, which ignores walls."""
    from scipy.spatial import KDTree  # slow to import

    _, labels = KDTree(points[landmark_nodes]).query(points)
    return labels.astype(np.int32)


def assign_randomly(node_count: int, landmark_nodes: np.ndarray, seed: int) -> np.ndarray:
    """Return a random label for each node. Each landmark's node gets its own."""
    permutation = sample_permutation(node_count, seed ^ 1, LANDMARK_STREAM)
    labels = permutation % np.int32(len(landmark_nodes))
    labels[landmark_nodes] = np.arange(len(landmark_nodes))
    return labels
