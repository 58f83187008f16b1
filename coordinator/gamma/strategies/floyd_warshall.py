"""Periodic recomputation of Γ by the Floyd-Warshall algorithm (thesis §5.2.4)."""

import numpy as np

from coordinator.gamma.graph import Graph
from coordinator.gamma.strategy import Strategy, View
from worlds.jit import allocating_kernel, inlined


class FloydWarshall(Strategy):
    """Start from the edge costs, and allow one more intermediate landmark (pivot) at a time."""

    exact = True
    most_landmarks = 8_192  # a step then takes over a minute

    def step(self, view: View) -> np.ndarray:
        _run_floyd_warshall(view.graph, view.costs, view.targets, view.table)
        return view.table


@allocating_kernel
def _run_floyd_warshall(
    graph: Graph, costs: np.ndarray, targets: np.ndarray, table: np.ndarray
) -> None:
    """Write the distances to `targets` into `table`, (landmarks, targets) float32.

    Landmarks that are not targets are the first pivots, and the distances to each are not updated
    after its turn. That is a shard's only saving: two shards do 5/8 of the work each.
    """
    landmark_count = len(table)
    distances_to = np.full((landmark_count, landmark_count), np.inf, np.float32)  # [end, source]
    for tail in range(landmark_count):
        distances_to[tail, tail] = 0
        for edge in range(graph.first[tail], graph.first[tail + 1]):
            distances_to[graph.tips[edge], tail] = costs[edge]
    is_target = np.zeros(landmark_count, np.bool_)
    for target in targets:
        is_target[target] = True
    for is_target_phase in False, True:
        for pivot in range(landmark_count):
            if is_target[pivot] != is_target_phase:
                continue
            for end in range(landmark_count):
                is_needed = is_target[end] or (end > pivot and not is_target_phase)
                if is_needed and end != pivot and distances_to[end, pivot] < np.inf:
                    _relax_row(distances_to[end], distances_to[pivot], distances_to[end, pivot])
    for source in range(landmark_count):
        for column, target in enumerate(targets):
            table[source, column] = distances_to[target, source]


@inlined
def _relax_row(to_end: np.ndarray, to_pivot: np.ndarray, pivot_to_end: np.float32) -> None:
    """Set `to_end` to min(to_end, to_pivot + pivot_to_end).

    Comparing the bit patterns, which are ordered as the distances are, avoids masked stores.
    """
    for source in range(len(to_end)):
        current = np.float32(to_end[source])
        candidate = np.float32(to_pivot[source] + pivot_to_end)
        min_bits = np.int32(min(current.view(np.int32), candidate.view(np.int32)))
        to_end[source] = min_bits.view(np.float32)
