"""Γ repair (gamma repair), the default strategy: dynamic shortest paths after edge costs change.

For each tile of targets that a changed edge affects:

1. Invalidate the distances whose shortest path may use an edge whose cost has increased.
2. Reinitialise those from their neighbours, and relax the changed edges.
3. Propagate the improvements with Bellman-Ford.
"""

from typing import NamedTuple

import numpy as np

from coordinator.gamma.graph import Graph
from coordinator.gamma.shortest_paths import (
    UNDISCOVERED,
    ReverseGraph,
    TileSearch,
    allocate_tile_search,
    build_reverse_graph,
    load_tile,
    mark_improved,
    relax_until_converged,
    solve_tile,
    store_tile,
)
from coordinator.gamma.simd import LANE_COUNT, find_tight_lanes, relax_edge
from coordinator.gamma.strategies.sparse import Sparse
from coordinator.gamma.strategy import View
from worlds.jit import allocating_kernel, inlined, kernel

MAX_CHANGED_EDGES_PER_LANDMARK = 0.02  # with more, recomputing the table is faster
MAX_INVALIDATED_FRACTION = 0.25  # of the landmarks; with more, the tile is recomputed
_NOT_QUEUED, _QUEUED = 0, 1  # the values of `TileSearch.state` during invalidation


class _EdgeChanges(NamedTuple):
    """Each array is (changed edges,)."""

    tails: np.ndarray
    tips: np.ndarray
    old_costs: np.ndarray
    new_costs: np.ndarray


class Repair(Sparse):
    """Update only the distances that the changed edge costs affect, whether they rise or fall.

    A tile of targets that no change affects is skipped. One with too many invalidated landmarks is
    recomputed, as is the full table if too many edges have changed.
    """

    def step(self, view: View) -> np.ndarray:
        graph, previous_costs = view.graph, view.earlier
        is_changed = view.costs != previous_costs
        if np.count_nonzero(is_changed) > MAX_CHANGED_EDGES_PER_LANDMARK * graph.landmarks + 4:
            return super().step(view)
        edges = np.flatnonzero(is_changed)
        tails = np.searchsorted(graph.first, edges, "right") - 1
        changes = _EdgeChanges(tails, graph.tips[edges], previous_costs[edges], view.costs[edges])
        _repair_gamma(graph, previous_costs, view.costs, changes, view.targets, view.table)
        return view.table


@allocating_kernel
def _repair_gamma(
    graph: Graph,
    previous_costs: np.ndarray,
    costs: np.ndarray,
    changes: _EdgeChanges,
    targets: np.ndarray,
    table: np.ndarray,
) -> None:
    """Update `table`, the shortest paths over `previous_costs`, to those over `costs`."""
    old_reverse_graph = build_reverse_graph(graph, previous_costs)
    new_reverse_graph = build_reverse_graph(graph, costs)
    search = allocate_tile_search(len(table))
    invalid_lanes = np.empty(len(table), np.int64)  # a bit mask per landmark
    for start_column in range(0, len(targets), LANE_COUNT):
        tile_targets = targets[start_column : start_column + LANE_COUNT]
        if not _is_tile_affected(changes, table, start_column):
            continue
        load_tile(search, table, start_column)
        if _invalidate_distances(old_reverse_graph, changes, search, invalid_lanes):
            discovered_count = _reinitialize_distances(
                graph, costs, changes, tile_targets, search, invalid_lanes
            )
            relax_until_converged(new_reverse_graph, search, discovered_count)
        else:
            solve_tile(new_reverse_graph, search, tile_targets)
        store_tile(search, table, start_column)


@kernel
def _is_tile_affected(changes: _EdgeChanges, table: np.ndarray, start_column: int) -> bool:
    """Return whether a changed edge was, or now is, on a shortest path to a target of the tile."""
    for index in range(len(changes.tails)):
        min_cost = min(changes.old_costs[index], changes.new_costs[index])
        for column in range(start_column, min(start_column + LANE_COUNT, table.shape[1])):
            distance = min_cost + table[changes.tips[index], column]
            if distance <= table[changes.tails[index], column] and distance < np.inf:
                return True
    return False


@kernel
def _invalidate_distances(
    old_reverse_graph: ReverseGraph,
    changes: _EdgeChanges,
    search: TileSearch,
    invalid_lanes: np.ndarray,
) -> bool:
    """Set a bit of `invalid_lanes` for each path that may use an edge whose cost has increased.

    Return False, with an incomplete result, if too many landmarks are affected.
    """
    distance, queue = search.distance, search.discovery_order
    edge_offsets, old_costs = old_reverse_graph.edge_offsets, old_reverse_graph.costs
    queue_start, queue_end = 0, 0
    for landmark in range(len(invalid_lanes)):
        invalid_lanes[landmark] = 0
        search.state[landmark] = _NOT_QUEUED
    for index in range(len(changes.tails)):
        tail, tip = changes.tails[index], changes.tips[index]
        if changes.new_costs[index] > changes.old_costs[index]:
            finite_lanes = ~find_tight_lanes(distance, tail, tail, np.float32(np.inf))
            lanes = find_tight_lanes(distance, tail, tip, changes.old_costs[index]) & finite_lanes
            queue_end = _invalidate_lanes(search, invalid_lanes, tail, lanes, queue_end)
    while queue_start < queue_end and queue_start <= MAX_INVALIDATED_FRACTION * len(invalid_lanes):
        tip = queue[queue_start]
        queue_start += 1
        search.state[tip] = _NOT_QUEUED
        for edge in range(edge_offsets[tip], edge_offsets[tip + 1]):
            tail = old_reverse_graph.tails[edge]
            lanes = find_tight_lanes(distance, tail, tip, old_costs[edge]) & invalid_lanes[tip]
            if queue_end == len(queue):
                return False
            queue_end = _invalidate_lanes(search, invalid_lanes, tail, lanes, queue_end)
    return queue_start == queue_end


@inlined
def _invalidate_lanes(
    search: TileSearch, invalid_lanes: np.ndarray, landmark: int, lanes: int, queue_end: int
) -> int:
    """Enqueue `landmark` if any of `lanes` was valid until now. Return the new `queue_end`."""
    if lanes & ~invalid_lanes[landmark]:
        invalid_lanes[landmark] |= lanes
        if search.state[landmark] == _NOT_QUEUED:
            search.discovery_order[queue_end] = landmark
            search.state[landmark] = _QUEUED
            queue_end += 1
    return queue_end


@kernel
def _reinitialize_distances(
    graph: Graph,
    costs: np.ndarray,
    changes: _EdgeChanges,
    targets: np.ndarray,
    search: TileSearch,
    invalid_lanes: np.ndarray,
) -> int:
    """Set each invalid distance to the minimum over its neighbours, and relax the changed edges.

    Return the number of landmarks that are then marked IMPROVED.
    """
    distance, discovered_count = search.distance, 0
    for landmark in range(len(invalid_lanes)):
        search.state[landmark] = UNDISCOVERED
        for lane in range(len(targets) if invalid_lanes[landmark] else 0):
            if invalid_lanes[landmark] >> lane & 1 and targets[lane] != landmark:
                distance[landmark, lane] = np.inf
    for landmark in range(len(invalid_lanes)):
        if invalid_lanes[landmark]:
            for edge in range(graph.first[landmark], graph.first[landmark + 1]):
                relax_edge(distance, landmark, graph.tips[edge], costs[edge])
            discovered_count = mark_improved(search, landmark, discovered_count)
    for index in range(len(changes.tails)):
        tail = changes.tails[index]
        if relax_edge(distance, tail, changes.tips[index], changes.new_costs[index]):
            discovered_count = mark_improved(search, tail, discovered_count)
    return discovered_count
