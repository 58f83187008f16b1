"""Clustering of a directed graph around representatives: cells into regions, landmarks into groups.

Every cluster is strongly connected, which guarantees that routing cannot trap a robot.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from worlds.graphs import build_boolean_matrix, get_row_indices
from worlds.jit import allocating_kernel
from worlds.rng import LANDMARK_STREAM, sample_permutation

_INFINITE_DEPTH = 2**30


class Clusters(NamedTuple):
    representatives: np.ndarray  # (clusters,) int32 nodes
    labels: np.ndarray  # (nodes,) int32 clusters


def cluster_graph(adjacency: csr_array, cluster_count: int, seed: int) -> tuple[Clusters, int]:
    """Split a graph into `cluster_count` clusters, or more if strong connectivity requires it.

    Also return an approximate bound on the distance between a node and its representative.
    """
    undirected = adjacency + adjacency.T
    node_order = sample_permutation(adjacency.shape[0], seed, LANDMARK_STREAM)
    representatives, labels, depths = _sample_farthest_points(
        undirected.indptr, undirected.indices, cluster_count, node_order
    )
    clusters, radius = Clusters(representatives, labels), int(depths.max())
    is_symmetric = undirected.nnz == adjacency.nnz
    if is_symmetric and radius < _INFINITE_DEPTH:
        return clusters, radius
    clusters = reconnect_clusters(adjacency, clusters)
    return clusters, min(4 * radius, int(np.bincount(clusters.labels).max()))


def build_quotient_graph(adjacency: csr_array, labels: np.ndarray) -> csr_array:
    """Return the adjacency matrix of the clusters, with a self-loop on each."""
    tails, tips = labels[get_row_indices(adjacency)], labels[adjacency.indices]
    is_crossing, clusters = tails != tips, np.arange(labels.max() + 1)
    tails, tips = np.append(tails[is_crossing], clusters), np.append(tips[is_crossing], clusters)
    return build_boolean_matrix(tails, tips, (len(clusters), len(clusters)))


def reconnect_clusters(adjacency: csr_array, clusters: Clusters) -> Clusters:
    """Reassign the nodes that are not strongly connected to their cluster's representative.

    Each detached component joins a cluster to which it has edges in both directions. If there is
    none, it becomes a new cluster.
    """
    representatives, labels = clusters.representatives, clusters.labels.copy()
    tails, tips = get_row_indices(adjacency), adjacency.indices
    shape = len(labels), len(representatives)  # of a matrix from components to clusters
    while True:
        is_internal = labels[tails] == labels[tips]
        internal = build_boolean_matrix(tails[is_internal], tips[is_internal], adjacency.shape)
        _, components = connected_components(internal, connection="strong")
        is_detached = components != components[representatives[labels]]
        is_exit = is_detached[tails] & ~is_detached[tips]
        is_entry = ~is_detached[tails] & is_detached[tips]
        exits = build_boolean_matrix(components[tails[is_exit]], labels[tips[is_exit]], shape)
        entries = build_boolean_matrix(components[tips[is_entry]], labels[tails[is_entry]], shape)
        candidates = exits.multiply(entries)
        if not candidates.nnz:
            break
        is_reassigned = is_detached & (np.diff(candidates.indptr) > 0)[components]
        first_candidates = candidates.indptr[components[is_reassigned]]
        labels[is_reassigned] = candidates.sorted_indices().indices[first_candidates]

    detached_nodes = np.flatnonzero(is_detached).astype(np.int32)
    _, first_indices, new_labels = np.unique(
        components[detached_nodes], return_index=True, return_inverse=True
    )
    labels[detached_nodes] = len(representatives) + new_labels
    return Clusters(np.append(representatives, detached_nodes[first_indices]), labels)


@allocating_kernel
def _sample_farthest_points(
    edge_offsets: np.ndarray, neighbours: np.ndarray, cluster_count: int, node_order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the representatives, and each node's nearest one and its distance (depth) from it.

    This is approximate farthest-point sampling: each pass over `node_order` selects the nodes whose
    depth is still within an eighth of the maximum, and runs a breadth-first search from each.
    """
    node_count = len(node_order)
    representatives, labels = np.empty(cluster_count, np.int32), np.zeros(node_count, np.int32)
    depths, queue = np.full(node_count, _INFINITE_DEPTH, np.int32), np.empty(node_count, np.int32)
    cluster, depth_threshold = 0, _INFINITE_DEPTH
    while cluster < cluster_count:
        for root in node_order:
            if depths[root] < depth_threshold or cluster == cluster_count:
                continue
            representatives[cluster] = root
            labels[root], depths[root] = cluster, 0
            queue[0] = root
            queue_start, queue_end = 0, 1
            while queue_start < queue_end:
                node = queue[queue_start]
                queue_start += 1
                for neighbour in neighbours[edge_offsets[node] : edge_offsets[node + 1]]:
                    if depths[node] + 1 < depths[neighbour]:
                        labels[neighbour], depths[neighbour] = cluster, depths[node] + 1
                        queue[queue_end] = neighbour
                        queue_end += 1
            cluster += 1
        max_depth = int(depths.max())
        depth_threshold = max_depth - max_depth // 8
    return representatives, labels, depths
