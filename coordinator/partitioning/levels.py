"""A hierarchy of landmark groups, so that Γ grows as L log L instead of L² (thesis chapter 10).

`regions.gamma` describes the resulting rows of Γ.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import block_diag, csr_array
from scipy.sparse.csgraph import shortest_path

from coordinator.partitioning.clustering import build_quotient_graph, cluster_graph
from regions.gamma import Levels
from worlds.graphs import get_row_indices

MAX_ALL_PAIRS_LANDMARKS = 2_048  # with more, Γ has several levels
MAX_TOP_LEVEL_LANDMARKS = 300  # the top level's representatives, which are in every row of Γ
DEFAULT_BRANCHING_FACTOR = 16  # children per group


class _Level(NamedTuple):
    """One level of the hierarchy. Its groups are numbered from 0."""

    group: np.ndarray  # (landmarks,); the group that contains each landmark
    child_index: np.ndarray  # (landmarks,); the child of that group that contains it
    is_representative: np.ndarray  # (landmarks,) bool; whether it represents that child
    representatives: np.ndarray  # (groups,) landmarks
    child_counts: np.ndarray  # (groups,)
    adjacency: csr_array  # (groups, groups); symmetric, with self-loops


def compute_level_count(
    landmark_count: int, branching_factor: int = DEFAULT_BRANCHING_FACTOR
) -> int:
    """Return the default number of levels of Γ. Stored format 1 depends on this rule."""
    level_count, top_level_size, max_size = 1, landmark_count, MAX_ALL_PAIRS_LANDMARKS
    while top_level_size > max_size:
        level_count += 1
        top_level_size //= branching_factor
        max_size = MAX_TOP_LEVEL_LANDMARKS
    return level_count


def build_hierarchy(
    neighbours: csr_array,
    level_count: int,
    seed: int,
    branching_factor: int = DEFAULT_BRANCHING_FACTOR,
) -> Levels:
    """Cluster the landmark graph, then the graph of its clusters, and so on.

    The last of the `level_count` levels has one group.
    """
    landmarks = np.arange(neighbours.shape[0])
    # The nodes of `graph` are the children at the current level: at first, the landmarks.
    graph, node_of_landmark, node_representatives = neighbours, landmarks, landmarks
    levels = []
    for level_index in range(level_count):
        node_count = len(node_representatives)
        if level_index < level_count - 1:
            group_count = -(-node_count // branching_factor)
            (central_nodes, labels), _ = cluster_graph(graph, group_count, seed)
        else:
            central_nodes, labels = np.zeros(1, np.int32), np.zeros(node_count, np.int32)
        graph = build_quotient_graph(graph, labels)
        child_counts = np.bincount(labels)
        group_starts = child_counts.cumsum() - child_counts
        child_indices = np.argsort(np.argsort(labels, kind="stable")) - group_starts[labels]
        level = _Level(
            group=labels[node_of_landmark],
            child_index=child_indices[node_of_landmark],
            is_representative=np.isin(landmarks, node_representatives),
            representatives=node_representatives[central_nodes],
            child_counts=child_counts,
            adjacency=graph + graph.T,
        )
        levels.append(level)
        node_of_landmark, node_representatives = level.group, level.representatives
    return _flatten_levels(levels)


def add_hop_counts(levels: Levels) -> Levels:
    """Add the minimum number of hops between each two groups, which the thesis's routing uses."""
    weights = np.ones(len(levels.neighbours))
    adjacency = csr_array((weights, levels.neighbours, levels.neighbour_offsets))
    hop_counts = np.minimum(shortest_path(adjacency, "D", unweighted=True), 2**16 - 1)
    return levels._replace(hop_counts=hop_counts.astype(np.uint16))


def _flatten_levels(levels: list[_Level]) -> Levels:
    """Order each row's columns from the top level down, so that a group's landmarks share them."""
    row_widths = np.zeros(len(levels[0].group), np.int64)
    column_starts = []
    for level in reversed(levels):
        adjacency = level.adjacency
        adjacency.sort_indices()
        level_starts = np.zeros(len(level.child_counts), np.int64)  # in each group's rows
        level_starts[level.group] = row_widths
        cumulative_counts = np.append(0, level.child_counts[adjacency.indices].cumsum())
        group_offsets = cumulative_counts[adjacency.indptr]
        shifts = level_starts - group_offsets[:-1]
        column_starts.append(cumulative_counts[:-1] + shifts[get_row_indices(adjacency)])
        row_widths += np.diff(group_offsets)[level.group]
    neighbours = block_diag([level.adjacency for level in levels], "csr").sorted_indices()
    level_offsets = np.cumsum([0] + [len(level.child_counts) for level in levels])
    representatives = np.concatenate([level.representatives for level in levels])
    return Levels(
        group=np.array([level.group for level in levels] + level_offsets[:-1, None], np.int32),
        child_index=np.array([level.child_index for level in levels], np.int32),
        is_representative=np.array([level.is_representative for level in levels]),
        representatives=representatives.astype(np.int32),
        neighbour_offsets=neighbours.indptr.astype(np.int32),
        neighbours=neighbours.indices.astype(np.int32),
        column_starts=np.concatenate(column_starts[::-1]).astype(np.int32),
        row_widths=row_widths.astype(np.int32),
        hop_counts=np.zeros((0, 0), np.uint16),
    )
