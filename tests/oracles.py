"""Test oracles: exact solvers and validators that share no code with zorbi."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order
from scipy.sparse.linalg import spsolve
from scipy.special import logsumexp, softmax

MOVE_DELTAS = (0, -1), (0, 1), (1, 0), (-1, 0)


class ExactModel:
    """The thesis's transition model as an MDP, with one state per free cell.

    Points are (x, y). Each of `blocked_edges` is a (from, to) pair of points, in one direction.
    """

    def __init__(self, free, trans_prob=1.0, blocked_edges=()):
        self.points = [(x, y) for y, x in np.argwhere(free).tolist()]
        self.state_by_point = {point: index for index, point in enumerate(self.points)}
        blocked_edges = set(blocked_edges)

        def get_next_state(point, delta):
            next_point = point[0] + delta[0], point[1] + delta[1]
            is_open = next_point in self.state_by_point and (point, next_point) not in blocked_edges
            return self.state_by_point[next_point if is_open else point]

        # (states, actions)
        self.intended_states = np.array(
            [[get_next_state(point, delta) for delta in MOVE_DELTAS] for point in self.points]
        )
        # (states, actions, 5): the next state without a slip, then with a slip in each direction
        self.successors = np.concatenate(
            [self.intended_states[..., None], self.intended_states[self.intended_states]], axis=2
        )
        self.probabilities = np.array([trans_prob] + [(1 - trans_prob) / 4] * 4)

    def compute_optimal_steps(self, goal):
        """Return the minimum expected steps from each state to `goal`, by value iteration."""
        values = np.zeros(len(self.points))
        while True:
            new_values = 1 + (values[self.successors] @ self.probabilities).min(axis=1)
            new_values[self.state_by_point[goal]] = 0
            if np.abs(new_values - values).max() < 1e-6:
                return new_values
            values = new_values

    def evaluate_policy(self, goal, policy):
        """Return the expected steps from each state; all infinite if any cannot reach `goal`."""
        state_count, goal_state = len(self.points), self.state_by_point[goal]
        is_transient = np.arange(state_count) != goal_state
        actions = np.array([policy[y, x] for x, y in self.points])
        states = np.flatnonzero((actions >= 0) & is_transient)
        edges = np.repeat(states, 5), self.successors[states, actions[states]].ravel()
        probabilities = np.tile(self.probabilities, len(states))
        transitions = sparse.csr_array((probabilities, edges), (state_count, state_count))
        transitions.eliminate_zeros()
        connected_states = breadth_first_order(transitions.T, goal_state, return_predecessors=False)
        if len(connected_states) < state_count:
            return np.full(state_count, np.inf)
        system = (sparse.eye_array(state_count) - transitions).tocsc()
        return spsolve(system, is_transient.astype(float))

    def compute_efficiency(self, goals, policies):
        """Return optimal steps / policy steps, each summed over all states and `goals`."""
        optimal_steps = sum(self.compute_optimal_steps(goal).sum() for goal in goals)
        policy_steps = sum(
            self.evaluate_policy(goal, policy).sum()
            for goal, policy in zip(goals, policies, strict=True)
        )
        return optimal_steps / policy_steps

    def sample_goals(self, goal_count):
        states = np.random.default_rng(0).choice(len(self.points), goal_count)
        return [self.points[state] for state in states]

    def check_moves(self, paths):
        """Assert that each step of `paths`, (ticks, robots, 2), is a wait or a possible move."""
        states = np.array([[self.state_by_point[x, y] for x, y in row] for row in paths.tolist()])
        current_states, next_states = states[:-1], states[1:]
        successors = self.successors[current_states][..., self.probabilities > 0]
        is_possible = (successors == next_states[..., None, None]).any(axis=(2, 3))
        assert (is_possible | (next_states == current_states)).all()


def check_no_collision(paths):
    """Assert that `paths`, (ticks, robots, 2), has no vertex conflict and no swap conflict."""
    cells = paths[..., 1] * 100_000 + paths[..., 0]
    assert (np.diff(np.sort(cells), axis=1) != 0).all(), "two robots occupy the same cell"
    for before, after in pairwise(cells.tolist()):
        moves = {move for move in zip(before, after, strict=True) if move[0] != move[1]}
        assert not any(move[::-1] in moves for move in moves), "two robots swapped cells"


@st.composite
def generate_irregular_worlds(draw):
    """Return the rows and membranes of a small map, which may have corridors or be disconnected.

    Cells (0, 0) and (1, 0) are always free, and connected in both directions.
    """
    width, height = draw(st.integers(2, 12)), draw(st.integers(1, 9))
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    free = rng.random((height, width)) >= draw(st.sampled_from([0, 0.15, 0.35]))
    free[0, :2] = True
    membrane_probability = draw(st.sampled_from([0, 0.1, 0.4]))
    edges = [
        ((x, y), (x + dx, y + dy))
        for y in range(height)
        for x in range(width)
        for dx, dy in MOVE_DELTAS[1:3]
        if x + dx < width and y + dy < height and (x + dx, y + dy) != (1, 0)
    ]
    membranes = [
        edge[:: rng.choice([1, -1])] for edge in edges if rng.random() < membrane_probability
    ]
    rows = ["".join("." if is_free else "@" for is_free in row) for row in free.tolist()]
    return rows, membranes


class FlatHMM(NamedTuple):
    """A plain hidden Markov model, solved by the forward-backward algorithm in log space."""

    initial: np.ndarray  # (state_count,)
    transition: np.ndarray  # (state_count, state_count)
    emission: np.ndarray  # (state_count, observation_count)

    def compute_log_likelihood(self, observations):
        return logsumexp(self._compute_log_joint(observations)[-1])

    def compute_posteriors(self, observations):
        return softmax(self._compute_log_joint(observations), axis=1)

    def _compute_log_joint(self, observations):
        """Return log P(state at step t, all observations), as (step_count, state_count)."""
        log_emissions = np.log(self.emission[:, observations].T)
        forward, backward = np.zeros((2, *log_emissions.shape))
        forward[0] = np.log(self.initial) + log_emissions[0]
        for step in range(1, len(observations)):
            predicted = logsumexp(forward[step - 1], b=self.transition.T, axis=1)
            forward[step] = predicted + log_emissions[step]
        for step in range(len(observations) - 1, 0, -1):
            future = backward[step] + log_emissions[step]
            backward[step - 1] = logsumexp(future, b=self.transition, axis=1)
        return forward + backward
