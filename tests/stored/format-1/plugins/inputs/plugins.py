"""A planner and a Γ strategy that keep state between ticks."""

import numpy as np

from zorbi.gamma import Strategy


class AvoidVisited:
    def __init__(self):
        self.visits, self.call_count = None, 0

    def __call__(self, fleet):
        if self.visits is None:
            self.visits = np.zeros(fleet.free.shape, np.int32)
        x, y = fleet.positions.T
        self.visits[y, x] += 1
        self.call_count += 1
        visits = self.visits[fleet.ahead[..., 1], fleet.ahead[..., 0]]
        return fleet.learned + (visits + self.call_count) % 4 / 4

    def state(self):
        return {"visits": self.visits, "metadata": [self.call_count, "text", 0.5]}

    def restore(self, state):
        self.visits, self.call_count = state["visits"], state["metadata"][0]


class RelaxInTurn(Strategy):
    def step(self, view):
        step_count = view.memory.setdefault("step_count", np.zeros(1, np.int64))
        step_count += 1
        source = step_count[0] % view.graph.landmarks
        edges = view.graph.tails == source
        costs = view.costs[edges, None] + view.table[view.graph.tips[edges]]
        view.table[source] = np.where(view.targets == source, 0, costs.min(axis=0))
        return view.table
