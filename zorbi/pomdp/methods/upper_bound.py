"""Upper bounds on the optimal value.

The initial bound is Hauskrecht's fast informed bound. It is tightened on a growing set of belief
points. Sawtooth interpolation writes each successor belief as a mixture of one point and the
corners of the simplex, which gives a finite MDP. Its value iteration converges from above, so every
iterate is a bound.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from zorbi.pomdp.beliefs import BeliefFilter, ObservationUpdate, find_distinct_beliefs
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.model import Model
from zorbi.pomdp.occupancy import solve_discounted_sum
from zorbi.pomdp.sparse import build_diagonal, build_one_hot, gather_entries

_CONVERGENCE_TOLERANCE = 1e-9  # of the change in one sweep, relative to the values
_MAX_SWEEPS = 300  # per call of `tighten_bound`
_MAX_REPORTED_POINTS = 128
_BLOCK_ENTRIES = 2**15  # ratios computed per block


def compute_fast_informed_bound(model: Model, deadline: Deadline) -> np.ndarray:
    """Return (S, A): the Q-values of an agent that observes each state one step late."""
    probability = model.outcomes.probabilities
    state_count = len(model.states)
    row, augmented_state, weight = gather_entries(probability, np.arange(probability.shape[0]))
    observation_count = len(model.observations)
    groups, group = np.unique(
        row * observation_count + model.outcomes.observation[augmented_state], return_inverse=True
    )
    joint = csr_array(
        (weight, (group, model.outcomes.state[augmented_state])), (len(groups), state_count)
    )
    rows = groups // observation_count
    discount = model.discount
    q_values = np.full(model.reward.shape, model.reward.max() / (1 - discount))
    q_values[:, model.is_terminal] = 0
    while True:
        future_values = np.max([joint @ column for column in q_values], axis=0)
        previous = q_values
        future_values = np.bincount(rows, future_values).reshape(-1, state_count)
        q_values = model.reward + discount * future_values
        if (
            abs(q_values - previous).max() <= _CONVERGENCE_TOLERANCE * (1 + abs(q_values).max())
            or deadline.remaining_seconds < 0
        ):
            return np.ascontiguousarray(q_values.T)


class _SuccessorBeliefs(NamedTuple):
    """One row for each belief point, action and possible observation."""

    mass: csr_array  # (rows, S), summing to the observation's probability
    origin: np.ndarray  # (rows,) action · point count + point
    point: np.ndarray  # (rows,) the point that gives the tightest bound
    point_weight: np.ndarray  # (rows,) that point's weight in the interpolation


class SawtoothBound:
    """An upper bound at belief points. Point 0 is the start, and the next S are the corners."""

    def __init__(
        self, belief_filter: BeliefFilter, informed_bound: np.ndarray, deadline: Deadline
    ) -> None:
        self._filter = belief_filter
        self._informed_bound = informed_bound
        self._deadline = deadline
        self._corners = slice(1, 1 + belief_filter.state_count)
        self._points = np.vstack([belief_filter.model.start, np.eye(belief_filter.state_count)])
        self._values = (self._points @ informed_bound).max(axis=1)
        # In descending order of occupancy under the bound's greedy policy.
        self.most_visited_points = self._points[:1]

    def __len__(self) -> int:
        return len(self._points)

    @property
    def value(self) -> float:
        return float(self._values[0])

    def tighten_bound(self, compute_lower_bound: Callable[[csr_array], np.ndarray]) -> None:
        """Solve the MDP, and add the successors with the largest occupancy-weighted bound gaps."""
        successors = self._build_successors()
        bound, action = self._run_value_iteration(successors)
        row_action, point = np.divmod(successors.origin, len(self))
        greedy_rows = np.flatnonzero(row_action == action[point])
        mass = successors.mass[greedy_rows]
        bound = bound[greedy_rows]
        point = point[greedy_rows]
        probability = mass.sum(axis=1)
        duplicate = self._find_duplicates(beliefs := build_diagonal(1 / probability) @ mass)
        # A successor that equals a point adds its occupancy to it, whichever point bounds it.
        is_point = duplicate < len(self)
        point_selector = build_one_hot(
            np.where(is_point, duplicate, successors.point[greedy_rows]), len(self)
        )
        point_mass = (
            build_diagonal(np.where(is_point, probability, successors.point_weight[greedy_rows]))
            @ point_selector
        )
        occupancy = self._compute_occupancy(point, mass, point_mass)
        visited_count = min(np.count_nonzero(occupancy > 1e-9), _MAX_REPORTED_POINTS)
        self.most_visited_points = self._points[np.argsort(-occupancy)[:visited_count]]
        gap = bound - compute_lower_bound(mass)
        weighted_gap = np.bincount(duplicate, occupancy[point] * gap)[len(self) :]
        new_point_count = min(np.count_nonzero(weighted_gap > 0), 10 + len(self) // 4)
        new_rows = np.argsort(-weighted_gap)[:new_point_count]
        self._points = np.vstack([self._points, beliefs[new_rows].toarray()])
        self._values = np.append(self._values, bound[new_rows] / probability[new_rows])

    def _find_duplicates(self, beliefs: csr_array) -> np.ndarray:
        """Return the index of the first row equal to each belief, in the points then `beliefs`."""
        weights = np.random.default_rng(0).random(self._filter.state_count)
        hashes = np.append(self._points @ weights, beliefs @ weights).round(9)
        _, first_indices, group = np.unique(hashes, return_index=True, return_inverse=True)
        return first_indices[group[len(self) :]]

    def _compute_occupancy(
        self, origin: np.ndarray, mass: csr_array, point_mass: csr_array
    ) -> np.ndarray:
        """Return the discounted occupancy of each point.

        Mass that `point_mass` does not account for goes to the corners.
        """
        corner_mass = mass - point_mass @ csr_array(self._points)
        interpolation = point_mass + corner_mass @ build_one_hot(
            np.arange(len(self))[self._corners], len(self)
        )
        inflow = (
            csr_array(interpolation.T @ build_one_hot(origin, len(self)))
            * self._filter.model.discount
        )
        return solve_discounted_sum(inflow, (np.arange(len(self)) == 0) * 1.0)

    def _build_successors(self) -> _SuccessorBeliefs:
        blocks = []
        for update in self._filter.iterate_observation_updates(
            *self._filter.predict_all_actions(self._points)
        ):
            mass = csr_array(update.mass) @ build_one_hot(update.states, self._filter.state_count)
            blocks.append((mass, update.rows, *self._interpolate_sawtooth(update)))
        masses, *other_fields = zip(*blocks, strict=True)
        return _SuccessorBeliefs(vstack(masses, format="csr"), *map(np.concatenate, other_fields))

    def _interpolate_sawtooth(self, update: ObservationUpdate) -> tuple[np.ndarray, np.ndarray]:
        """Return the point that lowers the bound most at each row of `update`, and its weight."""
        mass = update.mass
        restricted_points = self._points[:, update.states]
        point = np.zeros(len(mass), int)
        point_weight = np.zeros(len(mass))
        corner_gaps = self._points @ self._values[self._corners] - self._values
        is_in_support = np.count_nonzero(restricted_points, 1) == np.count_nonzero(self._points, 1)
        usable = np.flatnonzero(is_in_support & (corner_gaps > 0))
        max_reduction = np.zeros(len(mass))
        # Points with the same support apply to the same rows, so are processed together.
        first_indices, support_group = find_distinct_beliefs(
            (restricted_points[usable] > 0) * 1.0, 1
        )
        for group, first_index in enumerate(first_indices):
            members = usable[support_group == group]
            states = np.flatnonzero(restricted_points[usable[first_index]])
            rows = np.flatnonzero(mass[:, states].all(axis=1))
            scale = np.ascontiguousarray(
                corner_gaps[members] / restricted_points[members][:, states].T
            )
            for block in np.array_split(rows, len(rows) * len(members) // _BLOCK_ENTRIES + 1):
                if self._deadline.remaining_seconds < 0:
                    return point, point_weight
                reductions = np.full((len(block), len(members)), np.inf)
                for column, factor in zip(mass[block][:, states].T, scale, strict=True):
                    np.minimum(reductions, np.multiply.outer(column, factor), out=reductions)
                is_tighter = (reduction := reductions.max(axis=1)) > max_reduction[block]
                row = block[is_tighter]
                best_point = members[reductions.argmax(axis=1)[is_tighter]]
                max_reduction[row] = reduction[is_tighter]
                point[row] = best_point
                point_weight[row] = max_reduction[row] / corner_gaps[best_point]
        return point, point_weight

    def _run_value_iteration(self, successors: _SuccessorBeliefs) -> tuple[np.ndarray, np.ndarray]:
        """Update the values. Return the bound at each successor, and the greedy actions."""
        model = self._filter.model
        mass, origin, point, point_weight = successors
        reward = model.reward @ self._points.T
        informed_bound = (mass @ self._informed_bound).max(axis=1)
        points = csr_array(self._points)
        for _ in range(_MAX_SWEEPS):
            corners = self._values[self._corners]
            previous = self._values
            corner_gaps = points @ corners - previous
            bound = np.minimum(informed_bound, mass @ corners - point_weight * corner_gaps[point])
            future_values = np.bincount(origin, bound, reward.size).reshape(reward.shape)
            q_values = reward + model.discount * future_values
            self._values = np.minimum(previous, q_values.max(axis=0))
            max_decrease = (previous - self._values).max() / (1 + abs(previous).max())
            if max_decrease <= 100 * _CONVERGENCE_TOLERANCE or self._deadline.remaining_seconds < 0:
                break
        return bound, q_values.argmax(axis=0)
