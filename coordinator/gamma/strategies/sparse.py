"""Periodic recomputation of Γ by a sparse shortest-path search."""

import numpy as np

from coordinator.gamma.shortest_paths import compute_shortest_paths
from coordinator.gamma.strategy import Strategy, View


class Sparse(Strategy):
    """Search backwards from every target at each step, in about edges × targets operations."""

    exact = True

    def step(self, view: View) -> np.ndarray:
        compute_shortest_paths(view.graph, view.costs, view.targets, view.table)
        return view.table
