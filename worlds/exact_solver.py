"""Value iteration and policy evaluation under the true motion model.

The exact expected distances are the reference against which learned policies are evaluated.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import breadth_first_order, dijkstra
from scipy.sparse.linalg import spsolve

from worlds.graphs import build_move_graph, find_free_cells
from worlds.grid import MOVE_COUNT, Grid
from worlds.jit import kernel
from worlds.motion import compute_transitions

CONVERGENCE_TOLERANCE = 1e-5  # steps
ALL_STATES = slice(None)


class GridMdp(NamedTuple):
    """A grid as a Markov decision process. State i is the i-th free cell.

    Each action has five branches: no slip, then a slip in each direction.
    """

    cells: np.ndarray  # (state_count,) int32
    successors: np.ndarray  # (state_count, MOVE_COUNT, 5) int32 states
    probabilities: np.ndarray  # (state_count, 5) float64
    reverse_graph: csr_array  # the transpose of the move graph

    @classmethod
    def from_grid(cls, grid: Grid) -> Self:
        cells = find_free_cells(grid)
        successor_cells, probabilities = compute_transitions(grid, cells)
        successors = np.searchsorted(cells, successor_cells).astype(np.int32)
        reverse_graph = build_move_graph(grid, cells).T.tocsr().astype(float)
        return cls(cells, successors, probabilities, reverse_graph)

    def compute_optimal_steps(
        self, goals: np.ndarray, starts: np.ndarray | slice = ALL_STATES
    ) -> np.ndarray:
        """Return (start_count, goal_count): the minimum expected steps between these states."""
        return np.column_stack([self._solve_for_goal(goal)[starts] for goal in goals.tolist()])

    def evaluate_policy(self, goal: int, actions: np.ndarray) -> np.ndarray:
        """Return the expected steps to `goal` from each state, with one action for each state.

        A negative action means no move. The result is infinite for a state from which `goal` is
        reached with probability below 1.
        """
        state_count = len(self.cells)
        active_states = np.flatnonzero((actions >= 0) & (np.arange(state_count) != goal))
        rows = active_states.repeat(self.successors.shape[2])
        columns = self.successors[active_states, actions[active_states]].ravel()
        probabilities = self.probabilities[active_states].ravel()
        transitions = csr_array((probabilities, (rows, columns)), (state_count, state_count))
        transitions.eliminate_zeros()
        dead_end_states = np.flatnonzero(~_can_reach_any(transitions, np.array([goal])))
        proper_states = np.flatnonzero(~_can_reach_any(transitions, dead_end_states))
        coefficients = eye_array(len(proper_states)) - transitions[proper_states][:, proper_states]
        step_costs = (proper_states != goal).astype(float)
        expected_steps = np.full(state_count, np.inf)
        expected_steps[proper_states] = spsolve(coefficients.tocsc(), step_costs)
        return expected_steps

    def _solve_for_goal(self, goal: int) -> np.ndarray:
        state_count = len(self.cells)
        sweep_order = breadth_first_order(self.reverse_graph, goal, return_predecessors=False)
        values = np.full(state_count, 10.0 * state_count)  # convergence from above is much faster
        values[goal] = 0
        _run_value_iteration(self.successors, self.probabilities, sweep_order[1:].copy(), values)
        return values


def _can_reach_any(transitions: csr_array, target_states: np.ndarray) -> np.ndarray:
    """Return (state_count,) bool: whether each state has a path to one of `target_states`."""
    return np.isfinite(dijkstra(transitions.T, indices=target_states, min_only=True))


@kernel
def _run_value_iteration(
    successors: np.ndarray, probabilities: np.ndarray, sweep_order: np.ndarray, values: np.ndarray
) -> None:
    """Run Gauss-Seidel sweeps on `values`, in place, until convergence.

    Self-loops are solved in closed form: V(s) := min_a (1 + Σ p(s') V(s')) / Σ p(s'), for s' != s.
    """
    max_change = np.inf
    while max_change > CONVERGENCE_TOLERANCE:
        max_change = 0.0
        for state in sweep_order:
            min_value = np.inf
            for action in range(MOVE_COUNT):
                expected_cost, exit_probability = 1.0, 0.0
                for branch in range(successors.shape[2]):
                    successor = successors[state, action, branch]
                    probability = probabilities[state, branch] * (successor != state)
                    expected_cost += probability * values[successor]
                    exit_probability += probability
                min_value = min(min_value, expected_cost / exit_probability)
            max_change = max(max_change, abs(min_value - values[state]))
            values[state] = min_value
