"""Incremental learning of Γ from robots' crossings between regions (thesis chapter 6)."""

from typing import NamedTuple

import numpy as np

from coordinator.gamma.graph import Graph
from coordinator.gamma.strategy import TIMESTAMP_KEY, Strategy, View
from worlds.jit import inlined, kernel


class _Estimates(NamedTuple):
    edge_rows: np.ndarray  # (edges + 1,); the count of `touching` edges before each edge
    edge_distances: np.ndarray  # (touching edges, targets) float32; Γ(l₁, l₂, t)
    timestamps: np.ndarray  # (landmarks,); the tick of the last update of each row of Γ


# The key in `View.memory` of each field of `_Estimates`. Checkpoints store them: never change them.
_MEMORY_KEYS = {"edge_rows": "door", "edge_distances": "via", "timestamps": TIMESTAMP_KEY}


class Incremental(Strategy):
    """For each crossing from l₁ to l₂, and every target t:

    Γ(l₁, l₂, t) := (1 - α) Γ(l₁, l₂, t) + α (DG(l₁, l₂) + min Γ(l₂, ·, t)).

    In the thesis, a robot takes the edge that minimises Γ(l₁, ·, t), which corrects underestimates.
    Here robots route by the neighbouring regions' Γ, and would never take that edge. A crossing
    therefore also applies the rule to the other edges of l₁, wherever it increases their values.
    Paths use only the edges between adjacent (`touching`) regions.
    """

    def step(self, view: View) -> np.ndarray:
        if not view.memory:
            for field, array in _create_estimates(view)._asdict().items():
                view.memory[_MEMORY_KEYS[field]] = array
        estimates = _Estimates(**{field: view.memory[key] for field, key in _MEMORY_KEYS.items()})
        _apply_crossings(
            view.graph,
            view.costs,
            view.crossings,
            view.targets,
            view.rate,
            view.tick,
            estimates,
            view.table,
        )
        return view.table


def _create_estimates(view: View) -> _Estimates:
    graph = view.graph
    edges = np.flatnonzero(graph.touching)
    return _Estimates(
        edge_rows=np.append(0, graph.touching.cumsum()),
        edge_distances=view.earlier[edges, None] + view.table[graph.tips[edges]],
        timestamps=np.full(graph.landmarks, view.tick),
    )


@kernel
def _apply_crossings(
    graph: Graph,
    costs: np.ndarray,
    crossings: np.ndarray,
    targets: np.ndarray,
    learning_rate: float,
    tick: int,
    estimates: _Estimates,
    table: np.ndarray,
) -> None:
    """Update `estimates` and `table` in place. n crossings give a step size of 1 - (1 - α)ⁿ."""
    edge_rows, edge_distances, timestamps = estimates
    for tail in range(len(table)):
        start_edge, end_edge = graph.first[tail], graph.first[tail + 1]
        departure_count = crossings[start_edge:end_edge].sum()
        if not departure_count:
            continue
        for edge in range(start_edge, end_edge):
            if graph.touching[edge]:
                decrease_rate = np.float32(1 - (1 - learning_rate) ** crossings[edge])
                increase_rate = np.float32(1 - (1 - learning_rate) ** departure_count)
                distances, tip_distances = edge_distances[edge_rows[edge]], table[graph.tips[edge]]
                _update_edge(distances, costs[edge], tip_distances, decrease_rate, increase_rate)
        for column in range(len(targets)):
            table[tail, column] = 0 if targets[column] == tail else np.inf
        for row in range(edge_rows[start_edge], edge_rows[end_edge]):
            for column in range(len(targets)):
                table[tail, column] = min(table[tail, column], edge_distances[row, column])
        timestamps[tail] = tick


@inlined
def _update_edge(
    distances: np.ndarray,
    cost: np.float32,
    tip_distances: np.ndarray,
    decrease_rate: np.float32,
    increase_rate: np.float32,
) -> None:
    """Move `distances` towards `cost + tip_distances`, at the rate for the direction of change."""
    for column in range(len(distances)):
        current, sample = distances[column], cost + tip_distances[column]
        alpha = increase_rate if sample > current else decrease_rate
        if max(current, sample) < np.inf:
            distances[column] = current + alpha * (sample - current)
        elif alpha:
            distances[column] = sample
