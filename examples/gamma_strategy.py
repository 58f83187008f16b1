"""A custom strategy: each step updates a quarter of Γ's targets, in round-robin order.

zorbi run rooms:64x64 --gamma examples/gamma_strategy.py:RoundRobin --out runs/own
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from zorbi.gamma import Strategy, View


class RoundRobin(Strategy):
    turns = 4

    def step(self, view: View) -> np.ndarray:
        # State that persists between steps goes in `memory`, which checkpoints store.
        step_count = view.memory.setdefault("steps", np.zeros(1, int))
        step_count += 1

        # Select by landmark, not by column, so that the result is the same for any shard count.
        is_due = view.targets % self.turns == step_count[0] % self.turns

        graph = view.graph
        shape = graph.landmarks, graph.landmarks
        reverse_graph = csr_array((view.costs, (graph.tips, graph.tails)), shape)
        view.table[:, is_due] = dijkstra(reverse_graph, indices=view.targets[is_due]).T
        return view.table
