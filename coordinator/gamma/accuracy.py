"""The accuracy of a Γ table, measured against SciPy's Dijkstra over the current edge costs."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from coordinator.gamma.graph import Graph
from worlds.jit import allocating_kernel, as_read_only

_RELATIVE_TOLERANCE = 1e-4  # a next hop that lengthens the path by less than this is correct
_MAX_EDGE_VISITS = 2_000_000  # edges × targets in one measurement
_MIN_TARGET_COUNT, _MAX_TARGET_COUNT = 2, 32


class Accuracy(NamedTuple):
    """Means over all pairs of a source landmark and a different target landmark."""

    error: float  # relative error, capped at 1 per pair, which covers wrong reachability
    wrong_hops: float  # fraction of reachable pairs whose next hop is on no shortest path
    loops: float  # fraction of pairs whose next hops lead into a routing loop


def select_sample_targets(graph: Graph, candidates: np.ndarray) -> np.ndarray:
    """Return evenly spaced `candidates`: the more edges `graph` has, the fewer."""
    affordable_count = _MAX_EDGE_VISITS // max(len(graph.tips), 1)
    count = min(np.clip(affordable_count, _MIN_TARGET_COUNT, _MAX_TARGET_COUNT), len(candidates))
    return candidates[(2 * np.arange(count) + 1) * len(candidates) // (2 * count)]


def compute_accuracy(
    graph: Graph, costs: np.ndarray, targets: np.ndarray, table: np.ndarray
) -> Accuracy:
    """Compare `table`, (landmarks, targets), with the shortest paths over `costs`.

    A next hop is the neighbour that minimises the edge cost plus its distance in `table`.
    """
    landmark_count = graph.landmarks
    sources, columns = np.arange(landmark_count)[:, None], np.arange(len(targets))
    shape = landmark_count, landmark_count
    cost_matrix = csr_array((costs.astype(float), graph.tips, graph.first), shape)
    exact = dijkstra(cost_matrix.T, indices=targets).T
    is_pair = sources != targets
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = np.where(table == exact, 0, np.fmin(abs(table - exact) / exact, 1))

    next_edges = _find_next_edges(
        graph.as_read_only(), as_read_only(costs), table.astype(np.float32, order="C")
    )
    has_next_hop = (next_edges >= 0) & is_pair
    next_hops = np.where(has_next_hop, np.append(graph.tips, 0)[next_edges], sources)
    hop_costs = np.append(costs, 0)[next_edges]
    distance_via_hop = np.where(has_next_hop, hop_costs + exact[next_hops, columns], np.inf)
    is_reachable = is_pair & np.isfinite(exact)
    is_wrong_hop = is_reachable & (distance_via_hop > exact * (1 + _RELATIVE_TOLERANCE))

    # Pointer doubling ends at the target, at a landmark with no next hop, or inside a loop.
    path_ends = next_hops
    for _ in range(landmark_count.bit_length()):
        path_ends = path_ends[path_ends, columns]
    pair_count = max(is_pair.sum(), 1)
    return Accuracy(
        error=float(errors[is_pair].sum() / pair_count),
        wrong_hops=float(is_wrong_hop.sum() / max(is_reachable.sum(), 1)),
        loops=float(has_next_hop[path_ends, columns].sum() / pair_count),
    )


@allocating_kernel
def _find_next_edges(graph: Graph, costs: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Return (landmarks, targets): the best outgoing edge according to `table`, or -1."""
    best_edges = np.full(table.shape, -1)
    min_distances = np.full(table.shape, np.inf, np.float32)
    for tail in range(len(table)):
        for edge in range(graph.first[tail], graph.first[tail + 1]):
            for column in range(table.shape[1]):
                distance = costs[edge] + table[graph.tips[edge], column]
                if distance < min_distances[tail, column]:
                    best_edges[tail, column] = edge
                    min_distances[tail, column] = distance
    return best_edges
