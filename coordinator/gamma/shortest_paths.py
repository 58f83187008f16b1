"""Shortest paths by SIMD Bellman-Ford, for a tile of LANE_COUNT targets at a time.

The targets of a tile are spatially close, so one discovery order of the landmarks suits all lanes,
and most landmarks are scanned only once or twice.
"""

from typing import NamedTuple

import numpy as np

from coordinator.gamma.graph import Graph
from coordinator.gamma.simd import LANE_COUNT, relax_edge
from worlds.jit import allocating_kernel, as_read_only, inlined, kernel

UNDISCOVERED, SCANNED, IMPROVED = range(3)  # IMPROVED: a distance has decreased since the last scan
_CACHE_LINE_BYTES = 64  # the alignment of each row of `TileSearch.distance`


class ReverseGraph(NamedTuple):
    """The edges with a finite cost, in CSR form by tip."""

    edge_offsets: np.ndarray  # (landmarks + 1,) uint32
    tails: np.ndarray  # (edges,) uint32
    costs: np.ndarray  # (edges,) float32


class TileSearch(NamedTuple):
    """The working arrays of a search. Each lane holds the distances to one target."""

    distance: np.ndarray  # (landmarks, LANE_COUNT) float32
    state: np.ndarray  # (landmarks,) uint8; UNDISCOVERED, SCANNED or IMPROVED
    discovery_order: np.ndarray  # (landmarks,) uint32 landmarks
    discovery_index: np.ndarray  # (landmarks,) uint32; the inverse of `discovery_order`


def compute_shortest_paths(
    graph: Graph, costs: np.ndarray, targets: np.ndarray, table: np.ndarray
) -> None:
    """Write the distances to `targets` into `table`, (landmarks, targets) float32."""
    _solve_all_tiles(graph, as_read_only(costs), as_read_only(targets), table)


def compute_all_pairs_distances(graph: Graph, costs: np.ndarray) -> np.ndarray:
    table = np.empty((graph.landmarks, graph.landmarks), np.float32)
    targets = np.arange(graph.landmarks, dtype=np.int32)
    compute_shortest_paths(graph.as_read_only(), costs, targets, table)
    return table


@allocating_kernel
def _solve_all_tiles(
    graph: Graph, costs: np.ndarray, targets: np.ndarray, table: np.ndarray
) -> None:
    reverse_graph, search = build_reverse_graph(graph, costs), allocate_tile_search(len(table))
    for start_column in range(0, len(targets), LANE_COUNT):
        solve_tile(reverse_graph, search, targets[start_column : start_column + LANE_COUNT])
        store_tile(search, table, start_column)


@allocating_kernel
def build_reverse_graph(graph: Graph, costs: np.ndarray) -> ReverseGraph:
    """Sort the finite edges by tip, with a counting sort."""
    landmark_count = len(graph.first) - 1
    offsets = np.zeros(landmark_count + 2, np.uint32)  # shifted by one until the edges are inserted
    for edge in range(len(costs)):
        offsets[np.uint32(graph.tips[edge] + 2)] += costs[edge] < np.inf
    for landmark in range(landmark_count):
        offsets[landmark + 2] += offsets[landmark + 1]
    tails, finite_costs = np.empty(offsets[-1], np.uint32), np.empty(offsets[-1], np.float32)
    for tail in range(landmark_count):
        for edge in range(np.uint32(graph.first[tail]), np.uint32(graph.first[tail + 1])):
            if costs[edge] < np.inf:
                bucket = np.uint32(graph.tips[edge] + 1)
                tails[offsets[bucket]], finite_costs[offsets[bucket]] = tail, costs[edge]
                offsets[bucket] += 1
    return ReverseGraph(offsets[:-1], tails, finite_costs)


@allocating_kernel
def allocate_tile_search(landmark_count: int) -> TileSearch:
    buffer = np.empty((landmark_count + 1) * LANE_COUNT, np.float32)
    start = -np.int64(buffer.ctypes.data) % _CACHE_LINE_BYTES // buffer.itemsize
    aligned_buffer = buffer[start : start + landmark_count * LANE_COUNT]
    return TileSearch(
        distance=aligned_buffer.reshape(landmark_count, LANE_COUNT),
        state=np.empty(landmark_count, np.uint8),
        discovery_order=np.empty(landmark_count, np.uint32),
        discovery_index=np.empty(landmark_count, np.uint32),
    )


@kernel
def solve_tile(reverse_graph: ReverseGraph, search: TileSearch, targets: np.ndarray) -> None:
    """Recompute `search.distance` for up to LANE_COUNT `targets`."""
    for landmark in range(len(search.state)):
        search.state[landmark] = UNDISCOVERED
        for lane in range(LANE_COUNT):
            search.distance[landmark, lane] = np.inf
    discovered_count = 0
    for lane in range(len(targets)):
        search.distance[targets[lane], lane] = 0
        discovered_count = mark_improved(search, targets[lane], discovered_count)
    relax_until_converged(reverse_graph, search, discovered_count)


@kernel
def relax_until_converged(
    reverse_graph: ReverseGraph, search: TileSearch, discovered_count: int
) -> None:
    """Sweep the discovery order forwards and then backwards, until no landmark is IMPROVED."""
    order, edge_offsets = search.discovery_order, reverse_graph.edge_offsets
    min_improved_index = 0
    while min_improved_index < discovered_count:
        start, end = min_improved_index, discovered_count
        min_improved_index = discovered_count
        for step in range(2 * (end - start)):
            tip = order[min(start + step, 2 * end - start - step - 1)]
            if search.state[tip] != IMPROVED:
                continue
            search.state[tip] = SCANNED
            for edge in range(edge_offsets[tip], edge_offsets[tip + 1]):
                tail = reverse_graph.tails[edge]
                if relax_edge(search.distance, tail, tip, reverse_graph.costs[edge]):
                    discovered_count = mark_improved(search, tail, discovered_count)
                    min_improved_index = min(min_improved_index, int(search.discovery_index[tail]))
        while (
            min_improved_index < discovered_count
            and search.state[order[min_improved_index]] != IMPROVED
        ):
            min_improved_index += 1


@inlined
def mark_improved(search: TileSearch, landmark: int, discovered_count: int) -> int:
    """Schedule `landmark` for a scan, and return the new `discovered_count`."""
    if search.state[landmark] == UNDISCOVERED:
        search.discovery_order[discovered_count] = landmark
        search.discovery_index[landmark] = discovered_count
        discovered_count += 1
    search.state[landmark] = IMPROVED
    return discovered_count


@kernel
def load_tile(search: TileSearch, table: np.ndarray, start_column: int) -> None:
    """Copy columns of `table` into `search.distance`, and pad unused lanes with inf."""
    for landmark in range(len(table)):
        row = table[landmark, start_column : start_column + LANE_COUNT]
        for lane in range(len(row)):
            search.distance[landmark, lane] = row[lane]
        for lane in range(len(row), LANE_COUNT):
            search.distance[landmark, lane] = np.inf


@kernel
def store_tile(search: TileSearch, table: np.ndarray, start_column: int) -> None:
    """Copy `search.distance` into columns of `table`."""
    for landmark in range(len(table)):
        row = table[landmark, start_column : start_column + LANE_COUNT]
        for lane in range(len(row)):
            row[lane] = search.distance[landmark, lane]
