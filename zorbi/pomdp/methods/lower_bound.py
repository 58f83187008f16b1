"""The lower bound on the optimal value: alpha vectors, improved by point-based backups."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from zorbi.pomdp.beliefs import BeliefFilter, find_best_vectors
from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.occupancy import solve_discounted_sum

_MIN_IMPROVEMENT = 1e-8  # of a backup, relative to the value


class AlphaVectors(NamedTuple):
    """Each vector is the value of a conditional plan, so their maximum is a lower bound."""

    values: np.ndarray  # (S, vectors)
    action: np.ndarray  # (vectors,) the plan's first action
    plan_index: np.ndarray  # (vectors,) index among all the plans created
    witness_beliefs: np.ndarray  # (vectors, S) a belief at which it was the best
    support_sums: np.ndarray  # (vectors, O) the sum of its values over each observation's support

    def select_vectors(self, kept_indices: np.ndarray) -> AlphaVectors:
        rows = (field[kept_indices] for field in self[1:])
        return AlphaVectors(self.values.take(kept_indices, axis=1), *rows)


class LowerBound:
    """A set of alpha vectors, initialized with the blind policies, which repeat one action."""

    def __init__(self, belief_filter: BeliefFilter) -> None:
        self._filter = belief_filter
        self._model = model = belief_filter.model
        self._vector_count = belief_filter.action_count
        blind_values = [
            solve_discounted_sum(model.discount * transition, reward)
            for transition, reward in zip(model.action_transitions, model.reward, strict=True)
        ]
        start_beliefs = np.tile(model.start, (self._vector_count, 1))
        blind_policies = PolicyGraph.from_blind_policies(
            self._vector_count, len(model.observations)
        )
        self._plans = list[PolicyGraph]()
        self._plan_count = 0
        self._buffer = self._record_plans(
            blind_policies, np.column_stack(blind_values), start_beliefs
        )

    def __len__(self) -> int:
        return self._vector_count

    @property
    def vectors(self) -> AlphaVectors:
        rows = (field[: self._vector_count] for field in self._buffer[1:])
        return AlphaVectors(self._buffer.values[:, : self._vector_count], *rows)

    def find_best_vectors(self, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the index of the best vector at each belief, and its value."""
        support = np.flatnonzero(beliefs.any(axis=0))
        if 2 * len(support) > beliefs.shape[1]:
            return find_best_vectors(beliefs, self.vectors.values)
        return find_best_vectors(beliefs[:, support], self.vectors.values[support])

    def compute_values(self, mass: csr_array) -> np.ndarray:
        """Return (rows,): the bound at each unnormalized belief in `mass`."""
        blocks = (
            mass[first_row : first_row + 1024].toarray()
            for first_row in range(0, mass.shape[0], 1024)
        )
        return np.concatenate([self.find_best_vectors(block)[1] for block in blocks])

    def back_up_beliefs(self, beliefs: np.ndarray) -> None:
        """Point-based backup: add the best one-step plan at each belief that it improves."""
        predicted, actions = self._filter.predict_all_actions(beliefs)
        successors, future_values = self._select_successors(predicted, actions)
        future_values = future_values.reshape(-1, len(beliefs))
        q_values = self._model.reward @ beliefs.T + self._model.discount * future_values
        current_values = self.find_best_vectors(beliefs)[1]
        improved = np.flatnonzero(
            q_values.max(axis=0) > current_values + _MIN_IMPROVEMENT * (1 + abs(current_values))
        )
        if len(improved):
            action = q_values.argmax(axis=0)[improved]
            successors = successors[action * len(beliefs) + improved]
            values = self._compute_plan_values(action, successors)
            best_plans, first_indices = np.unique(
                find_best_vectors(beliefs[improved], values)[0], return_index=True
            )
            new_plans = PolicyGraph(
                action[best_plans], self.vectors.plan_index[successors[best_plans]]
            )
            self._append_vectors(
                self._record_plans(
                    new_plans, values[:, best_plans], beliefs[improved[first_indices]]
                )
            )

    def select_vectors(self, kept_indices: np.ndarray) -> LowerBound:
        """Return a copy with only the vectors at `kept_indices`, in that order."""
        subset = copy(self)
        subset._buffer = self._buffer.select_vectors(kept_indices)
        subset._vector_count = len(kept_indices)
        return subset

    def extract_plan(self, vector_index: int) -> PolicyGraph:
        """Return the conditional plan whose value is exactly the vector at `vector_index`."""
        plans = PolicyGraph(*map(np.concatenate, zip(*self._plans, strict=True)))
        return plans.extract_subgraph(self.vectors.plan_index[[vector_index]])

    def build_policy_graph(self, beliefs: np.ndarray) -> PolicyGraph:
        """Return one node per vector, with edges to the best vectors after its row of `beliefs`."""
        action = self.vectors.action
        successors, _ = self._select_successors(
            self._filter.predict_beliefs(beliefs, action), action
        )
        return PolicyGraph(action, successors)

    def _select_successors(
        self, predicted: np.ndarray, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the best vector after each observation, (rows, O), and the sum of their values.

        After an observation of probability 0, it is the best vector over the observation's support.
        """
        values = self.vectors.values
        fallback = self.vectors.support_sums.argmax(axis=0)
        successors = np.tile(fallback, (len(predicted), 1))
        future_values = np.zeros(len(predicted))
        for observation, rows, states, mass in self._filter.iterate_observation_updates(
            predicted, actions
        ):
            successors[rows, observation], scores = find_best_vectors(mass, values[states])
            future_values[rows] += scores
        return successors, future_values

    def _compute_plan_values(self, action: np.ndarray, successors: np.ndarray) -> np.ndarray:
        """Return (S, plans): the values of taking `action` and then following `successors`."""
        model = self._model
        future_values = np.zeros((self._filter.state_count, len(action)))
        for observation, states in enumerate(self._filter.supports):
            successor_values = self._buffer.values[states[:, None], successors[:, observation]]
            future_values[states] += (
                self._filter.likelihoods[observation][action].T * successor_values
            )
        for action_index in np.unique(action):
            future_values[:, action == action_index] = (
                model.action_transitions[action_index] @ future_values[:, action == action_index]
            )
        return model.reward[action].T + model.discount * future_values

    def _record_plans(
        self, plans: PolicyGraph, values: np.ndarray, witness_beliefs: np.ndarray
    ) -> AlphaVectors:
        plan_indices = self._plan_count + np.arange(len(plans.action))
        self._plans.append(plans)
        self._plan_count += len(plan_indices)
        return AlphaVectors(
            values,
            plans.action,
            plan_indices,
            witness_beliefs,
            (self._filter.support_mask @ values).T,
        )

    def _append_vectors(self, new_vectors: AlphaVectors) -> None:
        added = slice(self._vector_count, self._vector_count + len(new_vectors.action))
        if added.stop > len(self._buffer.action):
            self._buffer = self._buffer.select_vectors(
                np.arange(added.stop * 3 // 2) % self._vector_count
            )
        self._buffer.values[:, added] = new_vectors.values
        for stored, rows in zip(self._buffer[1:], new_vectors[1:], strict=True):
            stored[added] = rows
        self._vector_count = added.stop
